/* Opening an XML document, and scanning the frames that xml_parse.c makes of it. */
#include "format/xml.h"

#include "base/show.h"

constexpr size_t DECLARATION_BYTES = 256;

static status prepare_xml(format *self, error *err)
{
    const char *path = xml_record_path(self), *last = strrchr(path, '/');
    if (!last || *path == '/' || !last[1] || strstr(path, "//"))
        return error_set(
            err, STATUS_USAGE,
            "--record %s must name each element from the root down to the records, as in 'shop/order'",
            show_value(span_of_text(self->options.xml_record)).text);
    return format_prepare_paths(self, err);
}

static bool declares_narrow_encoding(span start)
{
    start.bytes = size_min(start.bytes, DECLARATION_BYTES);
    start = span_between(start.data, find_byte(start.data, start.data + start.bytes, '>'));
    return span_starts_with(start, "<?xml") && memmem(start.data, start.bytes, "encoding", 8) &&
           !memmem(start.data, start.bytes, "UTF-", 4) && !memmem(start.data, start.bytes, "utf-", 4);
}

static status open_xml(format *self, size_t, const char *path, bool is_new, format_input *input, error *err)
{
    TRY(format_open_source(self, path, input, err));
    *input = (format_input){.source = input->source};
    span start;
    TRY(source_peek(input->source, DECLARATION_BYTES, &start, err));
    if (!start.bytes)
        return STATUS_OK;
    if (self->settled && is_new)
        return error_set(err, STATUS_USAGE,
                         "%s: XML documents cannot be joined into one; sort each on its own",
                         source_name(input->source));
    if (start.bytes > 1 && !(start.data[0] && start.data[1]))
        return error_set(err, STATUS_BAD_INPUT,
                         "%s: this looks like UTF-16 without a BOM; say --encoding UTF-16LE or UTF-16BE",
                         source_name(input->source));
    if (!self->settled) {
        self->is_narrow = declares_narrow_encoding(start);
        /* A BOM stays in the text before the first record. */
        format_settle(self, input, false);
    }
    return xml_open_frames(self, &input->source, err);
}

static status scan_frames(scanner *self, scan_batch *batch, error *err)
{
    const size_t field_count = self->owner->cell_count;
    while (batch->count < batch->capacity && self->cursor < self->end) {
        const uint8_t *record = self->cursor + sizeof(xml_frame);
        xml_frame frame = xml_frame_of(record);
        if (UNLIKELY(frame.is_padding)) {
            self->cursor += frame.frame_bytes;
            continue;
        }
        row *found = &batch->rows[batch->count];
        if (frame.record_bytes > self->owner->options.record_limit_bytes)
            return scanner_refuse_long(self, found, (span){record, frame.record_bytes}, err);
        found->record = record;
        found->record_bytes = frame.record_bytes;

        span *cells = batch->cells + batch->count * (field_count + 1);
        const uint8_t *at = record + frame.record_bytes;
        bool is_record = frame.scope[SCOPE_BYTES - 1];
        for (size_t i = 0; i < field_count; i++) {
            uint32_t bytes = is_record ? load32(at) : XML_CELL_MISSING;
            at += is_record ? sizeof bytes : 0;
            self->seen[i] |= bytes != XML_CELL_MISSING || frame.ends_without_records;
            if (bytes == XML_CELL_MISSING) {
                cells[i] = (span){at, 0};
            } else if (bytes & XML_CELL_IN_RECORD) {
                cells[i] = (span){record + load32(at), bytes - XML_CELL_IN_RECORD};
                at += sizeof(uint32_t);
            } else {
                cells[i] = (span){at, bytes};
                at += bytes;
            }
        }
        cells[field_count] = (span){self->cursor + offsetof(xml_frame, scope), SCOPE_BYTES};
        self->cursor += frame.frame_bytes;
        batch->count++;
    }
    return STATUS_OK;
}

/* The state's low half is what has been read of the frame's size, and then the bytes that the frame still
 * has. Its high half counts the bytes of the size. */
static size_t cut_frames(cutter *position, span stretch, bool stop_at_first)
{
    constexpr uint32_t SIZE_BYTES = sizeof(uint32_t);
    uint32_t left = (uint32_t)position->state, known = (uint32_t)(position->state >> 32);
    size_t at = 0, end = 0;
    while (at < stretch.bytes && !(stop_at_first && end)) {
        if (known < SIZE_BYTES) {
            left |= (uint32_t)stretch.data[at++] << (8 * known++);
            left -= known == SIZE_BYTES ? SIZE_BYTES : 0;
            continue;
        }
        uint32_t step = (uint32_t)size_min(left, stretch.bytes - at);
        at += step;
        left -= step;
        if (!left) {
            known = 0;
            end = at;
        }
    }
    position->state = known * ((uint64_t)1 << 32) + left;
    return end;
}

static size_t cut_xml(const format *, cutter *position, const cut_probe *, span stretch)
{
    return cut_frames(position, stretch, false);
}

static size_t cut_first_xml(const format *, cutter *position, span stretch)
{
    return cut_frames(position, stretch, true);
}

static uint64_t lines_before_frame(scanner *, const uint8_t *record)
{
    return xml_frame_of(record).lines_before;
}

static void describe_xml(const format *self, buffer *text)
{
    const char *path = self->options.xml_record;
    buffer_printf(text, ", records at %s", path ? path : "the root's children");
}

static const cutting_methods CUTTING = {.cut = cut_xml, .cut_first = cut_first_xml};

static const reading_methods READING = {
    .prepare = prepare_xml,
    .open = open_xml,
    .cutting = &CUTTING,
    .scan = scan_frames,
    .lines_before = lines_before_frame,
    .describe = describe_xml,
    .parser_bytes = xml_parser_bytes,
    .check_room = xml_check_room,
};

const struct format_traits KIND_XML = {
    .name = "xml",
    .title = "XML",
    .place_word = "line",
    .written_as = &KIND_XML,
    .keyless = KEYLESS_REFUSED,
    .is_one_document = true,
    .has_scopes = true,
    .can_resume = true,
    .reads_stored_bytes = true,
    .uses = USES_RECORD_PATH | USES_ENCODING,
    .reading = &READING,
    .writing = &XML_WRITING,
};
