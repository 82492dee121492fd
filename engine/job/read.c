#include "engine/job/read.h"

#include "engine/job/verdict.h"
#include "extract/roll.h"

/* What is made anew if the input has to be read a second time. */
typedef struct readers {
    ledger *entries;
    block_sink *sinks;
    partition_options partition;
    partition_worker **workers;
    record_sum sum;
} readers;

struct reading {
    reading_options options;
    rejects *refused;
    pthread_mutex_t large_key_lock;
    uint64_t window_left_rows;
    readers now;
};

static size_t finding_count(const plan *wanted)
{
    return wanted->reading.field_count + key_list_finding_count(wanted->keys);
}

static status push_dealer(reading *self, uint64_t earlier_records, error *err)
{
    const plan *wanted = self->options.wanted;
    hash_sink_options hashing = {wanted->parts, self->options.means->sizes.workers, wanted->keys,
                                 wanted->hashed_keys, self->now.partition.style};
    return wanted->deal == DEAL_HASH ? sink_push_hash(&self->now.sinks, &hashing, err)
           : wanted->deal == DEAL_ROUND_ROBIN
               ? sink_push_round_robin(&self->now.sinks, wanted->parts, earlier_records,
                                       &self->options.job->stop, err)
               : STATUS_OK;
}

/* Rows pass the window, the check and the dealer, and end in a run or in the digest. */
static status build_sinks(reading *self, error *err)
{
    const reading_options *options = &self->options;
    const plan *wanted = options->wanted;
    block_sink **chain = &self->now.sinks;
    run_sink_options running = {store_writers(options->runs), &wanted->prune, store_medium(options->runs),
                                options->saved ? 0 : wanted->limits.run_rows};
    if (options->digest)
        TRY(sink_push_digest(chain, &self->now.sum, err));
    else if (wanted->check != CHECK_WHOLE)
        TRY(sink_push_runs(chain, &running, err));
    TRY(push_dealer(self, options->job->counts.records_in - options->job->counts.records_rejected, err));
    check_sink_options checking = {.is_strict = wanted->check == CHECK_WHOLE && wanted->unique != UNIQUE_NONE,
                                   .ignored_bytes = wanted->deal == DEAL_NONE ? 0 : PART_PREFIX_BYTES,

                                   .moves_records = wanted->style.tail == TAIL_LINE && !wanted->key_is_line};
    if (wanted->check != CHECK_NONE)
        TRY(sink_push_check(chain, &checking, err));
    return wanted->window_rows ? sink_push_window(chain, &self->window_left_rows, err) : STATUS_OK;
}

static status open_readers(reading *self, const input_mark *reached, error *err)
{
    const reading_options *options = &self->options;
    const plan *wanted = options->wanted;
    const sizing *sizes = &options->means->sizes;
    const run_context *context = store_context(options->runs);
    feed *inputs = options->inputs->inputs;
    for (size_t input = 0; reached && input <= reached->input; input++)
        feed_set_stretch(inputs, input,
                         input < reached->input ? (input_stretch){}
                                                : (input_stretch){reached->offset, UINT64_MAX});
    TRY(feed_start(inputs, context->memory, &sizes->feeding, err));
    ledger_options entries = {.track_count = feed_track_count(inputs),
                              .workers = sizes->workers,
                              .finding_count = finding_count(wanted),
                              .check = wanted->check,
                              .is_strict = wanted->check == CHECK_WHOLE && wanted->unique != UNIQUE_NONE,
                              .runs = store_queue(options->runs),
                              .marks_runs = options->saved != nullptr,
                              .refused = self->refused,
                              .most_rejects = wanted->most_rejects,
                              .counts = &options->job->counts,
                              .stop = &options->job->stop};
    TRY(ledger_create(&entries, &self->now.entries, err));
    if (reached)
        ledger_resume(self->now.entries, reached);

    partition_options *partition = &self->now.partition;
    *partition = (partition_options){.memory = context->memory,
                                     .path = context->path,
                                     .workers = options->means->workers,
                                     .desks = store_desks(options->runs),
                                     .desk_bytes = sizes->desk_bytes,
                                     .inputs = inputs,
                                     .input_count = plan_input_count(wanted),
                                     .sieve_shelf = sizes->feeding.most_open_tracks + 1,
                                     .marks_blocks = options->saved != nullptr,
                                     .records = options->inputs->records,
                                     .field_count = wanted->reading.field_count,
                                     .entries = self->now.entries,
                                     .refused = self->refused,
                                     .sizes = sizes->partition,
                                     .large_key_lock = &self->large_key_lock,
                                     .keys = wanted->keys,
                                     .style = wanted->style,
                                     .key_is_line = wanted->key_is_line,
                                     .function = wanted->function,
                                     .prune = &wanted->prune,
                                     .packing = context->packing};
    partition->style.cache_bytes = sizes->key_cache_bytes;
    if (options->saved)
        partition->style = checkpoint_key_style(options->saved, partition->style);
    if (sizes->partition.roll_bytes)
        TRY(roll_create(
            (catalog_room){context->memory, 0, partition->sieve_shelf, sizes->partition.roll_bytes},
            options->means->workers, options->inputs->input_bytes, &partition->shared_keys, err));
    TRY(build_sinks(self, err));
    partition->sinks = self->now.sinks;
    self->now.workers = calloc(sizes->workers, sizeof *self->now.workers);
    return self->now.workers ? STATUS_OK : error_no_memory(err);
}

static void dismiss_worker(reading *self, size_t index)
{
    partition_worker **worker = &self->now.workers[index];
    if (*worker)
        self->options.worker_bytes[index] = partition_worker_bytes_read(*worker);
    partition_worker_destroy(*worker);
    *worker = nullptr;
}

static void close_readers(reading *self)
{
    for (size_t i = 0; self->now.workers && i < self->options.means->sizes.workers; i++)
        dismiss_worker(self, i);
    free(self->now.workers);
    roll_destroy(self->now.partition.shared_keys);
    sink_destroy(self->now.sinks);
    ledger_destroy(self->now.entries);
    self->now = (readers){};
}

static status resume(const reading *self, error *err)
{
    const reading_options *options = &self->options;
    checkpoint_means means = {.context = store_context(options->runs),
                              .records = options->inputs->records,
                              .refused = self->refused,
                              .finding_count = finding_count(options->wanted),
                              .inputs = options->inputs->inputs,
                              .workers = options->means->workers,
                              .worker_count = options->means->sizes.workers,
                              .writers = store_writers(options->runs),
                              .sizes = options->means->sizes.partition,
                              .stop = &options->job->stop};
    TRY(checkpoint_resume(options->saved, &means, err));
    for (bool found = true; found;) {
        [[gnu::cleanup(run_list_clear)]] run_list batch = {};
        TRY(stop_is_set(&options->job->stop) ? error_stopped(err)
                                             : checkpoint_next_batch(options->saved, &batch, &found, err));
        TRY(store_adopt(options->runs, &batch, err));
    }
    return STATUS_OK;
}

/* Each NUMA node then reads a stretch of its own, so its small runs adjoin and can be combined on that node.
 * A split may prove wrong, so the input must be fit to be read again. */
static status split_among_nodes(const reading *self, error *err)
{
    const reading_options *options = &self->options;
    const sizing *sizes = &options->means->sizes;
    size_t nodes = team_node_count(options->means->workers);
    uint64_t bytes = options->inputs->input_bytes;
    if (options->wanted->reading.kind->is_columnar)
        return sizes->feeding.most_read_tracks > 1 ? intake_split_tables(options->inputs, err) : STATUS_OK;
    if (nodes == 1 || sizes->feeding.most_read_tracks < nodes || self->refused ||
        ranks_are_several(options->peers) || bytes == SOURCE_SIZE_UNKNOWN ||
        bytes < sizes->least_split_bytes || options->inputs->decoder_bytes)
        return STATUS_OK;
    return intake_split(options->inputs, options->wanted, nodes, sizes->split_look_bytes, err);
}

status reading_create(const reading_options *options, reading **created, error *err)
{
    const plan *wanted = options->wanted;
    reading *self = *created = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (reading){.options = *options, .large_key_lock = PTHREAD_MUTEX_INITIALIZER};
    rejects_options refusing = {.file = options->reject_file,
                                .log = options->reject_log,
                                .encoding = format_encoding(options->inputs->records),
                                .paths = plan_paths(wanted),
                                .place_word = wanted->reading.kind->place_word,
                                .temp = options->means->temp,
                                .peers = options->peers,
                                .is_journaled = options->saved != nullptr};
    if (settings_has(wanted->given, OPTION_REJECT))
        TRY(rejects_create(&refusing, &self->refused, err));
    TRY(options->saved ? resume(self, err) : split_among_nodes(self, err));
    return open_readers(self, options->saved ? checkpoint_reached(options->saved) : nullptr, err);
}

void reading_destroy(reading *self)
{
    if (!self)
        return;
    close_readers(self);
    rejects_destroy(self->refused);
    pthread_mutex_destroy(&self->large_key_lock);
    free(self);
}

static status take_blocks(reading *self, size_t index, error *err)
{
    const reading_options *options = &self->options;
    partition_worker **worker = &self->now.workers[index];
    if (!*worker)
        TRY(partition_worker_create(&self->now.partition, index, worker, err));
    store_enlist(options->runs);
    bool found = true;
    while (found && self->window_left_rows) {
        TRY(store_serve(options->runs, index, err));
        TRY(partition_worker_step(*worker, &found, err));
        tally_report(&options->job->counts, index);
    }
    if (!found)
        dismiss_worker(self, index);
    if (!index && options->job->counts.bytes_spilled)
        job_state_enter(options->job, NUMASORT_SPILLING);
    return store_wind_down(options->runs, index, err);
}

static status work(void *context, size_t index, error *err)
{
    reading *self = context;
    status result = take_blocks(self, index, err);
    if (result != STATUS_OK)
        stop_set(&self->options.job->stop);
    return result;
}

static status run_workers(reading *self, error *err)
{
    const reading_options *options = &self->options;
    const sizing *sizes = &options->means->sizes;
    uint64_t window_rows = options->wanted->window_rows;
    self->window_left_rows = window_rows ? window_rows : UINT64_MAX;
    job_state_enter(options->job, NUMASORT_READING);
    /* Inputs are opened in turn, so over tiny ones workers would only wake each other. */
    bool are_tiny =
        options->inputs->input_bytes / plan_input_count(options->wanted) < sizes->least_shared_input_bytes &&
        !options->inputs->decoder_bytes;
    status result = team_run(options->means->workers,
                             window_rows || are_tiny ? 1 : sizing_useful_workers(sizes), work, self, err);
    return result == STATUS_STOPPED && ledger_fault(self->now.entries, &(size_t){}) ? STATUS_OK : result;
}

static status read_again_unsplit(reading *self, error *err)
{
    const reading_options *options = &self->options;
    close_readers(self);
    store_forget(options->runs);
    options->job->counts.bytes_read = 0;
    options->job->counts.records_in = 0;
    TRY(intake_rewind(options->inputs, err));
    TRY(open_readers(self, nullptr, err));
    return run_workers(self, err);
}

status reading_run(reading *self, bool *has_ended, error *err)
{
    const reading_options *options = &self->options;
    TRY(run_workers(self, err));
    if (!ledger_fault(self->now.entries, &(size_t){}) && feed_was_split_wrongly(options->inputs->inputs))
        TRY(read_again_unsplit(self, err));
    *has_ended = self->window_left_rows || ledger_fault(self->now.entries, &(size_t){});
    if (!*has_ended)
        return STATUS_OK;
    if (options->digest)
        *options->digest =
            (numasort_digest){options->job->counts.records_in, self->now.sum.high, self->now.sum.low};
    verdict_options judging = {.job = options->job,
                               .wanted = options->wanted,
                               .records = options->inputs->records,
                               .entries = self->now.entries,
                               .refused = self->refused,
                               .peers = options->peers,
                               .has_findings = !options->saved || checkpoint_has_findings(options->saved)};
    return verdict_reach(&judging, err);
}
