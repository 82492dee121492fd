#include "engine/job/array.h"

#include "run/array_sort.h"

/* A read that fails now would lose items, so it is worth trying again. */
constexpr int READ_ATTEMPTS = 8;

static bool only_sorts(const plan *wanted)
{
    const plan_limits *limits = &wanted->limits;
    return !wanted->function.compute && !pruning_is_set(&wanted->prune) && wanted->style.tail == TAIL_NONE &&
           !wanted->style.shuffles && !wanted->prune.groups.note.present &&
           !extraction_is_set(&plan_output(wanted, 0)->wanted) && wanted->check == CHECK_NONE &&
           wanted->parts == 1 && !wanted->window_rows && !wanted->preview_rows && !limits->run_rows &&
           limits->spill != SPILL_ALWAYS;
}

status array_result_sort(const array_result *self, job_state *job, const plan *wanted, const equipment *means,
                         store *runs, bool *is_sorted, error *err)
{
    size_t item_bytes = wanted->reading.fixed_bytes;
    key_words keys = key_words_find(wanted->keys, item_bytes);
    array_sort_options sorting = {.context = self->context,
                                  .workers = means->workers,
                                  .desks = store_desks(runs),
                                  .leaf_records = means->sizes.merge.slice_rows,
                                  .stop = &job->stop,
                                  .keys = &keys,
                                  .records = self->items,
                                  .count = self->bytes / item_bytes};
    /* One spare array would lie on one node, where runs are spread over all. */
    *is_sorted = keys.count && item_bytes <= ARRAY_SORT_RECORD_BYTES && only_sorts(wanted) &&
                 team_node_count(means->workers) == 1 &&
                 array_sort_bytes(&sorting) <= pool_free_bytes(self->context->memory);
    if (!*is_sorted)
        return STATUS_OK;
    job->counts.bytes_read = self->bytes;
    job->counts.records_in = job->counts.records_merged = job->counts.rows_to_merge = sorting.count;
    job_state_enter(job, NUMASORT_WRITING);
    TRY(array_sort(&sorting, err));
    job->counts.records_out = sorting.count;
    return STATUS_OK;
}

static status keep_piece(void *context, span data, error *err)
{
    array_result *self = context;
    pool *memory = self->context->memory;
    if (!buffer_reserve(&self->pieces, sizeof(stretch)))
        return error_no_memory(err);
    allotment taken = {};
    if (data.bytes < pool_free_bytes(memory) / 2)
        TRY(pool_take(memory, (pool_request){.least_bytes = data.bytes, .most_bytes = data.bytes}, &taken,
                      err));
    stretch kept = {taken.data, taken.owner, {.bytes = data.bytes}};
    if (taken.data)
        memcpy(taken.data, data.data, data.bytes);
    else
        TRY(scratch_append(self->context->temp, 0, &data, 1, &kept.extent, err));
    buffer_append(&self->pieces, &kept, sizeof kept);
    return STATUS_OK;
}

status array_result_open_aside(array_result *self, output **opened, error *err)
{
    return output_open_consumer((output_consumer){self, keep_piece}, opened, err);
}

status array_result_commit(array_result *self, error *err)
{
    uint8_t *to = self->items;
    for (size_t i = 0; i < BUFFER_COUNT(&self->pieces, stretch); i++) {
        const stretch *piece = &BUFFER_ITEMS(&self->pieces, stretch)[i];
        if (piece->data)
            memcpy(to, piece->data, piece->extent.bytes);
        for (int attempt = 1;
             !piece->data && scratch_read(self->context->temp, piece->extent, to, err) != STATUS_OK;
             attempt++) {
            if (attempt == READ_ATTEMPTS) {
                error_append(err, "; the array's first %zu bytes have been overwritten",
                             (size_t)(to - self->items) + piece->extent.bytes);
                return err->code;
            }
        }
        to += piece->extent.bytes;
    }
    return STATUS_OK;
}

void array_result_free(array_result *self)
{
    for (size_t i = 0; i < BUFFER_COUNT(&self->pieces, stretch); i++) {
        const stretch *piece = &BUFFER_ITEMS(&self->pieces, stretch)[i];
        if (piece->owner)
            pool_give(self->context->memory, piece->owner);
    }
    buffer_free(&self->pieces);
}

bool array_result_can_restore(const array_result *self, const merge_range *runs)
{
    for (size_t i = 0; i < runs->run_count; i++)
        if (runs->runs[i]->disk_bytes)
            return false;
    return merge_range_size(runs).record_bytes == self->bytes;
}

void array_result_restore(const array_result *self, const merge_range *runs)
{
    uint8_t *to = self->items;
    for (size_t i = 0; i < runs->run_count; i++) {
        for (size_t k = 0; k < run_stretch_count(runs->runs[i]); k++) {
            const stretch *held = run_stretch(runs->runs[i], k);
            for (const uint8_t *at = held->data; at < held->data + held->extent.bytes;) {
                row next;
                at = entry_read(self->context->layout, at, &next);
                to = mempcpy(to, next.record, next.record_bytes);
            }
        }
    }
}
