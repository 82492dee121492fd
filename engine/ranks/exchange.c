#include "engine/ranks/exchange.h"

#include "run/parcel.h"

#include <math.h>

/* The error in a rank's load is about the root of the runs, over its samples. */
constexpr size_t SAMPLES_PER_ROOT = 48;
constexpr size_t SAMPLE_BYTES = 192;
constexpr size_t RECEIVED_BATCH_ROWS = 4096;

typedef struct exchange {
    store *runs;
    const sizing *sizes;
    const merger_options *merging;
    ranks *peers;
    size_t rank, count;
    size_t first_run; /* Of all ranks' runs. */
    buffer samples, splitters;
    run_list *received; /* From each rank. */
    buffer sent, arrived, sent_index, arrived_index, rows, views;
    segment_decoder decoder;
} exchange;

/* Each sample travels as a cut followed by its key. */
static status gather_samples(exchange *self, sampling how, error *err)
{
    merge_range whole = store_range(self->runs);
    SCOPED_BUFFER cuts = {};
    SCOPED_BUFFER own = {};
    schedule_sample(&whole, how, &cuts);
    for (size_t i = 0; i < BUFFER_COUNT(&cuts, merge_cut); i++) {
        const merge_cut *cut = &BUFFER_ITEMS(&cuts, merge_cut)[i];
        buffer_append(&own, cut, sizeof *cut);
        buffer_append(&own, cut->key.data, cut->key.bytes);
    }
    return cuts.failed || own.failed ? error_no_memory(err)
                                     : ranks_gather(self->peers, buffer_span(&own), &self->samples, err);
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
    TRY(schedule_sort_cuts(BUFFER_ITEMS(cuts, merge_cut), count, self->merging->context->path, err));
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
    merge_range whole = store_range(self->runs);
    uint64_t weight = merge_weight(merge_range_size(&whole)), all_runs = whole.run_count;
    uint64_t affordable = 4 * self->sizes->merge.sample_limit_bytes / SAMPLE_BYTES;
    TRY(ranks_total(self->peers, &weight, err));
    TRY(ranks_total(self->peers, &all_runs, err));
    for (size_t rank = 0; rank < self->count; rank++) {
        self->first_run += rank < self->rank ? self->peers->numbers[rank] : 0;
        *most_runs = size_max(*most_runs, self->peers->numbers[rank]);
    }
    TRY(ranks_least(self->peers, &affordable, err));

    uint64_t samples =
        size_min(self->count * SAMPLES_PER_ROOT * (uint64_t)(sqrt((double)all_runs) + 1), affordable);
    TRY(gather_samples(self,
                       (sampling){weight / samples + 1, self->first_run,
                                  self->merging->prune.unique != UNIQUE_NONE, FENCE_KEY_BYTES},
                       err));
    SCOPED_BUFFER cuts = {};
    return pick_splitters(self, &cuts, err);
}

/* The piece's next entries, at least one, from where they lie. */
static status take_round(exchange *self, cursor *reading, uint64_t *left_rows, span *entries, error *err)
{
    *entries = (span){};
    if (!*left_rows)
        return STATUS_OK;
    TRY(cursor_fill(reading, err));
    *entries = cursor_take(reading, self->sizes->round_bytes, left_rows);
    return STATUS_OK;
}

/* Segments from disk are short, so they are gathered into rounds; an entry that is longer goes by itself. */
static status fill_round(exchange *self, cursor *reading, uint64_t *left_rows, span *round, error *err)
{
    TRY(take_round(self, reading, left_rows, round, err));
    if (!*left_rows || round->bytes >= self->sizes->round_bytes / 2 || reading->source->largest_entry_bytes)
        return STATUS_OK;
    self->sent.bytes = 0;
    for (span next = *round; next.bytes;) {
        buffer_append(&self->sent, next.data, next.bytes);
        next.bytes = 0;
        if (self->sent.bytes < self->sizes->round_bytes)
            TRY(take_round(self, reading, left_rows, &next, err));
    }
    *round = buffer_span(&self->sent);
    return buffer_status(&self->sent, err);
}

static status keep_round(exchange *self, span entries, error *err)
{
    row *rows = (row *)(void *)buffer_reserve(&self->rows, RECEIVED_BATCH_ROWS * sizeof *rows);
    if (!rows)
        return error_no_memory(err);
    for (size_t at = 0; at < entries.bytes;) {
        size_t count = 0;
        while (at < entries.bytes && count < RECEIVED_BATCH_ROWS)
            at = (size_t)(entry_read(self->merging->context->layout, entries.data + at, &rows[count++]) -
                          entries.data);
        TRY(run_writer_add(self->merging->writers[0], rows, count, (run_place){store_medium(self->runs), 1},
                           err));
    }
    return STATUS_OK;
}

static status next_round(exchange *self, cursor *reading, run_piece *left, span *round, error *err)
{
    uint64_t left_rows = left->end.rows - left->first.rows;
    self->sent_index.bytes = 0;
    if (!left_rows || !parcel_fits(reading->source)) {
        TRY(fill_round(self, reading, &left_rows, round, err));
        left->first.rows = left->end.rows - left_rows;
        return STATUS_OK;
    }
    TRY(cursor_fill(reading, err));
    *round =
        parcel_take(reading, &left->first, left->end,
                    size_min(self->sizes->round_bytes, self->sizes->region_bytes / 8), &self->sent_index);
    return buffer_status(&self->sent_index, err);
}

/* What a rank says of its round. It travels as one number. */
typedef struct round_notice {
    size_t bytes, index_bytes;
    bool has_more;
} round_notice;

constexpr unsigned INDEX_SHIFT = 32;
constexpr unsigned MORE_SHIFT = 62;

static round_notice notice_of(const exchange *self, size_t rank)
{
    uint64_t number = self->peers->numbers[rank];
    return (round_notice){(uint32_t)number, (number & ~((uint64_t)1 << MORE_SHIFT)) >> INDEX_SHIFT,
                          number >> MORE_SHIFT};
}

static status carry(exchange *self, partners with, span sent, uint8_t *received, size_t bytes, error *err)
{
    if (with.to != self->rank)
        return ranks_exchange(self->peers, with.to, sent, with.from, received, bytes, err);
    if (bytes)
        memcpy(received, sent.data, bytes);
    return ranks_exchange(self->peers, with.to, (span){received, 0}, with.from, received, 0, err);
}

/* A failure here must wait until the round has been carried, which the other ranks are committed to. */
static status trade_round(exchange *self, partners with, span round, round_notice coming, error *err)
{
    run_writer *writer = self->merging->writers[0];
    allotment room = {};
    status found =
        coming.index_bytes
            ? run_writer_find_room(writer, coming.bytes, (run_place){store_medium(self->runs), 1}, &room, err)
            : STATUS_OK;
    status result =
        carry(self, with, buffer_span(&self->sent_index), self->arrived_index.data, coming.index_bytes, err);
    bool is_in_hand = with.to == self->rank && !room.data;
    if (result == STATUS_OK)
        result = carry(self, with, round, room.data ? room.data : self->arrived.data,
                       is_in_hand ? 0 : coming.bytes, err);
    if (room.data)
        run_writer_keep_parcel(
            writer, room, (span){self->arrived_index.data, result == STATUS_OK ? coming.index_bytes : 0});
    TRY(result != STATUS_OK ? result : found);
    return room.data ? STATUS_OK
                     : keep_round(self, is_in_hand ? round : (span){self->arrived.data, coming.bytes}, err);
}

/* Sends one piece while taking another. All ranks go on until the longest is done. */
static status trade_pieces(exchange *self, partners with, cursor *reading, run_piece left, error *err)
{
    for (bool has_more = true; has_more;) {
        span round = {};
        TRY(stop_is_set(self->merging->stop) ? error_stopped(err)
                                             : next_round(self, reading, &left, &round, err));
        TRY(ranks_trade(self->peers,
                        round.bytes | self->sent_index.bytes << INDEX_SHIFT |
                            (uint64_t)(left.first.rows < left.end.rows) << MORE_SHIFT,
                        err));
        has_more = false;
        for (size_t rank = 0; rank < self->count; rank++)
            has_more |= notice_of(self, rank).has_more;
        TRY(trade_round(self, with, round, notice_of(self, with.from), err));
    }
    run *piece = nullptr;
    TRY(run_writer_finish(self->merging->writers[0], &piece, err));
    self->merging->context->counts->runs_spilled += piece && piece->disk_bytes;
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
            TRY(merge_seek_pieces(&reading, 1, self->first_run + index, &cuts[0], &cuts[1], &piece, err));
        }
        partners with;
        TRY(ranks_pair(self->peers, rows ? wanted : self->count, &with, err));
        if (!with.is_anyone_sending)
            return STATUS_OK;
        bool sends = rows && with.to == wanted;
        TRY(trade_pieces(self, with, reading, sends ? piece : (run_piece){}, err));
        if (sends) {
            run_release(dealt, piece.own_fence, piece.end_fence);
            rows = 0;
        }
    }
}

/* `dealt` is null on a rank that has fewer runs than another. */
static status deal_run(exchange *self, const run *dealt, size_t index, error *err)
{
    cursor reading = {};
    if (dealt && !buffer_reserve(&self->views, cursor_buffer_bytes(dealt)))
        return error_no_memory(err);
    if (dealt)
        cursor_open(&reading, dealt, self->views.data, &self->decoder);
    return deal_pieces(self, dealt, index, &reading, err);
}

static status deal_runs(exchange *self, size_t arrived_bytes, error *err)
{
    run_queue *queue = store_queue(self->runs);
    size_t most_runs = 0;
    self->received = calloc(self->count, sizeof *self->received);

    if (!self->received || !buffer_reserve(&self->arrived, arrived_bytes) ||
        !buffer_reserve(&self->arrived_index, PARCEL_MOST_INDEX_BYTES))
        return error_no_memory(err);
    TRY(choose_splitters(self, &most_runs, err));
    for (size_t i = 0; i < most_runs; i++) {
        run *dealt = run_queue_count(queue) ? run_queue_runs(queue)[0] : nullptr;
        TRY(deal_run(self, dealt, i, err));
        if (dealt)
            run_queue_replace(queue, 0, 1, nullptr);
        run_destroy(dealt);
        tally_report(self->merging->context->counts, 0);
    }
    for (size_t rank = 0; rank < self->count; rank++)
        TRY(run_queue_add(queue, 0, &self->received[rank], false, err));
    return STATUS_OK;
}

static void exchange_free(exchange *self)
{
    for (size_t rank = 0; self->received && rank < self->count; rank++)
        run_list_clear(&self->received[rank]);
    free(self->received);
    buffer *const buffers[] = {&self->samples,    &self->splitters,     &self->sent, &self->arrived,
                               &self->sent_index, &self->arrived_index, &self->rows, &self->views};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    segment_decoder_free(&self->decoder);
}

/* The largest entry and the largest round that any rank may send. */
static status find_largest(exchange *self, uint64_t *entry_bytes, uint64_t *round_bytes, error *err)
{
    merge_range whole = store_range(self->runs);
    for (size_t i = 0; i < whole.run_count; i++)
        *entry_bytes = size_max(*entry_bytes, whole.runs[i]->largest_entry_bytes);
    *round_bytes = size_max(*entry_bytes, 2 * (self->sizes->round_bytes + self->sizes->segment_bytes +
                                               self->sizes->memory_fence_bytes));
    TRY(ranks_most(self->peers, entry_bytes, err));
    return ranks_most(self->peers, round_bytes, err);
}

status exchange_runs(store *runs, const sizing *sizes, ranks *peers, error *err)
{
    [[gnu::cleanup(exchange_free)]] exchange self = {.runs = runs,
                                                     .sizes = sizes,
                                                     .merging = merger_settings(store_merger(runs)),
                                                     .peers = peers,
                                                     .rank = ranks_own(peers),
                                                     .count = ranks_count(peers)};
    uint64_t entry_bytes = 0, round_bytes = 0;
    TRY(find_largest(&self, &entry_bytes, &round_bytes, err));
    /* One large entry may be on its way out while another comes in. The rounds take the place of the desks.
     */
    size_t large_bytes = 2 * entry_bytes;
    TRY(store_prepare_merge(runs, sizes->pool_bytes / 32, err));
    /* Each rank will merge pieces of all ranks' runs. */
    TRY(store_reduce(runs, size_max(sizes->merge.most_runs / self.count, 1), err));
    TRY(store_make_room(runs, large_bytes, err));
    store_clear_desks(runs);
    pool *memory = self.merging->context->memory;
    pool_charge(memory, large_bytes);
    status result = deal_runs(&self, round_bytes, err);
    pool_refund(memory, large_bytes);
    return result;
}
