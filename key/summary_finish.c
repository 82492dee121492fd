/* A group's last state to its columns. */
#include "base/digits.h"
#include "base/lanes.h"
#include "key/summary_plan.h"
#include "key/text.h"

static void append_whole(uint64_t number, buffer *texts)
{
    uint8_t digits[2 * sizeof(bytes32)];
    span spelt = decimal_write(number, digits + sizeof(bytes32));
    uint8_t *to = buffer_reserve(texts, spelt.bytes);
    if (!to)
        return;
    for (size_t i = 0; i < spelt.bytes; i++)
        to[i] = spelt.data[i];
    texts->bytes += spelt.bytes;
}

/* Returns whether it has a decimal point, if any mark. */
static bool append_total(const summary *self, const summary_column *column, span state, buffer *texts)
{
    const uint8_t *total = state_total(&self->shape, state.data, column->index);
    const key_spec *spec = key_list_spec(self->keys, parts_of(&self->totals)[column->index].key);
    bool has_comma =
        spec->mark == MARK_COMMA || total_has_comma(total) || (self->prefers_comma && total_is_whole(total));
    uint8_t mark = has_comma ? ',' : '.';
    if (total_values(total))
        (column->source == SOURCE_SUM ? total_spell : total_spell_mean)(total, mark, texts);
    return mark == '.';
}

/* A value that is appended to `texts` has no `data` yet. It is filled in place, since a copy would have to
 * wait for its narrow stores. */
static void finish_column(const summary *self, const summary_column *column, const summary_group *group,
                          const uint8_t **key, buffer *texts, summary_value *value)
{
    size_t start = texts->bytes;
    bool is_literal = false;
    switch (column->source) {
    case SOURCE_PICK:
        *value = pick_value(state_pick(&self->shape, group->state.data, column->index));
        return;
    case SOURCE_KEY_TEXT:
        value->text = text_take(key, texts);
        value->is_literal = false;
        if (value->text.data)
            return;
        break;
    case SOURCE_LEVEL:
        key_label(self->keys, group->note, column->index, group->member, texts);
        break;
    case SOURCE_NUMBER:
        append_whole(group->numbers[column->index], texts);
        break;
    case SOURCE_ROWS:
    case SOURCE_TALLY:
        append_whole(load64(group->state.data +
                            (column->source == SOURCE_TALLY ? 1 + column->index : 0) * sizeof(uint64_t)),
                     texts);
        is_literal = true;
        break;
    case SOURCE_SUM:
    case SOURCE_MEAN:
        is_literal = append_total(self, column, group->state, texts);
        break;
    }
    value->text = (span){nullptr, texts->bytes - start};
    value->is_literal = is_literal || !value->text.bytes;
}

status summary_finish(const summary *self, size_t view, const summary_group *group, buffer *texts,
                      summary_value *values, error *err)
{
    const summary_column *columns = BUFFER_ITEMS(&BUFFER_ITEMS(&self->views, buffer)[view], summary_column);
    const size_t count = summary_column_count(self, view);
    const uint8_t *key = group->member ? group->member->key + group->prefix_bytes : nullptr;
    texts->bytes = 0;
    for (size_t i = 0; i < count; i++)
        finish_column(self, &columns[i], group, &key, texts, &values[i]);
    if ((!texts->data && !buffer_reserve(texts, 1)) || texts->failed)
        return error_no_memory(err);
    const uint8_t *next = texts->data;
    for (summary_value *value = values; value < values + count; value++) {
        if (!value->text.data) {
            value->text.data = next;
            next += value->text.bytes;
        }
    }
    return STATUS_OK;
}
