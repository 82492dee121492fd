#include "engine/store/board.h"

#include "merge/run_merge.h"

constexpr double FREE_CHECK_SECONDS = 0.05;
/* So that a merge can start while the last tasks of the one before it are finished. */
constexpr size_t MERGES_PER_NODE = 2;
/* A look at all runs costs more than a tiny block, so the next waits until they are more by this part. */
constexpr size_t LOOK_DIVISOR = 32;
/* A worker destroys so many runs on disk at a time, so that their space is freed in few calls. */
constexpr size_t CLEARED_DISK_RUNS = 128;

typedef struct merging {
    bool is_under_way;
    merge_purpose purpose;
    bool keeps_bins;
    size_t node; /* Where its runs lie. */
    buffer runs;
    merge_range range;
    uint64_t memory_bytes;
    run_merge *work; /* Null until it is planned. */
    size_t next_task, running, done;
    bool is_clearing; /* Its result stands in the queue, and the `running` workers destroy its runs. */
    atomic_size_t next_cleared;
} merging;

/* The queue's lock covers all of it. */
struct board {
    board_options options;
    pthread_cond_t changed;
    bool compaction_pays, is_host_short;
    uint64_t saved_bytes;
    size_t next_look_runs;
    double next_free_check_seconds;
    size_t readers; /* Workers that have begun to read and not ended, and so may still start a merge. */
    size_t count;
    merging merges[];
};

status board_create(const board_options *options, board **created, error *err)
{
    const store_options *job = options->job;
    size_t count = MERGES_PER_NODE * team_node_count(job->workers) + 1;
    board *self = *created = calloc(1, sizeof *self + count * sizeof *self->merges);
    if (!self)
        return error_no_memory(err);
    *self = (board){.options = *options,
                    .changed = PTHREAD_COND_INITIALIZER,
                    .compaction_pays = pruning_is_set(&job->wanted->prune) && !job->saved,
                    .count = count};
    /* A short job does not pay for a look at the host, unless it was asked for. */
    if (!settings_has(job->wanted->given, OPTION_MIN_FREE))
        self->next_free_check_seconds = system_seconds() + FREE_CHECK_SECONDS;
    return STATUS_OK;
}

void board_destroy(board *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++) {
        run_merge_destroy(self->merges[i].work);
        buffer_free(&self->merges[i].runs);
    }
    pthread_cond_destroy(&self->changed);
    free(self);
}

static bool frees_memory(merge_purpose purpose)
{
    return purpose == PURPOSE_SPILL || purpose == PURPOSE_SAVE;
}

static bool has_purpose(const board *self, merge_purpose purpose)
{
    for (const merging *next = self->merges; next < self->merges + self->count; next++)
        if (next->is_under_way && next->purpose == purpose)
            return true;
    return false;
}

store_facts board_facts(const board *self)
{
    const store_options *job = self->options.job;
    store_facts facts = {.sizes = job->sizes,
                         .queue = self->options.queue,
                         .input_bytes = job->input_bytes,
                         .read_bytes = job->counts->bytes_read,
                         .spilled_bytes = job->counts->bytes_spilled,
                         .saved_bytes = self->saved_bytes,
                         .used_bytes = pool_used_bytes(self->options.context->memory),
                         .run_rows = job->wanted->limits.run_rows,
                         .binning = self->options.context->binning,
                         .most_piece_bytes = run_most_piece_bytes(self->options.context),
                         .has_just_looked = run_queue_count(self->options.queue) < self->next_look_runs,
                         .may_spill = job->wanted->limits.spill != SPILL_NEVER,
                         .is_host_short = self->is_host_short,
                         .compacts = self->compaction_pays,
                         .checkpoints = job->saved != nullptr,
                         .is_saving = has_purpose(self, PURPOSE_SAVE),
                         .is_reducing =
                             has_purpose(self, PURPOSE_REDUCE) || has_purpose(self, PURPOSE_COMPACT)};
    for (const merging *next = self->merges; next < self->merges + self->count; next++)
        if (next->is_under_way && frees_memory(next->purpose))
            facts.leaving_bytes += next->memory_bytes;
    return facts;
}

static bool can_thin(const run_queue *queue, size_t index)
{
    const run *held = run_queue_runs(queue)[index];
    return !run_queue_standing(queue, index)->is_busy && !held->memory_bytes && !held->is_binned &&
           run_fence_count(held) > 1;
}

void board_thin_fences(board *self)
{
    const run_queue *queue = self->options.queue;
    run_context *context = self->options.context;
    for (;;) {
        size_t fence_bytes = 0;
        for (size_t i = 0; i < run_queue_count(queue); i++) {
            const run *held = run_queue_runs(queue)[i];
            if (can_thin(queue, i))
                fence_bytes += held->fences.bytes + held->fence_keys.bytes;
        }
        if (fence_bytes <= self->options.job->sizes->store.most_fence_bytes)
            return;
        for (size_t i = 0; i < run_queue_count(queue); i++)
            if (can_thin(queue, i))
                run_thin(run_queue_runs(queue)[i]);
        context->disk_fence_bytes = 2 * size_max(context->disk_fence_bytes, context->segment_bytes);
    }
}

static run_place place_for(const board *self, const merging *chosen)
{
    bool has_disk_runs = false;
    for (size_t i = 0; i < chosen->range.run_count; i++)
        has_disk_runs |= chosen->range.runs[i]->disk_bytes != 0;
    run_medium medium = chosen->purpose == PURPOSE_SAVE                     ? MEDIUM_KEPT
                        : chosen->purpose == PURPOSE_SPILL || has_disk_runs ? MEDIUM_DISK
                                                                            : self->options.medium;
    /* The tracks have the shelves before this one. */
    return (run_place){medium, self->options.job->sizes->feeding.most_open_tracks};
}

static status plan_merge(const board *self, const merging *chosen, run_merge **work, error *err)
{
    TRY(run_merge_create(self->options.merging, &chosen->range, place_for(self, chosen), chosen->keeps_bins,
                         work, err));
    return chosen->purpose == PURPOSE_SAVE
               ? checkpoint_begin_batch(self->options.job->saved, run_merge_most_workers(*work), err)
               : STATUS_OK;
}

/* What follows expects the lock, and lets go of it for what takes time. */

static void unlock(const board *self)
{
    pthread_mutex_unlock(&self->options.queue->lock);
}

static void lock(const board *self)
{
    pthread_mutex_lock(&self->options.queue->lock);
}

static status start(board *self, merging *slot, merge_choice chosen, error *err)
{
    run *const *runs = run_queue_runs(self->options.queue) + chosen.first;
    *slot = (merging){.purpose = chosen.purpose, .node = runs[chosen.count / 2]->node};
    buffer_append(&slot->runs, runs, chosen.count * sizeof *runs);
    TRY(buffer_status(&slot->runs, err));
    slot->range = (merge_range){BUFFER_ITEMS(&slot->runs, run *const), chosen.count};
    for (size_t i = 0; i < chosen.count; i++)
        slot->memory_bytes += runs[i]->memory_bytes;
    store_facts facts = board_facts(self);
    if (chosen.purpose == PURPOSE_SAVE)
        self->saved_bytes = facts.read_bytes;
    if (frees_memory(chosen.purpose))
        temp_codec_review(self->options.packing, &facts);
    slot->keeps_bins = policy_keeps_bins(&facts, chosen);
    run_queue_make_busy(self->options.queue, chosen.first, chosen.count);
    slot->is_under_way = true;

    unlock(self);
    run_merge *work = nullptr;
    status result = plan_merge(self, slot, &work, err);
    if (result != STATUS_OK)
        run_merge_destroy(work);
    lock(self);
    slot->work = result == STATUS_OK ? work : nullptr;
    pthread_cond_broadcast(&self->changed);
    return result;
}

/* The batch ends where its last run does. */
static status save(board *self, const merging *done, const run *merged, error *err)
{
    run_queue *queue = self->options.queue;
    size_t end = run_queue_find(queue, done->range.runs[0]) + done->range.run_count;
    SCOPED_HEAP input_mark *reached = run_queue_save(queue, end);
    unlock(self);
    status result = checkpoint_end_batch(self->options.job->saved, merged, reached, err);
    lock(self);
    return result;
}

/* A spill's runs are hundreds, and readers wait for their memory, so any worker helps. `work` may be null. */
static void clear(board *self, merging *done, run_merge *work)
{
    bool trims = self->is_host_short;
    size_t count = done->range.run_count, step = done->memory_bytes ? 1 : CLEARED_DISK_RUNS;
    done->running++;
    unlock(self);
    run_merge_destroy(work);
    for (size_t i; (i = atomic_fetch_add(&done->next_cleared, step)) < count;)
        run_destroy_all(done->range.runs + i, size_min(step, count - i));
    if (trims)
        pool_trim(self->options.context->memory);
    lock(self);
    if (--done->running)
        return;
    buffer_free(&done->runs);
    done->is_under_way = done->is_clearing = self->is_host_short = false;
    pthread_cond_broadcast(&self->changed);
}

static merging *find_litter(board *self)
{
    for (merging *next = self->merges; next < self->merges + self->count; next++)
        if (next->is_clearing && next->next_cleared < next->range.run_count)
            return next;
    return nullptr;
}

static status finish(board *self, merging *done, error *err)
{
    run_queue *queue = self->options.queue;
    SCOPED(run) *merged = nullptr;
    unlock(self);
    status result = run_merge_finish(done->work, &merged, err);
    lock(self);
    TRY(result);
    if (done->purpose == PURPOSE_SAVE)
        TRY(save(self, done, merged, err));
    self->options.job->counts->runs_spilled += merged->disk_bytes != 0;
    if (done->purpose == PURPOSE_COMPACT &&
        merged->memory_bytes + merged->disk_bytes > done->memory_bytes / 4 * 3)
        self->compaction_pays = false;
    run_queue_replace(queue, run_queue_find(queue, done->range.runs[0]), done->range.run_count, merged);
    merged = nullptr;
    self->next_look_runs = 0;
    board_thin_fences(self);
    run_merge *work = done->work;
    done->work = nullptr;
    done->is_clearing = true;
    pthread_cond_broadcast(&self->changed);
    clear(self, done, work);
    return STATUS_OK;
}

static status run_task(board *self, merging *own, size_t worker, error *err)
{
    size_t task = own->next_task++;
    own->running++;
    unlock(self);
    status result = run_merge_run_task(own->work, worker, task, err);
    lock(self);
    own->running--;
    TRY(result);
    return ++own->done == run_merge_task_count(own->work) ? finish(self, own, err) : STATUS_OK;
}

/* Unless it is urgent, a worker keeps to its node's merges, and half of them stay with the input while the
 * others wait for the disk. */
static merging *find_task(board *self, size_t worker, bool is_urgent)
{
    const team *workers = self->options.job->workers;
    size_t node = team_node_of(workers, worker), writing = 0;
    merging *found = nullptr;
    for (merging *next = self->merges; next < self->merges + self->count; next++) {
        if (!next->work)
            continue;
        writing += next->node == node && frees_memory(next->purpose) ? next->running : 0;
        bool has_task = next->next_task < run_merge_task_count(next->work) &&
                        next->running < run_merge_most_workers(next->work);
        if (has_task && (next->node == node || is_urgent) &&
            (!found || (next->node == node && (found->node != node || next->next_task > found->next_task))))
            found = next;
    }
    return is_urgent || 2 * writing * team_node_count(workers) < team_size(workers) ? found : nullptr;
}

static merging *find_free_slot(board *self)
{
    for (merging *next = self->merges; next < self->merges + self->count; next++)
        if (!next->is_under_way)
            return next;
    return nullptr;
}

/* `for_room`: any merge will do. Else only one that is still to be planned could have a task for this worker.
 */
static bool is_worth_waiting(const board *self, bool for_room)
{
    for (const merging *next = self->merges; next < self->merges + self->count; next++)
        if (next->is_under_way && (for_room || (!next->work && !next->done)))
            return true;
    return false;
}

static void watch_host(board *self)
{
    const plan_limits *limits = &self->options.job->wanted->limits;
    if (limits->spill == SPILL_NEVER || !run_queue_count(self->options.queue) ||
        system_seconds() < self->next_free_check_seconds)
        return;
    self->next_free_check_seconds = system_seconds() + FREE_CHECK_SECONDS;
    unlock(self);
    bool is_short = limits_free_bytes("") < limits->min_free_bytes;
    lock(self);
    self->is_host_short = is_short;
}

static status serve(board *self, size_t worker, bool reads_on, error *err)
{
    if (reads_on)
        watch_host(self);
    while (!stop_is_set(self->options.job->stop)) {
        merging *littered = find_litter(self);
        if (littered) {
            clear(self, littered, nullptr);
            continue;
        }
        store_facts facts = board_facts(self);
        bool is_full = reads_on && policy_is_full(&facts);
        merging *slot = find_task(self, worker, is_full || !reads_on || policy_is_urgent(&facts));
        if (slot) {
            TRY(run_task(self, slot, worker, err));
            continue;
        }
        slot = reads_on ? find_free_slot(self) : nullptr;
        merge_choice chosen = slot ? policy_choose(&facts) : (merge_choice){};
        size_t runs = run_queue_count(facts.queue);
        if (slot && !chosen.count && !facts.has_just_looked)
            self->next_look_runs = runs + runs / LOOK_DIVISOR + 1;
        if (chosen.count)
            TRY(start(self, slot, chosen, err));
        else if (reads_on ? is_full && is_worth_waiting(self, true)
                          : self->readers || is_worth_waiting(self, false))
            system_wait(&self->changed, &self->options.queue->lock);
        else
            return STATUS_OK;
    }
    return error_stopped(err);
}

static status serve_and_unlock(board *self, size_t worker, bool reads_on, error *err)
{
    status result = serve(self, worker, reads_on, err);
    if (result != STATUS_OK) {
        stop_set(self->options.job->stop);
        pthread_cond_broadcast(&self->changed);
    }
    unlock(self);
    return result;
}

void board_enlist(board *self)
{
    lock(self);
    self->readers++;
    unlock(self);
}

status board_serve(board *self, size_t worker, error *err)
{
    lock(self);
    return serve_and_unlock(self, worker, true, err);
}

status board_wind_down(board *self, size_t worker, error *err)
{
    lock(self);
    if (!--self->readers)
        pthread_cond_broadcast(&self->changed);
    return serve_and_unlock(self, worker, false, err);
}

static status help(void *context, size_t worker, error *err)
{
    lock(context);
    return serve_and_unlock(context, worker, false, err);
}

status board_merge(board *self, merge_choice chosen, error *err)
{
    lock(self);
    status result = start(self, self->merges, chosen, err);
    unlock(self);
    TRY(result);
    return team_run(self->options.job->workers, run_merge_most_workers(self->merges->work), help, self, err);
}
