#include "run/writer.h"

#include "run/parcel.h"
#include "run/segment.h"

#include <stdlib.h>

/* Writes that end on a disk block follow each other in the file, and so join into one stretch. */
constexpr size_t BLOCK_ALIGNMENT = 4096;
constexpr size_t LEAST_PADDED_BYTES = 16 * BLOCK_ALIGNMENT;
constexpr size_t MOST_STRETCH_BYTES = GIB;
constexpr size_t PARTS_PER_LONE_ENTRY = 4;
constexpr size_t MOST_LONE_ENTRIES = (MOST_WRITTEN_PARTS - 1) / PARTS_PER_LONE_ENTRY;
/* Of lone entries in one write, so that they are still in cache from their checksums. */
constexpr size_t MOST_GATHERED_BYTES = 2 * MIB;
constexpr size_t UNPACKED_ROWS = 512;
/* An entry of more segments' worth than this is bulky: a merge may leave it on disk until its turn. */
constexpr size_t BULKY_SEGMENTS = 3;

struct run_writer {
    const run_context *context;
    size_t worker, node;
    run *current;
    size_t unfenced_bytes; /* Written since the last fence. */
    run_place place;
    size_t bin; /* Of the rows that go to disk, if the run is binned. */
    atomic_uint_fast64_t disk_nanoseconds;

    workspace staging;    /* Closed segments, the open one, and at its end room to compress one. */
    size_t closed_bytes;  /* Where the open segment's header goes. */
    size_t open_bytes;    /* The open segment's entries. */
    size_t staged_fences; /* The last fences, whose stretch is still to be written. */
    block_coder *coder;
};

static size_t staging_bytes(size_t segment_bytes, size_t write_bytes)
{
    return write_bytes + 2 * (sizeof(segment_header) + segment_bytes + SLACK_BYTES) + BLOCK_ALIGNMENT;
}

size_t run_writer_bytes(size_t segment_bytes, size_t write_bytes)
{
    return staging_bytes(segment_bytes, write_bytes) +
           size_min(BLOCK_CODER_BYTES, 4 * segment_bytes + 128 * KIB);
}

status run_writer_create(const run_context *context, size_t worker, size_t node, run_writer **created,
                         error *err)
{
    *created = malloc(sizeof **created);
    if (!*created)
        return error_no_memory(err);
    **created = (run_writer){.context = context, .worker = worker, .node = node};
    return STATUS_OK;
}

void run_writer_destroy(run_writer *self)
{
    if (!self)
        return;
    run_destroy(self->current);
    pool_give_workspace(self->context->memory, &self->staging);
    block_coder_destroy(self->coder);
    free(self);
}

/* Fills one allotment, a fence at a time. */
static size_t fill_allotment(run_writer *self, const row *rows, size_t count, allotment taken,
                             size_t *used_bytes)
{
    const run_context *context = self->context;
    run *current = self->current;
    size_t done = 0, used = 0;
    while (done < count) {
        size_t first_bytes = entry_bytes(context->layout, &rows[done]);
        if (first_bytes > taken.bytes - used)
            break;
        if (first_bytes > context->segment_bytes)
            current->largest_entry_bytes = size_max(current->largest_entry_bytes, first_bytes);
        run_add_fence(current, run_stretch_count(current), used, nullptr);
        size_t bytes = size_clamp(context->memory_fence_bytes, first_bytes, taken.bytes - used);
        done += entries_write(context, rows + done, count - done, taken.data + used, &bytes,
                              &self->current->size);
        used += bytes;
    }
    stretch filled = {taken.data, taken.owner, {.bytes = used}};
    buffer_append(&current->stretches, &filled, sizeof filled);
    current->memory_bytes += used;
    self->unfenced_bytes = SIZE_MAX / 2;
    *used_bytes = used;
    return done;
}

static status add_to_memory(run_writer *self, const row *rows, size_t count, size_t *done, error *err)
{
    const run_context *context = self->context;
    size_t left_bytes = 0;
    for (size_t i = 0; i < count; i++)
        left_bytes += entry_bytes(context->layout, &rows[i]);
    size_t fences = size_min(count, left_bytes / context->memory_fence_bytes * 33 / 32 + 4);
    buffer_reserve(&self->current->fences, fences * sizeof(fence));

    while (*done < count) {
        size_t least = entry_bytes(context->layout, &rows[*done]);
        allotment taken;
        if (!buffer_reserve(&self->current->stretches, sizeof(stretch)))
            return error_no_memory(err);
        pool_request wanted = {self->node, self->place.shelf, least,
                               size_max(least, size_min(left_bytes, MOST_STRETCH_BYTES))};
        TRY(pool_take(context->memory, wanted, &taken, err));
        if (!taken.data)
            break;
        size_t used_bytes = 0;
        *done += fill_allotment(self, rows + *done, count - *done, taken, &used_bytes);
        left_bytes -= used_bytes;
    }
    return STATUS_OK;
}

/* Writes whole segments, and tells the fences that wait for them where they went. */
static status write_segments(run_writer *self, const span *parts, size_t part_count, error *err)
{
    run *current = self->current;
    if (!buffer_reserve(&current->stretches, sizeof(stretch)) || current->fences.failed)
        return error_no_memory(err);
    stretch written = {};
    double started = system_seconds();
    auto append = self->place.medium == MEDIUM_KEPT ? scratch_append_kept : scratch_append;
    TRY(append(self->context->temp, self->worker, parts, part_count, &written.extent, err));
    self->disk_nanoseconds += (uint64_t)((system_seconds() - started) * 1e9);
    current->disk_bytes += written.extent.bytes;
    self->context->counts->bytes_spilled += written.extent.bytes;

    size_t count = run_stretch_count(current);
    stretch *last = count ? &BUFFER_ITEMS(&current->stretches, stretch)[count - 1] : nullptr;
    uint64_t base = 0;
    if (last && !last->data && last->extent.file == written.extent.file &&
        last->extent.offset + last->extent.bytes == written.extent.offset &&
        last->extent.bytes < MOST_STRETCH_BYTES) {
        base = last->extent.bytes;
        last->extent.bytes += written.extent.bytes;
    } else {
        buffer_append(&current->stretches, &written, sizeof written);
    }
    for (; self->staged_fences; self->staged_fences--) {
        fence *staged =
            &BUFFER_ITEMS(&current->fences, fence)[run_fence_count(current) - self->staged_fences];
        staged->stretch = (uint32_t)(run_stretch_count(current) - 1);
        staged->offset += (uint32_t)base;
    }
    return STATUS_OK;
}

static void stamp_segment(run_writer *self, size_t at, segment_header header)
{
    span stored = {self->staging.data + at + sizeof header, header.stored_bytes};
    header.checksum = segment_checksum(&header, &stored, 1);
    memcpy(self->staging.data + at, &header, sizeof header);
}

/* Compresses the open segment, or leaves only its records, where it lies. */
static status shrink_segment(run_writer *self, segment_header *header, error *err)
{
    const run_context *context = self->context;
    uint8_t *body = self->staging.data + self->closed_bytes + sizeof *header;
    uint8_t *shrunk = self->staging.data + self->staging.bytes - context->segment_bytes;
    span plain = {body, self->open_bytes};
    size_t bytes = 0;
    codec compression = context->compression;
    if (compression != CODEC_NONE) {
        if (!self->coder)
            TRY(block_coder_create(&self->coder, err));
        TRY(block_compress(self->coder, compression, plain, shrunk, plain.bytes - 1, &bytes, err));
    } else if (context->drops_keys) {
        bytes = entries_strip(context, plain, shrunk);
    }
    if (bytes) {
        memcpy(body, shrunk, bytes);
        header->stored_bytes = (uint32_t)bytes;
        header->codec = compression != CODEC_NONE ? (uint16_t)compression : SEGMENT_BARE_RECORDS;
    }
    return STATUS_OK;
}

/* Closes the open segment, and writes all that are staged if they are enough, or if `flushes`. */
static status close_segment(run_writer *self, bool flushes, error *err)
{
    const run_context *context = self->context;
    if (self->open_bytes) {
        segment_header header = {.stored_bytes = (uint32_t)self->open_bytes,
                                 .plain_bytes = (uint32_t)self->open_bytes};
        if (self->open_bytes <= context->segment_bytes)
            TRY(shrink_segment(self, &header, err));
        size_t end = self->closed_bytes + segment_span_bytes(&header);
        if ((flushes || end >= context->write_bytes) && end >= LEAST_PADDED_BYTES) {
            header.padding_bytes = (uint16_t)(size_round_up(end, BLOCK_ALIGNMENT) - end);
            memset(self->staging.data + end, 0, header.padding_bytes);
        }
        stamp_segment(self, self->closed_bytes, header);
        self->closed_bytes += segment_span_bytes(&header);
        self->open_bytes = 0;
    }
    if (!self->closed_bytes || (!flushes && self->closed_bytes < context->write_bytes))
        return STATUS_OK;
    span staged = {self->staging.data, self->closed_bytes};
    self->closed_bytes = 0;
    return write_segments(self, &staged, 1, err);
}

/* `offset` is in the next write. `first` is null for a piece that is not sorted. */
static void fence_segment(run_writer *self, size_t offset, const row *first)
{
    run *current = self->current;
    if (!current->is_binned && run_fence_count(current) &&
        self->unfenced_bytes < self->context->disk_fence_bytes)
        return;
    span key = first ? row_key(first) : (span){};
    run_add_fence(current, 0, offset, first ? &key : nullptr);
    if (current->is_binned)
        run_mark_piece(current, self->bin, first ? PIECE_SORTED : PIECE_UNSORTED);
    self->staged_fences++;
    self->unfenced_bytes = 0;
}

static void note_lone_entry(run *current, size_t bytes)
{
    current->largest_entry_bytes = size_max(current->largest_entry_bytes, bytes);
    size_t *largest = bytes > BULKY_SEGMENTS * current->context->segment_bytes
                          ? &current->largest_bulky_bytes
                          : &current->largest_segment_bytes;
    *largest = size_max(*largest, bytes);
}

/* Stages the rows as one segment, which may be larger than others but is small beside a write. */
static status stage_segment(run_writer *self, const row *rows, size_t count, size_t bytes, bool are_sorted,
                            error *err)
{
    const run_context *context = self->context;
    TRY(close_segment(self,
                      bytes > context->segment_bytes &&
                          self->closed_bytes + self->open_bytes + bytes > context->write_bytes,
                      err));
    fence_segment(self, self->closed_bytes, are_sorted ? rows : nullptr);
    entries_write(context, rows, count, self->staging.data + self->closed_bytes + sizeof(segment_header),
                  &bytes, &self->current->size);
    self->open_bytes = bytes;
    self->unfenced_bytes += bytes;
    return STATUS_OK;
}

/* Writes entries from where they lie, in one call, each as a segment. They are too large to be staged. */
static status write_lone_entries(run_writer *self, const row *rows, size_t count, error *err)
{
    static const uint8_t ZEROS[BLOCK_ALIGNMENT];
    entry_layout layout = self->context->layout;
    segment_header headers[MOST_LONE_ENTRIES];
    uint8_t starts[MOST_LONE_ENTRIES][SEGMENT_LONE_START_BYTES];
    span parts[MOST_WRITTEN_PARTS], *part = parts;
    size_t end = 0;
    uint16_t padding_bytes = 0;
    TRY(close_segment(self, true, err));
    for (size_t i = 0; i < count; i++, part += PARTS_PER_LONE_ENTRY) {
        const row *lone = &rows[i];
        size_t start_bytes = (size_t)(entry_write_header(layout, lone, starts[i]) - starts[i]);
        size_t front_bytes = entry_front_bytes(layout, lone), bytes = entry_bytes(layout, lone);
        note_lone_entry(self->current, bytes);
        fence_segment(self, end, lone);
        end += sizeof *headers + bytes;
        if (i + 1 == count && end >= LEAST_PADDED_BYTES)
            padding_bytes = (uint16_t)(-end % BLOCK_ALIGNMENT);
        headers[i] = (segment_header){.stored_bytes = (uint32_t)bytes,
                                      .plain_bytes = (uint32_t)bytes,
                                      .front_bytes = (uint32_t)(start_bytes + front_bytes),
                                      .padding_bytes = padding_bytes};
        part[0] = (span){(const uint8_t *)&headers[i], sizeof *headers};
        part[1] = (span){starts[i], start_bytes};
        part[2] = (span){lone->key, front_bytes};
        part[3] = row_record(lone);
        headers[i].checksum = segment_checksum(&headers[i], part + 1, PARTS_PER_LONE_ENTRY - 1);
        self->current->size.rows++;
        self->current->size.record_bytes += lone->record_bytes;
        self->unfenced_bytes += bytes;
    }
    *part++ = (span){ZEROS, padding_bytes};
    return write_segments(self, parts, (size_t)(part - parts), err);
}

/* Takes some of the first rows, for as long as each is larger than a segment. */
static status add_lone_entries(run_writer *self, const row *rows, size_t count, size_t *done, error *err)
{
    const run_context *context = self->context;
    size_t taken = 0, bytes = 0;
    while (taken < size_min(count, MOST_LONE_ENTRIES) && bytes < MOST_GATHERED_BYTES &&
           entry_bytes(context->layout, &rows[taken]) > context->segment_bytes)
        bytes += entry_bytes(context->layout, &rows[taken++]);
    if (bytes > context->write_bytes / 2) {
        *done += taken;
        return write_lone_entries(self, rows, taken, err);
    }
    ++*done;
    note_lone_entry(self->current, entry_bytes(context->layout, rows));
    return stage_segment(self, rows, 1, entry_bytes(context->layout, rows), true, err);
}

static status fit_staging(run_writer *self, error *err)
{
    const run_context *context = self->context;
    return pool_fit_workspace(context->memory, self->node,
                              staging_bytes(context->segment_bytes, context->write_bytes), &self->staging,
                              err);
}

static status add_to_disk(run_writer *self, const row *rows, size_t count, error *err)
{
    const run_context *context = self->context;
    TRY(fit_staging(self, err));
    for (size_t done = 0; done < count;) {
        size_t next_bytes = entry_bytes(context->layout, &rows[done]);
        if (next_bytes > context->segment_bytes) {
            TRY(add_lone_entries(self, rows + done, count - done, &done, err));
            continue;
        }
        if (self->open_bytes + next_bytes > context->segment_bytes)
            TRY(close_segment(self, false, err));
        if (!self->open_bytes)
            fence_segment(self, self->closed_bytes, &rows[done]);
        uint8_t *to = self->staging.data + self->closed_bytes + sizeof(segment_header) + self->open_bytes;
        size_t bytes = context->segment_bytes - self->open_bytes;
        done += entries_write(context, rows + done, count - done, to, &bytes, &self->current->size);
        self->open_bytes += bytes;
        self->unfenced_bytes += bytes;
    }
    return STATUS_OK;
}

static status begin_run(run_writer *self, run_place place, error *err)
{
    if (!self->current)
        TRY(run_create(self->context, &self->current, err));
    self->current->node = self->node;
    self->place = place;
    return STATUS_OK;
}

static bool may_use_memory(const run_writer *self)
{
    return (self->place.medium == MEDIUM_MEMORY || self->place.medium == MEDIUM_MEMORY_ONLY) &&
           !self->current->disk_bytes && !self->closed_bytes && !self->open_bytes;
}

status run_writer_find_room(run_writer *self, size_t bytes, run_place place, allotment *room, error *err)
{
    *room = (allotment){};
    TRY(begin_run(self, place, err));
    if (!buffer_reserve(&self->current->stretches, sizeof(stretch)))
        return error_no_memory(err);
    return may_use_memory(self) ? pool_take(self->context->memory,
                                            (pool_request){self->node, place.shelf, bytes, bytes}, room, err)
                                : STATUS_OK;
}

void run_writer_keep_parcel(run_writer *self, allotment room, span index)
{
    parcel_keep(self->current, room, index);
    self->unfenced_bytes = SIZE_MAX / 2;
}

status run_writer_add(run_writer *self, const row *rows, size_t count, run_place place, error *err)
{
    if (!count)
        return STATUS_OK;
    TRY(begin_run(self, place, err));
    size_t done = 0;
    if (may_use_memory(self))
        TRY(add_to_memory(self, rows, count, &done, err));
    if (done == count)
        return STATUS_OK;
    if (place.medium == MEDIUM_MEMORY_ONLY)
        return error_set(
            err, STATUS_NO_MEMORY,
            "the input does not fit in the memory limit, and --spill is never; raise -S or allow "
            "spilling");
    return add_to_disk(self, rows + done, count - done, err);
}

size_t run_most_piece_bytes(const run_context *context)
{
    /* A larger segment would not be shrunk. */
    bool shrinks = context->compression != CODEC_NONE || context->drops_keys;
    return size_max(context->segment_bytes, shrinks ? 0 : context->write_bytes / 2);
}

/* SIZE_MAX if one of them needs a segment of its own. */
static size_t piece_bytes(const run_context *context, const row *rows, size_t count)
{
    size_t bytes = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += entry_bytes(context->layout, &rows[i]);
        largest = size_max(largest, entry_bytes(context->layout, &rows[i]));
    }
    return largest > context->segment_bytes ? SIZE_MAX : bytes;
}

status run_writer_add_piece(run_writer *self, size_t bin, const sorter *kernel, const row *rows, size_t count,
                            error *err)
{
    const run_context *context = self->context;
    TRY(begin_run(self, (run_place){.medium = MEDIUM_DISK}, err));
    TRY(fit_staging(self, err));
    TRY(close_segment(self, false, err));
    run *current = self->current;
    current->is_binned = true;
    self->bin = bin;
    size_t bytes = kernel ? piece_bytes(context, rows, count) : SIZE_MAX;
    if (bytes > run_most_piece_bytes(context))
        return add_to_disk(self, kernel ? sorter_sort(kernel, count) : rows, count, err);
    current->largest_piece_bytes = size_max(current->largest_piece_bytes, bytes);
    current->most_piece_rows = size_max(current->most_piece_rows, count);
    if (bytes > context->segment_bytes)
        current->largest_segment_bytes = size_max(current->largest_segment_bytes, bytes);
    return stage_segment(self, rows, count, bytes, false, err);
}

status run_writer_add_items(run_writer *self, const uint64_t *items, size_t count, run_place place,
                            error *err)
{
    for (size_t first = 0; first < count; first += UNPACKED_ROWS) {
        row rows[UNPACKED_ROWS];
        uint8_t entries[UNPACKED_ROWS * UNPACKED_BYTES + SLACK_BYTES];
        size_t taken = size_min(count - first, UNPACKED_ROWS);
        entries_unpack(self->context, items + first, taken, rows, entries);
        TRY(run_writer_add(self, rows, taken, place, err));
    }
    return STATUS_OK;
}

binning run_writer_binning(const run_writer *self, size_t shelf, const sorter *kernel, uint64_t *room)
{
    return (binning){self->context, self->node, shelf, kernel, room};
}

status run_writer_finish(run_writer *self, run **finished, error *err)
{
    if (self->current) {
        TRY(close_segment(self, true, err));
        TRY(run_seal(self->current, err));
    }
    *finished = self->current;
    self->current = nullptr;
    return STATUS_OK;
}

double run_writer_take_disk_seconds(run_writer *self)
{
    return (double)atomic_exchange(&self->disk_nanoseconds, 0) * 1e-9;
}
