/* Plans for hosts far larger than the one that runs the tests. The product's own policy is played over runs
 * that have only sizes, so a plan that would leave workers idle or add a pass fails here with no timing. */
#include "engine/store/policy.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr uint64_t GB = 1'000'000'000;
constexpr size_t MOST_WORKERS = 256;
constexpr size_t RECORD_BYTES = 100;
constexpr size_t ENTRY_BYTES = 120;
/* The policy is asked once for this many blocks, which keeps a terabyte quick. */
constexpr size_t BLOCKS_PER_LOOK = 4;

typedef struct job {
    sizing sizes;
    run_context context;
    run_queue queue;
    store_facts facts;
    uint64_t rows, merged_rows[PURPOSE_REDUCE + 1];
    double spill_bytes, spill_path_bytes; /* The weight of all spills, and of their busiest workers' tasks. */
    uint64_t first_spill_read_bytes;
} job;

typedef struct pass {
    size_t tasks, workers;
    double weight, path_bytes;
} pass;

static sizing plan_for(uint64_t memory_bytes, uint64_t input_bytes, size_t threads)
{
    sizing_request request = {.memory_bytes = memory_bytes,
                              .taken_bytes = 8 * MIB,
                              .threads = threads,
                              .input_bytes = input_bytes,
                              .most_tracks = 1};
    sizing made = sizing_make(&request);
    assert_true(request.taken_bytes + made.merge.sample_limit_bytes + made.workers * made.worker_bytes +
                    made.pool_bytes <=
                memory_bytes);
    return made;
}

static run *run_of(job *self, uint64_t rows, bool is_on_disk)
{
    run *made = test_malloc(sizeof *made);
    *made = (run){.context = &self->context, .size = {rows, rows * RECORD_BYTES}};
    *(is_on_disk ? &made->disk_bytes : &made->memory_bytes) = rows * ENTRY_BYTES;
    self->facts.used_bytes += made->memory_bytes;
    self->facts.spilled_bytes += made->disk_bytes;
    return made;
}

/* Each task goes to the worker that is free first. */
static pass divide(const job *self, run *const *runs, size_t count)
{
    const sizing *sizes = &self->sizes;
    merge_load load = {.extra_bytes = merger_extra_bytes(runs, count)};
    for (size_t i = 0; i < count; i++) {
        load.weight += merge_weight(runs[i]->size);
        load.seek_bytes += runs[i]->disk_bytes ? sizes->disk_fence_bytes : sizes->memory_fence_bytes;
    }
    assert_true(self->facts.used_bytes <= sizes->pool_bytes && count <= sizes->merge.most_runs);
    task_sizes tasks =
        merge_divide(&sizes->merge, load, sizes->workers, sizes->pool_bytes - self->facts.used_bytes, 0);
    pass made = {.workers = tasks.workers, .weight = (double)load.weight};
    uint64_t ends[MOST_WORKERS] = {}, last_end = 0;
    for (uint64_t left = load.weight; left; made.tasks++) {
        size_t first_free = 0;
        for (size_t i = 1; i < tasks.workers; i++)
            first_free = ends[i] < ends[first_free] ? i : first_free;
        uint64_t bytes = size_min(task_sizes_next(&tasks, left), left);
        left -= bytes;
        last_end = size_max(last_end, ends[first_free] += bytes);
    }
    made.path_bytes = (double)last_end;
    return made;
}

/* Returns their rows. */
static uint64_t free_runs(job *self, size_t first, size_t count)
{
    uint64_t rows = 0;
    for (size_t i = first; i < first + count; i++) {
        run *old = run_queue_runs(&self->queue)[i];
        rows += old->size.rows;
        self->facts.used_bytes -= old->memory_bytes;
        test_free(old);
    }
    return rows;
}

static void merge(job *self, merge_choice chosen)
{
    bool stays = chosen.purpose == PURPOSE_COMBINE;
    if (!stays) {
        pass made = divide(self, run_queue_runs(&self->queue) + chosen.first, chosen.count);
        self->first_spill_read_bytes += self->facts.spilled_bytes ? 0 : self->facts.read_bytes;
        self->spill_bytes += made.weight;
        self->spill_path_bytes += made.path_bytes;
    }
    uint64_t rows = free_runs(self, chosen.first, chosen.count);
    self->merged_rows[chosen.purpose] += rows;
    run_queue_replace(&self->queue, chosen.first, chosen.count, run_of(self, rows, !stays));
}

static void read_input(job *self, uint64_t input_bytes)
{
    uint64_t rows = self->sizes.partition.block_bytes / RECORD_BYTES;
    for (size_t blocks = 1; self->facts.read_bytes + rows * RECORD_BYTES <= input_bytes; blocks++) {
        [[gnu::cleanup(run_list_clear)]] run_list added = {};
        error err;
        assert_int_equal(run_list_add(&added, run_of(self, rows, false), &err), STATUS_OK);
        assert_int_equal(run_queue_add(&self->queue, 0, &added, false, &err), STATUS_OK);
        self->rows += rows;
        self->facts.read_bytes += rows * RECORD_BYTES;
        if (blocks % BLOCKS_PER_LOOK)
            continue;
        for (merge_choice chosen; (chosen = policy_choose(&self->facts)).count;)
            merge(self, chosen);
        assert_false(policy_is_full(&self->facts));
    }
}

typedef struct host {
    const char *name;
    size_t workers;
    uint64_t memory_bytes, input_bytes;
    bool is_piped;
    size_t least_block_bytes;
    double most_spilled; /* Of the input. */
} host;

static const host HOSTS[] = {
    {"256 workers hold 100 GB", 256, 256 * GIB, 100 * GB, false, MIB, 0},
    {"256 workers hold 1 TB", 256, 2048 * GIB, 1000 * GB, false, MIB, 0},
    {"256 workers spill 1 TB", 256, 256 * GIB, 1000 * GB, false, MIB, 0.9},
    {"256 workers spill 1 TB from a pipe", 256, 256 * GIB, 1000 * GB, true, MIB, 1},
    {"32 workers hold 1 GB", 32, 8 * GIB, GB, false, MIB, 0},
    {"32 workers spill 1 GB", 32, 512 * MIB, GB, false, 512 * KIB, 0.9},
    {"32 workers spill 1 GB from a pipe", 32, 512 * MIB, GB, true, 512 * KIB, 1},
};
constexpr size_t HOST_COUNT = COUNT_OF(HOSTS);

static void keeps_its_workers_busy(void **state)
{
    const host *given = *state;
    uint64_t known_bytes = given->is_piped ? SOURCE_SIZE_UNKNOWN : given->input_bytes;
    job self = {.sizes = plan_for(given->memory_bytes, known_bytes, given->workers),
                .queue = EMPTY_RUN_QUEUE};
    self.context.segment_bytes = self.sizes.segment_bytes;
    self.facts = (store_facts){
        .sizes = &self.sizes, .queue = &self.queue, .input_bytes = known_bytes, .may_spill = true};
    assert_int_equal(self.sizes.workers, given->workers);
    assert_in_range(self.sizes.partition.block_bytes, given->least_block_bytes, 4 * MIB);
    assert_in_range(self.sizes.worker_bytes, 1, 16 * MIB);

    read_input(&self, given->input_bytes);
    size_t count = run_queue_count(&self.queue);
    assert_true(policy_can_merge(&self.facts, run_queue_runs(&self.queue), count, 0));
    pass last = divide(&self, run_queue_runs(&self.queue), count);
    assert_in_range(last.tasks, 2 * last.workers, 64 * given->workers);
    assert_in_range((size_t)(last.weight / last.path_bytes), given->workers * 3 / 4, given->workers);

    /* No row goes to disk twice, or is combined in memory more than twice. */
    assert_int_equal(self.merged_rows[PURPOSE_REDUCE], 0);
    assert_in_range(self.merged_rows[PURPOSE_SPILL], given->most_spilled > 0,
                    (uint64_t)(given->most_spilled * (double)self.rows));
    assert_in_range(self.merged_rows[PURPOSE_COMBINE], 0,
                    given->input_bytes > 100 * GB ? 2 * self.rows : self.rows * 5 / 4);
    if (given->most_spilled > 0)
        assert_in_range((size_t)(self.spill_bytes / self.spill_path_bytes), given->workers * 3 / 4,
                        given->workers);
    /* A spill that is known to be needed starts while there is room to read on. */
    if (!given->is_piped)
        assert_true(self.first_spill_read_bytes / RECORD_BYTES * ENTRY_BYTES < self.sizes.pool_bytes / 3 * 2);

    free_runs(&self, 0, count);
    run_queue_replace(&self.queue, 0, count, nullptr);
    run_queue_free(&self.queue);
}

static void starts_no_more_workers_than_memory_can_feed(void **)
{
    for (uint64_t memory_bytes = 32 * MIB; memory_bytes <= 64 * GIB; memory_bytes *= 2) {
        sizing made = plan_for(memory_bytes, SOURCE_SIZE_UNKNOWN, MOST_WORKERS);
        assert_true(made.workers >= 2 && made.pool_bytes >= memory_bytes / 3);
        assert_true(memory_bytes > 256 * MIB || made.workers < MOST_WORKERS);
        assert_true(memory_bytes < 4 * GIB || made.workers == MOST_WORKERS);
    }
}

static void keeps_tasks_large_where_seeking_would_outweigh_them(void **)
{
    sizing sizes = plan_for(32 * MIB, GB, 2);
    merge_load load = {
        .weight = GB, .seek_bytes = 3 * MIB, .extra_bytes = 6 * MIB, .disk_seek_bytes = 3 * MIB};
    assert_true(merge_divide(&sizes.merge, load, 2, 8 * MIB, 200 * KIB).least_bytes >= 6 * MIB);
    assert_true(merge_divide(&sizes.merge, load, 2, 16 * MIB, 200 * KIB).least_bytes >= 6 * MIB);
    assert_int_equal(merge_divide(&sizes.merge, load, 32, GIB, 2 * MIB).most_bytes, 2 * MIB);
}

/* A binned run with that index is on disk already. */
static bool spill_keeps_bins(uint64_t memory_bytes, uint64_t input_bytes, size_t index_bytes)
{
    job self = {.sizes = plan_for(memory_bytes, input_bytes, 2), .queue = EMPTY_RUN_QUEUE};
    bins all = {.state = BINS_SET, .count = MOST_BINS};
    self.sizes.store.spills_bins = true;
    self.facts = (store_facts){.sizes = &self.sizes,
                               .queue = &self.queue,
                               .input_bytes = input_bytes,
                               .binning = &all,
                               .most_piece_bytes = self.sizes.merge.write_bytes / 2};
    read_input(&self, memory_bytes / 4);
    merge(&self, policy_spill(&self.facts, 1));
    run_queue_runs(&self.queue)[0]->is_binned = true;
    run_queue_runs(&self.queue)[0]->index_bytes = index_bytes;
    bool keeps = policy_keeps_bins(&self.facts, policy_spill(&self.facts, UINT64_MAX));
    free_runs(&self, 0, run_queue_count(&self.queue));
    run_queue_replace(&self.queue, 0, run_queue_count(&self.queue), nullptr);
    run_queue_free(&self.queue);
    return keeps;
}

static void spills_unsorted_while_a_bin_fits_a_slice(void **)
{
    assert_true(spill_keeps_bins(256 * MIB, GB, MIB));
    assert_false(spill_keeps_bins(256 * MIB, GB, 32 * MIB));
    assert_true(spill_keeps_bins(2 * GIB, 8 * GB, MIB));
    assert_false(spill_keeps_bins(256 * MIB, 100 * GB, MIB));
}

int main(void)
{
    struct CMUnitTest tests[HOST_COUNT + 3] = {
        [HOST_COUNT] = cmocka_unit_test(starts_no_more_workers_than_memory_can_feed),
        cmocka_unit_test(keeps_tasks_large_where_seeking_would_outweigh_them),
        cmocka_unit_test(spills_unsorted_while_a_bin_fits_a_slice)};
    for (size_t i = 0; i < HOST_COUNT; i++)
        tests[i] =
            (struct CMUnitTest){HOSTS[i].name, keeps_its_workers_busy, nullptr, nullptr, (void *)&HOSTS[i]};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
