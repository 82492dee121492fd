#include "extract/survey.h"

#include <stdlib.h>

status survey_init(survey *self, const grouping *groups, size_t depths, size_t tasks, error *err)
{
    *self = (survey){.groups = *groups, .depths = depths, .tasks = calloc(tasks + 1, sizeof *self->tasks)};
    self->task_count = self->tasks ? tasks : 0;
    return self->tasks ? STATUS_OK : error_no_memory(err);
}

static void free_labels(buffer *labels, size_t levels)
{
    for (size_t level = 0; labels && level < levels; level++)
        buffer_free(&labels[level]);
    free(labels);
}

void survey_free(survey *self)
{
    for (size_t i = 0; i < self->task_count; i++) {
        buffer_free(&self->tasks[i].slices);
        free(self->tasks[i].edges);
        free_labels(self->tasks[i].labels, self->groups.levels);
    }
    free(self->tasks);
}

static size_t slice_count(const survey *self, const task_survey *task)
{
    return task->slices.bytes / survey_slice_bytes(self);
}

static status add_slice(const survey *self, task_survey *task, slice_survey **added, error *err)
{
    if (!task->slices.bytes) {
        task->edges = calloc(2 * self->depths, sizeof *task->edges);
        task->labels = calloc(self->groups.levels + 1, sizeof *task->labels);
    }
    *added = (slice_survey *)(void *)buffer_reserve(&task->slices, survey_slice_bytes(self));
    if (!*added || !task->edges || !task->labels)
        return error_no_memory(err);
    task->slices.bytes += survey_slice_bytes(self);
    return STATUS_OK;
}

static size_t first_difference(const fingerprint *a, const fingerprint *b, size_t depths)
{
    size_t depth = 0;
    while (depth < depths && fingerprint_equal(a[depth], b[depth]))
        depth++;
    return depth;
}

status survey_slice(survey *self, size_t task_index, size_t part, const row *rows, size_t count, error *err)
{
    task_survey *task = &self->tasks[task_index];
    const grouping *groups = &self->groups;
    bool is_first = !task->slices.bytes;
    slice_survey *slice = nullptr;
    TRY(add_slice(self, task, &slice, err));
    task->part = part;
    *slice = (slice_survey){.rows = count, .first_depth = self->depths};

    for (size_t depth = self->depths; depth--;) {
        fingerprint first = hash_fingerprint(grouping_piece(groups, &rows[0], depth));
        if (is_first)
            task->edges[depth] = first;
        else if (!fingerprint_equal(first, task->edges[self->depths + depth]))
            slice->first_depth = depth;
        task->edges[self->depths + depth] = hash_fingerprint(grouping_piece(groups, &rows[count - 1], depth));
        slice->depths[depth] = (break_pair){NO_BREAK, NO_BREAK};
    }
    for (size_t i = 0; (i = grouping_next_break(groups, rows, i, count, self->depths)) < count;) {
        for (size_t depth = grouping_break(groups, &rows[i - 1], &rows[i], self->depths);
             depth < self->depths; depth++)
            slice->depths[depth] = (break_pair){size_min(slice->depths[depth].first, i), i};
    }
    for (size_t i = 0; groups->has_fillers && i < count; i++)
        task->fillers += grouping_is_filler(groups, &rows[i]);

    for (size_t level = 0; level < groups->levels; level++) {
        uint64_t last = slice->depths[level + 1].last;
        if (!survey_label_varies(self, level) ||
            (last == NO_BREAK && !is_first && slice->first_depth > level + 1))
            continue;
        task->labels[level].bytes = 0;
        key_label(groups->keys, &groups->note, level, &rows[last == NO_BREAK ? 0 : last],
                  &task->labels[level]);
        TRY(buffer_status(&task->labels[level], err));
    }
    return STATUS_OK;
}

/* A task's first and last break at a depth, from its start. Its first row's own is not yet known. */
static break_pair task_breaks(const survey *self, const task_survey *task, size_t depth)
{
    break_pair whole = {NO_BREAK, NO_BREAK};
    uint64_t position = 0;
    for (size_t i = 0; i < slice_count(self, task); i++) {
        const slice_survey *slice = survey_slice_at(self, task, i);
        break_pair own = slice->depths[depth];
        if (i && slice->first_depth <= depth)
            own = (break_pair){0, own.last == NO_BREAK ? 0 : own.last};
        if (own.first != NO_BREAK)
            whole = (break_pair){whole.first == NO_BREAK ? position + own.first : whole.first,
                                 position + own.last};
        position += slice->rows;
    }
    return whole;
}

void survey_export(const survey *self, buffer *exported)
{
    for (const task_survey *task = self->tasks; task < self->tasks + self->task_count; task++) {
        if (!task->slices.bytes)
            continue;
        slice_survey whole = {};
        for (size_t i = 0; i < slice_count(self, task); i++)
            whole.rows += survey_slice_at(self, task, i)->rows;
        buffer_append(exported, &task->part, sizeof task->part);
        buffer_append(exported, &whole, sizeof whole);
        for (size_t depth = 0; depth < self->depths; depth++) {
            break_pair breaks = task_breaks(self, task, depth);
            buffer_append(exported, &breaks, sizeof breaks);
        }
        buffer_append(exported, task->edges, 2 * self->depths * sizeof *task->edges);
        for (size_t level = 0; level < self->groups.levels; level++) {
            buffer_append(exported, &task->labels[level].bytes, sizeof(size_t));
            buffer_append(exported, task->labels[level].data, task->labels[level].bytes);
        }
    }
}

static const uint8_t *take(const uint8_t *from, void *to, size_t bytes)
{
    memcpy(to, from, bytes);
    return from + bytes;
}

/* Each exported task becomes a task of one slice. */
static status import_tasks(survey *into, const survey *like, span exported, error *err)
{
    size_t edge_bytes = 2 * like->depths * sizeof(fingerprint);
    TRY(survey_init(into, &like->groups, like->depths,
                    exported.bytes / (survey_slice_bytes(like) + edge_bytes), err));
    task_survey *task = into->tasks;
    for (const uint8_t *at = exported.data; exported.bytes && at < exported.data + exported.bytes; task++) {
        slice_survey *slice = nullptr;
        TRY(add_slice(into, task, &slice, err));
        at = take(at, &task->part, sizeof task->part);
        at = take(take(at, slice, survey_slice_bytes(into)), task->edges, edge_bytes);
        for (size_t level = 0; level < into->groups.levels; level++) {
            size_t bytes = 0;
            at = take(at, &bytes, sizeof bytes);
            buffer_append(&task->labels[level], at, bytes);
            TRY(buffer_status(&task->labels[level], err));
            at += bytes;
        }
    }
    return STATUS_OK;
}

/* What the passes over all tasks carry from one to the next. */
typedef struct carried {
    const task_survey *previous;
    uint64_t position;
    uint64_t *breaks;
    buffer *labels;
} carried;

/* Gives each slice its position, and in `last` the last break at or before its first row. */
static void resolve_forwards(const survey *self, task_survey *task, carried *state)
{
    uint64_t task_position = state->position;
    const task_survey *previous =
        state->previous && state->previous->part == task->part ? state->previous : nullptr;
    survey_slice_at(self, task, 0)->first_depth =
        previous ? first_difference(previous->edges + self->depths, task->edges, self->depths) : 0;
    for (size_t i = 0; i < slice_count(self, task); i++) {
        slice_survey *slice = survey_slice_at(self, task, i);
        slice->position = state->position;
        for (size_t depth = 0; depth < self->depths; depth++) {
            uint64_t inside = slice->depths[depth].last;
            slice->depths[depth].last = slice->first_depth <= depth ? slice->position : state->breaks[depth];
            state->breaks[depth] = inside == NO_BREAK ? slice->depths[depth].last : slice->position + inside;
        }
        state->position += slice->rows;
    }
    for (size_t level = 0; level < self->groups.levels; level++) {
        buffer own = task->labels[level];
        task->labels[level] = (buffer){};
        buffer_append(&task->labels[level], state->labels[level].data, state->labels[level].bytes);
        bool starts_here = state->breaks[level + 1] >= task_position;
        buffer_free(starts_here ? &state->labels[level] : &own);
        if (starts_here)
            state->labels[level] = own;
    }
    task->records = (previous ? previous->records : 0) + state->position - task_position - task->fillers;
    task->end = state->position;
    state->previous = task;
}

/* Gives each slice, in `first`, the first break after its last row. */
static void resolve_backwards(const survey *self, task_survey *task, carried *state)
{
    if (state->previous->part == task->part)
        task->records = state->previous->records;
    state->previous = task;
    for (size_t i = slice_count(self, task); i--;) {
        slice_survey *slice = survey_slice_at(self, task, i);
        for (size_t depth = 0; depth < self->depths; depth++) {
            uint64_t inside = slice->depths[depth].first;
            slice->depths[depth].first = state->breaks[depth];
            if (slice->first_depth <= depth || inside != NO_BREAK)
                state->breaks[depth] = slice->position + (slice->first_depth <= depth ? 0 : inside);
        }
    }
}

status survey_resolve(survey *self, span before, span after, error *err)
{
    survey earlier = {}, later = {};
    survey *const sides[] = {&earlier, self, &later};
    carried state = {.breaks = calloc(size_max(self->depths, self->groups.levels + 1), sizeof *state.breaks),
                     .labels = calloc(self->groups.levels + 1, sizeof *state.labels)};
    status result =
        state.breaks && state.labels ? import_tasks(&earlier, self, before, err) : error_no_memory(err);
    if (result == STATUS_OK)
        result = import_tasks(&later, self, after, err);
    if (result == STATUS_OK) {
        for (size_t side = 0; side < COUNT_OF(sides); side++)
            for (size_t i = 0; i < sides[side]->task_count; i++)
                if (sides[side]->tasks[i].slices.bytes)
                    resolve_forwards(self, &sides[side]->tasks[i], &state);
        for (size_t depth = 0; depth < self->depths; depth++)
            state.breaks[depth] = state.position;
        for (size_t side = COUNT_OF(sides); side--;)
            for (size_t i = sides[side]->task_count; i--;)
                if (sides[side]->tasks[i].slices.bytes)
                    resolve_backwards(self, &sides[side]->tasks[i], &state);
    }
    free(state.breaks);
    free_labels(state.labels, self->groups.levels);
    survey_free(&earlier);
    survey_free(&later);
    return result;
}
