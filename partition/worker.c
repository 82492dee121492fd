#include "partition/partition.h"

#include "extract/sieve.h"

/* A batch of rows and cells stays in the first-level cache between scanning and keying. */
constexpr size_t MOST_BATCH_ROWS = 256;
constexpr size_t BATCH_CELLS = 2 * KEY_LIMIT + 1;
constexpr size_t ALIGNMENT_BYTES = 64;
constexpr size_t BLOCK_BYTES_PER_TRIAL_ROW = 128;
/* The reasons for rejects can be far longer than their records, so they are not held for a whole block. */
constexpr size_t MOST_REASON_BYTES = 64 * KIB;
/* Each record that cannot be packed ends a run, so after this many the rest of a block is not packed. */
constexpr size_t MOST_UNPACKED_ROWS = 4;

struct partition_worker {
    const partition_options *options;
    size_t index;
    uint64_t bytes_read;

    /* On the desk. */
    feed_reader reader;
    uint8_t *key_room, *key_end;
    sorter kernel;
    uint64_t *counts;

    span *cells;
    size_t cell_count, batch_rows;
    bool numbers_rows; /* A shuffle goes by each row's number, since its bytes have no place in the input. */
    scanner *scanning;
    key_encoder *encoder;
    sieve *filter;
    bool sifts_records, is_draining;

    block input;
    bool is_paused, has_read_all;
    block_report report;
    size_t held_rows;  /* Keyed, in the kernel, and not yet handed on. */
    size_t held_items; /* The same, but packed. One of the two is 0. */
    size_t unpacked_rows;
    uint8_t *key_at;
    uint64_t serial;
};

static size_t padded(size_t bytes)
{
    return size_round_up(bytes + SLACK_BYTES, ALIGNMENT_BYTES);
}

size_t partition_desk_bytes(const partition_sizes *sizes)
{
    /* One row more, for a record at fault. */
    return padded(feed_room_bytes(sizes->block_bytes)) + padded(sizes->key_bytes) +
           padded(sorter_bytes(sizes->run_rows + 1)) + sizes->run_rows * sizeof(uint64_t);
}

size_t partition_worker_bytes(void)
{
    return BATCH_CELLS * sizeof(span) + SCANNER_BYTES + MOST_REASON_BYTES;
}

status partition_worker_create(const partition_options *options, size_t index, partition_worker **created,
                               error *err)
{
    partition_worker *self = *created = malloc(padded(sizeof *self));
    if (!self)
        return error_no_memory(err);
    *self = (partition_worker){.options = options,
                               .index = index,
                               .reader.node = team_node_of(options->workers, index),
                               .cell_count = format_cell_count(options->records)};
    self->batch_rows = size_clamp(BATCH_CELLS / size_max(self->cell_count, 1), 1, MOST_BATCH_ROWS);
    self->numbers_rows = options->style.shuffles && format_kind_of(options->records)->is_columnar;
    self->batch_rows = self->numbers_rows ? 1 : self->batch_rows;
    self->cells = malloc(((self->batch_rows + 1) * self->cell_count + 1) * sizeof *self->cells);
    if (!self->cells)
        return error_no_memory(err);
    TRY(source_reader_create(&self->reader.claims, err));
    TRY(scanner_create(options->records, &self->scanning, err));
    TRY(key_encoder_create(options->keys, &options->style, &self->encoder, err));
    sieve_options sifting = {
        .rule = options->prune,
        .path = options->path,
        .room = {options->memory, self->reader.node, options->sieve_shelf, options->sizes.sieve_bytes},
        .shared = options->shared_keys,
        .trial_rows = options->sizes.block_bytes / BLOCK_BYTES_PER_TRIAL_ROW,
        .must_hold_nothing = options->marks_blocks,
        .records_tell_keys = !options->style.prefix_bytes && !options->style.shuffles};
    if (options->sizes.sieve_bytes)
        TRY(sieve_create(&sifting, &self->filter, err));
    self->sifts_records = self->filter && sieve_precedes_keys(self->filter);
    return STATUS_OK;
}

void partition_worker_destroy(partition_worker *self)
{
    if (!self)
        return;
    feed_give_back(self->options->inputs, &self->input);
    block_report_free(&self->report);
    sieve_destroy(self->filter);
    key_encoder_destroy(self->encoder);
    scanner_destroy(self->scanning);
    source_reader_destroy(self->reader.claims);
    free(self->cells);
    free(self);
}

uint64_t partition_worker_bytes_read(const partition_worker *self)
{
    return self->bytes_read;
}

static status lay_out_desk(partition_worker *self, error *err)
{
    const partition_options *options = self->options;
    const partition_sizes *sizes = &options->sizes;
    workspace *desk = &options->desks[self->index];
    TRY(pool_fit_workspace(options->memory, self->reader.node, options->desk_bytes, desk, err));
    self->reader.room = desk->data;
    self->key_at = self->key_room = desk->data + padded(feed_room_bytes(sizes->block_bytes));
    self->key_end = self->key_room + sizes->key_bytes;
    uint8_t *sorting = self->key_room + padded(sizes->key_bytes);
    self->kernel = sorter_at(sorting, sizes->run_rows + 1, options->path);
    self->counts = (uint64_t *)(void *)(sorting + padded(sorter_bytes(sizes->run_rows + 1)));
    return STATUS_OK;
}

static status hand_on(partition_worker *self, bool ends_block, error *err)
{
    held_rows held = {.worker = self->index,
                      .seat = self->input.seat,
                      .kernel = &self->kernel,
                      .counts = self->counts,
                      .count = self->held_rows,
                      .item_count = self->held_items,
                      .ends_block = ends_block,
                      .must_spill = self->input.wide != nullptr,
                      .are_distinct = self->filter && sieve_vouch(self->filter),
                      .report = &self->report,
                      .scanning = self->scanning};
    self->held_rows = self->held_items = 0;
    self->key_at = self->key_room;
    return sink_take(self->options->sinks, &held, err);
}

/* Sets a bad record aside, or makes it the block's fault. Other failures are passed on. */
static status refuse(partition_worker *self, const row *culprit, status cause, error *err)
{
    const partition_options *options = self->options;
    if (cause != STATUS_BAD_RECORD && cause != STATUS_BAD_INPUT && cause != STATUS_USAGE)
        return cause;
    uint64_t line = scanner_lines_before(self->scanning, culprit->record);
    if (cause != STATUS_BAD_RECORD || !options->refused)
        return block_report_fault(&self->report, err, line, err);
    span ending = span_of_text(format_kind_of(options->records)->rejects_need_lines ? "\n" : "");
    return rejected_add(&self->report.bad, row_record(culprit), ending, line, err->message,
                        rejects_are_logged(options->refused), err);
}

/* A key that spans lines may be a stray quote's work, and then the record holds good ones. */
static status refuse_key(partition_worker *self, const row *culprit, const span *cells, status cause,
                         error *err)
{
    for (size_t i = 0; cause == STATUS_BAD_RECORD && self->options->refused && i < self->cell_count; i++)
        if (cells[i].bytes &&
            (memchr(cells[i].data, '\n', cells[i].bytes) || memchr(cells[i].data, '\r', cells[i].bytes)) &&
            format_check_reject(self->options->records, row_record(culprit), err) != STATUS_OK)
            cause = STATUS_BAD_INPUT;
    return refuse(self, culprit, cause, err);
}

static status encode(partition_worker *self, key_batch *batch, error *err)
{
    const partition_options *options = self->options;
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

/* Puts each row's scope in front of its key, and returns how many of the rows are not records. */
static size_t lead_with_scopes(const partition_worker *self, const key_batch *batch)
{
    size_t fillers = 0;
    for (size_t i = 0; self->options->prune->groups.has_fillers && i < batch->done; i++) {
        const uint8_t *scope = batch->cells[(i + 1) * self->cell_count - 1].data;
        memcpy((uint8_t *)batch->rows[i].key, scope, SCOPE_BYTES);
        fillers += !scope[SCOPE_BYTES - 1];
    }
    return fillers;
}

/* Keys as much of the batch as it can, holds those rows, and leaves the rest in the batch. */
static status hold_rows(partition_worker *self, key_batch *batch, bool *lacks_room, error *err)
{
    const row *first = batch->rows;
    uint8_t *room = batch->room;
    batch->serial = self->serial;
    if (self->numbers_rows)
        key_encoder_place(self->encoder, first->record, self->serial);
    status keyed = encode(self, batch, err);
    status led = sink_lead(self->options->sinks, self->index, self->encoder, batch, err);
    keyed = led != STATUS_OK ? led : keyed;
    size_t kept = batch->done;
    if (self->is_draining)
        sieve_put_counts(batch->rows, kept);
    else
        self->report.records += kept - lead_with_scopes(self, batch);
    if (self->filter && !self->sifts_records)
        TRY(sieve_rows(self->filter, self->input.place.track, self->input.place.number, batch->rows, &kept,
                       err));
    if (first != self->kernel.rows + self->held_rows)
        memmove(self->kernel.rows + self->held_rows, first, kept * sizeof *first);
    self->held_rows += kept;
    if (!kept)
        batch->room = room;

    *lacks_room = keyed == STATUS_OK && batch->done < batch->count;
    size_t passed = batch->done + (keyed != STATUS_OK);
    self->serial += passed;
    batch->rows += passed;
    batch->cells += passed * self->cell_count;
    batch->count -= passed;
    return keyed == STATUS_OK
               ? STATUS_OK
               : refuse_key(self, batch->rows - 1, batch->cells - self->cell_count, keyed, err);
}

/* A key too large for the desk goes to the sinks by itself. */
static status hold_large_row(partition_worker *self, key_batch *batch, error *err)
{
    size_t limit_bytes = self->options->sizes.key_limit_bytes;
    for (bool lacks_room = true; lacks_room && !self->report.fault;) {
        size_t bytes = batch->wanted_bytes;
        if (bytes > limit_bytes)
            return refuse(
                self, batch->rows,
                error_set(err, STATUS_BAD_INPUT,
                          "this record's key takes %s, past the limit of %s; raise -S, or use shorter keys",
                          show_size(bytes).text, show_size(limit_bytes).text),
                err);
        SCOPED_HEAP uint8_t *room = malloc(bytes + SLACK_BYTES);
        if (!room)
            return error_no_memory(err);
        batch->room = room;
        batch->room_end = room + bytes;
        TRY(hold_rows(self, batch, &lacks_room, err));
        if (self->held_rows)
            TRY(hand_on(self, false, err));
    }
    return STATUS_OK;
}

static status hold_first_alone(partition_worker *self, key_batch *batch, error *err)
{
    const partition_options *options = self->options;
    /* A sink's turn comes before the lock, or the turn's holder could wait for the lock for ever. */
    TRY(sink_await(options->sinks, &self->report, err));
    size_t later_rows = batch->count - 1;
    batch->count = 1;
    pthread_mutex_lock(options->large_key_lock);
    status result = hold_large_row(self, batch, err);
    pthread_mutex_unlock(options->large_key_lock);
    batch->count = later_rows;
    return result;
}

static status hold_keyed(partition_worker *self, key_batch batch, error *err)
{
    while (batch.count && !self->report.fault) {
        bool lacks_room = false;
        batch.room = self->key_at;
        batch.room_end = self->key_end;
        TRY(hold_rows(self, &batch, &lacks_room, err));
        self->key_at = batch.room;
        if (lacks_room)
            TRY(self->key_at != self->key_room ? hand_on(self, false, err)
                                               : hold_first_alone(self, &batch, err));
    }
    return STATUS_OK;
}

static void pass_rows(key_batch *batch, size_t count)
{
    batch->rows += count;
    batch->cells += count * batch->cell_stride;
    batch->count -= count;
}

/* Packs the batch's first rows, and keys the one that stops that. */
static status hold_packed(partition_worker *self, key_batch *batch, error *err)
{
    uint64_t items[MOST_BATCH_ROWS];
    size_t count = key_pack(&self->options->packing, self->encoder, batch, items);
    if (count && (self->held_rows || self->held_items + count > binning_most_items(&self->kernel)))
        TRY(hand_on(self, false, err));
    memcpy(binning_items(&self->kernel) + self->held_items, items, count * sizeof *items);
    self->held_items += count;
    self->report.records += count;
    self->serial += count;
    pass_rows(batch, count);
    if (!batch->count)
        return STATUS_OK;
    self->unpacked_rows++;
    if (self->held_items)
        TRY(hand_on(self, false, err));
    key_batch odd = *batch;
    odd.count = 1;
    pass_rows(batch, 1);
    return hold_keyed(self, odd, err);
}

/* For rows whose one key is the whole line, and that have lost their cells. */
static status hold_lines(partition_worker *self, row *rows, size_t count, error *err)
{
    for (size_t done = 0; done < count; done += self->batch_rows) {
        key_batch batch = {.rows = rows + done,
                           .cells = self->cells,
                           .cell_stride = 1,
                           .count = size_min(count - done, self->batch_rows)};
        for (size_t i = 0; i < batch.count; i++)
            self->cells[i] = (span){batch.rows[i].record, batch.rows[i].record_bytes - 1};
        TRY(hold_keyed(self, batch, err));
    }
    return STATUS_OK;
}

static status sift_records(partition_worker *self, size_t count, error *err)
{
    row *rows = self->kernel.rows + self->held_rows;
    size_t kept = count;
    TRY(sieve_rows(self->filter, self->input.place.track, self->input.place.number, rows, &kept, err));
    self->report.records += count - kept;
    return hold_lines(self, rows, kept, err);
}

static status hold_batch(partition_worker *self, size_t count, error *err)
{
    if (self->sifts_records)
        return sift_records(self, count, err);
    key_batch batch = {.rows = self->kernel.rows + self->held_rows,
                       .cells = self->cells,
                       .cell_stride = self->cell_count,
                       .count = count};
    while (self->options->packing.is_possible && self->unpacked_rows < MOST_UNPACKED_ROWS && batch.count &&
           !self->report.fault)
        TRY(hold_packed(self, &batch, err));
    return hold_keyed(self, batch, err);
}

static status scan_batch(partition_worker *self, size_t most_rows, bool *has_more, error *err)
{
    error scan_fault;
    size_t count = 0;
    row *rows = self->kernel.rows + self->held_rows;
    status scanned = scanner_next(self->scanning, rows, self->sifts_records ? nullptr : self->cells,
                                  most_rows, &count, &scan_fault);
    row culprit = scanned == STATUS_OK ? (row){} : rows[count];
    *has_more = count || scanned != STATUS_OK;
    TRY(hold_batch(self, count, err));
    if (scanned == STATUS_OK || self->report.fault)
        return STATUS_OK;
    *err = scan_fault;
    return refuse(self, &culprit, scanned, err);
}

/* Hands on some of what the sieve holds, until `has_more` is false. No rows are held. */
static status drain_some(partition_worker *self, bool *has_more, error *err)
{
    size_t count = sieve_drain(self->filter, self->kernel.rows, self->options->sizes.run_rows);
    *has_more = count != 0;
    if (self->sifts_records) {
        self->is_draining = true;
        TRY(hold_lines(self, self->kernel.rows, count, err));
        self->is_draining = false;
    } else {
        self->held_rows = count;
    }
    return self->held_rows ? hand_on(self, false, err) : STATUS_OK;
}

static status scan_block(partition_worker *self, error *err)
{
    const partition_options *options = self->options;
    self->is_paused = false;
    for (bool has_more = self->input.data.bytes; has_more && !self->report.fault;) {
        if (self->report.bad.reasons.bytes > MOST_REASON_BYTES)
            TRY(ledger_enter_early(options->entries, &self->report, false, err));
        size_t room_rows =
            size_min(options->sizes.run_rows, sink_room_rows(options->sinks)) - self->held_rows;
        if (room_rows) {
            TRY(scan_batch(self, size_min(room_rows, self->batch_rows), &has_more, err));
        } else if (self->held_rows) {
            TRY(hand_on(self, false, err));
        } else {
            self->is_paused = true;
            return ledger_enter_early(options->entries, &self->report, true, err);
        }
    }
    if (!self->report.fault && self->input.data.bytes)
        self->report.lines = scanner_lines(self->scanning);
    TRY(hand_on(self, true, err));
    for (bool has_more = self->filter && sieve_is_due(self->filter); has_more;)
        TRY(drain_some(self, &has_more, err));
    return STATUS_OK;
}

static status report_findings(partition_worker *self, error *err)
{
    const partition_options *options = self->options;
    size_t count = options->field_count + key_list_finding_count(options->keys);
    if (!count || !self->input.data.bytes)
        return STATUS_OK;
    uint64_t *findings = (uint64_t *)(void *)buffer_reserve(&self->report.findings, count * sizeof *findings);
    if (!findings)
        return error_no_memory(err);
    self->report.findings.bytes = count * sizeof *findings;
    bool seen[2 * KEY_LIMIT] = {};
    scanner_mark_seen(self->scanning, seen);
    for (size_t i = 0; i < count; i++)
        findings[i] = i < options->field_count && seen[i];
    key_encoder_take_findings(self->encoder, findings + options->field_count);
    return STATUS_OK;
}

/* Serial numbers grow with the input's number and the place in it, as no record is shorter than a byte. The
 * top bit puts them behind those in checkpoints of format 1, which counted blocks. */
uint64_t partition_first_serial(const block_place *place, size_t input_count)
{
    unsigned offset_bits = (unsigned)__builtin_clzll(input_count) - 1;
    return (uint64_t)1 << 63 | (uint64_t)place->input << offset_bits | place->start_offset;
}

static status start_block(partition_worker *self, bool *found, error *err)
{
    const partition_options *options = self->options;
    TRY(lay_out_desk(self, err));
    TRY(feed_next(options->inputs, &self->reader, &self->input, found, err));
    if (!*found)
        return STATUS_OK;
    self->report = (block_report){.place = self->input.place};
    self->serial = partition_first_serial(&self->input.place, options->input_count);
    key_encoder_place(self->encoder, self->input.data.data, self->serial);
    self->bytes_read += self->input.data.bytes;
    self->unpacked_rows = 0;
    scanner_start(self->scanning, self->input.data);
    return self->input.is_too_long ? block_report_fault(&self->report, err, 0, err) : STATUS_OK;
}

/* One run at a time, so that the store can make room in between. */
static status drain_at_end(partition_worker *self, bool *found, error *err)
{
    self->has_read_all = true;
    self->input.seat = 0;
    TRY(lay_out_desk(self, err));
    TRY(drain_some(self, found, err));
    return ledger_append_runs(self->options->entries, &self->report.runs, err);
}

status partition_worker_step(partition_worker *self, bool *found, error *err)
{
    const partition_options *options = self->options;
    *found = !self->has_read_all;
    if (*found && !self->is_paused)
        TRY(start_block(self, found, err));
    if (!*found)
        return self->filter ? drain_at_end(self, found, err) : STATUS_OK;
    TRY(scan_block(self, err));
    if (self->is_paused)
        return STATUS_OK;
    TRY(report_findings(self, err));
    feed_give_back(options->inputs, &self->input);
    if (self->report.fault)
        feed_halt_from(options->inputs, self->report.place.track);
    return ledger_submit(options->entries, &self->report, err);
}
