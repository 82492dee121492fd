/* The general encoders of text. They write straight to the sink, so a huge value needs no copy. Each works on
 * a local copy of the sink, which the compiler can keep in registers while bytes are stored. */
#include "key/text.h"

#include "key/ascii.h"
#include "key/unicode.h"

void text_put(key_sink *sink, span value)
{
    key_sink out = *sink;
    for (size_t i = 0; i < value.bytes; i++)
        text_put_byte(&out, value.data[i]);
    sink_byte(&out, TEXT_END);
    *sink = out;
}

ALWAYS_INLINE void put_digits(key_sink *sink, span digits)
{
    const size_t long_run = 0xFF;
    text_reader in = reader_of(digits);
    while (reader_take(&in, '0')) {
    }
    size_t count = reader_rest(&in).bytes;
    sink_byte(sink, (unsigned)size_min(count, long_run));
    if (count >= long_run)
        sink_big(sink, count, 8);
    for (; in.at < in.end; in.at++)
        sink_byte(sink, *in.at);
}

void text_put_digits(key_sink *sink, span digits)
{
    put_digits(sink, digits);
}

void text_put_as(key_sink *sink, span value, bool nocase, bool natural)
{
    key_sink out = *sink;
    text_reader in = reader_of(value);
    while (in.at < in.end) {
        uint8_t byte = *in.at;
        if (natural && ascii_is_digit(byte)) {
            sink_byte(&out, '0');
            put_digits(&out, reader_digits(&in));
        } else if (nocase && byte >= 0x80) {
            folded_character folded = unicode_fold(reader_rest(&in));
            for (size_t i = 0; i < folded.bytes; i++)
                text_put_byte(&out, folded.text[i]);
            in.at += folded.source_bytes;
        } else {
            text_put_byte(&out, nocase ? ascii_lower(byte) : byte);
            in.at++;
        }
    }
    sink_byte(&out, TEXT_END);
    *sink = out;
}

void text_put_spelling(key_sink *sink, span spelling, span usual)
{
    size_t shared = 0;
    while (shared < size_min(spelling.bytes, usual.bytes) && spelling.data[shared] == usual.data[shared])
        shared++;
    if (shared == spelling.bytes) {
        sink_byte(sink, text_usual_spelling(shared));
        return;
    }
    bool is_below = shared < usual.bytes && spelling.data[shared] < usual.data[shared];
    sink_byte(sink, is_below ? text_usual_spelling(shared) + 1 : LEAD_HIGHEST);
    text_put(sink, spelling);
}

static void skip_characters(text_reader *in, uint64_t count)
{
    for (; count && in->at < in->end; count--)
        in->at += *in->at < 0x80 ? 1 : unicode_character_bytes(reader_rest(in));
}

span text_characters(span value, uint64_t from, uint64_t to)
{
    text_reader in = reader_of(value);
    skip_characters(&in, from);
    const uint8_t *start = in.at;
    skip_characters(&in, to - from);
    return reader_since(&in, start);
}

span text_take(const uint8_t **key, buffer *unescaped)
{
    const uint8_t *start = *key, *at = start;
    uint32_t odd = 0;
    for (; !(odd = lanes_mask16(text_odd_lanes(*(const bytes16 *)at))); at += sizeof(bytes16)) {
    }
    at += __builtin_ctz(odd);
    if (*at != TEXT_ESCAPE_LOW && *at != TEXT_ESCAPE_HIGH) {
        *key = at + 1;
        return (span){start, (size_t)(at - start)};
    }
    for (at = start; *at != TEXT_END; at++) {
        at += *at == TEXT_ESCAPE_LOW || *at == TEXT_ESCAPE_HIGH;
        buffer_append_byte(unescaped, *at);
    }
    *key = at + 1;
    return (span){};
}
