/* Reading alternates with spilling: workers make runs until the pool is full, then all of them merge it to
 * disk. */
#include "engine/checkpoint/checkpoint.h"

#include <inttypes.h>
#include <stdlib.h>

/* Serial numbers leave each rank this many bits for its blocks. */
enum { RANK_BLOCK_BITS = 21, MOST_DESCRIBED_KEYS = 8 };

status session_write_rejects(session *self, span records, error *err)
{
    if (self->wanted.preview_rows)
        return STATUS_OK;
    if (!ranks_are_several(&self->peers))
        return destination_write(&self->rejects, records, format_encoding(self->records), err);
    /* Their place in the file is known only when the earlier ranks are done. */
    scratch_extent written;
    TRY(scratch_append(self->temp, 0, &records, 1, &written, err));
    buffer_append(&self->spooled_rejects, &written, sizeof written);
    return buffer_status(&self->spooled_rejects, err);
}

static status reject(void *context, span records, error *err)
{
    session *self = context;
    if (self->saved)
        TRY(checkpoint_add_rejects(self->saved, records, err));
    return session_write_rejects(self, records, err);
}

static bool is_full(void *context, size_t worker)
{
    return store_is_full(&((session *)context)->runs, worker);
}

static status end_window(void *context, error *err)
{
    session *self = context;
    TRY(session_emit(self, err));
    run_list_clear(&self->runs.runs);
    self->runs.spilled_records = self->job->counts.records_in;
    session_enter(self, NUMASORT_READING);
    return STATUS_OK;
}

static status open_readers(session *self, error *err)
{
    const plan *wanted = &self->wanted;
    job_state *job = self->job;
    ledger_options entries = {.input_count = plan_input_count(wanted),
                              .workers = self->sizes.workers,
                              .check = wanted->check,
                              .is_strict = wanted->check == CHECK_WHOLE && wanted->unique != UNIQUE_NONE,
                              .runs = &self->runs.runs,
                              .reject_context = self,
                              .reject = session_has(self, OPTION_REJECT) ? reject : nullptr,
                              .counts = &job->counts,
                              .stop = &job->stop};
    TRY(ledger_create(&entries, &self->entries, err));
    if (self->saved)
        TRY(checkpoint_resume(self->saved, err));

    feed_start(self->inputs, self->runs.context.memory, self->sizes.partition.block_bytes, self->held_bytes);
    partition_options options = {
        .context = &self->runs.context,
        .workers = self->workers,
        .writers = self->runs.writers,
        .inputs = self->inputs,
        .records = self->records,
        .entries = self->entries,
        .sizes = self->sizes.partition,
        .place = store_place(&self->runs),
        .spill_rows = self->saved ? 0 : wanted->limits.run_rows,
        .stop = &job->stop,
        .keys = wanted->keys,
        .style = wanted->style,
        .key_is_line = wanted->key_is_line,
        .function = wanted->function,
        .prune = wanted->prune,
        .deal = wanted->deal,
        .parts = wanted->parts,
        .hashed_keys = wanted->hashed_keys,
        .earlier_records = job->counts.records_in - job->counts.records_rejected,
        .earlier_blocks =
            ledger_position(self->entries)->blocks + ((uint64_t)job->transport.rank << RANK_BLOCK_BITS),
        .is_small = self->sizes.is_small,
        .only_scans = self->ends.digest != nullptr,
        .totals = self->totals,
        .observer = self,
        .is_full = is_full,
        .window_rows = wanted->window_rows,
        .end_window = end_window,
    };
    return partitioner_create(&options, &self->reading, err);
}

static status read_phases(session *self, error *err)
{
    for (;;) {
        session_enter(self, NUMASORT_READING);
        TRY(partitioner_run(self->reading, err));
        if (feed_has_ended(self->inputs))
            return STATUS_OK;
        session_enter(self, NUMASORT_SPILLING);
        TRY(self->saved ? checkpoint_commit(self->saved, err) : store_relieve(&self->runs, err));
    }
}

static void describe_order(const session *self, error *err)
{
    const key_list *keys = self->wanted.keys;
    buffer text = {};
    for (size_t i = 0; !self->wanted.is_gnu && i < size_min(key_list_count(keys), MOST_DESCRIBED_KEYS); i++) {
        buffer_append_text(&text, i ? ", " : " by ");
        key_list_describe(keys, i, &text);
    }
    error_append(err, "%s", buffer_text(&text));
    buffer_free(&text);
}

static status word_fault(const session *self, const ledger_state *state, uint64_t earlier_lines, error *err)
{
    const char *path = plan_paths(&self->wanted)[state->input];
    format_kind kind = self->wanted.reading.kind;
    *err = *state->fault;
    error_prepend(err, "%s, %s %" PRIu64 ": ", strcmp(path, "-") == 0 ? "standard input" : path,
                  kind == FORMAT_FIXED ? "record" : "line", earlier_lines + state->lines[state->input] + 1);
    if (err->code == STATUS_DISORDER)
        describe_order(self, err);
    if (err->code == STATUS_DISORDER && self->wanted.check == CHECK_EACH_INPUT) {
        error_append(err, "; -m needs sorted inputs, so leave it out to sort them");
        err->code = STATUS_BAD_INPUT;
    }
    if (err->code == STATUS_BAD_RECORD && !strstr(err->message, "--reject") && kind != FORMAT_XML)
        error_append(err, " (--reject FILE sets bad records aside)");
    return err->code;
}

/* The first rank with a fault has the job's, and its line follows those that the ranks before it read. */
static status report_fault(session *self, error *err)
{
    const ledger_state *state = ledger_position(self->entries);
    size_t inputs = plan_input_count(&self->wanted);
    buffer all = {};
    status result = ranks_gather(
        &self->peers, (span){(const uint8_t *)state->lines, inputs * sizeof *state->lines}, &all, err);
    uint64_t earlier_lines = 0;
    for (size_t rank = 0; result == STATUS_OK && state->fault && rank < self->job->transport.rank; rank++)
        earlier_lines += BUFFER_ITEMS(&all, uint64_t)[rank * inputs + state->input];
    buffer_free(&all);
    return result == STATUS_OK && state->fault ? word_fault(self, state, earlier_lines, err) : result;
}

static status check_fields_seen(session *self, error *err)
{
    size_t count = self->wanted.reading.field_count;
    uint64_t records = self->job->counts.records_in - self->job->counts.records_rejected;
    TRY(ranks_total(&self->peers, &records, err));
    if (!records || !count)
        return STATUS_OK;
    bool seen[2 * KEY_LIMIT] = {};
    partitioner_mark_seen(self->reading, seen);
    checkpoint_mark_seen(self->saved, seen);
    buffer all = {};
    status result = ranks_gather(&self->peers, (span){(const uint8_t *)seen, count}, &all, err);
    for (size_t i = 0; i < all.bytes; i++)
        seen[i % count] |= all.data[i];
    buffer_free(&all);
    return result == STATUS_OK ? format_check_seen(self->records, seen, err) : result;
}

status session_read(session *self, error *err)
{
    TRY(open_readers(self, err));
    status result = read_phases(self, err);
    if (result != STATUS_OK && !ledger_position(self->entries)->fault)
        return result;
    TRY(report_fault(self, err));
    TRY(check_fields_seen(self, err));

    numasort_digest *digest = self->ends.digest;
    for (size_t i = 0; digest && i < self->sizes.workers; i++) {
        digest->checksum_high +=
            self->totals[i].checksum_high +
            __builtin_add_overflow(digest->checksum_low, self->totals[i].checksum_low, &digest->checksum_low);
        digest->records = self->job->counts.records_in;
    }
    return STATUS_OK;
}
