/* Numbers as decimal text, whatever the locale. Each function returns the end of what it wrote. */
#ifndef FORMAT_DECIMAL_H
#define FORMAT_DECIMAL_H

#include "base/bytes.h"

/* The room that either needs. */
constexpr size_t DECIMAL_BYTES = 64;

uint8_t *decimal_put_integer(uint8_t *to, int64_t value);
/* The fewest digits that read back as the same value, with ".0" if it is whole. It must not be NaN. */
uint8_t *decimal_put_real(uint8_t *to, double value);

#endif
