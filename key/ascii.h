/* Character classes and a reading position. <ctype.h> is no use here: it follows the caller's locale. */
#ifndef KEY_ASCII_H
#define KEY_ASCII_H

#include "base/bytes.h"

#include <stdckdint.h>

ALWAYS_INLINE bool ascii_is_digit(unsigned byte)
{
    return byte - '0' < 10;
}

ALWAYS_INLINE bool ascii_is_letter(unsigned byte)
{
    return (byte | 0x20) - 'a' < 26;
}

ALWAYS_INLINE bool ascii_is_space(unsigned byte)
{
    return byte == ' ' || byte - '\t' < 5;
}

ALWAYS_INLINE uint8_t ascii_lower(unsigned byte)
{
    return (uint8_t)(byte + (byte - 'A' < 26 ? 0x20 : 0));
}

ALWAYS_INLINE uint8_t ascii_upper(unsigned byte)
{
    return (uint8_t)(byte - (byte - 'a' < 26 ? 0x20 : 0));
}

/* Whether `word` starts with `value`, in any case. */
static inline bool ascii_abbreviates(span value, const char *word)
{
    for (size_t i = 0; i < value.bytes; i++)
        if (!word[i] || ascii_lower(value.data[i]) != ascii_lower((uint8_t)word[i]))
            return false;
    return true;
}

static inline bool ascii_is_word(span value, const char *word)
{
    return value.bytes == strlen(word) && ascii_abbreviates(value, word);
}

static inline span ascii_trim(span value)
{
    while (value.bytes && ascii_is_space(value.data[value.bytes - 1]))
        value.bytes--;
    while (value.bytes && ascii_is_space(value.data[0]))
        value = (span){value.data + 1, value.bytes - 1};
    return value;
}

typedef struct text_reader {
    const uint8_t *at, *end;
} text_reader;

ALWAYS_INLINE text_reader reader_of(span value)
{
    return (text_reader){value.data, value.bytes ? value.data + value.bytes : value.data};
}

ALWAYS_INLINE span reader_rest(const text_reader *self)
{
    return (span){self->at, (size_t)(self->end - self->at)};
}

ALWAYS_INLINE span reader_since(const text_reader *self, const uint8_t *start)
{
    return (span){start, (size_t)(self->at - start)};
}

/* 0 at the end. */
ALWAYS_INLINE uint8_t reader_peek(const text_reader *self)
{
    return self->at < self->end ? *self->at : 0;
}

ALWAYS_INLINE bool reader_take(text_reader *self, unsigned byte)
{
    if (self->at == self->end || *self->at != byte)
        return false;
    self->at++;
    return true;
}

/* In any case. */
static inline bool reader_take_text(text_reader *self, const char *text)
{
    size_t bytes = strlen(text);
    if (reader_rest(self).bytes < bytes || !ascii_abbreviates((span){self->at, bytes}, text))
        return false;
    self->at += bytes;
    return true;
}

ALWAYS_INLINE span reader_digits(text_reader *self)
{
    const uint8_t *start = self->at;
    while (ascii_is_digit(reader_peek(self)))
        self->at++;
    return reader_since(self, start);
}

ALWAYS_INLINE span reader_letters(text_reader *self)
{
    const uint8_t *start = self->at;
    while (ascii_is_letter(reader_peek(self)))
        self->at++;
    return reader_since(self, start);
}

/* Takes up to `most` hexadecimal digits, which is at most 16, and returns how many. */
static inline size_t reader_hex(text_reader *self, size_t most, uint64_t *number)
{
    size_t count = 0;
    for (*number = 0; count < most; count++, self->at++) {
        unsigned byte = ascii_lower(reader_peek(self));
        if (!ascii_is_digit(byte) && byte - 'a' >= 6)
            break;
        *number = *number << 4 | (byte <= '9' ? byte - '0' : byte - 'a' + 10);
    }
    return count;
}

/* Digits as a number that stops growing at UINT64_MAX. */
static inline uint64_t digits_value(span digits)
{
    uint64_t value = 0;
    for (size_t i = 0; i < digits.bytes; i++)
        if (ckd_mul(&value, value, 10) || ckd_add(&value, value, digits.data[i] - '0'))
            return UINT64_MAX;
    return value;
}

/* Skips one white space character, or one of the no-break and thin spaces that spreadsheets write. */
ALWAYS_INLINE bool reader_take_space(text_reader *self)
{
    const uint8_t *at = self->at;
    size_t left = reader_rest(self).bytes;
    if (left >= 1 && ascii_is_space(at[0]))
        self->at += 1;
    else if (left >= 2 && at[0] == 0xC2 && at[1] == 0xA0)
        self->at += 2;
    else if (left >= 3 && at[0] == 0xE2 && at[1] == 0x80 && (at[2] <= 0x8A || at[2] == 0xAF))
        self->at += 3;
    else if (left >= 1 && at[0] == 0xA0) /* The no-break space of Latin-1. */
        self->at++;
    return self->at != at;
}

ALWAYS_INLINE bool reader_skip_spaces(text_reader *self)
{
    const uint8_t *start = self->at;
    while (reader_take_space(self)) {
    }
    return self->at != start;
}

#endif
