#include "merge/schedule.h"

#include "run/sort.h"

#include <stdlib.h>

enum {
    SAMPLES_PER_TASK = 24,
    /* A cut, its copy, and its share of the sort. */
    SAMPLE_BYTES = 2 * sizeof(merge_cut) + 64,
};

typedef struct fence_range {
    size_t first, end;
    uint64_t start_weight, end_weight;
} fence_range;

static status seek_cut(cursor *reading, size_t run_index, const merge_cut *cut, run_position *position,
                       size_t *fence_index, error *err)
{
    static const uint8_t NO_KEY[SLACK_BYTES];
    if (cut->kind == CUT_END) {
        *position = reading->source->size;
        *fence_index = run_fence_count(reading->source);
        return STATUS_OK;
    }
    run_cut place = cut->kind == CUT_START ? (run_cut){{NO_KEY, 0}, 0} : merge_cut_in_run(cut, run_index);
    return cursor_seek(reading, place, position, fence_index, err);
}

status merge_seek_piece(cursor *reading, size_t run_index, const merge_cut *first, const merge_cut *end,
                        run_piece *piece, error *err)
{
    TRY(seek_cut(reading, run_index, end, &piece->end, &piece->end_fence, err));
    TRY(seek_cut(reading, run_index, first, &piece->first, &piece->first_fence, err));
    cursor_read_ahead_to(reading, piece->end_fence);
    return STATUS_OK;
}

static size_t fences_before(const merge_range *range, size_t run_index, const merge_cut *cut)
{
    const run *source = range->runs[run_index];
    if (cut->kind != CUT_KEY)
        return cut->kind == CUT_START ? 0 : run_fence_count(source);
    return run_fences_before(source, merge_cut_in_run(cut, run_index));
}

static uint64_t weight_before(const run *source, size_t fence_index)
{
    return merge_weight(run_fence_or_end(source, fence_index).before);
}

static fence_range fences_within(const merge_range *range, size_t run_index)
{
    const run *source = range->runs[run_index];
    size_t first = fences_before(range, run_index, &range->first);
    size_t end = size_max(first, fences_before(range, run_index, &range->end));
    return (fence_range){first, end, weight_before(source, first), weight_before(source, end)};
}

void schedule_sample(const merge_range *range, sampling how, buffer *samples)
{
    for (size_t i = 0; i < range->run_count; i++) {
        const run *source = range->runs[i];
        fence_range within = fences_within(range, i);
        /* Runs of like data have like quantiles. A phase of its own for each keeps their samples from
         * bunching. */
        uint64_t phase = (uint64_t)((double)(uint32_t)((how.first_run + i + 1) * 2654435769u) * 0x1p-32 *
                                    (double)how.gap_bytes);
        for (uint64_t weight = within.start_weight + phase; weight < within.end_weight;
             weight += how.gap_bytes) {
            for (size_t high = within.end; high - within.first > 1;) {
                size_t middle = within.first + (high - within.first) / 2;
                if (weight_before(source, middle) <= weight)
                    within.first = middle;
                else
                    high = middle;
            }
            const fence *at = run_fence(source, within.first);
            merge_cut sample = {CUT_KEY, run_fence_key(source, at), how.first_run + i, at->before.rows};
            /* A cut that every fence can be compared with: before all keys that start so. */
            bool is_shortened = how.shortens_keys && sample.key.bytes >= FENCE_KEY_BYTES;
            if (is_shortened || how.keeps_keys_whole)
                sample = (merge_cut){
                    CUT_KEY, {sample.key.data, is_shortened ? FENCE_KEY_BYTES : sample.key.bytes}, 0, 0};
            buffer_append(samples, &sample, sizeof sample);
        }
    }
}

status schedule_sort_cuts(merge_cut *cuts, size_t count, vector_path path, error *err)
{
    uint8_t *memory = malloc(sorter_bytes(count));
    merge_cut *unsorted = malloc(count * sizeof *cuts + 1);
    if (memory && unsorted && count) {
        memcpy(unsorted, cuts, count * sizeof *cuts);
        sorter kernel = sorter_at(memory, count, path);
        for (size_t i = 0; i < count; i++)
            kernel.rows[i] =
                (row){cuts[i].key.data, (const uint8_t *)&unsorted[i], (uint32_t)cuts[i].key.bytes, 0};
        const row *sorted = sorter_sort(&kernel, count);
        for (size_t i = 0; i < count; i++)
            memcpy(&cuts[i], sorted[i].record, sizeof *cuts);
    }
    status result = memory && unsorted ? STATUS_OK : error_no_memory(err);
    free(memory);
    free(unsorted);
    return result;
}

static bool cut_precedes(const merge_cut *a, const merge_cut *b)
{
    if (a->kind != CUT_KEY || b->kind != CUT_KEY)
        return a->kind < b->kind;
    int order = order_compare(VECTOR_PORTABLE, a->key, b->key);
    return order ? order < 0 : a->run != b->run ? a->run < b->run : a->row < b->row;
}

static status add_inner_cuts(schedule *self, const task_sizes *sizes, uint64_t weight, error *err)
{
    const merge_range *range = &self->range;
    size_t most_samples = size_clamp(sizes->sample_limit_bytes / SAMPLE_BYTES, 1, SORTER_MOST_ROWS / 2);
    uint64_t gap = size_max(sizes->least_bytes / SAMPLES_PER_TASK, weight / most_samples) + 1;
    buffer samples = {};
    sampling how = {.gap_bytes = gap, .keeps_keys_whole = sizes->keeps_keys_whole};
    for (size_t i = 0; i < range->run_count; i++)
        how.shortens_keys |= range->runs[i]->disk_bytes != 0;
    schedule_sample(range, how, &samples);
    merge_cut *cuts = BUFFER_ITEMS(&samples, merge_cut);
    size_t count = BUFFER_COUNT(&samples, merge_cut);

    status result = buffer_status(&samples, err);
    if (result == STATUS_OK)
        result = schedule_sort_cuts(cuts, count, range->runs[0]->context->path, err);
    const merge_cut *last = &range->first;
    for (size_t i = 0; result == STATUS_OK;) {
        uint64_t bytes =
            size_clamp((count - i) * gap / (2 * sizes->workers), sizes->least_bytes, sizes->most_bytes);
        i += size_max(1, bytes / gap);
        if (i >= count)
            break;
        if (cut_precedes(last, &cuts[i]) && cut_precedes(&cuts[i], &range->end)) {
            last = &cuts[i];
            buffer_append(&self->cuts, last, sizeof *last);
        }
    }
    buffer_free(&samples);
    return result;
}

status schedule_make(const merge_range *range, const task_sizes *sizes, schedule *made, error *err)
{
    *made = (schedule){.range = *range};
    uint64_t weight = 0;
    for (size_t i = 0; i < range->run_count; i++) {
        fence_range within = fences_within(range, i);
        weight += within.end_weight - within.start_weight;
    }
    buffer_append(&made->cuts, &range->first, sizeof range->first);
    status result = STATUS_OK;
    if (weight > (sizes->workers > 1 ? sizes->least_bytes : sizes->most_bytes))
        result = add_inner_cuts(made, sizes, weight, err);
    buffer_append(&made->cuts, &range->end, sizeof range->end);
    if (result == STATUS_OK)
        result = buffer_status(&made->cuts, err);
    if (result != STATUS_OK)
        schedule_free(made);
    return result;
}

void schedule_free(schedule *self)
{
    buffer_free(&self->cuts);
}
