#include "run/sampling.h"

#include <stdlib.h>

/* More make the bins more even, but the other workers wait longer. Items sort much the quicker. */
constexpr size_t SAMPLED_ROWS_PER_BIN = 6;
constexpr size_t SAMPLED_ITEMS_PER_BIN = 16;
constexpr size_t LEAST_SAMPLED_ROWS = 8192;
constexpr size_t ORDER_PROBES = 64;

typedef struct sample {
    const run_context *context;
    const sorter *kernel;
    const uint64_t *items; /* Null if it is rows. */
    size_t count;
} sample;

static bin_load load_of(const sample *self)
{
    bin_load load = {.rows = self->count, .is_packed = self->items != nullptr};
    for (size_t i = 0; i < self->count; i++) {
        if (self->items) {
            load.record_bytes += key_packed_record_bytes(&self->context->packing, self->items[i]);
        } else {
            load.record_bytes += self->kernel->rows[i].record_bytes;
            load.entry_bytes += entry_bytes(self->context->layout, &self->kernel->rows[i]);
        }
    }
    if (self->items)
        load.entry_bytes = entries_unpacked_bytes(self->context, load.rows, load.record_bytes);
    return load;
}

/* Input that is nearly sorted, either way, will go on outside the block's range. */
static bool has_trend(const sample *self)
{
    size_t step = self->count / (ORDER_PROBES + 1), rises = 0;
    for (size_t i = 0; i < ORDER_PROBES * step; i += step) {
        const row *rows = self->kernel->rows;
        rises += self->items
                     ? self->items[i] < self->items[i + step]
                     : order_compare(VECTOR_PORTABLE, row_key(&rows[i]), row_key(&rows[i + step])) < 0;
    }
    return step && (rises < ORDER_PROBES / 8 || rises > ORDER_PROBES / 8 * 7);
}

static status set_by_items(const sample *self, bin_load load, size_t count, row *starts, error *err)
{
    uint64_t *items = self->kernel->items;
    size_t taken = size_min(size_min(self->count, self->kernel->capacity), count * SAMPLED_ITEMS_PER_BIN);
    for (size_t i = 0; i < taken; i++)
        items[i] = self->items[i * (self->count / taken)];
    sorter_sort_items(self->kernel, taken);
    for (size_t i = 0; i < count; i++)
        items[i] = items[i * taken / count];
    SCOPED_HEAP uint8_t *entries = malloc(count * UNPACKED_BYTES + SLACK_BYTES);
    if (!entries)
        return error_no_memory(err);
    entries_unpack(self->context, items, count, starts, entries);
    return bins_set(self->context->binning, load, starts, items, count, err);
}

static status set_by_rows(const sample *self, bin_load load, size_t count, row *starts, error *err)
{
    size_t taken = size_min(self->count, size_max(count * SAMPLED_ROWS_PER_BIN, LEAST_SAMPLED_ROWS));
    const row *sorted = sorter_sort(self->kernel, taken);
    for (size_t i = 0; i < count; i++)
        starts[i] = sorted[i * taken / count];
    return bins_set(self->context->binning, load, starts, nullptr, count, err);
}

static status set_if_open(const sample *self, error *err)
{
    bins *all = self->context->binning;
    if (all->state != BINS_OPEN)
        return STATUS_OK;
    bin_load load = load_of(self);
    size_t count = bins_count_for(all, load);
    if (!count)
        return STATUS_OK;
    if (has_trend(self)) {
        all->state = BINS_GIVEN_UP;
        return STATUS_OK;
    }
    SCOPED_HEAP row *starts = malloc(count * sizeof *starts);
    if (!starts)
        return error_no_memory(err);
    TRY((self->items ? set_by_items : set_by_rows)(self, load, count, starts, err));
    pool_charge(self->context->memory, all->heap_bytes);
    return STATUS_OK;
}

static status set_once(const sample *self, error *err)
{
    bins *all = self->context->binning;
    if (all->state != BINS_OPEN)
        return STATUS_OK;
    pthread_mutex_lock(&all->lock);
    status result = set_if_open(self, err);
    pthread_mutex_unlock(&all->lock);
    return result;
}

status sampling_set_by_rows(const run_context *context, const sorter *kernel, size_t count, error *err)
{
    return set_once(&(sample){context, kernel, nullptr, count}, err);
}

status sampling_set_by_items(const run_context *context, const sorter *kernel, const uint64_t *items,
                             size_t count, error *err)
{
    return set_once(&(sample){context, kernel, items, count}, err);
}
