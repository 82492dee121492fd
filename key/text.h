/* Text becomes its own bytes and a terminator. The few bytes that would clash with the terminator or with a
 * null follow an escape byte that keeps their place in the order. */
#ifndef KEY_TEXT_H
#define KEY_TEXT_H

#include "base/buffer.h"
#include "base/lanes.h"
#include "key/sink.h"

constexpr uint8_t TEXT_END = LEAD_LOWEST;
constexpr uint8_t TEXT_ESCAPE_LOW = 0x02;
constexpr uint8_t TEXT_ESCAPE_HIGH = LEAD_HIGHEST;
/* These follow a size or an address whose spelling counts. The other spelling goes on as text. */
constexpr uint8_t SPELLING_USUAL = 1;
constexpr uint8_t SPELLING_OTHER = 2;

ALWAYS_INLINE void text_put_byte(key_sink *sink, unsigned byte)
{
    if (UNLIKELY(byte <= TEXT_ESCAPE_LOW || byte >= TEXT_ESCAPE_HIGH))
        sink_byte(sink, byte <= TEXT_ESCAPE_LOW ? TEXT_ESCAPE_LOW : TEXT_ESCAPE_HIGH);
    sink_byte(sink, byte);
}

/* All ones for the bytes that are escaped. */
ALWAYS_INLINE bytes16 text_odd_lanes(bytes16 lanes)
{
    return (bytes16)((bytes16)(lanes - TEXT_ESCAPE_HIGH) <= (uint8_t)(TEXT_ESCAPE_LOW - TEXT_ESCAPE_HIGH));
}

void text_put(key_sink *sink, span value);
/* The reverse, for an ascending text or a null at `*key`, which it passes. Returns the text where it lies, or
 * else appends it to `unescaped` and returns a span with no data. */
span text_take(const uint8_t **key, buffer *unescaped);
/* With Unicode case folding, or with runs of digits by value, or both. */
void text_put_as(key_sink *sink, span value, bool nocase, bool natural);
/* A run of digits, by value. */
void text_put_digits(key_sink *sink, span digits);

/* Orders the spellings of one value by their bytes. `usual` depends on the value alone; a spelling that is a
 * prefix of it takes only the byte that text_usual_spelling gives. */
void text_put_spelling(key_sink *sink, span spelling, span usual);

ALWAYS_INLINE unsigned text_usual_spelling(size_t bytes)
{
    return (unsigned)(2 * bytes);
}

/* Characters `from` up to `to`, from 0. A byte that is not UTF-8 counts as one. */
span text_characters(span value, uint64_t from, uint64_t to);

#endif
