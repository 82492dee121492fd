/* Range partitions. Part p starts behind the key of the record before record pN/P, which one merge with no
 * output finds. Where duplicates are already pruned, an earlier merge adds up their counts to give each task
 * its place. */
#include "merge/ranges.h"

#include "base/show.h"

#include <stdlib.h>

typedef struct range_finder {
    const range_options *options;
    const grouping *groups;
    size_t most_key_bytes; /* Of all cuts together. */
    atomic_size_t key_bytes;
    merge_cut *starts;
    buffer *keys;
    uint64_t records, earlier_records;
    uint64_t *positions; /* For each task: its records; then the position of its next one. */
    bool is_counted;
} range_finder;

static uint64_t part_start(const range_finder *self, size_t part)
{
    return self->records / self->options->parts * part +
           size_divide_up(self->records % self->options->parts * part, self->options->parts);
}

static status set_cut(range_finder *self, size_t part, merge_cut cut, error *err)
{
    if (atomic_fetch_add(&self->key_bytes, cut.key.bytes) + cut.key.bytes > self->most_key_bytes)
        return error_set(err, STATUS_BAD_INPUT,
                         "the keys at which the range partitions start take more than %s; raise -S, or use "
                         "--partition hash",
                         show_size(self->most_key_bytes).text);
    buffer *key = &self->keys[part - 1];
    buffer_append(key, cut.key.data, cut.key.bytes);
    cut.key = buffer_span(key);
    self->starts[part - 1] = cut;
    return buffer_status(key, err);
}

/* Before the least key that is above all keys with that stem. */
static status cut_behind_stem(range_finder *self, size_t part, span stem, error *err)
{
    while (stem.bytes && stem.data[stem.bytes - 1] == UINT8_MAX)
        stem.bytes--;
    TRY(set_cut(self, part, (merge_cut){.kind = stem.bytes ? CUT_KEY : CUT_END, .key = stem}, err));
    if (stem.bytes)
        self->keys[part - 1].data[stem.bytes - 1]++;
    return STATUS_OK;
}

static status cut_behind_row(range_finder *self, size_t part, const row *last, error *err)
{
    const range_options *options = self->options;
    if (options->level)
        return cut_behind_stem(
            self, part,
            grouping_stem(self->groups, last, size_min(options->level, self->groups->sorted_depths - 1)),
            err);
    span key = row_key(last);
    /* Serial numbers keep null keys from being duplicates, but they are still equal keys. */
    if (key.bytes && key.bytes == options->null_key.bytes &&
        memcmp(key.data, options->null_key.data, key.bytes - sizeof(uint64_t)) == 0)
        key = options->null_key;
    return set_cut(self, part, (merge_cut){CUT_KEY, key, SIZE_MAX, 0}, err);
}

static status count_slice(void *context, size_t, const merge_slice *slice, error *)
{
    range_finder *self = context;
    for (size_t i = 0; i < slice->count; i++)
        self->positions[slice->task->index] += slice->counts[i];
    return STATUS_OK;
}

static status begin_task(void *context, size_t, const merge_task *task, error *)
{
    range_finder *self = context;
    self->positions[task->index] += self->earlier_records + (self->is_counted ? 0 : task->before.rows);
    return STATUS_OK;
}

/* The first part that starts behind that many records. */
static size_t part_after(const range_finder *self, uint64_t position)
{
    size_t part = 1;
    for (size_t high = self->options->parts; part < high;) {
        size_t middle = (part + high) / 2;
        if (part_start(self, middle) <= position)
            part = middle + 1;
        else
            high = middle;
    }
    return part;
}

static bool skips_slice(void *context, const merge_task *task, size_t rows)
{
    range_finder *self = context;
    uint64_t *position = &self->positions[task->index];
    if (self->is_counted || part_after(self, *position) != part_after(self, *position + rows))
        return false;
    *position += rows;
    return true;
}

static status find_in_slice(void *context, size_t, const merge_slice *slice, error *err)
{
    range_finder *self = context;
    uint64_t position = self->positions[slice->task->index];
    size_t part = part_after(self, position);
    uint64_t next_start = part_start(self, part);
    for (size_t i = 0; i < slice->count; i++) {
        position += slice->counts ? slice->counts[i] : 1;
        for (; part < self->options->parts && next_start <= position; next_start = part_start(self, ++part))
            TRY(cut_behind_row(self, part, &slice->rows[i], err));
    }
    self->positions[slice->task->index] = position;
    return STATUS_OK;
}

/* A cut as it travels between ranks. Its key follows. */
typedef struct found_cut {
    size_t part;
    merge_cut cut;
} found_cut;

static status trade_cuts(range_finder *self, error *err)
{
    SCOPED_BUFFER own = {};
    SCOPED_BUFFER others = {};
    for (size_t part = 1; part < self->options->parts; part++) {
        found_cut found = {part, self->starts[part - 1]};
        if (found.cut.kind != CUT_START) {
            buffer_append(&own, &found, sizeof found);
            buffer_append(&own, found.cut.key.data, found.cut.key.bytes);
        }
    }
    TRY(buffer_status(&own, err));
    TRY(ranks_gather_others(self->options->peers, buffer_span(&own), &others, &others, err));
    found_cut found;
    for (size_t at = 0; at < others.bytes; at += sizeof found + found.cut.key.bytes) {
        memcpy(&found, others.data + at, sizeof found);
        found.cut.key.data = others.data + at + sizeof found;
        TRY(set_cut(self, found.part, found.cut, err));
    }
    return STATUS_OK;
}

static status count_records(range_finder *self, merger *merging, const merge_pass *pass, error *err)
{
    if (!self->is_counted) {
        self->records = merge_range_size(&pass->tasks.range).rows;
        return STATUS_OK;
    }
    TRY(merger_run(merging, pass, (merge_sink){.context = self, .take = count_slice}, err));
    for (size_t task = 0; task < schedule_task_count(&pass->tasks); task++) {
        uint64_t records = self->positions[task];
        self->positions[task] = self->records;
        self->records += records;
    }
    return STATUS_OK;
}

status ranges_find(merger *merging, const merge_range *whole, const range_options *options, merge_cut *starts,
                   buffer *keys, error *err)
{
    const merger_options *settings = merger_settings(merging);
    for (size_t part = 1; part < options->parts; part++)
        starts[part - 1] = (merge_cut){.kind = CUT_START};
    SCOPED_PASS pass = {};
    TRY(merger_prepare(merging, whole, (merge_demands){}, &pass, err));
    SCOPED_HEAP uint64_t *positions = calloc(schedule_task_count(&pass.tasks), sizeof *positions);
    if (!positions)
        return error_no_memory(err);
    range_finder self = {.options = options,
                         .groups = &settings->prune.groups,
                         .most_key_bytes = pool_limit_bytes(settings->context->memory) / 3,
                         .starts = starts,
                         .keys = keys,
                         .positions = positions,
                         .is_counted = settings->prune.groups.note.counts};
    TRY(count_records(&self, merging, &pass, err));
    rank_sums others;
    TRY(ranks_sum_others(options->peers, self.records, &others, err));
    self.earlier_records = others.before;
    self.records += others.before + others.after;
    merge_sink finding = {.context = &self, .begin = begin_task, .skips = skips_slice, .take = find_in_slice};
    TRY(merger_run(merging, &pass, finding, err));
    return ranks_are_several(options->peers) ? trade_cuts(&self, err) : STATUS_OK;
}
