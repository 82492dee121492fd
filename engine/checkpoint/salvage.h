/* Makes use of a batch that was keyed otherwise than this job keys, if its records can give the bytes that a
 * new run would. The batch's files stay as they are, and its new runs go to scratch. */
#ifndef ENGINE_CHECKPOINT_SALVAGE_H
#define ENGINE_CHECKPOINT_SALVAGE_H

#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/keying.h"
#include "partition/resort.h"

typedef struct salvage_options {
    const plan *wanted;
    const checkpoint_means *means;
    key_style style;
    keying stored, present;
    const input_mark *start, *end; /* Of the batch. */
    bool may_hold_headers;         /* Of genomics files, among its records. */
} salvage_options;

/* Whether a batch of format 1 may hold lines that are no records now, though its keying is the present one.
 */
bool salvage_suspects_format_1(const plan *wanted);
/* STATUS_BAD_INPUT: the batch is of no use, and the message says why. */
status salvage_batch(const salvage_options *options, const run_list *stored, resort_result *result,
                     error *err);

#endif
