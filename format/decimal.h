/* Numbers as decimal text, whatever the locale. Each function returns the end of what it wrote. */
#ifndef FORMAT_DECIMAL_H
#define FORMAT_DECIMAL_H

#include "base/buffer.h"

/* The room that either needs. */
constexpr size_t DECIMAL_BYTES = 64;

uint8_t *decimal_put_integer(uint8_t *to, int64_t value);
/* The fewest digits that read back as the same value, with ".0" if it is whole. It must not be NaN. */
uint8_t *decimal_put_real(uint8_t *to, double value);
uint8_t *decimal_put_float(uint8_t *to, float value);
/* Reads what those two write, or any other digits with a point. */
double decimal_read_real(span text);

/* Binary data as \x and hexadecimal digits. */
void decimal_append_blob(span blob, buffer *text);

#endif
