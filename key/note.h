/* A note follows a key when the group and extract stage needs more than the order. It plays no part in
 * sorting.
 *
 *   u32 note_bytes | u64 count | pieces, each u32 offset and u32 bytes | bytes that the key does not hold
 *
 * A summary's state ends the note, and then its length as a u32, if the row keeps its record.
 *
 * Offsets count from the start of the key, so a piece may lie in the key or in the note. */
#ifndef KEY_NOTE_H
#define KEY_NOTE_H

#include "base/row.h"

constexpr uint32_t NOTE_PIECE_BYTES = 8;
constexpr uint32_t NOTE_COUNT_AT = 4;

typedef struct note_layout {
    bool present;
    bool counts;
    uint32_t levels_at; /* One piece for each level; 0 if there are none. */
    uint32_t ties_at;   /* 0 if there is none. */
    /* Where a summary needs values in order: a piece that is empty for a null, then the value; else 0. */
    uint32_t values_at;
    uint32_t labels_at; /* Pieces that only key_label reads. */
} note_layout;

ALWAYS_INLINE const uint8_t *note_of(const row *self)
{
    return self->key + self->key_bytes;
}

ALWAYS_INLINE span note_piece(const row *self, size_t at)
{
    const uint8_t *piece = note_of(self) + at;
    return (span){self->key + load32(piece), load32(piece + 4)};
}

/* Neighbouring rows of one parent group are in one group exactly when these pieces are equal. An ordered
 * level's piece lies in the key and takes in the ungrouped keys since the level above. It is empty for
 * LEVEL_ALL and LEVEL_COUNT. */
ALWAYS_INLINE span note_level(const note_layout *layout, const row *self, size_t level)
{
    return note_piece(self, layout->levels_at + level * NOTE_PIECE_BYTES);
}

/* The key without what only breaks the last ties: grouped keys' own values, serial numbers and tails. */
ALWAYS_INLINE span note_ties(const note_layout *layout, const row *self)
{
    return note_piece(self, layout->ties_at);
}

ALWAYS_INLINE uint64_t note_count(const row *self)
{
    return load64(note_of(self) + NOTE_COUNT_AT);
}

#endif
