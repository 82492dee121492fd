/* Binary fields as the numbers that they spell, for labels and group rules. */
#include "key/binary.h"

#include "key/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The fewest digits that read back as the same float. */
static void spell_float(binary_type type, double value, char *text)
{
    bool is_narrow = type.bytes == sizeof(float);
    for (int digits = is_narrow ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, BINARY_TEXT_BYTES, "%.*g", digits, value == 0 ? 0 : value);
        if ((is_narrow ? strtof(text, nullptr) : strtod(text, nullptr)) == value)
            return;
    }
}

status binary_spell(value_coder *self, span *cell, char *text, error *err)
{
    binary_type type = self->spec->binary;
    uint64_t bits = binary_load(type, *cell);
    int spare = 64 - 8 * type.bytes;
    if (type.kind == 'u') {
        snprintf(text, BINARY_TEXT_BYTES, "%" PRIu64, bits >> spare);
    } else if (type.kind == 'i') {
        snprintf(text, BINARY_TEXT_BYTES, "%" PRId64, (int64_t)bits >> spare);
    } else {
        TRY(value_tools_need_c_locale(self->tools, err));
        locale_t callers = uselocale(self->tools->c_locale);
        spell_float(type, binary_as_float(type, bits), text);
        uselocale(callers);
    }
    *cell = span_of_text(text);
    return STATUS_OK;
}
