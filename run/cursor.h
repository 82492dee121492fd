/* Reads a run from any key on. A cursor shows two windows of whole entries, so that the rows of one slice
 * stay valid while it moves from one to the next. In memory a window is a stretch; on disk, a checked
 * segment. */
#ifndef RUN_CURSOR_H
#define RUN_CURSOR_H

#include "run/run.h"

typedef struct window {
    const uint8_t *at, *end;
    uint8_t *buffer;   /* Of segment_bytes. */
    uint8_t *oversize; /* On the heap, while the window shows a larger segment. */
} window;

/* What one worker's cursors share. All zero to start with. */
typedef struct segment_decoder {
    size_t worker;
    block_coder *coder;
    buffer packed;
} segment_decoder;

typedef struct cursor {
    const run *source;
    segment_decoder *decoder;
    window now, next;
    size_t stretch; /* Where the window after those two starts. */
    uint64_t offset, prefetched_offset;
    fence prefetch_limit;
} cursor;

/* A place between two rows of a run: after all lower keys, and those equal keys among its first `tied_rows`.
 */
typedef struct run_cut {
    span key;
    uint64_t tied_rows;
} run_cut;

/* The fences that are before the cut for certain. It reads nothing from disk. */
size_t run_fences_before(const run *source, run_cut cut);

void segment_decoder_free(segment_decoder *self);

/* The buffers that a cursor needs for a run. */
size_t cursor_buffer_bytes(const run *source);
/* Starts at the run's first row. */
void cursor_open(cursor *self, const run *source, uint8_t *buffers, segment_decoder *decoder);
void cursor_close(cursor *self);

/* Moves to the cut. It reads nothing before the fence `fence_index`, nor past the first fence that follows
 * the cut for certain. */
status cursor_seek(cursor *self, run_cut cut, run_position *position, size_t *fence_index, error *err);
/* Until the next seek, lets the disk read ahead as far as that fence. */
void cursor_read_ahead_to(cursor *self, size_t fence_index);
/* Makes `now` show entries. The run must have more. */
status cursor_fill(cursor *self, error *err);
/* Makes `next` show entries, unless that would hold two oversize segments. The run must have more. */
status cursor_look_ahead(cursor *self, error *err);

/* Rebuilds a run, and checks it, from the extents that its segments were written to. */
status run_recover(const run_context *context, const scratch_extent *extents, size_t count, run **recovered,
                   error *err);

#endif
