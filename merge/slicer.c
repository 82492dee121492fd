/* The bound comes from a pilot run: its row a little way ahead, at a distance learned from the last slice. If
 * a run gives a whole slice by itself, or reaches the end of its views, its last row becomes the bound; if
 * the slice grows too large, the middle of the largest part does. The runs then give back their excess. So a
 * slice always fits, whatever the keys. */
#include "merge/slicer.h"

#include "merge/ladder.h"

/* Rows are compared with the bound only once in this many. */
constexpr size_t STRIDE_ROWS = 8;
/* With fewer from each run, the time goes to changing runs. */
constexpr size_t LEAST_ROWS_PER_RUN = 32;
/* Rows are long if a segment holds no more than this many. */
constexpr size_t LONG_ROWS_PER_SEGMENT = 4;
constexpr size_t MOST_GROWTH = 7;
constexpr size_t CACHE_LINE_BYTES = 64;
/* A strand that has given this much may fill the slice alone, and fetches its own rows ahead. */
constexpr ptrdiff_t LONG_READ_BYTES = 32 * KIB;
constexpr size_t OWN_FETCH_BYTES = 2 * KIB;

typedef struct bound {
    const strand *owner; /* Null if there is no bound yet. */
    span key;
} bound;

size_t slicer_strand_bytes(size_t run_count)
{
    return run_count * (sizeof(strand) + sizeof(strand *));
}

static bool are_rows_long(const run_context *context, run_position size)
{
    return (merge_weight(size) / size_max(size.rows, 1) + 1) * LONG_ROWS_PER_SEGMENT > context->segment_bytes;
}

/* The buffer that the cursors share, if they are lean; else 0. */
static size_t shared_buffer_bytes(const merge_range *range)
{
    size_t bytes = 0;
    for (size_t i = 0; i < range->run_count; i++)
        bytes = size_max(bytes, range->runs[i]->largest_bulky_bytes);
    return bytes && !range->runs[0]->context->merges_ties_at_once &&
                   are_rows_long(range->runs[0]->context, merge_range_size(range))
               ? bytes + SLACK_BYTES
               : 0;
}

cursor_room slicer_cursor_room(const merge_range *range)
{
    size_t shared_bytes = shared_buffer_bytes(range);
    cursor_room room = {shared_bytes, 0};
    for (run *const *next = range->runs; next < range->runs + range->run_count; next++)
        *((*next)->disk_bytes ? &room.disk_bytes : &room.memory_bytes) +=
            (shared_bytes ? cursor_lean_bytes : cursor_buffer_bytes)(*next);
    return room;
}

size_t slicer_capacity(size_t most_slice_rows, size_t run_count)
{
    return 5 * most_slice_rows / 2 + run_count;
}

void slicer_open(slicer *self, const slicer_options *options, const merge_range *range,
                 uint8_t *strand_memory)
{
    *self = (slicer){.options = *options, .decoder = {.worker = options->worker}};
    self->strands = (strand *)(void *)strand_memory;
    self->active = (strand **)(self->strands + range->run_count);
    self->strand_count = range->run_count;
    size_t shared_bytes = shared_buffer_bytes(range);
    uint8_t *shared = (uint8_t *)(self->active + range->run_count), *buffers = shared + shared_bytes;
    self->is_lean = shared_bytes != 0;
    for (size_t i = 0; i < range->run_count; i++) {
        cursor_open(&self->strands[i].reading, range->runs[i], buffers, &self->decoder);
        if (self->is_lean)
            cursor_make_lean(&self->strands[i].reading, shared);
        buffers += (self->is_lean ? cursor_lean_bytes : cursor_buffer_bytes)(range->runs[i]);
    }
}

void slicer_close(slicer *self)
{
    self->strand_count = 0;
    segment_decoder_free(&self->decoder);
}

static void add_position(run_position *sum, run_position added)
{
    sum->rows += added.rows;
    sum->record_bytes += added.record_bytes;
}

static status seek_strands(slicer *self, const merge_cut *first, const merge_cut *end, run_position *before,
                           run_position *size, error *err)
{
    *before = *size = (run_position){};
    self->active_count = 0;
    for (size_t done = 0; done < self->strand_count; done += MOST_SOUGHT_RUNS) {
        size_t count = size_min(self->strand_count - done, MOST_SOUGHT_RUNS);
        cursor *cursors[MOST_SOUGHT_RUNS];
        run_piece pieces[MOST_SOUGHT_RUNS];
        for (size_t i = 0; i < count; i++)
            cursors[i] = &self->strands[done + i].reading;
        TRY(merge_seek_pieces(cursors, count, done, first, end, pieces, err));
        for (size_t i = 0; i < count; i++) {
            const run_piece *piece = &pieces[i];
            add_position(before, piece->first);
            if (!end)
                continue;
            strand *next = &self->strands[done + i];
            next->first_fence = piece->first_fence;
            next->own_fence = piece->own_fence;
            next->end_fence = piece->end_fence;
            next->rows_left = piece->end.rows - piece->first.rows;
            if (next->rows_left)
                self->active[self->active_count++] = next;
            add_position(
                size, (run_position){next->rows_left, piece->end.record_bytes - piece->first.record_bytes});
        }
    }
    return STATUS_OK;
}

status slicer_locate(slicer *self, const merge_cut *cut, run_position *before, error *err)
{
    return seek_strands(self, cut, nullptr, before, &(run_position){}, err);
}

status slicer_seek(slicer *self, const merge_cut *first, const merge_cut *end, run_position *before,
                   run_position *size, error *err)
{
    TRY(seek_strands(self, first, end, before, size, err));
    self->rows_left = size->rows;
    self->pilot = nullptr;
    size_t row_bytes = merge_weight(*size) / size_max(size->rows, 1) + 1, disk_runs = 0;
    for (size_t i = 0; i < self->active_count; i++)
        disk_runs += self->active[i]->reading.source->disk_bytes != 0;
    self->has_long_rows = self->is_lean || (disk_runs > 1 && are_rows_long(self->options.context, *size));
    self->rungs = self->contributors = 0;
    size_t cached_rows = self->options.slice_bytes / row_bytes;
    self->target_rows = size_min(size_max(cached_rows, LEAST_ROWS_PER_RUN * self->active_count),
                                 self->options.most_slice_rows);
    self->pilot_rows = size_max(1, self->target_rows / size_max(self->active_count, 1));
    return STATUS_OK;
}

void slicer_note_task(slicer *self)
{
    for (strand *own = self->strands; own < self->strands + self->strand_count; own++) {
        own->task_own_fence = own->own_fence;
        own->task_end_fence = own->end_fence;
    }
}

void slicer_release(const slicer *self)
{
    for (const strand *done = self->strands; done < self->strands + self->strand_count; done++)
        run_release(done->reading.source, done->task_own_fence, done->task_end_fence);
}

/* A row of this strand is within the bound if it compares below this. Ties go to the earlier run. */
ALWAYS_INLINE int tie_limit(const slicer *self, const strand *own, bound limit)
{
    return self->options.keeps_keys_whole || own <= limit.owner;
}

/* How many rows are within the bound, given that those before `low` are. */
ALWAYS_INLINE size_t count_within(vector_path path, const row *rows, size_t low, size_t high, span key,
                                  int ties)
{
    while (low < high) {
        size_t middle = (low + high) / 2;
        bool within = order_compare(path, row_key(&rows[middle]), key) < ties;
        low = within ? middle + 1 : low;
        high = within ? high : middle;
    }
    return low;
}

/* Reads a view's rows into the strand's part of the slice, up to `most` in all. True if it met the bound.
 * `ahead` is where a later strand will read: fetching it now hides the wait for memory. */
ALWAYS_INLINE bool take_view(vector_path path, const slicer *self, strand *own, view shown, size_t most,
                             bound limit, const uint8_t *ahead)
{
    entry_layout layout = self->options.context->layout;
    row *rows = self->options.kernel.rows + own->first;
    int ties = tie_limit(self, own, limit);
    size_t count = own->count;
    const uint8_t *at = shown.at;
    uintptr_t fetch_distance = (uintptr_t)ahead - (uintptr_t)at;
    bool met = false;
    while (!met && count < most && at < shown.end) {
        size_t start = count;
        fetch_distance = at - shown.at > LONG_READ_BYTES ? OWN_FETCH_BYTES : fetch_distance;
        for (size_t stop = size_min(count + STRIDE_ROWS, most); count < stop && at < shown.end; count++) {
            // NOLINTBEGIN(performance-no-int-to-ptr)
            __builtin_prefetch((const void *)((uintptr_t)at + fetch_distance));
            __builtin_prefetch((const void *)((uintptr_t)at + fetch_distance + CACHE_LINE_BYTES));
            // NOLINTEND(performance-no-int-to-ptr)
            at = entry_read(layout, at, &rows[count]);
        }
        met = limit.owner && order_compare(path, row_key(&rows[count - 1]), limit.key) >= ties;
        if (met)
            count = count_within(path, rows, start, count - 1, limit.key, ties);
    }
    own->count = count;
    return met;
}

/* Gathers one strand, and lowers the bound to its last row if it cannot reach it. */
ALWAYS_INLINE status take_strand(vector_path path, const slicer *self, strand *own, size_t most, bound *limit,
                                 const uint8_t *ahead, error *err)
{
    cursor *reading = &own->reading;
    most = size_min(most, own->rows_left);
    own->count = 0;
    bool met = take_view(path, self, own, reading->now, most, *limit, ahead);
    own->count_in_now = own->count;
    if (!met && own->count < most) {
        TRY(cursor_look_ahead(reading, err));
        met = take_view(path, self, own, reading->next, most, *limit, reading->next.at);
    }
    if (!met && own->count < own->rows_left)
        *limit = (bound){own, row_key(&self->options.kernel.rows[own->first + own->count - 1])};
    return STATUS_OK;
}

ALWAYS_INLINE strand *lowest_strand(vector_path path, const slicer *self)
{
    strand *lowest = nullptr;
    row least = {};
    for (size_t i = 0; i < self->active_count; i++) {
        row head;
        entry_read(self->options.context->layout, self->active[i]->reading.now.at, &head);
        if (!lowest || order_compare(path, row_key(&head), row_key(&least)) < 0) {
            lowest = self->active[i];
            least = head;
        }
    }
    return lowest;
}

/* Moves each strand past the rows that it gave, and drops those that are spent. */
static void advance_strands(slicer *self)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->active_count; i++) {
        strand *own = self->active[i];
        if (own->count) {
            const row *last = &self->options.kernel.rows[own->first + own->count - 1];
            cursor *reading = &own->reading;
            bool reached_next = own->count > own->count_in_now;
            reading->now.at = reached_next ? reading->now.end : last->record + last->record_bytes;
            if (reached_next)
                reading->next.at = last->record + last->record_bytes;
            own->rows_left -= own->count;
        }
        if (own->rows_left)
            self->active[kept++] = own;
    }
    self->active_count = kept;
}

/* Makes the first `strands` give back what lies beyond the bound, and returns the rows that are left. */
ALWAYS_INLINE size_t trim_strands(vector_path path, slicer *self, size_t strands, bound limit)
{
    size_t used = 0;
    for (size_t i = 0; i < strands; i++) {
        strand *own = self->active[i];
        row *rows = self->options.kernel.rows + own->first;
        own->count = own == limit.owner
                         ? own->count
                         : count_within(path, rows, 0, own->count, limit.key, tie_limit(self, own, limit));
        memmove(self->options.kernel.rows + used, rows, own->count * sizeof *rows);
        own->first = used;
        used += own->count;
    }
    return used;
}

/* Halves the largest of the first `strands`, and returns its new last row as the bound. */
static bound halve_largest(slicer *self, size_t strands)
{
    strand *largest = self->active[0];
    for (size_t i = 1; i < strands; i++)
        largest = self->active[i]->count > largest->count ? self->active[i] : largest;
    largest->count = (largest->count + 1) / 2;
    return (bound){largest, row_key(&self->options.kernel.rows[largest->first + largest->count - 1])};
}

/* Leaves the slice's rows in the kernel, in run order. */
ALWAYS_INLINE status gather(vector_path path, slicer *self, size_t *count, size_t *contributors, error *err)
{
    bound limit = {};
    if (self->rows_left > self->target_rows && self->active_count > 1) {
        if (!self->pilot || !self->pilot->rows_left)
            self->pilot = lowest_strand(path, self);
        self->pilot->first = 0;
        TRY(take_strand(path, self, self->pilot, self->pilot_rows, &limit, self->pilot->reading.now.at, err));
        limit = (bound){self->pilot, row_key(&self->options.kernel.rows[self->pilot->count - 1])};
        self->pilot_rows = self->pilot->count;
    }

    size_t used = 0, most_used = self->options.kernel.capacity - self->target_rows;
    bool is_trimmed = true;
    for (size_t i = 0; i < self->active_count; i++) {
        strand *own = self->active[i];
        const uint8_t *earlier_key = limit.key.data;
        own->first = used;
        TRY(take_strand(path, self, own, own == limit.owner ? self->pilot_rows : self->target_rows, &limit,
                        self->active[size_min(i + 2, self->active_count - 1)]->reading.now.at, err));
        is_trimmed &= limit.key.data == earlier_key;
        for (used += own->count; used > most_used; is_trimmed = true) {
            if (is_trimmed)
                limit = halve_largest(self, i + 1);
            used = trim_strands(path, self, i + 1, limit);
        }
    }
    *count = is_trimmed ? used : trim_strands(path, self, self->active_count, limit);

    *contributors = 0;
    for (size_t i = 0; i < self->active_count; i++)
        *contributors += self->active[i]->count != 0;
    if (limit.owner) {
        self->pilot = self->strands + (limit.owner - self->strands);
        /* One slice is a noisy sample, so go only part of the way. */
        size_t given = self->pilot->count,
               scaled = size_min(given * self->target_rows / size_max(*count, 1), MOST_GROWTH * given);
        self->pilot_rows = size_clamp((given + scaled + 1) / 2, 1, self->target_rows);
    }
    return STATUS_OK;
}
VECTOR_VARIANTS(status, return, gather, (slicer * self, size_t *count, size_t *contributors, error *err),
                self, count, contributors, err);

static status gather_slice(slicer *self, size_t *count, error *err)
{
    for (size_t i = 0; i < self->active_count; i++) {
        cursor *reading = &self->active[i]->reading;
        if (reading->now.at == reading->now.end)
            TRY(cursor_fill(reading, err));
    }
    TRY(gather_variants[self->options.context->path](self, count, &self->contributors, err));
    advance_strands(self);
    return STATUS_OK;
}

status slicer_gather(slicer *self, size_t *count, error *err)
{
    *count = 0;
    if (self->rows_left)
        TRY((self->has_long_rows ? ladder_gather : gather_slice)(self, count, err));
    self->rows_left -= *count;
    return STATUS_OK;
}

row *slicer_sort(slicer *self, size_t count)
{
    return self->contributors > 1 ? sorter_sort(&self->options.kernel, count) : self->options.kernel.rows;
}
