#include "engine/store/store.h"

#include "engine/store/board.h"
#include "partition/rekey.h"

/* A merge of fewer runs is hardly worth its start. */
constexpr size_t LEAST_REDUCED_RUNS = 16;

struct store {
    store_options options;
    run_context context;
    bins binning;
    run_writer **writers;
    workspace *desks; /* For reading; then, if reading pauses for merges, as many again for those. */
    size_t desk_count;
    rekeyer *rekeying; /* Null if spilled runs must keep their keys. */
    merger *merging;
    temp_codec packing;
    run_queue queue;
    board *merges;
    atomic_size_t next_released;
};

static status open_means(store *self, error *err)
{
    const store_options *options = &self->options;
    const plan *wanted = options->wanted;
    const sizing *sizes = options->sizes;
    pool_options memory = {.workers = options->workers,
                           .pages = options->pages,
                           .limit_bytes = sizes->pool_bytes,
                           .region_bytes = sizes->region_bytes,
                           .shelves = sizes->feeding.most_open_tracks + 2, /* For merges, and for sieves. */
                           .huge_pages = sizes->huge_pages};
    TRY(pool_create(&memory, &self->context.memory, err));
    for (size_t i = 0; i < sizes->workers; i++)
        TRY(run_writer_create(&self->context, i, team_node_of(options->workers, i), &self->writers[i], err));
    if (!wanted->function.compute && !options->saved && wanted->reading.kind->can_rekey &&
        rekey_is_possible(&wanted->style, &wanted->prune.groups.note)) {
        key_style style = wanted->style;
        style.cache_bytes = sizes->key_cache_bytes / 2;
        TRY(rekeyer_create(options->records, wanted->keys, &style, sizes->workers, &self->rekeying, err));
        self->context.rekeying = rekeyer_hook(self->rekeying);
    }
    bool has_own_desks = self->desk_count > sizes->workers;
    merger_options merging = {.context = &self->context,
                              .workers = options->workers,
                              .writers = self->writers,
                              .desks = self->desks + self->desk_count - sizes->workers,
                              .desk_bytes =
                                  has_own_desks ? merger_desk_bytes(&sizes->merge) : sizes->desk_bytes,
                              .prune = wanted->prune,
                              .sizes = sizes->merge,
                              .stop = options->stop};
    return merger_create(&merging, &self->merging, err);
}

status store_create(const store_options *options, store **created, error *err)
{
    const plan *wanted = options->wanted;
    const sizing *sizes = options->sizes;
    store *self = *created = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    size_t desk_count = wanted->window_rows ? 2 * sizes->workers : sizes->workers;
    *self = (store){
        .options = *options,
        .context = {.layout = {wanted->style.tail == TAIL_LINE ? UINT32_MAX : 0,
                               wanted->prune.groups.note.present},
                    .path = wanted->reading.path,
                    .temp = options->temp,
                    .counts = options->counts,
                    .binning = &self->binning,
                    .packing = sizes->merge.expands_rows ? wanted->packing : (key_packing){},
                    .merges_ties_at_once = wanted->prune.unique != UNIQUE_NONE,
                    .spare_desk_bytes =
                        wanted->window_rows ? 0 : sizes->desk_bytes - merger_desk_bytes(&sizes->merge),
                    .compression = wanted->limits.compression,
                    .segment_bytes = sizes->segment_bytes,
                    .write_bytes = sizes->merge.write_bytes,
                    .memory_fence_bytes = sizes->memory_fence_bytes,
                    .disk_fence_bytes = sizes->disk_fence_bytes},
        .binning = {.sizes = sizes->binning,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .state = sizes->binning.merged_bytes ? BINS_OPEN : BINS_GIVEN_UP},
        .writers = calloc(sizes->workers, sizeof(run_writer *)),
        .desks = calloc(desk_count, sizeof(workspace)),
        .desk_count = desk_count,
        .queue = EMPTY_RUN_QUEUE,
    };
    if (!self->writers || !self->desks)
        return error_no_memory(err);
    TRY(open_means(self, err));
    self->packing = (temp_codec){.limits = &wanted->limits,
                                 .context = &self->context,
                                 .writers = self->writers,
                                 .workers = sizes->workers};
    board_options merges = {&self->options, &self->context,     self->merging,
                            &self->queue,   store_medium(self), &self->packing};
    return board_create(&merges, &self->merges, err);
}

static void dismiss_worker(store *self, size_t worker)
{
    size_t workers = self->options.sizes->workers;
    if (self->writers) {
        run_writer_destroy(self->writers[worker]);
        self->writers[worker] = nullptr;
    }
    for (size_t i = worker; self->desks && i < self->desk_count; i += workers)
        pool_give_workspace(self->context.memory, &self->desks[i]);
}

void store_destroy(store *self)
{
    if (!self)
        return;
    board_destroy(self->merges);
    run_queue_free(&self->queue);
    merger_destroy(self->merging);
    rekeyer_destroy(self->rekeying);
    for (size_t i = 0; i < self->options.sizes->workers; i++)
        dismiss_worker(self, i);
    free(self->writers);
    free(self->desks);
    bins_free(&self->binning);
    pool_destroy(self->context.memory);
    free(self);
}

void store_clear_desks(store *self)
{
    for (size_t i = 0; i < self->desk_count; i++)
        pool_give_workspace(self->context.memory, &self->desks[i]);
}

void store_forget(store *self)
{
    run_queue_free(&self->queue);
    self->queue = EMPTY_RUN_QUEUE;
}

void store_release(store *self, size_t worker)
{
    dismiss_worker(self, worker);
    for (size_t i; (i = self->next_released++) < run_queue_count(&self->queue);) {
        run_queue_destroy_run(&self->queue, i);
        pool_trim(self->context.memory);
    }
    pool_trim(self->context.memory);
}

const run_context *store_context(const store *self)
{
    return &self->context;
}

merger *store_merger(const store *self)
{
    return self->merging;
}

run_queue *store_queue(store *self)
{
    return &self->queue;
}

run_writer *const *store_writers(const store *self)
{
    return self->writers;
}

workspace *store_desks(const store *self)
{
    return self->desks;
}

run_medium store_medium(const store *self)
{
    return self->options.wanted->limits.spill == SPILL_NEVER ? MEDIUM_MEMORY_ONLY : MEDIUM_MEMORY;
}

merge_range store_range(const store *self)
{
    return (merge_range){run_queue_runs(&self->queue), run_queue_count(&self->queue)};
}

void store_enlist(store *self)
{
    board_enlist(self->merges);
}

status store_serve(store *self, size_t worker, error *err)
{
    return board_serve(self->merges, worker, err);
}

status store_wind_down(store *self, size_t worker, error *err)
{
    return board_wind_down(self->merges, worker, err);
}

uint64_t store_expected_scratch_bytes(const store *self)
{
    const plan *wanted = self->options.wanted;
    store_facts facts = board_facts(self->merges);
    bool spills = wanted->limits.spill == SPILL_ALWAYS || facts.run_rows ||
                  policy_expected_bytes(&facts) > facts.sizes->store.capacity_bytes;
    return spills && facts.may_spill && wanted->check != CHECK_WHOLE
               ? temp_codec_expected_bytes(&self->packing, &facts)
               : 0;
}

static status merge_cheapest(store *self, size_t most, error *err)
{
    store_facts facts = board_facts(self->merges);
    return board_merge(self->merges, policy_cheapest(&facts, size_min(most, facts.sizes->merge.most_runs)),
                       err);
}

status store_adopt(store *self, run_list *saved, error *err)
{
    TRY(run_queue_add(&self->queue, 0, saved, false, err));
    free(run_queue_save(&self->queue, run_queue_count(&self->queue)));
    board_thin_fences(self->merges);
    while (run_queue_count(&self->queue) > self->options.sizes->store.most_waiting_disk_runs)
        TRY(merge_cheapest(self, SIZE_MAX, err));
    return STATUS_OK;
}

/* Spills the oldest runs until they come to `wanted_bytes`, or none is left in memory. */
static status spill(store *self, uint64_t wanted_bytes, error *err)
{
    while (wanted_bytes) {
        store_facts facts = board_facts(self->merges);
        merge_choice chosen = policy_spill(&facts, wanted_bytes);
        if (!chosen.count)
            break;
        for (size_t i = chosen.first; i < chosen.first + chosen.count; i++)
            wanted_bytes -= size_min(wanted_bytes, run_queue_runs(&self->queue)[i]->memory_bytes);
        TRY(board_merge(self->merges, chosen, err));
    }
    return STATUS_OK;
}

status store_reduce(store *self, size_t most_runs, error *err)
{
    for (size_t count; (count = run_queue_count(&self->queue)) > most_runs;)
        TRY(merge_cheapest(
            self,
            size_min(count - most_runs + 1, size_max(2 * count / size_max(most_runs, 1), LEAST_REDUCED_RUNS)),
            err));
    return STATUS_OK;
}

typedef struct holdings {
    uint64_t memory_bytes, disk_bytes, memory_rows;
} holdings;

static holdings holdings_of(const store *self)
{
    holdings all = {};
    for (size_t i = 0; i < run_queue_count(&self->queue); i++) {
        const run *held = run_queue_runs(&self->queue)[i];
        all.memory_bytes += held->memory_bytes;
        all.disk_bytes += held->disk_bytes;
        all.memory_rows += held->disk_bytes ? 0 : held->size.rows;
    }
    return all;
}

static bool must_spill_all(const store *self)
{
    const plan *wanted = self->options.wanted;
    const plan_limits *limits = &wanted->limits;
    return limits->spill == SPILL_ALWAYS ||
           (limits->run_rows && holdings_of(self).memory_rows >= limits->run_rows) ||
           (settings_has(wanted->given, OPTION_MIN_FREE) && limits->spill != SPILL_NEVER &&
            limits_free_bytes("") < limits->min_free_bytes);
}

/* Merges no more than it takes for the rest to fit. */
static status merge_to_fit(store *self, const store_facts *facts, size_t spare_bytes, error *err)
{
    size_t count = run_queue_count(&self->queue), kept = size_min(count - 1, facts->sizes->merge.most_runs);
    while (kept > 2 &&
           !policy_can_merge(facts, run_queue_runs(&self->queue) + count - kept, kept, spare_bytes))
        kept -= size_divide_up(kept, 16);
    return merge_cheapest(self, count - kept + 1, err);
}

status store_prepare_merge(store *self, size_t spare_bytes, error *err)
{
    run_queue_forget_bounds(&self->queue);
    if (must_spill_all(self))
        TRY(spill(self, UINT64_MAX, err));
    size_t most_runs = self->options.sizes->merge.most_runs;
    for (;;) {
        store_facts facts = board_facts(self->merges);
        size_t count = run_queue_count(&self->queue);
        holdings held = holdings_of(self);
        bool can_spill = held.memory_bytes && facts.may_spill && (held.disk_bytes || spare_bytes);
        /* Spilling a little more costs less than a merge with some workers idle. */
        size_t lacking_bytes = policy_lacking_bytes(&facts, run_queue_runs(&self->queue), count,
                                                    facts.sizes->workers, spare_bytes);
        bool could_feed_all =
            can_spill && held.disk_bytes && lacking_bytes && lacking_bytes < held.memory_bytes;
        if (!could_feed_all && policy_can_merge(&facts, run_queue_runs(&self->queue), count, spare_bytes))
            return STATUS_OK;
        if (can_spill)
            TRY(spill(self, size_max(held.memory_bytes / 4, could_feed_all ? lacking_bytes : spare_bytes),
                      err));
        else if (count <= (held.disk_bytes ? 2 : most_runs))
            return STATUS_OK;
        else
            TRY(held.disk_bytes ? merge_to_fit(self, &facts, spare_bytes, err)
                                : store_reduce(self, most_runs, err));
    }
}

status store_make_room(store *self, size_t wanted_bytes, error *err)
{
    size_t free_bytes = pool_free_bytes(self->context.memory);
    if (free_bytes >= wanted_bytes || store_medium(self) == MEDIUM_MEMORY_ONLY)
        return STATUS_OK;
    TRY(spill(self, wanted_bytes - free_bytes + self->options.sizes->region_bytes, err));
    return store_prepare_merge(self, 0, err);
}
