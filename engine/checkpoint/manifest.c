#include "engine/checkpoint/manifest.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>

constexpr size_t CHECKSUM_BYTES = 17; /* A space and 16 digits. */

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

void manifest_add_heading(buffer *text)
{
    manifest_add_line(text, MANIFEST_NAME, (span){&(uint8_t){'0' + MANIFEST_VERSION}, 1});
}

void manifest_add_batch(buffer *text, const manifest_batch *batch)
{
    const uint64_t numbers[] = {batch->input,          batch->offset,           batch->lines,
                                batch->blocks,         batch->records,          batch->rejected_records,
                                batch->rejected_bytes, batch->rejected_checksum};
    SCOPED_BUFFER value = {};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_printf(&value, "%" PRIu64 " ", numbers[i]);
    buffer_append_byte(&value, ':');
    buffer_append(&value, batch->seen.data, batch->seen.bytes);
    for (size_t i = 0; i < BUFFER_COUNT(&batch->findings, uint64_t); i++)
        buffer_printf(&value, ",%" PRIu64, BUFFER_ITEMS(&batch->findings, uint64_t)[i]);
    for (size_t i = 0, file = 0; i < BUFFER_COUNT(&batch->extents, scratch_extent); i++) {
        scratch_extent next = BUFFER_ITEMS(&batch->extents, scratch_extent)[i];
        if (next.bytes && next.file != file) {
            file = next.file;
            buffer_printf(&value, " %zu 0", file + 1);
        }
        buffer_printf(&value, " %" PRIu64 " %" PRIu64, next.offset, next.bytes);
    }
    text->failed |= value.failed;
    manifest_add_line(text, "batch", buffer_span(&value));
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

static span take_word(span *rest, char separator)
{
    const uint8_t *space = memchr(rest->data, separator, rest->bytes);
    span word = {rest->data, space ? (size_t)(space - rest->data) : rest->bytes};
    size_t taken = word.bytes + (space != nullptr);
    *rest = (span){rest->data + taken, rest->bytes - taken};
    return word;
}

static bool take_number(span *rest, char separator, uint64_t *number)
{
    span word = take_word(rest, separator);
    *number = 0;
    for (size_t i = 0; i < word.bytes; i++) {
        unsigned digit = word.data[i] - (unsigned)'0';
        if (digit > 9 || ckd_mul(number, *number, 10) || ckd_add(number, *number, digit))
            return false;
    }
    return word.bytes;
}

static bool parse_extents(span rest, manifest_batch *batch)
{
    scratch_extent next = {};
    bool is_in_run = false;
    while (rest.bytes) {
        if (!take_number(&rest, ' ', &next.offset) || !take_number(&rest, ' ', &next.bytes) ||
            (next.offset | next.bytes) >> 62)
            return false;
        if (next.bytes || !next.offset) {
            buffer_append(&batch->extents, &next, sizeof next);
            is_in_run = next.bytes;
        } else if (next.offset <= MOST_KEPT_SET_FILES) {
            next.file = (uint32_t)next.offset - 1;
        } else {
            return false;
        }
    }
    return !is_in_run;
}

bool manifest_parse_batch(span value, manifest_batch *batch)
{
    uint64_t *const numbers[] = {&batch->input,          &batch->offset,           &batch->lines,
                                 &batch->blocks,         &batch->records,          &batch->rejected_records,
                                 &batch->rejected_bytes, &batch->rejected_checksum};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!take_number(&value, ' ', numbers[i]))
            return false;
    span findings = take_word(&value, ' '), seen = take_word(&findings, ',');
    if (!seen.bytes || seen.data[0] != ':')
        return false;
    buffer_append(&batch->seen, seen.data + 1, seen.bytes - 1);
    for (uint64_t count; findings.bytes; buffer_append(&batch->findings, &count, sizeof count))
        if (!take_number(&findings, ',', &count))
            return false;
    return parse_extents(value, batch);
}

status manifest_batch_status(const manifest_batch *self, error *err)
{
    return self->seen.failed || self->findings.failed || self->extents.failed ? error_no_memory(err)
                                                                              : STATUS_OK;
}

void manifest_batch_free(manifest_batch *self)
{
    buffer_free(&self->seen);
    buffer_free(&self->findings);
    buffer_free(&self->extents);
}
