/* JSON Lines. A sound line's end is where its parse stops, so only faulty lines are searched for theirs. */
#include "base/show.h"
#include "format/json.h"

static bool has_index_key(const format *self)
{
    for (size_t i = 0; i < self->options.field_count; i++) {
        char first = self->options.fields[i].name[0];
        if (first >= '0' && first <= '9')
            return true;
    }
    return false;
}

/* Moves `at` to the next byte that is no space, or to the end. Only the first MiB is looked at. */
static status skip_space(head_reader *head, size_t *at, error *err)
{
    for (; *at < MIB; ++*at) {
        TRY(head_need(head, *at + 1, err));
        if (*at == head->ahead.bytes || head->ahead.data[*at] > ' ')
            break;
    }
    return STATUS_OK;
}

/* Lines may be arrays too. One array shows by a first line that leaves it open, or by being alone and of no
 * use to the keys. */
static status find_lone_array(const format *self, head_reader *head, size_t at, bool *is_array, error *err)
{
    *is_array = false;
    TRY(skip_space(head, &at, err));
    if (at >= head->ahead.bytes || head->ahead.data[at] != '[')
        return STATUS_OK;
    uint8_t last = '[';
    for (; at < MIB; at++) {
        TRY(head_need(head, at + 1, err));
        if (at == head->ahead.bytes || head->ahead.data[at] == '\n')
            break;
        last = head->ahead.data[at] > ' ' ? head->ahead.data[at] : last;
    }
    *is_array = at < MIB && last != ']';
    if (*is_array || has_index_key(self))
        return STATUS_OK;
    TRY(skip_space(head, &at, err));
    *is_array = at >= MIB || at == head->ahead.bytes;
    return STATUS_OK;
}

static status open_jsonl(format *self, size_t, const char *path, bool, format_input *input, error *err)
{
    TRY(format_open_source(self, path, input, err));
    head_reader head = {.options = &self->options, .source = input->source, .terminator = '\n'};
    size_t bom;
    bool is_array;
    TRY(head_bom(&head, &bom, err));
    TRY(find_lone_array(self, &head, bom, &is_array, err));
    if (is_array)
        return error_set(
            err, STATUS_BAD_INPUT,
            "%s: this is one JSON array, not JSON Lines; put one value on each line, as jq -c '.[]' does",
            source_name(input->source));
    size_t first = bom, end;
    TRY(skip_space(&head, &first, err));
    if (first == head.ahead.bytes && head.ended)
        return head_finish(&head, first, input, err);
    TRY(head_line(&head, first, &end, err));
    if (self->settled)
        head_copy_line_end(span_of_text(self->line_end), '\n', input);
    head_copy_line_end(head_span(&head, bom, end), '\n', input);
    if (!self->settled)
        format_settle(self, input, bom != 0);
    return head_finish(&head, bom, input, err);
}

static status refuse_line(const json_parse *parse, span line, error *err)
{
    span body = line_body(line, '\n');
    const uint8_t *end = body.data + body.bytes;
    if (parse->fault == JSON_TOO_DEEP)
        return error_set(err, STATUS_BAD_INPUT, "the JSON is nested deeper than the limit of 1,000 levels");
    if (!parse->fault_at)
        return error_set(
            err, STATUS_BAD_RECORD,
            "%s is an object or an array, %s, which has no order; extend the path to a value inside it",
            show_value(span_of_text(parse->scan->owner->options.fields[parse->container_cell].name)).text,
            show_value(span_between(parse->container, end)).text);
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

static status scan_jsonl(scanner *self, scan_batch *batch, error *err)
{
    const format *owner = self->owner;
    const size_t stride = owner->cell_count;
    while (batch->count < batch->capacity && self->cursor < self->end) {
        const uint8_t *start = self->cursor, *value = json_skip_space(start);
        if (*value == '\n') {
            self->cursor = value + 1;
            self->lines++;
            continue;
        }
        span *cells = batch->cells + batch->count * stride;
        for (size_t i = 0; i < stride; i++)
            cells[i] = (span){start, 0};
        json_parse parse = {
            .scan = self, .paths = &owner->paths, .cells = cells, .container_cell = PATH_NO_CELL};
        const uint8_t *last = json_parse_line(&parse, value);
        span line = span_between(start, (last ? last : find_byte(start, self->end - 1, '\n')) + 1);
        row *found = &batch->rows[batch->count];
        if (line.bytes > owner->options.record_limit_bytes)
            return scanner_refuse_long(self, found, line, err);
        found->record = start;
        found->record_bytes = (uint32_t)line.bytes;

        if (last && parse.has_escapes) {
            bool fits;
            TRY(scanner_fit_shadow(self, batch, last, &fits, err));
            if (!fits)
                break;
            for (size_t i = 0; i < stride; i++)
                cells[i] = json_unescape(cells[i], self->shadow.data + (cells[i].data - batch->start));
        }
        self->cursor += line.bytes;
        self->lines++;
        if (!last || parse.container)
            return refuse_line(&parse, line, err);
        if (owner->paths.has_twins)
            path_tree_copy_twins(&owner->paths, cells);
        batch->count++;
    }
    return STATUS_OK;
}

static const reading_methods READING = {
    .prepare = format_prepare_paths,
    .open = open_jsonl,
    .cutting = &LINE_CUTTING,
    .scan = scan_jsonl,
    .lines_before = scanner_count_lines,
    .unescapes = true,
    .check_room = json_check_room,
};

const struct format_traits KIND_JSONL = {
    .name = "jsonl",
    .title = "JSON Lines",
    .place_word = "line",
    .written_as = &KIND_JSONL,
    .keyless = KEYLESS_REFUSED,
    .has_line_ends = true,
    .can_divide = true,
    .can_resume = true,
    .can_reject = true,
    .can_rekey = true,
    .reads_stored_bytes = true,
    .uses = USES_ENCODING,
    .reading = &READING,
    .writing = &JSON_WRITING,
};
