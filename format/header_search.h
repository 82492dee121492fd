/* The state of the search for one input's header, which table_head.c starts and then acts on. */
#ifndef FORMAT_HEADER_SEARCH_H
#define FORMAT_HEADER_SEARCH_H

#include "format/table.h"

#include <inttypes.h>

constexpr size_t TITLE_LIMIT = 100;
constexpr size_t DELIMITER_CHOICES = 4;
/* What a column takes in the lists of names and keys. These lists get as much room as one record. */
constexpr size_t COLUMN_BYTES = 64;

typedef struct extent {
    size_t start, end;
} extent;

typedef struct header_search {
    format *owner;
    head_reader head;
    bool quotes;
    uint8_t delimiters[DELIMITER_CHOICES]; /* Those still possible, the best first. */
    size_t delimiter_count;
    extent titles[TITLE_LIMIT + 1]; /* The records passed over that could have been the header. */
    size_t title_count;
    extent last_comment;
    field_padding padding;
    buffer implied_names; /* A header that a convention stands for, or empty. */
    buffer text, values;  /* The record last split. */
} header_search;

static inline table_dialect dialect_of(const header_search *self, uint8_t delimiter)
{
    return (table_dialect){delimiter, self->head.terminator, self->quotes, self->head.options->escape,
                           self->padding};
}

static inline span text_of(const header_search *self, extent record)
{
    return head_span(&self->head, record.start, record.end);
}

static inline span body_of(const header_search *self, extent record)
{
    return line_body(text_of(self, record), self->head.terminator);
}

static inline status split_text(header_search *self, span record, uint8_t delimiter, error *err)
{
    size_t most_values = size_max(self->head.options->record_limit_bytes, MIB) / COLUMN_BYTES;
    return table_split(dialect_of(self, delimiter), record, most_values, &self->text, &self->values, err);
}

static inline status split(header_search *self, extent record, uint8_t delimiter, error *err)
{
    return split_text(self, text_of(self, record), delimiter, err);
}

/* The first named key that the record last split lacks, or null. */
static inline const key_field *missing_key(const header_search *self)
{
    const format_options *options = &self->owner->options;
    for (const key_field *field = options->fields; field < options->fields + options->field_count; field++) {
        if (field->kind == FIELD_NAME && !column_is_named(self->owner, &self->values, field))
            return field;
    }
    return nullptr;
}

/* The first typed value of the record last split, or null. */
static inline const span *typed_value(const header_search *self)
{
    const span *values = BUFFER_ITEMS(&self->values, const span);
    for (size_t i = 0; i < BUFFER_COUNT(&self->values, span); i++) {
        if (value_is_typed(values[i]))
            return &values[i];
    }
    return nullptr;
}

static inline void choose_delimiter(header_search *self, uint8_t delimiter)
{
    self->delimiters[0] = delimiter;
    self->delimiter_count = 1;
}

/* Names the input, and the line of `record`, in a message that is already worded. */
static inline status place(const header_search *self, extent record, status code, error *err)
{
    if (code != STATUS_OK && code != STATUS_NO_MEMORY)
        error_prepend(err, "%s, line %" PRIu64 ": ", source_name(self->head.source),
                      head_lines_before(&self->head, record.start) + 1);
    return code;
}

/* Moves `at` past a `sep=` line, leaves one delimiter, and finds the header or else the first record. That is
 * empty if the input has none. */
status header_search_run(header_search *self, size_t *at, extent *record, bool *has_header, error *err);

/* The same by the input's convention, unless that leaves a key unnamed. */
status header_by_convention(header_search *self, size_t *at, extent *record, bool *has_header, bool *is_found,
                            error *err);
/* With no name to look for, refuses a first record that may be data. */
status header_check_unnamed(header_search *self, extent record, error *err);
/* Sets `padding` by the records from `at` on. */
status header_find_padding(header_search *self, size_t at, error *err);

#endif
