#include "partition/worker.h"

#include <stdlib.h>

enum {
    /* A batch of rows and cells stays in the first-level cache between scanning and keying. */
    MOST_BATCH_ROWS = 256,
    BATCH_CELLS = 2 * KEY_LIMIT + 1,
    ALIGNMENT_BYTES = 64,
};

struct partitioner {
    partition_shared shared;
    atomic_bool has_read, is_full;
    partition_worker *workers[];
};

static size_t padded(size_t bytes)
{
    return size_round_up(bytes + SLACK_BYTES, ALIGNMENT_BYTES);
}

static size_t workspace_bytes(const partition_sizes *sizes)
{
    /* One row more, for a record at fault. */
    return padded(feed_buffer_bytes(sizes->block_bytes)) + padded(sizes->key_bytes) +
           padded(sorter_bytes(sizes->run_rows + 1)) + sizes->run_rows * sizeof(uint64_t);
}

size_t partition_worker_bytes(const partition_sizes *sizes)
{
    return workspace_bytes(sizes) + BATCH_CELLS * sizeof(span) + SCANNER_BYTES + sizes->sieve_bytes;
}

status partition_worker_open(partition_worker *self, partition_shared *shared, size_t index, error *err)
{
    const partition_options *options = &shared->options;
    const partition_sizes *sizes = &options->sizes;
    *self = (partition_worker){
        .shared = shared, .index = index, .cell_count = format_cell_count(options->records)};
    TRY(pool_take_workspace(options->context->memory, team_node_of(options->workers, index),
                            workspace_bytes(sizes), &self->memory, err));
    self->input = self->memory.data;
    self->key_room = self->input + padded(feed_buffer_bytes(sizes->block_bytes));
    self->key_end = self->key_room + sizes->key_bytes;
    uint8_t *sorting = self->key_room + padded(sizes->key_bytes);
    self->kernel = sorter_at(sorting, sizes->run_rows + 1, options->context->path);
    self->counts = (uint64_t *)(void *)(sorting + padded(sorter_bytes(sizes->run_rows + 1)));

    self->batch_rows = size_clamp(BATCH_CELLS / size_max(self->cell_count, 1), 1, MOST_BATCH_ROWS);
    self->cells = malloc(((self->batch_rows + 1) * self->cell_count + 1) * sizeof *self->cells);
    if (!self->cells)
        return error_no_memory(err);
    TRY(source_reader_create(&self->reader, err));
    TRY(scanner_create(options->records, &self->scanning, err));
    TRY(key_encoder_create(options->keys, &options->style, &self->encoder, err));
    if (options->hashed_keys)
        TRY(key_encoder_create(options->hashed_keys, &options->style, &self->hasher, err));
    return sizes->sieve_bytes ? sieve_create(&options->prune, sizes->sieve_bytes, &self->filter, err)
                              : STATUS_OK;
}

void partition_worker_close(partition_worker *self)
{
    block_report_free(&self->report);
    sieve_destroy(self->filter);
    key_encoder_destroy(self->hasher);
    key_encoder_destroy(self->encoder);
    scanner_destroy(self->scanning);
    source_reader_destroy(self->reader);
    free(self->cells);
    pool_give_workspace(self->shared->options.context->memory, &self->memory);
}

status partitioner_create(const partition_options *options, partitioner **created, error *err)
{
    partitioner *self = calloc(1, sizeof *self + team_size(options->workers) * sizeof *self->workers);
    if (!self)
        return error_no_memory(err);
    self->shared.options = *options;
    self->shared.dealt_records = options->earlier_records;
    self->shared.window_left_rows = options->window_rows ? options->window_rows : UINT64_MAX;
    pthread_mutex_init(&self->shared.large_key_lock, nullptr);
    turn_init(&self->shared.dealing_order);
    *created = self;
    return STATUS_OK;
}

void partitioner_destroy(partitioner *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < team_size(self->shared.options.workers); i++) {
        if (self->workers[i])
            partition_worker_close(self->workers[i]);
        free(self->workers[i]);
    }
    pthread_mutex_destroy(&self->shared.large_key_lock);
    turn_destroy(&self->shared.dealing_order);
    free(self);
}

static status take_block(partition_worker *worker, bool *found, error *err)
{
    const partition_options *options = &worker->shared->options;
    block next;
    TRY(feed_next(options->inputs, worker->reader, worker->input, &next, found, err));
    if (!*found)
        return STATUS_OK;
    worker->report = (block_report){.number = next.number,
                                    .input = next.input,
                                    .lines_above = next.lines_above,
                                    .end_offset = next.end_offset,
                                    .ends_input = next.ends_input};
    status result = next.is_too_long ? block_report_fault(&worker->report, err, 0, err) : STATUS_OK;
    if (result == STATUS_OK)
        result = partition_worker_sort(worker, &next, err);
    feed_give_back(options->inputs, &next);
    if (worker->report.fault)
        feed_halt(options->inputs);
    return result == STATUS_OK ? ledger_submit(options->entries, &worker->report, err) : result;
}

static status take_blocks(partitioner *self, size_t index, error *err)
{
    const partition_options *options = &self->shared.options;
    for (bool found = true; found && !feed_has_ended(options->inputs);) {
        if (stop_is_set(options->stop))
            return error_stopped(err);
        if (atomic_exchange(&self->has_read, true) &&
            (self->is_full || options->is_full(options->observer, index))) {
            self->is_full = true;
            break;
        }
        if (!self->workers[index]) {
            self->workers[index] = malloc(padded(sizeof(partition_worker)));
            TRY(self->workers[index] ? partition_worker_open(self->workers[index], &self->shared, index, err)
                                     : error_no_memory(err));
        }
        TRY(take_block(self->workers[index], &found, err));
        tally_report(options->context->counts, index);
    }
    return STATUS_OK;
}

static status work(void *context, size_t index, error *err)
{
    partitioner *self = context;
    status result = take_blocks(self, index, err);
    if (result != STATUS_OK)
        stop_set(self->shared.options.stop);
    return result;
}

status partitioner_run(partitioner *self, error *err)
{
    const partition_options *options = &self->shared.options;
    self->has_read = self->is_full = false;
    return team_run(options->workers,
                    options->window_rows || options->is_small ? 1 : team_size(options->workers), work, self,
                    err);
}

void partitioner_mark_seen(const partitioner *self, bool *seen)
{
    for (size_t i = 0; i < team_size(self->shared.options.workers); i++)
        if (self->workers[i] && self->workers[i]->scanning)
            scanner_mark_seen(self->workers[i]->scanning, seen);
}
