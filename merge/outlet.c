#include "merge/outlet.h"

enum { PAGE_BYTES = 4096 };

static bool packs(const outlet_shared *shared)
{
    return shared->compression != CODEC_NONE || shared->encoding;
}

static size_t gathered_bytes(const outlet_shared *shared)
{
    return shared->is_placed || packs(shared) ? shared->write_bytes : shared->hold_bytes;
}

/* Placed writes start and end on multiples of their size, and lie in memory as they will in the file, which
 * is what large pages of the page cache and direct writes both need. */
static void restart(outlet *self)
{
    size_t bytes = gathered_bytes(self->shared);
    self->start = self->end = self->memory.data + self->offset % PAGE_BYTES;
    self->full = self->start + bytes - self->offset % bytes;
    self->held_rows = 0;
}

status outlet_begin(outlet *self, outlet_shared *shared, size_t node, size_t task, uint64_t offset,
                    error *err)
{
    self->shared = shared;
    self->task = task;
    self->offset = shared->is_placed ? offset : 0;
    if (!self->memory.data)
        TRY(pool_take_workspace(shared->context->memory, node,
                                PAGE_BYTES + gathered_bytes(shared) + OUTLET_RECORD_BYTES, &self->memory,
                                err));
    if (!self->packing && packs(shared))
        TRY(packer_create(shared->compression, shared->encoding, &self->packing, err));
    restart(self);
    return STATUS_OK;
}

void outlet_free(outlet *self)
{
    if (self->shared)
        pool_give_workspace(self->shared->context->memory, &self->memory);
    packer_destroy(self->packing);
    buffer_free(&self->packed);
}

static status write_at(const outlet_shared *shared, uint64_t offset, span data, error *err)
{
    if (!shared->target || !data.bytes)
        return STATUS_OK;
    bool is_serial = output_takes_a_lock(shared->target);
    double started = is_serial ? system_thread_cpu_seconds() : 0;
    TRY(output_write(shared->target, offset, data, err));
    if (is_serial)
        tally_cpu_since(&shared->context->counts->serial_nanoseconds, started);
    return STATUS_OK;
}

static status write_in_turn(outlet *self, span data, bool ends_task, error *err)
{
    outlet_shared *shared = self->shared;
    TRY(turn_wait(&shared->order, self->task, shared->stop, err));
    uint64_t offset = shared->next_offset;
    shared->next_offset += data.bytes;
    bool passes_first = ends_task && (!shared->target || output_is_positional(shared->target));
    if (passes_first)
        turn_pass(&shared->order);
    TRY(write_at(shared, offset, data, err));
    if (ends_task && !passes_first)
        turn_pass(&shared->order);
    return STATUS_OK;
}

static status send(outlet *self, span data, bool ends_task, error *err)
{
    outlet_shared *shared = self->shared;
    if (shared->is_placed) {
        self->offset += data.bytes;
        return write_at(shared, self->offset - data.bytes, data, err);
    }
    if (!self->packing)
        return write_in_turn(self, data, ends_task, err);

    if (data.bytes)
        TRY(packer_pack(self->packing, data, &self->packed, err));
    if (!ends_task && self->packed.bytes < shared->hold_bytes / 2 &&
        !turn_has_come(&shared->order, self->task))
        return STATUS_OK;
    span packed = buffer_span(&self->packed);
    self->packed.bytes = 0;
    return write_in_turn(self, packed, ends_task, err);
}

static status drain(outlet *self, error *err)
{
    const uint8_t *sent_end = self->shared->is_placed && self->end > self->full ? self->full : self->end;
    size_t left_bytes = (size_t)(self->end - sent_end);
    TRY(send(self, (span){self->start, (size_t)(sent_end - self->start)}, false, err));
    restart(self);
    memmove(self->start, sent_end, left_bytes);
    self->end += left_bytes;
    return STATUS_OK;
}

static status drain_if_due(outlet *self, error *err)
{
    outlet_shared *shared = self->shared;
    while (self->end >= self->full || self->held_rows >= shared->hold_rows ||
           ((size_t)(self->end - self->start) >= shared->write_bytes &&
            turn_has_come(&shared->order, self->task)))
        TRY(drain(self, err));
    return STATUS_OK;
}

status outlet_advance(outlet *self, uint8_t *end, size_t rows, error *err)
{
    self->end = end;
    self->held_rows += rows;
    return drain_if_due(self, err);
}

status outlet_put_large(outlet *self, span data, error *err)
{
    /* While there is room to hold it, there is no need to wait. */
    if (data.bytes < (size_t)(self->full - self->end)) {
        memcpy(self->end, data.data, data.bytes);
        return outlet_advance(self, self->end + data.bytes, 1, err);
    }
    TRY(drain(self, err));
    while (data.bytes) {
        /* Pieces bound what a packer holds. Each ends before the first byte of a UTF-8 character. */
        size_t bytes = self->packing ? size_min(data.bytes, self->shared->write_bytes) : data.bytes;
        for (size_t most = size_min(data.bytes, bytes + 3);
             bytes < most && (data.data[bytes] & 0xC0) == 0x80;)
            bytes++;
        TRY(send(self, (span){data.data, bytes}, false, err));
        data = (span){data.data + bytes, data.bytes - bytes};
    }
    restart(self);
    return STATUS_OK;
}

/* Copies records until the buffer is full or one is too large for it, and returns how many. */
ALWAYS_INLINE size_t copy_records(vector_path path, outlet *self, const row *rows, size_t count)
{
    (void)path;
    uint8_t *to = self->end;
    const uint8_t *full = self->full;
    size_t done = 0;
    for (; done < count && to < full && rows[done].record_bytes <= OUTLET_RECORD_BYTES; done++) {
        row_prefetch_record(rows, done, count);
        size_t bytes = rows[done].record_bytes;
        lanes_copy(to, rows[done].record, bytes);
        to += bytes;
    }
    self->end = to;
    return done;
}
VECTOR_VARIANTS(size_t, return, copy_records, (outlet * self, const row *rows, size_t count), self, rows,
                count);

status outlet_put_records(outlet *self, const row *rows, size_t count, error *err)
{
    for (size_t done = 0; done < count;) {
        if (rows[done].record_bytes > OUTLET_RECORD_BYTES) {
            TRY(outlet_put_large(self, row_record(&rows[done++]), err));
            continue;
        }
        size_t most = size_min(count - done, outlet_room_rows(self));
        size_t copied = copy_records_variants[self->shared->context->path](self, rows + done, most);
        done += copied;
        TRY(outlet_advance(self, self->end, copied, err));
    }
    return STATUS_OK;
}

status outlet_end(outlet *self, error *err)
{
    return send(self, (span){self->start, (size_t)(self->end - self->start)}, true, err);
}
