/* One cell to ascending bytes, for every type: the general path, whose bytes the fast paths must match. */
#ifndef KEY_VALUE_H
#define KEY_VALUE_H

#include "key/spec.h"
#include "key/unicode.h"

#include <locale.h>

enum { BINARY_TEXT_BYTES = 32 };

/* What one thread needs, for all keys. */
typedef struct value_tools {
    const key_list *list;
    key_memo collated;
    buffer scratch;
    locale_t c_locale; /* Made on first use. */
} value_tools;

/* One key in one thread's hands. */
typedef struct value_coder {
    const key_spec *spec;
    value_tools *tools;
    collator *collation;
    unsigned collation_owner; /* The first key with the same collation, whose cached keys this one shares. */
    buffer bounds;            /* The encoded bounds of a range rule, one after another. */
    buffer bound_ends;        /* size_t */
} value_coder;

void value_tools_free(value_tools *self);
status value_tools_need_c_locale(value_tools *self, error *err);
/* Close it also after a failure. */
status value_coder_open(value_coder *self, const key_spec *spec, value_tools *tools, error *err);
void value_coder_close(value_coder *self);

/* NA, NULL and the like: null in a number or a date. */
bool value_is_null_word(span cell);
bool value_is_null(const value_coder *self, span cell);

/* The rest take a cell that is not null. */
status value_put(value_coder *self, key_sink *sink, span cell, bool with_spelling, error *err);
/* As text, with the key's case folding, collation and natural order. */
status value_put_text(value_coder *self, key_sink *sink, span cell, error *err);
/* Appends the encoding to a buffer. */
status value_append(value_coder *self, buffer *encoded, span cell, error *err);
status value_read_number(const key_spec *spec, span cell, decimal *value, error *err);
status value_read_date(const key_spec *spec, span cell, civil_time *time, error *err);
/* Starts a message about a cell with its key and value. */
status value_refuse(const key_spec *spec, span cell, status code, const char *fault, error *err);

/* Binary fields. A float that is NaN is null, and as wide as any other. */
/* Replaces the cell by its value in decimal, written to BINARY_TEXT_BYTES at `text`. */
status binary_spell(value_coder *self, span *cell, char *text, error *err);

status gnu_put(value_tools *tools, key_sink *sink, gnu_order order, span cell, error *err);

ALWAYS_INLINE bool gnu_is_blank(unsigned byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n';
}

#endif
