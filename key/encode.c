/* The row loop. The fast paths are inlined, and the sink is a local whose address never leaves the loop, so
 * that it stays in registers; whatever is out of line gets a copy. */
#include "key/quick_steps.h"
#include "key/summary_plan.h"

constexpr size_t DECLINED_ROWS = 8;

[[gnu::noinline]] static bool is_all_null(const key_encoder *self, const span *cells)
{
    for (size_t i = 0; i < self->order_count; i++)
        if (!value_is_null(&self->coders[i], cells[i]))
            return false;
    return true;
}

static span without_line_end(span record)
{
    record.bytes -= record.bytes && record.data[record.bytes - 1] == '\n';
    record.bytes -= record.bytes && record.data[record.bytes - 1] == '\r';
    return record;
}

ALWAYS_INLINE void put_record(key_sink *sink, span record)
{
    if (LIKELY(record.bytes && sink_fits(sink, record.bytes)))
        lanes_copy(sink->data + sink->bytes, record.data, record.bytes);
    sink->bytes += record.bytes;
}

ALWAYS_INLINE void put_reversed_line(vector_path path, key_sink *sink, span line)
{
    if (line.bytes && quick_text(path, sink, line, CASE_KEPT, UINT64_MAX))
        return;
    key_sink copy = *sink;
    text_put(&copy, line);
    sink_complement(&copy, sink->bytes);
    sink->bytes = copy.bytes;
}

/* Writes all of a key but its tail. */
ALWAYS_INLINE status put_steps(vector_path path, bool is_plain, key_encoder *self, key_sink *sink,
                               const span *cells, bool *may_be_all_null, error *err)
{
    read_date date;
    date.bytes = 0;
    for (key_step *step = self->steps, *end = step + self->key_steps; step < end; step++) {
        span cell = cells[step->cell];
        bool may_be_quick = cell.bytes && sink_fits(sink, 0) &&
                            (is_plain || !self->has_null_texts || !key_list_is_null(self->tools.list, cell));
        if (LIKELY(may_be_quick && quick_step(path, step->kind, step, sink, cell, &date))) {
            *may_be_all_null = false;
        } else {
            key_sink copy = *sink;
            TRY(encoder_run_step(step, &copy, cell, err));
            sink->bytes = copy.bytes;
        }
        if (!is_plain)
            step->end = sink->bytes;
    }
    return STATUS_OK;
}

status encoder_put_step(const key_step *step, key_sink *sink, span cell, error *err)
{
    read_date date = {};
    return sink_fits(sink, 0) && quick_step(VECTOR_PORTABLE, step->kind, step, sink, cell, &date)
               ? STATUS_OK
               : encoder_run_step(step, sink, cell, err);
}

/* Follows a key of `key_bytes` and its note with the steps that it left out, and then with the state. */
[[gnu::noinline]] static status put_summary(const key_encoder *self, key_sink *sink, size_t key_bytes,
                                            state_source source, size_t *state_at, error *err)
{
    size_t later_at = sink->bytes;
    for (const key_step *step = self->steps + self->key_steps; step < self->steps + self->step_count;
         step++) {
        span cell = source.cells[step->cell];
        TRY(key_list_is_null(self->tools.list, cell) ? encoder_run_step(step, sink, cell, err)
                                                     : encoder_put_step(step, sink, cell, err));
    }
    bool is_in_key = !summary_orders_only_groups(self->style.summary) && self->leading_steps;
    size_t rest_at = is_in_key ? self->style.prefix_bytes : later_at;
    size_t rest_end = is_in_key ? self->steps[self->leading_steps - 1].end : sink->bytes;

    source.rest = (span){sink->data + size_min(rest_at, sink->capacity), rest_end - rest_at};
    *state_at = sink->bytes;
    TRY(encoder_put_state(self, sink, &source, err));
    if (!self->style.summary->keeps_records)
        return STATUS_OK;
    sink->bytes += sizeof(uint32_t);
    if (sink_fits(sink, 0)) {
        store32(sink->data + sink->bytes - sizeof(uint32_t),
                (uint32_t)(sink->bytes - sizeof(uint32_t) - *state_at));
        store32(sink->data + key_bytes, (uint32_t)(sink->bytes - key_bytes));
    }
    return STATUS_OK;
}

/* `is_plain` is a constant that promises nothing but steps and a tail, and no --null text. */
ALWAYS_INLINE status encode_row(vector_path path, bool is_plain, key_tail tail, key_encoder *self,
                                const key_batch *batch, row *encoded, const span *cells, key_sink *sink,
                                error *err)
{
    bool may_be_all_null = true;
    TRY(put_steps(path, is_plain, self, sink, cells, &may_be_all_null, err));
    if (!is_plain && may_be_all_null && self->numbers_null_rows && is_all_null(self, cells))
        sink_big(sink, batch->serial + (uint64_t)(encoded - batch->rows), sizeof batch->serial);

    if (!is_plain && self->style.shuffles)
        sink_big(sink, shuffler_word(&self->random, encoded->record), sizeof(uint64_t));

    size_t tail_at = sink->bytes, key_bytes = sink->bytes;
    if (tail != TAIL_NONE) {
        span record = {encoded->record, encoded->record_bytes};
        size_t last_byte = record.bytes > 0;
        if (tail == TAIL_LINE_REVERSED)
            put_reversed_line(path, sink, (span){record.data, record.bytes - last_byte});
        else
            put_record(sink,
                       tail == TAIL_RECORD && self->style.line_ends ? without_line_end(record) : record);
        key_bytes = sink->bytes - (tail == TAIL_LINE ? last_byte : 0);
    }
    if (!is_plain && self->layout.present) {
        key_sink copy = *sink;
        TRY(encoder_put_note(self, &copy, cells, err));
        sink->bytes = copy.bytes;
    }
    if (!is_plain && self->style.summary) {
        key_sink copy = *sink;
        size_t state_at = 0;
        state_source source = {.cells = cells,
                               .record = {encoded->record, encoded->record_bytes},
                               .serial = batch->serial + (uint64_t)(encoded - batch->rows)};
        TRY(put_summary(self, &copy, key_bytes, source, &state_at, err));
        sink->bytes = copy.bytes;
        if (sink_fits(sink, 0) && !self->style.summary->keeps_records) {
            encoded->record = sink->data + state_at;
            encoded->record_bytes = (uint32_t)(sink->bytes - state_at);
        }
    }
    if (LIKELY(sink_fits(sink, 0))) {
        encoded->key = sink->data;
        encoded->key_bytes = (uint32_t)key_bytes;
        if (tail == TAIL_LINE)
            encoded->record = sink->data + tail_at;
    }
    return STATUS_OK;
}

ALWAYS_INLINE status encode_rows_as(vector_path path, bool is_plain, key_tail tail, key_encoder *self,
                                    key_batch *batch, size_t count, error *err)
{
    key_sink sink = {batch->room, 0, size_min((size_t)(batch->room_end - batch->room), KEY_LIMIT_BYTES)};
    row *encoded = batch->rows + batch->done, *const end = encoded + count;
    status result = STATUS_OK;
    for (size_t first_cell = batch->done * batch->cell_stride; encoded < end;
         encoded++, first_cell += batch->cell_stride) {
        sink.bytes = self->style.prefix_bytes;
        const span *cells = first_cell ? batch->cells + first_cell : batch->cells;
        result = encode_row(path, is_plain, tail, self, batch, encoded, cells, &sink, err);
        if (UNLIKELY(result != STATUS_OK || !sink_fits(&sink, 0))) {
            batch->wanted_bytes = sink.bytes;
            break;
        }
        sink.data += sink.bytes;
        sink.capacity -= sink.bytes;
    }
    batch->room = sink.data;
    batch->done = (size_t)(encoded - batch->rows);
    return result;
}

/* The commonest styles get loops of their own, with little to test for each row. */
ALWAYS_INLINE status encode_rows(vector_path path, key_encoder *self, key_batch *batch, size_t count,
                                 error *err)
{
    bool is_plain = !self->layout.present && !self->numbers_null_rows && !self->has_null_texts &&
                    !self->style.shuffles && !self->style.summary;
    if (is_plain && self->style.tail == TAIL_NONE)
        return encode_rows_as(path, true, TAIL_NONE, self, batch, count, err);
    if (is_plain && self->style.tail == TAIL_LINE)
        return encode_rows_as(path, true, TAIL_LINE, self, batch, count, err);
    return encode_rows_as(path, false, self->style.tail, self, batch, count, err);
}

VECTOR_VARIANTS(status, return, encode_rows, (key_encoder * self, key_batch *batch, size_t count, error *err),
                self, batch, count, err);

/* The general loop takes over where a short one has stopped, for longer each time. */
static status encode_batch(key_encoder *self, key_batch *batch, error *err)
{
    for (const key_step *step = self->steps; step < self->steps + self->key_steps; step++)
        if (step->kind == STEP_COLLATED)
            memo_fetch(&step->coder->tools->collated, step->coder->collation_owner, batch->cells + step->cell,
                       batch->cell_stride, batch->count);
    for (size_t rows = self->is_short ? DECLINED_ROWS : batch->count;
         batch->done < batch->count && !batch->wanted_bytes; rows *= 2) {
        if (self->is_short)
            encoder_run_short(self, batch);
        TRY(encode_rows_variants[self->style.path](self, batch, size_min(batch->count - batch->done, rows),
                                                   err));
    }
    return STATUS_OK;
}

status key_encode(key_encoder *self, key_batch *batch, error *err)
{
    batch->wanted_bytes = batch->done = 0;
    if (!batch->count)
        return STATUS_OK;
    status result = encode_batch(self, batch, err);
    findings_watch(self, batch, batch->done + (result != STATUS_OK));
    TRY(result);
    if (batch->wanted_bytes > KEY_LIMIT_BYTES)
        return error_set(err, STATUS_BAD_INPUT, "the keys of this record take more than 4 GiB; use fewer");
    return STATUS_OK;
}
