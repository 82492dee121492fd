/* The state of a summary: what some records of one group have given so far. Checkpoints store these bytes.
 *
 *   u64 rows | tallies, each a u64 | totals | picks
 *
 * A pick is one record's text, and the least order wins:
 *
 *   u32 twice order_bytes, plus 1 for a literal | u32 text_bytes, 0 if there is none | order | text */
#ifndef KEY_STATE_H
#define KEY_STATE_H

#include "key/summary.h"
#include "key/total.h"

constexpr size_t PICK_HEAD_BYTES = 8;

typedef struct state_shape {
    size_t words; /* The rows and the tallies. */
    size_t totals, picks;
    size_t least_bytes; /* With no wide total and nothing picked. */
} state_shape;

state_shape summary_shape(const summary *self);

/* Folds a state into one of `bytes` where that lies, if that is simple. */
ALWAYS_INLINE bool state_add_quickly(const state_shape *shape, uint8_t *self, size_t bytes, span added)
{
    const size_t totals_at = shape->words * sizeof(uint64_t), end = totals_at + shape->totals * TOTAL_BYTES;
    if (bytes != shape->least_bytes || added.bytes != bytes)
        return false;
    for (size_t at = totals_at; at < end; at += TOTAL_BYTES)
        if (!totals_are_alike(self + at, added.data + at))
            return false;
    for (size_t at = 0; at < totals_at; at += sizeof(uint64_t))
        store64(self + at, load64(self + at) + load64(added.data + at));
    for (size_t at = totals_at; at < end; at += TOTAL_BYTES)
        total_add_quickly(self + at, added.data + at);
    return true;
}

/* Appends the two states folded. Both have SLACK_BYTES behind them. */
void state_fold(const state_shape *shape, span a, span b, buffer *folded);
/* Folds a state into `self`, which may be empty. It may trade places with `spare`. */
void state_absorb(const state_shape *shape, buffer *self, span added, buffer *spare);
/* Appends the state of no records. */
void state_append_empty(const state_shape *shape, buffer *state);

const uint8_t *state_total(const state_shape *shape, const uint8_t *state, size_t index);
/* The whole pick, from its head on. */
span state_pick(const state_shape *shape, const uint8_t *state, size_t index);
summary_value pick_value(span pick);

/* Rows with equal values that are not null, and their place among their group's values. */
typedef struct value_stretch {
    const row *rows;
    uint64_t first, count, group_values;
    bool starts_value;
} value_stretch;

/* Adds to a state what only the order tells: a distinct value, and the quantiles that lie in the stretch. */
void summary_note_values(const summary *self, const value_stretch *stretch, buffer *state, buffer *spare);

#endif
