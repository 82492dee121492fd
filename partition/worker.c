#include "partition/worker.h"

#include <stdlib.h>

/* A row's serial number is its block's number, then its place in the block. */
enum { SERIAL_BLOCK_SHIFT = 27 };

static span without_line_end(const partition_worker *self, const row *whole)
{
    span record = row_record(whole);
    while (self->shared->options.style.line_ends && record.bytes &&
           (record.data[record.bytes - 1] == '\n' || record.data[record.bytes - 1] == '\r'))
        record.bytes--;
    return record;
}

/* A record that a key has moved lies in the key room, where the scanner cannot place it. */
static uint64_t line_of_held(partition_worker *self, size_t index)
{
    const partition_options *options = &self->shared->options;
    if (options->style.tail != TAIL_LINE || options->key_is_line)
        return scanner_lines_before(self->scanning, self->kernel.rows[index].record);
    return self->report.records - self->held_rows + index;
}

static void shift_keys(row *rows, size_t count, int bytes)
{
    for (size_t i = 0; bytes && i < count; i++) {
        rows[i].key += bytes;
        rows[i].key_bytes -= (uint32_t)bytes;
    }
}

static status check_order(partition_worker *self, const ledger_options *rule, error *err)
{
    block_report *report = &self->report;
    const row *rows = self->kernel.rows;
    size_t count = self->held_rows, misplaced = 0;
    if (!report->has_keys) {
        buffer_append(&report->first_key, rows->key, rows->key_bytes);
        report->first_line = line_of_held(self, 0);
        report->first_record = show_value(without_line_end(self, rows));
    }
    if (!report->has_keys ||
        order_compare(VECTOR_PORTABLE, buffer_span(&report->last_key), row_key(rows)) < (int)!rule->is_strict)
        misplaced = sort_find_disorder(self->kernel.path, rows, count, rule->is_strict);

    report->last_key.bytes = 0;
    buffer_append(&report->last_key, rows[count - 1].key, rows[count - 1].key_bytes);
    if (report->first_key.failed || report->last_key.failed)
        return error_no_memory(err);
    report->has_keys = true;
    if (misplaced == count)
        return STATUS_OK;
    shown record = show_value(without_line_end(self, &rows[misplaced]));
    return block_report_disorder(report, rule, &record, line_of_held(self, misplaced), err);
}

/* Blocks take their numbers in order; a block that makes several runs holds the turn until its last. */
static status deal_round_robin(partition_worker *self, bool ends_block, error *err)
{
    partition_shared *shared = self->shared;
    TRY(turn_wait(&shared->dealing_order, self->report.number, shared->options.stop, err));
    size_t part = shared->dealt_records % shared->options.parts;
    shared->dealt_records += self->held_rows;
    if (ends_block)
        turn_pass(&shared->dealing_order);
    for (size_t i = 0; i < self->held_rows; i++) {
        store32_big((uint8_t *)self->kernel.rows[i].key, (uint32_t)part);
        part = part + 1 == shared->options.parts ? 0 : part + 1;
    }
    return STATUS_OK;
}

static status write_run(partition_worker *self, bool is_sorted, error *err)
{
    const partition_options *options = &self->shared->options;
    run_writer *writer = options->writers[self->index];
    row *rows = is_sorted ? self->kernel.rows : sorter_sort(&self->kernel, self->held_rows);
    size_t count = prune_rows(&options->prune, rows, self->held_rows, self->counts);
    TRY(prune_store_counts(&options->prune, rows, count, self->counts, nullptr, err));
    run *made = nullptr;
    run_place place = options->spill_rows && count >= options->spill_rows ? PLACE_DISK : options->place;
    TRY(run_writer_add(writer, rows, count, place, err));
    TRY(run_writer_finish(writer, &made, err));
    if (made && made->disk_bytes)
        options->context->counts->runs_spilled++;
    return run_list_add(&self->report.runs, made, err);
}

/* Turns the held rows into a run. */
static status flush(partition_worker *self, bool ends_block, error *err)
{
    partition_shared *shared = self->shared;
    const partition_options *options = &shared->options;
    const ledger_options *rule = ledger_settings(options->entries);
    if (options->deal == DEAL_ROUND_ROBIN)
        TRY(deal_round_robin(self, ends_block, err));
    if (self->held_rows && rule->check != CHECK_NONE) {
        int part_bytes = options->deal == DEAL_NONE ? 0 : PART_PREFIX_BYTES;
        shift_keys(self->kernel.rows, self->held_rows, part_bytes);
        TRY(check_order(self, rule, err));
        shift_keys(self->kernel.rows, self->held_rows, -part_bytes);
    }
    if (self->held_rows && rule->check != CHECK_WHOLE && !options->only_scans && !self->report.fault)
        TRY(write_run(self, rule->check == CHECK_EACH_INPUT && options->deal == DEAL_NONE, err));

    size_t flushed_rows = self->held_rows;
    self->held_rows = 0;
    self->key_at = self->key_room;
    if (!options->window_rows || (shared->window_left_rows -= flushed_rows))
        return STATUS_OK;
    shared->window_left_rows = options->window_rows;
    TRY(ledger_enter_early(options->entries, &self->report, err));
    return options->end_window(options->observer, err);
}

/* Sets a bad record aside, or makes it the block's fault. Other failures are passed on. */
static status refuse(partition_worker *self, const row *culprit, status cause, error *err)
{
    if (cause == STATUS_BAD_RECORD && ledger_settings(self->shared->options.entries)->reject) {
        self->report.rejected_records++;
        buffer_append(&self->report.rejected, culprit->record, culprit->record_bytes);
        return buffer_status(&self->report.rejected, err);
    }
    if (cause != STATUS_BAD_RECORD && cause != STATUS_BAD_INPUT && cause != STATUS_USAGE)
        return cause;
    return block_report_fault(&self->report, err, scanner_lines_before(self->scanning, culprit->record), err);
}

static status encode(partition_worker *self, key_batch *batch, error *err)
{
    const partition_options *options = &self->shared->options;
    if (options->function.compute)
        return key_compute(&options->function, options->style.prefix_bytes, batch, err);
    if (!options->key_is_line)
        return key_encode(self->encoder, batch, err);
    for (row *next = batch->rows; next < batch->rows + batch->count; next++) {
        next->key = next->record;
        next->key_bytes = next->record_bytes - 1;
    }
    batch->done = batch->count;
    return STATUS_OK;
}

/* Fills in what leads the keys. If a row cannot be hashed, the batch is cut short there. */
static status fill_prefixes(partition_worker *self, key_batch *batch, size_t *fillers, error *err)
{
    const partition_options *options = &self->shared->options;
    for (size_t i = 0; format_has_scopes(options->records) && i < batch->done; i++) {
        const uint8_t *scope = batch->cells[(i + 1) * self->cell_count - 1].data;
        memcpy((uint8_t *)batch->rows[i].key, scope, SCOPE_BYTES);
        *fillers += !scope[SCOPE_BYTES - 1];
    }
    size_t first_cell = self->hasher ? key_list_count(options->keys) : 0;
    for (size_t i = 0; options->deal == DEAL_HASH && i < batch->done; i++) {
        uint64_t hash = 0;
        status result = key_hash(self->hasher ? self->hasher : self->encoder,
                                 batch->cells + i * self->cell_count + first_cell, &hash, err);
        if (result != STATUS_OK) {
            batch->done = i;
            return result;
        }
        store32_big((uint8_t *)batch->rows[i].key, (uint32_t)(hash % options->parts));
    }
    return STATUS_OK;
}

/* Keys as much of the batch as it can, holds those rows, and leaves the rest in the batch. */
static status hold_rows(partition_worker *self, key_batch *batch, bool *lacks_room, error *err)
{
    const row *first = batch->rows;
    uint8_t *room = batch->room;
    size_t fillers = 0;
    batch->serial = self->serial;
    status keyed = encode(self, batch, err);
    status prefixed = fill_prefixes(self, batch, &fillers, err);
    keyed = prefixed != STATUS_OK ? prefixed : keyed;

    size_t kept = self->filter ? sieve_rows(self->filter, batch->rows, batch->done) : batch->done;
    if (first != self->kernel.rows + self->held_rows)
        memmove(self->kernel.rows + self->held_rows, first, kept * sizeof *first);
    self->held_rows += kept;
    self->report.records += batch->done - fillers;
    if (!kept)
        batch->room = room;

    *lacks_room = keyed == STATUS_OK && batch->done < batch->count;
    size_t passed = batch->done + (keyed != STATUS_OK);
    self->serial += passed;
    batch->rows += passed;
    batch->cells += passed * self->cell_count;
    batch->count -= passed;
    return keyed == STATUS_OK ? STATUS_OK : refuse(self, batch->rows - 1, keyed, err);
}

/* A key too large for the worker's own room makes a run by itself. */
static status hold_large_row(partition_worker *self, key_batch *batch, error *err)
{
    const partition_options *options = &self->shared->options;
    size_t later_rows = batch->count - 1;
    status result = STATUS_OK;
    batch->count = 1;
    pthread_mutex_lock(&self->shared->large_key_lock);
    for (bool lacks_room = true; result == STATUS_OK && lacks_room && !self->report.fault;) {
        size_t bytes = batch->wanted_bytes;
        if (bytes > options->sizes.key_limit_bytes) {
            result = refuse(
                self, batch->rows,
                error_set(err, STATUS_BAD_INPUT,
                          "this record's key takes %s, past the limit of %s; raise -S, or use shorter keys",
                          show_size(bytes).text, show_size(options->sizes.key_limit_bytes).text),
                err);
            break;
        }
        uint8_t *room = malloc(bytes + SLACK_BYTES);
        batch->room = room;
        batch->room_end = room ? room + bytes : nullptr;
        result = room ? hold_rows(self, batch, &lacks_room, err) : error_no_memory(err);
        if (result == STATUS_OK && self->held_rows)
            result = flush(self, false, err);
        free(room);
    }
    pthread_mutex_unlock(&self->shared->large_key_lock);
    batch->count = later_rows;
    return result;
}

static status hold_batch(partition_worker *self, size_t count, error *err)
{
    partition_shared *shared = self->shared;
    key_batch batch = {.rows = self->kernel.rows + self->held_rows,
                       .cells = self->cells,
                       .cell_stride = self->cell_count,
                       .count = count};
    while (batch.count && !self->report.fault) {
        bool lacks_room = false;
        batch.room = self->key_at;
        batch.room_end = self->key_end;
        TRY(hold_rows(self, &batch, &lacks_room, err));
        self->key_at = batch.room;
        if (lacks_room && self->key_at != self->key_room) {
            TRY(flush(self, false, err));
        } else if (lacks_room) {
            /* The turn comes before the lock, or the turn's holder could wait for the lock for ever. */
            if (shared->options.deal == DEAL_ROUND_ROBIN)
                TRY(turn_wait(&shared->dealing_order, self->report.number, shared->options.stop, err));
            TRY(hold_large_row(self, &batch, err));
        }
    }
    return STATUS_OK;
}

static void add_checksums(worker_totals *totals, const row *rows, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += codec_crc32(row_record(&rows[i]));
    totals->checksum_high += __builtin_add_overflow(totals->checksum_low, sum, &totals->checksum_low);
}

status partition_worker_sort(partition_worker *self, const block *input, error *err)
{
    const partition_shared *shared = self->shared;
    self->held_rows = 0;
    self->key_at = self->key_room;
    self->serial = (shared->options.earlier_blocks + input->number) << SERIAL_BLOCK_SHIFT;
    shared->options.totals[self->index].bytes += input->data.bytes;
    scanner_start(self->scanning, input->data);

    for (bool has_more = input->data.bytes; has_more && !self->report.fault;) {
        size_t room_rows =
            size_min(shared->options.sizes.run_rows, shared->window_left_rows) - self->held_rows;
        if (!room_rows) {
            TRY(flush(self, false, err));
            continue;
        }
        error scan_fault;
        size_t count = 0;
        row *rows = self->kernel.rows + self->held_rows;
        status scanned = scanner_next(self->scanning, rows, self->cells,
                                      size_min(room_rows, self->batch_rows), &count, &scan_fault);
        row culprit = scanned == STATUS_OK ? (row){} : rows[count];
        has_more = count || scanned != STATUS_OK;
        if (shared->options.only_scans)
            add_checksums(&shared->options.totals[self->index], rows, count);
        TRY(hold_batch(self, count, err));
        if (scanned != STATUS_OK && !self->report.fault) {
            *err = scan_fault;
            TRY(refuse(self, &culprit, scanned, err));
        }
    }
    if (!self->report.fault && input->data.bytes)
        self->report.lines = scanner_lines(self->scanning);
    return flush(self, true, err);
}
