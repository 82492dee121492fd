/* Puts what workers made of their blocks back in input order: runs, line numbers, rejected records and the
 * first fault. A worker leaves its report and goes on; whoever fills the gap before it enters both. */
#ifndef PARTITION_LEDGER_H
#define PARTITION_LEDGER_H

#include "partition/report.h"
#include "run/queue.h"

/* How far the input had been read, at the end of some block. */
typedef struct input_mark {
    uint64_t input, offset; /* Reading goes on there. An offset of 0 is the input's start. */
    uint64_t lines;         /* Of that input, before the offset. */
    uint64_t blocks;
    uint64_t records, rejected_records; /* The first includes the second. */
    size_t reject_pieces;
    size_t finding_count;
    uint64_t findings[];
} input_mark;

typedef struct ledger_options {
    size_t track_count, workers, finding_count;
    order_check check;
    bool is_strict; /* Equal keys are out of order too. */
    run_queue *runs;
    bool marks_runs; /* With input marks, for a checkpoint. Each input is then one track, and they are read in
                        turn. */
    rejects *refused; /* If null, a bad record is a fault. */
    uint64_t most_rejects;
    tally *counts;
    const stop_latch *stop;
} ledger_options;

typedef struct ledger ledger;

status ledger_create(const ledger_options *options, ledger **created, error *err);
void ledger_destroy(ledger *self);
/* Before the first block: an earlier process has read that far. */
void ledger_resume(ledger *self, const input_mark *reached);

/* Takes over what the report holds, also on failure. Once the first fault is known, it stops the job. */
status ledger_submit(ledger *self, block_report *report, error *err);
/* Waits for all earlier blocks, and enters the rejects of one that is not finished; with `runs_too`, its
 * runs. */
status ledger_enter_early(ledger *self, block_report *report, bool runs_too, error *err);

/* Takes over runs that belong to no block. They stand behind all input. */
status ledger_append_runs(ledger *self, run_list *loose, error *err);

/* The rest is for when no worker runs. */

/* The first fault, worded but for its place, or null. It is on the line after those of `input` that were
 * read. */
const error *ledger_fault(const ledger *self, size_t *input);
/* Adds the lines read, up to any fault, to each input's count. */
void ledger_add_lines(const ledger *self, uint64_t *lines);
const uint64_t *ledger_findings(const ledger *self);

#endif
