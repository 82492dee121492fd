/* The sink that makes a run. Each task writes a piece, and the pieces are joined in order. */
#include "merge/merge.h"

#include <stdlib.h>

typedef struct run_sink {
    const merger_options *options;
    run_place place;
    run **pieces;
} run_sink;

static status take_slice(void *context, size_t worker, const merge_slice *slice, error *err)
{
    const run_sink *self = context;
    buffer copies = {};
    status result =
        prune_store_counts(&self->options->prune, slice->rows, slice->count, slice->counts, &copies, err);
    if (result == STATUS_OK)
        result = run_writer_add(self->options->writers[worker], slice->rows, slice->count, self->place, err);
    buffer_free(&copies);
    return result;
}

static status end_task(void *context, size_t worker, size_t task, error *err)
{
    const run_sink *self = context;
    return run_writer_finish(self->options->writers[worker], &self->pieces[task], err);
}

status merge_to_run(merger *self, const merge_range *range, run_place place, run **merged, error *err)
{
    merge_pass pass;
    TRY(merger_prepare(self, range, 0, &pass, err));
    size_t count = schedule_task_count(&pass.tasks);
    run_sink sink = {merger_settings(self), place, calloc(count, sizeof(run *))};
    run *whole = nullptr;

    status result = sink.pieces ? run_create(sink.options->context, &whole, err) : error_no_memory(err);
    if (result == STATUS_OK)
        result = merger_run(self, &pass, (merge_sink){&sink, nullptr, take_slice, end_task}, true, err);
    for (size_t i = 0; sink.pieces && i < count; i++) {
        if (result == STATUS_OK && sink.pieces[i])
            result = run_append(whole, sink.pieces[i], err);
        else
            run_destroy(sink.pieces[i]);
    }
    free(sink.pieces);
    schedule_free(&pass.tasks);
    if (result == STATUS_OK)
        *merged = whole;
    else
        run_destroy(whole);
    return result;
}
