/* Keys that a program computes from each record, in place of a key list. */
#ifndef KEY_COMPUTED_H
#define KEY_COMPUTED_H

#include "key/key.h"

/* A key being built. It counts on past its room, so that the next try knows what it needs. */
typedef struct numasort_key {
    uint8_t *room;
    size_t room_bytes, bytes;
} computed_key;

typedef struct key_function {
    int (*compute)(void *context, const void *record, size_t bytes, computed_key *key); /* 0 is success. */
    void *context;
} key_function;

void computed_key_add_integer(computed_key *self, int64_t value, bool descending);
/* NaN comes last in both directions, and -0 equals 0. */
void computed_key_add_real(computed_key *self, double value, bool descending);
void computed_key_add_text(computed_key *self, span value, bool descending);

/* As key_encode, for a style with no tail and no note. */
status key_compute(const key_function *function, size_t prefix_bytes, key_batch *batch, error *err);

#endif
