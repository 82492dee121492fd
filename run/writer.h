/* Turns sorted rows into runs. Each worker has one writer, for its own node and its own temp directory. */
#ifndef RUN_WRITER_H
#define RUN_WRITER_H

#include "run/binning.h"

typedef enum run_medium {
    MEDIUM_MEMORY,      /* As far as the pool allows; the rest goes to disk. */
    MEDIUM_MEMORY_ONLY, /* It is an error if the pool is full. */
    MEDIUM_DISK,
    MEDIUM_KEPT, /* Scratch's kept files. */
} run_medium;

typedef struct run_place {
    run_medium medium;
    size_t shelf; /* Of the pool. */
} run_place;

/* The most that a piece on disk may take, if it is not sorted. */
size_t run_most_piece_bytes(const run_context *context);

typedef struct run_writer run_writer;

/* What a writer holds at most, once it has written to disk. */
size_t run_writer_bytes(size_t segment_bytes, size_t write_bytes);
status run_writer_create(const run_context *context, size_t worker, size_t node, run_writer **created,
                         error *err);
void run_writer_destroy(run_writer *self);

/* Copies rows to the end of the run being written. */
status run_writer_add(run_writer *self, const row *rows, size_t count, run_place place, error *err);
/* The same for sorted items, which become entries. */
status run_writer_add_items(run_writer *self, const uint64_t *items, size_t count, run_place place,
                            error *err);
/* Writes a binned run to disk, in the order of its bins. The rows are sorted; or else they are in `kernel`,
 * and are all of their bin, and are sorted only if they are too many for one segment. */
status run_writer_add_piece(run_writer *self, size_t bin, const sorter *kernel, const row *rows, size_t count,
                            error *err);
/* What it takes to make a binned run in this writer's stead. */
binning run_writer_binning(const run_writer *self, size_t shelf, const sorter *kernel, uint64_t *room);
/* Finds room for a parcel at the end of that run. `room->data` is null if the run cannot go on in memory. */
status run_writer_find_room(run_writer *self, size_t bytes, run_place place, allotment *room, error *err);
/* Takes that room over, once the parcel is in it. */
void run_writer_keep_parcel(run_writer *self, allotment room, span index);
/* Hands over that run, or null if it has no rows, and starts the next. */
status run_writer_finish(run_writer *self, run **finished, error *err);
/* The time spent in writes to disk since the last call, from any thread. */
double run_writer_take_disk_seconds(run_writer *self);

#endif
