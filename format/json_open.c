#include "format/json_open.h"

#include "format/json_cut.h"
#include "format/json_layout.h"
#include "key/ascii.h"

/* A first line that starts an array and is longer than this is taken for the only one. */
constexpr size_t TELLING_LINE_BYTES = MIB;
/* How much of a first line is examined to tell JSON from a table. */
constexpr size_t RECOGNISED_BYTES = 4 * KIB;

/* The start of an input. */
typedef struct json_top {
    head_reader head;
    size_t bom, first; /* `first` is the first byte that is no white space. */
    int first_byte;    /* Or -1 if there is none. */
} json_top;

static int byte_at(const head_reader *head, size_t at)
{
    return at < head->ahead.bytes ? head->ahead.data[at] : -1;
}

static status read_top(const format *self, const format_input *input, json_top *top, error *err)
{
    top->head = (head_reader){.options = &self->options, .source = input->source, .terminator = '\n'};
    TRY(head_bom(&top->head, &top->bom, err));
    top->first = top->bom;
    TRY(json_head_skip_space(&top->head, &top->first, err));
    top->first_byte = byte_at(&top->head, top->first);
    return STATUS_OK;
}

/* Finds the LF of the first line, or the end of the input, within `most_bytes`; else gives that limit. */
static status find_line_end(json_top *top, size_t most_bytes, size_t *end, error *err)
{
    head_reader *head = &top->head;
    size_t limit = top->first + most_bytes;
    for (*end = top->first; *end < limit;) {
        TRY(head_need(head, *end + 1, err));
        if (byte_at(head, *end) == '\n' || *end == head->ahead.bytes)
            break;
        const uint8_t *data = head->ahead.data;
        *end = (size_t)(find_byte(data + *end, data + size_min(head->ahead.bytes, limit), '\n') - data);
    }
    return STATUS_OK;
}

static bool is_word_byte(uint8_t byte)
{
    return ascii_is_digit(byte) || (ascii_lower(byte) >= 'a' && ascii_lower(byte) <= 'z') || byte == '+' ||
           byte == '-' || byte == '.';
}

static bool may_be_scalar(span word)
{
    static const char *const LITERALS[] = {"true", "false", "null", "NaN", "Infinity"};
    for (size_t i = 0; i < COUNT_OF(LITERALS); i++) {
        if (span_equal(word, span_of_text(LITERALS[i])))
            return true;
    }
    return ascii_is_digit(word.data[0]) || word.data[0] == '-';
}

/* Whether the rest of a line behind its first bracket has only JSON's tokens, and nothing behind the match of
 * that bracket. */
static bool has_json_tokens(span rest, bool *is_closed)
{
    cutter position = {};
    for (size_t at = 0; at < rest.bytes; at++) {
        uint8_t byte = rest.data[at];
        if (!position.state && byte > ' ') {
            size_t end = at;
            while (end < rest.bytes && is_word_byte(rest.data[end]))
                end++;
            bool is_token = end > at ? end == rest.bytes || may_be_scalar((span){rest.data + at, end - at})
                                     : strchr("[]{},:\"", byte) != nullptr;
            if (!is_token || position.depth < 0)
                return false;
            at = size_max(at + 1, end) - 1;
        }
        json_step(&position, byte);
    }
    *is_closed = position.depth < 0;
    return true;
}

status json_recognise(const format *self, const format_input *input, bool *is_json, error *err)
{
    json_top top;
    size_t end;
    bool is_closed;
    *is_json = false;
    TRY(read_top(self, input, &top, err));
    if (top.first_byte != '[' && top.first_byte != '{')
        return STATUS_OK;
    TRY(find_line_end(&top, RECOGNISED_BYTES, &end, err));
    *is_json = has_json_tokens(head_span(&top.head, top.first + 1, end), &is_closed);
    if (!*is_json || !is_closed || top.first_byte == '{')
        return STATUS_OK;
    /* A line such as [2024] may be the title of a table. */
    TRY(json_head_skip_space(&top.head, &end, err));
    int next = byte_at(&top.head, end);
    *is_json = next < 0 || next == '[' || next == '{';
    return STATUS_OK;
}

static bool has_index_key(const format *self)
{
    for (size_t i = 0; i < self->options.field_count; i++) {
        if (ascii_is_digit((uint8_t)self->options.fields[i].name[0]))
            return true;
    }
    return false;
}

static bool leaves_array_open(span rest_of_line)
{
    cutter position = {};
    for (size_t at = 0; at < rest_of_line.bytes && position.depth >= 0; at++)
        json_step(&position, rest_of_line.data[at]);
    return position.depth >= 0;
}

/* Lines may be arrays too. One array shows by a first line that leaves it open, or by being alone. */
static status find_array(const format *self, json_top *top, bool expects_lines, bool *is_array, error *err)
{
    *is_array = top->first_byte == '[';
    if (!*is_array)
        return STATUS_OK;
    size_t end;
    TRY(find_line_end(top, TELLING_LINE_BYTES, &end, err));
    size_t next = end;
    TRY(json_head_skip_space(&top->head, &next, err));
    if (byte_at(&top->head, end) != '\n' || byte_at(&top->head, next) < 0)
        *is_array = !expects_lines || !has_index_key(self);
    else
        *is_array = leaves_array_open(head_span(&top->head, top->first + 1, end));
    return STATUS_OK;
}

static status open_lines(format *self, json_top *top, format_input *input, error *err)
{
    size_t end;
    TRY(head_line(&top->head, top->first, &end, err));
    if (self->settled)
        head_copy_line_end(span_of_text(self->line_end), '\n', input);
    head_copy_line_end(head_span(&top->head, top->bom, end), '\n', input);
    if (!self->settled)
        format_settle(self, input, top->bom != 0);
    return head_finish(&top->head, top->bom, input, err);
}

status json_open(format *self, size_t, const char *path, bool, format_input *input, error *err)
{
    json_top top;
    TRY(format_open_source(self, path, input, err));
    TRY(read_top(self, input, &top, err));
    if (top.first_byte < 0)
        return head_finish(&top.head, top.first, input, err);

    bool expects_array = self->options.kind == &KIND_JSON, is_array;
    bool may_change = !self->settled && (self->options.is_guess || expects_array);
    TRY(find_array(self, &top, !expects_array && !may_change, &is_array, err));
    if (is_array != expects_array && !may_change)
        return error_set(err, STATUS_BAD_INPUT, "%s: this is %s; %s", source_name(input->source),
                         is_array ? "one JSON array, not JSON Lines" : "not one JSON array",
                         self->settled ? "inputs must be all arrays or all lines, which jq -c '.[]' makes of "
                                         "an array"
                                       : "give --format json to sort its elements");
    if (is_array != expects_array)
        TRY(format_become(self, is_array ? &KIND_JSON : &KIND_JSONL, err));
    return is_array ? json_open_array(self, path, &top.head, top.bom, top.first, input, err)
                    : open_lines(self, &top, input, err);
}
