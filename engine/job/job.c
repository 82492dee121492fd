/* The public calls, but for pushing and pulling. */
#include "engine/job/job.h"

#include "engine/gnu/gnu.h"
#include "engine/plan/job_file.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

/* How a job's time divides, roughly, between reading and the last merge. */
constexpr double READING_FRACTION = 0.6;

const char *numasort_version(void)
{
    return NUMASORT_VERSION;
}

numasort_job *numasort_create(void)
{
    return calloc(1, sizeof(numasort_job));
}

void numasort_destroy(numasort_job *job)
{
    if (!job)
        return;
    job_relay_destroy(job->relay);
    job_stream_destroy(job->stream);
    settings_free(&job->state.given);
    buffer_free(&job->state.report);
    buffer_free(&job->state.notices);
    buffer_free(&job->state.stats);
    free(job);
}

numasort_status numasort_get_status(const numasort_job *job)
{
    static const numasort_status PUBLIC[] = {
        [STATUS_OK] = NUMASORT_OK,
        [STATUS_USAGE] = NUMASORT_BAD_OPTION,
        [STATUS_BAD_RECORD] = NUMASORT_BAD_INPUT,
        [STATUS_BAD_INPUT] = NUMASORT_BAD_INPUT,
        [STATUS_DISORDER] = NUMASORT_DISORDER,
        [STATUS_SYSTEM] = NUMASORT_SYSTEM,
        [STATUS_NO_MEMORY] = NUMASORT_NO_MEMORY,
        [STATUS_CLOSED_PIPE] = NUMASORT_CLOSED_PIPE,
        [STATUS_STOPPED] = NUMASORT_CANCELLED,
    };
    return PUBLIC[job->failure.code];
}

numasort_status job_conclude(numasort_job *self, status result)
{
    self->failure.code = result;
    return numasort_get_status(self);
}

static status refuse_if_used(numasort_job *self)
{
    if (self->failure.code == STATUS_OK && self->has_started)
        return error_set(&self->failure, STATUS_USAGE, "this job has been started already; create another");
    return self->failure.code;
}

numasort_status numasort_set(numasort_job *job, const char *name, const char *value)
{
    status result = refuse_if_used(job);
    return job_conclude(job, result == STATUS_OK
                                 ? settings_add_named(&job->state.given, name, value, &job->failure)
                                 : result);
}

static status job_read_file(numasort_job *self)
{
    const char *path = settings_value(&self->state.given, OPTION_JOB);
    if (!path || self->has_read_file || self->failure.code != STATUS_OK)
        return self->failure.code;
    self->has_read_file = true;
    return job_file_read(path, &self->state.given, &self->failure);
}

const char *numasort_get(numasort_job *job, const char *name)
{
    option_id id = OPTION_INPUT;
    bool takes_value = false, needs_value = false;
    job_conclude(job, job_read_file(job));
    const setting *found = option_find(name, &id, &takes_value, &needs_value)
                               ? settings_find(&job->state.given, id, 0)
                               : nullptr;
    return !found ? nullptr : found->value ? found->value : "";
}

const char *numasort_message(const numasort_job *job)
{
    return job->failure.code == STATUS_OK ? "" : job->failure.message;
}

static const char *text_of(const buffer *text)
{
    /* Ending the text writes only into the buffer's slack. */
    return text->data ? buffer_text((buffer *)text) : "";
}

const char *numasort_notices(const numasort_job *job)
{
    return text_of(&job->state.notices);
}

const char *numasort_report(const numasort_job *job)
{
    return text_of(&job->state.report);
}

const char *numasort_stats(const numasort_job *job)
{
    return job->state.phase == NUMASORT_DONE ? text_of(&job->state.stats) : "";
}

numasort_progress numasort_get_progress(const numasort_job *job)
{
    const job_state *state = &job->state;
    const tally *counts = &state->counts;
    numasort_progress now = {(numasort_phase)state->phase, -1,
                             counts->bytes_read,           counts->records_in,
                             counts->records_out,          counts->bytes_spilled};
    uint64_t input_bytes = state->input_bytes, rows = counts->rows_to_merge;
    if (now.phase == NUMASORT_DONE)
        now.fraction = 1;
    else if (now.phase == NUMASORT_WRITING && rows)
        now.fraction = READING_FRACTION +
                       (1 - READING_FRACTION) * (double)size_min(counts->rows_merged, rows) / (double)rows;
    else if (input_bytes)
        now.fraction = READING_FRACTION * (double)size_min(now.bytes_read, input_bytes) / (double)input_bytes;
    return now;
}

void numasort_cancel(numasort_job *job)
{
    stop_set(&job->state.stop);
}

static void report_progress(void *context)
{
    numasort_job *self = context;
    numasort_progress now = numasort_get_progress(self);
    if (self->on_progress && !self->on_progress(self->progress_context, &now))
        numasort_cancel(self);
}

void numasort_on_progress(numasort_job *job, numasort_progress_function *function, void *context)
{
    job->on_progress = function;
    job->progress_context = context;
    job->state.counts.observe = report_progress;
    job->state.counts.observer = job;
}

status job_start(numasort_job *self)
{
    TRY(refuse_if_used(self));
    self->has_started = true;
    return job_read_file(self);
}

status job_run(numasort_job *self, session_ends ends, error *err)
{
    TRY(session_run(&self->state, ends, err));
    self->state.phase = NUMASORT_DONE;
    report_progress(self);
    return STATUS_OK;
}

numasort_status numasort_run(numasort_job *job)
{
    status result = job_start(job);
    if (result == STATUS_OK && gnu_takes_job(&job->state.given))
        return job_conclude(job,
                            gnu_run(&job->state.given, &job->state.stop, &job->state.report, &job->failure));
    return job_conclude(job, result == STATUS_OK ? job_run(job, (session_ends){}, &job->failure) : result);
}

static status sort_array(numasort_job *self, uint8_t *items, size_t *count, size_t item_bytes, error *err)
{
    char size[24];
    snprintf(size, sizeof size, "%zu", item_bytes);
    TRY(job_start(self));
    TRY(settings_add(&self->state.given, OPTION_RECORD_SIZE, size, 0, err));
    const settings *given = &self->state.given;
    bool rewrites = !settings_has(given, OPTION_CHECK) && !settings_has(given, OPTION_EXPLAIN) &&
                    !settings_has(given, OPTION_PREVIEW);

    uint8_t no_items[1] = {};
    session_ends ends = {.array = items ? items : no_items};
    span whole = {ends.array, 0};
    if (ckd_mul(&whole.bytes, *count, item_bytes) || whole.bytes > PTRDIFF_MAX || (whole.bytes && !items))
        return error_set(err, STATUS_USAGE, "no array holds %zu items of %zu bytes there", *count,
                         item_bytes);
    TRY(source_open_memory("the array", whole, &ends.input, err));
    TRY(job_run(self, ends, err));
    if (rewrites)
        *count = self->state.counts.records_out;
    return STATUS_OK;
}

numasort_status numasort_sort_array(numasort_job *job, void *items, size_t *count, size_t item_bytes)
{
    return job_conclude(job, sort_array(job, items, count, item_bytes, &job->failure));
}

static status verify(numasort_job *self, const char *sorted_path, numasort_digest *input,
                     numasort_digest *sorted, buffer *types, error *err)
{
    settings *given = &self->state.given;
    TRY(job_start(self));
    TRY(session_run(&self->state, (session_ends){.digest = input, .types = types}, err));
    settings_remove(given, OPTION_INPUT);
    settings_remove(given, OPTION_FILES0_FROM);
    TRY(settings_add(given, OPTION_INPUT, sorted_path, 0, err));
    TRY(settings_add(given, OPTION_CHECK, nullptr, 0, err));
    self->state.counts.records_in = self->state.counts.bytes_read = 0;
    return job_run(self, (session_ends){.digest = sorted, .types = types}, err);
}

numasort_status numasort_verify(numasort_job *job, const char *sorted_path, numasort_digest *input,
                                numasort_digest *sorted)
{
    SCOPED_BUFFER types = {};
    *input = *sorted = (numasort_digest){};
    return job_conclude(job, verify(job, sorted_path, input, sorted, &types, &job->failure));
}

void numasort_set_key_function(numasort_job *job, numasort_key_function *function, void *context)
{
    job->state.function = (key_function){function, context};
}

void numasort_key_add_integer(numasort_key *key, int64_t value, bool descending)
{
    computed_key_add_integer(key, value, descending);
}

void numasort_key_add_real(numasort_key *key, double value, bool descending)
{
    computed_key_add_real(key, value, descending);
}

void numasort_key_add_text(numasort_key *key, const void *text, size_t bytes, bool descending)
{
    computed_key_add_text(key, (span){text, bytes}, descending);
}

void numasort_set_allocator(numasort_job *job, const numasort_allocator *allocator)
{
    job->state.pages = (page_source){allocator->context, allocator->allocate, allocator->release};
}

void numasort_limit_process(numasort_job *job)
{
    job->state.limits_process = true;
}

void numasort_set_transport(numasort_job *job, const numasort_transport *transport)
{
    job->state.transport = *transport;
}
