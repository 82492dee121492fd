/* Records of one size, which may hold any bytes. Nothing is searched for: every place is a multiplication. */
#include "base/show.h"
#include "format/state.h"

#include <inttypes.h>

/* GNU sort's whole-line key, or `line`, stands for the whole record. */
static bool is_whole_record(const key_field *field)
{
    if (field->kind == FIELD_NAME)
        return strcmp(field->name, "line") == 0;
    return field->kind == FIELD_GNU && field->start.field <= 1 && field->start.character <= 1 &&
           !field->start.skips_blanks && !field->end.field;
}

static status prepare_fixed(format *self, error *err)
{
    size_t size = self->options.fixed_bytes;
    self->options.source.binary = true;
    if (!size)
        return error_set(err, STATUS_USAGE, "fixed records need --record-size N, of at least 1");
    if (size > self->options.record_limit_bytes)
        return format_refuse_long_record(self, &(cutter){}, err);
    for (size_t i = 0; i < self->options.field_count; i++) {
        const key_field *field = &self->options.fields[i];
        if (is_whole_record(field))
            continue;
        if (field->kind != FIELD_BYTES)
            return format_refuse_field(self, field, "write it as @OFFSET:LENGTH or @OFFSET:TYPE", err);
        if (field->offset > size || field->length > size - field->offset)
            return error_set(
                err, STATUS_USAGE,
                "the key %s ends past a record of %zu bytes (--record-size); offsets count from 0",
                show_value(span_of_text(field->name)).text, size);
    }
    return STATUS_OK;
}

static status refuse_cut_short(const format *self, uint64_t bytes, error *err)
{
    return error_set(err, STATUS_BAD_INPUT,
                     "the last record has only %" PRIu64
                     " of %zu bytes; the input is cut short, or --record-size "
                     "is wrong",
                     bytes, self->options.fixed_bytes);
}

static status open_fixed(format *self, size_t, const char *path, bool, format_input *input, error *err)
{
    TRY(format_open_source(self, path, input, err));
    *input = (format_input){.source = input->source};
    uint64_t size = source_size(input->source);
    if (size == SOURCE_SIZE_UNKNOWN) {
        span ahead;
        TRY(source_peek(input->source, 1, &ahead, err));
        size = ahead.bytes;
    } else if (size % self->options.fixed_bytes) {
        status result = refuse_cut_short(self, size % self->options.fixed_bytes, err);
        error_prepend(err, "%s: of its %" PRIu64 " bytes, ", source_name(input->source), size);
        return result;
    }
    if (size && !self->settled)
        format_settle(self, input, false);
    return STATUS_OK;
}

static status scan_fixed(scanner *self, scan_batch *batch, error *err)
{
    const format_options *options = &self->owner->options;
    const uint8_t *start = self->cursor;
    const size_t size = options->fixed_bytes, left = (size_t)(self->end - start);
    const size_t count = size_min(left / size, batch->capacity), stride = options->field_count;
    row *rows = batch->rows;
    if (!count) {
        rows[0] = (row){.record = start, .record_bytes = (uint32_t)left};
        return refuse_cut_short(self->owner, left, err);
    }
    for (size_t i = 0; i < count; i++) {
        rows[i].record = start + i * size;
        rows[i].record_bytes = (uint32_t)size;
    }
    for (size_t key = 0; key < stride; key++) {
        const key_field *field = &options->fields[key];
        span cell =
            field->kind == FIELD_BYTES ? (span){start + field->offset, field->length} : (span){start, size};
        span *cells = batch->cells + key;
        for (size_t i = 0; i < count; i++)
            cells[i * stride] = (span){cell.data + i * size, cell.bytes};
    }
    batch->count = count;
    self->cursor += count * size;
    self->lines += count;
    return STATUS_OK;
}

/* The state is how far into a record the cutter stands. */
static size_t cut_fixed(const format *self, cutter *position, const cut_probe *, span stretch)
{
    position->state = (position->state + stretch.bytes) % self->options.fixed_bytes;
    return position->state < stretch.bytes ? stretch.bytes - position->state : 0;
}

static size_t cut_first_fixed(const format *self, cutter *position, span stretch)
{
    size_t left = self->options.fixed_bytes - position->state;
    position->state = left <= stretch.bytes ? 0 : position->state + stretch.bytes;
    return left <= stretch.bytes ? left : 0;
}

static uint64_t count_records(scanner *self, const uint8_t *record)
{
    return (size_t)(record - self->start) / self->owner->options.fixed_bytes;
}

static void describe_fixed(const format *self, buffer *text)
{
    buffer_printf(text, ", records of %zu bytes", self->options.fixed_bytes);
}

static const cutting_methods CUTTING = {.cut = cut_fixed, .cut_first = cut_first_fixed};

static const reading_methods READING = {
    .prepare = prepare_fixed,
    .open = open_fixed,
    .cutting = &CUTTING,
    .scan = scan_fixed,
    .lines_before = count_records,
    .describe = describe_fixed,
};

static const writing_methods WRITING = {};

const struct format_traits KIND_FIXED = {
    .name = "fixed",
    .title = "fixed records",
    .place_word = "record",
    .written_as = &KIND_FIXED,
    .keyless = KEYLESS_WHOLE_RECORD,
    .can_divide = true,
    .can_resume = true,
    .can_reject = true,
    .can_rekey = true,
    .reads_stored_bytes = true,
    .uses = USES_RECORD_SIZE,
    .reading = &READING,
    .writing = &WRITING,
};
