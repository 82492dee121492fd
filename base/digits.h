/* Whole numbers as text, where printf would be too slow. */
#ifndef BASE_DIGITS_H
#define BASE_DIGITS_H

#include "base/bytes.h"

constexpr size_t DECIMAL_MOST_BYTES = 20;

/* Writes the digits so that they end at `end`. */
static inline span decimal_write(uint64_t value, uint8_t *end)
{
    uint8_t *at = end;
    do
        *--at = (uint8_t)('0' + value % 10);
    while (value /= 10);
    return (span){at, (size_t)(end - at)};
}

#endif
