/* Batches as a source of records. A file's are turned into records as they are decoded, while they are in
 * cache, since several stretches of it are read at once. A stream is one stretch, so there a claim only takes
 * rows, and the workers turn them into records side by side. */
#include "format/columnar/state.h"

constexpr size_t STEP_ROWS = 1024;
/* A block is full enough once not even this many more rows fit. */
constexpr size_t LEAST_STEP_ROWS = 64;
constexpr size_t KEPT_SCRATCH_BYTES = MIB;

typedef struct held_batch {
    arrow_array array; /* First, so that batch_rows leads back here. */
    atomic_size_t holders;
} held_batch;

typedef struct batch_source {
    const format *owner;
    const row_layout *layout;
    const char *name;
    batch_supply supply;
    held_batch *current;
    size_t next_row;
    bool has_ended;
    buffer scratch;
    buffer large; /* One record that did not fit a read. */
    size_t large_taken;
} batch_source;

static void let_go(held_batch *self)
{
    if (!self || --self->holders)
        return;
    array_release(&self->array);
    free(self);
}

/* Leaves `current` null at the end. */
static status find_rows(batch_source *self, error *err)
{
    while (!self->has_ended && (!self->current || self->next_row == (size_t)self->current->array.length)) {
        let_go(self->current);
        self->next_row = 0;
        self->current = calloc(1, sizeof *self->current);
        if (!self->current)
            return error_no_memory(err);
        self->current->holders = 1;
        TRY(stop_is_set(self->owner->options.source.stop)
                ? error_stopped(err)
                : self->supply.next(self->supply.context, &self->current->array, err));
        self->has_ended = !self->current->array.release;
    }
    if (self->has_ended) {
        let_go(self->current);
        self->current = nullptr;
    }
    return STATUS_OK;
}

/* Takes as many of the current batch's rows as are sure to fit, and lowers `room_bytes`. */
static batch_rows take_rows(batch_source *self, size_t *room_bytes)
{
    batch_rows taken = {&self->current->array, self->next_row, 0};
    for (size_t step = STEP_ROWS; step && self->next_row < (size_t)taken.batch->length;) {
        size_t count = size_min(step, (size_t)taken.batch->length - self->next_row);
        uint64_t bytes = rows_measure(self->layout, (batch_rows){taken.batch, self->next_row, count});
        if (bytes <= *room_bytes) {
            *room_bytes -= bytes;
            taken.count += count;
            self->next_row += count;
        } else {
            step = taken.count && count <= LEAST_STEP_ROWS ? 0 : count / 2;
        }
    }
    return taken;
}

static bool is_full(const batch_source *self)
{
    return self->next_row < (size_t)self->current->array.length;
}

static status hold_large_row(batch_source *self, error *err)
{
    batch_rows one = {&self->current->array, self->next_row++, 1};
    uint64_t bytes = rows_measure(self->layout, one);
    if (bytes >= ITEMS_DAMAGED_BYTES)
        return error_set(err, STATUS_BAD_INPUT, "%s: a dictionary lacks a value that a row refers to",
                         self->name);
    /* The measure runs a little high, and the scanner has the last word. */
    if (bytes / 3 * 2 > self->owner->options.record_limit_bytes) {
        status result = format_refuse_long_record(self->owner, &(cutter){}, err);
        error_prepend(err, "%s: ", self->name);
        return result;
    }
    uint8_t *end = buffer_reserve(&self->large, bytes);
    TRY(end ? rows_encode(self->layout, one, &self->scratch, &end, err) : error_no_memory(err));
    self->large.bytes = (size_t)(end - self->large.data);
    self->large_taken = 0;
    return STATUS_OK;
}

static status read_records(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    batch_source *self = context;
    uint8_t *end = data;
    while (!self->large.bytes) {
        TRY(find_rows(self, err));
        if (!self->current)
            break;
        size_t room_bytes = capacity - (size_t)(end - data);
        TRY(rows_encode(self->layout, take_rows(self, &room_bytes), &self->scratch, &end, err));
        if (is_full(self) && end > data)
            break;
        if (is_full(self))
            TRY(hold_large_row(self, err));
    }
    if (self->scratch.capacity > KEPT_SCRATCH_BYTES)
        buffer_free(&self->scratch);
    *got = (size_t)(end - data);
    if (!self->large.bytes)
        return STATUS_OK;
    *got = size_min(capacity, self->large.bytes - self->large_taken);
    memcpy(data, self->large.data + self->large_taken, *got);
    self->large_taken += *got;
    if (self->large_taken == self->large.bytes)
        buffer_free(&self->large);
    return STATUS_OK;
}

static void drop_claim(buffer *claim)
{
    for (size_t i = 0; i < BUFFER_COUNT(claim, batch_rows); i++)
        let_go((held_batch *)BUFFER_ITEMS(claim, batch_rows)[i].batch);
    claim->bytes = 0;
}

static status claim_rows(batch_source *self, buffer *claim, size_t *room_bytes, error *err)
{
    do {
        TRY(find_rows(self, err));
        if (!self->current)
            break;
        if (!buffer_reserve(claim, sizeof(batch_rows)))
            return error_no_memory(err);
        batch_rows taken = take_rows(self, room_bytes);
        self->current->holders += taken.count != 0;
        buffer_append(claim, &taken, taken.count ? sizeof taken : 0);
    } while (!is_full(self));
    return STATUS_OK;
}

static status claim_records(void *context, buffer *claim, size_t capacity, size_t *bytes, error *err)
{
    batch_source *self = context;
    size_t room_bytes = capacity;
    status result = self->large.bytes ? STATUS_OK : claim_rows(self, claim, &room_bytes, err);
    if (result != STATUS_OK)
        drop_claim(claim);
    *bytes = capacity - room_bytes;
    return result;
}

static status fill_records(void *context, buffer *claim, uint8_t *data, size_t *bytes, error *err)
{
    const batch_source *self = context;
    SCOPED_BUFFER scratch = {};
    uint8_t *end = data;
    status result = STATUS_OK;
    for (size_t i = 0; result == STATUS_OK && i < BUFFER_COUNT(claim, batch_rows); i++)
        result = rows_encode(self->layout, BUFFER_ITEMS(claim, batch_rows)[i], &scratch, &end, err);
    drop_claim(claim);
    *bytes = (size_t)(end - data);
    return result;
}

static void forget_rows(batch_source *self)
{
    let_go(self->current);
    buffer_free(&self->large);
    self->current = nullptr;
    self->has_ended = false;
}

static void select_records(void *context, uint64_t start, uint64_t end)
{
    batch_source *self = context;
    forget_rows(self);
    self->supply.select(self->supply.context, start, end);
}

static void destroy_source(void *context)
{
    batch_source *self = context;
    forget_rows(self);
    buffer_free(&self->scratch);
    if (self->supply.destroy)
        self->supply.destroy(self->supply.context);
    free(self);
}

status batch_source_open(const format *owner, const char *name, batch_supply supply, source **opened,
                         error *err)
{
    batch_source *self = malloc(sizeof *self);
    if (!self) {
        if (supply.destroy)
            supply.destroy(supply.context);
        return error_no_memory(err);
    }
    *self =
        (batch_source){.owner = owner, .layout = &owner->columnar->layout, .name = name, .supply = supply};
    static const record_methods OF_FILE = {.select = select_records},
                                OF_STREAM = {.claim = claim_records, .fill = fill_records};
    return source_open_records(name, (source_producer){self, read_records, destroy_source},
                               supply.select ? &OF_FILE : &OF_STREAM, opened, err);
}
