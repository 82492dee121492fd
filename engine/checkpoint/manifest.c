#include "engine/checkpoint/manifest.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

enum { CHECKSUM_BYTES = 17 }; /* A space and 16 digits. */

void manifest_escape(buffer *escaped, const char *text)
{
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (*at <= ' ' || *at == '%')
            buffer_printf(escaped, "%%%02X", *at);
        else
            buffer_append_byte(escaped, *at);
    }
}

static void write_checksum(span line, char *to)
{
    snprintf(to, CHECKSUM_BYTES + 1, " %016" PRIx64, hash_bytes(line, 0));
}

void manifest_add_line(buffer *text, const char *name, span value)
{
    size_t start = text->bytes;
    buffer_printf(text, "%s ", name);
    buffer_append(text, value.data, value.bytes);
    if (text->failed)
        return;
    char checksum[CHECKSUM_BYTES + 1];
    write_checksum((span){text->data + start, text->bytes - start}, checksum);
    buffer_printf(text, "%s\n", checksum);
}

void manifest_add_batch(buffer *text, const manifest_batch *batch)
{
    const uint64_t numbers[] = {batch->input,          batch->offset,           batch->lines,
                                batch->blocks,         batch->records,          batch->rejected_records,
                                batch->rejected_bytes, batch->rejected_checksum};
    buffer value = {};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_printf(&value, "%" PRIu64 " ", numbers[i]);
    buffer_append_byte(&value, ':');
    buffer_append(&value, batch->seen.data, batch->seen.bytes);
    for (size_t i = 0; i < BUFFER_COUNT(&batch->extents, uint64_t); i++)
        buffer_printf(&value, " %" PRIu64, BUFFER_ITEMS(&batch->extents, uint64_t)[i]);
    text->failed |= value.failed || batch->seen.failed || batch->extents.failed;
    manifest_add_line(text, "batch", buffer_span(&value));
    buffer_free(&value);
}

bool manifest_take_line(span *rest, const char *name, span *value)
{
    const uint8_t *end = rest->bytes ? memchr(rest->data, '\n', rest->bytes) : nullptr;
    size_t name_bytes = strlen(name), bytes = end ? (size_t)(end - rest->data) : 0;
    if (bytes <= name_bytes + CHECKSUM_BYTES || memcmp(rest->data, name, name_bytes) != 0 ||
        rest->data[name_bytes] != ' ')
        return false;
    char checksum[CHECKSUM_BYTES + 1];
    write_checksum((span){rest->data, bytes - CHECKSUM_BYTES}, checksum);
    if (memcmp(end - CHECKSUM_BYTES, checksum, CHECKSUM_BYTES) != 0)
        return false;
    *value = (span){rest->data + name_bytes + 1, bytes - CHECKSUM_BYTES - name_bytes - 1};
    *rest = (span){end + 1, rest->bytes - bytes - 1};
    return true;
}

bool manifest_take_text(span *rest, const buffer *text)
{
    if (rest->bytes < text->bytes || memcmp(rest->data, text->data, text->bytes) != 0)
        return false;
    *rest = (span){rest->data + text->bytes, rest->bytes - text->bytes};
    return true;
}

static span take_word(span *rest)
{
    const uint8_t *space = memchr(rest->data, ' ', rest->bytes);
    span word = {rest->data, space ? (size_t)(space - rest->data) : rest->bytes};
    size_t taken = word.bytes + (space != nullptr);
    *rest = (span){rest->data + taken, rest->bytes - taken};
    return word;
}

static bool take_number(span *rest, uint64_t *number)
{
    span word = take_word(rest);
    *number = 0;
    for (size_t i = 0; i < word.bytes; i++) {
        unsigned digit = word.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, digit, number))
            return false;
    }
    return word.bytes;
}

bool manifest_parse_batch(span value, manifest_batch *batch)
{
    uint64_t *const numbers[] = {&batch->input,          &batch->offset,           &batch->lines,
                                 &batch->blocks,         &batch->records,          &batch->rejected_records,
                                 &batch->rejected_bytes, &batch->rejected_checksum};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!take_number(&value, numbers[i]))
            return false;
    span seen = take_word(&value);
    if (!seen.bytes || seen.data[0] != ':')
        return false;
    buffer_append(&batch->seen, seen.data + 1, seen.bytes - 1);
    uint64_t pair[2] = {0, 0};
    while (value.bytes) {
        if (!take_number(&value, &pair[0]) || !take_number(&value, &pair[1]) || (pair[0] | pair[1]) >> 62)
            return false;
        buffer_append(&batch->extents, pair, sizeof pair);
    }
    return pair[1] == 0;
}

void manifest_batch_free(manifest_batch *self)
{
    buffer_free(&self->seen);
    buffer_free(&self->extents);
}
