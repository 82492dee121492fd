/* Planning an encoder, and all that it does outside the row loop's fast paths. */
#include "key/encoder.h"

#include "base/show.h"
#include "key/summary_plan.h"
#include "key/text.h"

#include <stdlib.h>

/* Also finds where the pieces end. */
static note_layout lay_out_note(const key_list *list, const key_style *style, size_t *head_bytes)
{
    size_t levels = style->groups ? key_list_level_count(list) : 0;
    bool has_values = style->summary && style->summary->ordering_key != NO_KEY;
    bool has_state = style->summary && style->summary->keeps_records;
    note_layout layout = {.present = style->counts || style->ties || levels || has_values || has_state,
                          .counts = style->counts};
    uint32_t at = NOTE_COUNT_AT + (style->counts ? (uint32_t)sizeof(uint64_t) : 0);
    layout.levels_at = levels ? at : 0;
    at += (uint32_t)levels * NOTE_PIECE_BYTES;
    layout.ties_at = style->ties ? at : 0;
    at += style->ties ? NOTE_PIECE_BYTES : 0;
    layout.values_at = has_values ? at : 0;
    at += has_values ? 2 * NOTE_PIECE_BYTES : 0;
    layout.labels_at = levels ? at : 0;
    for (size_t i = 0; levels && i < key_list_count(list); i++)
        at += rule_stores_label(&key_list_spec(list, i)->rule) ? NOTE_PIECE_BYTES : 0;
    *head_bytes = at;
    return layout;
}

note_layout key_note_layout(const key_list *list, const key_style *style)
{
    size_t head_bytes;
    return lay_out_note(list, style, &head_bytes);
}

static step_kind choose_gnu_kind(gnu_order order)
{
    if (order.is_localized)
        return STEP_GENERAL;
    if (order.method || order.ignores)
        return order.method == 'n' ? STEP_GNU_NUMBER : STEP_GENERAL;
    return order.folds ? STEP_GNU_FOLDED : STEP_GNU_TEXT;
}

static step_kind choose_kind(const key_spec *spec, const key_step *step)
{
    /* The fast path reads only whole dates, and checks nothing against the first values. */
    bool has_quick_dates = !spec->pattern && spec->detail == DETAIL_WHOLE;
    if (step->puts_group)
        return spec->rule.kind == RULE_DATE_PART && has_quick_dates ? STEP_DATE_PART : STEP_GENERAL;
    if (spec->locale)
        return STEP_COLLATED;
    switch (spec->type) {
    case TYPE_OPEN:
    case TYPE_TEXT:
        return step->is_raw ? STEP_BYTES : spec->nocase ? STEP_NOCASE : STEP_TEXT;
    case TYPE_NATURAL:
        return spec->nocase ? STEP_NATURAL_NOCASE : STEP_NATURAL;
    case TYPE_NUMBER:
        return step->with_spelling ? STEP_SPELLED_NUMBER : STEP_NUMBER;
    case TYPE_DATE:
        return has_quick_dates ? STEP_DATE : STEP_GENERAL;
    case TYPE_SIZE:
        return STEP_SIZE;
    case TYPE_DURATION:
        return STEP_DURATION;
    case TYPE_ADDRESS:
        return STEP_ADDRESS;
    case TYPE_BINARY:
        return STEP_BINARY;
    case TYPE_GNU:
        return choose_gnu_kind(spec->gnu);
    default:
        return STEP_GENERAL;
    }
}

/* Distinct values are told apart as --unique tells keys apart. */
static bool counts_spellings(const key_encoder *self, size_t key)
{
    const summary *plan = self->style.summary;
    return (self->style.unique && key < self->order_count) ||
           (plan && plan->distinct_tally != NO_KEY && key == plan->ordering_key);
}

static key_step plan_step_as(const key_encoder *self, size_t key, bool puts_group, bool is_unique)
{
    const key_spec *spec = key_list_spec(self->tools.list, key);
    key_step step = {
        .puts_group = puts_group,
        .with_spelling = !puts_group && key_spec_keeps_spelling(spec, is_unique),
        .is_raw =
            !puts_group && spec->fixed_bytes && spec->type == TYPE_TEXT && !spec->nocase && !spec->locale,
        .mark = spec->mark == MARK_COMMA      ? ','
                : spec->mark == MARK_DOUBTFUL ? '0'
                                              : '.',
        .flip = spec->descending ? UINT64_MAX : 0,
        .order = spec->order,
        .cell = key,
        .coder = &self->coders[key],
    };
    step.kind = choose_kind(spec, &step);
    /* The usual spelling has a point, so only whole numbers are sure to follow it. */
    if (step.kind == STEP_SPELLED_NUMBER && step.mark == ',')
        step.mark = '0';
    return step;
}

static key_step plan_step(const key_encoder *self, size_t key, bool puts_group)
{
    return plan_step_as(self, key, puts_group, counts_spellings(self, key));
}

/* A date that is grouped by several of its parts breaks the last ties only once. */
static bool repeats_date(const key_encoder *self, const key_list *list, const key_step *step)
{
    const key_field *fields = key_list_fields(list), *own = &fields[step->cell];
    for (const key_step *earlier = self->steps; earlier < self->steps + self->step_count; earlier++) {
        const key_field *other = &fields[earlier->cell];
        if (step->kind == STEP_DATE && earlier->kind == STEP_DATE && step->order == earlier->order &&
            step->coder->spec->first_year == earlier->coder->spec->first_year &&
            step->with_spelling == earlier->with_spelling && own->kind == other->kind &&
            strcmp(own->name, other->name) == 0)
            return true;
    }
    return false;
}

/* Returns how many steps form the groups. */
static size_t plan_leading_steps(key_encoder *self, const key_list *list)
{
    const summary *plan = self->style.summary;
    size_t level_start = 0;
    for (size_t key = 0; key < self->order_count; key++) {
        const key_spec *spec = key_list_spec(list, key);
        key_step step = plan_step(self, key, rule_hides_value(&spec->rule));
        if (plan && key == plan->ordering_key)
            self->value_step = self->step_count;
        if (!spec->unordered)
            self->steps[self->step_count++] = step;
        if (spec->rule.kind == RULE_UNGROUPED)
            continue;
        if (self->style.groups) {
            level_kind kind = key_list_level(list, self->level_count).kind;
            self->levels[self->level_count++] =
                (level_plan){step, kind, level_start, self->step_count - level_start};
        }
        level_start = self->step_count;
    }
    self->leading_steps = self->step_count;
    return level_start;
}

/* Where only groups, or groups and values, are to be ordered, the other steps leave the key. */
static void plan_summary_steps(key_encoder *self, const summary *plan, size_t group_steps)
{
    if (summary_orders_by_operand(plan)) {
        key_step *place = self->steps + group_steps;
        memmove(place + 1, place, (self->step_count++ - group_steps) * sizeof *place);
        *place = plan_step(self, plan->ordering_key, false);
        self->value_step = group_steps;
    }
    if (summary_orders_only_groups(plan))
        self->key_steps = group_steps + summary_orders_by_operand(plan);
    for (size_t i = 0; i < self->shape.totals + self->shape.picks; i++) {
        const state_part *part = i < self->shape.totals ? &parts_of(&plan->totals)[i]
                                                        : &parts_of(&plan->picks)[i - self->shape.totals];
        self->part_steps[i] = plan_step_as(self, part->key, false, false);
    }
}

static void plan_steps(key_encoder *self, const key_list *list)
{
    size_t group_steps = plan_leading_steps(self, list);
    bool orders_values =
        !self->style.shuffles && !(self->style.summary && summary_orders_only_groups(self->style.summary));
    for (size_t key = 0; orders_values && key < self->order_count; key++) {
        const key_spec *spec = key_list_spec(list, key);
        key_step step = plan_step(self, key, false);
        if (rule_hides_value(&spec->rule) && !spec->unordered && !repeats_date(self, list, &step))
            self->steps[self->step_count++] = step;
    }
    self->key_steps = self->step_count;
    if (self->style.summary)
        plan_summary_steps(self, self->style.summary, group_steps);
}

static status open_encoder(key_encoder *self, const key_list *list, error *err)
{
    size_t count = key_list_count(list);
    self->layout = lay_out_note(list, &self->style, &self->note_head_bytes);
    self->tools = (value_tools){.list = list, .collated.limit_bytes = self->style.cache_bytes};
    self->has_null_texts = list->nulls.bytes > 0;
    self->random = shuffler_make(list->seed);
    self->numbers_null_rows =
        self->style.unique && self->style.tail == TAIL_NONE && key_list_order_count(list) > 0;
    self->order_count = key_list_order_count(list);
    self->shape = self->style.summary ? self->style.summary->shape : (state_shape){};
    self->part_steps = calloc(self->shape.totals + self->shape.picks + 1, sizeof *self->part_steps);
    self->coders = calloc(count + 1, sizeof *self->coders);
    self->steps = calloc(2 * count + 1, sizeof *self->steps);
    self->levels = calloc(count + 1, sizeof *self->levels);
    self->watches = calloc(count + 1, sizeof *self->watches);
    self->hashed_key_count = key_list_leading_keys(list, self->style.hashed_levels);
    if (!self->coders || !self->steps || !self->part_steps || !self->levels || !self->watches)
        return error_no_memory(err);
    while (self->key_count < count) {
        const key_spec *spec = key_list_spec(list, self->key_count);
        value_coder *coder = &self->coders[self->key_count++];
        TRY(value_coder_open(coder, spec, &self->tools, err));
        TRY(group_prepare(coder, err));
        self->numbers_null_rows &= spec->type != TYPE_GNU;
        if (findings_are_kept(spec))
            self->watches[self->watch_count++] = (key_watch){.coder = coder, .cell = self->key_count - 1};
    }
    plan_steps(self, list);
    self->is_short = encoder_is_short(self);
    return STATUS_OK;
}

status key_encoder_create(const key_list *list, const key_style *style, key_encoder **created, error *err)
{
    key_encoder *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->style = *style;
    status result = open_encoder(self, list, err);
    if (result == STATUS_OK)
        *created = self;
    else
        key_encoder_destroy(self);
    return result;
}

void key_encoder_place(key_encoder *self, const uint8_t *start, uint64_t number)
{
    self->random.origin = number - (uintptr_t)start;
}

void key_encoder_destroy(key_encoder *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->key_count; i++)
        value_coder_close(&self->coders[i]);
    value_tools_free(&self->tools);
    buffer_free(&self->hashed);
    free(self->coders);
    free(self->steps);
    free(self->part_steps);
    free(self->levels);
    free(self->watches);
    free(self);
}

/* A null is as wide as the values, where those are all of one width. */
static size_t null_bytes(const key_step *step)
{
    const key_spec *spec = step->coder->spec;
    if (step->puts_group)
        return spec->rule.rank_bytes;
    if (step->is_raw)
        return key_list_fields(step->coder->tools->list)[step->cell].length;
    return spec->type == TYPE_BINARY ? spec->binary.bytes : 1;
}

static status put_value(const key_step *step, key_sink *sink, span cell, error *err)
{
    value_coder *coder = step->coder;
    bool is_large = cell.bytes >= LARGE_VALUE_BYTES && value_may_be_copied(coder);
    if (is_large)
        value_tools_start_large(coder->tools);
    status result = step->puts_group ? group_put(coder, sink, cell, err)
                                     : value_put(coder, sink, cell, step->with_spelling, err);
    if (is_large)
        value_tools_end_large(coder->tools);
    if (result == STATUS_BAD_RECORD)
        value_count_misfit(coder);
    return result;
}

status encoder_run_step(const key_step *step, key_sink *sink, span cell, error *err)
{
    size_t start = sink->bytes;
    if (!value_is_null(step->coder, cell)) {
        if (step->is_raw)
            sink_span(sink, cell);
        else
            TRY(put_value(step, sink, cell, err));
    }
    if (sink->bytes == start)
        for (size_t i = null_bytes(step); i > 0; i--)
            sink_byte(sink, key_spec_null_byte(step->coder->spec));
    else if (step->flip)
        sink_complement(sink, start);
    return STATUS_OK;
}

static void set_piece(key_sink *sink, size_t at, size_t from, size_t to)
{
    if (sink_fits(sink, 0))
        store64(sink->data + at, from | (uint64_t)(to - from) << 32);
}

static status put_label(value_coder *coder, key_sink *sink, span cell, error *err)
{
    const key_spec *spec = coder->spec;
    char text[BINARY_TEXT_BYTES];
    if (value_is_null(coder, cell))
        return STATUS_OK;
    if (spec->rule.kind == RULE_SUBSTRING)
        cell = text_characters(cell, spec->rule.from, spec->rule.to);
    else if (spec->type == TYPE_BINARY)
        TRY(binary_spell(coder, &cell, text, err));
    sink_span(sink, cell);
    return STATUS_OK;
}

static size_t end_of_steps(const key_encoder *self, size_t steps)
{
    return steps ? self->steps[steps - 1].end : self->style.prefix_bytes;
}

static void put_value_pieces(const key_encoder *self, key_sink *sink, size_t at, const span *cells)
{
    const key_step *step = &self->steps[self->value_step];
    size_t start = sink->bytes;
    if (!value_is_null(step->coder, cells[step->cell]))
        sink_byte(sink, 1);
    set_piece(sink, at, start, sink->bytes);
    set_piece(sink, at + NOTE_PIECE_BYTES, end_of_steps(self, self->value_step), step->end);
}

status encoder_put_note(key_encoder *self, key_sink *sink, const span *cells, error *err)
{
    size_t note = sink->bytes, label_at = note + self->layout.labels_at;
    sink->bytes += self->note_head_bytes;
    for (size_t i = 0; i < self->level_count; i++) {
        const level_plan *level = &self->levels[i];
        span cell = cells[level->step.cell];
        size_t piece_at = note + self->layout.levels_at + i * NOTE_PIECE_BYTES, start = sink->bytes;
        if (level->kind == LEVEL_NEIGHBOURS)
            TRY(encoder_run_step(&level->step, sink, cell, err));
        if (level->kind == LEVEL_ORDERED)
            set_piece(sink, piece_at, end_of_steps(self, level->first_step),
                      end_of_steps(self, level->first_step + level->steps));
        else
            set_piece(sink, piece_at, start, sink->bytes);

        if (rule_stores_label(&level->step.coder->spec->rule)) {
            start = sink->bytes;
            TRY(put_label(level->step.coder, sink, cell, err));
            if (self->style.label_limit_bytes && sink->bytes - start > self->style.label_limit_bytes)
                return error_set(
                    err, STATUS_BAD_INPUT,
                    "the label %s is longer than the limit of %s; group by a substring, or raise -S",
                    show_value(cell).text, show_size(self->style.label_limit_bytes).text);
            set_piece(sink, label_at, start, sink->bytes);
            label_at += NOTE_PIECE_BYTES;
        }
    }
    if (self->style.ties)
        set_piece(sink, note + self->layout.ties_at, 0, end_of_steps(self, self->leading_steps));
    if (self->layout.values_at)
        put_value_pieces(self, sink, note + self->layout.values_at, cells);
    if (sink_fits(sink, 0)) {
        store32(sink->data + note, (uint32_t)(sink->bytes - note));
        if (self->style.counts)
            store64(sink->data + note + NOTE_COUNT_AT, 1);
    }
    return STATUS_OK;
}
