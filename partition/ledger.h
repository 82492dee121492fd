/* Puts what workers made of their blocks back in input order: runs, line numbers, rejected records and the
 * first fault. A worker leaves its report and goes on; whoever fills the gap before it enters both. */
#ifndef PARTITION_LEDGER_H
#define PARTITION_LEDGER_H

#include "base/show.h"
#include "partition/feed.h"
#include "run/run.h"

typedef enum order_check {
    CHECK_NONE,
    CHECK_EACH_INPUT, /* -m */
    CHECK_WHOLE,      /* -c: no runs are kept. */
} order_check;

typedef struct block_report {
    uint64_t number;
    size_t input;
    uint64_t lines_above, lines, end_offset;
    bool ends_input;
    run_list runs;
    uint64_t records, rejected_records;
    buffer rejected;

    error *fault;        /* On the heap. */
    uint64_t fault_line; /* Lines in the block before it. */

    bool has_keys; /* If order is checked: the first row and the last key. */
    buffer first_key, last_key;
    uint64_t first_line;
    shown first_record;
} block_report;

typedef struct ledger_options {
    size_t input_count, workers;
    order_check check;
    bool is_strict; /* Equal keys are out of order too. */
    run_list *runs; /* Receives them; its owner may change it between phases. */
    void *reject_context;
    status (*reject)(void *context, span records, error *err); /* If null, a bad record is a fault. */
    tally *counts;
    const stop_latch *stop;
} ledger_options;

/* How far the input has been entered. Only for when no worker runs. */
typedef struct ledger_state {
    size_t input;
    uint64_t offset; /* In that input; 0 at its start. */
    uint64_t *lines; /* For each input, those entered. */
    uint64_t blocks;
    error *fault;  /* Worded but for its place, which is the next line of `input`. */
    bool has_keys; /* If order is checked: the last key of `input`, or with CHECK_WHOLE of all. */
    buffer last_key;
} ledger_state;

typedef struct ledger ledger;

status ledger_create(const ledger_options *options, ledger **created, error *err);
void ledger_destroy(ledger *self);
const ledger_options *ledger_settings(const ledger *self);
ledger_state *ledger_position(ledger *self);

/* Takes over what the report holds, also on failure. */
status ledger_submit(ledger *self, block_report *report, error *err);
/* Enters the runs and counts of a block that is not finished. Only where one worker reads. */
status ledger_enter_early(ledger *self, block_report *report, error *err);

void block_report_free(block_report *self);
/* Keeps a copy of `fault`, unless the report has one. */
status block_report_fault(block_report *self, const error *fault, uint64_t line, error *err);
status block_report_disorder(block_report *self, const ledger_options *options, const shown *record,
                             uint64_t line, error *err);

#endif
