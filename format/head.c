/* Peeks grow by doubling and every walk goes on from where it stopped, so reading a head is linear. */
#include "format/head.h"

#include "base/show.h"
#include "format/convention.h"
#include "format/state.h"

#include <stdlib.h>

constexpr size_t FIRST_PEEK_BYTES = 4 * KIB;

static status refuse_long_head(const head_reader *self, error *err)
{
    return error_set(err, STATUS_BAD_INPUT,
                     "%s: the first record, with what stands above it, is longer than the limit of %s; check "
                     "the format and look for a quote that is never closed, or raise --memory",
                     source_name(self->source), show_size(self->options->record_limit_bytes).text);
}

status head_need(head_reader *self, size_t bytes, error *err)
{
    if (self->ended || bytes <= self->ahead.bytes)
        return STATUS_OK;
    if (!self->options->source.eager) {
        size_t doubled = size_max(2 * self->ahead.bytes, FIRST_PEEK_BYTES);
        bytes = size_max(bytes, size_min(doubled, self->options->record_limit_bytes + MIB));
    }
    TRY(source_peek(self->source, bytes, &self->ahead, err));
    self->ended = self->ahead.bytes < bytes;
    return STATUS_OK;
}

/* Looks one byte further at a time, since a stream's first line may be shorter than the prefix. */
static status starts_with(head_reader *self, size_t at, const char *prefix, bool *matches, error *err)
{
    *matches = true;
    for (; *prefix && *matches; prefix++, at++) {
        TRY(head_need(self, at + 1, err));
        *matches = at < self->ahead.bytes && self->ahead.data[at] == (uint8_t)*prefix;
    }
    return STATUS_OK;
}

status head_bom(head_reader *self, size_t *bytes, error *err)
{
    bool matches;
    TRY(starts_with(self, 0, UTF8_BOM, &matches, err));
    *bytes = matches ? BOM_BYTES : 0;
    return STATUS_OK;
}

status head_line(head_reader *self, size_t at, size_t *end, error *err)
{
    for (bool found = false; !found;) {
        TRY(head_need(self, at + 1, err));
        if (at >= self->ahead.bytes)
            break;
        const uint8_t *hit = memchr(self->ahead.data + at, self->terminator, self->ahead.bytes - at);
        found = hit != nullptr;
        at = found ? (size_t)(hit - self->ahead.data) + 1 : self->ahead.bytes;
        if (at > self->options->record_limit_bytes)
            return refuse_long_head(self, err);
    }
    *end = at;
    return STATUS_OK;
}

static status starts_with_any(head_reader *self, size_t at, const char *const *prefixes, bool *matches,
                              error *err)
{
    for (; *prefixes && !*matches; prefixes++)
        TRY(starts_with(self, at, *prefixes, matches, err));
    return STATUS_OK;
}

status head_is_comment(head_reader *self, size_t at, bool *is_comment, error *err)
{
    const convention *usual = self->options->convention;
    *is_comment = false;
    TRY(starts_with_any(self, at, self->options->keep_comments, is_comment, err));
    if (*is_comment || !usual)
        return STATUS_OK;
    bool is_footer = false;
    if (usual->footer_mark)
        TRY(starts_with(self, at, usual->footer_mark, &is_footer, err));
    return is_footer ? STATUS_OK : starts_with_any(self, at, usual->prefixes, is_comment, err);
}

uint64_t head_lines_before(const head_reader *self, size_t at)
{
    return count_byte(self->options->path, head_span(self, 0, at), self->terminator);
}

status head_pass_kept(head_reader *self, size_t *at, error *err)
{
    for (uint64_t line = head_lines_before(self, *at);; line++) {
        bool is_kept = line < self->options->keep_header_lines;
        if (!is_kept)
            TRY(head_is_comment(self, *at, &is_kept, err));
        size_t end = *at;
        if (is_kept)
            TRY(head_line(self, *at, &end, err));
        if (end == *at)
            return STATUS_OK;
        *at = end;
    }
}

void head_copy_line_end(span line, uint8_t terminator, format_input *input)
{
    size_t bytes = line.bytes - line_body(line, terminator).bytes;
    if (bytes) {
        memset(input->line_end, 0, sizeof input->line_end);
        memcpy(input->line_end, line.data + line.bytes - bytes, bytes);
        input->line_end_bytes = bytes;
    }
}

status head_finish(head_reader *self, size_t bytes, format_input *input, error *err)
{
    input->lines_above = head_lines_before(self, bytes);
    return bytes ? source_skip(self->source, bytes, err) : STATUS_OK;
}

static int compare_lines(const void *left, const void *right)
{
    const span *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? -1 : 1;
    return memcmp(a->data, b->data, a->bytes);
}

static span take_line(span *lines, uint8_t terminator)
{
    const uint8_t *end = lines->data + lines->bytes, *last = find_byte(lines->data, end, terminator);
    span line = span_between(lines->data, last + (last < end));
    *lines = span_between(line.data + line.bytes, end);
    return line;
}

static void append_ended(buffer *to, span lines, uint8_t terminator, const format_input *input)
{
    buffer_append(to, lines.data, lines.bytes);
    if (lines.data[lines.bytes - 1] != terminator)
        buffer_append(to, input->line_end, input->line_end_bytes);
}

static status index_first_lines(kept_lines *self, const head_reader *head, error *err)
{
    uint8_t terminator = head->terminator;
    for (span rest = buffer_span(&self->first); rest.bytes;) {
        span body = line_body(take_line(&rest, terminator), terminator);
        buffer_append(&self->index, &body, sizeof body);
        if (self->index.bytes > head->options->record_limit_bytes)
            return refuse_long_head(head, err);
    }
    TRY(buffer_status(&self->index, err));
    qsort(self->index.data, BUFFER_COUNT(&self->index, span), sizeof(span), compare_lines);
    return STATUS_OK;
}

status kept_lines_add(kept_lines *self, bool is_first, const head_reader *head, span lines,
                      const format_input *input, error *err)
{
    if (!lines.bytes)
        return STATUS_OK;
    if (is_first) {
        append_ended(&self->first, lines, head->terminator, input);
        return buffer_status(&self->first, err);
    }
    if (self->first.bytes && !self->index.bytes)
        TRY(index_first_lines(self, head, err));
    size_t count = BUFFER_COUNT(&self->index, span);
    while (lines.bytes) {
        span line = take_line(&lines, head->terminator), body = line_body(line, head->terminator);
        if (!count || !bsearch(&body, self->index.data, count, sizeof(span), compare_lines))
            append_ended(&self->later, line, head->terminator, input);
    }
    if (self->first.bytes + self->later.bytes > head->options->record_limit_bytes)
        return refuse_long_head(head, err);
    return buffer_status(&self->later, err);
}

void kept_lines_write(const kept_lines *self, buffer *to)
{
    buffer_append(to, self->first.data, self->first.bytes);
    buffer_append(to, self->later.data, self->later.bytes);
}

size_t kept_lines_bytes(const kept_lines *self)
{
    return self->first.bytes + self->later.bytes + self->index.bytes;
}

void kept_lines_free(kept_lines *self)
{
    buffer_free(&self->first);
    buffer_free(&self->later);
    buffer_free(&self->index);
}
