/* One JSON array, whose elements are the records. A block ends behind a comma, or at the end of the input in
 * JSON_END_MARK. Behind malformed text no element can be told from the next, so it is never set aside. */
#include "base/show.h"
#include "format/json.h"
#include "format/json_cut.h"
#include "format/json_layout.h"
#include "format/json_open.h"

constexpr size_t CONTEXT_BYTES = 40;

static bool is_end_mark(const scanner *self, const uint8_t *at)
{
    return at == self->end - 1 && *at == JSON_END_MARK;
}

/* The text at a fault, as far as any block that holds it would reach. */
static shown show_fault(const scanner *self, const uint8_t *at)
{
    const uint8_t *end = at + 1;
    while (*at != ',' && end < self->end && *end != ',' && *end >= ' ')
        end++;
    return show_value(span_between(at, end));
}

/* Puts the fault's own place in the row, so that the message has its line and not the element's. */
static status refuse_text(const scanner *self, const uint8_t *start, const uint8_t *at, row *at_fault,
                          error *err)
{
    *at_fault = (row){.record = at};
    if (is_end_mark(self, at))
        return error_set(err, STATUS_BAD_INPUT,
                         "malformed JSON: the input ends before its array does; it may have been cut short");
    if (at == start)
        return error_set(err, STATUS_BAD_INPUT, "malformed JSON: %s stands where an element should",
                         show_fault(self, at).text);
    return error_set(err, STATUS_BAD_INPUT, "malformed JSON at %s, behind %s", show_fault(self, at).text,
                     show_value(span_between(at - size_min((size_t)(at - start), CONTEXT_BYTES), at)).text);
}

/* Checks what follows the element from `start` to `end` in place of a comma: the end of array and input. */
static status close_array(const scanner *self, const uint8_t *start, const uint8_t *end, row *at_fault,
                          error *err)
{
    const uint8_t *at = json_skip_space(end, true);
    if (*at != ']')
        return refuse_text(self, start, at, at_fault, err);
    at = json_skip_space(at + 1, true);
    if (!is_end_mark(self, at)) {
        *at_fault = (row){.record = at};
        return error_set(err, STATUS_BAD_INPUT,
                         "malformed JSON: %s follows the end of the array; if each line is a record, give "
                         "--format jsonl",
                         show_fault(self, at).text);
    }
    json_layout_close(self->owner->layout, span_between(end, at));
    return STATUS_OK;
}

static status scan_elements(scanner *self, scan_batch *batch, error *err)
{
    const format *owner = self->owner;
    while (batch->count < batch->capacity && self->cursor < self->end) {
        const uint8_t *start = json_skip_space(self->cursor, true);
        json_parse parse = json_begin(self, batch, start, true);
        const uint8_t *end = json_parse_value(&parse, start);
        row *found = &batch->rows[batch->count];
        if (UNLIKELY(!end)) {
            *found = (row){.record = parse.fault_at};
            return parse.fault == JSON_TOO_DEEP ? json_refuse_depth(err)
                                                : refuse_text(self, start, parse.fault_at, found, err);
        }
        if ((size_t)(end - start) > owner->options.record_limit_bytes)
            return scanner_refuse_long(self, found, span_between(start, end), err);
        const uint8_t *next = json_skip_space(end, true) + 1;
        if (UNLIKELY(next[-1] != ',')) {
            TRY(close_array(self, start, end, found, err));
            next = self->end;
        }
        found->record = start;
        found->record_bytes = (uint32_t)(end - start);
        if (parse.has_escapes) {
            bool fits;
            TRY(json_unescape_cells(&parse, batch, end, &fits, err));
            if (!fits)
                break;
        }
        self->cursor = next;
        if (next == self->end)
            self->lines = count_byte(owner->options.path, span_between(self->start, next), '\n');
        if (parse.container)
            return json_refuse_container(&parse, end, err);
        if (owner->paths.has_twins)
            path_tree_copy_twins(&owner->paths, parse.cells);
        batch->count++;
    }
    return STATUS_OK;
}

static void write_opening(const format *self, const char *const *, size_t, buffer *head)
{
    buffer_append(head, self->layout->opening.text, self->layout->opening.bytes);
}

static span separator_of(const format *self)
{
    return (span){self->layout->separator.text, self->layout->separator.bytes};
}

static void write_closing(const format *self, buffer *trailer)
{
    buffer_append(trailer, self->layout->closing.text, self->layout->closing.bytes);
}

static void describe_array(const format *, buffer *text)
{
    buffer_append_text(text, ", one array");
}

static const reading_methods READING = {
    .prepare = format_prepare_paths,
    .open = json_open,
    .cutting = &JSON_CUTTING,
    .scan = scan_elements,
    .lines_before = scanner_count_lines,
    .unescapes = true,
    .describe = describe_array,
    .check_room = json_check_room,
};

static const writing_methods WRITING = {
    .head = write_opening,
    .separator = separator_of,
    .trailer = write_closing,
    .encode = json_encode_member,
    .splice = json_splice_members,
    .enclose = json_enclose_members,
    .summary_head = write_opening,
};

const struct format_traits KIND_JSON = {
    .name = "json",
    .title = "JSON array",
    .place_word = "line",
    .written_as = &KIND_JSON,
    .keyless = KEYLESS_REFUSED,
    .has_literals = true,
    .can_resume = true,
    .can_reject = true,
    .rejects_need_lines = true,
    .separator = ',',
    .reads_stored_bytes = true,
    .uses = USES_ENCODING,
    .reading = &READING,
    .writing = &WRITING,
};
