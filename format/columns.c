/* Matching keys to the columns of a table, by name or by number. */
#include "base/show.h"
#include "format/convention.h"
#include "format/table.h"
#include "key/ascii.h"
#include "key/naming.h"
#include "key/sense.h"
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

/* The next byte of the case-folded text, or -1 at its end. Spreadsheets break and pad their headings, so any
 * white space counts as one space. */
static int next_folded(fold_reader *self)
{
    while (self->taken == self->character.bytes) {
        if (!self->rest.bytes)
            return -1;
        text_reader ahead = reader_of(self->rest);
        if (reader_skip_spaces(&ahead)) {
            self->rest = reader_rest(&ahead);
            return ' ';
        }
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

bool value_is_typed(span value)
{
    /* A column may well be called `inf`. */
    bool has_digit = false;
    for (size_t i = 0; i < value.bytes; i++)
        has_digit |= ascii_is_digit(value.data[i]);
    value_senses senses = has_digit ? sense_value(value) : (value_senses){};
    return senses.number || senses.date || senses.address || senses.has_size_unit;
}

/* How many of `names` (spans) a name matches; `column` is the first. */
static size_t count_matches(const buffer *names, span wanted, size_t *column)
{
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

/* The same, but failing that by the convention's other name for the column. */
static size_t column_find(const format *self, const buffer *names, span wanted, size_t *column)
{
    size_t count = count_matches(names, wanted, column);
    const char *other =
        count || !self->options.convention ? nullptr : convention_synonym(self->options.convention, wanted);
    return other ? count_matches(names, span_of_text(other), column) : count;
}

bool column_is_named(const format *self, const buffer *names, const key_field *field)
{
    for (size_t choice = 0, column; choice < key_field_choices(field); choice++) {
        if (column_find(self, names, key_field_name(field, choice), &column))
            return true;
    }
    return false;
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

status column_refuse_unknown(const key_field *field, const buffer *names, error *err)
{
    /* If the name starts with a column's, the mistake is in the words after that. */
    span name = span_of_text(field->name);
    for (size_t bytes = name.bytes, column; field->needs_header && bytes-- > 1;) {
        if (ascii_is_space(name.data[bytes]) && !ascii_is_space(name.data[bytes - 1]) &&
            count_matches(names, (span){name.data, bytes}, &column))
            TRY(key_field_check_name(field, bytes, err));
    }
    error_word(err, STATUS_USAGE, "no column is named %s; the columns are ", show_value(name).text);
    column_list(names, err);
    return STATUS_USAGE;
}

status table_prepare(format *self, error *err)
{
    const format_options *options = &self->options;
    int delimiter = options->delimiter;
    if (delimiter == '"' || delimiter == '\n' || delimiter == '\r')
        return error_set(err, STATUS_USAGE, "a table's delimiter (-t) cannot be a quote or a line end");
    if (options->escape && (options->escape == delimiter || strchr("\r\n ", options->escape) ||
                            (delimiter == DELIMITER_UNSET && strchr(",;\t|", options->escape))))
        return error_set(err, STATUS_USAGE, "--escape cannot be a space, a line end or a delimiter");
    for (size_t i = 0; i < options->field_count; i++) {
        const key_field *field = &options->fields[i];
        if (field->kind == FIELD_NAME && options->header == HEADER_ABSENT && !options->convention)
            return format_refuse_field(self, field, "with --no-header, give columns by number", err);
        if (field->kind != FIELD_NAME && !field->needs_header && !key_field_is_position(field))
            return format_refuse_field(self, field, "columns are numbered from 1", err);
    }
    return STATUS_OK;
}

/* One way to read a key. */
typedef struct key_match {
    size_t column, choice;
    size_t sharers; /* The columns that have the name; 0 for a position. */
} key_match;

static status refuse_two_readings(const format *self, const key_field *field, key_match first,
                                  key_match second, error *err)
{
    span longer = key_field_name(field, second.choice), shorter = key_field_name(field, first.choice);
    if (first.sharers)
        return error_set(err, STATUS_USAGE,
                         "the key %s has two readings, since columns are named both %s and %s; put the name "
                         "that you mean in double quotes",
                         show_value(longer).text, show_value(format_column_name(self, first.column)).text,
                         show_value(format_column_name(self, second.column)).text);
    return error_set(
        err, STATUS_USAGE,
        "the key %s has two readings: column number %zu, and column %zu, which has that name; put "
        "the name in double quotes, or write 0%.*s for the number",
        show_value(longer).text, first.column + 1, second.column + 1, (int)shorter.bytes,
        (const char *)shorter.data);
}

static status match_key(const format *self, const key_field *field, key_match *match, error *err)
{
    bool is_found = field->kind == FIELD_NUMBER && !field->needs_header &&
                    (field->number <= self->column_count || self->any_width);
    if (is_found)
        *match = (key_match){.column = field->number - 1};
    for (size_t choice = 0; choice < key_field_choices(field); choice++) {
        key_match named = {.choice = choice};
        named.sharers = column_find(self, &self->names, key_field_name(field, choice), &named.column);
        if (!named.sharers || (is_found && !choice && named.sharers == 1 && named.column == match->column))
            continue;
        if (is_found)
            return refuse_two_readings(self, field, *match, named, err);
        *match = named;
        is_found = true;
    }
    if (is_found && match->sharers > 1)
        return error_set(
            err, STATUS_USAGE,
            "the name %s is ambiguous: %zu columns share it; give the column's number (the first is "
            "%zu)%s",
            show_value(key_field_name(field, match->choice)).text, match->sharers, match->column + 1,
            self->options.kind->is_columnar ? "" : " with --header");
    /* Blank rows have no header, and any key of theirs is null. */
    if (is_found || (self->any_width && self->keeps_blank_rows))
        return STATUS_OK;
    if (field->kind == FIELD_NAME)
        return column_refuse_unknown(field, &self->names, err);
    if (field->needs_header)
        return format_refuse_field(self, field, "no column has that name, and they are numbered from 1", err);
    return error_set(err, STATUS_USAGE, "there is no column %zu: the last is %zu; check -t", field->number,
                     self->column_count);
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
    bool takes_all =
        !options->field_count && !options->needs_no_key && options->kind->keyless == KEYLESS_COLUMNS;
    self->cell_count = takes_all ? column_count : options->field_count;
    self->name_choices.bytes = 0;
    free(self->keys);
    self->keys = calloc(self->cell_count + 1, sizeof *self->keys);
    if (!self->keys)
        return error_no_memory(err);
    for (size_t i = 0; i < self->cell_count; i++) {
        key_match match = {.column = i};
        if (!takes_all)
            TRY(match_key(self, &options->fields[i], &match, err));
        self->keys[i] = (table_key){match.column, i};
        buffer_append_byte(&self->name_choices, (uint8_t)match.choice);
    }
    TRY(buffer_status(&self->name_choices, err));
    qsort(self->keys, self->cell_count, sizeof *self->keys, compare_keys);
    return STATUS_OK;
}
