#include "merge/run_merge.h"

#include "merge/walker.h"

struct run_merge {
    merger *merging;
    run_place place;
    bool keeps_bins;
    merge_pass pass;
    run **pieces;
};

status run_merge_create(merger *merging, const merge_range *range, run_place place, bool keeps_bins,
                        run_merge **created, error *err)
{
    run_merge *self = *created = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (run_merge){.merging = merging, .place = place, .keeps_bins = keeps_bins && walker_bins(range)};
    TRY(merger_prepare(merging, range, (merge_demands){}, &self->pass, err));
    pool_charge(merger_settings(merging)->context->memory, self->pass.extra_bytes);
    self->pieces = calloc(run_merge_task_count(self), sizeof *self->pieces);
    return self->pieces ? STATUS_OK : error_no_memory(err);
}

void run_merge_destroy(run_merge *self)
{
    if (!self)
        return;
    for (size_t i = 0; self->pieces && i < run_merge_task_count(self); i++)
        run_destroy(self->pieces[i]);
    free(self->pieces);
    pool_refund(merger_settings(self->merging)->context->memory, self->pass.extra_bytes);
    merge_pass_free(&self->pass);
    free(self);
}

size_t run_merge_task_count(const run_merge *self)
{
    return schedule_task_count(&self->pass.tasks);
}

size_t run_merge_most_workers(const run_merge *self)
{
    return self->pass.workers;
}

static status take_slice(void *context, size_t worker, const merge_slice *slice, error *err)
{
    const run_merge *self = context;
    const merger_options *options = merger_settings(self->merging);
    if (self->keeps_bins)
        return run_writer_add_piece(options->writers[worker], slice->bin, slice->unsorted, slice->rows,
                                    slice->count, err);
    SCOPED_BUFFER copies = {};
    TRY(prune_store_counts(&options->prune, slice->rows, slice->count, slice->counts, &copies, err));
    return run_writer_add(options->writers[worker], slice->rows, slice->count, self->place, err);
}

static status end_task(void *context, size_t worker, const merge_task *task, error *err)
{
    const run_merge *self = context;
    return run_writer_finish(merger_settings(self->merging)->writers[worker], &self->pieces[task->index],
                             err);
}

status run_merge_run_task(run_merge *self, size_t worker, size_t task, error *err)
{
    merge_sink sink = {.context = self,
                       .take = take_slice,
                       .end = end_task,
                       .takes_bins = self->keeps_bins,
                       .consumes = true};
    return merger_run_task(self->merging, &self->pass, sink, worker, task, err);
}

status run_merge_finish(run_merge *self, run **merged, error *err)
{
    SCOPED(run) *whole = nullptr;
    TRY(run_create(merger_settings(self->merging)->context, &whole, err));
    for (size_t i = 0; i < run_merge_task_count(self); i++) {
        run *piece = self->pieces[i];
        self->pieces[i] = nullptr;
        if (piece)
            TRY(run_append(whole, piece, err));
    }
    run_shrink(whole);
    *merged = whole;
    whole = nullptr;
    return STATUS_OK;
}
