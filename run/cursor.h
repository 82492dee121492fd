/* Reads a run from any key on. A cursor shows two views of whole entries, so that the rows of one slice
 * stay valid while it moves from one to the next. In memory a view is a stretch; on disk, a checked
 * segment; and of a piece that is not sorted, a sorted copy.
 *
 * A *lean* cursor has no room for a bulky entry. It shows only the start, and reads the whole into a buffer
 * that it shares with others. */
#ifndef RUN_CURSOR_H
#define RUN_CURSOR_H

#include "run/run.h"
#include "run/segment.h"

typedef struct view {
    const uint8_t *at, *end;
    uint8_t *buffer;  /* Of segment_bytes. */
    bool is_oversize; /* It shows a larger segment, in the cursor's one buffer for those. */
    bool is_start;    /* It shows only the start of a bulky entry. */
} view;

/* What one worker's cursors share. All zero to start with. */
typedef struct segment_decoder {
    size_t worker;
    block_coder *coder;
    buffer packed;
    buffer sorting; /* A kernel for one piece. */
} segment_decoder;

typedef struct cursor {
    const run *source;
    segment_decoder *decoder;
    view now, next;
    uint8_t *oversize;
    size_t stretch; /* Where the view after those two starts. */
    uint64_t offset, prefetched_offset;
    size_t fence; /* The same in a binned run. */
    fence prefetch_limit;
    segment_header ahead; /* That came with the segment before it; and where it lies, if it has any bytes. */
    scratch_extent ahead_place;
    uint8_t *shared;      /* Null unless it is lean. */
    segment_header bulky; /* Of the entry whose start is shown, and where that lies. */
    scratch_extent bulky_body;
} cursor;

/* A place between two rows of a run: after all lower keys, and those equal keys among its first `tied_rows`.
 */
typedef struct run_cut {
    span key;
    uint64_t tied_rows;
} run_cut;

/* A search for the number of a run's fences that are before a cut for certain. That lies from `low` to
 * `high`. At the end it is `low`, and `high` is the first fence that follows the cut for certain. */
typedef struct fence_search {
    const run *source;
    run_cut cut;
    size_t low, high;
} fence_search;

/* Narrows the searches down, side by side, and reads nothing from disk. `is_near`: the answers are likely to
 * be just above `low`. */
void fence_search_all(fence_search *searches, size_t count, bool is_near);

void segment_decoder_free(segment_decoder *self);

/* What a decoder holds to sort the pieces of a binned run. */
size_t segment_decoder_piece_bytes(const run *source);

/* The buffers that a cursor needs for a run. */
size_t cursor_buffer_bytes(const run *source);
/* Starts at the run's first row. */
void cursor_open(cursor *self, const run *source, uint8_t *buffers, segment_decoder *decoder);
/* The same for a lean one. `shared` has room for the run's bulky entries, and SLACK_BYTES. Its rows are read
 * with cursor_read_row, and it cannot look ahead. */
size_t cursor_lean_bytes(const run *source);
static inline void cursor_make_lean(cursor *self, uint8_t *shared)
{
    self->shared = shared;
}

void cursor_move(cursor *self, size_t fence_index);
/* Moves to the cut of a finished search. It reads nothing before the fence `fence_index`, nor past
 * the search's `high`. */
status cursor_seek(cursor *self, const fence_search *found, run_position *position, size_t *fence_index,
                   error *err);
/* Until the next seek, lets the disk read ahead as far as that fence. */
void cursor_read_ahead_to(cursor *self, size_t fence_index);
/* Reads the segment at a fence of a binned run as it lies, behind the first `*used_bytes` of the cursor's
 * buffers. Leaves `entries` null if it does not fit. A seek must come before any other use of the cursor. */
status cursor_read_piece(cursor *self, size_t fence_index, size_t *used_bytes, const uint8_t **entries,
                         error *err);
/* Makes `now` show entries. The run must have more. */
status cursor_fill(cursor *self, error *err);
/* The slow part of cursor_read_row. */
status cursor_read_bulky(cursor *self, row *read, error *err);
/* Points a row at the first entry of `now`, and sets `after` to what follows it there. A bulky one is valid
 * until the next is read by any cursor that shares the buffer. */
ALWAYS_INLINE status cursor_read_row(cursor *self, row *read, const uint8_t **after, error *err)
{
    *after =
        self->now.is_start ? self->now.end : entry_read(self->source->context->layout, self->now.at, read);
    return UNLIKELY(self->now.is_start) ? cursor_read_bulky(self, read, err) : STATUS_OK;
}
/* That entry's key and sizes, without its record. If only its start is shown, the rest is not there to be
 * read. */
static inline row cursor_head(const cursor *self)
{
    row head;
    entry_read((entry_layout){self->source->context->layout.overlap_mask, false}, self->now.at, &head);
    return head;
}

static inline span cursor_key(const cursor *self)
{
    row head = cursor_head(self);
    return row_key(&head);
}

/* Some of that key from `offset` on, valid until the next call; nothing at its end. It is checked only when
 * the row is read. */
status cursor_read_key(cursor *self, size_t offset, span *part, error *err);
static inline span cursor_view(const cursor *self)
{
    return (span){self->now.at, (size_t)(self->now.end - self->now.at)};
}

/* Moves past whole entries of that view. */
static inline void cursor_skip(cursor *self, size_t bytes)
{
    self->now.at += bytes;
}

/* Takes the entries off `now` that fit in `bytes`, but at least one, and counts them off `*left_rows`. */
span cursor_take(cursor *self, size_t bytes, uint64_t *left_rows);
/* Makes `next` show entries, unless that would hold two oversize segments. The run must have more. */
status cursor_look_ahead(cursor *self, error *err);

#endif
