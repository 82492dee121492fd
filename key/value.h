/* One cell to ascending bytes, for every type: the general path, whose bytes the fast paths must match. */
#ifndef KEY_VALUE_H
#define KEY_VALUE_H

#include "key/sense.h"
#include "key/unicode.h"

#include <locale.h>

constexpr size_t BINARY_TEXT_BYTES = 32;
constexpr size_t LARGE_VALUE_BYTES = 32 * KIB;

/* What one thread needs, for all keys. */
typedef struct value_tools {
    const key_list *list;
    key_memo collated;
    buffer scratch;
    locale_t c_locale; /* Made on first use. */
} value_tools;

/* What a key's values have shown so far. */
typedef struct value_findings {
    sense_counts senses; /* Only its `values`, unless the key is text. */
    uint64_t misfits, listed;
} value_findings;

/* What one thread needs to encode one key. */
typedef struct value_coder {
    const key_spec *spec;
    value_tools *tools;
    collator *collation;
    unsigned collation_owner; /* The first key with the same collation, whose cached keys this one shares. */
    buffer bounds;            /* The encoded bounds of a range rule, one after another. */
    buffer bound_ends;        /* size_t */
    value_findings found;
} value_coder;

void value_tools_free(value_tools *self);
/* These stand around work that copies a value of LARGE_VALUE_BYTES or more. One thread does such work at a
 * time and keeps nothing of it, so the copies do not grow with the number of threads. */
void value_tools_start_large(value_tools *self);
void value_tools_end_large(value_tools *self);
status value_tools_need_c_locale(value_tools *self, error *err);
/* Close it also after a failure. */
status value_coder_open(value_coder *self, const key_spec *spec, value_tools *tools, error *err);
void value_coder_close(value_coder *self);
/* Counts afresh from here. */
value_findings value_coder_take_findings(value_coder *self);

static inline void value_count_misfit(value_coder *self)
{
    self->found.misfits++;
}

/* Counts a value that is not null. Returns whether it agrees with the key's type, as far as is known before
 * it is encoded. */
bool value_count(value_coder *self, span cell);

static inline void value_count_unread(value_coder *self, uint64_t values)
{
    self->found.senses.values += values;
}

/* Whether encoding a value may take heap in proportion to its length. */
static inline bool value_may_be_copied(const value_coder *self)
{
    return self->collation || self->spec->gnu.method || self->spec->gnu.is_localized;
}

/* NA, NULL and the like: null in a type that reads values. */
bool value_is_null_word(span cell);
bool value_is_null(const value_coder *self, span cell);

/* The rest take a cell that is not null. */
status value_put(value_coder *self, key_sink *sink, span cell, bool with_spelling, error *err);
/* As text, with the key's case folding, collation and natural order. */
status value_put_text(value_coder *self, key_sink *sink, span cell, error *err);
/* Appends the encoding to a buffer. */
status value_append(value_coder *self, buffer *encoded, span cell, error *err);

/* Replaces a binary cell by its value in decimal, written to BINARY_TEXT_BYTES at `text`. */
status binary_spell(value_coder *self, span *cell, char *text, error *err);

#endif
