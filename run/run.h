/* A run: entries in stretches of memory or of temp files, and fences, a sparse index into them. It is sorted,
 * or it is *binned*: in the order of its bins, with a fence at each bin's piece. A cursor shows either
 * sorted.
 *
 * A run always holds one unbroken stretch of the input. Runs are kept in input order, so ties between them
 * need no position stored: the earlier run wins. A finished run is immutable, and any thread may read it. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include "base/scoped.h"
#include "base/tally.h"
#include "io/codec.h"
#include "io/scratch.h"
#include "key/packing.h"
#include "numa/pool.h"
#include "run/bins.h"
#include "run/entry.h"

struct run_context;

/* Makes exactly `bytes` of entries from their bare records, with that worker's means. */
typedef struct run_rekeying {
    void *context;
    status (*rebuild)(const struct run_context *runs, size_t worker, span records, uint8_t *entries,
                      size_t bytes, error *err);
} run_rekeying;

/* What all runs of a job share. What is atomic may change while runs are written. */
typedef struct run_context {
    entry_layout layout;
    vector_path path;
    pool *memory;
    scratch *temp;
    tally *counts;
    _Atomic codec compression;
    run_rekeying rekeying;
    bins *binning;
    key_packing packing;
    bool merges_ties_at_once;  /* Rows of one key must be in one slice. */
    size_t spare_desk_bytes;   /* What a merge leaves of a desk, for the cursors of binned runs. */
    atomic_bool drops_keys;    /* Segments that are not compressed go to disk as bare records. */
    size_t segment_bytes;      /* The unit of checksums, compression and reads. */
    size_t write_bytes;        /* Segments are gathered into writes of this size. */
    size_t memory_fence_bytes; /* Between fences. */
    atomic_size_t disk_fence_bytes;
} run_context;

/* In memory a stretch is whole entries; on disk, whole segments. */
typedef struct stretch {
    const uint8_t *data; /* Null on disk. */
    region *owner;
    scratch_extent extent; /* In memory, only its size counts. */
} stretch;

/* A fence on disk keeps a copy of at most this much of its key. */
constexpr size_t FENCE_KEY_BYTES = 1024;

typedef struct run_position {
    uint64_t rows;
    uint64_t record_bytes;
} run_position;

/* What lies between a fence and the next. Only binned runs have the last three, and only in memory the last
 * two. */
typedef enum piece_kind : uint8_t {
    PIECE_SORTED,
    PIECE_UNSORTED, /* Entries in input order. On disk, one segment. */
    PIECE_CLIPPED,  /* The same, less the text that their bin clips. */
    PIECE_PACKED,   /* Items in input order. */
} piece_kind;

typedef struct fence {
    run_position before;
    uint32_t stretch, offset;
    uint32_t key_at, key_bytes : 11; /* Of what is sorted, on disk. */
    uint32_t bin : 13;
    piece_kind kind;
} fence;

static_assert(sizeof(fence) == 32 && FENCE_KEY_BYTES < 1 << 11 && MOST_BINS < 1 << 13);

typedef struct run {
    const run_context *context;
    buffer stretches, fences, fence_keys;
    run_position size;
    size_t node; /* Where it starts. */
    uint64_t memory_bytes, disk_bytes;
    size_t largest_entry_bytes;   /* Of those larger than a segment; else 0. */
    size_t largest_segment_bytes; /* Of those on disk that are larger than the context's; else 0. */
    size_t largest_bulky_bytes;   /* Not counted there: of those that are one entry, and many times larger. */
    size_t index_bytes;           /* Charged to the pool. */
    size_t largest_piece_bytes;   /* Of those that are not sorted, as entries. */
    size_t most_piece_rows;       /* Of those, on disk. */
    bool is_binned;
} run;

/* Writes the rows that fit in `*room`, sets that to the bytes written, adds them to `size`, and returns how
 * many. */
size_t entries_write(const run_context *context, const row *rows, size_t count, uint8_t *to, size_t *room,
                     run_position *size);
/* Copies only the entries' records, and returns their size. */
size_t entries_strip(const run_context *context, span entries, uint8_t *to);

/* The most that an item takes as an entry. */
constexpr size_t UNPACKED_BYTES = ENTRY_HEADER_BYTES + NUMBER_SHORT_BYTES + 2 * PACKED_RECORD_BYTES;
static inline size_t entries_unpacked_bytes(const run_context *context, size_t count, size_t record_bytes)
{
    return count * ENTRY_HEADER_BYTES + key_packed_lead_bytes(&context->packing, count, record_bytes) +
           record_bytes;
}

/* Writes items as entries, points rows at them, and returns the end. */
uint8_t *entries_unpack(const run_context *context, const uint64_t *items, size_t count, row *rows,
                        uint8_t *to);

/* For a row whose key is its record. */
ALWAYS_INLINE row row_clipped(row whole, uint32_t bytes)
{
    return (row){whole.key + bytes, whole.key + bytes, whole.key_bytes - bytes, whole.record_bytes - bytes};
}

/* Writes clipped rows whole, one behind the other, points them there, and returns the end. It touches
 * SLACK_BYTES past that. */
uint8_t *entries_restore(const run_context *context, size_t bin, bool has_headers, row *rows, size_t count,
                         uint8_t *to);

#define run_refuse_damage(err) \
    error_set(err, STATUS_SYSTEM, "a spilled run is damaged: its checksum does not match; check the disk")

status run_create(const run_context *context, run **created, error *err);
/* Gives back its memory and its temp space. */
void run_destroy(run *self);
DEFINE_SCOPED(run)
/* The same for one or more runs. Neighbours in a temp file are freed together, which is much cheaper. */
void run_destroy_all(run *const *runs, size_t count);

/* Adds a fence at the run's present end. `key` is copied if the fence is on disk. */
void run_add_fence(run *self, size_t stretch_index, size_t offset, const span *key);
/* Makes the last fence that of a bin's piece. */
void run_mark_piece(run *self, size_t bin, piece_kind kind);

/* Moves all of `later` to the end of `self`, and destroys it, also on failure. */
status run_append(run *self, run *later, error *err);
/* Reports an allocation that failed while the run grew, and charges its index to the pool. */
status run_seal(run *self, error *err);
/* Gives back what its index has to spare. */
void run_shrink(run *self);
/* Drops every other fence on disk. The run is not binned. */
void run_thin(run *self);
/* Gives back the temp space between two fences. */
void run_release(const run *self, size_t first_fence, size_t end_fence);

static inline size_t run_fence_count(const run *self)
{
    return BUFFER_COUNT(&self->fences, fence);
}

static inline const fence *run_fence(const run *self, size_t index)
{
    return &BUFFER_ITEMS(&self->fences, const fence)[index];
}

static inline size_t run_stretch_count(const run *self)
{
    return BUFFER_COUNT(&self->stretches, stretch);
}

static inline fence run_fence_or_end(const run *self, size_t index)
{
    return index < run_fence_count(self)
               ? *run_fence(self, index)
               : (fence){.before = self->size, .stretch = (uint32_t)run_stretch_count(self)};
}

static inline const stretch *run_stretch(const run *self, size_t index)
{
    return &BUFFER_ITEMS(&self->stretches, const stretch)[index];
}

/* Of a fence in memory. */
static inline const uint8_t *run_piece_data(const run *self, const fence *at)
{
    return run_stretch(self, at->stretch)->data + at->offset;
}

/* The key at a fence. On disk, one of FENCE_KEY_BYTES may be only its start. A piece that is not sorted gives
 * its bin's edge. */
ALWAYS_INLINE span run_fence_key(const run *self, const fence *at)
{
    const uint8_t *data = run_stretch(self, at->stretch)->data;
    if (at->kind != PIECE_SORTED)
        return self->context->binning->edges[at->bin];
    if (!data)
        return (span){self->fence_keys.data + at->key_at, at->key_bytes};
    row first;
    entry_read(self->context->layout, data + at->offset, &first);
    return row_key(&first);
}

/* Runs in input order. All zero is empty. */
typedef struct run_list {
    buffer items;
} run_list;

static inline size_t run_list_count(const run_list *self)
{
    return BUFFER_COUNT(&self->items, run *);
}

static inline run **run_list_runs(const run_list *self)
{
    return BUFFER_ITEMS(&self->items, run *);
}

/* Takes over the run, also on failure. An empty one is dropped. */
status run_list_add(run_list *self, run *added, error *err);
/* Moves all of `added` to that place. On failure they stay where they are. */
status run_list_insert(run_list *self, size_t place, run_list *added, error *err);
/* Puts `merged`, unless it is null, in the place of `count` runs, at least one, which are then the caller's.
 */
void run_list_replace(run_list *self, size_t first, size_t count, run *merged);
void run_list_clear(run_list *self);

#endif
