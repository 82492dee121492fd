/* The key list: what owns the keys, and how they are told back to the user. */
#include "key/gnu_locale.h"
#include "key/spec.h"
#include "key/unicode.h"

#include <stdlib.h>

/* Raise it whenever any value's bytes change. A change of order needs a word of its own in the fingerprint.
 */
constexpr int ENCODING_VERSION = 1;

const char *key_type_word(key_type type)
{
    static const char *const WORDS[KEY_TYPE_COUNT] = {
        [TYPE_TEXT] = "text", [TYPE_NUMBER] = "num", [TYPE_DATE] = "date",  [TYPE_NATURAL] = "natural",
        [TYPE_LIST] = "list", [TYPE_SIZE] = "size",  [TYPE_ADDRESS] = "ip", [TYPE_DURATION] = "duration"};
    return WORDS[type];
}

status key_list_create(key_list **created, error *err)
{
    /* The lock lies beside the list, so that a list that is const still lends it. */
    struct locked_list {
        key_list list;
        pthread_mutex_t lock;
    } *made = malloc(sizeof *made);
    *created = made ? &made->list : nullptr;
    if (!made)
        return error_no_memory(err);
    *made = (struct locked_list){{.large_value_lock = &made->lock}, PTHREAD_MUTEX_INITIALIZER};
    return STATUS_OK;
}

void key_list_limit_bytes(key_list *self, size_t bytes)
{
    self->limit_bytes = bytes;
}

size_t key_list_bytes(const key_list *self)
{
    size_t bytes = 0;
    for (size_t i = 0; i < key_list_count(self); i++)
        bytes += memo_bytes(&key_list_spec(self, i)->places);
    return bytes;
}

const char *key_list_file(const key_list *self, size_t index)
{
    return key_list_spec(self, index)->list_path;
}

void key_spec_free(key_spec *self)
{
    group_rule *rule = &self->rule;
    for (size_t i = 0; i < BUFFER_COUNT(&rule->cases, range_case); i++) {
        buffer_free(&BUFFER_ITEMS(&rule->cases, range_case)[i].bound);
        buffer_free(&BUFFER_ITEMS(&rule->cases, range_case)[i].label);
    }
    buffer_free(&rule->cases);
    buffer_free(&rule->stretches);
    buffer_free(&rule->written);
    free(rule->label);
    memo_free(&self->places);
    buffer_free(&self->items);
    buffer_free(&self->example);
    free(self->list_path);
    buffer_free(&self->written);
    free(self->locale);
    free(self->pattern);
    free(self->name);
}

void key_list_destroy(key_list *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < key_list_count(self); i++)
        key_spec_free(key_list_spec(self, i));
    for (size_t i = 0; i < BUFFER_COUNT(&self->nulls, span); i++)
        free((void *)BUFFER_ITEMS(&self->nulls, span)[i].data);
    buffer_free(&self->specs);
    buffer_free(&self->fields);
    buffer_free(&self->nulls);
    gnu_locale_destroy(self->gnu_locale);
    free(self);
}

status key_list_append(key_list *self, key_spec *spec, key_field field, error *err)
{
    bool is_full = key_list_count(self) == KEY_LIMIT;
    if (is_full || !spec->name || spec->written.failed || spec->rule.written.failed ||
        !buffer_reserve(&self->specs, sizeof *spec) || !buffer_reserve(&self->fields, sizeof field)) {
        key_spec_free(spec);
        return is_full ? error_set(err, STATUS_USAGE, "more than 1,024 keys; name fewer with --by")
                       : error_no_memory(err);
    }
    field.name = spec->name;
    field.is_operand = self->has_operands;
    buffer_append(&self->specs, spec, sizeof *spec);
    buffer_append(&self->fields, &field, sizeof field);
    return STATUS_OK;
}

status key_list_add_column(key_list *self, size_t number, span name, error *err)
{
    SCOPED_BUFFER text = {};
    if (name.bytes)
        buffer_append(&text, name.data, name.bytes);
    else
        buffer_printf(&text, "%zu", number);
    const char *written = buffer_text(&text);
    key_spec spec = {.name = text.failed ? nullptr : strdup(written)};
    return key_list_append(self, &spec, (key_field){.kind = FIELD_NUMBER, .number = number}, err);
}

status key_list_add_null(key_list *self, const char *text, error *err)
{
    char *copy = buffer_reserve(&self->nulls, sizeof(span)) ? strdup(text) : nullptr;
    if (!copy)
        return error_no_memory(err);
    span *nulls = BUFFER_ITEMS(&self->nulls, span);
    nulls[BUFFER_COUNT(&self->nulls, span)] = span_of_text(copy);
    self->nulls.bytes += sizeof(span);
    return STATUS_OK;
}

void key_list_reverse(key_list *self)
{
    for (size_t i = 0; i < key_list_count(self); i++) {
        key_spec *spec = key_list_spec(self, i);
        if (spec->type != TYPE_GNU && !spec->unordered)
            spec->descending = !spec->descending;
    }
}

void key_list_shuffle(key_list *self, uint64_t seed)
{
    self->has_seed = true;
    self->seed = seed;
}

uint64_t key_list_seed(const key_list *self)
{
    return self->seed;
}

size_t key_list_count(const key_list *self)
{
    return BUFFER_COUNT(&self->specs, key_spec);
}

size_t key_list_order_count(const key_list *self)
{
    return self->has_operands ? self->order_count : key_list_count(self);
}

void key_list_group_all(key_list *self)
{
    for (size_t i = 0; i < key_list_order_count(self); i++)
        key_list_spec(self, i)->rule.kind = RULE_EACH_VALUE;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool key_fields_are_same(const key_field *a, const key_field *b)
{
    return a->kind == b->kind &&
           (a->kind == FIELD_NUMBER ? a->number == b->number : is_same_text(a->name, b->name));
}

bool key_specs_read_alike(const key_spec *a, const key_spec *b)
{
    return a->type == b->type && is_same_text(a->locale, b->locale) && is_same_text(a->pattern, b->pattern) &&
           a->first_year == b->first_year && a->mark == b->mark && a->order == b->order &&
           memcmp(&a->binary, &b->binary, sizeof a->binary) == 0;
}

const key_field *key_list_fields(const key_list *self)
{
    return BUFFER_ITEMS(&self->fields, key_field);
}

bool key_list_has_unordered(const key_list *self)
{
    for (size_t i = 0; i < key_list_order_count(self); i++)
        if (key_list_spec(self, i)->unordered)
            return true;
    return false;
}

static void append_name(buffer *text, const char *name, bool always_quoted)
{
    if (!always_quoted && !strpbrk(name, " \t\r\n,;()\"")) {
        buffer_append_text(text, name);
        return;
    }
    buffer_append_byte(text, '"');
    for (const char *at = name; *at; at++) {
        if (*at == '"')
            buffer_append_byte(text, '"');
        buffer_append(text, at, 1);
    }
    buffer_append_byte(text, '"');
}

static void append_type(const key_spec *spec, buffer *text)
{
    bool shows_mark = key_type_is_figure(spec->type) && !spec->orders_as_stored &&
                      (spec->mark == MARK_POINT || spec->mark == MARK_COMMA);
    bool shows_order = spec->type == TYPE_DATE && spec->order != ORDER_OPEN;
    if (spec->type == TYPE_OPEN || (spec->type == TYPE_BINARY && !spec->written.bytes))
        return;
    buffer_append_byte(text, ' ');
    if (shows_mark)
        buffer_printf(text, "%s(%s)", key_type_word(spec->type),
                      spec->mark == MARK_POINT ? "point" : "comma");
    else if (shows_order && spec->first_year)
        buffer_printf(text, "date(%s, %d)", spec->order == ORDER_DAY_FIRST ? "dmy" : "mdy", spec->first_year);
    else if (shows_order)
        buffer_append_text(text, spec->order == ORDER_DAY_FIRST ? "date(dmy)" : "date(mdy)");
    else if (spec->declared)
        buffer_append(text, spec->written.data, spec->written.bytes);
    else
        buffer_append_text(text, key_type_word(spec->type));
    if (spec->voted || (shows_mark && !spec->mark_declared) || (shows_order && !spec->order_declared))
        buffer_append_text(text, " (inferred)");
}

void key_list_describe(const key_list *self, size_t index, buffer *text)
{
    const key_spec *spec = key_list_spec(self, index);
    if (spec->type == TYPE_GNU) {
        buffer_append(text, spec->written.data, spec->written.bytes);
        return;
    }
    bool is_numeral = !spec->name[strspn(spec->name, "0123456789")];
    append_name(text, spec->name, is_numeral && key_list_fields(self)[index].kind == FIELD_NAME);
    append_type(spec, text);
    if (!spec->is_operand)
        buffer_append_text(text, spec->unordered ? " none" : spec->descending ? " desc" : " asc");
    if (spec->nocase)
        buffer_append_text(text, " nocase");
    if (spec->locale)
        buffer_printf(text, " locale(%s)", spec->locale);
    if (!spec->is_operand)
        buffer_append_text(text, spec->nulls_first ? " nulls first" : " nulls last");
    if (spec->rule.kind != RULE_UNGROUPED)
        buffer_append_text(text, spec->rule.written.bytes ? " group " : " group");
    buffer_append(text, spec->rule.written.data, spec->rule.written.bytes);
    if (spec->rule.label) {
        buffer_append_text(text, " as ");
        append_name(text, spec->rule.label, false);
    }
}

static void append_collation(const key_spec *spec, buffer *text)
{
    collator *collation;
    error unused;
    if (collator_open(spec->locale, false, false, &collation, &unused) != STATUS_OK) {
        text->failed = true;
        return;
    }
    buffer_printf(text, " %s ", spec->locale);
    collator_append_version(collation, text);
    collator_close(collation);
}

bool key_list_collates(const key_list *self)
{
    for (size_t i = 0; i < key_list_count(self); i++)
        if (key_list_spec(self, i)->locale)
            return true;
    return false;
}

void key_list_fingerprint(const key_list *self, buffer *text)
{
    buffer_printf(text, "keys %d", ENCODING_VERSION);
    for (size_t i = 0; i < key_list_count(self); i++) {
        const key_spec *spec = key_list_spec(self, i);
        if (spec->nocase || spec->locale) {
            buffer_append_text(text, " icu ");
            unicode_append_version(text);
        }
        if (spec->locale)
            append_collation(spec, text);
        if (spec->type == TYPE_LIST) /* A list's file may have changed. */
            buffer_printf(text, " list %016llx", (unsigned long long)spec->items_digest);
        if (spec->pattern && date_pattern_orders_weekdays(spec->pattern))
            buffer_append_text(text, " weekdays");
        if (spec->type == TYPE_GNU)
            gnu_append_fingerprint(&spec->gnu, text);
    }
}
