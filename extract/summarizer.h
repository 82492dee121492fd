/* Turns each group of the merged stream into the values of one record, in parallel and in constant memory.
 *
 * Where rows are folded early, each row is a whole group. Otherwise a group may span tasks and ranks. A pass
 * between the survey and the writing then gathers what each task has of the group that it leaves open, and
 * the task in which a group ends starts from the state of all its earlier rows. */
#ifndef EXTRACT_SUMMARIZER_H
#define EXTRACT_SUMMARIZER_H

#include "extract/extractor.h"
#include "key/summary.h"

typedef struct summarizer_options {
    const summary *plan;
    size_t view, level;
    const grouping *groups;
    size_t tasks, workers;
} summarizer_options;

typedef struct summary_output {
    void *context;
    /* `member` is the group's last row, or null if it has none. */
    status (*write)(void *context, const summary_value *values, const row *member, error *err);
} summary_output;

typedef struct summarizer summarizer;

/* It must be destroyed even if this fails. */
status summarizer_create(const summarizer_options *options, summarizer **created, error *err);
void summarizer_destroy(summarizer *self);

/* For rows that were folded early. */
status summarizer_finish_rows(summarizer *self, size_t worker, const row *rows, size_t count,
                              summary_output to, error *err);
/* The summary of an input without records, at level 0. */
status summarizer_finish_nothing(summarizer *self, size_t worker, summary_output to, error *err);

/* The rest take what an extractor keeps of a slice's `rows`, but for fillers. */
status summarizer_gather(summarizer *self, size_t worker, size_t task, const row *rows, const kept_rows *kept,
                         error *err);
/* Appends what was gathered, in brief, for the processes that hold later parts of the stream. */
void summarizer_export(const summarizer *self, buffer *exported);
/* Ends the gathering. `before` is the exports of the stream's earlier parts, joined in order. */
status summarizer_resolve(summarizer *self, span before, error *err);

void summarizer_begin_task(summarizer *self, size_t worker, size_t task);
status summarizer_emit(summarizer *self, size_t worker, const row *rows, const kept_rows *kept,
                       summary_output to, error *err);

#endif
