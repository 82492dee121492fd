/* The keys that any worker has seen, each with the earliest block that had it. With a sieve of its own, each
 * of many workers would let the same key through once.
 *
 * It takes no lock, and so neither grows nor forgets: once it is full, workers go back to their own. */
#ifndef EXTRACT_ROLL_H
#define EXTRACT_ROLL_H

#include "extract/catalog.h"

typedef struct roll roll;

/* `room` is for the whole roll, which lies on all nodes. Leaves `created` null if that is too little. It must
 * be destroyed even if this fails. */
status roll_create(catalog_room room, team *workers, uint64_t input_bytes, roll **created, error *err);
void roll_destroy(roll *self);

/* One worker's part. Set the first two. */
typedef struct roll_caller {
    roll *shared;
    size_t node;
    uint32_t next_place, end_place; /* What is left of its chunk. */
    bool is_full;                   /* It has let a row through that it could not enter. */
} roll_caller;

constexpr size_t ROLL_BATCH_ROWS = 128;

/* Appends at `*to`, which is `rows` or lies before it, the rows whose keys were not yet seen in this block or
 * an earlier one. `block` grows with the place in the input. */
status roll_call(roll_caller *self, uint64_t block, const row *rows, size_t count, row **to, error *err);

#endif
