#include "engine/job/session.h"

#include "engine/job/array.h"
#include "engine/job/emit.h"
#include "engine/job/explain.h"
#include "engine/job/infer.h"
#include "engine/job/preview.h"
#include "engine/job/read.h"
#include "engine/job/stats.h"
#include "engine/ranks/exchange.h"
#include "engine/ranks/share.h"

#include <errno.h>

/* In the order in which they are made. */
typedef struct session {
    job_state *job;
    session_ends ends;
    ranks peers;
    plan wanted;
    checkpoint *saved;
    outputs files;
    intake inputs;
    workload load;
    equipment means;
    store *runs;
    array_result array;
    uint64_t *worker_bytes;
} session;

static bool has(const session *self, option_id id)
{
    return settings_has(&self->job->given, id);
}

static bool keeps_runs(const session *self)
{
    return self->wanted.check != CHECK_WHOLE && !self->ends.digest;
}

static status make_plan(session *self, error *err)
{
    job_state *job = self->job;
    TRY(ranks_open(&self->peers, &job->transport, err));
    plan_context context = {.function = job->function,
                            .given_source = self->ends.stream  ? "the stream"
                                            : self->ends.input ? "the program's records"
                                                               : nullptr,
                            .stream = self->ends.stream,
                            .host_sharers = size_max(job->transport.host_ranks, 1),
                            .stop = &job->stop,
                            .owns_process = job->limits_process,
                            .is_pushed = self->ends.is_pushed,
                            .takes_records = self->ends.target || self->ends.array || self->ends.digest ||
                                             self->ends.batches,
                            .is_over_ranks = job->transport.ranks != 0,
                            .is_later_rank = !ranks_is_first(&self->peers)};
    TRY(plan_make(&job->given, &context, &self->wanted, err));
    if (!self->wanted.style.shuffles)
        return STATUS_OK;
    /* Each rank may have drawn a seed of its own. */
    uint64_t seed = key_list_seed(self->wanted.keys);
    TRY(ranks_least(&self->peers, &seed, err));
    key_list_shuffle(self->wanted.keys, seed);
    return STATUS_OK;
}

static status open_outputs(session *self, error *err)
{
    if (self->ends.array && !self->ends.target)
        TRY(array_result_open_aside(&self->array, &self->ends.target, err));
    /* Batches go past it, and nothing is written there. */
    if (self->ends.batches && !self->ends.target)
        TRY(output_open_consumer((output_consumer){}, &self->ends.target, err));
    outputs_options options = {.wanted = &self->wanted,
                               .peers = &self->peers,
                               .stop = &self->job->stop,
                               .token = self->saved ? checkpoint_token(self->saved) : 0,
                               .has_records = keeps_runs(self),
                               .given = self->ends.target};
    self->ends.target = nullptr;
    return outputs_open(&self->files, &options, err);
}

/* Settles the keys' types and the plan, and finds this process's share of the input. */
static status settle(session *self, error *err)
{
    plan *wanted = &self->wanted;
    const intake *inputs = &self->inputs;
    SCOPED_BUFFER saved_types = {};
    if (self->saved)
        checkpoint_saved_types(self->saved, inputs->records, &saved_types);
    TRY(buffer_status(&saved_types, err));
    TRY(plan_match_names(wanted, inputs->records, err));
    if (wanted->totals)
        TRY(summary_bind(wanted->totals, err));
    inference keys = {wanted, inputs->records, inputs->inputs, inputs->first_input,
                      self->saved ? &saved_types : self->ends.types};
    TRY(infer_keys(&keys, &self->load.held_bytes, err));
    TRY(plan_settle(wanted, inputs->records, err));
    bool has_part_files = self->files.files_per_output > 1;
    TRY(outputs_part_bytes(wanted, emit_part_count(wanted, has_part_files), has_part_files,
                           &self->load.part_bytes, err));
    if (!ranks_are_several(&self->peers))
        return STATUS_OK;
    share_options sharing = {wanted, intake_boundaries(inputs, wanted, 0), inputs->stored_bytes,
                             &self->peers};
    TRY(share_take(&sharing, &self->load.bytes, err));
    if (wanted->reading.kind->is_columnar)
        self->load.bytes = inputs->input_bytes / ranks_count(&self->peers);
    return STATUS_OK;
}

/* Everything that is decided before a worker starts. */
static status prepare(session *self, error *err)
{
    job_state *job = self->job;
    const plan *wanted = &self->wanted;
    TRY(equipment_check_scratch(wanted, err));
    source *given = self->ends.input;
    self->ends.input = nullptr;
    TRY(intake_open(&self->inputs, wanted, job, given, err));
    self->load = (workload){.inputs = &self->inputs, .bytes = self->inputs.input_bytes};
    if (format_is_settled(self->inputs.records))
        TRY(settle(self, err));
    if (self->load.bytes != SOURCE_SIZE_UNKNOWN && wanted->reading.kind->reads_stored_bytes)
        job->input_bytes = self->load.bytes;
    if (self->inputs.decoder_bytes || !format_size_predicts_work(&wanted->reading))
        self->load.bytes = SOURCE_SIZE_UNKNOWN;

    TRY(equipment_open(&self->means, wanted, job, &self->load, err));
    store_options storing = {.wanted = wanted,
                             .sizes = &self->means.sizes,
                             .input_bytes = self->load.bytes,
                             .records = self->inputs.records,
                             .workers = self->means.workers,
                             .pages = job->pages,
                             .temp = self->means.temp,
                             .saved = self->saved,
                             .counts = &job->counts,
                             .stop = &job->stop};
    TRY(store_create(&storing, &self->runs, err));
    self->array = (array_result){
        .items = self->ends.array, .bytes = self->inputs.input_bytes, .context = store_context(self->runs)};
    self->worker_bytes = calloc(self->means.sizes.workers, sizeof *self->worker_bytes);
    return self->worker_bytes ? STATUS_OK : error_no_memory(err);
}

static status emit_into_array(session *self, const emit_options *emitting, error *err)
{
    const plan *wanted = &self->wanted;
    merge_range whole = store_range(self->runs);
    if (!emitting->is_first || wanted->unique != UNIQUE_NONE ||
        extraction_is_set(&plan_output(wanted, 0)->wanted) || wanted->preview_rows ||
        !array_result_can_restore(&self->array, &whole))
        return emit_runs(emitting, err);
    output *direct = nullptr;
    TRY(output_open_memory(self->array.items, self->array.bytes, &direct, err));
    outputs_redirect(&self->files, direct);
    status result = emit_runs(emitting, err);
    if (result != STATUS_OK)
        array_result_restore(&self->array, &whole);
    return result;
}

/* Reads to the end, and writes every window but the last on the way. */
static status read_inputs(session *self, emit_options *emitting, error *err)
{
    reading_options options = {.job = self->job,
                               .wanted = &self->wanted,
                               .inputs = &self->inputs,
                               .means = &self->means,
                               .runs = self->runs,
                               .saved = self->saved,
                               .peers = &self->peers,
                               .reject_file = outputs_side(&self->files, SIDE_REJECTS),
                               .reject_log = outputs_side(&self->files, SIDE_REJECT_LOG),
                               .digest = self->ends.digest,
                               .worker_bytes = self->worker_bytes};
    SCOPED(reading) *readers = nullptr;
    TRY(reading_create(&options, &readers, err));
    for (;; emitting->is_first = false) {
        TRY(reading_run(readers, &emitting->is_last, err));
        if (emitting->is_last)
            return STATUS_OK;
        TRY(emit_prepare(emitting, err));
        TRY(emit_runs(emitting, err));
        run_queue_clear(store_queue(self->runs));
    }
}

static status sort_inputs(session *self, error *err)
{
    if (!format_is_settled(self->inputs.records))
        return outputs_write_empty(&self->files, err);
    bool is_sorted = false;
    if (self->ends.array)
        TRY(array_result_sort(&self->array, self->job, &self->wanted, &self->means, self->runs, &is_sorted,
                              err));
    if (is_sorted)
        return STATUS_OK;
    emit_options emitting = {.job = self->job,
                             .wanted = &self->wanted,
                             .records = self->inputs.records,
                             .runs = self->runs,
                             .files = &self->files,
                             .peers = &self->peers,
                             .batches = self->ends.batches,
                             .frames = self->ends.frames,
                             .is_first = true};
    TRY(emit_announce(&emitting, err));
    TRY(read_inputs(self, &emitting, err));
    intake_close_inputs(&self->inputs);
    if (!keeps_runs(self))
        return STATUS_OK;
    if (ranks_are_several(&self->peers)) {
        job_state_enter(self->job, NUMASORT_MERGING);
        TRY(exchange_runs(self->runs, &self->means.sizes, &self->peers, err));
    }
    TRY(emit_prepare(&emitting, err));
    return self->ends.array ? emit_into_array(self, &emitting, err) : emit_runs(&emitting, err);
}

static status show_preview(session *self, error *err)
{
    SCOPED(preview) *tables = nullptr;
    output_destroy(self->ends.target);
    self->ends.target = nullptr;
    self->ends.frames = true;
    TRY(preview_open(&self->wanted, &self->inputs, &tables, &self->ends.target, err));
    TRY(open_outputs(self, err));
    status result = sort_inputs(self, err);
    TRY(result == STATUS_CLOSED_PIPE ? STATUS_OK : result);
    return preview_finish(tables, &self->job->report, err);
}

static status write_stats(session *self, error *err)
{
    buffer *text = &self->job->stats;
    text->bytes = 0;
    job_state_enter(self->job, NUMASORT_WRITING);
    TRY(stats_describe(
        &(stats_options){self->job, &self->wanted, &self->means, self->worker_bytes, &self->peers}, text,
        err));
    return outputs_write_stats(&self->files, buffer_span(text), err);
}

/* Flushing or removing many large files takes long. */
static spreader file_workers(const session *self)
{
    return team_spreader(sizing_useful_workers(&self->means.sizes) > 1 ? self->means.workers : nullptr);
}

static status commit(session *self, error *err)
{
    TRY(stop_is_set(&self->job->stop) ? error_stopped(err) : ranks_trade(&self->peers, 0, err));
    if (self->saved && outputs_last(&self->files))
        TRY(checkpoint_note_output(self->saved, outputs_last(&self->files), err));
    TRY(outputs_commit(&self->files, file_workers(self), err));
    if (self->saved)
        checkpoint_remove(self->saved, self->means.workers);
    return array_result_commit(&self->array, err);
}

/* One worker waits for the disk to free a replaced file, while the others free the memory. Ranks keep their
 * files until all have concluded. */
static status clear_up(void *context, size_t worker, error *)
{
    session *self = context;
    if (!worker && !ranks_are_several(&self->peers))
        outputs_close(&self->files);
    store_release(self->runs, worker);
    return STATUS_OK;
}

static status run_phases(session *self, error *err)
{
    TRY(make_plan(self, err));
    if (has(self, OPTION_EXPLAIN) || self->wanted.preview_rows) {
        TRY(prepare(self, err));
        explain_options explaining = {&self->wanted, &self->load, &self->means, self->runs, &self->peers};
        return self->wanted.preview_rows ? show_preview(self, err)
                                         : explain_job(&explaining, &self->job->report, err);
    }
    if (has(self, OPTION_CHECKPOINT))
        TRY(checkpoint_open(&self->wanted, &self->job->notices, &self->saved, err));
    if (self->saved && checkpoint_was_done(self->saved)) {
        checkpoint_remove(self->saved, nullptr);
        return STATUS_OK;
    }
    TRY(open_outputs(self, err));
    TRY(prepare(self, err));
    TRY(sort_inputs(self, err));
    TRY(outputs_finish(&self->files, file_workers(self), err));
    TRY(write_stats(self, err));
    TRY(buffer_status(&self->job->notices, err));
    TRY(commit(self, err));
    return team_run(self->means.workers, sizing_useful_workers(&self->means.sizes), clear_up, self, err);
}

static void explain_full_scratch(const session *self, error *err)
{
    if (err->system_code != ENOSPC || self->job->phase == NUMASORT_WRITING || !self->worker_bytes)
        return;
    uint64_t needed_bytes = store_expected_scratch_bytes(self->runs);
    if (needed_bytes)
        error_append(err, "; this job needs about %s of scratch", show_size(needed_bytes).text);
    else
        error_append(err, "; this job needs more than the %s read so far",
                     show_size(self->job->counts.bytes_read).text);
}

static void session_close(session *self)
{
    outputs_close(&self->files);
    intake_close_inputs(&self->inputs);
    array_result_free(&self->array);
    store_destroy(self->runs);
    equipment_close(&self->means);
    checkpoint_destroy(self->saved);
    intake_close(&self->inputs);
    source_destroy(self->ends.input);
    output_destroy(self->ends.target);
    plan_free(&self->wanted);
    ranks_close(&self->peers);
    free(self->worker_bytes);
}

status session_run(job_state *job, session_ends ends, error *err)
{
    [[gnu::cleanup(session_close)]] session self = {.job = job, .ends = ends};
    job_state_start_clock(job);
    status result = run_phases(&self, err);
    if (result == STATUS_SYSTEM)
        explain_full_scratch(&self, err);
    return ranks_conclude(&self.peers, result, err);
}
