#include "run/run.h"

#include <stdlib.h>

/* A smaller run gives back its space all at once: each release takes its file's lock from the writer. */
constexpr size_t LEAST_RELEASED_SEGMENTS = 8;
/* Extents are joined in so many temp files at a time. */
constexpr size_t JOINED_FILES = 16;

status run_create(const run_context *context, run **created, error *err)
{
    *created = calloc(1, sizeof **created);
    if (!*created)
        return error_no_memory(err);
    (*created)->context = context;
    return STATUS_OK;
}

/* Extends `joined`, or gives it back and starts anew. */
static void join_released(scratch *temp, scratch_extent *joined, scratch_extent added)
{
    if (joined->bytes && scratch_join(joined, added))
        return;
    if (joined->bytes)
        scratch_release(temp, *joined);
    *joined = added;
}

void run_destroy_all(run *const *runs, size_t count)
{
    const run_context *context = runs[0]->context;
    scratch_extent joined[JOINED_FILES] = {};
    for (run *const *next = runs; next < runs + count; next++) {
        run *self = *next;
        for (size_t i = 0; i < run_stretch_count(self); i++) {
            const stretch *held = run_stretch(self, i);
            if (held->owner)
                pool_give(context->memory, held->owner);
            else
                join_released(context->temp, &joined[held->extent.file % JOINED_FILES], held->extent);
        }
        pool_refund(context->memory, self->index_bytes);
        buffer_free(&self->stretches);
        buffer_free(&self->fences);
        buffer_free(&self->fence_keys);
        free(self);
    }
    for (size_t i = 0; i < JOINED_FILES; i++)
        if (joined[i].bytes)
            scratch_release(context->temp, joined[i]);
}

void run_destroy(run *self)
{
    if (self)
        run_destroy_all(&self, 1);
}

void run_add_fence(run *self, size_t stretch_index, size_t offset, const span *key)
{
    fence added = {.before = self->size,
                   .stretch = (uint32_t)stretch_index,
                   .offset = (uint32_t)offset,
                   .key_at = (uint32_t)self->fence_keys.bytes};
    if (key) {
        added.key_bytes = size_min(key->bytes, FENCE_KEY_BYTES) & (2 * FENCE_KEY_BYTES - 1);
        buffer_append(&self->fence_keys, key->data, added.key_bytes);
    }
    buffer_append(&self->fences, &added, sizeof added);
}

void run_mark_piece(run *self, size_t bin, piece_kind kind)
{
    self->is_binned = true;
    if (self->fences.failed)
        return;
    fence *last = &BUFFER_ITEMS(&self->fences, fence)[run_fence_count(self) - 1];
    last->bin = bin % MOST_BINS;
    last->kind = kind;
}

static void charge_index(run *self)
{
    size_t index_bytes = sizeof *self + self->stretches.capacity + self->fences.capacity +
                         self->fence_keys.capacity + 3 * (size_t)SLACK_BYTES;
    pool_refund(self->context->memory, self->index_bytes);
    pool_charge(self->context->memory, index_bytes);
    self->index_bytes = index_bytes;
}

status run_seal(run *self, error *err)
{
    charge_index(self);
    return self->stretches.failed || self->fences.failed || self->fence_keys.failed ? error_no_memory(err)
                                                                                    : STATUS_OK;
}

status run_append(run *self, run *later, error *err)
{
    for (size_t i = 0; i < run_fence_count(later); i++) {
        fence moved = *run_fence(later, i);
        moved.before.rows += self->size.rows;
        moved.before.record_bytes += self->size.record_bytes;
        moved.stretch += (uint32_t)run_stretch_count(self);
        moved.key_at += (uint32_t)self->fence_keys.bytes;
        buffer_append(&self->fences, &moved, sizeof moved);
    }
    buffer_append(&self->fence_keys, later->fence_keys.data, later->fence_keys.bytes);
    buffer_append(&self->stretches, later->stretches.data, later->stretches.bytes);
    if (!self->stretches.failed)
        later->stretches.bytes = 0;

    self->node = self->size.rows ? self->node : later->node;
    self->size.rows += later->size.rows;
    self->size.record_bytes += later->size.record_bytes;
    self->memory_bytes += later->memory_bytes;
    self->disk_bytes += later->disk_bytes;
    self->largest_entry_bytes = size_max(self->largest_entry_bytes, later->largest_entry_bytes);
    self->largest_segment_bytes = size_max(self->largest_segment_bytes, later->largest_segment_bytes);
    self->largest_bulky_bytes = size_max(self->largest_bulky_bytes, later->largest_bulky_bytes);
    self->largest_piece_bytes = size_max(self->largest_piece_bytes, later->largest_piece_bytes);
    self->most_piece_rows = size_max(self->most_piece_rows, later->most_piece_rows);
    self->is_binned |= later->is_binned;
    run_destroy(later);
    return run_seal(self, err);
}

void run_shrink(run *self)
{
    buffer_shrink(&self->fences);
    buffer_shrink(&self->fence_keys);
    charge_index(self);
}

void run_thin(run *self)
{
    fence *fences = BUFFER_ITEMS(&self->fences, fence);
    size_t kept = 0, key_bytes = 0;
    for (size_t i = 0; i < run_fence_count(self); i++) {
        fence moved = fences[i];
        if (i % 2 && !run_stretch(self, moved.stretch)->data)
            continue;
        if (moved.key_bytes)
            memmove(self->fence_keys.data + key_bytes, self->fence_keys.data + moved.key_at, moved.key_bytes);
        moved.key_at = (uint32_t)key_bytes;
        key_bytes += moved.key_bytes;
        fences[kept++] = moved;
    }
    self->fences.bytes = kept * sizeof *fences;
    self->fence_keys.bytes = key_bytes;
    run_shrink(self);
}

void run_release(const run *self, size_t first_fence, size_t end_fence)
{
    if (first_fence >= end_fence || self->disk_bytes < LEAST_RELEASED_SEGMENTS * self->context->segment_bytes)
        return;
    fence first = *run_fence(self, first_fence);
    fence end = run_fence_or_end(self, end_fence);
    for (size_t i = first.stretch; i < size_min((size_t)end.stretch + 1, run_stretch_count(self)); i++) {
        scratch_extent part = run_stretch(self, i)->extent;
        uint64_t skipped = i == first.stretch ? first.offset : 0;
        part.offset += skipped;
        part.bytes = (i == end.stretch ? end.offset : part.bytes) - skipped;
        if (!run_stretch(self, i)->data && part.bytes)
            scratch_release_part(self->context->temp, part);
    }
}

status run_list_add(run_list *self, run *added, error *err)
{
    if (added && added->size.rows)
        buffer_append(&self->items, &added, sizeof added);
    if (added && (!added->size.rows || self->items.failed))
        run_destroy(added);
    return buffer_status(&self->items, err);
}

status run_list_insert(run_list *self, size_t place, run_list *added, error *err)
{
    size_t count = run_list_count(added);
    if (!count)
        return STATUS_OK;
    if (!buffer_reserve(&self->items, added->items.bytes))
        return error_no_memory(err);
    run **at = run_list_runs(self) + place;
    memmove(at + count, at, (run_list_count(self) - place) * sizeof *at);
    memcpy(at, run_list_runs(added), count * sizeof *at);
    self->items.bytes += added->items.bytes;
    added->items.bytes = 0;
    return STATUS_OK;
}

void run_list_replace(run_list *self, size_t first, size_t count, run *merged)
{
    run **runs = run_list_runs(self);
    size_t later = run_list_count(self) - first - count;
    size_t end = first;
    if (merged)
        runs[end++] = merged;
    memmove(runs + end, runs + first + count, later * sizeof *runs);
    self->items.bytes = (end + later) * sizeof *runs;
}

void run_list_clear(run_list *self)
{
    for (size_t i = 0; i < run_list_count(self); i++)
        run_destroy(run_list_runs(self)[i]);
    buffer_free(&self->items);
}
