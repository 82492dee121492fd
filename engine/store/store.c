#include "engine/store/store.h"

#include <stdlib.h>

#define FREE_CHECK_SECONDS 0.05
/* lz4 packs faster than this on each worker, so below it compression saves time. */
#define SLOW_DISK_BYTES_PER_SECOND 100e6
constexpr size_t LEAST_TIMED_BYTES = 64 * MIB;
constexpr size_t COMPACTION_BYTES = 2 * GIB;
/* Runs against input, until some have been measured. Where they are larger, keys are not spilled. */
#define USUAL_EXPANSION 1.25

enum {
    LEAST_DISK_RUNS = 256,
    LEAST_MERGED_RUNS = 16,
    /* Of the pool: the most for fences on disk, and the least that is worth spilling. */
    INDEX_SHARE = 16,
    LEAST_SPILL_SHARE = 16,
};

static size_t watermark_bytes(const store *self)
{
    /* Blocks that are being sorted still need their place. One that finds none goes to disk by itself. */
    size_t in_flight =
        self->sizes->workers * (self->sizes->partition.block_bytes / 2 * 3) + self->sizes->region_bytes;
    return self->sizes->pool_bytes - size_min(in_flight, self->sizes->pool_bytes / 2);
}

status store_open(store *self, const store_options *options, error *err)
{
    const plan *wanted = options->wanted;
    const sizing *sizes = options->sizes;
    *self = (store){
        .wanted = wanted,
        .sizes = sizes,
        .input_bytes = options->input_bytes,
        .context = {.layout = {wanted->style.tail == TAIL_LINE ? UINT32_MAX : 0,
                               wanted->prune.groups.note.present},
                    .path = wanted->reading.path,
                    .temp = options->temp,
                    .counts = options->counts,
                    .compression = wanted->limits.compression,
                    .segment_bytes = sizes->segment_bytes,
                    .write_bytes = sizes->write_bytes,
                    .memory_fence_bytes = sizes->memory_fence_bytes,
                    .disk_fence_bytes = sizes->disk_fence_bytes},
        .writers = calloc(sizes->workers, sizeof(run_writer *)),
    };
    self->compaction_bytes =
        pruning_is_set(&wanted->prune) ? size_min(COMPACTION_BYTES, watermark_bytes(self) / 2) : SIZE_MAX;
    if (!self->writers)
        return error_no_memory(err);
    pool_options memory = {options->workers, options->pages, sizes->pool_bytes, sizes->region_bytes,
                           sizes->huge_pages};
    TRY(pool_create(&memory, &self->context.memory, err));
    for (size_t i = 0; i < sizes->workers; i++)
        TRY(run_writer_create(&self->context, i, team_node_of(options->workers, i), &self->writers[i], err));
    if (!wanted->function.compute && !settings_has(wanted->given, OPTION_CHECKPOINT) &&
        rekey_is_possible(&wanted->style, &wanted->prune.groups.note)) {
        TRY(rekeyer_create(options->records, wanted->keys, &wanted->style, sizes->workers, &self->rekeying,
                           err));
        self->context.rekeying = rekeyer_hook(self->rekeying);
    }
    merger_options merging = {&self->context,    options->workers,    self->writers,
                              wanted->prune,     sizes->slice_bytes,  sizes->slice_rows,
                              sizes->task_bytes, sizes->sample_bytes, options->stop};
    return merger_create(&merging, &self->merging, err);
}

void store_close(store *self)
{
    run_list_clear(&self->runs);
    merger_destroy(self->merging);
    rekeyer_destroy(self->rekeying);
    for (size_t i = 0; self->writers && i < self->sizes->workers; i++)
        run_writer_destroy(self->writers[i]);
    free(self->writers);
    pool_destroy(self->context.memory);
    *self = (store){};
}

static uint64_t held_records(const store *self)
{
    return self->context.counts->records_in - self->spilled_records;
}

static bool has_enough_rows(const store *self, size_t runs)
{
    return self->wanted->limits.run_rows && held_records(self) >= self->wanted->limits.run_rows * runs;
}

bool store_is_full(store *self, size_t worker)
{
    const plan_limits *limits = &self->wanted->limits;
    size_t used_bytes = pool_used_bytes(self->context.memory);
    if (self->wanted->check == CHECK_WHOLE)
        return false;
    if (limits->spill == SPILL_NEVER)
        return used_bytes >= self->compaction_bytes;
    if (worker == 0 && used_bytes && system_seconds() > self->next_free_check_seconds) {
        self->is_host_short =
            self->next_free_check_seconds > 0 || settings_has(self->wanted->given, OPTION_MIN_FREE)
                ? limits_free_bytes("") < limits->min_free_bytes
                : false;
        self->next_free_check_seconds = system_seconds() + FREE_CHECK_SECONDS;
    }
    return used_bytes >= size_min(watermark_bytes(self), self->compaction_bytes) || self->is_host_short ||
           has_enough_rows(self, self->sizes->workers) ||
           (self->batch_bytes &&
            self->context.counts->bytes_read - self->phase_start_bytes >= self->batch_bytes);
}

static size_t free_bytes(const store *self)
{
    return self->sizes->pool_bytes - size_min(pool_used_bytes(self->context.memory), self->sizes->pool_bytes);
}

static uint64_t stored_bytes(const run *held)
{
    return held->memory_bytes + held->disk_bytes;
}

/* Entries against their records, by the runs in memory. */
static double expansion(const store *self)
{
    uint64_t entry_bytes = 0, record_bytes = 0;
    for (size_t i = 0; i < run_list_count(&self->runs); i++) {
        const run *held = run_list_runs(&self->runs)[i];
        entry_bytes += held->disk_bytes ? 0 : held->memory_bytes;
        record_bytes += held->disk_bytes ? 0 : held->size.record_bytes;
    }
    return record_bytes ? (double)entry_bytes / (double)record_bytes : USUAL_EXPANSION;
}

/* The size of the runs that the whole input should make, in memory or on disk; 0 if it is unknown. */
static uint64_t expected_run_bytes(const store *self, bool on_disk)
{
    if (self->input_bytes == SOURCE_SIZE_UNKNOWN)
        return 0;
    return (uint64_t)((double)self->input_bytes *
                      (on_disk && self->context.drops_keys ? 1 : expansion(self)));
}

uint64_t store_expected_scratch_bytes(const store *self)
{
    const plan_limits *limits = &self->wanted->limits;
    bool spills = limits->spill == SPILL_ALWAYS || limits->run_rows ||
                  expected_run_bytes(self, false) > watermark_bytes(self);
    return spills && limits->spill != SPILL_NEVER && self->wanted->check != CHECK_WHOLE
               ? expected_run_bytes(self, true)
               : 0;
}

static status merge_runs(store *self, size_t first, size_t count, run_place place, error *err)
{
    merge_range range = merge_range_whole(run_list_runs(&self->runs) + first, count);
    run *merged = nullptr;
    TRY(merge_to_run(self->merging, &range, place, &merged, err));
    self->context.counts->runs_spilled += merged->disk_bytes != 0;
    run_list_replace(&self->runs, first, count, merged);
    return STATUS_OK;
}

/* `--compress-temp auto` only ever turns compression up. */
static void choose_compression(store *self, uint64_t written_bytes)
{
    double disk_seconds = 0;
    for (size_t i = 0; i < self->sizes->workers; i++)
        disk_seconds += run_writer_take_disk_seconds(self->writers[i]);
    self->context.drops_keys |= self->rekeying && expansion(self) > USUAL_EXPANSION;
    if (!self->wanted->limits.compresses_auto)
        return;
    /* Workers that wait for a CPU would make any disk look slow. */
    double crowding = (double)size_divide_up(self->sizes->workers, self->wanted->limits.host.cpus);
    bool is_slow = written_bytes >= LEAST_TIMED_BYTES &&
                   (double)written_bytes * crowding < SLOW_DISK_BYTES_PER_SECOND * disk_seconds;
    uint64_t needed_bytes = self->input_bytes == SOURCE_SIZE_UNKNOWN
                                ? self->context.counts->bytes_spilled + self->sizes->pool_bytes
                                : expected_run_bytes(self, true);
    uint64_t room_bytes = self->context.counts->bytes_spilled + scratch_free_bytes(self->context.temp);
    codec wanted = needed_bytes > room_bytes / 2 * 3               ? CODEC_ZSTD
                   : is_slow || needed_bytes > room_bytes / 10 * 9 ? CODEC_LZ4
                                                                   : CODEC_NONE;
    if (wanted > self->context.compression)
        self->context.compression = wanted;
}

/* How many runs from `first` on make one spilled run. It takes runs on disk along only if `rewrites`. */
static size_t batch_length(const store *self, size_t first, uint64_t wanted_bytes, bool rewrites)
{
    run *const *runs = run_list_runs(&self->runs) + first;
    size_t most = size_min(run_list_count(&self->runs) - first, merger_most_runs(self->sizes->slice_rows));
    uint64_t most_rows =
        self->wanted->limits.run_rows && !rewrites ? self->wanted->limits.run_rows : UINT64_MAX;
    uint64_t rows = runs[0]->size.rows, bytes = runs[0]->memory_bytes;
    size_t count = 1, extra_bytes = merger_extra_bytes(runs, 1);
    for (; count < most && bytes < wanted_bytes && rows + runs[count]->size.rows <= most_rows; count++) {
        if (runs[count]->disk_bytes || runs[0]->disk_bytes) {
            extra_bytes += merger_extra_bytes(runs + count, 1);
            if (!rewrites || extra_bytes > free_bytes(self))
                break;
        }
        rows += runs[count]->size.rows;
        bytes += runs[count]->memory_bytes;
    }
    return count;
}

/* Spills the oldest runs, from `first` on, until `wanted_bytes` of memory are free. */
static status spill(store *self, size_t first, uint64_t wanted_bytes, bool rewrites, error *err)
{
    uint64_t earlier_bytes = self->context.counts->bytes_spilled;
    if (!earlier_bytes)
        choose_compression(self, 0);
    while (wanted_bytes && first < run_list_count(&self->runs)) {
        run *const *runs = run_list_runs(&self->runs);
        if (!rewrites && !runs[first]->memory_bytes) {
            first++;
            continue;
        }
        size_t count = batch_length(self, first, wanted_bytes, rewrites),
               later = run_list_count(&self->runs) - first - count;
        for (size_t i = first; i < first + count; i++)
            wanted_bytes -= size_min(wanted_bytes, runs[i]->memory_bytes);
        TRY(merge_runs(self, first, count, PLACE_DISK, err));
        first = run_list_count(&self->runs) - later;
    }
    if (self->context.counts->bytes_spilled - earlier_bytes >= MIB)
        choose_compression(self, self->context.counts->bytes_spilled - earlier_bytes);
    if (self->is_host_short)
        pool_trim(self->context.memory);
    self->is_host_short = false;
    self->spilled_records = self->context.counts->records_in;
    self->phase_start_bytes = self->context.counts->bytes_read;
    return STATUS_OK;
}

status store_spill_from(store *self, size_t first, error *err)
{
    return spill(self, first, UINT64_MAX, true, err);
}

/* Half of the workers in one pass are quicker than all of them in two. */
static bool can_merge(const store *self, run *const *runs, size_t count, size_t spare_bytes)
{
    return count <= merger_most_runs(self->sizes->slice_rows) &&
           merger_extra_bytes(runs, count) * size_divide_up(self->sizes->workers, 2) + spare_bytes <=
               free_bytes(self);
}

/* Merges the cheapest neighbours, at most `most` of them. */
static status merge_cheapest(store *self, size_t most, run_place place, error *err)
{
    run *const *runs = run_list_runs(&self->runs);
    size_t total = run_list_count(&self->runs), count = size_clamp(most, 2, total);
    for (;; count -= size_divide_up(count, 8)) {
        size_t best = 0;
        uint64_t bytes = 0, best_bytes = UINT64_MAX;
        for (size_t i = 0; i < total; i++) {
            bytes += stored_bytes(runs[i]) - (i >= count ? stored_bytes(runs[i - count]) : 0);
            if (i + 1 >= count && bytes < best_bytes) {
                best = i + 1 - count;
                best_bytes = bytes;
            }
        }
        if (count == 2 || can_merge(self, runs + best, count, 0))
            return merge_runs(self, best, count, place, err);
    }
}

status store_reduce(store *self, size_t most_runs, error *err)
{
    for (size_t count; (count = run_list_count(&self->runs)) > most_runs;)
        TRY(merge_cheapest(
            self,
            size_min(count - most_runs + 1, size_clamp(2 * count / size_max(most_runs, 1), LEAST_MERGED_RUNS,
                                                       merger_most_runs(self->sizes->slice_rows))),
            store_place(self), err));
    return STATUS_OK;
}

status store_tidy(store *self, error *err)
{
    size_t most_runs = merger_most_runs(self->sizes->slice_rows);
    for (;;) {
        size_t disk_runs = 0, fence_bytes = 0;
        for (size_t i = 0; i < run_list_count(&self->runs); i++) {
            const run *held = run_list_runs(&self->runs)[i];
            disk_runs += held->disk_bytes != 0;
            if (!held->memory_bytes && run_fence_count(held) > 1)
                fence_bytes += held->fences.bytes + held->fence_keys.bytes;
        }
        if (fence_bytes > self->sizes->pool_bytes / INDEX_SHARE) {
            for (size_t i = 0; i < run_list_count(&self->runs); i++)
                run_thin(run_list_runs(&self->runs)[i]);
            self->context.disk_fence_bytes =
                2 * size_max(self->context.disk_fence_bytes, self->context.segment_bytes);
        } else if (disk_runs > size_max(LEAST_DISK_RUNS, 2 * most_runs)) {
            TRY(merge_cheapest(self, most_runs, PLACE_DISK, err));
        } else {
            return STATUS_OK;
        }
    }
}

/* Merges the runs in memory, which pruning shrinks. Once that stops paying, spilling takes over. */
static status compact(store *self, error *err)
{
    size_t before_bytes = pool_used_bytes(self->context.memory);
    for (size_t first = 0; first < run_list_count(&self->runs); first++) {
        size_t count = batch_length(self, first, UINT64_MAX, false);
        if (count > 1)
            TRY(merge_runs(self, first, count, store_place(self), err));
    }
    if (pool_used_bytes(self->context.memory) > before_bytes / 4 * 3)
        self->compaction_bytes = SIZE_MAX;
    return STATUS_OK;
}

status store_relieve(store *self, error *err)
{
    size_t used_bytes = pool_used_bytes(self->context.memory);
    bool is_forced = self->is_host_short || has_enough_rows(self, self->sizes->workers);
    if (!is_forced && used_bytes >= self->compaction_bytes)
        return compact(self, err);
    if (!is_forced && used_bytes < watermark_bytes(self))
        return STATUS_OK;

    /* If the rest of the input will then fit, spill only part: what fits stays in memory. */
    uint64_t wanted_bytes = UINT64_MAX, read_bytes = self->context.counts->bytes_read;
    if (!is_forced && self->input_bytes != SOURCE_SIZE_UNKNOWN && self->input_bytes >= read_bytes) {
        double left = (double)(self->input_bytes - read_bytes) / (double)size_max(self->input_bytes, 1);
        wanted_bytes = (uint64_t)(left * (double)expected_run_bytes(self, false)) +
                       self->sizes->pool_bytes / LEAST_SPILL_SHARE + (used_bytes - watermark_bytes(self));
    }
    TRY(spill(self, 0, wanted_bytes, false, err));
    return store_tidy(self, err);
}

status store_prepare_merge(store *self, size_t spare_bytes, error *err)
{
    const plan_limits *limits = &self->wanted->limits;
    bool is_short = settings_has(self->wanted->given, OPTION_MIN_FREE) && limits->spill != SPILL_NEVER &&
                    limits_free_bytes("") < limits->min_free_bytes;
    if (limits->spill == SPILL_ALWAYS || has_enough_rows(self, 1) || is_short)
        TRY(spill(self, 0, UINT64_MAX, false, err));

    size_t most_runs = merger_most_runs(self->sizes->slice_rows);
    for (;;) {
        size_t count = run_list_count(&self->runs);
        uint64_t memory_bytes = 0, disk_bytes = 0;
        for (size_t i = 0; i < count; i++) {
            memory_bytes += run_list_runs(&self->runs)[i]->memory_bytes;
            disk_bytes += run_list_runs(&self->runs)[i]->disk_bytes;
        }
        bool fits = can_merge(self, run_list_runs(&self->runs), count, spare_bytes);
        bool may_spill = memory_bytes && limits->spill != SPILL_NEVER && (disk_bytes || spare_bytes);
        if (fits || (!may_spill && count <= (disk_bytes ? 2 : most_runs)))
            return STATUS_OK;
        if (may_spill) {
            TRY(spill(self, 0, size_max(memory_bytes / 4, spare_bytes), false, err));
        } else {
            /* Merge no more than it takes for the rest to fit. */
            size_t kept = size_min(count - 1, most_runs);
            while (disk_bytes && kept > 2 &&
                   !can_merge(self, run_list_runs(&self->runs) + count - kept, kept, spare_bytes))
                kept -= size_divide_up(kept, 16);
            TRY(disk_bytes ? merge_cheapest(self, size_min(count - kept + 1, most_runs), PLACE_DISK, err)
                           : store_reduce(self, kept, err));
        }
    }
}

status store_make_room(store *self, size_t wanted_bytes, error *err)
{
    if (free_bytes(self) >= wanted_bytes)
        return STATUS_OK;
    TRY(spill(self, 0, wanted_bytes - free_bytes(self) + self->sizes->region_bytes, false, err));
    return store_prepare_merge(self, 0, err);
}
