/* Integers and IEEE floats in fixed records. Each keeps its width, as big-endian bits that order unsigned. */
#include "key/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* At the top of the word. */
static uint64_t load_bits(binary_type type, span cell)
{
    unsigned spare = 64 - 8 * (unsigned)type.bytes;
    return (type.big_endian ? load64_big(cell.data) >> spare : load64(cell.data)) << spare;
}

static double float_of_bits(binary_type type, uint64_t bits)
{
    uint32_t top = (uint32_t)(bits >> 32);
    float narrow;
    double wide;
    memcpy(&narrow, &top, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return type.bytes == sizeof narrow ? narrow : wide;
}

bool binary_is_nan(binary_type type, span cell)
{
    return type.kind == 'f' && isnan(float_of_bits(type, load_bits(type, cell)));
}

void binary_put(key_sink *sink, binary_type type, span cell)
{
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t bits = load_bits(type, cell);
    if (type.kind == 'i')
        bits ^= sign;
    else if (type.kind == 'f')
        bits = bits > sign ? ~bits : bits | sign; /* Minus zero becomes zero. */
    sink_big(sink, bits >> (64 - 8 * type.bytes), type.bytes);
}

/* The fewest digits that read back as the same float. */
static void spell_float(binary_type type, double value, char *text)
{
    bool is_narrow = type.bytes == sizeof(float);
    for (int digits = is_narrow ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, BINARY_TEXT_BYTES, "%.*g", digits, value == 0 ? 0 : value);
        if ((is_narrow ? strtof(text, NULL) : strtod(text, NULL)) == value)
            return;
    }
}

status binary_spell(value_coder *self, span *cell, char *text, error *err)
{
    binary_type type = self->spec->binary;
    uint64_t bits = load_bits(type, *cell);
    int spare = 64 - 8 * type.bytes;
    if (type.kind == 'u') {
        snprintf(text, BINARY_TEXT_BYTES, "%" PRIu64, bits >> spare);
    } else if (type.kind == 'i') {
        snprintf(text, BINARY_TEXT_BYTES, "%" PRId64, (int64_t)bits >> spare);
    } else {
        TRY(value_tools_need_c_locale(self->tools, err));
        locale_t callers = uselocale(self->tools->c_locale);
        spell_float(type, float_of_bits(type, bits), text);
        uselocale(callers);
    }
    *cell = span_of_text(text);
    return STATUS_OK;
}
