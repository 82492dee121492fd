/* Matching keys to the columns of a table, by name or by number. */
#include "base/show.h"
#include "format/table.h"
#include "key/ascii.h"
#include "key/date.h"
#include "key/number.h"
#include "key/unicode.h"

#include <stdlib.h>

/* Two lists and their sentence fit one message. */
constexpr size_t LISTED_BYTES = 700;

static span bare_name(span name)
{
    name = ascii_trim(name);
    if (name.bytes > 1 && name.data[0] == '#')
        name = ascii_trim((span){name.data + 1, name.bytes - 1});
    /* In `a, "b"` the space has made the quotes ordinary characters. */
    if (name.bytes > 2 && name.data[0] == '"' && name.data[name.bytes - 1] == '"')
        name = (span){name.data + 1, name.bytes - 2};
    return name;
}

typedef struct fold_reader {
    span rest;
    folded_character character;
    size_t taken;
} fold_reader;

/* The next byte of the case-folded text, or -1 at its end. */
static int next_folded(fold_reader *self)
{
    while (self->taken == self->character.bytes) {
        if (!self->rest.bytes)
            return -1;
        self->character = unicode_fold(self->rest);
        self->rest.data += self->character.source_bytes;
        self->rest.bytes -= self->character.source_bytes;
        self->taken = 0;
    }
    return self->character.text[self->taken++];
}

bool column_names_resemble(span a, span b)
{
    fold_reader left = {.rest = bare_name(a)}, right = {.rest = bare_name(b)};
    for (int byte; (byte = next_folded(&left)) == next_folded(&right);) {
        if (byte < 0)
            return true;
    }
    return false;
}

bool value_is_number_or_date(span value)
{
    /* A column may well be called `inf`. */
    bool has_digit = false;
    for (size_t i = 0; i < value.bytes; i++)
        has_digit |= ascii_is_digit(value.data[i]);
    return has_digit && (number_read(value, MARK_OPEN, &(decimal){}) != READING_FAILED ||
                         date_read(value, ORDER_OPEN, &(civil_time){}) != READING_FAILED);
}

size_t column_find(const buffer *names, const char *name, size_t *column)
{
    span wanted = span_of_text(name);
    size_t count = 0;
    for (int loosely = 0; loosely < 2 && !count; loosely++) {
        for (size_t i = BUFFER_COUNT(names, span); i--;) {
            span candidate = BUFFER_ITEMS(names, const span)[i];
            if (loosely ? column_names_resemble(candidate, wanted) : span_equal(candidate, wanted)) {
                *column = i;
                count++;
            }
        }
    }
    return count;
}

void column_list(const buffer *names, error *err)
{
    size_t count = BUFFER_COUNT(names, span), listed = 0, start = strlen(err->message);
    for (; listed < count && strlen(err->message) - start < LISTED_BYTES; listed++)
        error_append(err, "%s%s", listed ? ", " : "",
                     show_value(BUFFER_ITEMS(names, const span)[listed]).text);
    if (listed < count)
        error_append(err, " and %zu more", count - listed);
}

status column_refuse_unknown(const char *name, const buffer *names, error *err)
{
    error_word(err, STATUS_USAGE, "no column is named %s; the columns are ",
               show_value(span_of_text(name)).text);
    column_list(names, err);
    return STATUS_USAGE;
}

status table_prepare(format *self, error *err)
{
    const format_options *options = &self->options;
    int delimiter = options->delimiter;
    if (delimiter == '"' || delimiter == '\n' || delimiter == '\r')
        return error_set(err, STATUS_USAGE, "a table's delimiter (-t) cannot be a quote or a line end");
    for (size_t i = 0; i < options->field_count; i++) {
        const key_field *field = &options->fields[i];
        if (field->kind == FIELD_NAME && options->header == HEADER_ABSENT)
            return format_refuse_field(self, field, "with --no-header, give columns by number", err);
        if (field->kind != FIELD_NAME && (field->kind != FIELD_NUMBER || !field->number))
            return format_refuse_field(self, field, "columns are numbered from 1", err);
    }
    return STATUS_OK;
}

static status find_key_column(format *self, const key_field *field, size_t *column, error *err)
{
    if (field->kind == FIELD_NUMBER) {
        *column = field->number - 1;
        if (*column < self->column_count || self->any_width)
            return STATUS_OK;
        return error_set(err, STATUS_USAGE, "there is no column %zu: the last is %zu; check -t",
                         field->number, self->column_count);
    }
    /* Blank rows have no header, and any key of theirs is null. */
    if (self->any_width && self->keeps_blank_rows)
        return STATUS_OK;
    size_t count = column_find(&self->names, field->name, column);
    if (count == 0)
        return column_refuse_unknown(field->name, &self->names, err);
    if (count > 1)
        return error_set(
            err, STATUS_USAGE,
            "the name %s is ambiguous: %zu columns share it; give the column's number (the first is "
            "%zu) with --header",
            show_value(span_of_text(field->name)).text, count, *column + 1);
    return STATUS_OK;
}

static int compare_keys(const void *left, const void *right)
{
    const table_key *a = left, *b = right;
    return (a->column > b->column) - (a->column < b->column);
}

status table_set_columns(format *self, span header, size_t column_count, error *err)
{
    const format_options *options = &self->options;
    self->column_count = column_count;
    self->delimiter = self->dialect.delimiter;
    if (header.bytes) {
        span body = line_body(header, self->dialect.terminator);
        self->header.bytes = 0;
        buffer_append(&self->header, body.data, body.bytes);
        TRY(buffer_status(&self->header, err));
        memset(self->header.data + body.bytes, 0, sizeof(uint64_t));
        TRY(table_split(self->dialect, header, SIZE_MAX, &self->names_text, &self->names, err));
    }
    bool takes_all = !options->field_count && options->kind->keyless == KEYLESS_COLUMNS;
    self->cell_count = takes_all ? column_count : options->field_count;
    free(self->keys);
    self->keys = calloc(self->cell_count + 1, sizeof *self->keys);
    if (!self->keys)
        return error_no_memory(err);
    for (size_t i = 0; i < self->cell_count; i++) {
        self->keys[i] = (table_key){i, i};
        if (!takes_all)
            TRY(find_key_column(self, &options->fields[i], &self->keys[i].column, err));
    }
    qsort(self->keys, self->cell_count, sizeof *self->keys, compare_keys);
    return STATUS_OK;
}
