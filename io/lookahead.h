/* A producer with look-ahead. Each stage of a source (stored, decompressed, converted) is read through one,
 * so sniffing, peeking and decoding share one buffer logic, and bytes that nobody looked at are not copied.
 */
#ifndef IO_LOOKAHEAD_H
#define IO_LOOKAHEAD_H

#include "io/source.h"

constexpr size_t LOOKAHEAD_MOST_STEP_BYTES = 256 * KIB;

typedef struct lookahead {
    source_producer from; /* Borrowed. */
    buffer held;
    size_t start;      /* Where the bytes not yet taken begin in `held`. */
    size_t step_bytes; /* How much to read ahead at a time; a page if less. */
    size_t room_bytes; /* If not 0, the fixed size of `held`. */
    uint64_t position; /* The bytes taken so far. */
    bool ended;        /* The producer has no more. */
} lookahead;

static inline span lookahead_ahead(const lookahead *self)
{
    if (!self->held.data)
        return span_of_text("");
    return (span){self->held.data + self->start, self->held.bytes - self->start};
}

/* Takes bytes that are ahead. */
static inline void lookahead_drop(lookahead *self, size_t bytes)
{
    self->start += bytes;
    self->position += bytes;
}

/* Starts one that holds nothing. */
static inline lookahead lookahead_of(source_producer from)
{
    return (lookahead){.from = from};
}

/* Fixes the buffer's size from now on, at no less than what is ahead. */
status lookahead_confine(lookahead *self, size_t room_bytes, error *err);
/* Reads until `bytes` are ahead, or the end. A confined one is never asked for more than its room. */
status lookahead_want(lookahead *self, size_t bytes, error *err);
/* As source_peek. */
status lookahead_peek(lookahead *self, size_t bytes, span *ahead, error *err);
/* Reads ahead in proportion to the reads of this capacity that it serves. */
void lookahead_pace(lookahead *self, size_t capacity);
/* Takes what is ahead or, if nothing is, reads once. `got` is 0 only at the end. */
status lookahead_read(lookahead *self, uint8_t *data, size_t capacity, size_t *got, error *err);
/* For a producer that has been moved, or read from directly, up to `position`. Frees what was ahead. */
void lookahead_restart(lookahead *self, uint64_t position);
/* Forgets what is ahead, and frees it. */
void lookahead_clear(lookahead *self);

#endif
