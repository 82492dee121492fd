/* The checks that only the whole input decides: that most values fit the type which the first ones chose, and
 * that a list from a file matches some value.
 *
 * To read every text as each type would cost more than to sort it. So values are counted in stretches: one
 * lasts until those that agree with the guess are clearly ahead, and the rows up to the next are taken to be
 * like it. Those are at most a 64th of the rows so far, and where the guess is wrong every value is read. */
#include "base/show.h"
#include "key/encoder.h"
#include "key/refusal.h"

constexpr int CLEAR_LEAD = 8;
constexpr uint64_t ROWS_FOR_EACH_SKIPPED = 64;
constexpr uint64_t MOST_SKIPPED_ROWS = 8192;
constexpr size_t FINDINGS_OF_A_KEY = sizeof(value_findings) / sizeof(uint64_t);

static_assert(FINDINGS_OF_A_KEY == 8, "checkpoints store these counts");

bool findings_are_kept(const key_spec *spec)
{
    return !spec->only_tells_nulls && (spec->voted || (spec->list_path && !spec->unordered));
}

static void watch_key(key_watch *self, const span *cells, size_t stride, size_t count)
{
    value_coder *coder = self->coder;
    for (size_t at = 0; at < count;) {
        if (self->skips_rows) {
            size_t skipped = size_min(self->skips_rows, count - at);
            self->skips_rows -= skipped;
            self->owed_values += skipped * self->stretch_values;
            value_count_unread(coder, self->owed_values / self->stretch_rows);
            self->owed_values %= self->stretch_rows;
            at += skipped;
            continue;
        }
        if (self->lead == CLEAR_LEAD)
            *self = (key_watch){.coder = coder, .cell = self->cell, .rows = self->rows};
        span cell = cells[at++ * stride];
        self->stretch_rows++;
        if (key_list_is_null(coder->tools->list, cell) || value_is_null_word(cell))
            continue;
        self->stretch_values++;
        self->lead += value_count(coder, cell) ? 1 : -(self->lead > -CLEAR_LEAD);
        if (self->lead == CLEAR_LEAD)
            self->skips_rows = size_min((self->rows + at) / ROWS_FOR_EACH_SKIPPED, MOST_SKIPPED_ROWS);
    }
    self->rows += count;
}

void findings_watch(key_encoder *self, const key_batch *batch, size_t count)
{
    for (key_watch *watch = self->watches; watch < self->watches + self->watch_count; watch++)
        watch_key(watch, batch->cells + watch->cell, batch->cell_stride, count);
}

size_t key_list_finding_count(const key_list *self)
{
    size_t count = 0;
    for (size_t i = 0; i < key_list_count(self); i++)
        count += findings_are_kept(key_list_spec(self, i)) ? FINDINGS_OF_A_KEY : 0;
    return count;
}

void key_encoder_take_findings(key_encoder *self, uint64_t *sums)
{
    for (size_t i = 0; i < self->watch_count; i++) {
        uint64_t counts[FINDINGS_OF_A_KEY];
        value_findings taken = value_coder_take_findings(self->watches[i].coder);
        memcpy(counts, &taken, sizeof counts);
        for (size_t j = 0; j < FINDINGS_OF_A_KEY; j++)
            *sums++ += counts[j];
    }
}

static status check_list(const key_spec *spec, const value_findings *found, error *err)
{
    if (found->listed || !found->senses.values)
        return STATUS_OK;
    status code =
        error_set(err, STATUS_BAD_INPUT, "column %s: no value is in the list %s",
                  show_value(span_of_text(spec->name)).text, show_value(span_of_text(spec->list_path)).text);
    if (spec->example.bytes)
        error_append(err, "; the values start with %.*s", (int)spec->example.bytes, spec->example.data);
    error_append(err, "; give a list that spells them alike, or ");
    refusal_offer_types(spec, "natural", "text", err);
    return code;
}

static status check_type(const key_spec *spec, const value_findings *found, error *err)
{
    bool was_text = spec->type == TYPE_TEXT;
    key_type fitting = was_text ? sense_majority(&found->senses) : TYPE_TEXT;
    if (was_text ? fitting == TYPE_TEXT : !found->misfits || 2 * found->misfits < found->senses.values)
        return STATUS_OK;
    const char *type = key_type_word(was_text ? fitting : spec->type);
    status code =
        error_set(err, STATUS_BAD_INPUT,
                  "column %s: the type %s was inferred from the first values, but most of the others "
                  "%s %s; ",
                  show_value(span_of_text(spec->name)).text, key_type_word(spec->type),
                  was_text ? "fit" : "do not fit", type);
    refusal_offer_types(spec, type, "text", err);
    return code;
}

status key_list_check_findings(const key_list *self, const uint64_t *sums, error *err)
{
    for (size_t i = 0; i < key_list_count(self); i++) {
        const key_spec *spec = key_list_spec(self, i);
        if (!findings_are_kept(spec))
            continue;
        value_findings found;
        memcpy(&found, sums, sizeof found);
        sums += FINDINGS_OF_A_KEY;
        TRY(spec->voted ? check_type(spec, &found, err) : check_list(spec, &found, err));
    }
    return STATUS_OK;
}
