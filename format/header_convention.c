/* The header of a table that follows a convention. Its columns are named by a header row if it has one, else
 * by the line that lists them, else by the convention itself. */
#include "format/convention.h"
#include "format/header_search.h"
#include "key/ascii.h"

typedef struct top_lines {
    extent last, columns; /* The last header line, and the one that lists the columns. */
    size_t end;
    extent first_record;
} top_lines;

static status read_top_lines(header_search *self, size_t at, top_lines *top, error *err)
{
    const convention *usual = self->head.options->convention;
    *top = (top_lines){.end = at};
    for (uint64_t number = 0;; number++) {
        extent line = {at, at};
        bool is_kept;
        TRY(head_is_comment(&self->head, at, &is_kept, err));
        TRY(head_line(&self->head, at, &line.end, err));
        span body = body_of(self, line);
        if (line.end == at || (body.bytes && !is_kept && number >= self->head.options->keep_header_lines)) {
            top->first_record = convention_starts_footer(usual, body) ? (extent){at, at} : line;
            return STATUS_OK;
        }
        at = line.end;
        if (!body.bytes)
            continue;
        top->last = line;
        top->end = at;
        if (usual->columns_mark && span_starts_with(body, usual->columns_mark))
            top->columns = (extent){line.start + strlen(usual->columns_mark), line.end};
    }
}

/* Writes up to `most` of the words as a header. */
static void imply_names(header_search *self, span words, size_t most)
{
    for (size_t count = 0; (words = ascii_trim(words)).bytes && count < most; count++) {
        if (count)
            buffer_append_byte(&self->implied_names, self->delimiters[0]);
        for (; words.bytes && !ascii_is_space(words.data[0]); words = (span){words.data + 1, words.bytes - 1})
            buffer_append_byte(&self->implied_names, words.data[0]);
    }
}

/* Every record has a position, so a line of several fields and no number is a header row. */
static status is_header_row(header_search *self, extent line, size_t least_width, bool *is_header, error *err)
{
    TRY(split(self, line, self->delimiters[0], err));
    const span *values = BUFFER_ITEMS(&self->values, const span);
    size_t width = BUFFER_COUNT(&self->values, span);
    /* Samples may be named by numbers. */
    *is_header = width >= size_max(least_width, 2) &&
                 (!typed_value(self) || span_equal(values[0], span_of_text("#CHROM")));
    return STATUS_OK;
}

/* BED may be separated by spaces. Its second field is a position, which tells a record from a title. */
static status try_spaces(header_search *self, extent record, error *err)
{
    TRY(split(self, record, ' ', err));
    const span *values = BUFFER_ITEMS(&self->values, const span);
    if (BUFFER_COUNT(&self->values, span) > 2 && value_is_typed(values[1]) && value_is_typed(values[2]))
        choose_delimiter(self, ' ');
    return STATUS_OK;
}

status header_by_convention(header_search *self, size_t *at, extent *record, bool *has_header, bool *is_found,
                            error *err)
{
    const format_options *options = self->head.options;
    top_lines top;
    TRY(read_top_lines(self, *at, &top, err));
    span first = body_of(self, top.first_record);
    if (!self->owner->settled && options->delimiter == DELIMITER_UNSET &&
        !memchr(first.data, '\t', first.bytes) && memchr(first.data, ' ', first.bytes))
        TRY(try_spaces(self, top.first_record, err));
    TRY(split(self, top.first_record, self->delimiters[0], err));
    size_t width = first.bytes ? BUFFER_COUNT(&self->values, span) : 0;

    *has_header = false;
    *record = top.last;
    if (options->header != HEADER_ABSENT && !top.columns.end) {
        bool starts_bare = first.bytes && !typed_value(self);
        if (!starts_bare && !span_starts_with(body_of(self, top.last), "@"))
            TRY(is_header_row(self, top.last, width, has_header, err));
        if (!*has_header && first.bytes &&
            ((starts_bare && options->header == HEADER_AUTO && width > 1) ||
             options->header == HEADER_PRESENT)) {
            *record = top.first_record;
            *has_header = true;
        }
    }
    if (*has_header) {
        TRY(split(self, *record, self->delimiters[0], err));
        *is_found = !missing_key(self);
        return STATUS_OK;
    }
    /* A title may stand above a header row. */
    if (width == 1 && options->header != HEADER_ABSENT)
        return STATUS_OK;
    *is_found = true;
    *record = top.first_record;
    *at = top.end;
    imply_names(self,
                top.columns.end ? text_of(self, top.columns) : span_of_text(options->convention->columns),
                width ? width : SIZE_MAX);
    return buffer_status(&self->implied_names, err);
}
