/* Gets each worker's records into the output, in order. Private to this folder.
 *
 * If a task's place is known beforehand, its worker writes there whenever it likes. If not, it holds its
 * bytes until the tasks before it are done; it then only claims its offset in turn, and writes in parallel if
 * the output allows. */
#ifndef MERGE_OUTLET_H
#define MERGE_OUTLET_H

#include "base/turn.h"
#include "io/output.h"
#include "io/packer.h"
#include "run/run.h"

/* Records up to this size go through the buffer. */
constexpr size_t OUTLET_RECORD_BYTES = 32 * KIB;

typedef struct outlet_shared {
    const run_context *context;
    const stop_latch *stop;
    output *target; /* If null, bytes are only counted. */
    codec compression;
    const char *encoding;
    bool is_placed;
    size_t write_bytes; /* What is gathered for one write, where nothing has to wait. */
    size_t hold_bytes;  /* What a worker may hold while it waits. */
    uint64_t hold_rows;
    turn order;
    uint64_t next_offset; /* The holder of the turn's. */
} outlet_shared;

typedef struct outlet {
    outlet_shared *shared;
    workspace memory;
    uint8_t *start, *end; /* The bytes in the buffer. */
    uint8_t *full;        /* Once `end` passes this, outlet_drain is due. */
    uint64_t held_rows;
    size_t task;
    uint64_t offset; /* Of `start`, if placed. */
    packer *packing;
    buffer packed;
} outlet;

/* `offset` counts only if tasks are placed. */
status outlet_begin(outlet *self, outlet_shared *shared, size_t node, size_t task, uint64_t offset,
                    error *err);
status outlet_put_records(outlet *self, const row *rows, size_t count, error *err);
/* After records were written at `end`. Before `full` there is room for one of OUTLET_RECORD_BYTES. */
status outlet_advance(outlet *self, uint8_t *end, size_t rows, error *err);
/* Any number of whole characters, without a copy. */
status outlet_put_large(outlet *self, span data, error *err);
status outlet_end(outlet *self, error *err);
void outlet_free(outlet *self);

static inline uint64_t outlet_room_rows(const outlet *self)
{
    return self->shared->hold_rows - self->held_rows;
}

#endif
