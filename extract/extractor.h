/* Groups, labels, top and bottom on the merged stream, in parallel and in constant memory for each group.
 *
 * What a row's fate depends on is where its groups start and end, which may be many slices away. So the
 * stream is merged twice. The survey notes, for each slice and depth, only its first and last break. One
 * short serial pass turns those into positions, and then every slice can be emitted on its own. Both passes
 * must see the same tasks and slices. Where labels are all that is wanted, and any row of a group gives them,
 * there is no survey. */
#ifndef EXTRACT_EXTRACTOR_H
#define EXTRACT_EXTRACTOR_H

#include "extract/rule.h"

typedef struct extractor extractor;

/* Positions in the stream: the first row, and one past the last. */
typedef struct row_extent {
    uint64_t start, end;
} row_extent;

/* Neighbouring rows that are kept, and share their labels: one for each level, empty where it has none.
 * `labels` is null for rows that take no added columns. */
typedef struct kept_rows {
    size_t first, count;
    const buffer *labels;
    uint64_t place; /* If rows are ranked: theirs, from 1. */
    uint64_t position, task_end;
    /* Theirs at each level. Where a summary orders values, there follow the rows of the group that are null,
     * or not, as these are, and then those with their value. */
    const row_extent *groups;
} kept_rows;

typedef struct extract_output {
    void *context;
    status (*write)(void *context, const kept_rows *kept, error *err);
} extract_output;

bool extraction_needs_survey(const grouping *groups, const extraction *wanted);

status extractor_create(const grouping *groups, const extraction *wanted, size_t tasks, size_t workers,
                        extractor **created, error *err);
void extractor_destroy(extractor *self);

/* One thread takes all slices of a task, in order. Slices are not empty. Groups start afresh in each part. */
status extractor_survey(extractor *self, size_t task, size_t part, const row *rows, size_t count, error *err);
/* Appends the survey, in brief, for the processes that hold other parts of the stream. */
void extractor_export(const extractor *self, buffer *exported);
/* Ends the survey. `before` and `after` are the exports of the stream's other parts, joined in order. */
status extractor_resolve(extractor *self, span before, span after, error *err);

status extractor_begin_task(extractor *self, size_t worker, size_t task, error *err);
status extractor_emit(extractor *self, size_t worker, const row *rows, size_t count, extract_output to,
                      error *err);

#endif
