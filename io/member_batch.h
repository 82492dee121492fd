/* Members that a claim has set aside, for the worker to decode once it has let go of the source. */
#ifndef IO_MEMBER_BATCH_H
#define IO_MEMBER_BATCH_H

#include "io/member.h"

/* All zero is an empty batch. */
typedef struct member_batch {
    buffer packed;
    uint8_t *plain; /* Where the members go, one after another. */
    block_coder coder;
} member_batch;

static inline bool member_batch_is_empty(const member_batch *self)
{
    return self->packed.bytes == 0;
}

/* `capacity` is that of the claim. */
bool member_batch_has_room(const member_batch *self, size_t packed_bytes, size_t capacity);
/* Copies a member that is to be decoded at `plain`, just behind the one before it. */
status member_batch_add(member_batch *self, span member, uint8_t *plain, size_t capacity, error *err);
/* Decodes and empties the batch. */
status member_batch_decode(member_batch *self, const char *name, error *err);
void member_batch_empty(member_batch *self);
void member_batch_free(member_batch *self);
/* The most heap that one takes. */
size_t member_batch_bytes(size_t capacity);

#endif
