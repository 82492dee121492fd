#include "format/json_layout.h"

#include "format/json_cut.h"

#include <stdlib.h>

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static size_t before_space(span text, size_t at)
{
    while (at && is_space(text.data[at - 1]))
        at--;
    return at;
}

status json_head_skip_space(head_reader *head, size_t *at, error *err)
{
    for (;; ++*at) {
        TRY(head_need(head, *at + 1, err));
        if (*at >= head->ahead.bytes || *at > head->options->record_limit_bytes ||
            !is_space(head->ahead.data[*at]))
            return STATUS_OK;
    }
}

/* Leaves the gap as it was if the two do not fit. */
static void set_gap(json_gap *gap, span first, span second)
{
    if (first.bytes + second.bytes > JSON_GAP_BYTES)
        return;
    memcpy(mempcpy(gap->text, first.data, first.bytes), second.data, second.bytes);
    gap->bytes = first.bytes + second.bytes;
}

void json_layout_close(json_layout *self, span closing)
{
    if (self->awaits_closing)
        set_gap(&self->closing, closing, span_of_text(""));
}

/* The layout that the opening suggests, for whatever the input does not show. */
static void guess_layout(json_layout *self, span opening, span indent)
{
    *self = (json_layout){.opening = {1, "["}, .separator = {1, ","}};
    set_gap(&self->opening, opening, span_of_text(""));
    set_gap(&self->separator, span_of_text(","), indent);
    const char *closing = memchr(indent.data, '\r', indent.bytes)   ? "\r\n]\r\n"
                          : memchr(indent.data, '\n', indent.bytes) ? "\n]\n"
                                                                    : "]\n";
    set_gap(&self->closing, span_of_text(closing), span_of_text(""));
}

/* Copies what follows the element at `at`, if another one does. */
static status read_separator(json_layout *self, head_reader *head, size_t at, error *err)
{
    for (cutter position = {};; at++) {
        if (at >= head->ahead.bytes)
            TRY(head_need(head, at + 1, err));
        if (at >= head->ahead.bytes || at > head->options->record_limit_bytes || position.depth < 0)
            return STATUS_OK;
        if (json_step(&position, head->ahead.data[at]))
            break;
    }
    size_t start = before_space(head->ahead, at), end = at + 1;
    TRY(json_head_skip_space(head, &end, err));
    set_gap(&self->separator, head_span(head, start, end), span_of_text(""));
    return STATUS_OK;
}

/* A job that resumes from a checkpoint may never scan the end of the file, so it is read ahead if it can be.
 */
static status read_closing(const format *owner, const char *path, const source *input, error *err)
{
    uint64_t size = source_size(input);
    if (!source_can_reopen(input) || size == SOURCE_SIZE_UNKNOWN)
        return STATUS_OK;
    SCOPED(source) *again = nullptr;
    span tail;
    size_t bytes = size_min(size, JSON_GAP_BYTES + 1);
    TRY(source_open(path, &owner->options.source, &again, err));
    TRY(source_skip(again, size - bytes, err));
    TRY(source_peek(again, bytes, &tail, err));
    size_t behind = before_space(tail, tail.bytes);
    if (behind && tail.data[behind - 1] == ']')
        set_gap(&owner->layout->closing,
                span_between(tail.data + before_space(tail, behind - 1), tail.data + tail.bytes),
                span_of_text(""));
    return STATUS_OK;
}

/* An empty array is all head. Gives its end, or 0 if there is more to scan. */
static status find_empty_end(head_reader *head, size_t first, size_t *end, error *err)
{
    *end = 0;
    if (first >= head->ahead.bytes || head->ahead.data[first] != ']')
        return STATUS_OK;
    size_t at = first + 1;
    TRY(json_head_skip_space(head, &at, err));
    *end = at >= head->ahead.bytes ? at : 0;
    return STATUS_OK;
}

status json_open_array(format *self, const char *path, head_reader *head, size_t bom, size_t bracket,
                       format_input *input, error *err)
{
    size_t first = bracket + 1, empty_end;
    TRY(json_head_skip_space(head, &first, err));
    TRY(find_empty_end(head, first, &empty_end, err));
    input->line_end[0] = JSON_END_MARK;
    input->line_end_bytes = 1;
    input->marks_end = !empty_end;
    if (self->settled)
        return head_finish(head, size_max(first, empty_end), input, err);

    if (!self->layout)
        self->layout = malloc(sizeof *self->layout);
    if (!self->layout)
        return error_no_memory(err);
    guess_layout(self->layout, head_span(head, bom, first), head_span(head, bracket + 1, first));
    if (empty_end) {
        set_gap(&self->layout->closing, head_span(head, first, empty_end), span_of_text(""));
    } else {
        TRY(read_separator(self->layout, head, first, err));
        TRY(read_closing(self, path, input->source, err));
        /* A scanner does not know which input its block is from. */
        self->layout->awaits_closing = self->options.path_count <= 1;
    }
    format_settle(self, input, bom != 0);
    return head_finish(head, size_max(first, empty_end), input, err);
}
