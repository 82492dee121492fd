/* What a worker made of one block. */
#ifndef PARTITION_REPORT_H
#define PARTITION_REPORT_H

#include "base/show.h"
#include "partition/feed.h"
#include "partition/rejects.h"
#include "run/run.h"

typedef enum order_check {
    CHECK_NONE,
    CHECK_EACH_INPUT, /* -m */
    CHECK_WHOLE,      /* -c: no runs are kept. */
} order_check;

/* The ends of a stretch of input whose order is checked. */
typedef struct order_ends {
    bool has_keys;
    buffer first_key, last_key;
    uint64_t first_line;
    shown first_record;
} order_ends;

typedef struct block_report {
    block_place place;
    uint64_t lines, records;
    run_list runs;
    rejected bad;
    /* Counts, as uint64_t, that add up over the whole input: one for each field that some record had, then
     * the keys' findings. */
    buffer findings;
    order_ends order;
    error *fault;        /* On the heap. */
    uint64_t fault_line; /* Lines in the block before it. */
} block_report;

void block_report_free(block_report *self);
/* Keeps a copy of `fault`, unless the report has an earlier one. */
status block_report_fault(block_report *self, const error *fault, uint64_t line, error *err);
/* `is_strict`: equal keys are out of order too. */
status block_report_disorder(block_report *self, bool is_strict, const shown *record, uint64_t line,
                             error *err);

#endif
