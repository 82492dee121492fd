/* The JSON values that are neither strings nor containers: numbers and words. */
#ifndef FORMAT_JSON_BARE_H
#define FORMAT_JSON_BARE_H

#include "base/lanes.h"
#include "key/ascii.h"

/* Each of these returns the place behind the value, or else null and the place at fault. */

ALWAYS_INLINE const uint8_t *json_fail_at(const uint8_t *at, const uint8_t **fault_at)
{
    *fault_at = at;
    return nullptr;
}

/* The words that Python and others write for numbers that JSON has no digits for. */
static inline const uint8_t *json_pass_number_word(const uint8_t *at, const uint8_t **fault_at)
{
    if (memcmp(at, "Infinity", 8) == 0)
        return at + 8;
    return memcmp(at, "NaN", 3) == 0 ? at + 3 : json_fail_at(at, fault_at);
}

ALWAYS_INLINE const uint8_t *json_pass_digits(const uint8_t *at)
{
    for (;; at += 16) {
        uint32_t others = ~lanes_mask16((bytes16)(*(const bytes16 *)at - '0' <= 9));
        if (LIKELY(others << 16))
            return at + __builtin_ctz(others);
    }
}

ALWAYS_INLINE const uint8_t *json_pass_number(const uint8_t *at, const uint8_t **fault_at)
{
    const uint8_t *digits = at + (*at == '-');
    at = json_pass_digits(digits);
    if (UNLIKELY((at == digits) | ((*digits == '0') & (at - digits > 1))))
        return *digits == 'I' ? json_pass_number_word(digits, fault_at) : json_fail_at(digits, fault_at);
    if (*at == '.') {
        if (!ascii_is_digit(at[1]))
            return json_fail_at(at, fault_at);
        at = json_pass_digits(at + 1);
    }
    if (UNLIKELY((*at | 0x20) == 'e')) {
        at += 1 + (at[1] == '+' || at[1] == '-');
        if (!ascii_is_digit(*at))
            return json_fail_at(at, fault_at);
        at = json_pass_digits(at);
    }
    return at;
}

ALWAYS_INLINE const uint8_t *json_pass_bare(const uint8_t *at, const uint8_t **fault_at)
{
    if (*at <= '9')
        return json_pass_number(at, fault_at);
    if ((memcmp(at, "null", 4) == 0) | (memcmp(at, "true", 4) == 0) | (memcmp(at, "false", 5) == 0))
        return at + 4 + (*at == 'f');
    return json_pass_number_word(at, fault_at);
}

/* The cell of a string or a bare value: a string less its quotes, and nothing for null. */
ALWAYS_INLINE span json_cell_of(const uint8_t *start, const uint8_t *end)
{
    size_t quotes = *start == '"';
    return (span){start + quotes, *start == 'n' ? 0 : (size_t)(end - start) - 2 * quotes};
}

#endif
