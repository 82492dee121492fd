#include "merge/walker.h"

constexpr size_t CACHE_LINE_BYTES = 64;
/* Of the runs ahead, the pieces of the first are fetched, and the fences of the second. */
constexpr size_t PIECE_AHEAD = 3;
constexpr size_t FENCE_AHEAD = 8;
constexpr size_t MOST_FETCHED_BYTES = 4 * KIB;
/* Bins are taken together up to this part of a slice, which stays in a core's own cache. */
constexpr size_t SLICE_DIVISOR = 4;

const bins *walker_bins(const merge_range *range)
{
    const bins *found = nullptr;
    for (size_t i = 0; i < range->run_count; i++) {
        if (range->runs[i]->disk_bytes && !range->runs[i]->is_binned)
            return nullptr;
        found = range->runs[i]->is_binned ? range->runs[i]->context->binning : found;
    }
    return found;
}

void walker_open(walker *self, const merge_range *range, uint8_t *unpacked)
{
    self->binning = walker_bins(range);
    self->unpacked = unpacked;
    if (!self->binning)
        return;
    uint64_t bin_bytes = merge_weight(merge_range_size(range)) / self->binning->count;
    self->usual_stride = size_clamp(self->slices.options.slice_bytes / (SLICE_DIVISOR * bin_bytes + 1), 1,
                                    self->binning->count);
    /* Each bin clips a text of its own. */
    self->usual_stride = self->binning->clipped_bytes ? 1 : self->usual_stride;
    /* A cursor has room for little more than one piece. */
    for (size_t i = 0; i < range->run_count; i++)
        self->usual_stride = range->runs[i]->disk_bytes ? 1 : self->usual_stride;
}

static merge_cut cut_at(const walker *self, size_t bin)
{
    return bin == self->binning->count ? (merge_cut){.kind = CUT_END}
                                       : (merge_cut){.kind = CUT_KEY, .key = self->binning->edges[bin]};
}

static size_t bin_of(const walker *self, const merge_cut *cut)
{
    return cut->kind == CUT_KEY   ? bins_find(self->binning, cut->key)
           : cut->kind == CUT_END ? self->binning->count
                                  : 0;
}

/* A leg from `first` to the end of the present bin, or of the task. */
static status start_leg(walker *self, merge_cut first, error *err)
{
    self->is_in_leg = true;
    self->is_last_leg = self->bin++ >= self->end_bin;
    merge_cut end = self->is_last_leg ? self->end : cut_at(self, self->bin);
    return slicer_seek(&self->slices, &first, &end, &(run_position){}, &(run_position){}, err);
}

status walker_seek(walker *self, const merge_cut *first, const merge_cut *end, walker_demands demands,
                   run_position *before, run_position *size, error *err)
{
    TRY(slicer_seek(&self->slices, first, end, before, size, err));
    slicer_note_task(&self->slices);
    self->stride = demands.takes_bins ? 1 : self->usual_stride;
    self->restores = !demands.takes_clipped;
    self->is_in_leg = self->is_last_leg = !self->binning || !size->rows;
    if (self->is_in_leg)
        return STATUS_OK;
    self->end = *end;
    self->bin = bin_of(self, first);
    self->end_bin = bin_of(self, end);
    merge_cut edge = cut_at(self, self->bin);
    return merge_cut_precedes(&edge, first) ? start_leg(self, *first, err) : STATUS_OK;
}

static void unpack_items(walker *self)
{
    const slicer_options *options = &self->slices.options;
    if (!self->item_count)
        return;
    self->unpacked_end = entries_unpack(options->context, options->kernel.items, self->item_count,
                                        options->kernel.rows + self->row_count, self->unpacked_end);
    self->row_count += self->item_count;
    self->item_count = 0;
}

/* Once one piece of a bin is clipped, all its rows must be. */
static void start_clipping(walker *self)
{
    row *rows = self->slices.options.kernel.rows;
    for (size_t i = 0; !self->is_clipped && i < self->row_count; i++)
        rows[i] = row_clipped(rows[i], self->binning->clipped_bytes[self->bin]);
    self->is_clipped = true;
}

/* The fence of a binned run's first piece in that bin or a later one. A seek may have stopped behind a sorted
 * piece's last fence. */
static size_t fence_from(const run *source, size_t index, size_t bin)
{
    while (index < run_fence_count(source) && run_fence(source, index)->bin < bin)
        index++;
    return index;
}

static void fetch_piece(const strand *own, size_t stride)
{
    const run *source = own->reading.source;
    if (!source->is_binned || source->disk_bytes || own->first_fence >= run_fence_count(source))
        return;
    const fence *first = run_fence(source, own->first_fence);
    fence end = run_fence_or_end(source, own->first_fence + stride);
    const uint8_t *data = run_piece_data(source, first);
    size_t bytes =
        size_min(end.stretch == first->stretch ? end.offset - first->offset : KIB, MOST_FETCHED_BYTES);
    for (size_t at = 0; at < bytes + CACHE_LINE_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch(data + at, 0, 2);
}

/* These two take a run's rows before `end_bin`. They tell whether those fitted the kernel. */

static status take_pieces(walker *self, strand *own, size_t end_bin, bool *fits, error *err)
{
    const slicer_options *options = &self->slices.options;
    const run *source = own->reading.source;
    const entry_layout layout = options->context->layout;
    size_t index = fence_from(source, own->first_fence, self->bin), used_bytes = 0;
    for (; index < run_fence_count(source) && run_fence(source, index)->bin < end_bin; index++) {
        const fence *first = run_fence(source, index);
        run_position end = run_fence_or_end(source, index + 1).before;
        size_t count = end.rows - first->before.rows;
        bool has_room = self->row_count + self->item_count + count <= options->kernel.capacity;
        self->record_bytes += end.record_bytes - first->before.record_bytes;
        const uint8_t *at = nullptr;
        if (has_room && source->disk_bytes)
            TRY(cursor_read_piece(&own->reading, index, &used_bytes, &at, err));
        else if (has_room)
            at = run_piece_data(source, first);
        *fits = at != nullptr;
        if (!at)
            return STATUS_OK;
        if (first->kind == PIECE_PACKED) {
            memcpy(options->kernel.items + self->item_count, at, count * sizeof(uint64_t));
            self->item_count += count;
            continue;
        }
        unpack_items(self);
        row *rows = options->kernel.rows + self->row_count;
        for (size_t i = 0; i < count; i++)
            at = entry_read(layout, at, &rows[i]);
        if (first->kind == PIECE_CLIPPED)
            start_clipping(self);
        for (size_t i = 0; self->is_clipped && first->kind != PIECE_CLIPPED && i < count; i++)
            rows[i] = row_clipped(rows[i], self->binning->clipped_bytes[self->bin]);
        self->row_count += count;
    }
    own->first_fence = index;
    return STATUS_OK;
}

static status take_sorted(walker *self, strand *own, size_t end_bin, bool *fits, error *err)
{
    const slicer_options *options = &self->slices.options;
    merge_cut end = cut_at(self, end_bin);
    for (*fits = true; own->rows_left; own->rows_left--) {
        view *shown = &own->reading.now;
        if (shown->at == shown->end)
            TRY(cursor_fill(&own->reading, err));
        row next;
        const uint8_t *after = entry_read(options->context->layout, shown->at, &next);
        if (end.kind == CUT_KEY && order_compare(VECTOR_PORTABLE, row_key(&next), end.key) >= 0)
            break;
        unpack_items(self);
        *fits = self->row_count < options->kernel.capacity;
        if (!*fits)
            break;
        self->record_bytes += next.record_bytes;
        options->kernel.rows[self->row_count++] =
            self->is_clipped ? row_clipped(next, self->binning->clipped_bytes[self->bin]) : next;
        shown->at = after;
    }
    return STATUS_OK;
}

static status take_bins(walker *self, size_t end_bin, bool *fits, error *err)
{
    strand **active = self->slices.active;
    size_t count = self->slices.active_count;
    self->row_count = self->item_count = self->record_bytes = 0;
    self->is_clipped = false;
    self->unpacked_end = self->unpacked;
    *fits = true;
    for (size_t i = 0; i < count && *fits; i++) {
        const strand *later = active[size_min(i + FENCE_AHEAD, count - 1)];
        __builtin_prefetch(run_fence(later->reading.source, later->first_fence) + 1);
        if (i + PIECE_AHEAD < count)
            fetch_piece(active[i + PIECE_AHEAD], end_bin - self->bin);
        TRY((active[i]->reading.source->is_binned ? take_pieces : take_sorted)(self, active[i], end_bin, fits,
                                                                               err));
    }
    if (self->is_clipped && self->restores)
        *fits &= self->record_bytes <= self->slices.options.kernel.capacity * UNPACKED_BYTES;
    return STATUS_OK;
}

/* Takes the next whole bins, which may be empty, or else starts a leg. */
static status go_on(walker *self, size_t *count, error *err)
{
    size_t stride = size_min(self->stride, self->end_bin - self->bin);
    bool fits = false;
    if (stride)
        TRY(take_bins(self, self->bin + stride, &fits, err));
    if (fits) {
        self->shared_bytes = bins_shared_bytes(self->binning, self->bin, self->bin + stride);
        self->bin += stride;
        *count = self->row_count + self->item_count;
        return STATUS_OK;
    }
    merge_cut edge = cut_at(self, self->bin);
    if (stride || merge_cut_precedes(&edge, &self->end))
        return start_leg(self, edge, err);
    self->is_in_leg = self->is_last_leg = true;
    slicer_stop(&self->slices);
    return STATUS_OK;
}

bool walker_count_next(const walker *self, size_t *count)
{
    if (self->is_in_leg || self->bin >= self->end_bin)
        return false;
    size_t end_bin = size_min(self->bin + self->stride, self->end_bin);
    *count = 0;
    for (size_t i = 0; i < self->slices.active_count; i++) {
        const strand *own = self->slices.active[i];
        const run *source = own->reading.source;
        if (!source->is_binned)
            return false;
        size_t first = fence_from(source, own->first_fence, self->bin),
               end = fence_from(source, first, end_bin);
        *count += run_fence_or_end(source, end).before.rows - run_fence_or_end(source, first).before.rows;
    }
    return true;
}

void walker_pass_next(walker *self)
{
    self->bin = size_min(self->bin + self->stride, self->end_bin);
    for (size_t i = 0; i < self->slices.active_count; i++) {
        strand *own = self->slices.active[i];
        own->first_fence = fence_from(own->reading.source, own->first_fence, self->bin);
    }
}

status walker_gather(walker *self, size_t *count, error *err)
{
    for (*count = 0; !*count;) {
        if (!self->is_in_leg) {
            TRY(go_on(self, count, err));
            continue;
        }
        TRY(slicer_gather(&self->slices, count, err));
        if (*count || self->is_last_leg)
            break;
        self->is_in_leg = false;
        merge_cut edge = cut_at(self, self->bin);
        TRY(slicer_seek(&self->slices, &edge, &self->end, &(run_position){}, &(run_position){}, err));
    }
    return STATUS_OK;
}

static row *restore_if_needed(walker *self, row *rows)
{
    if (self->is_clipped && self->restores) {
        entries_restore(self->slices.options.context, walker_last_bin(self), false, rows, self->row_count,
                        self->unpacked);
        self->is_clipped = false;
    }
    return rows;
}

const sorter *walker_whole_bin(walker *self)
{
    if (self->is_in_leg)
        return nullptr;
    unpack_items(self);
    restore_if_needed(self, self->slices.options.kernel.rows);
    return &self->slices.options.kernel;
}

row *walker_sort(walker *self, size_t count, bool needs_keys)
{
    const slicer_options *options = &self->slices.options;
    const sorter *kernel = &options->kernel;
    if (self->is_in_leg)
        return slicer_sort(&self->slices, count);
    if (self->row_count) {
        unpack_items(self);
        size_t shared_bytes = self->shared_bytes - walker_clipped_text(self).bytes;
        return restore_if_needed(self, sorter_sort_behind(kernel, count, shared_bytes));
    }
    sorter_sort_items(kernel, count);
    const key_packing *packing = &options->context->packing;
    key_unpack_records(packing, kernel->path, kernel->items, count, (packed_spacing){.has_leads = needs_keys},
                       kernel->rows, self->unpacked);
    if (needs_keys)
        key_unpack_keys(packing, kernel->path, kernel->rows, count);
    return kernel->rows;
}
