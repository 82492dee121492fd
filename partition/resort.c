/* Workers take chunks of the run in turn. Rows that tied before lie in input order, and keep it. To find rows
 * that tie only now, a table holds a hash of each new key beside one of its old key. If that table would not
 * fit, earlier passes each check a share of the hashes. */
#include "partition/resort.h"

#include "base/hash.h"
#include "run/cursor.h"

constexpr size_t BATCH_ROWS = 128;
constexpr size_t BATCH_CELLS = 2048;
constexpr size_t SLOTS_PER_ROW = 2;
constexpr unsigned OLD_KEY_BITS = 24;

typedef struct resorting {
    const resort_options *options;
    const run *stored;
    size_t pass, passes;
    atomic_uint_fast64_t *slots; /* Null if no tie can be new. */
    size_t slot_count;

    pthread_mutex_t lock; /* For the rest. */
    cursor reading;
    uint64_t taken_rows;
    buffer chunk_runs; /* A run_list for each chunk. */
    resort_result *result;
} resorting;

typedef struct resorter {
    resorting *shared;
    size_t index;
    scanner *scanning;
    key_encoder *encoder;
    buffer entries, old_rows, text; /* The chunk, its rows that are kept, and their records as a block. */
    buffer cells, keys, sorting, counts;
    sorter kernel;
    size_t held_rows;
    uint64_t serial, dropped_rows;
    block_report report;
} resorter;

static bool is_last_pass(const resorting *self)
{
    return self->pass + 1 == self->passes;
}

/* Expects the lock. */
static status take_chunk(resorter *self, size_t *number, error *err)
{
    resorting *shared = self->shared;
    const partition_sizes *sizes = &shared->options->sizes;
    uint64_t most_rows = size_min(sizes->run_rows, shared->stored->size.rows - shared->taken_rows),
             left_rows = most_rows;
    self->entries.bytes = 0;
    while (left_rows && self->entries.bytes < sizes->block_bytes) {
        TRY(cursor_fill(&shared->reading, err));
        span taken = cursor_take(&shared->reading, sizes->block_bytes - self->entries.bytes, &left_rows);
        buffer_append(&self->entries, taken.data, taken.bytes);
    }
    self->serial = shared->options->first_serial + shared->taken_rows;
    shared->taken_rows += most_rows - left_rows;
    *number = BUFFER_COUNT(&shared->chunk_runs, run_list);
    buffer_append(&shared->chunk_runs, &(run_list){}, sizeof(run_list));
    TRY(buffer_status(&shared->chunk_runs, err));
    return buffer_status(&self->entries, err);
}

static status join_records(resorter *self, error *err)
{
    const resort_options *options = self->shared->options;
    char separator = format_kind_of(options->records)->separator;
    self->old_rows.bytes = self->text.bytes = 0;
    for (const uint8_t *at = self->entries.data; at < self->entries.data + self->entries.bytes;) {
        row old;
        bool is_dropped = false;
        at = entry_read(self->shared->stored->context->layout, at, &old);
        TRY(options->screen(options->context, row_record(&old), &is_dropped, err));
        self->dropped_rows += is_dropped;
        if (is_dropped)
            continue;
        buffer_append(&self->old_rows, &old, sizeof old);
        buffer_append(&self->text, old.record, old.record_bytes);
        buffer_append(&self->text, &separator, separator != 0);
    }
    TRY(buffer_status(&self->old_rows, err));
    return buffer_status(&self->text, err);
}

/* Whether every row so far with this new key had the same old one. */
static bool keeps_tie_order(const resorting *self, span key, span old_key, uint64_t serial)
{
    /* Under --unique, null keys end in a serial number, which only repeats their order. */
    if (key.bytes >= sizeof serial && load64_big(key.data + key.bytes - sizeof serial) == serial) {
        key.bytes -= sizeof serial;
        old_key.bytes -= size_min(old_key.bytes, sizeof serial);
    }
    fingerprint name = hash_fingerprint(key);
    if (name.high % self->passes != self->pass)
        return true;
    uint64_t own = name.low << OLD_KEY_BITS | hash_bytes(old_key, 0) >> (64 - OLD_KEY_BITS) | 1;
    size_t start = name.high / self->passes % self->slot_count;
    for (size_t step = 0; step < self->slot_count; step++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&self->slots[(start + step) % self->slot_count], &found, own))
            return true;
        if (found >> OLD_KEY_BITS == own >> OLD_KEY_BITS)
            return found == own;
    }
    return false;
}

static status hand_on(resorter *self, error *err)
{
    held_rows held = {.worker = self->index,
                      .kernel = &self->kernel,
                      .counts = BUFFER_ITEMS(&self->counts, uint64_t),
                      .count = self->held_rows,
                      .report = &self->report};
    self->held_rows = self->keys.bytes = 0;
    return is_last_pass(self->shared) ? sink_take(self->shared->options->sinks, &held, err) : STATUS_OK;
}

/* Keys as many of the batch's rows as there is room for. */
static status encode(resorter *self, key_batch *batch, const row *old, error *err)
{
    const resort_options *options = self->shared->options;
    if (options->key_is_line) {
        for (row *next = batch->rows; next < batch->rows + batch->count; next++)
            *next = (row){next->record, next->record, next->record_bytes - 1, next->record_bytes};
        batch->done = batch->count;
        return STATUS_OK;
    }
    batch->room = self->keys.data + self->keys.bytes;
    batch->room_end = self->keys.data + self->keys.capacity;
    TRY(key_encode(self->encoder, batch, err));
    self->keys.bytes = (size_t)(batch->room - self->keys.data);
    bool has_counts = options->style.counts && self->shared->stored->context->layout.has_note;
    for (size_t i = 0; i < batch->done; i++) {
        memcpy((uint8_t *)batch->rows[i].key, old[i].key, options->style.prefix_bytes);
        if (has_counts)
            store64((uint8_t *)note_of(&batch->rows[i]) + NOTE_COUNT_AT, note_count(&old[i]));
    }
    return sink_lead(options->sinks, self->index, self->encoder, batch, err);
}

static status hold_batch(resorter *self, key_batch batch, const row *old, error *err)
{
    const resorting *shared = self->shared;
    while (batch.count) {
        batch.serial = self->serial;
        TRY(encode(self, &batch, old, err));
        for (size_t i = 0; i < batch.done; i++, old++, self->serial++) {
            if (shared->slots &&
                !keeps_tie_order(shared, row_key(&batch.rows[i]), row_key(old), self->serial))
                return error_set(err, STATUS_BAD_INPUT,
                                 "the input order of records that now tie is not stored");
            self->kernel.rows[self->held_rows++] = batch.rows[i];
        }
        batch.rows += batch.done;
        batch.cells += batch.done * batch.cell_stride;
        batch.count -= batch.done;
        if (!batch.count)
            break;
        TRY(hand_on(self, err));
        if (batch.wanted_bytes > shared->options->sizes.key_limit_bytes)
            return error_set(err, STATUS_BAD_INPUT, "a key is too long for the memory limit");
        if (!buffer_reserve(&self->keys, batch.wanted_bytes))
            return error_no_memory(err);
    }
    return STATUS_OK;
}

static size_t batch_rows(size_t cell_count)
{
    return size_clamp(BATCH_CELLS / (cell_count + 1), 1, BATCH_ROWS);
}

static status sort_chunk(resorter *self, error *err)
{
    TRY(join_records(self, err));
    size_t stride = format_cell_count(self->shared->options->records);
    const row *old = BUFFER_ITEMS(&self->old_rows, const row);
    scanner_start(self->scanning, buffer_span(&self->text));
    for (size_t left = BUFFER_COUNT(&self->old_rows, row); left;) {
        row rows[BATCH_ROWS + 1];
        key_batch batch = {.rows = rows, .cells = BUFFER_ITEMS(&self->cells, span), .cell_stride = stride};
        TRY(scanner_next(self->scanning, rows, BUFFER_ITEMS(&self->cells, span),
                         size_min(left, batch_rows(stride)), &batch.count, err));
        bool is_cut_alike = batch.count;
        for (size_t i = 0; i < batch.count; i++)
            is_cut_alike &= rows[i].record_bytes == old[i].record_bytes;
        if (!is_cut_alike)
            return error_set(err, STATUS_BAD_INPUT, "records now end in other places");
        TRY(hold_batch(self, batch, old, err));
        old += batch.count;
        left -= batch.count;
    }
    return hand_on(self, err);
}

static status resorter_open(resorter *self, error *err)
{
    const resort_options *options = self->shared->options;
    size_t stride = format_cell_count(options->records), rows = options->sizes.run_rows;
    if (!buffer_reserve(&self->cells, ((batch_rows(stride) + 1) * stride + 1) * sizeof(span)) ||
        !buffer_reserve(&self->keys, options->sizes.key_bytes) ||
        !buffer_reserve(&self->sorting, sorter_bytes(rows)) ||
        !buffer_reserve(&self->counts, rows * sizeof(uint64_t)))
        return error_no_memory(err);
    self->kernel = sorter_at(self->sorting.data, rows, options->style.path);
    TRY(scanner_create(options->records, &self->scanning, err));
    return key_encoder_create(options->keys, &options->style, &self->encoder, err);
}

static void resorter_close(resorter *self)
{
    buffer *const own[] = {&self->entries, &self->old_rows, &self->text,  &self->cells,
                           &self->keys,    &self->sorting,  &self->counts};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        buffer_free(own[i]);
    block_report_free(&self->report);
    key_encoder_destroy(self->encoder);
    scanner_destroy(self->scanning);
}

static status sort_chunks(resorter *self, error *err)
{
    resorting *shared = self->shared;
    TRY(resorter_open(self, err));
    while (!stop_is_set(shared->options->stop)) {
        size_t number = 0;
        pthread_mutex_lock(&shared->lock);
        status result = take_chunk(self, &number, err);
        if (result != STATUS_OK) /* The cursor has lost its place. */
            shared->taken_rows = shared->stored->size.rows;
        pthread_mutex_unlock(&shared->lock);
        if (result != STATUS_OK || !self->entries.bytes)
            return result;
        TRY(sort_chunk(self, err));
        pthread_mutex_lock(&shared->lock);
        BUFFER_ITEMS(&shared->chunk_runs, run_list)[number] = self->report.runs;
        pthread_mutex_unlock(&shared->lock);
        self->report.runs = (run_list){};
    }
    return error_stopped(err);
}

static status work(void *context, size_t index, error *err)
{
    resorting *shared = context;
    [[gnu::cleanup(resorter_close)]] resorter self = {.shared = shared, .index = index};
    status result = sort_chunks(&self, err);
    pthread_mutex_lock(&shared->lock);
    shared->taken_rows = shared->stored->size.rows; /* After a failure, the others take no more. */
    if (result == STATUS_OK && is_last_pass(shared)) {
        shared->result->dropped_rows += self.dropped_rows;
        key_encoder_take_findings(self.encoder, shared->result->findings);
    }
    pthread_mutex_unlock(&shared->lock);
    /* A record that is bad now is best left to a reading of the input, which knows its line. */
    return result == STATUS_BAD_RECORD || result == STATUS_USAGE ? STATUS_BAD_INPUT : result;
}

static status run_pass(resorting *self, error *err)
{
    const run *stored = self->stored;
    SCOPED_HEAP atomic_uint_fast64_t *slots = self->slots =
        self->slot_count ? calloc(self->slot_count, sizeof *slots) : nullptr;
    SCOPED_HEAP uint8_t *buffers = malloc(cursor_buffer_bytes(stored) + 1);
    if (!buffers || (self->slot_count && !slots))
        return error_no_memory(err);
    [[gnu::cleanup(segment_decoder_free)]] segment_decoder decoder = {};
    cursor_open(&self->reading, stored, buffers, &decoder);
    cursor_read_ahead_to(&self->reading, SIZE_MAX);
    self->taken_rows = 0;
    /* There is memory for one large record at a time. */
    size_t workers = stored->largest_entry_bytes ? 1 : self->options->worker_count;
    status result = team_run(self->options->workers, workers, work, self, err);

    run_list *made = self->result->runs;
    for (size_t i = 0; i < BUFFER_COUNT(&self->chunk_runs, run_list); i++) {
        run_list *next = &BUFFER_ITEMS(&self->chunk_runs, run_list)[i];
        if (result == STATUS_OK)
            result = run_list_insert(made, run_list_count(made), next, err);
        run_list_clear(next);
    }
    buffer_free(&self->chunk_runs);
    return result;
}

status resort_run(const resort_options *options, const run *stored, resort_result *result, error *err)
{
    if (options->style.shuffles || options->style.summary)
        return error_set(err, STATUS_BAD_INPUT, "its records' places in the input are not stored");
    resorting self = {.options = options,
                      .stored = stored,
                      .passes = 1,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .result = result};
    if (options->may_join_ties) {
        size_t slots = SLOTS_PER_ROW * stored->size.rows + 1;
        self.passes =
            size_divide_up(slots * sizeof *self.slots, pool_limit_bytes(stored->context->memory) / 4);
        self.slot_count = size_divide_up(slots, self.passes);
    }
    status outcome = STATUS_OK;
    for (; self.pass < self.passes && outcome == STATUS_OK; self.pass++)
        outcome = run_pass(&self, err);
    pthread_mutex_destroy(&self.lock);
    return outcome;
}
