#include "extract/summarizer.h"

#include "key/state.h"

/* A task, or several in a row. */
typedef struct gathered {
    bool ends_group;
    /* The state of its rows behind the last end. Once resolved: of the earlier rows of its first group. */
    buffer open;
} gathered;

typedef struct summing_worker {
    buffer state, spare, texts, values, numbers;
    uint8_t padding[64]; /* Keeps neighbours off each other's cache lines. */
} summing_worker;

struct summarizer {
    summarizer_options options;
    state_shape shape;
    gathered *tasks;
    summing_worker workers[];
};

status summarizer_create(const summarizer_options *options, summarizer **created, error *err)
{
    summarizer *self = *created = calloc(1, sizeof *self + options->workers * sizeof *self->workers);
    if (!self)
        return error_no_memory(err);
    *self =
        (summarizer){*options, summary_shape(options->plan), calloc(options->tasks + 1, sizeof *self->tasks)};
    return self->tasks ? STATUS_OK : error_no_memory(err);
}

void summarizer_destroy(summarizer *self)
{
    if (!self)
        return;
    for (size_t i = 0; self->tasks && i < self->options.tasks; i++)
        buffer_free(&self->tasks[i].open);
    for (summing_worker *own = self->workers; own < self->workers + self->options.workers; own++) {
        buffer *const buffers[] = {&own->state, &own->spare, &own->texts, &own->values, &own->numbers};
        for (size_t i = 0; i < COUNT_OF(buffers); i++)
            buffer_free(buffers[i]);
    }
    free(self->tasks);
    free(self);
}

static status finish(const summarizer *self, summing_worker *own, span state, const row *member,
                     summary_output to, error *err)
{
    const summarizer_options *options = &self->options;
    summary_value *values = (summary_value *)(void *)buffer_reserve(
        &own->values, summary_column_count(options->plan, options->view) * sizeof *values);
    if (!values)
        return error_no_memory(err);
    summary_group group = {state, member, &options->groups->note, options->groups->prefix_bytes,
                           BUFFER_ITEMS(&own->numbers, uint64_t)};
    TRY(summary_finish(options->plan, options->view, &group, &own->texts, values, err));
    return to.write(to.context, values, member, err);
}

status summarizer_finish_rows(summarizer *self, size_t worker, const row *rows, size_t count,
                              summary_output to, error *err)
{
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(rows[size_min(i + PREFETCH_ROWS, count - 1)].record);
        TRY(finish(self, &self->workers[worker], row_record(&rows[i]), &rows[i], to, err));
    }
    return STATUS_OK;
}

status summarizer_finish_nothing(summarizer *self, size_t worker, summary_output to, error *err)
{
    SCOPED_BUFFER state = {};
    state_append_empty(&self->shape, &state);
    TRY(buffer_status(&state, err));
    return finish(self, &self->workers[worker], buffer_span(&state), nullptr, to, err);
}

static status fold_kept(const summarizer *self, const row *rows, const kept_rows *kept, buffer *state,
                        buffer *spare, error *err)
{
    const summary *plan = self->options.plan;
    const grouping *groups = self->options.groups;
    rows += kept->first;
    for (size_t i = 0; i < kept->count; i++)
        state_absorb(&self->shape, state, summary_state_of(plan, &rows[i]), spare);
    if (groups->note.values_at && note_piece(rows, groups->note.values_at).bytes) {
        row_extent values = kept->groups[groups->levels + 1], equals = kept->groups[groups->levels + 2];
        value_stretch stretch = {rows, kept->position - values.start, kept->count, values.end - values.start,
                                 kept->position == equals.start};
        summary_note_values(plan, &stretch, state, spare);
    }
    return buffer_status(state, err);
}

static bool ends_in_task(const summarizer *self, const kept_rows *kept)
{
    return kept->groups[self->options.level].end <= kept->task_end;
}

status summarizer_gather(summarizer *self, size_t worker, size_t task, const row *rows, const kept_rows *kept,
                         error *err)
{
    gathered *own = &self->tasks[task];
    if (!ends_in_task(self, kept))
        return fold_kept(self, rows, kept, &own->open, &self->workers[worker].spare, err);
    if (!own->ends_group)
        own->ends_group = true;
    return STATUS_OK;
}

static void follow(const summarizer *self, gathered *so_far, bool ends_group, span open, buffer *spare)
{
    so_far->ends_group |= ends_group;
    if (ends_group)
        so_far->open.bytes = 0;
    state_absorb(&self->shape, &so_far->open, open, spare);
}

/* An export is a u64 of twice the state's length, plus 1 if a group ends, and then the state. */
void summarizer_export(const summarizer *self, buffer *exported)
{
    gathered all = {};
    SCOPED_BUFFER spare = {};
    for (const gathered *task = self->tasks; task < self->tasks + self->options.tasks; task++)
        follow(self, &all, task->ends_group, buffer_span(&task->open), &spare);
    uint64_t head = all.open.bytes << 1 | all.ends_group;
    buffer_append(exported, &head, sizeof head);
    buffer_append(exported, all.open.data, all.open.bytes);
    exported->failed |= all.open.failed;
    buffer_free(&all.open);
}

status summarizer_resolve(summarizer *self, span before, error *err)
{
    gathered so_far = {};
    SCOPED_BUFFER spare = {};
    for (size_t at = 0; at < before.bytes;) {
        uint64_t head = load64(before.data + at);
        follow(self, &so_far, head & 1, (span){before.data + at + sizeof head, head >> 1}, &spare);
        at += sizeof head + (head >> 1);
    }
    for (gathered *task = self->tasks; task < self->tasks + self->options.tasks; task++) {
        SCOPED_BUFFER own = task->open;
        task->open = (buffer){};
        if (task->ends_group && so_far.open.bytes)
            buffer_append(&task->open, so_far.open.data, so_far.open.bytes);
        so_far.open.failed |= task->open.failed;
        follow(self, &so_far, task->ends_group, buffer_span(&own), &spare);
    }
    status result = buffer_status(&so_far.open, err);
    buffer_free(&so_far.open);
    return result;
}

void summarizer_begin_task(summarizer *self, size_t worker, size_t task)
{
    const buffer *carried = &self->tasks[task].open;
    self->workers[worker].state.bytes = 0;
    if (carried->bytes)
        buffer_append(&self->workers[worker].state, carried->data, carried->bytes);
}

static status number_groups(const summarizer *self, summing_worker *own, const kept_rows *kept, error *err)
{
    uint64_t *numbers =
        (uint64_t *)(void *)buffer_reserve(&own->numbers, self->options.level * sizeof *numbers);
    if (!numbers)
        return error_no_memory(err);
    for (size_t i = 0; i < self->options.level; i++) {
        uint64_t rows = key_list_level(self->options.groups->keys, i).count_rows;
        numbers[i] = rows ? (kept->position - kept->groups[i].start) / rows + 1 : 0;
    }
    return STATUS_OK;
}

status summarizer_emit(summarizer *self, size_t worker, const row *rows, const kept_rows *kept,
                       summary_output to, error *err)
{
    summing_worker *own = &self->workers[worker];
    if (!ends_in_task(self, kept))
        return STATUS_OK;
    TRY(fold_kept(self, rows, kept, &own->state, &own->spare, err));
    if (kept->position + kept->count < kept->groups[self->options.level].end)
        return STATUS_OK;
    span state = buffer_span(&own->state);
    own->state.bytes = 0;
    TRY(number_groups(self, own, kept, err));
    return finish(self, own, state, &rows[kept->first + kept->count - 1], to, err);
}
