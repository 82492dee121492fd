#include "merge/emitter.h"

#include "merge/spelling.h"

typedef struct emitting_worker {
    const emitter *owner;
    outlet out;
    speller spelling;
    size_t index;
    const merge_slice *slice;
    uint64_t records;
    uint8_t padding[64]; /* Keeps neighbours off each other's cache lines. */
} emitting_worker;

struct emitter {
    merger *merging;
    const merge_pass *pass;
    const departition_options *options;
    bool is_exact, adds_columns, surveys, borrows_room;
    bool sums_nothing; /* The summary of all records is due, and there are none. */
    emitter_stage stage;
    extractor *extracting; /* Null if every row goes out as it is. */
    summarizer *summing;
    filing *files; /* Null if the output takes batches. */
    outlet_options outlets;
    run_position *part_starts; /* If it is exact. */
    /* If tasks are counted: the size of each, and then how much this rank has in its file before it. */
    uint64_t *task_bytes;
    emitting_worker workers[];
};

bool emitter_is_exact(const merger_options *settings, const departition_options *options,
                      const departition_output *target)
{
    return !spelling_adds_columns(&settings->prune.groups, options, target) &&
           !extraction_uses_level(&target->wanted) && !options->frames && !pruning_is_set(&settings->prune) &&
           !options->encoding && !target->converted_to && destination_codec(target->files) == CODEC_NONE;
}

size_t emitter_passes(const pruning *prune, const extraction *wanted)
{
    return prune->states.words
               ? 1
               : 1 + (size_t)extraction_needs_survey(&prune->groups, wanted) + wanted->summarizes;
}

static status start_summing(emitter *self, const departition_output *target, error *err)
{
    const departition_options *options = self->options;
    const schedule *tasks = &self->pass->tasks;
    uint64_t rows = merge_range_size(&tasks->range).rows;
    TRY(ranks_total(options->peers, &rows, err));
    self->sums_nothing = !rows && !target->wanted.level && options->is_first && options->is_last &&
                         ranks_is_first(options->peers);
    summarizer_options summing = {options->totals,
                                  target->view,
                                  target->wanted.level,
                                  &merger_settings(self->merging)->prune.groups,
                                  schedule_task_count(tasks),
                                  self->pass->workers};
    return summarizer_create(&summing, &self->summing, err);
}

status emitter_create(merger *merging, const merge_pass *pass, const departition_options *options,
                      const departition_output *target, emitter_buffers buffers, emitter **created,
                      error *err)
{
    const merger_options *settings = merger_settings(merging);
    const grouping *groups = &settings->prune.groups;
    emitter *self = *created = calloc(1, sizeof *self + pass->workers * sizeof *self->workers);
    if (!self)
        return error_no_memory(err);
    *self = (emitter){.merging = merging,
                      .pass = pass,
                      .options = options,
                      .is_exact = emitter_is_exact(settings, options, target),
                      .borrows_room = buffers.borrows_room,
                      .adds_columns = spelling_adds_columns(groups, options, target),
                      .surveys = emitter_passes(&settings->prune, &target->wanted) > 1};
    for (emitting_worker *worker = self->workers; worker < self->workers + pass->workers; worker++)
        *worker = (emitting_worker){
            .owner = self,
            .index = (size_t)(worker - self->workers),
            .spelling = {.options = options, .target = target, .groups = groups, .out = &worker->out}};
    batching *batches = nullptr;
    status opened = output_takes_batches(target)
                        ? batching_create(options, target, pass, settings, &batches, err)
                        : filing_create(options, target, &self->files, err);
    self->outlets.batches = batches;
    TRY(opened);
    self->outlets = (outlet_options){.context = settings->context,
                                     .stop = settings->stop,
                                     .compression = destination_codec(target->files),
                                     .encoding = options->encoding,
                                     .joint_bytes = batches ? 0 : filing_joint_bytes(self->files),
                                     .write_bytes = batches ? buffers.hold_bytes : buffers.write_bytes,
                                     .hold_bytes = buffers.hold_bytes,
                                     .has_spare = buffers.has_spare,
                                     .hold_rows = options->buffer_rows ? options->buffer_rows : UINT64_MAX,
                                     .batches = batches};
    if (target->wanted.summarizes)
        TRY(start_summing(self, target, err));
    bool extracts = self->surveys || (!self->summing && (self->adds_columns || groups->has_fillers));
    return extracts ? extractor_create(groups, &target->wanted, schedule_task_count(&pass->tasks),
                                       pass->workers, &self->extracting, err)
                    : STATUS_OK;
}

static void free_buffers(emitter *self, size_t worker)
{
    outlet_free(&self->workers[worker].out);
    speller_free(&self->workers[worker].spelling);
}

status emitter_dismiss(emitter *self, size_t worker, error *err)
{
    TRY(outlet_write_parked(&self->workers[worker].out, err));
    free_buffers(self, worker);
    return STATUS_OK;
}

void emitter_destroy(emitter *self)
{
    if (!self)
        return;
    for (size_t worker = 0; worker < self->pass->workers; worker++)
        free_buffers(self, worker);
    extractor_destroy(self->extracting);
    summarizer_destroy(self->summing);
    filing_destroy(self->files);
    batching_destroy(self->outlets.batches);
    free(self->part_starts);
    free(self->task_bytes);
    free(self);
}

bool emitter_ignores_keys(const emitter *self)
{
    return !self->extracting && !self->summing;
}

bool emitter_only_copies(const emitter *self)
{
    return emitter_ignores_keys(self) && speller_only_copies(&self->workers->spelling) &&
           !self->options->encoding;
}

static status resolve_survey(emitter *self, error *err)
{
    SCOPED_BUFFER own = {};
    SCOPED_BUFFER before = {};
    SCOPED_BUFFER after = {};
    if (ranks_are_several(self->options->peers))
        extractor_export(self->extracting, &own);
    TRY(buffer_status(&own, err));
    TRY(ranks_gather_others(self->options->peers, buffer_span(&own), &before, &after, err));
    return extractor_resolve(self->extracting, buffer_span(&before), buffer_span(&after), err);
}

static status resolve_gathering(emitter *self, error *err)
{
    SCOPED_BUFFER own = {};
    SCOPED_BUFFER before = {};
    SCOPED_BUFFER after = {};
    if (ranks_are_several(self->options->peers))
        summarizer_export(self->summing, &own);
    TRY(buffer_status(&own, err));
    TRY(ranks_gather_others(self->options->peers, buffer_span(&own), &before, &after, err));
    return summarizer_resolve(self->summing, buffer_span(&before), err);
}

static size_t file_of(const emitter *self, size_t part)
{
    return filing_file_count(self->files) > 1 ? part : 0;
}

static uint64_t exact_bytes(const emitter *self, run_position from, run_position to)
{
    return to.record_bytes - from.record_bytes + (to.rows - from.rows) * self->outlets.joint_bytes;
}

static status place_files(emitter *self, error *err)
{
    const schedule *tasks = &self->pass->tasks;
    size_t parts = schedule_part_count(tasks);
    if (!self->is_exact && !self->task_bytes)
        return filing_guess(self->files, self->pass, merge_range_size(&tasks->range).record_bytes, err);
    SCOPED_HEAP uint64_t *file_bytes = calloc(filing_file_count(self->files), sizeof *file_bytes);
    if (self->is_exact)
        self->part_starts = calloc(parts + 1, sizeof *self->part_starts);
    if (!file_bytes || (!self->task_bytes && !self->part_starts))
        return error_no_memory(err);
    if (self->part_starts)
        TRY(merger_locate_parts(self->merging, self->pass, self->part_starts, err));
    for (size_t part = 0; part < parts; part++) {
        uint64_t *sum = &file_bytes[file_of(self, part)];
        if (self->part_starts)
            *sum += exact_bytes(self, self->part_starts[part], self->part_starts[part + 1]);
        for (size_t task = schedule_first_task(tasks, part);
             self->task_bytes && task < schedule_first_task(tasks, part + 1); task++) {
            uint64_t bytes = self->task_bytes[task];
            self->task_bytes[task] = *sum;
            *sum += bytes;
        }
    }
    return filing_place(self->files, self->pass, file_bytes, err);
}

status emitter_enter(emitter *self, emitter_stage stage, bool *takes_part, error *err)
{
    self->stage = stage;
    if (stage == EMITTER_SURVEY) {
        *takes_part = self->surveys;
        return STATUS_OK;
    }
    if (stage == EMITTER_WRITE) {
        *takes_part = true;
        return self->files ? place_files(self, err) : batching_start(self->outlets.batches, false, err);
    }
    bool gathers = self->surveys && self->summing;
    if (stage == EMITTER_GATHER) {
        *takes_part = gathers;
        return self->surveys ? resolve_survey(self, err) : STATUS_OK;
    }
    if (gathers)
        TRY(resolve_gathering(self, err));
    *takes_part = !self->is_exact && ranks_are_several(self->options->peers);
    if (!*takes_part)
        return STATUS_OK;
    if (!self->files)
        return batching_start(self->outlets.batches, true, err);
    self->task_bytes = calloc(schedule_task_count(&self->pass->tasks), sizeof *self->task_bytes);
    return self->task_bytes ? STATUS_OK : error_no_memory(err);
}

static uint64_t bytes_before(const emitter *self, const merge_task *task)
{
    if (self->part_starts)
        return exact_bytes(self, self->part_starts[file_of(self, task->part)], task->before);
    return self->task_bytes ? self->task_bytes[task->index] : 0;
}

status emitter_begin_task(emitter *self, size_t worker, const merge_task *task, error *err)
{
    if (self->stage == EMITTER_SURVEY)
        return STATUS_OK;
    if (self->extracting)
        TRY(extractor_begin_task(self->extracting, worker, task->index, err));
    if (self->stage == EMITTER_GATHER)
        return STATUS_OK;
    if (self->summing)
        summarizer_begin_task(self->summing, worker, task->index);
    outlet_task place = {.index = task->index, .lent = self->borrows_room ? task->room : (workspace){}};
    if (self->stage == EMITTER_WRITE && self->files)
        TRY(filing_enter(self->files, task->part, &place.file, err));
    if (place.file)
        place.earlier_bytes = place.file->earlier_bytes + bytes_before(self, task);
    speller_begin_task(&self->workers[worker].spelling);
    return outlet_begin(&self->workers[worker].out, &self->outlets,
                        team_node_of(merger_settings(self->merging)->workers, worker), place, err);
}

static status write_summary(void *context, const summary_value *values, const row *member, error *err)
{
    emitting_worker *self = context;
    self->records++;
    return speller_put_summary(&self->spelling, values, member, err);
}

static status write_kept(void *context, const kept_rows *kept, error *err)
{
    emitting_worker *self = context;
    const emitter *owner = self->owner;
    const merge_slice *slice = self->slice;
    if (owner->stage == EMITTER_GATHER)
        return kept->labels ? summarizer_gather(owner->summing, self->index, slice->task->index, slice->rows,
                                                kept, err)
                            : STATUS_OK;
    if (owner->summing && kept->labels)
        return summarizer_emit(owner->summing, self->index, slice->rows, kept,
                               (summary_output){self, write_summary}, err);
    self->records += kept->labels || !owner->extracting ? kept->count : 0;
    kept_rows spelt = *kept;
    spelt.labels = owner->adds_columns ? kept->labels : nullptr;
    return speller_put(&self->spelling, slice, &spelt, err);
}

status emitter_take(emitter *self, size_t worker, const merge_slice *slice, error *err)
{
    if (self->stage == EMITTER_SURVEY)
        return extractor_survey(self->extracting, slice->task->index, slice->task->part, slice->rows,
                                slice->count, err);
    emitting_worker *own = &self->workers[worker];
    own->slice = slice;
    own->records = 0;
    if (self->extracting)
        TRY(extractor_emit(self->extracting, worker, slice->rows, slice->count,
                           (extract_output){own, write_kept}, err));
    else if (self->summing)
        TRY(summarizer_finish_rows(self->summing, worker, slice->rows, slice->count,
                                   (summary_output){own, write_summary}, err));
    else
        TRY(write_kept(own, &(kept_rows){.count = slice->count}, err));
    if (self->stage == EMITTER_WRITE)
        self->outlets.context->counts->records_out += own->records;
    return STATUS_OK;
}

status emitter_end_task(emitter *self, size_t worker, const merge_task *task, error *err)
{
    if (self->stage == EMITTER_SURVEY || self->stage == EMITTER_GATHER)
        return STATUS_OK;
    if (self->sums_nothing && !task->index) {
        TRY(summarizer_finish_nothing(self->summing, worker,
                                      (summary_output){&self->workers[worker], write_summary}, err));
        self->outlets.context->counts->records_out += self->stage == EMITTER_WRITE;
    }
    uint64_t body_bytes = 0;
    TRY(outlet_end(&self->workers[worker].out, &body_bytes, err));
    if (!self->files)
        return STATUS_OK;
    if (self->stage == EMITTER_WRITE)
        return filing_leave(self->files, task->part, err);
    self->task_bytes[task->index] = body_bytes;
    return STATUS_OK;
}

status emitter_finish(emitter *self, error *err)
{
    return self->files ? STATUS_OK : batching_finish(self->outlets.batches, err);
}
