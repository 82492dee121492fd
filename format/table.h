/* The grammar of csv and tsv, one field at a time. The vector scanner must agree with it, and leaves to it
 * every record that is not plain. */
#ifndef FORMAT_TABLE_H
#define FORMAT_TABLE_H

#include "format/state.h"

/* Where a walk of csv stands. Just after a closing quote is as at a field's start: a quote leads inside. */
typedef enum quote_state { QUOTE_MAY_OPEN, QUOTE_IS_TEXT, QUOTE_INSIDE } quote_state;

static inline quote_state quote_step(quote_state state, uint8_t byte, bool is_separator)
{
    if (byte == '"')
        return state == QUOTE_MAY_OPEN ? QUOTE_INSIDE : state == QUOTE_INSIDE ? QUOTE_MAY_OPEN : state;
    return state == QUOTE_INSIDE ? state : is_separator ? QUOTE_MAY_OPEN : QUOTE_IS_TEXT;
}

typedef enum field_fault { FIELD_SOUND, FIELD_NEVER_CLOSED, FIELD_TEXT_AFTER_QUOTE } field_fault;

typedef struct field_walk {
    table_dialect dialect;
    const uint8_t *at, *end;
    bool done;         /* The record has ended, and `at` is behind it. */
    field_fault fault; /* Of the last field. */
} field_walk;

/* The walk ends with the first record of `text`. */
static inline field_walk field_walk_start(table_dialect dialect, span text)
{
    return (field_walk){.dialect = dialect, .at = text.data, .end = text.data + text.bytes};
}

/* The next field as it is spelt. */
span field_walk_next(field_walk *self);
/* A field's value. If it has doubled quotes it is written to `room`, which is as long as the field. */
span field_unquote(span field, uint8_t *room);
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
extern const writing_methods TABLE_WRITING;
void table_split_fields(const format *self, span record, buffer *fields);
status table_check_reject(const format *self, span record, error *err);
status table_prepare(format *self, error *err);
/* Gives the format its columns and finds each key among them. `header` is a record, or empty for none. */
status table_set_columns(format *self, span header, size_t column_count, error *err);
/* Whether two names are the same but for case, surrounding spaces and a leading '#'. */
bool column_names_resemble(span a, span b);
/* How many of `names` (spans) a key's name matches; `column` is the first. */
size_t column_find(const buffer *names, const char *name, size_t *column);
/* Appends `names` (spans) to a message. */
void column_list(const buffer *names, error *err);
status column_refuse_unknown(const char *name, const buffer *names, error *err);
bool value_is_number_or_date(span value);

#endif
