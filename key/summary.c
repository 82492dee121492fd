/* Planning a summary: the order that it needs, the parts of its state, and the columns of each view. */
#include "base/show.h"
#include "key/summary_plan.h"

status summary_create(key_list *keys, summary **created, error *err)
{
    *created = malloc(sizeof **created);
    if (!*created)
        return error_no_memory(err);
    **created = (summary){.keys = keys,
                          .ordering_key = NO_KEY,
                          .ordered_operand = NO_KEY,
                          .distinct_tally = NO_KEY,
                          .spelling_pick = NO_KEY};
    keys->order_count = key_list_count(keys);
    keys->has_operands = true;
    return STATUS_OK;
}

static size_t call_count(const summary *self)
{
    return BUFFER_COUNT(&self->calls, function_call);
}

static const function_call *call_at(const summary *self, size_t index)
{
    return &BUFFER_ITEMS(&self->calls, const function_call)[index];
}

size_t summary_column_count(const summary *self, size_t view)
{
    return BUFFER_COUNT(&BUFFER_ITEMS(&self->views, buffer)[view], summary_column);
}

const char *summary_column_name(const summary *self, size_t view, size_t column)
{
    return BUFFER_ITEMS(&BUFFER_ITEMS(&self->views, buffer)[view], summary_column)[column].name;
}

void summary_destroy(summary *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < call_count(self); i++) {
        free(call_at(self, i)->operand);
        free(call_at(self, i)->name);
    }
    for (size_t view = 0; view < BUFFER_COUNT(&self->views, buffer); view++) {
        for (size_t i = 0; i < summary_column_count(self, view); i++)
            free((char *)summary_column_name(self, view, i));
        buffer_free(&BUFFER_ITEMS(&self->views, buffer)[view]);
    }
    buffer *const buffers[] = {&self->calls, &self->views, &self->tallies, &self->totals, &self->picks};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    free(self);
}

bool summary_folds_early(const summary *self)
{
    return self->folds_early;
}

bool summary_reads_levels(const summary *self)
{
    return self->reads_levels;
}

static bool needs_order(const function_call *call)
{
    return call->kind == FUNCTION_DISTINCT || call->kind == FUNCTION_QUANTILE;
}

/* How many keys there are down to the one that makes a level. */
static size_t keys_of_levels(const key_list *keys, size_t levels)
{
    return levels ? (size_t)(key_list_level_spec(keys, levels - 1) - key_list_spec(keys, 0)) + 1 : 0;
}

static bool orders_alike(const key_list *keys, size_t one, size_t other)
{
    const key_spec *a = key_list_spec(keys, one), *b = key_list_spec(keys, other);
    return key_fields_are_same(&key_list_fields(keys)[one], &key_list_fields(keys)[other]) && !a->unordered &&
           key_specs_read_alike(a, b) && a->nocase == b->nocase && a->items_digest == b->items_digest;
}

static status refuse_order(const function_call *call, const char *reason, error *err)
{
    return error_set(err, STATUS_USAGE, "--aggregate: %s needs each group in the order of %s, but %s",
                     call->word, show_value(span_of_text(call->operand)).text, reason);
}

static status choose_order(summary *self, const summary_options *options, const function_call *call,
                           error *err)
{
    const key_list *keys = self->keys;
    size_t levels = key_list_level_count(keys), next_key = keys_of_levels(keys, levels);
    for (size_t i = 0; i < options->request_count; i++)
        if (options->requests[i].section == call->section && options->requests[i].level != levels)
            return refuse_order(call, "deeper levels give it another order; leave out --level", err);
    if (key_list_ordered_levels(keys) != levels)
        return refuse_order(call, "groups of all, count(N) and none depend on another order", err);
    if (self->ordered_operand != NO_KEY && !orders_alike(keys, self->ordered_operand, call->key))
        return refuse_order(
            call, "an earlier distinct, median or quantile needs another order; run a job for each field",
            err);
    if (options->keeps_order && (next_key == keys->order_count || !orders_alike(keys, next_key, call->key)))
        return refuse_order(call,
                            "the job needs its records in the order of --by; make that field the first key "
                            "after the groups, or run a job of its own",
                            err);
    if (self->ordered_operand == NO_KEY) {
        self->ordered_operand = call->key;
        self->ordering_key = options->keeps_order ? next_key : call->key;
    }
    return STATUS_OK;
}

/* Returns its place among its like. */
static size_t add_part(summary *self, state_part part)
{
    buffer *parts = part.kind < PART_TOTAL    ? &self->tallies
                    : part.kind == PART_TOTAL ? &self->totals
                                              : &self->picks;
    size_t count = BUFFER_COUNT(parts, state_part);
    for (size_t i = 0; i < count; i++)
        if (parts_of(parts)[i].kind == part.kind && parts_of(parts)[i].key == part.key &&
            part.kind != PART_QUANTILE)
            return i;
    buffer_append(parts, &part, sizeof part);
    return count;
}

static summary_column picked(summary *self, part_kind kind, size_t key)
{
    return (summary_column){.source = SOURCE_PICK,
                            .index = add_part(self, (state_part){.kind = kind, .key = key})};
}

static summary_column plan_call(summary *self, const function_call *call)
{
    switch (call->kind) {
    case FUNCTION_ROWS:
        break;
    case FUNCTION_COUNT:
        return (summary_column){.source = SOURCE_TALLY,
                                .index = add_part(self, (state_part){.kind = PART_VALUES, .key = call->key})};
    case FUNCTION_DISTINCT:
        self->distinct_tally = add_part(self, (state_part){.kind = PART_DISTINCT});
        return (summary_column){.source = SOURCE_TALLY, .index = self->distinct_tally};
    case FUNCTION_SUM:
    case FUNCTION_MEAN:
        return (summary_column){.source = call->kind == FUNCTION_SUM ? SOURCE_SUM : SOURCE_MEAN,
                                .index = add_part(self, (state_part){.kind = PART_TOTAL, .key = call->key})};
    case FUNCTION_MIN:
    case FUNCTION_MAX:
        return picked(self, call->kind == FUNCTION_MIN ? PART_LEAST : PART_GREATEST, call->key);
    case FUNCTION_FIRST:
    case FUNCTION_LAST:
        return picked(self, call->kind == FUNCTION_FIRST ? PART_FIRST : PART_LAST, call->key);
    case FUNCTION_QUANTILE:
        self->spelling_pick = picked(self, PART_SPELLING, self->ordered_operand).index;
        return (summary_column){
            .source = SOURCE_PICK,
            .index = add_part(self, (state_part){PART_QUANTILE, self->ordered_operand, call->share})};
    }
    return (summary_column){.source = SOURCE_ROWS};
}

/* Whether the key's bytes, and those of the keys before it, are their text. */
static bool is_spelt_in_key(const summary *self, size_t key)
{
    for (size_t i = 0; i <= key; i++) {
        const key_spec *spec = key_list_spec(self->keys, i);
        if (spec->type != TYPE_TEXT || spec->nocase || spec->locale || spec->descending ||
            spec->fixed_bytes || spec->rule.kind > RULE_EACH_VALUE)
            return false;
    }
    return self->folds_early && !self->has_literals;
}

/* `level` is the key's own, or the one that it helps to form. */
static summary_column plan_group_column(summary *self, size_t key, size_t level)
{
    rule_kind rule = key_list_spec(self->keys, key)->rule.kind;
    if (is_spelt_in_key(self, key))
        return (summary_column){.source = SOURCE_KEY_TEXT};
    if (rule == RULE_UNGROUPED)
        return picked(self, PART_FIRST_LABEL, key);
    if (rule == RULE_EACH_VALUE || rule == RULE_SUBSTRING)
        return picked(self,
                      self->has_literals || key_list_level(self->keys, level).label_may_vary
                          ? PART_FIRST_LABEL
                          : PART_ANY_LABEL,
                      key);
    self->reads_levels = true;
    return (summary_column){.source = rule == RULE_COUNT ? SOURCE_NUMBER : SOURCE_LEVEL, .index = level};
}

static void append_field_name(const summary *self, const summary_options *options, size_t key, buffer *name)
{
    span text = options->field_names[key].bytes ? options->field_names[key]
                                                : span_of_text(key_list_spec(self->keys, key)->name);
    for (size_t i = 0; i < text.bytes; i++) {
        uint8_t byte = text.data[i];
        if (!options->has_plain_names || byte != '@')
            buffer_append_byte(name, options->has_plain_names && byte == '/' ? '_' : byte);
    }
}

/* Without a name of its own, a column is called by the word, the key, or both. */
typedef struct column_naming {
    const char *given, *word;
    size_t key;
} column_naming;

static status add_column(const summary *self, const summary_options *options, summary_column column,
                         column_naming naming, buffer *view, error *err)
{
    SCOPED_BUFFER name = {};
    buffer_append_text(&name, naming.given ? naming.given : naming.word ? naming.word : "");
    if (!naming.given && naming.key != NO_KEY) {
        buffer_append_text(&name, naming.word ? "_" : "");
        append_field_name(self, options, naming.key, &name);
    }
    const char *text = buffer_text(&name);
    column.name = !name.failed && buffer_reserve(view, sizeof column) ? strdup(text) : nullptr;
    if (!column.name)
        return error_no_memory(err);
    buffer_append(view, &column, sizeof column);
    return STATUS_OK;
}

static status plan_view(summary *self, const summary_options *options, summary_request request, buffer *view,
                        error *err)
{
    for (size_t key = 0, level = 0; key < keys_of_levels(self->keys, request.level); key++) {
        const group_rule *rule = &key_list_spec(self->keys, key)->rule;
        /* A key without a group divides those of the next level, if the sort forms them. */
        if (rule->kind != RULE_UNGROUPED || (key_list_level(self->keys, level).kind == LEVEL_ORDERED &&
                                             !key_list_spec(self->keys, key)->unordered))
            TRY(add_column(self, options, plan_group_column(self, key, level),
                           (column_naming){rule->label, nullptr, key}, view, err));
        level += rule->kind != RULE_UNGROUPED;
    }
    for (const function_call *call = call_at(self, 0); call < call_at(self, call_count(self)); call++)
        if (call->section == request.section)
            TRY(add_column(self, options, plan_call(self, call),
                           (column_naming){call->name, call->word, call->operand ? call->key : NO_KEY}, view,
                           err));
    return STATUS_OK;
}

static bool can_fold_early(const summary *self, const summary_options *options)
{
    size_t levels = key_list_level_count(self->keys);
    for (size_t i = 0; i < options->request_count; i++)
        if (options->requests[i].level != levels)
            return false;
    return !options->keeps_order && !options->keeps_records && self->ordering_key == NO_KEY &&
           key_list_ordered_levels(self->keys) == levels && !key_list_has_unordered(self->keys);
}

static bool has_mark(const key_list *keys, decimal_mark mark)
{
    for (size_t i = 0; i < key_list_count(keys); i++)
        if (key_list_spec(keys, i)->mark == mark)
            return true;
    return false;
}

status summary_settle(summary *self, const summary_options *options, error *err)
{
    for (size_t i = 0; i < call_count(self); i++)
        if (needs_order(call_at(self, i)))
            TRY(choose_order(self, options, call_at(self, i), err));
    self->keeps_records = options->keeps_records;
    self->has_literals = options->has_literals;
    self->prefers_comma =
        !options->has_literals && has_mark(self->keys, MARK_COMMA) && !has_mark(self->keys, MARK_POINT);
    self->folds_early = can_fold_early(self, options);

    for (size_t i = 0; i < options->request_count; i++) {
        buffer_append(&self->views, &(buffer){}, sizeof(buffer));
        TRY(buffer_status(&self->views, err));
        TRY(plan_view(self, options, options->requests[i], &BUFFER_ITEMS(&self->views, buffer)[i], err));
    }
    state_shape *shape = &self->shape;
    *shape = (state_shape){.words = 1 + BUFFER_COUNT(&self->tallies, state_part),
                           .totals = BUFFER_COUNT(&self->totals, state_part),
                           .picks = BUFFER_COUNT(&self->picks, state_part)};
    shape->least_bytes =
        shape->words * sizeof(uint64_t) + shape->totals * TOTAL_BYTES + shape->picks * PICK_HEAD_BYTES;
    return self->tallies.failed || self->totals.failed || self->picks.failed ? error_no_memory(err)
                                                                             : STATUS_OK;
}
