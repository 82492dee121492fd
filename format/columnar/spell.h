/* Values as text, and back. Keys, labels and summaries read a value in the spelling that text output has, so
 * all that works on text works on tables. */
#ifndef FORMAT_COLUMNAR_SPELL_H
#define FORMAT_COLUMNAR_SPELL_H

#include "format/columnar/items.h"

constexpr size_t SPELLING_BYTES = 96;

/* Whether its payloads are their own text. */
static inline bool type_is_bytes(const column_type *type)
{
    return type->meaning == MEANING_TEXT || type->meaning == MEANING_BINARY;
}

/* Whether JSON leaves its spelling unquoted. */
static inline bool type_is_literal(const column_type *type)
{
    return type->meaning >= MEANING_BOOLEAN && type->meaning <= MEANING_DURATION;
}

double float_of(const column_type *type, const uint8_t *payload);
/* Writes at most SPELLING_BYTES, and returns the end. The type is neither nested nor bytes. */
uint8_t *spell_value(const column_type *type, const uint8_t *payload, uint8_t *to);
/* The reverse, to WIDEST_NUMBER_BYTES at `payload`. False if the type cannot hold the value. */
bool unspell_value(const column_type *type, span text, uint8_t *payload);

void spell_json(const column_type *type, span payload, buffer *to);
/* Without any quotes: a nested value is JSON, and a binary one hexadecimal. It is not null. */
void spell_plainly(const column_type *type, span payload, buffer *to);

#endif
