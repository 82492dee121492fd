/* The extractor's first pass: where groups break, slice by slice. Private to this folder.
 *
 * A row breaks at a depth if it differs from the row before it at that depth or above. These natural breaks
 * leave out the cuts of count(N), which follow from them. */
#ifndef EXTRACT_SURVEY_H
#define EXTRACT_SURVEY_H

#include "base/hash.h"
#include "extract/rule.h"

#define NO_BREAK UINT64_MAX

/* While surveying: the first and last break inside a slice, from its start, or NO_BREAK. Once resolved: the
 * positions in the stream of the last break at or before its first row, and of the first after its last. */
typedef struct break_pair {
    uint64_t first, last;
} break_pair;

typedef struct slice_survey {
    uint64_t rows;
    uint64_t position;    /* Once resolved. */
    uint64_t first_depth; /* Where its first row breaks. */
    break_pair depths[];
} slice_survey;

typedef struct task_survey {
    buffer slices;
    uint64_t part; /* All groups start afresh where this changes. */
    uint64_t fillers;
    uint64_t end;       /* Once resolved: the position behind it. */
    uint64_t records;   /* Once resolved: in the whole part. */
    fingerprint *edges; /* For each depth, the piece of the first row; then of the last. */
    /* For each level whose label may vary: the label at the last break, or else at the first row. Once
     * resolved: at the last break before the task. */
    buffer *labels;
} task_survey;

typedef struct survey {
    grouping groups;
    size_t depths;
    size_t task_count;
    task_survey *tasks;
} survey;

status survey_init(survey *self, const grouping *groups, size_t depths, size_t tasks, error *err);
void survey_free(survey *self);
status survey_slice(survey *self, size_t task, size_t part, const row *rows, size_t count, error *err);
void survey_export(const survey *self, buffer *exported);
status survey_resolve(survey *self, span before, span after, error *err);

static inline size_t survey_slice_bytes(const survey *self)
{
    return sizeof(slice_survey) + self->depths * sizeof(break_pair);
}

static inline slice_survey *survey_slice_at(const survey *self, const task_survey *task, size_t index)
{
    return (slice_survey *)(void *)(task->slices.data + index * survey_slice_bytes(self));
}

static inline bool survey_label_varies(const survey *self, size_t level)
{
    key_level described = key_list_level(self->groups.keys, level);
    return described.label && described.label_may_vary;
}

#endif
