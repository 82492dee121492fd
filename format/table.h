/* The grammar of csv and tsv, one field at a time. The vector scanner must agree with it, and leaves to it
 * every record that is not plain. */
#ifndef FORMAT_TABLE_H
#define FORMAT_TABLE_H

#include "format/state.h"

/* Where a walk of csv stands. */
typedef enum quote_state {
    QUOTE_MAY_OPEN,
    QUOTE_IS_TEXT,
    QUOTE_INSIDE,
    /* Only dialect_step has these. */
    QUOTE_CLOSED,
    QUOTE_ESCAPED_OUTSIDE,
    QUOTE_ESCAPED_INSIDE,
} quote_state;

/* In plain csv, just after a closing quote is as at a field's start: a quote leads inside. */
static inline quote_state quote_step(quote_state state, uint8_t byte, bool is_separator)
{
    if (byte == '"')
        return state == QUOTE_MAY_OPEN ? QUOTE_INSIDE : state == QUOTE_INSIDE ? QUOTE_MAY_OPEN : state;
    return state == QUOTE_INSIDE ? state : is_separator ? QUOTE_MAY_OPEN : QUOTE_IS_TEXT;
}

static inline bool dialect_is_plain(table_dialect dialect)
{
    return !dialect.escape && dialect.padding != PADDING_SKIPPED;
}

static inline bool dialect_escapes(table_dialect dialect, uint8_t byte)
{
    return dialect.escape && byte == dialect.escape;
}

/* The step of any dialect. A line end closes a record if it leads to QUOTE_MAY_OPEN. */
static inline quote_state dialect_step(table_dialect dialect, quote_state state, uint8_t byte,
                                       bool is_separator)
{
    if (state == QUOTE_ESCAPED_INSIDE || state == QUOTE_ESCAPED_OUTSIDE)
        return state == QUOTE_ESCAPED_INSIDE ? QUOTE_INSIDE : QUOTE_IS_TEXT;
    if (dialect_escapes(dialect, byte))
        return state == QUOTE_INSIDE ? QUOTE_ESCAPED_INSIDE : QUOTE_ESCAPED_OUTSIDE;
    if (byte == '"')
        return state == QUOTE_INSIDE ? QUOTE_CLOSED : state == QUOTE_IS_TEXT ? state : QUOTE_INSIDE;
    if (byte == ' ' && state == QUOTE_MAY_OPEN && dialect.padding == PADDING_SKIPPED)
        return state;
    return quote_step(state, byte, is_separator);
}

static inline bool quote_is_open(quote_state state)
{
    return state == QUOTE_INSIDE || state == QUOTE_ESCAPED_INSIDE;
}

typedef enum field_fault {
    FIELD_SOUND,
    FIELD_NEVER_CLOSED,
    FIELD_TEXT_AFTER_QUOTE,
    FIELD_ENDS_ESCAPED
} field_fault;

typedef struct field_walk {
    table_dialect dialect;
    const uint8_t *at, *end;
    bool done;            /* The record has ended, and `at` is behind it. */
    field_fault fault;    /* Of the last field. */
    bool is_padded_quote; /* The last field is spaces and then a quoted value. */
} field_walk;

/* The walk ends with the first record of `text`. */
static inline field_walk field_walk_start(table_dialect dialect, span text)
{
    return (field_walk){.dialect = dialect, .at = text.data, .end = text.data + text.bytes};
}

/* Behind the quote that closes the one at `at`, or null. */
const uint8_t *field_pass_quoted(table_dialect dialect, const uint8_t *at, const uint8_t *end);
/* Without the spaces that the dialect skips. */
static inline span field_less_padding(table_dialect dialect, span field)
{
    while (dialect.padding == PADDING_SKIPPED && field.bytes && field.data[0] == ' ')
        field = (span){field.data + 1, field.bytes - 1};
    return field;
}
/* The next field as it is spelt. */
span field_walk_next(field_walk *self);
/* The value of a field that starts with a quote, and has no escape. If it has doubled quotes it is written to
 * `room`, which is as long as the field. */
span field_unquote(span field, uint8_t *room);
/* The same for any field. */
span field_value(table_dialect dialect, span field, uint8_t *room);
/* Whether the value may differ from the spelling. */
static inline bool field_may_be_spelt(table_dialect dialect, span field)
{
    return field.bytes && (field.data[0] == '"' || field.data[0] == ' ' || dialect.escape);
}
/* Refills `values` with the spans of a record's values, which `text` holds, with slack behind them. */
status table_split(table_dialect dialect, span record, size_t most_values, buffer *text, buffer *values,
                   error *err);
/* Appends a value, in quotes if it needs them. In tsv it must hold no separator. */
void table_append_value(table_dialect dialect, span value, buffer *to);

/* Scans the one record at the cursor. `fits` is false if it has to wait for the next batch. */
status table_scan_record(scanner *self, scan_batch *batch, bool *fits, error *err);
status table_scan(scanner *self, scan_batch *batch, error *err);

/* Methods that csv, tsv and SQLite have in common. */
extern const cutting_methods QUOTED_CUTTING;
/* The methods of QUOTED_CUTTING for a dialect that is not plain. */
cut_probe dialect_probe(table_dialect dialect, span stretch);
size_t dialect_cut(table_dialect dialect, cutter *position, const cut_probe *probe, span stretch);
extern const writing_methods TABLE_WRITING;
void table_split_fields(const format *self, span record, buffer *fields);
status table_check_reject(const format *self, span record, error *err);
status table_prepare(format *self, error *err);
/* Gives the format its columns and finds each key among them. `header` is a record, or empty for none. */
status table_set_columns(format *self, span header, size_t column_count, error *err);
/* Whether two names are the same but for case, surrounding spaces and a leading '#'. */
bool column_names_resemble(span a, span b);
/* Whether `names` (spans) has one of the field's names. */
bool column_is_named(const format *self, const buffer *names, const key_field *field);
/* Appends `names` (spans) to a message. */
void column_list(const buffer *names, error *err);
status column_refuse_unknown(const key_field *field, const buffer *names, error *err);
/* Whether it is a number, a date, a size or an address. */
bool value_is_typed(span value);

#endif
