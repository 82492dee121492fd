#include "key/stored.h"

#include "key/group.h"
#include "key/listed.h"
#include "key/summary_plan.h"

const uint8_t KEY_EMPTY_TEXT[SLACK_BYTES];

static status adopt_categories(const key_list *list, key_spec *spec, span categories, error *err)
{
    spec->type = TYPE_LIST;
    spec->declared = true;
    buffer_append_text(&spec->written, "list(its dictionary)");
    buffer_append(&spec->items, categories.data, categories.bytes);
    return spec->written.failed || spec->items.failed ? error_no_memory(err) : listed_index(list, spec, err);
}

status key_list_adopt_type(key_list *self, size_t index, stored_type stored, bool *is_ordered, error *err)
{
    static const key_type TYPES[] = {
        [STORED_TEXT] = TYPE_TEXT, [STORED_NUMBER] = TYPE_NUMBER, [STORED_DATE] = TYPE_DATE};
    key_spec *spec = key_list_spec(self, index);
    key_type own = TYPES[stored.spelling];
    *is_ordered = false;
    if (spec->type == TYPE_OPEN && stored.categories.bytes && !rule_hides_value(&spec->rule))
        return adopt_categories(self, spec, stored.categories, err);
    if (spec->type != TYPE_OPEN && spec->type != own)
        return STATUS_OK;
    spec->type = own;
    spec->orders_as_stored = !spec->nocase && !spec->locale && !spec->pattern && !self->nulls.bytes;
    if (!spec->declared)
        buffer_append_text(&spec->written, key_type_word(own));
    spec->declared = true;
    if (own == TYPE_NUMBER) {
        spec->mark = MARK_POINT;
        spec->mark_declared = true;
    }
    TRY(buffer_status(&spec->written, err));
    *is_ordered = stored.ordered_bytes && spec->orders_as_stored && !self->has_operands &&
                  !rule_hides_value(&spec->rule) && !rule_stores_label(&spec->rule);
    if (!*is_ordered)
        return group_check(self, spec, err);
    spec->type = TYPE_TEXT;
    spec->fixed_bytes = true;
    BUFFER_ITEMS(&self->fields, key_field)[index].length = stored.ordered_bytes;
    return STATUS_OK;
}

bool key_list_orders_as_stored(const key_list *self, size_t index, stored_order *order)
{
    const key_spec *spec = key_list_spec(self, index);
    *order = (stored_order){spec->descending, spec->nulls_first};
    return spec->orders_as_stored && !spec->unordered && !rule_hides_value(&spec->rule);
}

static column_origin origin_of_label(const key_list *keys, size_t key)
{
    return (column_origin){rule_hides_value(&key_list_spec(keys, key)->rule) ? ORIGIN_TEXT : ORIGIN_VALUE,
                           key};
}

column_origin key_list_label_origin(const key_list *self, size_t level)
{
    const key_spec *spec = key_list_level_spec(self, level);
    return spec->rule.kind == RULE_EACH_VALUE ? origin_of_label(self, (size_t)(spec - key_list_spec(self, 0)))
                                              : (column_origin){ORIGIN_TEXT, 0};
}

column_origin summary_column_origin(const summary *self, size_t view, size_t column)
{
    const summary_column *own =
        &BUFFER_ITEMS(&BUFFER_ITEMS(&self->views, buffer)[view], summary_column)[column];
    switch (own->source) {
    case SOURCE_PICK:
        return origin_of_label(self->keys, parts_of(&self->picks)[own->index].key);
    case SOURCE_SUM:
    case SOURCE_MEAN:
        return (column_origin){own->source == SOURCE_SUM ? ORIGIN_SUM : ORIGIN_MEAN,
                               parts_of(&self->totals)[own->index].key};
    case SOURCE_ROWS:
    case SOURCE_TALLY:
        return (column_origin){ORIGIN_COUNT, 0};
    default:
        return (column_origin){ORIGIN_TEXT, 0};
    }
}
