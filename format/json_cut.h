/* Cutting a JSON array behind the commas between its elements. A cutter starts inside the array. */
#ifndef FORMAT_JSON_CUT_H
#define FORMAT_JSON_CUT_H

#include "format/state.h"

/* The bits of the cutter's state. */
constexpr uint64_t JSON_IN_STRING = 1;
constexpr uint64_t JSON_ESCAPED = 2;

extern const cutting_methods JSON_CUTTING;

/* Passes one byte, and tells whether it is a comma that ends an element. The depth is below 0 behind the
 * array. A comma there is cut at too, so that the scanner soon meets the fault. */
static inline bool json_step(cutter *position, uint8_t byte)
{
    if (position->state & JSON_ESCAPED || byte == '\\') {
        position->state ^= JSON_ESCAPED;
    } else if (byte == '"') {
        position->state ^= JSON_IN_STRING;
    } else if (!position->state) {
        position->depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        if (byte == ',' && position->depth <= 0) {
            position->depth = 0;
            return true;
        }
    }
    return false;
}

#endif
