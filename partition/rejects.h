/* Bad records on their way to --reject, and their reasons on the way to --reject-log, in input order. What
 * cannot be written yet, because earlier input is still being read, waits in scratch. One thread at a time.
 */
#ifndef PARTITION_REJECTS_H
#define PARTITION_REJECTS_H

#include "io/destination.h"
#include "io/scratch.h"

/* How many reasons the notice gives. */
constexpr size_t NOTICED_REJECTS = 3;

typedef struct rejects_options {
    destination *file, *log; /* Either may be null. */
    const char *encoding;
    const char *const *paths;
    const char *place_word;
    scratch *temp;
    ranks *peers;
    bool is_journaled; /* A checkpoint copies them, so they stay in scratch until it has. */
} rejects_options;

/* One block's. */
typedef struct rejected {
    uint64_t count;
    buffer records;
    buffer reasons; /* Each is a line of the block, as a uint64_t, and a text that ends in NUL. */
} rejected;

/* The reason is kept if it is among the first, or if `logs`. */
status rejected_add(rejected *self, span record, span ending, uint64_t line, const char *reason, bool logs,
                    error *err);
void rejected_free(rejected *self);

typedef struct rejects_place {
    size_t track, input;
    uint64_t earlier_lines; /* That this process has read of the input. */
} rejects_place;

typedef struct rejects rejects;

status rejects_create(const rejects_options *options, rejects **created, error *err);
void rejects_destroy(rejects *self);
bool rejects_are_logged(const rejects *self);

/* Fails if there are more than --max-rejects allows. */
status rejects_check_count(const rejects *self, uint64_t count, uint64_t most, error *err);

status rejects_add(rejects *self, rejects_place place, const rejected *found, error *err);
/* All input before that track has been read. */
status rejects_reach(rejects *self, size_t track, error *err);
/* Once all is read: ends the files. `earlier_lines` has, for each input, the lines that earlier ranks read.
 */
status rejects_finish(rejects *self, const uint64_t *earlier_lines, error *err);
/* Appends the first few reasons, a line each. All ranks call it, after rejects_finish. */
status rejects_notice(rejects *self, buffer *notices, error *err);

/* For checkpoints. A piece is records, or else their reasons as the log has them. */

typedef struct reject_piece {
    scratch_extent extent;
    bool is_reasons;
} reject_piece;

/* How many pieces there have been. */
size_t rejects_piece_count(const rejects *self);
/* Any thread may call this, while another adds. */
reject_piece rejects_piece(rejects *self, size_t index);
/* Writes a piece that an earlier process found. */
status rejects_replay(rejects *self, span piece, bool is_reasons, error *err);

#endif
