#include "merge/outlet.h"

#include "base/order.h"

constexpr size_t PAGE_BYTES = 4096;

static bool packs(const outlet_options *options)
{
    return options->compression != CODEC_NONE || options->encoding;
}

size_t outlet_room_bytes(size_t gathered_bytes)
{
    return size_round_up(PAGE_BYTES + gathered_bytes + OUTLET_RECORD_BYTES + SLACK_BYTES, PAGE_BYTES);
}

size_t outlet_bytes(size_t write_bytes, codec compression, const char *encoding)
{
    bool is_packed = packs(&(outlet_options){.compression = compression, .encoding = encoding});
    return outlet_room_bytes(write_bytes) +
           (is_packed ? packer_bytes(compression, encoding) + 3 * write_bytes : 0);
}

static bool is_placed(const outlet *self)
{
    return !self->file || self->file->is_placed;
}

static size_t gathered_bytes(const outlet *self)
{
    return is_placed(self) || packs(self->options) ? self->options->write_bytes : self->options->hold_bytes;
}

/* Where a task's next bytes go, behind that much of the body. */
static uint64_t offset_at(const outlet *self, uint64_t body_bytes, bool is_first)
{
    return self->file->body_offset + body_bytes - (is_first ? 0 : self->options->joint_bytes);
}

static bool knows_offset(const outlet *self)
{
    return self->file && self->file->is_placed && !packs(self->options);
}

/* Placed writes start and end on multiples of their size, and lie in memory as they will in the file. Large
 * pages of the page cache, direct writes and the stripes of a parallel file system all need that. */
static void restart(outlet *self)
{
    size_t bytes = gathered_bytes(self);
    uint64_t offset = knows_offset(self)
                          ? output_file_offset(destination_output(self->file->where),
                                               offset_at(self, self->body_bytes, !self->has_sent))
                          : 0;
    self->start = self->end = self->room + offset % PAGE_BYTES;
    self->full = self->start + bytes - offset % bytes;
    self->held_rows = 0;
}

status outlet_begin(outlet *self, const outlet_options *options, size_t node, outlet_task task, error *err)
{
    self->options = options;
    self->file = task.file;
    self->task = task.index;
    self->has_sent = false;
    self->body_bytes = task.earlier_bytes;
    size_t room_bytes = outlet_room_bytes(gathered_bytes(self));
    bool borrows = room_bytes <= task.lent.bytes && !options->has_spare;
    if (!borrows)
        TRY(pool_fit_workspace(options->context->memory, node, room_bytes, &self->memory, err));
    self->room = borrows ? task.lent.data : self->memory.data;
    if (!self->packing && packs(options))
        TRY(packer_create(options->compression, options->encoding, &self->packing, err));
    restart(self);
    return STATUS_OK;
}

void outlet_free(outlet *self)
{
    if (self->options) {
        pool_give_workspace(self->options->context->memory, &self->memory);
        pool_give_workspace(self->options->context->memory, &self->spare);
    }
    packer_destroy(self->packing);
    buffer_free(&self->packed);
    *self = (outlet){};
}

/* `is_own`: the data lies in one of the outlet's buffers, with a page to spare behind it. */
static status write_at(const outlet *self, uint64_t offset, span data, bool is_own, error *err)
{
    output *target = destination_output(self->file->where);
    if (output_takes_a_lock(target)) {
        double started = system_thread_cpu_seconds();
        TRY(output_write(target, offset, data, err));
        tally_cpu_since(&self->options->context->counts->serial_nanoseconds, started);
        return STATUS_OK;
    }
    size_t shift = is_own ? (output_file_offset(target, offset) - (uintptr_t)data.data) % PAGE_BYTES : 0;
    if (shift)
        data.data = memmove((uint8_t *)data.data + shift, data.data, data.bytes);
    return output_write(target, offset, data, err);
}

/* Writes a task's stored bytes behind that much of the body. */
static status write_body(const outlet *self, uint64_t body_bytes, span data, bool is_first, bool is_own,
                         error *err)
{
    if (!data.bytes || !self->file)
        return STATUS_OK;
    uint64_t offset = offset_at(self, body_bytes, is_first);
    span joint = self->file->joint;
    if (is_first && (body_bytes || self->file->lead_bytes) && joint.bytes)
        TRY(write_at(self, offset - joint.bytes, joint, false, err));
    return write_at(self, offset, data, is_own, err);
}

status outlet_write_parked(outlet *self, error *err)
{
    parked_bytes parked = self->parked;
    if (!parked.data.bytes)
        return STATUS_OK;
    self->parked.data.bytes = 0;
    TRY(turn_wait(&self->file->order, parked.task + 1, self->options->stop, err));
    return write_body(self, filed_booked_place(self->file, parked.task), parked.data, parked.is_first, true,
                      err);
}

static status write_parked_if_placed(outlet *self, error *err)
{
    return self->parked.data.bytes && turn_has_come(&self->file->order, self->parked.task + 1)
               ? outlet_write_parked(self, err)
               : STATUS_OK;
}

static status park(outlet *self, parked_bytes last, error *err)
{
    TRY(outlet_write_parked(self, err));
    self->parked = last;
    if (!self->options->has_spare || self->packing || turn_has_come(&self->file->order, last.task + 1))
        return outlet_write_parked(self, err);
    workspace filled = self->memory;
    self->memory = self->spare;
    self->spare = filled;
    return STATUS_OK;
}

static status send_stored(outlet *self, span data, bool is_own, bool ends_task, error *err)
{
    bool is_first = !self->has_sent;
    uint64_t bytes = data.bytes + (data.bytes && is_first ? self->options->joint_bytes : 0);
    self->has_sent |= data.bytes != 0;
    if (is_placed(self)) {
        self->body_bytes += bytes;
        return write_body(self, self->body_bytes - bytes, data, is_first, is_own, err);
    }
    filed *file = self->file;
    if (ends_task && file->booked) {
        filed_book(file, self->task, bytes);
        return park(self, (parked_bytes){data, self->task, is_first}, err);
    }
    TRY(turn_wait(&file->order, self->task, self->options->stop, err));
    uint64_t earlier_bytes = filed_claim(file, bytes);
    bool passes_first = ends_task && output_is_positional(destination_output(file->where));
    if (passes_first)
        turn_pass(&file->order);
    TRY(write_body(self, earlier_bytes, data, is_first, is_own, err));
    if (ends_task && !passes_first)
        turn_pass(&file->order);
    return STATUS_OK;
}

static bool must_wait(const outlet *self)
{
    return !is_placed(self) && !turn_has_come(&self->file->order, self->task);
}

static status send(outlet *self, span data, bool is_own, bool ends_task, error *err)
{
    if (self->options->batches)
        return batching_take(self->options->batches, self->task, data, ends_task, err);
    if (!self->packing)
        return send_stored(self, data, is_own && !is_placed(self), ends_task, err);
    if (data.bytes)
        TRY(packer_pack(self->packing, data, &self->packed, err));
    size_t held_bytes = must_wait(self) ? self->options->hold_bytes : self->options->write_bytes;
    if (!ends_task && self->packed.bytes < held_bytes / 2)
        return STATUS_OK;
    if (!buffer_reserve(&self->packed, PAGE_BYTES))
        return error_no_memory(err);
    span packed = buffer_span(&self->packed);
    self->packed.bytes = 0;
    return send_stored(self, packed, true, ends_task, err);
}

static status drain(outlet *self, error *err)
{
    const uint8_t *sent_end = knows_offset(self) && self->end > self->full ? self->full : self->end;
    size_t left_bytes = (size_t)(self->end - sent_end);
    TRY(send(self, (span){self->start, (size_t)(sent_end - self->start)}, true, false, err));
    restart(self);
    memmove(self->start, sent_end, left_bytes);
    self->end += left_bytes;
    return STATUS_OK;
}

status outlet_advance(outlet *self, uint8_t *end, size_t rows, error *err)
{
    const outlet_options *options = self->options;
    self->end = end;
    self->held_rows += rows;
    while (self->end >= self->full || self->held_rows >= options->hold_rows ||
           ((size_t)(self->end - self->start) >= options->write_bytes && !must_wait(self)))
        TRY(drain(self, err));
    return write_parked_if_placed(self, err);
}

status outlet_put(outlet *self, span data, size_t rows, error *err)
{
    if (data.bytes <= OUTLET_RECORD_BYTES || data.bytes < (size_t)(self->full - self->end)) {
        memcpy(self->end, data.data, data.bytes);
        return outlet_advance(self, self->end + data.bytes, rows, err);
    }
    TRY(drain(self, err));
    while (data.bytes) {
        /* Pieces bound what a packer holds. Each ends before the first byte of a UTF-8 character. */
        size_t bytes = self->packing ? size_min(data.bytes, self->options->write_bytes) : data.bytes;
        for (size_t most = size_min(data.bytes, bytes + 3);
             bytes < most && (data.data[bytes] & 0xC0) == 0x80;)
            bytes++;
        TRY(send(self, (span){data.data, bytes}, false, false, err));
        data = (span){data.data + bytes, data.bytes - bytes};
    }
    restart(self);
    return STATUS_OK;
}

/* Copies records, each behind `front`, until the buffer is full or one is too large for it. Returns how many.
 */
ALWAYS_INLINE size_t copy_records(vector_path, outlet *self, span front, const row *rows, size_t count)
{
    uint8_t *to = self->end;
    const uint8_t *full = self->full;
    const size_t most_bytes = OUTLET_RECORD_BYTES - front.bytes;
    size_t done = 0;
    for (; done < count && to < full && rows[done].record_bytes <= most_bytes; done++) {
        row_prefetch_record(rows, done, count);
        span record = row_record(&rows[done]);
        if (front.bytes)
            lanes_copy_joined(to, front, record);
        else
            lanes_copy(to, record.data, record.bytes);
        to += front.bytes + record.bytes;
    }
    self->end = to;
    return done;
}
VECTOR_VARIANTS(size_t, return, copy_records, (outlet * self, span front, const row *rows, size_t count),
                self, front, rows, count);

/* The same, for records that adjoin. The first is not too large. */
static size_t copy_adjoining(outlet *self, const row *rows, size_t count)
{
    size_t bytes = 0;
    for (;; count /= 2) {
        bytes = (size_t)(rows[count - 1].record - rows->record) + rows[count - 1].record_bytes;
        if (count == 1 || bytes <= (size_t)(self->full - self->end))
            break;
    }
    self->end = mempcpy(self->end, rows->record, bytes);
    return count;
}

status outlet_put_records(outlet *self, const merge_slice *slice, size_t first, size_t count, error *err)
{
    const span front = slice->clipped_text;
    for (const row *next = slice->rows + first, *end = next + count; next < end;) {
        if (front.bytes + next->record_bytes > OUTLET_RECORD_BYTES) {
            TRY(front.bytes ? outlet_put(self, front, 0, err) : STATUS_OK);
            TRY(outlet_put(self, row_record(next++), 1, err));
            continue;
        }
        size_t most = size_min((size_t)(end - next), outlet_room_rows(self));
        size_t copied = slice->records_adjoin
                            ? copy_adjoining(self, next, most)
                            : copy_records_variants[self->options->context->path](self, front, next, most);
        next += copied;
        TRY(outlet_advance(self, self->end, copied, err));
    }
    return STATUS_OK;
}

status outlet_end(outlet *self, uint64_t *body_bytes, error *err)
{
    TRY(send(self, (span){self->start, (size_t)(self->end - self->start)}, true, true, err));
    *body_bytes = self->body_bytes;
    return STATUS_OK;
}
