#include "format/footer.h"

#include "base/show.h"
#include "format/convention.h"
#include "format/state.h"

#include <stdlib.h>

constexpr size_t FIRST_LOOK_BYTES = 4 * KIB;
constexpr size_t STREAM_STEP_BYTES = 256 * KIB;

/* The search for one input's footer. */
typedef struct footer_search {
    footers *owner;
    input_footer *found;
    uint8_t terminator;
    format_input input;
    size_t free_bytes; /* Of a stream: those ahead that are known to be records. */
    size_t held_bytes; /* And those behind them that have been looked at. */
    bool has_ended;
} footer_search;

status footers_prepare(footers *self, const format_options *options, error *err)
{
    self->options = options;
    self->mark =
        options->convention && !options->keep_footer_lines ? options->convention->footer_mark : nullptr;
    if (!self->mark && !options->keep_footer_lines)
        return STATUS_OK;
    self->input_count = size_max(options->path_count, 1);
    self->inputs = calloc(self->input_count, sizeof *self->inputs);
    return self->inputs ? STATUS_OK : error_no_memory(err);
}

void footers_free(footers *self)
{
    for (size_t i = 0; self->inputs && i < self->input_count; i++)
        buffer_free(&self->inputs[i].text);
    free(self->inputs);
}

/* The start of the line that has the mark, or the end. `text` starts at a line. */
static size_t find_mark(const footer_search *self, span text)
{
    const char *mark = self->owner->mark;
    const uint8_t *end = text.data + text.bytes;
    for (const uint8_t *at = text.data; at < end && (at = memmem(at, (size_t)(end - at), mark, strlen(mark)));
         at++) {
        if (at == text.data || at[-1] == self->terminator)
            return (size_t)(at - text.data);
    }
    return text.bytes;
}

/* Where the footer starts if the input ends with `text`. In a table, blank lines at the end are not counted.
 */
static size_t find_start(const footer_search *self, span text)
{
    const format_options *options = self->owner->options;
    if (self->owner->mark)
        return find_mark(self, text);
    size_t at = text.bytes;
    while (options->kind->uses & USES_HEADER && at &&
           (text.data[at - 1] == '\n' || text.data[at - 1] == '\r'))
        at--;
    for (uint64_t line = 0; line < options->keep_footer_lines && at; line++)
        at = behind_last(text.data, 0, at - 1, self->terminator);
    return at;
}

static status refuse_long_footer(const footer_search *self, error *err)
{
    const char *mark = self->owner->mark;
    return error_set(
        err, STATUS_BAD_INPUT,
        "%s: the lines that %s holds at the bottom are longer than the limit of %s; raise --memory",
        source_name(self->input.source), mark ? mark : "--keep-footer",
        show_size(self->owner->options->record_limit_bytes).text);
}

static status keep(footer_search *self, span text, error *err)
{
    input_footer *found = self->found;
    if (found->is_known)
        return STATUS_OK;
    self->owner->kept_bytes += text.bytes;
    if (self->owner->kept_bytes > self->owner->options->record_limit_bytes)
        return refuse_long_footer(self, err);
    buffer_append(&found->text, text.data, text.bytes);
    if (text.bytes && text.data[text.bytes - 1] != self->terminator)
        buffer_append(&found->text, self->input.line_end, self->input.line_end_bytes);
    found->is_known = true;
    return buffer_status(&found->text, err);
}

/* Looks further and further back from the end. */
static status hold_back_by_position(footer_search *self, format_input *input, error *err)
{
    source *from = input->source;
    const uint64_t first = source_position(from), size = source_size(from);
    const size_t most_bytes = self->owner->options->record_limit_bytes + FIRST_LOOK_BYTES;
    for (size_t look_bytes = FIRST_LOOK_BYTES;; look_bytes = size_min(4 * look_bytes, most_bytes)) {
        uint64_t start = size - size_min(look_bytes, size - first);
        span text;
        source_narrow(from, start, size);
        TRY(source_peek(from, size - start, &text, err));
        size_t at = find_start(self, text);
        /* Records have tabs, and what follows a mark has none. */
        bool is_sure = at && (!self->owner->mark || at < text.bytes || memchr(text.data, '\t', text.bytes));
        if (is_sure || start == first) {
            input->footer_bytes = text.bytes - at;
            TRY(keep(self, input->footer_bytes ? (span){text.data + at, input->footer_bytes} : (span){},
                     err));
            source_narrow(from, first, size - input->footer_bytes);
            return STATUS_OK;
        }
        if (look_bytes == most_bytes)
            return refuse_long_footer(self, err);
    }
}

/* Reads on until some bytes are free, or the stream has ended. */
static status look_further(footer_search *self, error *err)
{
    const format_options *options = self->owner->options;
    while (!self->free_bytes && !self->has_ended) {
        if (self->held_bytes > options->record_limit_bytes)
            return refuse_long_footer(self, err);
        size_t step = options->source.eager ? 1 : size_max(STREAM_STEP_BYTES, self->held_bytes / 4);
        span text;
        TRY(source_peek(self->input.source, self->held_bytes + step, &text, err));
        self->has_ended = text.bytes < self->held_bytes + step;
        self->free_bytes = find_start(self, text);
        /* A line that is not whole may yet become the mark. */
        if (!self->has_ended)
            self->free_bytes = behind_last(text.data, 0, self->free_bytes, self->terminator);
        self->held_bytes = text.bytes - self->free_bytes;
        if (self->has_ended)
            TRY(keep(self,
                     self->held_bytes ? (span){text.data + self->free_bytes, self->held_bytes} : (span){},
                     err));
    }
    return STATUS_OK;
}

/* With null `data`, the records are dropped. */
static status read_records(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    footer_search *self = context;
    TRY(look_further(self, err));
    *got = size_min(capacity, self->free_bytes);
    if (!*got) {
        /* Sampling may leave many small inputs open. */
        source_destroy(self->input.source);
        self->input.source = nullptr;
        return STATUS_OK;
    }
    span text;
    TRY(source_peek(self->input.source, *got, &text, err));
    if (data)
        memcpy(data, text.data, *got);
    self->free_bytes -= *got;
    return source_skip(self->input.source, *got, err);
}

static void close_records(void *context)
{
    footer_search *self = context;
    source_destroy(self->input.source);
    free(self);
}

/* A job that may not reach the stream's end reads it once beforehand. */
static status find_beforehand(footer_search search, const char *path, error *err)
{
    source *first = search.input.source;
    if (!source_can_reopen(first))
        return error_set(err, STATUS_USAGE,
                         "%s can be read only once, so its footer cannot be kept over ranks or with "
                         "--checkpoint; save it to a file",
                         source_name(first));
    TRY(source_open(path, &search.owner->options->source, &search.input.source, err));
    status result = source_skip(search.input.source, source_position(first), err);
    for (size_t got = 1; got && result == STATUS_OK;)
        result = read_records(&search, nullptr, SIZE_MAX, &got, err);
    source_destroy(search.input.source);
    return result;
}

status footers_hold_back(footers *self, size_t index, const char *path, uint8_t terminator,
                         format_input *input, error *err)
{
    if (index >= self->input_count)
        return STATUS_OK;
    const format_options *options = self->options;
    footer_search search = {
        .owner = self, .found = &self->inputs[index], .terminator = terminator, .input = *input};
    if (source_size(input->source) != SOURCE_SIZE_UNKNOWN)
        return hold_back_by_position(&search, input, err);
    self->has_streams = true;
    if ((options->is_over_ranks || options->may_resume) && !search.found->is_known)
        TRY(find_beforehand(search, path, err));
    footer_search *lasting = malloc(sizeof *lasting);
    if (!lasting)
        return error_no_memory(err);
    *lasting = search;
    input->source = nullptr;
    return source_open_producer(source_name(search.input.source),
                                (source_producer){lasting, read_records, close_records}, &options->source,
                                &input->source, err);
}

void footers_write(const footers *self, buffer *to)
{
    bool has_mark = false;
    for (size_t i = 0; i < self->input_count; i++) {
        span text = buffer_span(&self->inputs[i].text);
        if (!text.bytes)
            continue;
        /* One mark serves for all. */
        const uint8_t *end = text.data + text.bytes;
        const uint8_t *start = has_mark ? find_byte(text.data, end - 1, end[-1]) + 1 : text.data;
        buffer_append(to, start, (size_t)(end - start));
        has_mark = self->mark != nullptr;
    }
}

size_t footers_reserved_bytes(const footers *self)
{
    /* A footer is copied to be written. A stream's size is not known yet, nor its decoder to the job. */
    return self->has_streams ? 2 * self->options->record_limit_bytes : 2 * self->kept_bytes;
}
