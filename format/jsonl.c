/* JSON Lines. A sound line's end is where its parse stops, so only faulty lines are searched for theirs. */
#include "base/show.h"
#include "format/json.h"
#include "format/json_open.h"

static status refuse_line(const json_parse *parse, span line, error *err)
{
    span body = line_body(line, '\n');
    const uint8_t *end = body.data + body.bytes;
    if (parse->fault == JSON_TOO_DEEP)
        return json_refuse_depth(err);
    if (!parse->fault_at)
        return json_refuse_container(parse, end, err);
    if (parse->fault_at >= end)
        return error_set(
            err, STATUS_BAD_RECORD,
            "malformed JSON: the line %s ends before its value does; each value must be on one line, as "
            "jq -c writes it",
            show_value(body).text);
    return error_set(err, STATUS_BAD_RECORD, "malformed JSON at column %zu: %s",
                     (size_t)(parse->fault_at - line.data) + 1,
                     show_value(span_between(parse->fault_at, end)).text);
}

/* Returns the line's LF, or null on a fault. */
ALWAYS_INLINE const uint8_t *parse_line(json_parse *parse, const uint8_t *value)
{
    const uint8_t *end = json_parse_value(parse, value);
    if (!end || LIKELY(*end == '\n'))
        return end;
    end = json_skip_space(end, false);
    if (*end == '\n')
        return end;
    parse->fault_at = end;
    return nullptr;
}

static status scan_jsonl(scanner *self, scan_batch *batch, error *err)
{
    const format *owner = self->owner;
    while (batch->count < batch->capacity && self->cursor < self->end) {
        const uint8_t *start = self->cursor, *value = json_skip_space(start, false);
        if (*value == '\n') {
            self->cursor = value + 1;
            self->lines++;
            continue;
        }
        json_parse parse = json_begin(self, batch, start, false);
        const uint8_t *last = parse_line(&parse, value);
        span line = span_between(start, (last ? last : find_byte(start, self->end - 1, '\n')) + 1);
        row *found = &batch->rows[batch->count];
        if (line.bytes > owner->options.record_limit_bytes)
            return scanner_refuse_long(self, found, line, err);
        found->record = start;
        found->record_bytes = (uint32_t)line.bytes;

        if (last && parse.has_escapes) {
            bool fits;
            TRY(json_unescape_cells(&parse, batch, last, &fits, err));
            if (!fits)
                break;
        }
        self->cursor += line.bytes;
        self->lines++;
        if (!last || parse.container)
            return refuse_line(&parse, line, err);
        if (owner->paths.has_twins)
            path_tree_copy_twins(&owner->paths, parse.cells);
        batch->count++;
    }
    return STATUS_OK;
}

static const reading_methods READING = {
    .prepare = format_prepare_paths,
    .open = json_open,
    .cutting = &LINE_CUTTING,
    .scan = scan_jsonl,
    .lines_before = scanner_count_lines,
    .unescapes = true,
    .check_room = json_check_room,
};

static const writing_methods WRITING = {
    .encode = json_encode_member, .splice = json_splice_members, .enclose = json_enclose_members};

const struct format_traits KIND_JSONL = {
    .name = "jsonl",
    .title = "JSON Lines",
    .place_word = "line",
    .written_as = &KIND_JSONL,
    .keyless = KEYLESS_REFUSED,
    .has_line_ends = true,
    .has_literals = true,
    .can_divide = true,
    .can_resume = true,
    .can_reject = true,
    .can_rekey = true,
    .reads_stored_bytes = true,
    .uses = USES_ENCODING,
    .reading = &READING,
    .writing = &WRITING,
};
