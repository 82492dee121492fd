/* A segment is the unit of a run on disk: a header, then whole entries, perhaps compressed, then padding.
 * Checkpoints store segments, so docs/checkpoints.md fixes this layout. */
#ifndef RUN_SEGMENT_H
#define RUN_SEGMENT_H

#include "base/hash.h"

typedef struct segment_header {
    uint32_t stored_bytes;
    uint32_t plain_bytes;
    uint32_t front_bytes; /* A lone large entry is written from where it lies, in two parts; else 0. */
    uint16_t padding_bytes;
    uint16_t codec;
    uint64_t checksum;
} segment_header;

static_assert(sizeof(segment_header) == 24 && offsetof(segment_header, checksum) == 16);

/* In place of a codec: the entries' records alone. Checkpoints never hold these. */
constexpr uint16_t SEGMENT_BARE_RECORDS = 0x100;

/* The bytes of a lone entry that are written with the header. */
constexpr size_t SEGMENT_LONE_START_BYTES = 12;

/* Covers the header's other fields and the stored bytes, which come in up to three parts. */
static inline uint64_t segment_checksum(const segment_header *header, const span *parts, size_t part_count)
{
    uint64_t checksum = hash_bytes((span){(const uint8_t *)header, offsetof(segment_header, checksum)}, 0);
    for (size_t i = 0; i < part_count; i++)
        checksum = hash_bytes(parts[i], checksum);
    return checksum;
}

static inline uint64_t segment_span_bytes(const segment_header *header)
{
    return sizeof *header + (uint64_t)header->stored_bytes + header->padding_bytes;
}

#endif
