#include "engine/job/session.h"

#include "base/show.h"
#include "engine/checkpoint/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

void session_enter(session *self, numasort_phase phase)
{
    double now = system_seconds();
    self->phase_seconds[self->job->phase] += now - self->phase_started_seconds;
    self->phase_started_seconds = now;
    self->job->phase = (int)phase;
}

static bool keeps_runs(const session *self)
{
    return self->wanted.check != CHECK_WHOLE && !self->ends.digest;
}

static status sort_inputs(session *self, error *err)
{
    if (!format_is_settled(self->records))
        return STATUS_OK;
    TRY(session_read(self, err));
    if (!keeps_runs(self))
        return STATUS_OK;
    /* The readers' buffers are no longer needed. */
    partitioner_destroy(self->reading);
    self->reading = nullptr;
    if (ranks_are_several(&self->peers))
        TRY(session_exchange(self, err));
    return session_emit(self, err);
}

static status show_preview(session *self, error *err)
{
    preview *shown_rows = nullptr;
    status result = preview_open(self, &shown_rows, err);
    if (result == STATUS_OK)
        result = session_open_outputs(self, err);
    if (result == STATUS_OK)
        result = sort_inputs(self, err);
    if (result == STATUS_OK || result == STATUS_CLOSED_PIPE)
        result = preview_finish(shown_rows, err);
    preview_destroy(shown_rows);
    return result;
}

static status note_rejects(session *self, error *err)
{
    uint64_t count = self->job->counts.records_rejected;
    TRY(ranks_total(&self->peers, &count, err));
    if (count)
        buffer_printf(&self->job->notices, "%" PRIu64 " bad record%s rejected, to %s\n", count,
                      count == 1 ? "" : "s", settings_value(&self->job->given, OPTION_REJECT));
    return buffer_status(&self->job->notices, err);
}

static status run_phases(session *self, error *err)
{
    job_state *job = self->job;
    TRY(ranks_open(&self->peers, &job->transport, err));
    plan_context context = {job->function, self->ends.input ? "the program's records" : nullptr,
                            size_max(job->transport.host_ranks, 1), &job->stop};
    TRY(plan_make(&job->given, &context, &self->wanted, err));
    if (job->transport.ranks)
        TRY(session_refuse_for_ranks(self, err));
    bool only_shows = session_has(self, OPTION_EXPLAIN) || self->wanted.preview_rows;
    if (!only_shows)
        TRY(session_open_outputs(self, err));
    if (!only_shows && session_has(self, OPTION_CHECKPOINT))
        TRY(checkpoint_open(self, &self->saved, err));
    if (self->was_done) {
        checkpoint_remove(self->saved);
        return STATUS_OK;
    }
    TRY(session_prepare(self, err));
    TRY(session_equip(self, err));
    if (only_shows)
        return self->wanted.preview_rows ? show_preview(self, err) : session_explain(self, err);

    TRY(sort_inputs(self, err));
    TRY(session_finish_outputs(self, err));
    TRY(note_rejects(self, err));
    TRY(session_write_stats(self, err));
    TRY(session_commit(self, err));
    checkpoint_remove(self->saved);
    return STATUS_OK;
}

static void explain_full_scratch(const session *self, error *err)
{
    uint64_t needed_bytes = self->runs.wanted ? store_expected_scratch_bytes(&self->runs) : 0;
    if (err->system_code != ENOSPC || self->job->phase == NUMASORT_WRITING || !self->runs.wanted)
        return;
    if (needed_bytes)
        error_append(err, "; this job needs about %s of scratch", show_size(needed_bytes).text);
    else
        error_append(err, "; this job needs more than the %s read so far",
                     show_size(self->job->counts.bytes_read).text);
}

status session_run(job_state *job, session_ends ends, error *err)
{
    session *self = calloc(1, sizeof *self);
    if (!self) {
        source_destroy(ends.input);
        output_destroy(ends.target);
        return error_no_memory(err);
    }
    self->job = job;
    self->ends = ends;
    self->started_seconds = self->phase_started_seconds = system_seconds();
    self->started_cpu_seconds = system_thread_cpu_seconds();

    status result = run_phases(self, err);
    if (result == STATUS_SYSTEM)
        explain_full_scratch(self, err);
    result = ranks_conclude(&self->peers, result, err);

    session_close_outputs(self);
    partitioner_destroy(self->reading);
    ledger_destroy(self->entries);
    feed_destroy(self->inputs);
    store_close(&self->runs);
    checkpoint_destroy(self->saved);
    scratch_destroy(self->temp);
    team_destroy(self->workers);
    format_destroy(self->records);
    source_destroy(self->ends.input);
    output_destroy(self->ends.target);
    plan_free(&self->wanted);
    ranks_close(&self->peers);
    buffer_free(&self->spooled_rejects);
    free(self->totals);
    free(self);
    return result;
}
