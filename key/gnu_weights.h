/* The C library's collation tables, which nl_langinfo_l shows as localedef stored them. Text is a series of
 * elements, each a character or a contraction. An element has some weights, or none, at each level. */
#ifndef KEY_GNU_WEIGHTS_H
#define KEY_GNU_WEIGHTS_H

#include "key/ascii.h"

#include <locale.h>

typedef struct gnu_weights {
    size_t levels; /* 0 if the locale orders by bytes. */
    const uint8_t *directions, *weights, *sequences;
    const int32_t *by_byte, *by_range;
} gnu_weights;

/* Its script's rules in the top byte, and the place of its weights below. Never negative. */
typedef int32_t gnu_element;

constexpr uint8_t DIRECTION_BACKWARD = 2;
constexpr uint8_t DIRECTION_POSITION = 4;

/* Borrows from the locale. */
gnu_weights gnu_weights_of(locale_t locale);
/* The text is not at its end. */
gnu_element gnu_weights_take(const gnu_weights *self, text_reader *text);
/* Whether some element starts with this byte and goes on in ASCII. */
bool gnu_weights_may_contract(const gnu_weights *self, uint8_t byte);

ALWAYS_INLINE bool gnu_weights_is_backward(const gnu_weights *self, gnu_element element, size_t level)
{
    return self->directions[(size_t)(element >> 24) * self->levels + level] & DIRECTION_BACKWARD;
}

/* Whether it matters at this level how many elements without a weight come before one that has. */
static inline bool gnu_weights_counts_positions(const gnu_weights *self, size_t level)
{
    return self->directions[level] & DIRECTION_POSITION;
}

ALWAYS_INLINE text_reader gnu_weights_at(const gnu_weights *self, gnu_element element, size_t level)
{
    const uint8_t *at = self->weights + (element & 0xFFFFFF);
    while (level--)
        at += 1 + *at;
    return (text_reader){at + 1, at + 1 + *at};
}

/* A weight is spelled like a character of UTF-8. */
ALWAYS_INLINE span gnu_weights_take_one(text_reader *weights)
{
    const uint8_t *start = weights->at;
    size_t bytes = *start < 0x80 ? 1 : (size_t)__builtin_clz(~((uint32_t)*start << 24));
    weights->at += size_min(bytes, reader_rest(weights).bytes);
    return reader_since(weights, start);
}

#endif
