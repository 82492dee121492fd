#include "engine/plan/options.h"

#include "base/show.h"
#include "numasort.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

static shown quoted(const char *text)
{
    return show_value(span_of_text(text));
}

status settings_add(settings *self, option_id id, const char *value, size_t section, error *err)
{
    setting added = {id, value ? strdup(value) : nullptr, section};
    if (value && !added.value)
        return error_no_memory(err);
    buffer_append(&self->items, &added, sizeof added);
    if (self->items.failed)
        free(added.value);
    return buffer_status(&self->items, err);
}

status settings_add_named(settings *self, const char *name, const char *value, error *err)
{
    option_id id = OPTION_INPUT;
    bool takes_value = false, needs_value = false;
    if (!option_find(name, &id, &takes_value, &needs_value))
        return error_set(err, STATUS_USAGE, "there is no option %s", quoted(name).text);
    if (value ? !takes_value : needs_value)
        return error_set(err, STATUS_USAGE, "--%s %s", name, value ? "takes no value" : "needs a value");
    return settings_add(self, id, value, 0, err);
}

void settings_remove(settings *self, option_id id)
{
    setting *items = BUFFER_ITEMS(&self->items, setting);
    size_t kept = 0;
    for (size_t i = 0; i < settings_count(self); i++) {
        if (items[i].id == id)
            free(items[i].value);
        else
            items[kept++] = items[i];
    }
    self->items.bytes = kept * sizeof *items;
}

void settings_free(settings *self)
{
    for (size_t i = 0; i < settings_count(self); i++)
        free(settings_at(self, i)->value);
    buffer_free(&self->items);
}

const setting *settings_find(const settings *self, option_id id, size_t section)
{
    for (size_t i = settings_count(self); i--;)
        if (settings_at(self, i)->id == id && settings_at(self, i)->section == section)
            return settings_at(self, i);
    return nullptr;
}

const char *settings_value(const settings *self, option_id id)
{
    const setting *found = settings_find(self, id, 0);
    return found ? found->value : nullptr;
}

bool settings_disagree(const settings *self, option_id id)
{
    const char *last = settings_value(self, id);
    for (size_t i = 0; i < settings_count(self); i++) {
        const setting *next = settings_at(self, i);
        if (next->id == id && !next->section && strcmp(next->value ? next->value : "", last ? last : "") != 0)
            return true;
    }
    return false;
}

void settings_collect(const settings *self, option_id id, buffer *values)
{
    for (size_t i = 0; i < settings_count(self); i++)
        if (settings_at(self, i)->id == id)
            buffer_append(values, &settings_at(self, i)->value, sizeof(char *));
}

bool settings_have_anywhere(const settings *self, option_id id)
{
    for (size_t i = 0; i < settings_count(self); i++)
        if (settings_at(self, i)->id == id)
            return true;
    return false;
}

void settings_visit_checkpoint(const settings *self, checkpoint_visitor *visit, void *context)
{
    option_id id;
    for (unsigned line = 1; option_of_checkpoint_line(line, &id); line++) {
        bool saves_value = !option_has_trait(id, TRAIT_VALUE_UNSAVED);
        for (size_t i = 0; i < settings_count(self); i++) {
            const setting *next = settings_at(self, i);
            if (next->id == id)
                visit(context, next->section, option_name(id), next->value && saves_value ? next->value : "");
        }
    }
}

/* Reads digits, with a fraction or without. Returns what follows them, or null if there are none. */
static const char *read_decimal(const char *text, long double *value)
{
    long double digits = 0, divisor = 1;
    bool any = false, in_fraction = false;
    for (;; text++) {
        if (*text == '.' && !in_fraction) {
            in_fraction = true;
        } else if (*text >= '0' && *text <= '9') {
            digits = digits * 10 + (*text - '0');
            divisor *= in_fraction ? 10 : 1;
            any = true;
        } else {
            *value = digits / divisor;
            return any ? text : nullptr;
        }
    }
}

status settings_number(const settings *self, option_id id, size_t section, uint64_t least, uint64_t most,
                       uint64_t *number, error *err)
{
    const setting *found = settings_find(self, id, section);
    if (!found || !found->value)
        return STATUS_OK;
    size_t digits = strspn(found->value, "0123456789");
    uint64_t value = strtoull(found->value, nullptr, 10);
    if (!digits || found->value[digits] || value < least || value > most)
        return error_set(err, STATUS_USAGE,
                         "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not %s", option_name(id),
                         least, most, quoted(found->value).text);
    *number = value;
    return STATUS_OK;
}

status settings_choice(const settings *self, option_id id, const choice *choices, int *meaning, error *err)
{
    const char *value = settings_value(self, id);
    if (!value)
        return STATUS_OK;
    for (const choice *next = choices; next->word; next++) {
        if (strcasecmp(next->word, value) == 0) {
            *meaning = next->meaning;
            return STATUS_OK;
        }
    }
    error_word(err, STATUS_USAGE, "--%s takes ", option_name(id));
    for (const choice *next = choices; next->word; next++)
        error_append(err, "%s%s", next == choices ? "" : "|", next->word);
    error_append(err, ", not %s", quoted(value).text);
    return STATUS_USAGE;
}

bool numasort_parse_size(const char *text, uint64_t *bytes)
{
    static const char UNITS[] = "bkmgtpe";
    long double value = 0;
    const char *rest = read_decimal(text, &value);
    if (!rest)
        return false;
    rest += strspn(rest, " ");
    const char *unit = *rest ? strchr(UNITS, *rest | 0x20) : UNITS;
    if (!unit ||
        (*rest && rest[1] && (unit == UNITS || (strcasecmp(rest + 1, "b") && strcasecmp(rest + 1, "ib")))))
        return false;
    value *= (long double)((uint64_t)1 << (10 * (unit - UNITS)));
    if (!(value < 0x1p63L))
        return false;
    *bytes = (uint64_t)value;
    return true;
}

status settings_size(const settings *self, option_id id, uint64_t whole_bytes, uint64_t *bytes, error *err)
{
    const char *text = settings_value(self, id);
    if (!text)
        return STATUS_OK;
    long double percent = 0;
    const char *rest = read_decimal(text, &percent);
    if (rest && strcmp(rest, "%") == 0 && percent <= 100 && whole_bytes) {
        *bytes = (uint64_t)(percent * (long double)whole_bytes / 100);
        return STATUS_OK;
    }
    if (!numasort_parse_size(text, bytes))
        return error_set(err, STATUS_USAGE, "--%s takes a size such as 512M or 8G%s, not %s", option_name(id),
                         whole_bytes ? ", or a percentage such as 50%" : "", quoted(text).text);
    /* GNU sort counts a bare -S in KiB. Where the host has not that many, bytes were meant. */
    if (id == OPTION_MEMORY && rest && !*rest && *bytes <= whole_bytes / KIB)
        *bytes *= KIB;
    return STATUS_OK;
}
