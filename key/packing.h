/* A record that is one plainly written number and an LF can be held as a 63-bit item. Items order as the keys
 * do, and give back both the record and its key:
 *
 *   1 bit: not negative | 4: digits before the mark, less one | 2 x 27: 16 digits, left-aligned | 4: length
 *
 * The middle fields are complemented in a negative number. The length, which is one less than the bytes
 * behind the sign, gives the order of the last resort. */
#ifndef KEY_PACKING_H
#define KEY_PACKING_H

#include "key/key.h"
#include "key/number.h"

/* A sign, 16 digits and the LF. */
constexpr size_t PACKED_RECORD_BYTES = 18;

constexpr unsigned PACKED_SIGN_AT = 62;
constexpr uint64_t PACKED_LENGTH_MASK = 15;

/* All zero if a job's records cannot be packed. */
typedef struct key_packing {
    bool is_possible, is_descending;
    key_tail tail;
    uint8_t mark;
    uint64_t flip; /* The bits of an item that a descending key or last resort complements. */
} key_packing;

status key_packing_find(const key_list *list, const key_style *style, key_packing *found, error *err);

/* Packs the batch's rows up to the first that cannot be, and returns how many. The encoder counts those as it
 * would have in encoding them, but the batch is left as it is. */
size_t key_pack(const key_packing *self, key_encoder *encoder, const key_batch *batch, uint64_t *items);

ALWAYS_INLINE size_t key_packed_record_bytes(const key_packing *self, uint64_t item)
{
    item ^= self->flip;
    return (item & PACKED_LENGTH_MASK) + 3 - (item >> PACKED_SIGN_AT);
}

/* The keys of that many records, as far as they do not overlap the records. */
ALWAYS_INLINE size_t key_packed_lead_bytes(const key_packing *self, size_t count, size_t record_bytes)
{
    return count * NUMBER_SHORT_BYTES + (self->tail == TAIL_LINE_REVERSED ? record_bytes : 0);
}

/* Where records are written. All zero makes them adjoin. */
typedef struct packed_spacing {
    bool has_leads; /* Before each is room for its lead, and before that a gap. */
    size_t gap_bytes;
} packed_spacing;

/* Writes each item's record, and sets its row's record. Returns the end, and touches SLACK_BYTES past it. */
uint8_t *key_unpack_records(const key_packing *self, vector_path path, const uint64_t *items, size_t count,
                            packed_spacing spacing, row *rows, uint8_t *to);
/* Then fills in the leads, and sets the rows' keys. */
void key_unpack_keys(const key_packing *self, vector_path path, row *rows, size_t count);

#endif
