/* The keys that a job's options ask for. */
#include "engine/plan/plan.h"

#include <stdio.h>

constexpr size_t MOST_GNU_FLAGS = 16;

/* Writes the letters of GNU sort's ordering options, but for -r, which every format takes. */
static status read_gnu_flags(const settings *given, char *flags, error *err)
{
    static const choice WORDS[] = {
        {"general-numeric", OPTION_GENERAL}, {"human-numeric", OPTION_HUMAN}, {"month", OPTION_MONTH},
        {"numeric", OPTION_NUMERIC},         {"version", OPTION_VERSION},     {}};
    int named = OPTION_SORT;
    TRY(settings_choice(given, OPTION_SORT, WORDS, &named, err));
    option_id id;
    for (size_t position = 0; option_next_with_trait(TRAIT_ORDERS_LINES, &position, &id);)
        if (settings_has(given, id) || id == (option_id)named)
            *flags++ = option_letter(id);
    *flags = '\0';
    return STATUS_OK;
}

static status parse_keys(const plan *self, option_id id, key_list **keys, error *err)
{
    const settings *given = self->given;
    size_t room_bytes = self->limits.memory_bytes / KEY_LISTS_IN_MEMORY;
    size_t taken_bytes = self->keys ? key_list_bytes(self->keys) : 0;
    TRY(key_list_create(keys, err));
    key_list_limit_bytes(*keys, room_bytes - size_min(taken_bytes, room_bytes - 1));
    for (size_t i = 0; i < settings_count(given); i++) {
        const setting *next = settings_at(given, i);
        if (next->id == id)
            TRY(key_list_parse(*keys, next->value, err));
        if (next->id == OPTION_NULL)
            TRY(key_list_add_null(*keys, next->value, err));
    }
    return STATUS_OK;
}

static status read_gnu_keys(plan *self, char *flags, error *err)
{
    const settings *given = self->given;
    bool reverses = settings_has(given, OPTION_REVERSE), has_keys = *flags || settings_has(given, OPTION_KEY);
    if (reverses)
        memcpy(flags + strlen(flags), "r", 2);
    for (size_t i = 0; i < settings_count(given); i++)
        if (settings_at(given, i)->id == OPTION_KEY)
            TRY(key_list_parse_gnu(self->keys, settings_at(given, i)->value, flags, err));

    /* A note cannot follow a key that runs on into the line, so there the line is a key like any other. */
    bool has_note = self->count_name || settings_has(given, OPTION_WITH_TIES);
    if (!key_list_count(self->keys) && (has_keys || has_note))
        TRY(key_list_parse_gnu(self->keys, nullptr, flags, err));
    bool breaks_ties = self->style.tail == TAIL_RECORD || !key_list_count(self->keys) ||
                       (!settings_has(given, OPTION_STABLE) && self->unique == UNIQUE_NONE);
    self->style.tail = !breaks_ties ? TAIL_NONE : reverses ? TAIL_LINE_REVERSED : TAIL_LINE;
    return STATUS_OK;
}

static status read_keys(plan *self, char *gnu_flags, error *err)
{
    const settings *given = self->given;
    keyless_order keyless = self->reading.kind->keyless;
    TRY(parse_keys(self, OPTION_BY, &self->keys, err));
    if (settings_has(given, OPTION_PARTITION_BY))
        TRY(parse_keys(self, OPTION_PARTITION_BY, &self->hashed_keys, err));
    if (self->function.compute)
        return STATUS_OK;

    bool has_keys = key_list_count(self->keys) != 0;
    self->is_gnu = keyless == KEYLESS_GNU && !has_keys;
    if (self->is_gnu)
        return read_gnu_keys(self, gnu_flags, err);
    self->keys_are_columns = !has_keys && keyless == KEYLESS_COLUMNS;
    if (!has_keys && keyless == KEYLESS_WHOLE_RECORD) {
        char whole[32];
        snprintf(whole, sizeof whole, "@0:%zu", self->reading.fixed_bytes);
        TRY(key_list_parse(self->keys, whole, err));
    }
    if (settings_has(given, OPTION_REVERSE))
        key_list_reverse(self->keys);
    return STATUS_OK;
}

status plan_read_order(plan *self, error *err)
{
    char gnu_flags[MOST_GNU_FLAGS];
    TRY(read_gnu_flags(self->given, gnu_flags, err));
    TRY(plan_read_format(self, *gnu_flags || settings_has(self->given, OPTION_KEY), err));
    TRY(read_keys(self, gnu_flags, err));

    const key_list *lists[] = {self->keys, self->hashed_keys};
    for (size_t i = 0; i < COUNT_OF(lists) && lists[i]; i++)
        buffer_append(&self->fields, key_list_fields(lists[i]), key_list_count(lists[i]) * sizeof(key_field));
    self->reading.fields = BUFFER_ITEMS(&self->fields, const key_field);
    self->reading.field_count = BUFFER_COUNT(&self->fields, key_field);
    return buffer_status(&self->fields, err);
}
