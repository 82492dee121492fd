/* JSON Lines. A sound line's end is where its parse stops, so only faulty lines are searched for theirs. */
#include "base/show.h"
#include "format/json.h"
#include "format/json_open.h"

/* The lines of one try of a stencil stay in the nearest cache. */
constexpr size_t TRIED_BYTES = 20 * KIB;
constexpr size_t LEAST_TRIED_LINES = 8;
constexpr size_t MOST_RESTED_LINES = 4096;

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

/* Adds the line at the cursor to the batch, unless it is blank or must wait for the next. */
ALWAYS_INLINE status take_line(scanner *self, scan_batch *batch, bool *must_wait, error *err)
{
    const format *owner = self->owner;
    const uint8_t *start = self->cursor, *value = json_skip_space(start, false);
    if (*value == '\n') {
        self->cursor = value + 1;
        self->lines++;
        return STATUS_OK;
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
        *must_wait = !fits;
        if (!fits)
            return STATUS_OK;
    }
    self->cursor += line.bytes;
    self->lines++;
    if (!last || parse.container)
        return refuse_line(&parse, line, err);
    if (owner->paths.has_twins)
        path_tree_copy_twins(&owner->paths, parse.cells);
    batch->count++;
    if (self->stencil.step_count)
        return STATUS_OK;
    if (self->resting_lines || parse.has_escapes) {
        self->resting_lines -= self->resting_lines != 0;
    } else {
        json_stencil_cut(&self->stencil, line, parse.cells, owner->cell_count);
        self->resting_lines = self->rested_lines =
            size_clamp(2 * self->rested_lines, LEAST_TRIED_LINES, MOST_RESTED_LINES);
    }
    return STATUS_OK;
}

/* Takes the lines that were tried, up to one that gives no row, and counts those that fit. */
static status take_tried_lines(scanner *self, scan_batch *batch, const bool *fits, size_t count,
                               size_t *fitting, bool *must_wait, error *err)
{
    for (size_t i = 0, first = batch->count; i < count && batch->count == first + i; i++) {
        if (UNLIKELY(!fits[i])) {
            TRY(take_line(self, batch, must_wait, err));
            continue;
        }
        self->cursor += batch->rows[batch->count++].record_bytes;
        self->lines++;
        ++*fitting;
    }
    return STATUS_OK;
}

/* A stencil that fits too few lines is dropped, and each that fails in a row is followed by a longer rest. */
static status take_by_stencil(scanner *self, scan_batch *batch, bool *must_wait, error *err)
{
    const size_t stride = self->owner->cell_count;
    size_t most = size_clamp(TRIED_BYTES / self->stencil.line_bytes, LEAST_TRIED_LINES, STENCIL_LINES);
    size_t count =
        scanner_find_lines(self, batch->rows + batch->count, size_min(most, batch->capacity - batch->count));
    if (!count)
        return take_line(self, batch, must_wait, err);
    bool fits[STENCIL_LINES];
    json_stencil_try(&self->stencil, self->owner->options.path, batch->rows + batch->count, count,
                     batch->cells + batch->count * stride, stride, fits);
    size_t fitting = 0;
    status result = take_tried_lines(self, batch, fits, count, &fitting, must_wait, err);
    if (count >= LEAST_TRIED_LINES && 2 * fitting < count)
        self->stencil.step_count = 0;
    else if (count >= LEAST_TRIED_LINES)
        self->rested_lines = self->resting_lines = 0;
    return result;
}

static status scan_jsonl(scanner *self, scan_batch *batch, error *err)
{
    for (bool must_wait = false; !must_wait && batch->count < batch->capacity && self->cursor < self->end;)
        TRY(self->stencil.step_count ? take_by_stencil(self, batch, &must_wait, err)
                                     : take_line(self, batch, &must_wait, err));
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
