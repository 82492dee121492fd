/* Gets one worker's records into a file, in order. Private to this folder.
 *
 * If a task's place is known beforehand, its worker writes there whenever it likes. If not, it holds its
 * bytes until the tasks before it are done; it then only claims its offset in turn, and writes in parallel if
 * the output allows. With a spare buffer it parks them, and goes on with its next task. */
#ifndef MERGE_OUTLET_H
#define MERGE_OUTLET_H

#include "io/packer.h"
#include "merge/batching.h"
#include "merge/filing.h"

/* Records up to this size go through the buffer. */
constexpr size_t OUTLET_RECORD_BYTES = 32 * KIB;

/* The same for all outlets of one output. */
typedef struct outlet_options {
    const run_context *context;
    const stop_latch *stop;
    codec compression;
    const char *encoding;
    size_t joint_bytes;
    size_t write_bytes; /* What is gathered for one write, where nothing has to wait. */
    size_t hold_bytes;  /* What a worker may hold while it waits. */
    uint64_t hold_rows;
    bool has_spare;
    batching *batches; /* If not null, it takes the records, and there is no file. */
} outlet_options;

/* The last bytes of an earlier task, which has booked their place. */
typedef struct parked_bytes {
    span data;
    size_t task;
    bool is_first; /* Of that task. */
} parked_bytes;

/* All zero to start with. */
typedef struct outlet {
    const outlet_options *options;
    workspace memory, spare;
    parked_bytes parked;  /* In the spare buffer. */
    uint8_t *room;        /* That memory, or what the task lends. */
    uint8_t *start, *end; /* The bytes in the buffer. */
    uint8_t *full;        /* Once `end` passes this, they are sent on. */
    uint64_t held_rows;
    packer *packing;
    buffer packed;

    filed *file;
    size_t task;
    bool has_sent;
    uint64_t body_bytes; /* If the task is placed: of the file's body, before `start`. */
} outlet;

typedef struct outlet_task {
    filed *file; /* If null, bytes are only counted. */
    size_t index;
    uint64_t earlier_bytes; /* If it is placed: of the file's body. */
    workspace lent;         /* Until the task ends. It may be empty. */
} outlet_task;

/* The buffer in which so much can be gathered. */
size_t outlet_room_bytes(size_t gathered_bytes);
/* What a worker holds for an output of that kind, if it holds no more than one write. */
size_t outlet_bytes(size_t write_bytes, codec compression, const char *encoding);

status outlet_begin(outlet *self, const outlet_options *options, size_t node, outlet_task task, error *err);
status outlet_put_records(outlet *self, const merge_slice *slice, size_t first, size_t count, error *err);

/* Where a caller may write records itself. Before `full` there is room for one of OUTLET_RECORD_BYTES. */
static inline splice_room outlet_room(const outlet *self)
{
    return (splice_room){self->end, self->full, OUTLET_RECORD_BYTES};
}

static inline uint64_t outlet_room_rows(const outlet *self)
{
    return self->options->hold_rows - self->held_rows;
}

/* After records were written there, up to `end`. */
status outlet_advance(outlet *self, uint8_t *end, size_t rows, error *err);
/* Any number of whole characters. */
status outlet_put(outlet *self, span data, size_t rows, error *err);
/* `body_bytes` is the size of the file's body up to the end of a task that is placed or counted. */
status outlet_end(outlet *self, uint64_t *body_bytes, error *err);
/* After the last task. */
status outlet_write_parked(outlet *self, error *err);
void outlet_free(outlet *self);

#endif
