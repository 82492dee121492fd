/* Reading the top of an input without taking it. Places are offsets, since a further peek may move the bytes.
 */
#ifndef FORMAT_HEAD_H
#define FORMAT_HEAD_H

#include "format/format.h"

typedef struct head_reader {
    const format_options *options;
    source *source;
    span ahead;
    bool ended;
    uint8_t terminator;
} head_reader;

/* Makes `ahead` hold `bytes`, or all that there is. An endless stream is not waited on for more than that. */
status head_need(head_reader *self, size_t bytes, error *err);
/* The size of the BOM at the start, or 0. */
status head_bom(head_reader *self, size_t *bytes, error *err);
/* The end of the line that starts at `at`, which is `at` itself at the end of the input. */
status head_line(head_reader *self, size_t at, size_t *end, error *err);
/* Moves `at` past the lines that --keep-header and --keep-comments hold, if it has not passed them yet. */
status head_pass_kept(head_reader *self, size_t *at, error *err);
/* Whether the line at `at` starts with a prefix of --keep-comments, or of the convention's header. */
status head_is_comment(head_reader *self, size_t at, bool *is_comment, error *err);
uint64_t head_lines_before(const head_reader *self, size_t at);
/* Gives the input the line end that `line` has, if it has one. */
void head_copy_line_end(span line, uint8_t terminator, format_input *input);
/* Takes the first `bytes` off the input. `ahead` is then no longer valid. */
status head_finish(head_reader *self, size_t bytes, format_input *input, error *err);

static inline span head_span(const head_reader *self, size_t start, size_t end)
{
    return start == end ? span_of_text("") : (span){self->ahead.data + start, end - start};
}

/* A record less its terminator, and less the CR before an LF. */
static inline span line_body(span line, uint8_t terminator)
{
    if (line.bytes && line.data[line.bytes - 1] == terminator) {
        line.bytes--;
        line.bytes -= terminator == '\n' && line.bytes && line.data[line.bytes - 1] == '\r';
    }
    return line;
}

/* Lines that stay on top: all of the first input's, then those of later inputs that the first one lacks. */
typedef struct kept_lines {
    buffer first, later;
    buffer index; /* The spans of the first input's lines, sorted. */
} kept_lines;

status kept_lines_add(kept_lines *self, bool is_first, const head_reader *head, span lines,
                      const format_input *input, error *err);
void kept_lines_write(const kept_lines *self, buffer *to);
size_t kept_lines_bytes(const kept_lines *self);
void kept_lines_free(kept_lines *self);

#endif
