/* A checkpoint's copy of the rejected records and their reasons. */
#ifndef ENGINE_CHECKPOINT_SAVED_REJECTS_H
#define ENGINE_CHECKPOINT_SAVED_REJECTS_H

#include "engine/checkpoint/files.h"
#include "partition/rejects.h"

typedef struct saved_rejects {
    growing_file file;
    uint64_t checksum;
    size_t copied_pieces;
} saved_rejects;

/* Appends the pieces before number `end` that it does not have yet. */
status saved_rejects_copy(saved_rejects *self, rejects *from, scratch *temp, size_t end, error *err);

/* What a batch says that the file came to. */
typedef struct saved_rejects_end {
    uint64_t bytes, checksum;
} saved_rejects_end;

/* Checks the pieces from the present end to that one. If they are whole, it writes them to `to` and moves its
 * end. */
status saved_rejects_replay(saved_rejects *self, saved_rejects_end end, size_t most_piece_bytes, rejects *to,
                            bool *is_whole, error *err);

#endif
