#include "base/show.h"

#include <stdio.h>

constexpr size_t SHOWN_VALUE_BYTES = 60;
constexpr size_t LONGEST_CHARACTER_BYTES = 4;

shown show_value(span value)
{
    size_t bytes = size_min(value.bytes, SHOWN_VALUE_BYTES);
    while (bytes < size_min(value.bytes, SHOWN_VALUE_BYTES + LONGEST_CHARACTER_BYTES) &&
           (value.data[bytes] & 0xC0) == 0x80)
        bytes++;

    shown result = {"'"};
    size_t used = 1;
    for (size_t i = 0; i < bytes; i++) {
        uint8_t byte = value.data[i];
        const char *named = byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : byte == '\t' ? "\\t" : nullptr;
        if (named)
            used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s", named);
        else if (byte < ' ' || byte == 0x7F)
            used += (size_t)snprintf(result.text + used, sizeof result.text - used, "\\x%02X", byte);
        else
            result.text[used++] = (char)byte;
    }
    snprintf(result.text + used, sizeof result.text - used, "%s'", bytes < value.bytes ? "..." : "");
    return result;
}

shown show_size(uint64_t bytes)
{
    static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(UNITS) && bytes >> (10 * (unit + 1)))
        unit++;

    /* Whole numbers only, so that the caller's locale cannot change the decimal mark. */
    unsigned tenths = (unsigned)((double)bytes / (double)((uint64_t)1 << (10 * unit)) * 10 + 0.5);
    shown result;
    if (tenths % 10)
        snprintf(result.text, sizeof result.text, "%u.%u %s", tenths / 10, tenths % 10, UNITS[unit]);
    else
        snprintf(result.text, sizeof result.text, "%u %s", tenths / 10, UNITS[unit]);
    return result;
}
