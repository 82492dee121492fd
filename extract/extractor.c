#include "extract/extractor.h"

#include "extract/survey.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct emitter {
    const task_survey *task;
    size_t slice_index;
    row_extent *natural; /* For each depth, between its natural breaks. */
    row_extent *groups;  /* The same, within its parent and cut by count(N). */
    buffer *labels;
    buffer breaks; /* For each row of the slice, a uint16_t: the depth at which it breaks. */
} emitter;

struct extractor {
    survey seen;
    extraction wanted;
    key_level *levels;
    bool surveys;
    size_t worker_count;
    emitter workers[];
};

bool extraction_needs_survey(const grouping *groups, const extraction *wanted)
{
    for (size_t i = 0; i < groups->levels; i++) {
        key_level level = key_list_level(groups->keys, i);
        if (level.kind == LEVEL_COUNT || (level.label && level.label_may_vary))
            return true;
    }
    return extraction_uses_level(wanted);
}

status extractor_create(const grouping *groups, const extraction *wanted, size_t tasks, size_t workers,
                        extractor **created, error *err)
{
    extractor *self = calloc(1, sizeof *self + workers * sizeof *self->workers);
    if (!self)
        return error_no_memory(err);
    self->wanted = *wanted;
    self->worker_count = workers;
    self->surveys = extraction_needs_survey(groups, wanted);
    self->levels = calloc(groups->levels + 1, sizeof *self->levels);
    for (size_t i = 0; self->levels && i < groups->levels; i++)
        self->levels[i] = key_list_level(groups->keys, i);
    size_t depths = groups->levels + 1 + (wanted->with_ties || wanted->ranks);
    grouping seen = *groups;
    if (wanted->summarizes && groups->note.values_at) {
        seen.note.ties_at = groups->note.values_at;
        depths += 2;
    }
    status result = self->levels ? survey_init(&self->seen, &seen, depths, tasks, err) : error_no_memory(err);
    if (result == STATUS_OK)
        *created = self;
    else
        extractor_destroy(self);
    return result;
}

void extractor_destroy(extractor *self)
{
    if (!self)
        return;
    for (emitter *worker = self->workers; worker < self->workers + self->worker_count; worker++) {
        for (size_t level = 0; worker->labels && level < self->seen.groups.levels; level++)
            buffer_free(&worker->labels[level]);
        free(worker->labels);
        free(worker->natural);
        buffer_free(&worker->breaks);
    }
    survey_free(&self->seen);
    free(self->levels);
    free(self);
}

status extractor_survey(extractor *self, size_t task, size_t part, const row *rows, size_t count, error *err)
{
    return survey_slice(&self->seen, task, part, rows, count, err);
}

void extractor_export(const extractor *self, buffer *exported)
{
    survey_export(&self->seen, exported);
}

status extractor_resolve(extractor *self, span before, span after, error *err)
{
    return survey_resolve(&self->seen, before, after, err);
}

status extractor_begin_task(extractor *self, size_t worker_index, size_t task, error *err)
{
    emitter *worker = &self->workers[worker_index];
    size_t levels = self->seen.groups.levels;
    if (!worker->natural) {
        worker->natural = calloc(2 * self->seen.depths, sizeof *worker->natural);
        worker->labels = calloc(levels + 1, sizeof *worker->labels);
    }
    if (!worker->natural || !worker->labels)
        return error_no_memory(err);
    worker->groups = worker->natural + self->seen.depths;
    worker->task = &self->seen.tasks[task];
    worker->slice_index = 0;
    for (size_t level = 0; worker->task->labels && level < levels; level++) {
        const buffer *carried = &worker->task->labels[level];
        TRY(buffer_status(carried, err));
        worker->labels[level].bytes = 0;
        buffer_append(&worker->labels[level], carried->data, carried->bytes);
    }
    return STATUS_OK;
}

/* One slice as it is being emitted. */
typedef struct slice_view {
    const row *rows;
    size_t count;
    uint64_t position;
    const slice_survey *surveyed; /* Without a survey, the slice is taken for the whole stream. */
} slice_view;

/* Finds every depth's group around the row `index`, where some group starts or the slice does. */
static void enter_groups(const extractor *self, emitter *worker, const slice_view *slice, size_t index)
{
    const uint16_t *breaks = BUFFER_ITEMS(&worker->breaks, uint16_t);
    uint64_t position = slice->position + index;
    row_extent parent = {0, UINT64_MAX};
    for (size_t depth = 0; depth < self->seen.depths; depth++) {
        row_extent *natural = &worker->natural[depth];
        if (!index || breaks[index] <= depth) {
            size_t end = index + 1;
            while (end < slice->count && breaks[end] > depth)
                end++;
            const break_pair *outside = slice->surveyed ? &slice->surveyed->depths[depth] : nullptr;
            natural->start = !index && outside ? outside->last : position;
            natural->end = end == slice->count && outside ? outside->first : slice->position + end;
        }
        row_extent group = {size_max(parent.start, natural->start), size_min(parent.end, natural->end)};
        const key_level *level =
            depth && depth <= self->seen.groups.levels ? &self->levels[depth - 1] : nullptr;
        if (level && level->kind == LEVEL_COUNT) {
            group.start = position - (position - group.start) % level->count_rows;
            group.end = group.start + size_min(group.end - group.start, level->count_rows);
        }
        /* Ties run on across the cuts of deeper levels. */
        worker->groups[depth] = level || !depth ? group : *natural;
        parent = group;
    }
}

static status label_groups(const extractor *self, emitter *worker, const slice_view *slice, size_t index,
                           error *err)
{
    const grouping *groups = &self->seen.groups;
    uint64_t position = slice->position + index;
    for (size_t i = 0; i < groups->levels; i++) {
        const key_level *level = &self->levels[i];
        buffer *label = &worker->labels[i];
        bool is_new = level->label_may_vary ? worker->natural[i + 1].start == position
                                            : !index || worker->groups[i + 1].start == position;
        if (!level->label || !is_new)
            continue;
        label->bytes = 0;
        if (level->kind == LEVEL_COUNT)
            buffer_printf(label, "%" PRIu64, (position - worker->groups[i].start) / level->count_rows + 1);
        else
            key_label(groups->keys, &groups->note, i, &slice->rows[index], label);
        TRY(buffer_status(label, err));
    }
    return STATUS_OK;
}

/* The positions that the extraction drops from the present group. */
static row_extent dropped_extent(const extractor *self, const emitter *worker)
{
    const extraction *wanted = &self->wanted;
    row_extent group = worker->groups[wanted->level];
    uint64_t rows = group.end - group.start;
    row_extent dropped = {group.start + size_min(rows, amount_rows(wanted->top, rows, worker->task->records)),
                          group.end -
                              size_min(rows, amount_rows(wanted->bottom, rows, worker->task->records))};
    if (!wanted->with_ties)
        return dropped;
    row_extent ties = worker->groups[self->seen.depths - 1];
    bool kept =
        size_max(ties.start, group.start) < dropped.start || size_min(ties.end, group.end) > dropped.end;
    return kept ? (row_extent){0, 0} : group;
}

/* Ties share the place of the first of them. */
static uint64_t place_in_group(const extractor *self, const emitter *worker)
{
    uint64_t start = worker->groups[self->wanted.level].start;
    return size_max(worker->groups[self->seen.depths - 1].start, start) - start + 1;
}

static status write_rows(extract_output to, const slice_view *slice, row_extent kept, kept_rows shared,
                         error *err)
{
    if (kept.start >= kept.end)
        return STATUS_OK;
    shared.first = kept.start - slice->position;
    shared.count = kept.end - kept.start;
    shared.position = kept.start;
    return to.write(to.context, &shared, err);
}

status extractor_emit(extractor *self, size_t worker_index, const row *rows, size_t count, extract_output to,
                      error *err)
{
    emitter *worker = &self->workers[worker_index];
    const grouping *groups = &self->seen.groups;
    size_t depths = self->seen.depths;
    slice_view slice = {rows, count, 0, nullptr};
    if (self->surveys) {
        slice.surveyed = survey_slice_at(&self->seen, worker->task, worker->slice_index++);
        slice.position = slice.surveyed->position;
    }
    uint16_t *breaks = (uint16_t *)(void *)buffer_reserve(&worker->breaks, count * sizeof *breaks);
    if (!breaks)
        return error_no_memory(err);
    for (size_t start = 0, end; start < count; start = end) {
        end = grouping_next_break(groups, rows, start, count, depths);
        for (size_t i = start + 1; i < end; i++)
            breaks[i] = (uint16_t)depths;
        if (end < count)
            breaks[end] = (uint16_t)grouping_break(groups, &rows[end - 1], &rows[end], depths);
    }

    for (size_t index = 0; index < count;) {
        enter_groups(self, worker, &slice, index);
        uint64_t end = size_min(worker->groups[groups->levels].end, worker->groups[depths - 1].end);
        row_extent alike = {slice.position + index, size_min(end, slice.position + count)};
        row_extent dropped = {0, 0};
        kept_rows shared = {.task_end = worker->task->end, .groups = worker->groups};
        if (!grouping_is_filler(groups, &rows[index])) {
            TRY(label_groups(self, worker, &slice, index, err));
            shared.labels = worker->labels;
            shared.place = self->wanted.ranks ? place_in_group(self, worker) : 0;
            if (extraction_is_set(&self->wanted))
                dropped = dropped_extent(self, worker);
        }
        if (dropped.start >= dropped.end)
            dropped = (row_extent){0, 0};
        TRY(write_rows(to, &slice, (row_extent){alike.start, size_min(alike.end, dropped.start)}, shared,
                       err));
        TRY(write_rows(to, &slice, (row_extent){size_max(alike.start, dropped.end), alike.end}, shared, err));
        index = alike.end - slice.position;
    }
    return STATUS_OK;
}
