/* Range partitions. Part p starts behind the key of the record before record pN/P, which one merge with no
 * output finds. Where duplicates are already pruned, an earlier merge adds up their counts to give each task
 * its place. */
#include "merge/departition.h"

#include "base/show.h"

#include <stdlib.h>

typedef struct range_finder {
    const stream_peers *peers;
    span null_key;
    size_t parts;
    size_t most_key_bytes; /* Of all cuts together. */
    atomic_size_t key_bytes;
    merge_cut *cuts;
    buffer *keys;
    uint64_t records, earlier_records;
    uint64_t *positions; /* For each task: its records; then the position of its next one. */
    bool is_counted;
} range_finder;

static uint64_t part_start(const range_finder *self, size_t part)
{
    return self->records / self->parts * part +
           size_divide_up(self->records % self->parts * part, self->parts);
}

static status set_cut(range_finder *self, size_t part, span key, error *err)
{
    /* Serial numbers keep null keys from being duplicates, but they are still equal keys. */
    if (key.bytes && key.bytes == self->null_key.bytes &&
        memcmp(key.data, self->null_key.data, key.bytes - sizeof(uint64_t)) == 0)
        key = self->null_key;
    if (atomic_fetch_add(&self->key_bytes, key.bytes) + key.bytes > self->most_key_bytes)
        return error_set(err, STATUS_BAD_INPUT,
                         "the keys at which the range partitions start take more than %s; raise -S, or use "
                         "--partition hash",
                         show_size(self->most_key_bytes).text);
    buffer_append(&self->keys[part], key.data, key.bytes);
    self->cuts[part] = (merge_cut){CUT_KEY, buffer_span(&self->keys[part]), SIZE_MAX, 0};
    return buffer_status(&self->keys[part], err);
}

static status count_slice(void *context, size_t worker, const merge_slice *slice, error *err)
{
    (void)worker, (void)err;
    range_finder *self = context;
    for (size_t i = 0; i < slice->count; i++)
        self->positions[slice->task] += slice->counts[i];
    return STATUS_OK;
}

static status begin_task(void *context, size_t worker, const merge_task *task, error *err)
{
    (void)worker, (void)err;
    range_finder *self = context;
    self->positions[task->index] += self->earlier_records + (self->is_counted ? 0 : task->before.rows);
    return STATUS_OK;
}

static status find_in_slice(void *context, size_t worker, const merge_slice *slice, error *err)
{
    (void)worker;
    range_finder *self = context;
    uint64_t position = self->positions[slice->task];
    size_t part = 1;
    for (size_t high = self->parts; part < high;) {
        size_t middle = (part + high) / 2;
        if (part_start(self, middle) <= position)
            part = middle + 1;
        else
            high = middle;
    }
    uint64_t next_start = part_start(self, part);
    for (size_t i = 0; i < slice->count; i++) {
        position += slice->counts ? slice->counts[i] : 1;
        for (; part < self->parts && next_start <= position; next_start = part_start(self, ++part))
            TRY(set_cut(self, part, row_key(&slice->rows[i]), err));
    }
    self->positions[slice->task] = position;
    return STATUS_OK;
}

/* Takes on the cuts that other processes found: each is a part, a length and a key. */
static status adopt_cuts(range_finder *self, const buffer *found, error *err)
{
    for (size_t at = 0; at < found->bytes;) {
        size_t part = load32(found->data + at), bytes = load32(found->data + at + 4);
        TRY(set_cut(self, part, (span){found->data + at + 8, bytes}, err));
        at += 8 + bytes;
    }
    return STATUS_OK;
}

static status share_cuts(range_finder *self, error *err)
{
    buffer own = {}, others = {};
    for (size_t part = 1; part < self->parts; part++) {
        uint32_t heading[] = {(uint32_t)part, (uint32_t)self->keys[part].bytes};
        if (self->cuts[part].kind == CUT_KEY) {
            buffer_append(&own, heading, sizeof heading);
            buffer_append(&own, self->keys[part].data, self->keys[part].bytes);
        }
    }
    status result = buffer_status(&own, err);
    if (result == STATUS_OK)
        result = self->peers->share(self->peers->context, buffer_span(&own), &others, &others, err);
    if (result == STATUS_OK)
        result = adopt_cuts(self, &others, err);
    buffer_free(&own);
    buffer_free(&others);
    return result;
}

static status find_cuts(range_finder *self, merger *merging, const merge_pass *pass, error *err)
{
    if (self->is_counted) {
        TRY(merger_run(merging, pass, (merge_sink){self, nullptr, count_slice, nullptr}, false, err));
        for (size_t task = 0; task < schedule_task_count(&pass->tasks); task++) {
            uint64_t records = self->positions[task];
            self->positions[task] = self->records;
            self->records += records;
        }
    } else {
        for (size_t i = 0; i < pass->tasks.range.run_count; i++)
            self->records += pass->tasks.range.runs[i]->size.rows;
    }
    uint64_t later_records = 0;
    if (self->peers)
        TRY(stream_peers_sum(self->peers, self->records, &self->earlier_records, &later_records, err));
    self->records += self->earlier_records + later_records;
    TRY(merger_run(merging, pass, (merge_sink){self, begin_task, find_in_slice, nullptr}, false, err));
    return self->peers ? share_cuts(self, err) : STATUS_OK;
}

status departition_find_ranges(merger *merging, const merge_range *whole, const stream_peers *peers,
                               size_t parts, span null_key, merge_cut *cuts, buffer *keys, error *err)
{
    for (size_t part = 0; part <= parts; part++)
        cuts[part] = (merge_cut){.kind = part < parts ? CUT_START : CUT_END};
    merge_pass pass;
    TRY(merger_prepare(merging, whole, 0, &pass, err));
    range_finder self = {.peers = peers,
                         .null_key = null_key,
                         .parts = parts,
                         .most_key_bytes = pool_limit_bytes(merger_settings(merging)->context->memory) / 3,
                         .cuts = cuts,
                         .keys = keys,
                         .positions = calloc(schedule_task_count(&pass.tasks), sizeof *self.positions),
                         .is_counted = merger_settings(merging)->prune.groups.note.counts};
    status result = self.positions ? find_cuts(&self, merging, &pass, err) : error_no_memory(err);
    free(self.positions);
    schedule_free(&pass.tasks);
    return result;
}
