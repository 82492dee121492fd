/* Turns kept rows into the bytes of an output: added columns, separators and frames. One for each worker and
 * output. Private to this folder. */
#ifndef MERGE_SPELLING_H
#define MERGE_SPELLING_H

#include "extract/summarizer.h"
#include "merge/outlet.h"

/* Set the first four; the rest starts as zero. */
typedef struct speller {
    const departition_options *options;
    const departition_output *target;
    const grouping *groups;
    outlet *out;
    bool has_records; /* In this task. */
    buffer columns, encoded, spliced, converted;
} speller;

bool spelling_adds_columns(const grouping *groups, const departition_options *options,
                           const departition_output *target);

/* Whether records go out as they are, but for added columns. */
bool speller_only_copies(const speller *self);
void speller_begin_task(speller *self);
/* Columns are added if the rows come with labels. */
status speller_put(speller *self, const merge_slice *slice, const kept_rows *kept, error *err);
/* `like` is a row of the group, or null. */
status speller_put_summary(speller *self, const summary_value *values, const row *like, error *err);
void speller_free(speller *self);

#endif
