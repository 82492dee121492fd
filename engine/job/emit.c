/* Writes the runs to every output and part. Nothing appears until all are written. */
#include "engine/job/session.h"

#include "engine/checkpoint/checkpoint.h"
#include "merge/departition.h"

#include <stdlib.h>

static output_options writing_options(const session *self)
{
    return (output_options){!session_has(self, OPTION_NO_SYNC), &self->job->stop};
}

static size_t file_count(const session *self)
{
    return self->outputs ? plan_output_count(&self->wanted) * self->files_per_output : 0;
}

static status open_file(session *self, size_t output_index, size_t part, error *err)
{
    const char *pattern = plan_output(&self->wanted, output_index)->path;
    buffer path = {};
    for (const char *place; pattern && (place = strstr(pattern, PARTITION_PLACEHOLDER));) {
        buffer_printf(&path, "%.*s%zu", (int)(place - pattern), pattern, part);
        pattern = place + strlen(PARTITION_PLACEHOLDER);
    }
    buffer_append_text(&path, pattern ? pattern : "-");
    output_options options = writing_options(self);
    destination *file = &self->outputs[output_index * self->files_per_output + part];
    status result = path.failed ? error_no_memory(err)
                                : destination_open(file, buffer_text(&path), &options, &self->peers, err);
    if (result == STATUS_OK && self->job->transport.ranks && file->target &&
        !output_is_positional(file->target))
        result = error_set(err, STATUS_USAGE,
                           "ranks write a regular file together, not a pipe or a device; give -o FILE");
    buffer_free(&path);
    return result;
}

status session_open_outputs(session *self, error *err)
{
    const plan *wanted = &self->wanted;
    output_options options = writing_options(self);
    if (session_has(self, OPTION_REJECT) && !wanted->preview_rows)
        TRY(destination_open(&self->rejects, settings_value(wanted->given, OPTION_REJECT), &options,
                             &self->peers, err));
    options.sync = false;
    if (session_has(self, OPTION_STATS) && !wanted->preview_rows)
        TRY(destination_open(&self->stats, settings_value(wanted->given, OPTION_STATS), &options,
                             &self->peers, err));
    if (wanted->check == CHECK_WHOLE || self->ends.digest)
        return STATUS_OK;

    bool is_given = self->ends.target != nullptr;
    if (is_given && !wanted->preview_rows && (plan_output_count(wanted) > 1 || plan_output(wanted, 0)->path))
        return error_set(err, STATUS_USAGE, "a job whose records go to the program takes no output file");
    self->files_per_output = wanted->departition == DEPARTITION_NONE && !is_given ? wanted->parts : 1;
    self->outputs = calloc(plan_output_count(wanted) * self->files_per_output, sizeof *self->outputs);
    if (!self->outputs)
        return error_no_memory(err);
    self->outputs->target = self->ends.target;
    self->ends.target = nullptr;
    /* Opening each output's first file finds a wrong path before any work is done. */
    for (size_t i = 0; !is_given && i < plan_output_count(wanted); i++)
        TRY(open_file(self, i, 0, err));
    return STATUS_OK;
}

static const char *output_encoding(const session *self)
{
    return self->ends.frames ? nullptr : format_encoding(self->records);
}

static status write_head(session *self, destination *file, error *err)
{
    const buffer *names = &self->wanted.added_names;
    buffer head = {};
    buffer_append(&head, &(uint32_t){}, self->ends.frames ? sizeof(uint32_t) : 0);
    size_t frame_bytes = head.bytes;
    format_write_head(self->records, BUFFER_ITEMS(names, const char *), BUFFER_COUNT(names, char *), &head);
    status result = buffer_status(&head, err);
    if (result == STATUS_OK && frame_bytes)
        store32(head.data, (uint32_t)(head.bytes - frame_bytes));
    if (result == STATUS_OK)
        result = destination_write_common(file, buffer_span(&head), output_encoding(self), &self->peers, err);
    buffer_free(&head);
    file->has_head = true;
    return result;
}

/* A part's file is finished at once, and gives back its descriptor if those could run out. */
static status finish_part(session *self, destination *file, error *err)
{
    TRY(destination_finish(file, &self->peers, err));
    bool parks = file->target && file_count(self) > self->wanted.limits.host.descriptors / 4;
    return parks ? output_park(file->target, err) : STATUS_OK;
}

static departition_options writing_plan(const session *self, size_t output_index, const destination *file)
{
    const plan *wanted = &self->wanted;
    return (departition_options){
        .records = self->records,
        .wanted = plan_output(wanted, output_index)->wanted,
        .count_name = wanted->count_name,
        .target = file->target,
        .compression = file->compression,
        .encoding = output_encoding(self),
        .frames = self->ends.frames,
        .write_bytes = self->sizes.write_bytes,
        .buffer_bytes = wanted->limits.merge_buffer_bytes,
        .buffer_rows = wanted->limits.merge_buffer_rows,
        .consumes = output_index + 1 == plan_output_count(wanted),
    };
}

static status write_part(session *self, size_t output_index, size_t part, const merge_cut *cuts, error *err)
{
    bool has_own_file = self->files_per_output > 1;
    destination *file = &self->outputs[output_index * self->files_per_output + (has_own_file ? part : 0)];
    if (has_own_file && part)
        TRY(open_file(self, output_index, part, err));
    TRY(destination_join(file, &self->peers, err));
    if (!file->has_head)
        TRY(write_head(self, file, err));

    stream_peers peers = {&self->peers, ranks_share};
    departition_options options = writing_plan(self, output_index, file);
    options.peers = ranks_are_several(&self->peers) ? &peers : nullptr;
    merge_range range = store_range(&self->runs);
    range.first = cuts[part];
    range.end = cuts[part + 1];
    TRY(departition(self->runs.merging, &range, &options, &file->offset, err));
    return has_own_file ? finish_part(self, file, err) : STATUS_OK;
}

static status encode_null_key(const plan *wanted, buffer *room, row *encoded, error *err)
{
    static const uint8_t NOTHING[SLACK_BYTES];
    span cells[KEY_LIMIT];
    for (size_t i = 0; i < key_list_count(wanted->keys); i++)
        cells[i] = (span){NOTHING, 0};
    *encoded = (row){.record = NOTHING};
    key_encoder *encoder = nullptr;
    status result = key_encoder_create(wanted->keys, &wanted->style, &encoder, err);
    for (key_batch batch = {encoded, cells, 0, 1, UINT64_MAX, .wanted_bytes = KIB};
         result == STATUS_OK && !batch.done;) {
        batch.room = buffer_reserve(room, batch.wanted_bytes);
        batch.room_end = room->data + room->capacity;
        result = batch.room ? key_encode(encoder, &batch, err) : error_no_memory(err);
    }
    key_encoder_destroy(encoder);
    return result;
}

static status find_parts(session *self, merge_cut *cuts, buffer *keys, error *err)
{
    const plan *wanted = &self->wanted;
    size_t parts = wanted->parts;
    if (parts > 1 && wanted->deal == DEAL_NONE) {
        merge_range whole = store_range(&self->runs);
        stream_peers peers = {&self->peers, ranks_share};
        row nulls = {};
        if (wanted->style.unique && wanted->style.tail == TAIL_NONE && !wanted->is_gnu &&
            wanted->reading.kind != FORMAT_FIXED)
            TRY(encode_null_key(wanted, &keys[0], &nulls, err));
        return departition_find_ranges(self->runs.merging, &whole,
                                       ranks_are_several(&self->peers) ? &peers : nullptr, parts,
                                       row_key(&nulls), cuts, keys, err);
    }
    uint8_t *numbers = buffer_reserve(keys, parts * PART_PREFIX_BYTES);
    if (!numbers)
        return error_no_memory(err);
    for (size_t part = 1; part < parts; part++) {
        store32_big(numbers + part * PART_PREFIX_BYTES, (uint32_t)part);
        cuts[part] = (merge_cut){CUT_KEY, {numbers + part * PART_PREFIX_BYTES, PART_PREFIX_BYTES}, 0, 0};
    }
    cuts[0].kind = CUT_START;
    cuts[parts].kind = CUT_END;
    return STATUS_OK;
}

/* Each range part starts at a copy of a key, which counts only if keys can be large. */
static size_t range_cut_bytes(const session *self)
{
    size_t largest_bytes = 0;
    for (size_t i = 0; self->wanted.deal == DEAL_NONE && i < run_list_count(&self->runs.runs); i++)
        largest_bytes = size_max(largest_bytes, run_list_runs(&self->runs.runs)[i]->largest_entry_bytes);
    return size_min((self->wanted.parts - 1) * largest_bytes, self->sizes.pool_bytes / 2);
}

status session_emit(session *self, error *err)
{
    const plan *wanted = &self->wanted;
    tally *counts = &self->job->counts;
    session_enter(self, NUMASORT_MERGING);
    size_t cut_bytes = range_cut_bytes(self);
    TRY(store_prepare_merge(&self->runs, cut_bytes, err));
    merge_range whole = store_range(&self->runs);
    departition_options first = writing_plan(self, 0, self->outputs);
    TRY(store_make_room(&self->runs, departition_spare_bytes(self->runs.merging, &whole, &first), err));
    uint64_t rows = 0;
    for (size_t i = 0; i < run_list_count(&self->runs.runs); i++)
        rows += run_list_runs(&self->runs.runs)[i]->size.rows;
    self->merged_records += rows;
    counts->rows_merged = counts->rows_to_merge = 0;
    for (size_t i = 0; i < plan_output_count(wanted); i++)
        counts->rows_to_merge += extraction_is_set(&plan_output(wanted, i)->wanted) ? 2 * rows : rows;
    session_enter(self, NUMASORT_WRITING);

    pool_charge(self->runs.context.memory, cut_bytes);
    merge_cut *cuts = calloc(wanted->parts + 1, sizeof *cuts);
    buffer *keys = calloc(wanted->parts, sizeof *keys);
    status result = cuts && keys ? find_parts(self, cuts, keys, err) : error_no_memory(err);
    size_t outputs = wanted->preview_rows ? 1 : plan_output_count(wanted);
    for (size_t i = 0; result == STATUS_OK && i < outputs * wanted->parts; i++)
        result = write_part(self, i / wanted->parts, i % wanted->parts, cuts, err);
    for (size_t part = 0; keys && part < wanted->parts; part++)
        buffer_free(&keys[part]);
    free(keys);
    free(cuts);
    pool_refund(self->runs.context.memory, cut_bytes);
    return result;
}

/* Adds up the stored size of this rank's rejects and, if `writes`, writes them too. */
static status copy_spooled_rejects(session *self, bool writes, uint64_t *bytes, error *err)
{
    buffer text = {}, room = {};
    status result = STATUS_OK;
    for (size_t i = 0; result == STATUS_OK && i < BUFFER_COUNT(&self->spooled_rejects, scratch_extent); i++) {
        scratch_extent spooled = BUFFER_ITEMS(&self->spooled_rejects, scratch_extent)[i];
        span packed = {};
        result = buffer_reserve(&text, spooled.bytes) ? scratch_read(self->temp, spooled, text.data, err)
                                                      : error_no_memory(err);
        if (result == STATUS_OK)
            result = destination_pack(&self->rejects, (span){text.data, spooled.bytes},
                                      format_encoding(self->records), &room, &packed, err);
        if (result == STATUS_OK && writes)
            result = output_write(self->rejects.target, *bytes, packed, err);
        *bytes += packed.bytes;
    }
    buffer_free(&text);
    buffer_free(&room);
    return result;
}

static status finish_rejects(session *self, error *err)
{
    if (ranks_are_several(&self->peers)) {
        uint64_t own = 0, before = 0, after = 0;
        TRY(copy_spooled_rejects(self, false, &own, err));
        TRY(stream_peers_sum(&(stream_peers){&self->peers, ranks_share}, own, &before, &after, err));
        TRY(destination_join(&self->rejects, &self->peers, err));
        TRY(copy_spooled_rejects(self, true, &before, err));
        self->rejects.offset = before + after;
    }
    return destination_finish(&self->rejects, &self->peers, err);
}

status session_finish_outputs(session *self, error *err)
{
    for (size_t i = 0; i < file_count(self); i++) {
        size_t part = i % self->files_per_output;
        /* An empty input leaves its parts unopened. */
        if (part && !self->outputs[i].is_finished) {
            TRY(open_file(self, i / self->files_per_output, part, err));
            TRY(finish_part(self, &self->outputs[i], err));
        }
        TRY(destination_finish(&self->outputs[i], &self->peers, err));
    }
    return session_has(self, OPTION_REJECT) ? finish_rejects(self, err) : STATUS_OK;
}

status session_commit(session *self, error *err)
{
    TRY(stop_is_set(&self->job->stop) ? error_stopped(err) : ranks_trade(&self->peers, 0, err));
    if (self->saved && file_count(self))
        TRY(checkpoint_note_output(self->saved, self->outputs[file_count(self) - 1].target, err));
    /* Rejects first: an output may replace the input that they came from. */
    if (self->rejects.target)
        TRY(output_commit(self->rejects.target, err));
    if (self->stats.target)
        TRY(output_commit(self->stats.target, err));
    for (size_t i = 0; i < file_count(self); i++)
        if (self->outputs[i].target)
            TRY(output_commit(self->outputs[i].target, err));
    return STATUS_OK;
}

void session_close_outputs(session *self)
{
    for (size_t i = 0; i < file_count(self); i++)
        destination_close(&self->outputs[i]);
    free(self->outputs);
    destination_close(&self->rejects);
    destination_close(&self->stats);
}
