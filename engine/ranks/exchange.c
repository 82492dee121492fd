/* Deals the runs out among the ranks by key range. Each piece travels as it lies and becomes a run of its new
 * rank, so the one merge that follows is the only one. A run is freed as soon as it is dealt. */
#include "engine/job/session.h"

#include <math.h>
#include <stdlib.h>

constexpr size_t MOST_ROUND_BYTES = 4 * MIB;
enum {
    /* The error in a rank's load is about the root of the runs, over its samples. */
    SAMPLES_PER_ROOT = 48,
    SAMPLE_BYTES = 192,
    RECEIVED_BATCH_ROWS = 4096,
};

typedef struct exchange {
    session *owner;
    ranks *peers;
    size_t rank, count;
    size_t first_run; /* Of all ranks' runs. */
    buffer samples, splitters;
    run_list *received; /* From each rank. */
    size_t round_bytes;
    buffer sent, arrived, rows, windows;
    segment_decoder decoder;
} exchange;

/* Each sample travels as a cut followed by its key. */
static status gather_samples(exchange *self, sampling how, error *err)
{
    merge_range whole = store_range(&self->owner->runs);
    buffer cuts = {}, own = {};
    schedule_sample(&whole, how, &cuts);
    for (size_t i = 0; i < BUFFER_COUNT(&cuts, merge_cut); i++) {
        const merge_cut *cut = &BUFFER_ITEMS(&cuts, merge_cut)[i];
        buffer_append(&own, cut, sizeof *cut);
        buffer_append(&own, cut->key.data, cut->key.bytes);
    }
    status result = cuts.failed || own.failed
                        ? error_no_memory(err)
                        : ranks_gather(self->peers, buffer_span(&own), &self->samples, err);
    buffer_free(&cuts);
    buffer_free(&own);
    return result;
}

static status pick_splitters(exchange *self, buffer *cuts, error *err)
{
    for (size_t at = 0; at < self->samples.bytes;) {
        merge_cut cut;
        memcpy(&cut, self->samples.data + at, sizeof cut);
        cut.key.data = self->samples.data + at + sizeof cut;
        at += sizeof cut + cut.key.bytes;
        buffer_append(cuts, &cut, sizeof cut);
    }
    size_t count = BUFFER_COUNT(cuts, merge_cut);
    TRY(buffer_status(cuts, err));
    TRY(schedule_sort_cuts(BUFFER_ITEMS(cuts, merge_cut), count, self->owner->runs.context.path, err));
    for (size_t rank = 0; rank <= self->count; rank++) {
        merge_cut cut = {.kind = rank ? CUT_END : CUT_START};
        if (rank && rank < self->count && count)
            cut = BUFFER_ITEMS(cuts, merge_cut)[count * rank / self->count];
        buffer_append(&self->splitters, &cut, sizeof cut);
    }
    return buffer_status(&self->splitters, err);
}

/* Every rank sorts the same samples, of key and input position, and so picks the same splitters. */
static status choose_splitters(exchange *self, size_t *most_runs, error *err)
{
    const store *runs = &self->owner->runs;
    uint64_t weight = 0, all_runs = run_list_count(&runs->runs), affordable = UINT64_MAX;
    for (size_t i = 0; i < all_runs; i++)
        weight += merge_weight(run_list_runs(&runs->runs)[i]->size);
    TRY(ranks_total(self->peers, &weight, err));
    TRY(ranks_total(self->peers, &all_runs, err));
    for (size_t rank = 0; rank < self->count; rank++) {
        self->first_run += rank < self->rank ? self->peers->numbers[rank] : 0;
        *most_runs = size_max(*most_runs, self->peers->numbers[rank]);
    }
    TRY(ranks_trade(self->peers, 4 * self->owner->sizes.sample_bytes / SAMPLE_BYTES, err));
    for (size_t rank = 0; rank < self->count; rank++)
        affordable = size_min(affordable, self->peers->numbers[rank]);

    uint64_t samples =
        size_min(self->count * SAMPLES_PER_ROOT * (uint64_t)(sqrt((double)all_runs) + 1), affordable);
    TRY(gather_samples(
        self,
        (sampling){weight / samples + 1, self->first_run, self->owner->wanted.unique != UNIQUE_NONE, true},
        err));
    buffer cuts = {};
    status result = pick_splitters(self, &cuts, err);
    buffer_free(&cuts);
    return result;
}

/* Copies the piece's next entries into the round, and always at least one. */
static status fill_round(exchange *self, cursor *reading, uint64_t *left_rows, error *err)
{
    entry_layout layout = self->owner->runs.context.layout;
    for (self->sent.bytes = 0; *left_rows && self->sent.bytes < self->round_bytes;) {
        TRY(cursor_fill(reading, err));
        const uint8_t *start = reading->now.at, *at = start;
        size_t room_bytes = self->round_bytes - self->sent.bytes;
        for (row passed; *left_rows && at < reading->now.end && (size_t)(at - start) < room_bytes;
             --*left_rows) {
            __builtin_prefetch(at + KIB);
            at = entry_read(layout, at, &passed);
        }
        buffer_append(&self->sent, start, (size_t)(at - start));
        reading->now.at = at;
        TRY(buffer_status(&self->sent, err));
    }
    return STATUS_OK;
}

static status keep_round(exchange *self, span entries, error *err)
{
    store *runs = &self->owner->runs;
    row *rows = (row *)(void *)buffer_reserve(&self->rows, RECEIVED_BATCH_ROWS * sizeof *rows);
    if (!rows)
        return error_no_memory(err);
    for (size_t at = 0; at < entries.bytes;) {
        size_t count = 0;
        while (at < entries.bytes && count < RECEIVED_BATCH_ROWS)
            at = (size_t)(entry_read(runs->context.layout, entries.data + at, &rows[count++]) - entries.data);
        TRY(run_writer_add(runs->writers[0], rows, count, store_place(runs), err));
    }
    return STATUS_OK;
}

/* Sends one piece while taking another. All ranks go on until the longest is done. */
static status trade_pieces(exchange *self, partners with, cursor *reading, uint64_t left_rows, error *err)
{
    bool stays = with.to == self->rank;
    for (bool has_more = true; has_more;) {
        TRY(stop_is_set(&self->owner->job->stop) ? error_stopped(err)
                                                 : fill_round(self, reading, &left_rows, err));
        span sent = {self->sent.data, stays ? 0 : self->sent.bytes};
        TRY(ranks_trade(self->peers, 2 * sent.bytes + (left_rows != 0), err));
        span arrived = {self->arrived.data, self->peers->numbers[with.from] / 2};
        has_more = false;
        for (size_t rank = 0; rank < self->count; rank++)
            has_more |= self->peers->numbers[rank] % 2;
        TRY(ranks_exchange(self->peers, with.to, sent, with.from, self->arrived.data, arrived.bytes, err));
        TRY(keep_round(self, stays ? buffer_span(&self->sent) : arrived, err));
    }
    run *piece = nullptr;
    TRY(run_writer_finish(self->owner->runs.writers[0], &piece, err));
    self->owner->job->counts.runs_spilled += piece && piece->disk_bytes;
    return run_list_add(&self->received[with.from], piece, err);
}

/* Each rank offers its pieces to the ranks from itself on, and passes over empty ones. So mixed keys go round
 * with no two offers meeting, and ordered input, where a run is all for one rank, moves in one step. */
static status deal_pieces(exchange *self, const run *dealt, size_t index, cursor *reading, error *err)
{
    size_t shift = 0, wanted = 0;
    run_piece piece = {};
    for (uint64_t rows = 0;;) {
        for (; dealt && !rows && shift < self->count; rows = piece.end.rows - piece.first.rows) {
            wanted = (self->rank + shift++) % self->count;
            const merge_cut *cuts = BUFFER_ITEMS(&self->splitters, merge_cut) + wanted;
            TRY(merge_seek_piece(reading, self->first_run + index, &cuts[0], &cuts[1], &piece, err));
        }
        partners with;
        TRY(ranks_pair(self->peers, rows ? wanted : self->count, &with, err));
        if (!with.is_anyone_sending)
            return STATUS_OK;
        bool sends = rows && with.to == wanted;
        TRY(trade_pieces(self, with, reading, sends ? rows : 0, err));
        if (sends) {
            run_release(dealt, piece.first_fence + 1, piece.end_fence);
            rows = 0;
        }
    }
}

/* `dealt` is null on a rank that has fewer runs than another. */
static status deal_run(exchange *self, const run *dealt, size_t index, error *err)
{
    cursor reading = {};
    if (dealt && !buffer_reserve(&self->windows, cursor_buffer_bytes(dealt)))
        return error_no_memory(err);
    if (dealt)
        cursor_open(&reading, dealt, self->windows.data, &self->decoder);
    status result = deal_pieces(self, dealt, index, &reading, err);
    cursor_close(&reading);
    return result;
}

static status deal_runs(exchange *self, error *err)
{
    store *runs = &self->owner->runs;
    size_t most_runs = 0, largest_bytes = runs->context.segment_bytes;
    TRY(choose_splitters(self, &most_runs, err));
    for (size_t i = 0; i < run_list_count(&runs->runs); i++)
        largest_bytes = size_max(largest_bytes, run_list_runs(&runs->runs)[i]->largest_entry_bytes);
    TRY(ranks_trade(self->peers, self->round_bytes + largest_bytes, err));
    for (size_t rank = 0; rank < self->count; rank++)
        if (!buffer_reserve(&self->arrived, self->peers->numbers[rank]))
            return error_no_memory(err);

    for (size_t i = 0; i < most_runs; i++) {
        bool has_run = run_list_count(&runs->runs) != 0;
        TRY(deal_run(self, has_run ? run_list_runs(&runs->runs)[0] : nullptr, i, err));
        if (has_run)
            run_list_replace(&runs->runs, 0, 1, nullptr);
        tally_report(&self->owner->job->counts, 0);
    }
    for (size_t rank = 0; rank < self->count; rank++)
        TRY(run_list_take(&runs->runs, &self->received[rank], err));
    return STATUS_OK;
}

status session_exchange(session *self, error *err)
{
    exchange state = {.owner = self,
                      .peers = &self->peers,
                      .rank = self->job->transport.rank,
                      .count = ranks_count(&self->peers),
                      .round_bytes = size_min(self->sizes.partition.block_bytes / 2 + 1, MOST_ROUND_BYTES)};
    session_enter(self, NUMASORT_MERGING);
    /* The rounds take the place of the readers' buffers. Each rank will merge pieces of all ranks' runs. */
    size_t most_runs = size_max(merger_most_runs(self->sizes.slice_rows) / state.count, 1);
    TRY(store_prepare_merge(&self->runs, self->sizes.pool_bytes / 32, err));
    TRY(store_reduce(&self->runs, most_runs, err));

    state.received = calloc(state.count, sizeof *state.received);
    status result = state.received ? deal_runs(&state, err) : error_no_memory(err);
    for (size_t rank = 0; state.received && rank < state.count; rank++)
        run_list_clear(&state.received[rank]);
    free(state.received);
    buffer *const buffers[] = {&state.samples, &state.splitters, &state.sent,
                               &state.arrived, &state.rows,      &state.windows};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    segment_decoder_free(&state.decoder);
    return result;
}
