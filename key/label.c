/* Levels and their labels. Most labels are worked out from the group's rank when they are asked for, so that
 * records do not carry them through the sort. */
#include "key/spec.h"

size_t key_list_level_count(const key_list *self)
{
    size_t count = 0;
    for (size_t i = 0; i < key_list_order_count(self); i++)
        count += key_list_spec(self, i)->rule.kind != RULE_UNGROUPED;
    return count;
}

const key_spec *key_list_level_spec(const key_list *self, size_t level)
{
    const key_spec *spec = key_list_spec(self, 0);
    while (spec->rule.kind == RULE_UNGROUPED || level--)
        spec++;
    return spec;
}

static bool label_may_vary(const key_spec *spec)
{
    bool text_varies = spec->nocase || spec->locale || spec->type == TYPE_NATURAL;
    if (spec->rule.kind == RULE_SUBSTRING)
        return text_varies;
    return spec->rule.kind == RULE_EACH_VALUE &&
           (text_varies || (spec->declared && key_type_reads_values(spec->type)));
}

key_level key_list_level(const key_list *self, size_t level)
{
    const key_spec *spec = key_list_level_spec(self, level);
    key_level result = {spec->unordered ? LEVEL_NEIGHBOURS : LEVEL_ORDERED, 0, spec->rule.label,
                        label_may_vary(spec)};
    if (spec->rule.kind == RULE_ALL)
        result.kind = LEVEL_ALL;
    if (spec->rule.kind == RULE_COUNT) {
        result.kind = LEVEL_COUNT;
        result.count_rows = spec->rule.interval;
    }
    return result;
}

size_t key_list_ordered_levels(const key_list *self)
{
    size_t count = 0;
    while (count < key_list_level_count(self) && key_list_level(self, count).kind == LEVEL_ORDERED)
        count++;
    return count;
}

size_t key_list_leading_keys(const key_list *self, size_t levels)
{
    if (!levels)
        return key_list_order_count(self);
    levels = size_min(levels, key_list_ordered_levels(self));
    return levels ? (size_t)(key_list_level_spec(self, levels - 1) - key_list_spec(self, 0)) + 1 : 0;
}

/* Appends value x 10^-scale. Labels are made for every record, and printf is too slow for that. */
static void append_scaled(buffer *text, int64_t value, int scale)
{
    uint64_t size = (uint64_t)(value < 0 ? -value : value);
    for (; scale > 0 && size % 10 == 0; scale--)
        size /= 10;
    char digits[2 * NUMBER_WORD_DIGITS], *at = digits + sizeof digits;
    for (int place = -scale; size || place <= 0; place++, size /= 10) {
        if (place == 0 && scale)
            *--at = '.';
        *--at = (char)('0' + size % 10);
    }
    if (value < 0)
        *--at = '-';
    buffer_append(text, at, (size_t)(digits + sizeof digits - at));
}

static void append_step_edge(const key_spec *spec, int64_t edge, buffer *text)
{
    if (spec->type != TYPE_ADDRESS) {
        append_scaled(text, edge, spec->rule.scale);
        return;
    }
    for (int shift = 24; shift >= 0; shift -= 8) {
        append_scaled(text, edge >> shift & 0xFF, 0);
        if (shift)
            buffer_append_byte(text, '.');
    }
}

static void append_step(const key_spec *spec, uint64_t rank, buffer *text)
{
    const group_rule *rule = &spec->rule;
    const step_stretch *stretch = BUFFER_ITEMS(&rule->stretches, step_stretch);
    const step_stretch *last = stretch + BUFFER_COUNT(&rule->stretches, step_stretch) - 1;
    if (rank == 0 || rank == rule->ranks - 1) {
        buffer_append_text(text, rank ? ">=" : "<");
        append_step_edge(spec, rank ? last->stop : stretch->start, text);
        return;
    }
    while (stretch < last && stretch[1].first_rank <= rank)
        stretch++;
    int64_t from = stretch->start + (int64_t)(rank - stretch->first_rank) * stretch->step;
    append_step_edge(spec, from, text);
    buffer_append_text(text, "..");
    append_step_edge(spec, from + stretch->step < stretch->stop ? from + stretch->step : stretch->stop, text);
}

static void append_part_value(const date_part *part, int value, buffer *text)
{
    if (part->names)
        buffer_append(text, part->names[value - 1],
                      strnlen(part->names[value - 1], (size_t)part->name_bytes));
    else
        append_scaled(text, value, 0);
}

static void append_date_part(const group_rule *rule, uint64_t rank, buffer *text)
{
    int from = rule->part->first + (int)(rank * rule->interval);
    int to = (int)size_min((size_t)from + rule->interval - 1, (size_t)rule->part->last);
    append_part_value(rule->part, from, text);
    if (to > from) {
        buffer_append_byte(text, '-');
        append_part_value(rule->part, to, text);
    }
}

static void append_ranked(const key_spec *spec, span piece, buffer *text)
{
    const group_rule *rule = &spec->rule;
    const uint8_t *stored = piece.data + piece.bytes - rule->rank_bytes;
    if (stored[0] == key_spec_null_byte(spec))
        return;
    uint64_t word = spec->descending ? ~load64_big(stored) : load64_big(stored);
    uint64_t rank = (word >> (64 - 8 * rule->rank_bytes)) - rank_base(rule->rank_bytes);
    if (rule->kind == RULE_STEP) {
        append_step(spec, rank, text);
    } else if (rule->kind == RULE_DATE_PART) {
        append_date_part(rule, rank, text);
    } else {
        const buffer *label = &BUFFER_ITEMS(&rule->cases, range_case)[rank].label;
        buffer_append(text, label->data, label->bytes);
    }
}

void key_label(const key_list *list, const note_layout *layout, size_t level, const row *encoded,
               buffer *text)
{
    const key_spec *spec = key_list_level_spec(list, level);
    if (rule_stores_label(&spec->rule)) {
        size_t at = layout->labels_at;
        for (const key_spec *above = key_list_spec(list, 0); above < spec; above++)
            at += rule_stores_label(&above->rule) ? NOTE_PIECE_BYTES : 0;
        span label = note_piece(encoded, at);
        buffer_append(text, label.data, label.bytes);
    } else if (spec->rule.kind == RULE_ALL) {
        buffer_append_text(text, "all");
    } else if (spec->rule.ranks) {
        append_ranked(spec, note_level(layout, encoded, level), text);
    }
}
