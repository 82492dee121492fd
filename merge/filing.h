/* The files of one output, during one merge. Each is opened by the first worker that comes to it and closed
 * by the last that leaves it, so parts are opened, flushed and closed in parallel too. Private to this
 * folder.
 *
 * A file's *body* is its records. Sizes here count one joint, the stored form of the format's separator, for
 * every task that has records; the first of them is never written. */
#ifndef MERGE_FILING_H
#define MERGE_FILING_H

#include "base/turn.h"
#include "merge/output_options.h"

typedef struct filed {
    destination *where;
    uint64_t body_offset;
    span joint;
    size_t lead_bytes; /* The joint that stands before the body if an earlier window wrote records; else 0. */
    bool is_placed;    /* Each task knows its place, and writes there whenever it likes. */
    turn order;        /* Otherwise tasks take this turn to learn it. */
    /* If not null, tasks may book their last bytes in place of waiting. */
    struct bookings *booked;

    /* Of the body: what earlier ranks write, what this one does, and what later ones do. */
    uint64_t earlier_bytes, own_bytes, later_bytes;
    atomic_size_t tasks_left;
    bool is_open;
} filed;

typedef struct filing filing;

status filing_create(const departition_options *options, const departition_output *target, filing **created,
                     error *err);
void filing_destroy(filing *self);
size_t filing_file_count(const filing *self);
size_t filing_joint_bytes(const filing *self);

/* Before the merge, one of these two. The first takes the size of this rank's part of each body. */
status filing_place(filing *self, const merge_pass *pass, const uint64_t *own_bytes, error *err);
status filing_guess(filing *self, const merge_pass *pass, uint64_t all_bytes, error *err);

/* Around each task. `file` is null if this rank has nothing to do with it. */
status filing_enter(filing *self, size_t part, filed **file, error *err);
status filing_leave(filing *self, size_t part, error *err);
/* The holder of a file's turn takes the next bytes of its body, and gets the size before them. */
uint64_t filed_claim(filed *self, uint64_t bytes);
/* Has that many bytes claimed for a task when its turn comes, and the turn passed on. */
void filed_book(filed *self, size_t task, uint64_t bytes);
/* What that claim got, once the turn has passed the task. */
uint64_t filed_booked_place(const filed *self, size_t task);

#endif
