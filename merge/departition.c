#include "merge/departition.h"

#include "extract/extractor.h"
#include "merge/outlet.h"

#include <stdlib.h>

/* A worker that must wait its turn holds at least this much, and this much from each run, if memory allows.
 */
constexpr size_t LEAST_HOLD_BYTES = 4 * MIB;
constexpr size_t HOLD_BYTES_PER_MEMORY_RUN = 96 * KIB;
constexpr size_t HOLD_BYTES_PER_DISK_RUN = 2 * MIB;

typedef struct stream stream;

typedef struct stream_worker {
    stream *owner;
    outlet out;
    const merge_slice *slice;
    buffer columns, encoded, spliced;
    uint64_t records;
    uint8_t padding[64]; /* Keeps neighbours off each other's cache lines. */
} stream_worker;

struct stream {
    const departition_options *options;
    const merger_options *settings;
    extractor *extracting; /* Null if every row goes out as it is. */
    bool adds_columns;
    uint64_t first_offset; /* Of the runs' very first record, if tasks are placed; it may wrap. */
    outlet_shared outlets;
    stream_worker *workers;
};

size_t departition_worker_bytes(size_t write_bytes, codec compression, const char *encoding)
{
    bool packs = compression != CODEC_NONE || encoding;
    return write_bytes + 2 * OUTLET_RECORD_BYTES +
           (packs ? packer_bytes(compression, encoding) + 3 * write_bytes : 0);
}

static span write_decimal(uint64_t value, uint8_t *end)
{
    uint8_t *at = end;
    do
        *--at = (uint8_t)('0' + value % 10);
    while (value /= 10);
    return (span){at, (size_t)(end - at)};
}

static status encode_columns(stream_worker *self, const buffer *labels, size_t row_index, error *err)
{
    const grouping *groups = &self->owner->settings->prune.groups;
    const char *count_name = self->owner->options->count_name;
    added_column *columns =
        (added_column *)(void *)buffer_reserve(&self->columns, (groups->levels + 1) * sizeof *columns);
    if (!columns)
        return error_no_memory(err);
    size_t count = 0;
    for (size_t level = 0; level < groups->levels; level++) {
        const char *name = key_list_level(groups->keys, level).label;
        if (name)
            columns[count++] = (added_column){name, buffer_span(&labels[level]), false};
    }
    uint8_t digits[20 + SLACK_BYTES];
    if (count_name)
        columns[count++] =
            (added_column){count_name, write_decimal(self->slice->counts[row_index], digits + 20), true};
    self->encoded.bytes = 0;
    format_encode_added(self->owner->options->records, columns, count, &self->encoded);
    return buffer_status(&self->encoded, err);
}

/* Writes a record that is not just copied: with added columns, behind its length, or both. */
static status put_altered(stream_worker *self, span record, bool adds_columns, error *err)
{
    const departition_options *options = self->owner->options;
    size_t frame_bytes = options->frames ? sizeof(uint32_t) : 0;
    size_t most_bytes =
        frame_bytes + record.bytes +
        (adds_columns ? self->encoded.bytes + format_splice_extra_bytes(options->records) : 0);
    bool is_large = most_bytes > OUTLET_RECORD_BYTES;
    uint8_t *start = is_large ? buffer_reserve(&self->spliced, most_bytes) : self->out.end;
    if (!start)
        return error_no_memory(err);

    uint8_t *end = start + frame_bytes + record.bytes;
    if (adds_columns)
        end = format_splice(options->records, record, buffer_span(&self->encoded), start + frame_bytes);
    else
        memcpy(start + frame_bytes, record.data, record.bytes);
    if (frame_bytes)
        store32(start, (uint32_t)((size_t)(end - start) - frame_bytes));
    if (!is_large)
        return outlet_advance(&self->out, end, 1, err);
    status result = outlet_put_large(&self->out, (span){start, (size_t)(end - start)}, err);
    buffer_free(&self->spliced);
    return result;
}

/* Rows that take the same added columns. */
static status put_alike(stream_worker *self, const row *rows, size_t count, bool adds_columns, error *err)
{
    const departition_options *options = self->owner->options;
    size_t added_bytes = self->encoded.bytes + format_splice_extra_bytes(options->records);
    for (size_t done = 0; done < count;) {
        splice_room room = {self->out.end, self->out.full,
                            OUTLET_RECORD_BYTES - size_min(added_bytes, OUTLET_RECORD_BYTES)};
        size_t most = size_min(count - done, outlet_room_rows(&self->out));
        size_t spliced = options->frames ? 0
                                         : format_splice_rows(options->records, rows + done, most,
                                                              buffer_span(&self->encoded), &room);
        row_prefetch_record(rows, done, count);
        TRY(spliced ? outlet_advance(&self->out, room.at, spliced, err)
                    : put_altered(self, row_record(&rows[done]), adds_columns, err));
        done += spliced ? spliced : 1;
    }
    return STATUS_OK;
}

static status write_kept(void *context, const kept_rows *kept, error *err)
{
    stream_worker *self = context;
    const stream *owner = self->owner;
    const row *rows = self->slice->rows;
    bool adds_columns = owner->adds_columns && kept->labels;
    self->records += kept->labels || !owner->extracting ? kept->count : 0;
    if (!adds_columns && !owner->options->frames)
        return outlet_put_records(&self->out, rows + kept->first, kept->count, err);

    const uint64_t *counts = owner->options->count_name ? self->slice->counts : nullptr;
    for (size_t start = kept->first, last = start + kept->count, end; start < last; start = end) {
        for (end = counts ? start + 1 : last; end < last && counts[end] == counts[start];)
            end++;
        if (adds_columns)
            TRY(encode_columns(self, kept->labels, start, err));
        TRY(put_alike(self, rows + start, end - start, adds_columns, err));
    }
    return STATUS_OK;
}

static status begin_task(void *context, size_t index, const merge_task *task, error *err)
{
    stream *self = context;
    self->workers[index].owner = self;
    if (self->extracting)
        TRY(extractor_begin_task(self->extracting, index, task->index, err));
    return outlet_begin(&self->workers[index].out, &self->outlets,
                        team_node_of(self->settings->workers, index), task->index,
                        self->first_offset + task->before.record_bytes, err);
}

static status take_slice(void *context, size_t index, const merge_slice *slice, error *err)
{
    stream *self = context;
    stream_worker *worker = &self->workers[index];
    worker->slice = slice;
    worker->records = 0;
    if (self->extracting)
        TRY(extractor_emit(self->extracting, index, slice->rows, slice->count,
                           (extract_output){worker, write_kept}, err));
    else
        TRY(write_kept(worker, &(kept_rows){0, slice->count, nullptr}, err));
    if (self->outlets.target)
        self->settings->context->counts->records_out += worker->records;
    return STATUS_OK;
}

static status end_task(void *context, size_t index, size_t task, error *err)
{
    (void)task;
    return outlet_end(&((stream *)context)->workers[index].out, err);
}

static status survey_slice(void *context, size_t index, const merge_slice *slice, error *err)
{
    (void)index;
    return extractor_survey(context, slice->task, slice->rows, slice->count, err);
}

static status survey_groups(stream *self, merger *merging, const merge_pass *pass, error *err)
{
    const stream_peers *peers = self->options->peers;
    TRY(merger_run(merging, pass, (merge_sink){self->extracting, nullptr, survey_slice, nullptr}, false,
                   err));
    buffer own = {}, before = {}, after = {};
    if (peers)
        extractor_export(self->extracting, &own);
    status result = buffer_status(&own, err);
    if (result == STATUS_OK && peers)
        result = peers->share(peers->context, buffer_span(&own), &before, &after, err);
    if (result == STATUS_OK)
        result = extractor_resolve(self->extracting, buffer_span(&before), buffer_span(&after), err);
    buffer_free(&own);
    buffer_free(&before);
    buffer_free(&after);
    return result;
}

static status emit(stream *self, merger *merging, const merge_pass *pass, output *target, uint64_t offset,
                   error *err)
{
    self->outlets.target = target;
    self->outlets.next_offset = offset;
    turn_init(&self->outlets.order);
    status result = merger_run(merging, pass, (merge_sink){self, begin_task, take_slice, end_task},
                               target && self->options->consumes, err);
    turn_destroy(&self->outlets.order);
    return result;
}

static uint64_t sum_of(const buffer *numbers)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < BUFFER_COUNT(numbers, uint64_t); i++)
        sum += BUFFER_ITEMS(numbers, uint64_t)[i];
    return sum;
}

status stream_peers_sum(const stream_peers *peers, uint64_t own, uint64_t *before, uint64_t *after,
                        error *err)
{
    buffer earlier = {}, later = {};
    status result =
        peers->share(peers->context, (span){(const uint8_t *)&own, sizeof own}, &earlier, &later, err);
    *before = sum_of(&earlier);
    *after = sum_of(&later);
    buffer_free(&earlier);
    buffer_free(&later);
    return result;
}

static status write_stream(stream *self, merger *merging, const merge_pass *pass, uint64_t *offset,
                           error *err)
{
    const departition_options *options = self->options;
    if (self->extracting && extractor_needs_survey(self->extracting))
        TRY(survey_groups(self, merging, pass, err));

    run_position skipped = {0, 0}, size = {0, 0};
    if (self->outlets.is_placed) {
        TRY(merger_measure(merging, &pass->tasks.range, &skipped, &size, err));
    } else if (options->peers) {
        TRY(emit(self, merging, pass, nullptr, 0, err));
        size.record_bytes = self->outlets.next_offset;
    }
    uint64_t before = 0, after = 0;
    if (options->peers)
        TRY(stream_peers_sum(options->peers, size.record_bytes, &before, &after, err));
    uint64_t start = *offset + before;
    if (self->outlets.is_placed && before + size.record_bytes + after > options->write_bytes)
        TRY(output_reserve(options->target, start + size.record_bytes + after, err));

    self->first_offset = start - skipped.record_bytes;
    TRY(emit(self, merging, pass, options->target, start, err));
    *offset = (self->outlets.is_placed ? start + size.record_bytes : self->outlets.next_offset) + after;
    return STATUS_OK;
}

static bool has_added_columns(const merger_options *settings, const departition_options *options)
{
    const grouping *groups = &settings->prune.groups;
    bool has_labels = false;
    for (size_t level = 0; level < groups->levels; level++)
        has_labels |= key_list_level(groups->keys, level).label != nullptr;
    return has_labels || options->count_name;
}

/* Whether each task's place in the output follows from the runs alone. */
static bool is_placed(const merger_options *settings, const departition_options *options)
{
    return !has_added_columns(settings, options) && !extraction_is_set(&options->wanted) &&
           !options->frames && !pruning_is_set(&settings->prune) && options->compression == CODEC_NONE &&
           !options->encoding && (!options->target || output_is_positional(options->target));
}

static uint64_t wanted_hold_bytes(const merge_range *range, const departition_options *options,
                                  size_t workers)
{
    uint64_t bytes = LEAST_HOLD_BYTES, weight = 0, rows = 1;
    for (size_t i = 0; i < range->run_count; i++) {
        bytes += range->runs[i]->disk_bytes ? HOLD_BYTES_PER_DISK_RUN : HOLD_BYTES_PER_MEMORY_RUN;
        weight += merge_weight(range->runs[i]->size);
        rows += range->runs[i]->size.rows;
    }
    if (options->buffer_rows)
        return size_min(options->buffer_rows, rows) * (weight / rows + 1);
    if (options->buffer_bytes)
        return size_min(options->buffer_bytes, weight + OUTLET_RECORD_BYTES);
    return workers == 1 ? options->write_bytes : size_min(bytes, weight + OUTLET_RECORD_BYTES);
}

size_t departition_spare_bytes(const merger *merging, const merge_range *range,
                               const departition_options *options)
{
    const merger_options *settings = merger_settings(merging);
    size_t workers = team_size(settings->workers);
    bool has_spilled = false;
    for (size_t i = 0; i < range->run_count; i++)
        has_spilled |= range->runs[i]->disk_bytes != 0;
    if (!has_spilled || is_placed(settings, options))
        return 0;
    return size_min(workers * wanted_hold_bytes(range, options, workers),
                    pool_limit_bytes(settings->context->memory) / 4 * 3);
}

/* Sizes the workers' buffers, and returns the size of task that fits one, or 0 for any. */
static uint64_t size_buffers(stream *self, const merge_range *range)
{
    const departition_options *options = self->options;
    const pool *memory = self->settings->context->memory;
    size_t workers = team_size(self->settings->workers);
    size_t used_bytes = pool_used_bytes(memory) + workers * merger_extra_bytes(range->runs, range->run_count);
    size_t spare_bytes =
        (pool_limit_bytes(memory) - size_min(used_bytes, pool_limit_bytes(memory))) / workers;

    outlet_shared *outlets = &self->outlets;
    bool is_given = options->buffer_rows || options->buffer_bytes;
    outlets->hold_rows = options->buffer_rows ? options->buffer_rows : UINT64_MAX;
    outlets->hold_bytes =
        size_min(wanted_hold_bytes(range, options, workers), options->write_bytes + spare_bytes);
    outlets->write_bytes = is_given && outlets->is_placed ? outlets->hold_bytes : options->write_bytes;
    if (is_given)
        outlets->write_bytes = size_min(outlets->write_bytes, outlets->hold_bytes);
    /* Sampling makes tasks vary, and one that outgrows its buffer has to wait. */
    return outlets->is_placed || workers == 1
               ? 0
               : size_max(outlets->hold_bytes / 4 * 3, self->settings->task_bytes / 4);
}

status departition(merger *merging, const merge_range *range, const departition_options *options,
                   uint64_t *offset, error *err)
{
    const merger_options *settings = merger_settings(merging);
    const grouping *groups = &settings->prune.groups;
    stream self = {
        .options = options, .settings = settings, .adds_columns = has_added_columns(settings, options)};
    bool extracts = self.adds_columns || extraction_is_set(&options->wanted) || groups->has_fillers;
    self.outlets = (outlet_shared){.context = settings->context,
                                   .stop = settings->stop,
                                   .compression = options->compression,
                                   .encoding = options->encoding,
                                   .is_placed = is_placed(settings, options)};
    merge_pass pass;
    TRY(merger_prepare(merging, range, size_buffers(&self, range), &pass, err));
    size_t held_bytes = self.outlets.is_placed ? self.outlets.write_bytes : self.outlets.hold_bytes;
    size_t charged_bytes = pass.workers * (held_bytes - size_min(held_bytes, options->write_bytes));
    pool_charge(settings->context->memory, charged_bytes);

    self.workers = calloc(pass.workers, sizeof *self.workers);
    status result = self.workers ? STATUS_OK : error_no_memory(err);
    if (result == STATUS_OK && extracts)
        result = extractor_create(groups, &options->wanted, schedule_task_count(&pass.tasks), pass.workers,
                                  &self.extracting, err);
    if (result == STATUS_OK)
        result = write_stream(&self, merging, &pass, offset, err);

    for (size_t i = 0; self.workers && i < pass.workers; i++) {
        outlet_free(&self.workers[i].out);
        buffer_free(&self.workers[i].columns);
        buffer_free(&self.workers[i].encoded);
        buffer_free(&self.workers[i].spliced);
    }
    free(self.workers);
    extractor_destroy(self.extracting);
    pool_refund(settings->context->memory, charged_bytes);
    schedule_free(&pass.tasks);
    return result;
}
