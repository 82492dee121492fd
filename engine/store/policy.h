/* Which runs to merge next, and why. It only looks, so it can be tested with runs of any size. */
#ifndef ENGINE_STORE_POLICY_H
#define ENGINE_STORE_POLICY_H

#include "engine/store/sizing.h"
#include "run/queue.h"

typedef enum merge_purpose {
    PURPOSE_SPILL,   /* To make room. */
    PURPOSE_SAVE,    /* As a checkpoint's next batch. */
    PURPOSE_COMBINE, /* Many small runs into a large one, in memory. */
    PURPOSE_COMPACT, /* In memory too, so that pruning shrinks them. */
    PURPOSE_REDUCE,  /* Too many on disk. */
} merge_purpose;

typedef struct merge_choice {
    merge_purpose purpose;
    size_t first, count; /* A count of 0 is no merge. */
} merge_choice;

typedef struct store_facts {
    const sizing *sizes;
    const run_queue *queue;
    uint64_t input_bytes; /* Or SOURCE_SIZE_UNKNOWN. */
    uint64_t read_bytes, spilled_bytes;
    uint64_t saved_bytes; /* What had been read when a checkpoint's last batch began. */
    size_t used_bytes;    /* Of the pool. */
    size_t leaving_bytes; /* Of those, in merges to disk that are under way. */
    uint64_t run_rows;    /* --run-rows, or 0. */
    const bins *binning;
    size_t most_piece_bytes; /* That a spill can leave unsorted. */
    bool has_just_looked;    /* With hardly fewer runs, there were none to combine. */
    bool may_spill, is_host_short;
    bool compacts; /* Pruning pays, and no compaction is under way. */
    bool checkpoints;
    bool is_saving, is_reducing; /* Such a merge is under way. */
} store_facts;

/* While input is read. */
merge_choice policy_choose(const store_facts *facts);
/* Whether reading must wait for the merges under way. */
bool policy_is_full(const store_facts *facts);
/* Whether their tasks go before reading, even if it need not wait. */
bool policy_is_urgent(const store_facts *facts);

/* The oldest runs in memory that hold `wanted_bytes`, as far as one merge can take them. */
merge_choice policy_spill(const store_facts *facts, uint64_t wanted_bytes);
/* Whether a merge should leave its rows in their bins, so that only the last one sorts them. */
bool policy_keeps_bins(const store_facts *facts, merge_choice chosen);
/* The neighbours that cost least to merge, at most `most` of them. */
merge_choice policy_cheapest(const store_facts *facts, size_t most);
/* How much more of the pool must be free for so many workers to merge the runs, and leave `spare_bytes` of
 * it. */
size_t policy_lacking_bytes(const store_facts *facts, run *const *runs, size_t count, size_t workers,
                            size_t spare_bytes);
/* Whether one merge can take the runs so, with at least half of the workers. */
bool policy_can_merge(const store_facts *facts, run *const *runs, size_t count, size_t spare_bytes);
/* The size of the runs that the whole input should make; 0 if it is unknown. */
uint64_t policy_expected_bytes(const store_facts *facts);

#endif
