#include "partition/ledger.h"

#include "base/order.h"
#include "base/turn.h"

#include <inttypes.h>

/* How far, in blocks for each worker, the others may run ahead of the slowest. */
constexpr size_t SLOTS_PER_WORKER = 4;
/* A report that holds more than this is not left to pile up. */
constexpr size_t HEAVY_REPORT_BYTES = 16 * KIB;

typedef struct slot {
    block_report report;
    bool is_filled;
} slot;

typedef struct track_account {
    size_t input;
    uint64_t lines;
    bool has_ended;
} track_account;

struct ledger {
    ledger_options options;
    pthread_mutex_t lock;
    waiting_room room;
    turn entered;

    track_account *tracks;
    size_t front_track; /* The first that has not ended. */
    error *fault;
    size_t fault_track;
    bool has_last_key; /* If order is checked: of the present input, or with CHECK_WHOLE of all. */
    buffer last_key;
    input_mark *now;
    input_mark *unchecked; /* A mark that waits until the order across it has been checked. */

    size_t slot_count;
    slot slots[];
};

static size_t mark_bytes(const ledger *self)
{
    return sizeof(input_mark) + self->options.finding_count * sizeof(uint64_t);
}

status ledger_create(const ledger_options *options, ledger **created, error *err)
{
    size_t slot_count = SLOTS_PER_WORKER * options->workers;
    ledger *self = *created = calloc(1, sizeof *self + slot_count * sizeof *self->slots);
    if (!self)
        return error_no_memory(err);
    self->options = *options;
    self->slot_count = slot_count;
    pthread_mutex_init(&self->lock, nullptr);
    waiting_room_init(&self->room);
    self->entered.room = &self->room;
    self->tracks = calloc(options->track_count + 1, sizeof *self->tracks);
    self->now = calloc(1, mark_bytes(self));
    if (!self->tracks || !self->now)
        return error_no_memory(err);
    self->now->finding_count = options->finding_count;
    return STATUS_OK;
}

void ledger_destroy(ledger *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->slot_count; i++)
        block_report_free(&self->slots[i].report);
    free(self->tracks);
    free(self->fault);
    free(self->now);
    free(self->unchecked);
    buffer_free(&self->last_key);
    pthread_mutex_destroy(&self->lock);
    waiting_room_destroy(&self->room);
    free(self);
}

void ledger_resume(ledger *self, const input_mark *reached)
{
    memcpy(self->now, reached, mark_bytes(self));
    self->tracks[reached->input].lines = reached->lines;
    tally *counts = self->options.counts;
    counts->records_in = counts->records_resumed = reached->records;
    counts->records_rejected = reached->rejected_records;
}

static status check_order(ledger *self, block_report *report, error *err)
{
    order_ends *order = &report->order;
    if (!order->has_keys)
        return STATUS_OK;
    bool is_strict = self->options.is_strict;
    if (self->has_last_key && order_compare(VECTOR_PORTABLE, buffer_span(&self->last_key),
                                            buffer_span(&order->first_key)) >= (is_strict ? 0 : 1))
        TRY(block_report_disorder(report, is_strict, &order->first_record, order->first_line, err));
    buffer_free(&self->last_key);
    self->last_key = order->last_key;
    self->has_last_key = true;
    order->last_key = (buffer){};
    return STATUS_OK;
}

static bool is_behind_fault(const ledger *self, const block_report *report)
{
    return self->fault && report->place.track >= self->fault_track;
}

static status enter_rejects(ledger *self, block_report *report, error *err)
{
    const ledger_options *options = &self->options;
    if (!report->bad.count)
        return STATUS_OK;
    const block_place *place = &report->place;
    rejects_place at = {place->track, place->input, self->tracks[place->track].lines + place->lines_above};
    TRY(rejects_add(options->refused, at, &report->bad, err));
    options->counts->records_in = self->now->records += report->bad.count;
    options->counts->records_rejected = self->now->rejected_records += report->bad.count;
    self->now->reject_pieces = rejects_piece_count(options->refused);
    rejected_free(&report->bad);
    /* Only the first open track knows that no earlier fault or reason is still to come. */
    return place->track == self->front_track
               ? rejects_check_count(options->refused, self->now->rejected_records, options->most_rejects,
                                     err)
               : STATUS_OK;
}

static status enter_runs(ledger *self, block_report *report, bool ends_track, error *err)
{
    run_queue *runs = self->options.runs;
    self->options.counts->records_in = self->now->records += report->records;
    report->records = 0;
    pthread_mutex_lock(&runs->lock);
    status result = run_queue_add(runs, report->place.track, &report->runs, ends_track, err);
    pthread_mutex_unlock(&runs->lock);
    return result;
}

static void release_mark(ledger *self)
{
    if (!self->unchecked)
        return;
    pthread_mutex_lock(&self->options.runs->lock);
    run_queue_mark_last(self->options.runs, self->unchecked);
    pthread_mutex_unlock(&self->options.runs->lock);
    self->unchecked = nullptr;
}

/* A job that resumes at a mark cannot check the order across it, so a mark counts only once this one has. */
static status make_mark(ledger *self, const block_place *place, error *err)
{
    input_mark *now = self->now;
    now->blocks++;
    now->input = place->input + place->ends_track;
    now->offset = place->ends_track ? 0 : place->end_offset;
    now->lines = place->ends_track ? 0 : self->tracks[place->track].lines;
    if (now->input == self->options.track_count)
        return STATUS_OK;
    free(self->unchecked);
    self->unchecked = malloc(mark_bytes(self));
    if (!self->unchecked)
        return error_no_memory(err);
    memcpy(self->unchecked, now, mark_bytes(self));
    if (!self->has_last_key)
        release_mark(self);
    return STATUS_OK;
}

static status end_track(ledger *self, size_t track, error *err)
{
    self->tracks[track].has_ended = true;
    self->has_last_key &= self->options.check == CHECK_WHOLE;
    size_t earlier_front = self->front_track;
    while (self->tracks[self->front_track].has_ended)
        self->front_track++;
    return self->options.refused && self->front_track != earlier_front
               ? rejects_reach(self->options.refused, self->front_track, err)
               : STATUS_OK;
}

static status enter(ledger *self, block_report *report, error *err)
{
    const block_place *place = &report->place;
    track_account *account = &self->tracks[place->track];
    if (is_behind_fault(self, report))
        return STATUS_OK;
    TRY(check_order(self, report, err));
    account->input = place->input;
    if (report->fault) {
        account->lines += place->lines_above + report->fault_line;
        free(self->fault);
        self->fault = report->fault;
        self->fault_track = place->track;
        report->fault = nullptr;
        return STATUS_OK;
    }
    if (report->order.has_keys)
        release_mark(self);
    TRY(enter_rejects(self, report, err));
    account->lines += place->lines_above + report->lines;
    for (size_t i = 0; i < BUFFER_COUNT(&report->findings, uint64_t); i++)
        self->now->findings[i] += BUFFER_ITEMS(&report->findings, uint64_t)[i];
    TRY(enter_runs(self, report, place->ends_track, err));
    if (place->ends_track)
        TRY(end_track(self, place->track, err));
    return self->options.marks_runs ? make_mark(self, place, err) : STATUS_OK;
}

static status enter_waiting(ledger *self, error *err)
{
    for (slot *next; (next = &self->slots[self->entered.holder % self->slot_count])->is_filled;) {
        next->is_filled = false;
        status result = enter(self, &next->report, err);
        block_report_free(&next->report);
        TRY(result);
        turn_pass(&self->entered);
    }
    return self->fault && self->front_track == self->fault_track ? error_stopped(err) : STATUS_OK;
}

status ledger_submit(ledger *self, block_report *report, error *err)
{
    size_t held_bytes = report->bad.records.bytes + report->bad.reasons.bytes +
                        report->order.first_key.bytes + report->order.last_key.bytes;
    uint64_t number = report->place.number, lead = held_bytes > HEAVY_REPORT_BYTES ? 0 : self->slot_count - 1;
    status result = turn_wait(&self->entered, number - size_min(lead, number), self->options.stop, err);
    if (result != STATUS_OK) {
        block_report_free(report);
        return result;
    }
    pthread_mutex_lock(&self->lock);
    double started = tally_start(report->place.end_offset - report->place.start_offset);
    self->slots[number % self->slot_count] = (slot){*report, true};
    *report = (block_report){};
    result = enter_waiting(self, err);
    tally_cpu_since(&self->options.counts->serial_nanoseconds, started);
    pthread_mutex_unlock(&self->lock);
    return result;
}

status ledger_enter_early(ledger *self, block_report *report, bool runs_too, error *err)
{
    /* Until this block is submitted, the turn keeps everyone else from entering anything. */
    TRY(turn_wait(&self->entered, report->place.number, self->options.stop, err));
    if (is_behind_fault(self, report)) {
        rejected_free(&report->bad);
        return STATUS_OK;
    }
    TRY(enter_rejects(self, report, err));
    return runs_too ? enter_runs(self, report, false, err) : STATUS_OK;
}

status ledger_append_runs(ledger *self, run_list *loose, error *err)
{
    run_queue *runs = self->options.runs;
    if (!run_list_count(loose))
        return STATUS_OK;
    pthread_mutex_lock(&runs->lock);
    status result = run_queue_add(runs, self->options.track_count, loose, true, err);
    pthread_mutex_unlock(&runs->lock);
    return result;
}

const error *ledger_fault(const ledger *self, size_t *input)
{
    bool is_first = self->fault && self->front_track == self->fault_track;
    *input = is_first ? self->tracks[self->fault_track].input : 0;
    return is_first ? self->fault : nullptr;
}

void ledger_add_lines(const ledger *self, uint64_t *lines)
{
    for (size_t track = 0; track < (self->fault ? self->fault_track + 1 : self->options.track_count); track++)
        lines[self->tracks[track].input] += self->tracks[track].lines;
}

const uint64_t *ledger_findings(const ledger *self)
{
    return self->now->findings;
}
