/* The row loop. The fast paths are inlined, and the sink is a local whose address never leaves the loop, so
 * that it stays in registers; whatever is out of line gets a copy. */
#include "key/encoder.h"
#include "key/quick.h"

/* Offsets in a note, and a row's lengths, have 32 bits. */
#define KEY_LIMIT_BYTES ((size_t)UINT32_MAX - SLACK_BYTES)

ALWAYS_INLINE bool try_date(const key_step *step, key_sink *sink, span cell)
{
    const key_spec *spec = step->coder->spec;
    civil_time time;
    if (!quick_date(cell, spec->order, &time))
        return false;
    size_t start = sink->bytes;
    if (step->kind == STEP_DATE_PART) {
        sink_rank(sink, group_date_rank(&spec->rule, &time), spec->rule.rank_bytes);
    } else {
        if (step->with_spelling && (cell.bytes != ISO_DATE_BYTES || cell.data[4] != '-'))
            return false;
        date_put(sink, &time);
        if (step->with_spelling)
            sink_byte(sink, text_usual_spelling(ISO_DATE_BYTES));
    }
    if (step->flip)
        sink_complement(sink, start);
    return true;
}

ALWAYS_INLINE bool try_collated(const key_step *step, key_sink *sink, span cell)
{
    span known = memo_find(&step->coder->tools->collated, step->coder->collation_owner, cell);
    return known.bytes && quick_copy(sink, known, step->flip);
}

/* The cell is not empty, and the sink has not overflowed. */
ALWAYS_INLINE bool try_step(vector_path path, const key_step *step, key_sink *sink, span cell)
{
    switch (step->kind) {
    case STEP_TEXT:
    case STEP_GNU_TEXT:
        return quick_text(sink, cell, CASE_KEPT, step->flip);
    case STEP_NOCASE:
        return quick_text(sink, cell, CASE_LOWER, step->flip);
    case STEP_GNU_FOLDED:
        return quick_text(sink, cell, CASE_UPPER, step->flip);
    case STEP_COLLATED:
        return try_collated(step, sink, cell);
    case STEP_BYTES:
        return quick_copy(sink, cell, step->flip);
    case STEP_GNU_NUMBER:
        while (cell.bytes > 1 && cell.data[0] <= ' ' && gnu_is_blank(cell.data[0]))
            cell = (span){cell.data + 1, cell.bytes - 1};
        return quick_number(path, sink, cell, '.', false, step->flip);
    case STEP_NUMBER:
        return quick_number(path, sink, cell, step->mark, false, step->flip);
    case STEP_SPELLED_NUMBER:
        return quick_number(path, sink, cell, step->mark, true, step->flip);
    case STEP_DATE:
    case STEP_DATE_PART:
        return try_date(step, sink, cell);
    default:
        return false;
    }
}

__attribute__((noinline)) static bool is_all_null(const key_encoder *self, const span *cells)
{
    for (size_t i = 0; i < self->key_count; i++)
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

ALWAYS_INLINE void put_reversed_line(key_sink *sink, span line)
{
    if (line.bytes && quick_text(sink, line, CASE_KEPT, UINT64_MAX))
        return;
    key_sink copy = *sink;
    text_put(&copy, line);
    sink_complement(&copy, sink->bytes);
    sink->bytes = copy.bytes;
}

/* Writes all of a key but its tail. */
ALWAYS_INLINE status put_steps(vector_path path, key_encoder *self, key_sink *sink, const span *cells,
                               uint64_t serial, error *err)
{
    size_t general_steps = 0, step_count = self->step_count;
    bool has_null_texts = self->has_null_texts;
    for (key_step *step = self->steps, *end = step + step_count; step < end; step++) {
        span cell = cells[step->cell];
        bool may_be_quick = cell.bytes && sink_fits(sink, 0) &&
                            !(UNLIKELY(has_null_texts) && key_list_is_null(self->tools.list, cell));
        if (UNLIKELY(!may_be_quick || !try_step(path, step, sink, cell))) {
            key_sink copy = *sink;
            TRY(encoder_run_step(step, &copy, cell, err));
            sink->bytes = copy.bytes;
            general_steps++;
        }
        step->end = sink->bytes;
    }
    /* No fast path takes a null. */
    if (UNLIKELY(general_steps == step_count) && self->numbers_null_rows && is_all_null(self, cells))
        sink_big(sink, serial, sizeof serial);
    return STATUS_OK;
}

ALWAYS_INLINE status encode_rows(vector_path path, key_encoder *self, key_batch *batch, error *err)
{
    const key_tail tail = self->style.tail;
    const size_t prefix_bytes = self->style.prefix_bytes, count = batch->count, stride = batch->cell_stride;
    const bool has_note = self->layout.present;
    uint8_t *room = batch->room, *const room_end = batch->room_end;
    row *const rows = batch->rows;
    const span *cells = batch->cells;
    status result = STATUS_OK;
    size_t done = 0;
    for (; done < count; done++, cells = stride ? cells + stride : cells) {
        row *encoded = &rows[done];
        key_sink sink = {room, prefix_bytes, (size_t)(room_end - room)};
        result = put_steps(path, self, &sink, cells, batch->serial + done, err);
        if (UNLIKELY(result != STATUS_OK))
            break;

        size_t tail_at = sink.bytes, key_bytes = sink.bytes;
        if (tail != TAIL_NONE) {
            span record = {encoded->record, encoded->record_bytes};
            size_t last_byte = record.bytes > 0;
            if (tail == TAIL_LINE_REVERSED)
                put_reversed_line(&sink, (span){record.data, record.bytes - last_byte});
            else
                put_record(&sink,
                           tail == TAIL_RECORD && self->style.line_ends ? without_line_end(record) : record);
            key_bytes = sink.bytes - (tail == TAIL_LINE ? last_byte : 0);
        }
        if (has_note) {
            key_sink copy = sink;
            result = encoder_put_note(self, &copy, cells, err);
            sink.bytes = copy.bytes;
        }
        if (UNLIKELY(result == STATUS_OK && sink.bytes > KEY_LIMIT_BYTES))
            result =
                error_set(err, STATUS_BAD_INPUT, "the keys of this record take more than 4 GiB; use fewer");
        if (UNLIKELY(result != STATUS_OK || !sink_fits(&sink, 0))) {
            batch->wanted_bytes = sink.bytes;
            break;
        }
        encoded->key = room;
        encoded->key_bytes = (uint32_t)key_bytes;
        if (tail == TAIL_LINE)
            encoded->record = room + tail_at;
        room += sink.bytes;
    }
    batch->room = room;
    batch->done = done;
    return result;
}

VECTOR_VARIANTS(status, return, encode_rows, (key_encoder * self, key_batch *batch, error *err), self, batch,
                err);

status key_encode(key_encoder *self, key_batch *batch, error *err)
{
    batch->wanted_bytes = 0;
    return encode_rows_variants[self->style.path](self, batch, err);
}
