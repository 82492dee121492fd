/* Where a key is written. Past its capacity a sink only counts, so one pass either writes a key or measures
 * it, and no encoder needs a worst case.
 *
 * Every encoding is prefix-free, so complementing one reverses its order. A value that may be null starts
 * with a byte between the two null bytes, before and after complementing. */
#ifndef KEY_SINK_H
#define KEY_SINK_H

#include "base/bytes.h"

constexpr uint8_t NULL_FIRST = 0x00;
constexpr uint8_t NULL_LAST = 0xFF;
constexpr uint8_t LEAD_LOWEST = 0x01;
constexpr uint8_t LEAD_HIGHEST = 0xFE;

typedef struct key_sink {
    uint8_t *data; /* SLACK_BYTES follow the capacity. */
    size_t bytes;
    size_t capacity;
} key_sink;

ALWAYS_INLINE bool sink_fits(const key_sink *self, size_t more_bytes)
{
    return self->bytes + more_bytes <= self->capacity;
}

ALWAYS_INLINE void sink_byte(key_sink *self, unsigned byte)
{
    size_t at = self->bytes++;
    if (LIKELY(at < self->capacity))
        self->data[at] = (uint8_t)byte;
}

ALWAYS_INLINE void sink_span(key_sink *self, span value)
{
    if (value.bytes && sink_fits(self, value.bytes))
        memcpy(self->data + self->bytes, value.data, value.bytes);
    self->bytes += value.bytes;
}

/* The low `width` bytes of `value`, most significant first. `width` is 1 to 8. */
ALWAYS_INLINE void sink_big(key_sink *self, uint64_t value, size_t width)
{
    if (LIKELY(sink_fits(self, width)))
        store64_big(self->data + self->bytes, value << (64 - 8 * width));
    self->bytes += width;
}

ALWAYS_INLINE void sink_complement(key_sink *self, size_t from)
{
    if (!sink_fits(self, 0))
        return;
    uint8_t *data = self->data;
    for (size_t at = from, end = self->bytes; at < end; at += 8)
        store64(data + at, ~load64(data + at));
}

/* A rank is a place among a known number of choices, in the fewest bytes that start like a value. */
static inline size_t rank_width(uint64_t choices)
{
    size_t width = 1;
    while (width < 8 && choices > (uint64_t)(LEAD_HIGHEST - LEAD_LOWEST) << (8 * (width - 1)))
        width++;
    return width;
}

ALWAYS_INLINE uint64_t rank_base(size_t width)
{
    return (uint64_t)LEAD_LOWEST << (8 * (width - 1));
}

ALWAYS_INLINE void sink_rank(key_sink *self, uint64_t rank, size_t width)
{
    sink_big(self, rank_base(width) + rank, width);
}

#endif
