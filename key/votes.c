/* Inference. Each key counts its own first values, so the result does not depend on how the rows arrive. What
 * is settled here is a guess: key/reading.c holds each later value to it, and key/findings.c all of them. */
#include "base/show.h"
#include "key/figure.h"
#include "key/group.h"
#include "key/refusal.h"
#include "key/sense.h"

#include <inttypes.h>
#include <stdlib.h>

constexpr uint64_t VOTING_VALUES = 1000;
constexpr size_t SAVED_KEY_BYTES = 4;

typedef struct ballot_box {
    bool is_open;
    sense_counts senses;
    unsigned versions, plain_numbers, unread_dates;
    unsigned clocks; /* Durations such as 45:10. */
    size_t clock_bytes;
    bool has_uneven_clocks;                            /* Only then do their bytes not order them. */
    unsigned points, commas, days_first, months_first; /* Values that can be read in that way alone. */
    unsigned details[DATE_DETAIL_COUNT];
    uint32_t currency; /* The first code. */
    shown first_value;
} ballot_box;

struct key_votes {
    key_list *list;
    bool semicolons;
    size_t open_keys;
    ballot_box boxes[];
};

static bool has_mark(const key_spec *spec)
{
    return spec->type == TYPE_NUMBER || spec->type == TYPE_SIZE;
}

/* Whether the values choose anything that is saved. */
static bool has_choices(const key_spec *spec)
{
    return spec->type == TYPE_OPEN || (has_mark(spec) && !spec->mark_declared) ||
           (spec->type == TYPE_DATE && !spec->order_declared && !spec->pattern);
}

static bool takes_votes(const key_spec *spec)
{
    if (spec->pattern)
        return !spec->first_year && date_pattern_has_short_year(spec->pattern);
    return has_choices(spec) || spec->type == TYPE_DATE || spec->list_path;
}

status key_votes_create(key_list *list, bool semicolons, key_votes **created, error *err)
{
    key_votes *self = calloc(1, sizeof *self + key_list_count(list) * sizeof(ballot_box));
    if (!self)
        return error_no_memory(err);
    self->list = list;
    self->semicolons = semicolons;
    for (size_t i = 0; i < key_list_count(list); i++) {
        self->boxes[i].is_open = takes_votes(key_list_spec(list, i));
        self->open_keys += self->boxes[i].is_open;
    }
    *created = self;
    return STATUS_OK;
}

void key_votes_destroy(key_votes *self)
{
    free(self);
}

static void count_detail(ballot_box *box, const key_spec *spec, span cell, bool month_first)
{
    civil_time time;
    day_order order = spec->order_declared ? spec->order : month_first ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST;
    if (key_spec_read_date(spec, cell, order, &time) == READING_DONE && !time.infinite)
        box->details[key_spec_date_detail(spec, &time)]++;
}

static void count_clock(ballot_box *box, span cell)
{
    figure read;
    if (!memchr(cell.data, ':', cell.bytes) || figure_read_duration(cell, &read) != READING_DONE)
        return;
    box->has_uneven_clocks |= box->clocks++ && cell.bytes != box->clock_bytes;
    box->clock_bytes = cell.bytes;
}

static void count_value(ballot_box *box, const key_spec *spec, span cell)
{
    value_senses senses = sense_value(cell);
    if (!box->senses.values)
        box->first_value = show_value(cell);
    sense_count(&box->senses, &senses);
    count_clock(box, cell);
    box->versions += senses.like_version;
    box->unread_dates += !senses.date && date_starts_out_of_order(cell);
    box->plain_numbers += senses.number && !senses.currency && !senses.is_hexadecimal;
    box->points += senses.needs_point;
    box->commas += senses.needs_comma;
    box->days_first += senses.needs_day_first;
    box->months_first += senses.needs_month_first;
    box->currency = box->currency ? box->currency : senses.currency;
    if (senses.date || spec->type == TYPE_DATE)
        count_detail(box, spec, cell, senses.needs_month_first);
}

void key_votes_add(key_votes *self, const span *cells)
{
    for (size_t i = 0; i < key_list_count(self->list); i++) {
        ballot_box *box = &self->boxes[i];
        const key_spec *spec = key_list_spec(self->list, i);
        if (!box->is_open || key_list_is_null(self->list, cells[i]) || value_is_null_word(cells[i]))
            continue;
        count_value(box, spec, cells[i]);
        /* A list only needs a value to show, should none match. */
        box->is_open = box->senses.values < VOTING_VALUES && !spec->list_path;
        self->open_keys -= !box->is_open;
    }
}

bool key_votes_want_more(const key_votes *self)
{
    return self->open_keys > 0;
}

typedef enum sample_kind { SAMPLE_OF_ALL, SAMPLE_OF_START, SAMPLE_FOR_HASH } sample_kind;

/* Refuses values that would be put in an order that nobody wants. */
static status check_text(const key_spec *spec, const ballot_box *box, error *err)
{
    bool are_dates = 2 * (uint64_t)box->unread_dates > box->senses.values;
    if (!are_dates && !(box->has_uneven_clocks && 2 * (uint64_t)box->clocks > box->senses.values))
        return STATUS_OK;
    status code = error_set(
        err, STATUS_BAD_INPUT, "column %s: values such as %s look like %s",
        show_value(span_of_text(spec->name)).text, box->first_value.text,
        are_dates
            ? "dates, but not in a known spelling; give a pattern, as in date('%d.%m.%Y %H:%M Uhr'), or "
            : "lengths of time; ");
    refusal_offer_types(spec, are_dates ? "text" : "duration", are_dates ? nullptr : "text", err);
    return code;
}

static status settle_type(key_spec *spec, const ballot_box *box, sample_kind sample, error *err)
{
    if (sample == SAMPLE_OF_START && !box->senses.values)
        return error_set(err, STATUS_USAGE,
                         "column %s holds only nulls at the start of the input, so its type is not known; "
                         "add text, num or date after its name in %s",
                         show_value(span_of_text(spec->name)).text,
                         spec->is_operand ? "--aggregate" : "--by");
    spec->voted = true;
    spec->type = sense_majority(&box->senses);
    spec->has_later_spellings =
        spec->type != TYPE_DATE && 2 * (uint64_t)box->plain_numbers <= box->senses.values;
    if (sample != SAMPLE_FOR_HASH && spec->type == TYPE_TEXT)
        return check_text(spec, box, err);
    if (sample == SAMPLE_FOR_HASH || spec->type != TYPE_DATE ||
        2 * (box->senses.dates - box->versions) > box->senses.values)
        return STATUS_OK;
    status code = error_set(err, STATUS_BAD_INPUT, "column %s: values such as %s may be versions or dates; ",
                            show_value(span_of_text(spec->name)).text, box->first_value.text);
    refusal_offer_types(spec, "natural", "date", err);
    return code;
}

static void settle_spelling(key_spec *spec, const ballot_box *box, bool semicolons)
{
    if (has_mark(spec) && box->points + box->commas)
        spec->mark = box->commas > box->points ? MARK_COMMA : MARK_POINT;
    else if (has_mark(spec))
        spec->mark = semicolons ? MARK_DOUBTFUL : MARK_OPEN;
    else if (spec->type == TYPE_DATE && box->days_first != box->months_first)
        spec->order = box->days_first > box->months_first ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
}

/* Years of an open century are in order among themselves, but only if there are no others. */
static date_detail usual_detail(const unsigned *details)
{
    date_detail usual =
        details[DETAIL_OPEN_CENTURY] && !details[DETAIL_WHOLE] ? DETAIL_OPEN_CENTURY : DETAIL_WHOLE;
    unsigned most = details[DETAIL_WHOLE] + details[DETAIL_OPEN_CENTURY];
    if (details[DETAIL_NO_YEAR] > most) {
        usual = DETAIL_NO_YEAR;
        most = details[DETAIL_NO_YEAR];
    }
    return details[DETAIL_NO_DAY] > most ? DETAIL_NO_DAY : usual;
}

static status settle_key(const key_votes *self, size_t index, sample_kind sample, error *err)
{
    key_spec *spec = key_list_spec(self->list, index);
    const ballot_box *box = &self->boxes[index];
    spec->detail = usual_detail(box->details);
    spec->currency = box->currency;
    if (spec->list_path && box->senses.values)
        buffer_append_text(&spec->example, box->first_value.text);
    if (self->list->has_loaded_types || !has_choices(spec))
        return buffer_status(&spec->example, err);
    if (spec->type == TYPE_OPEN)
        TRY(settle_type(spec, box, spec->only_tells_nulls ? SAMPLE_FOR_HASH : sample, err));
    settle_spelling(spec, box, self->semicolons);
    return group_check(self->list, spec, err);
}

status key_votes_settle(key_votes *self, bool input_goes_on, error *err)
{
    for (size_t i = 0; i < key_list_count(self->list); i++)
        TRY(settle_key(self, i, input_goes_on ? SAMPLE_OF_START : SAMPLE_OF_ALL, err));
    return STATUS_OK;
}

status key_votes_settle_hashed(key_votes *self, error *err)
{
    for (size_t i = 0; i < key_list_count(self->list); i++)
        TRY(settle_key(self, i, SAMPLE_FOR_HASH, err));
    return STATUS_OK;
}

/* A saved key is three letters and a full stop. A seed follows the last. */
static const char TYPE_LETTERS[] = {[TYPE_OPEN] = '?',    [TYPE_TEXT] = 't',    [TYPE_NUMBER] = 'n',
                                    [TYPE_DATE] = 'd',    [TYPE_NATURAL] = 'a', [TYPE_LIST] = 'l',
                                    [TYPE_BINARY] = 'b',  [TYPE_GNU] = 'g',     [TYPE_SIZE] = 's',
                                    [TYPE_ADDRESS] = 'i', [TYPE_DURATION] = 'u'};
static const char MARK_LETTERS[] = {
    [MARK_OPEN] = '-', [MARK_DOUBTFUL] = '?', [MARK_POINT] = 'p', [MARK_COMMA] = 'c'};
static const char ORDER_LETTERS[] = {
    [ORDER_OPEN] = '-', [ORDER_DAY_FIRST] = 'd', [ORDER_MONTH_FIRST] = 'm', [ORDER_MONTH_DECLARED] = 'M'};

void key_list_save_types(const key_list *self, buffer *text)
{
    for (size_t i = 0; i < key_list_count(self); i++) {
        const key_spec *spec = key_list_spec(self, i);
        buffer_printf(text, "%c%c%c.", TYPE_LETTERS[spec->type], MARK_LETTERS[spec->mark],
                      ORDER_LETTERS[spec->order]);
    }
    if (self->has_seed)
        buffer_printf(text, "%" PRIu64, self->seed);
}

static bool load_key(key_spec *spec, const char *saved)
{
    const char *type = memchr(TYPE_LETTERS, saved[0], sizeof TYPE_LETTERS),
               *mark = memchr(MARK_LETTERS, saved[1], sizeof MARK_LETTERS),
               *order = memchr(ORDER_LETTERS, saved[2], sizeof ORDER_LETTERS);
    if (!type || !mark || !order || saved[3] != '.')
        return false;
    key_type loaded = (key_type)(type - TYPE_LETTERS);
    bool is_inferable = loaded == TYPE_TEXT || (key_type_reads_values(loaded) && loaded != TYPE_DURATION);
    if (loaded != spec->type && (spec->type != TYPE_OPEN || !is_inferable))
        return false;
    if (has_choices(spec)) {
        spec->voted |= spec->type != loaded;
        spec->type = loaded;
        spec->mark = (decimal_mark)(mark - MARK_LETTERS);
        spec->order = (day_order)(order - ORDER_LETTERS);
    }
    return true;
}

status key_list_load_types(key_list *self, const char *text, error *err)
{
    size_t key_bytes = key_list_count(self) * SAVED_KEY_BYTES;
    text_reader rest = reader_of(span_of_text(text + strnlen(text, key_bytes)));
    span seed = reader_digits(&rest);
    bool fits = strlen(text) == key_bytes + seed.bytes && self->has_seed == (seed.bytes != 0);
    for (size_t i = 0; fits && i < key_list_count(self); i++)
        fits = load_key(key_list_spec(self, i), text + i * SAVED_KEY_BYTES);
    if (!fits)
        return error_set(err, STATUS_BAD_INPUT, "the saved types %s do not fit the keys",
                         show_value(span_of_text(text)).text);
    self->has_loaded_types = true;
    self->seed = strtoull(text + key_bytes, nullptr, 10);
    return STATUS_OK;
}
