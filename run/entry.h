/* How a run stores a row, in memory and on disk alike:
 *
 *   u16 lead_bytes | u16 record_bytes | lead | note | record
 *
 * The lead is the key, or where the key goes on with the record itself, the part of it before the record.
 * A lead of 0xFFFF says that both lengths follow as u32. */
#ifndef RUN_ENTRY_H
#define RUN_ENTRY_H

#include "base/order.h"

constexpr size_t ENTRY_HEADER_BYTES = 4;
constexpr size_t ENTRY_LONG_HEADER_BYTES = 12;
constexpr uint32_t ENTRY_LONG = 0xFFFF;

typedef struct entry_layout {
    uint32_t overlap_mask; /* All ones if the key ends with the record less its last byte, else 0. */
    bool has_note;
} entry_layout;

/* Points a row at the entry, and returns the next one. */
ALWAYS_INLINE const uint8_t *entry_read(entry_layout layout, const uint8_t *entry, row *read)
{
    uint32_t header = load32(entry);
    uint32_t lead_bytes = header & ENTRY_LONG, record_bytes = header >> 16;
    const uint8_t *key = entry + ENTRY_HEADER_BYTES;
    if (UNLIKELY(lead_bytes == ENTRY_LONG)) {
        lead_bytes = load32(key);
        record_bytes = load32(key + 4);
        key = entry + ENTRY_LONG_HEADER_BYTES;
    }
    const uint8_t *record = key + lead_bytes;
    if (UNLIKELY(layout.has_note))
        record += load32(record);
    *read = (row){key, record, lead_bytes + ((record_bytes - 1) & layout.overlap_mask), record_bytes};
    return record + record_bytes;
}

ALWAYS_INLINE uint32_t entry_lead_bytes(entry_layout layout, const row *from)
{
    return from->key_bytes - ((from->record_bytes - 1) & layout.overlap_mask);
}

/* The lead and the note, which lie together at the row's key. */
ALWAYS_INLINE size_t entry_front_bytes(entry_layout layout, const row *from)
{
    return (size_t)entry_lead_bytes(layout, from) +
           (layout.has_note ? load32(from->key + from->key_bytes) : 0);
}

ALWAYS_INLINE bool entry_is_long(entry_layout layout, const row *from)
{
    return (entry_lead_bytes(layout, from) | from->record_bytes) >= ENTRY_LONG;
}

ALWAYS_INLINE size_t entry_bytes(entry_layout layout, const row *from)
{
    size_t header_bytes = entry_is_long(layout, from) ? ENTRY_LONG_HEADER_BYTES : ENTRY_HEADER_BYTES;
    return header_bytes + entry_front_bytes(layout, from) + from->record_bytes;
}

ALWAYS_INLINE uint8_t *entry_write_header(entry_layout layout, const row *from, uint8_t *to)
{
    if (LIKELY(!entry_is_long(layout, from))) {
        store32(to, entry_lead_bytes(layout, from) | from->record_bytes << 16);
        return to + ENTRY_HEADER_BYTES;
    }
    store32(to, ENTRY_LONG);
    store32(to + 4, entry_lead_bytes(layout, from));
    store32(to + 8, from->record_bytes);
    return to + ENTRY_LONG_HEADER_BYTES;
}

/* Touches up to SLACK_BYTES past the entry. */
ALWAYS_INLINE void entry_write(entry_layout layout, const row *from, uint8_t *to)
{
    size_t front_bytes = entry_front_bytes(layout, from);
    to = entry_write_header(layout, from, to);
    if (layout.overlap_mask) {
        lanes_copy(to, from->key, front_bytes + from->record_bytes);
    } else {
        lanes_copy(to, from->key, front_bytes);
        lanes_copy(to + front_bytes, from->record, from->record_bytes);
    }
}

#endif
