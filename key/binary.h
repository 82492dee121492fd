/* Integers and IEEE floats in fixed records. Each keeps its width, as big-endian bits that order unsigned. */
#ifndef KEY_BINARY_H
#define KEY_BINARY_H

#include "key/spec.h"

#include <math.h>

/* At the top of the word. */
ALWAYS_INLINE uint64_t binary_load(binary_type type, span cell)
{
    unsigned spare = 64 - 8 * (unsigned)type.bytes;
    return (type.big_endian ? load64_big(cell.data) >> spare : load64(cell.data)) << spare;
}

ALWAYS_INLINE double binary_as_float(binary_type type, uint64_t bits)
{
    uint32_t top = (uint32_t)(bits >> 32);
    float narrow;
    double wide;
    memcpy(&narrow, &top, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return type.bytes == sizeof narrow ? narrow : wide;
}

ALWAYS_INLINE bool binary_is_nan(binary_type type, span cell)
{
    return type.kind == 'f' && isnan(binary_as_float(type, binary_load(type, cell)));
}

/* At the top of the word. */
ALWAYS_INLINE uint64_t binary_ordered(binary_type type, span cell)
{
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t bits = binary_load(type, cell);
    if (type.kind == 'i')
        bits ^= sign;
    else if (type.kind == 'f')
        bits = bits > sign ? ~bits : bits | sign; /* Minus zero becomes zero. */
    return bits;
}

#endif
