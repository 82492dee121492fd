#include "merge/schedule.h"

#include "run/sort.h"

/* The largest tasks may have to fit a buffer; the smallest only even out the end. */
constexpr size_t SAMPLES_PER_TASK = 24;
constexpr size_t SAMPLES_PER_LEAST_TASK = 6;
constexpr size_t COMPARISONS_PER_SEEK = 16;
/* A cut, its copy, and its part of the sort. */
constexpr size_t SAMPLE_BYTES = 2 * sizeof(merge_cut) + 64;

/* The last fence with at most that weight before it. Fences are about evenly spaced, so one step of
 * interpolation lands near it, and the search widens from there. */
static const fence *fence_at_weight(const run *source, uint64_t weight)
{
    size_t count = run_fence_count(source);
    size_t low =
        size_min((size_t)((double)weight / (double)merge_weight(source->size) * (double)count), count - 1);
    size_t high = low + 1;
    for (size_t step = 1; merge_weight(run_fence(source, low)->before) > weight; step *= 2) {
        high = low;
        low -= size_min(step, low);
    }
    for (size_t step = 1; high < count && merge_weight(run_fence(source, high)->before) <= weight;
         step *= 2) {
        low = high;
        high = size_min(high + step, count);
    }
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(merge_weight(run_fence(source, middle)->before) <= weight ? &low : &high) = middle;
    }
    return run_fence(source, low);
}

void schedule_sample(const merge_range *range, sampling how, buffer *samples)
{
    for (size_t i = 0; i < range->run_count; i++) {
        const run *source = range->runs[i];
        /* Runs of like data have like quantiles. A phase of its own for each keeps their samples from
         * bunching. */
        double phase = (double)(uint32_t)((how.first_run + i + 1) * 2654435769u) * 0x1p-32;
        for (uint64_t weight = (uint64_t)(phase * (double)how.gap_bytes); weight < merge_weight(source->size);
             weight += how.gap_bytes) {
            const fence *at = fence_at_weight(source, weight);
            merge_cut sample = {CUT_KEY, run_fence_key(source, at), how.first_run + i, at->before.rows};
            /* A cut that every fence can be compared with: before all keys that start so. */
            bool is_shortened = sample.key.bytes >= how.most_key_bytes;
            if (is_shortened || how.keeps_keys_whole)
                sample = (merge_cut){
                    CUT_KEY, {sample.key.data, is_shortened ? how.most_key_bytes : sample.key.bytes}, 0, 0};
            buffer_append(samples, &sample, sizeof sample);
        }
    }
}

status schedule_sort_cuts(merge_cut *cuts, size_t count, vector_path path, error *err)
{
    if (!count)
        return STATUS_OK;
    SCOPED_HEAP uint8_t *memory = malloc(sorter_bytes(count));
    SCOPED_HEAP merge_cut *unsorted = malloc(count * sizeof *cuts);
    if (!memory || !unsorted)
        return error_no_memory(err);
    memcpy(unsorted, cuts, count * sizeof *cuts);
    sorter kernel = sorter_at(memory, count, path);
    for (size_t i = 0; i < count; i++)
        kernel.rows[i] =
            (row){cuts[i].key.data, (const uint8_t *)&unsorted[i], (uint32_t)cuts[i].key.bytes, 0};
    const row *sorted = sorter_sort(&kernel, count);
    for (size_t i = 0; i < count; i++)
        memcpy(&cuts[i], sorted[i].record, sizeof *cuts);
    return STATUS_OK;
}

uint64_t task_sizes_next(const task_sizes *self, uint64_t left_bytes)
{
    return size_clamp(left_bytes / (2 * self->workers), self->least_bytes, self->most_bytes);
}

static status sample_range(const merge_range *range, const task_sizes *sizes, uint64_t *gap_bytes,
                           buffer *samples, error *err)
{
    uint64_t weight = merge_weight(merge_range_size(range));
    if (weight <= (sizes->workers > 1 ? sizes->least_bytes : sizes->most_bytes))
        return STATUS_OK;
    size_t most_samples = size_clamp(sizes->sample_limit_bytes / SAMPLE_BYTES, 1, SORTER_MOST_ROWS / 2);
    uint64_t wanted_bytes =
        size_min(sizes->least_bytes / SAMPLES_PER_LEAST_TASK, sizes->most_bytes / SAMPLES_PER_TASK);
    *gap_bytes = size_max(wanted_bytes, weight / most_samples) + 1;
    /* Comparing a cut with all runs should cost no more than its task. */
    sampling how = {.gap_bytes = *gap_bytes,
                    .keeps_keys_whole = sizes->keeps_keys_whole,
                    .most_key_bytes = size_max(sizes->least_bytes / COMPARISONS_PER_SEEK / range->run_count,
                                               FENCE_KEY_BYTES)};
    for (size_t i = 0; i < range->run_count; i++)
        how.most_key_bytes = range->runs[i]->disk_bytes ? FENCE_KEY_BYTES : how.most_key_bytes;
    schedule_sample(range, how, samples);
    TRY(buffer_status(samples, err));
    return schedule_sort_cuts(BUFFER_ITEMS(samples, merge_cut), BUFFER_COUNT(samples, merge_cut),
                              range->runs[0]->context->path, err);
}

/* Adds the tasks of the part from `start` to `end`, and moves `next` past the samples that lie in it. */
static void add_part(schedule *self, const task_sizes *sizes, const buffer *samples, uint64_t gap_bytes,
                     const merge_cut *start, const merge_cut *end, size_t *next)
{
    const merge_cut *cuts = BUFFER_ITEMS(samples, merge_cut);
    size_t count = BUFFER_COUNT(samples, merge_cut), first_task = BUFFER_COUNT(&self->cuts, merge_cut);
    buffer_append(&self->first_tasks, &first_task, sizeof first_task);
    buffer_append(&self->cuts, start, sizeof *start);
    size_t at = *next;
    merge_cut last = *start;
    while (*next < count && merge_cut_precedes(&cuts[*next], end))
        ++*next;
    for (;;) {
        uint64_t bytes = task_sizes_next(sizes, (count - at) * gap_bytes);
        size_t tasks = BUFFER_COUNT(&self->cuts, merge_cut);
        if (sizes->staggers && tasks < sizes->workers)
            bytes = bytes * tasks / sizes->workers;
        at += size_max(1, bytes / gap_bytes);
        if (at >= *next)
            return;
        merge_cut cut = cuts[at];
        if (sizes->binning) {
            merge_cut edge = {.kind = CUT_KEY,
                              .key = sizes->binning->edges[bins_find(sizes->binning, cut.key)]};
            bool is_in_piece = cut.key.data == edge.key.data;
            cut = is_in_piece || merge_cut_precedes(&last, &edge) ? edge : cut;
        }
        if (merge_cut_precedes(&last, &cut)) {
            last = cut;
            buffer_append(&self->cuts, &cut, sizeof cut);
        }
    }
}

status schedule_make(const merge_range *range, const task_sizes *sizes, schedule_parts parts, schedule *made,
                     error *err)
{
    static const merge_cut START = {.kind = CUT_START}, END = {.kind = CUT_END};
    *made = (schedule){.range = *range};
    SCOPED_BUFFER samples = {};
    uint64_t gap_bytes = 1;
    TRY(sample_range(range, sizes, &gap_bytes, &samples, err));
    for (size_t part = 0, next = 0; part <= parts.count; part++)
        add_part(made, sizes, &samples, gap_bytes, part ? &parts.starts[part - 1] : &START,
                 part < parts.count ? &parts.starts[part] : &END, &next);
    size_t tasks = BUFFER_COUNT(&made->cuts, merge_cut);
    buffer_append(&made->first_tasks, &tasks, sizeof tasks);
    buffer_append(&made->cuts, &END, sizeof END);
    return made->cuts.failed || made->first_tasks.failed ? error_no_memory(err) : STATUS_OK;
}

size_t schedule_part_of(const schedule *self, size_t task)
{
    size_t low = 0;
    for (size_t high = schedule_part_count(self); high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(schedule_first_task(self, middle) <= task ? &low : &high) = middle;
    }
    return low;
}

void schedule_free(schedule *self)
{
    buffer_free(&self->cuts);
    buffer_free(&self->first_tasks);
}
