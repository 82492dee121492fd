/* What to keep of the sorted stream, and where its groups break. */
#ifndef EXTRACT_RULE_H
#define EXTRACT_RULE_H

#include "base/order.h"
#include "key/key.h"

typedef enum amount_kind { AMOUNT_NONE, AMOUNT_ROWS, AMOUNT_OF_GROUP, AMOUNT_OF_ALL } amount_kind;

/* A number of rows, or the exact share `value` / `divisor`. */
typedef struct amount {
    amount_kind kind;
    uint64_t value, divisor;
} amount;

typedef struct extraction {
    amount top, bottom;
    size_t level; /* 0 is all records. */
    bool with_ties;
    bool ranks;      /* Each row is to have its place in its group. */
    bool summarizes; /* Each group is to become one record. */
} extraction;

/* Reads "3", "10%" or "2.5%all". `option` is for the message. */
status amount_parse(const char *option, const char *text, amount *parsed, error *err);
uint64_t amount_rows(amount self, uint64_t group_rows, uint64_t all_rows);

static inline bool extraction_is_set(const extraction *self)
{
    return self->top.kind != AMOUNT_NONE || self->bottom.kind != AMOUNT_NONE;
}

static inline bool extraction_uses_level(const extraction *self)
{
    return extraction_is_set(self) || self->ranks || self->summarizes;
}

/* How a job's rows show their groups. Level 0 is the key's prefix: a partition, or an XML parent. */
typedef struct grouping {
    const key_list *keys;
    note_layout note;
    size_t levels; /* That notes hold. */
    size_t prefix_bytes;
    size_t sorted_depths; /* Down to there, rows between two of one group are in it too. */
    bool has_fillers; /* The prefix ends in 0 for XML's text around records, which always passes as it is. */
} grouping;

grouping grouping_make(const key_list *keys, const key_style *style, bool has_fillers);

/* Depths number the levels from 0, then the pieces from that of the ties on. */
ALWAYS_INLINE span grouping_piece(const grouping *self, const row *encoded, size_t depth)
{
    if (depth == 0)
        return (span){encoded->key, self->prefix_bytes};
    return depth <= self->levels
               ? note_level(&self->note, encoded, depth - 1)
               : note_piece(encoded, self->note.ties_at + (depth - self->levels - 1) * NOTE_PIECE_BYTES);
}

/* The start of the key that all rows of a group at that depth have in common. Its levels are sorted ones. */
ALWAYS_INLINE span grouping_stem(const grouping *self, const row *encoded, size_t depth)
{
    for (; depth; depth--) {
        span piece = grouping_piece(self, encoded, depth);
        if (piece.bytes)
            return (span){encoded->key, (size_t)(piece.data + piece.bytes - encoded->key)};
    }
    return (span){encoded->key, self->prefix_bytes};
}

/* The first depth at which two rows differ, or `depths` if none below that does. */
ALWAYS_INLINE size_t grouping_break(const grouping *self, const row *a, const row *b, size_t depths)
{
    size_t depth = self->prefix_bytes ? 0 : 1;
    while (depth < depths &&
           order_equal(VECTOR_PORTABLE, grouping_piece(self, a, depth), grouping_piece(self, b, depth)))
        depth++;
    return depth;
}

/* The first row behind `start` that breaks from the one before it at a depth below `depths`, or `count`. */
size_t grouping_next_break(const grouping *self, const row *rows, size_t start, size_t count, size_t depths);

ALWAYS_INLINE bool grouping_is_filler(const grouping *self, const row *encoded)
{
    return self->has_fillers && !encoded->key[self->prefix_bytes - 1];
}

#endif
