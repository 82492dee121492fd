#include "partition/ledger.h"

#include "base/turn.h"

#include <stdlib.h>

/* How far, in blocks for each worker, the others may run ahead of the slowest. */
enum { SLOTS_PER_WORKER = 4 };

typedef struct slot {
    block_report report;
    bool is_filled;
} slot;

struct ledger {
    ledger_options options;
    ledger_state state;
    pthread_mutex_t lock;
    turn entered;
    size_t slot_count;
    slot slots[];
};

status ledger_create(const ledger_options *options, ledger **created, error *err)
{
    size_t slot_count = SLOTS_PER_WORKER * options->workers;
    ledger *self = calloc(1, sizeof *self + slot_count * sizeof *self->slots);
    uint64_t *lines = calloc(options->input_count + 1, sizeof *lines);
    if (!self || !lines) {
        free(self);
        free(lines);
        return error_no_memory(err);
    }
    self->options = *options;
    self->state.lines = lines;
    self->slot_count = slot_count;
    pthread_mutex_init(&self->lock, nullptr);
    turn_init(&self->entered);
    *created = self;
    return STATUS_OK;
}

void block_report_free(block_report *self)
{
    run_list_clear(&self->runs);
    buffer_free(&self->rejected);
    buffer_free(&self->first_key);
    buffer_free(&self->last_key);
    free(self->fault);
    *self = (block_report){};
}

void ledger_destroy(ledger *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->slot_count; i++)
        block_report_free(&self->slots[i].report);
    free(self->state.lines);
    free(self->state.fault);
    buffer_free(&self->state.last_key);
    pthread_mutex_destroy(&self->lock);
    turn_destroy(&self->entered);
    free(self);
}

const ledger_options *ledger_settings(const ledger *self)
{
    return &self->options;
}

ledger_state *ledger_position(ledger *self)
{
    return &self->state;
}

status block_report_fault(block_report *self, const error *fault, uint64_t line, error *err)
{
    if (self->fault && self->fault_line <= line)
        return STATUS_OK;
    if (!self->fault)
        self->fault = malloc(sizeof *self->fault);
    if (!self->fault)
        return error_no_memory(err);
    *self->fault = *fault;
    self->fault_line = line;
    return STATUS_OK;
}

status block_report_disorder(block_report *self, const ledger_options *options, const shown *record,
                             uint64_t line, error *err)
{
    error fault;
    error_word(&fault, STATUS_DISORDER, "%s is out of order%s", record->text,
               options->is_strict ? ", or a duplicate" : "");
    return block_report_fault(self, &fault, line, err);
}

static status check_order(ledger *self, block_report *report, error *err)
{
    ledger_state *state = &self->state;
    if (!report->has_keys)
        return STATUS_OK;
    if (state->has_keys && order_compare(VECTOR_PORTABLE, buffer_span(&state->last_key),
                                         buffer_span(&report->first_key)) >= (int)!self->options.is_strict)
        TRY(block_report_disorder(report, &self->options, &report->first_record, report->first_line, err));
    buffer_free(&state->last_key);
    state->last_key = report->last_key;
    state->has_keys = true;
    report->last_key = (buffer){};
    return STATUS_OK;
}

status ledger_enter_early(ledger *self, block_report *report, error *err)
{
    const ledger_options *options = &self->options;
    options->counts->records_in += report->records + report->rejected_records;
    options->counts->records_rejected += report->rejected_records;
    report->records = report->rejected_records = 0;
    return run_list_take(options->runs, &report->runs, err);
}

static status enter(ledger *self, block_report *report, error *err)
{
    ledger_state *state = &self->state;
    if (state->fault)
        return STATUS_OK;
    TRY(check_order(self, report, err));
    state->input = report->input;
    state->lines[report->input] += report->lines_above + (report->fault ? report->fault_line : report->lines);
    state->fault = report->fault;
    report->fault = nullptr;
    if (state->fault)
        return STATUS_OK;

    state->blocks++;
    state->input += report->ends_input;
    state->offset = report->ends_input ? 0 : report->end_offset;
    state->has_keys &= !report->ends_input || self->options.check == CHECK_WHOLE;
    if (report->rejected.bytes)
        TRY(self->options.reject(self->options.reject_context, buffer_span(&report->rejected), err));
    return ledger_enter_early(self, report, err);
}

status ledger_submit(ledger *self, block_report *report, error *err)
{
    /* A report that holds much memory is not left to pile up. */
    bool is_heavy = report->rejected.bytes + report->first_key.bytes + report->last_key.bytes > 16 * KIB;
    uint64_t lead = is_heavy ? 0 : self->slot_count - 1;
    status result =
        turn_wait(&self->entered, report->number - size_min(lead, report->number), self->options.stop, err);
    if (result != STATUS_OK) {
        block_report_free(report);
        return result;
    }

    pthread_mutex_lock(&self->lock);
    double started = system_thread_cpu_seconds();
    self->slots[report->number % self->slot_count] = (slot){*report, true};
    *report = (block_report){};
    for (slot *next;
         result == STATUS_OK && (next = &self->slots[self->entered.holder % self->slot_count])->is_filled;) {
        result = enter(self, &next->report, err);
        block_report_free(&next->report);
        next->is_filled = false;
        turn_pass(&self->entered);
    }
    if (result == STATUS_OK && self->state.fault)
        result = STATUS_STOPPED;
    tally_cpu_since(&self->options.counts->serial_nanoseconds, started);
    pthread_mutex_unlock(&self->lock);
    return result == STATUS_STOPPED ? error_stopped(err) : result;
}
