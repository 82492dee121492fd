/* Numbers whose digits have to be worked out: hexadecimal ones, sizes in bytes and durations in seconds. They
 * stay exact, and are encoded as any other number is. */
#ifndef KEY_FIGURE_H
#define KEY_FIGURE_H

#include "key/number.h"

constexpr size_t FIGURE_DIGITS = 160;

/* The value's digits may lie in `room`, so a figure is never copied. */
typedef struct figure {
    decimal value;
    /* The type reads it, but it is no sign of that type: `12B` may be a seat, and 64 hex digits a checksum.
     */
    bool is_weak;
    uint8_t room[FIGURE_DIGITS];
} figure;

/* Any number, those that start with 0x included. */
value_reading figure_read_number(span text, decimal_mark mark, figure *read);
/* `value.has_unit` tells a size from a plain number, which counts bytes. */
value_reading figure_read_size(span text, decimal_mark mark, figure *read);
value_reading figure_read_duration(span text, figure *read);

/* A size without one is a plain number, so a reader that has tried those can stop. */
static inline bool figure_ends_in_letter(span text)
{
    text = ascii_trim(text);
    return text.bytes && ascii_is_letter(text.data[text.bytes - 1]);
}

typedef struct size_unit {
    unsigned power; /* 0 for bytes, 1 for kilo, and so on. */
    bool is_binary, is_weak;
} size_unit;

bool size_find_unit(span letters, size_unit *unit);

#endif
