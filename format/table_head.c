/* Opening a table. The first input that is not empty settles line ends, delimiter and columns; later ones are
 * read the same way and then held to it. */
#include "base/show.h"
#include "format/convention.h"
#include "format/header_search.h"

/* Files whose lines end in CR may still have an LF inside a quoted cell. */
static status find_terminator(header_search *self, error *err)
{
    head_reader *head = &self->head;
    bool has_cr = false, inside = false;
    for (size_t at = 0; at < MIB; at++) {
        TRY(head_need(head, at + 1, err));
        if (at == head->ahead.bytes)
            break;
        uint8_t byte = head->ahead.data[at];
        if (byte == '\n' && !(inside && has_cr)) {
            head->terminator = '\n';
            return STATUS_OK;
        }
        inside ^= byte == '"' && self->quotes;
        has_cr |= byte == '\r' && !inside;
    }
    if (has_cr)
        head->terminator = '\r';
    return STATUS_OK;
}

static status check_header_quotes(const header_search *self, extent header, error *err)
{
    field_walk walk = field_walk_start(dialect_of(self, self->delimiters[0]), text_of(self, header));
    while (!walk.done) {
        span field = field_walk_next(&walk);
        if (walk.fault == FIELD_NEVER_CLOSED)
            return error_set(err, STATUS_BAD_INPUT, "the header's %s opens a quote that is never closed",
                             show_value(field).text);
    }
    return STATUS_OK;
}

static status check_same_columns(const header_search *self, bool has_header, error *err)
{
    const format *owner = self->owner;
    if (self->head.terminator != owner->dialect.terminator)
        return error_set(
            err, STATUS_BAD_INPUT,
            "of this input and the first, only one ends its lines in CR alone; convert one of them");
    size_t count = BUFFER_COUNT(&self->values, span);
    bool same = count == owner->column_count || owner->any_width;
    for (size_t i = 0; same && has_header && i < count; i++)
        same = column_names_resemble(BUFFER_ITEMS(&self->values, span)[i], format_column_name(owner, i));
    if (same)
        return STATUS_OK;
    if (!has_header)
        return error_set(err, STATUS_BAD_INPUT,
                         "inputs must have the same columns, but this has %zu and the first %zu", count,
                         owner->column_count);
    error_word(err, STATUS_BAD_INPUT, "inputs must have the same columns, but this has ");
    column_list(&self->values, err);
    error_append(err, " and the first has ");
    column_list(&owner->names, err);
    return STATUS_BAD_INPUT;
}

/* Settles the format by its first record, or holds a later input to it. */
static status agree_on_columns(header_search *self, extent record, bool has_header, bool is_blank, error *err)
{
    format *owner = self->owner;
    bool exists = record.end > record.start;
    if (has_header)
        TRY(check_header_quotes(self, record, err));
    TRY(split(self, record, self->delimiters[0], err));
    size_t width = BUFFER_COUNT(&self->values, span);
    span implied = buffer_span(&self->implied_names);
    if (owner->settled && exists)
        TRY(check_same_columns(self, has_header, err));
    if (owner->settled && implied.bytes && owner->options.convention->columns_mark) {
        TRY(split_text(self, implied, self->delimiters[0], err));
        return check_same_columns(self, true, err);
    }
    if (owner->settled)
        return STATUS_OK;
    owner->dialect = dialect_of(self, self->delimiters[0]);
    owner->any_width = !exists || (owner->options.convention && owner->options.convention->is_ragged);
    owner->header_line = has_header ? head_lines_before(&self->head, record.start) + 1 : 0;
    owner->keeps_blank_rows = exists ? width == 1 : is_blank;
    if (owner->blank_path && owner->keeps_blank_rows && !has_header)
        return error_set(err, STATUS_USAGE,
                         "%s has only blank rows, which are nulls in a table of one column like this; give "
                         "it after this input",
                         owner->blank_path);
    owner->has_implied_names = implied.bytes != 0;
    return table_set_columns(owner, has_header ? text_of(self, record) : implied, width, err);
}

/* A stream cannot be looked into beforehand, so it counts as filled. */
static status is_filled(const format_options *options, const char *path, bool *filled, error *err)
{
    uint64_t stored_bytes = SOURCE_SIZE_UNKNOWN;
    if (strcmp(path, "-") != 0)
        TRY(source_probe(path, &stored_bytes, err));
    *filled = stored_bytes == SOURCE_SIZE_UNKNOWN;
    if (*filled)
        return STATUS_OK;
    SCOPED(source) *opened = nullptr;
    TRY(source_open(path, &options->source, &opened, err));
    head_reader head = {.options = options, .source = opened};
    size_t at;
    TRY(head_bom(&head, &at, err));
    for (; !*filled; at++) {
        TRY(head_need(&head, at + 1, err));
        if (at == head.ahead.bytes)
            break;
        *filled =
            at > options->record_limit_bytes || (head.ahead.data[at] != '\n' && head.ahead.data[at] != '\r');
    }
    return STATUS_OK;
}

/* Whether an input of only blank lines holds rows, the nulls of a single column. They show nothing of the
 * columns, so a later input that has more is left to settle the format. */
static status takes_blank_rows(format *self, size_t index, bool *takes, error *err)
{
    const format_options *options = &self->options;
    *takes = self->settled && self->keeps_blank_rows && !self->header_line;
    if (self->settled || self->blank_path)
        return STATUS_OK;
    bool filled = false;
    for (size_t later = index + 1; later < options->path_count && !filled; later++)
        TRY(is_filled(options, options->paths[later], &filled, err));
    self->blank_path = filled ? options->paths[index] : nullptr;
    *takes = !filled;
    return STATUS_OK;
}

static status read_head(header_search *self, size_t index, bool is_new, format_input *input, error *err)
{
    format *owner = self->owner;
    head_reader *head = &self->head;
    size_t bom;
    TRY(head_bom(head, &bom, err));
    TRY(find_terminator(self, err));
    TRY(head_need(head, bom + 1, err));
    if (head->ahead.bytes == bom)
        return head_finish(head, bom, input, err);
    size_t at = bom;
    extent record;
    bool has_header;
    TRY(header_search_run(self, &at, &record, &has_header, err));
    if (!owner->settled && self->quotes && record.end > record.start) {
        TRY(header_find_padding(self, record.start, err));
        /* With padding, a quote may hold a line end of the header. */
        if (has_header && self->padding == PADDING_SKIPPED) {
            at = bom;
            self->title_count = 0;
            TRY(header_search_run(self, &at, &record, &has_header, err));
        }
    }

    size_t end = has_header ? record.end : at;
    TRY(head_pass_kept(head, &end, err));
    bool is_blank = record.end == record.start && end == at && !(self->implied_names.bytes && at > bom);
    if (is_blank) {
        bool takes = false;
        if (record.end > at)
            TRY(takes_blank_rows(owner, index, &takes, err));
        if (!takes)
            return head_finish(head, record.end, input, err);
    }
    if (owner->settled)
        head_copy_line_end(span_of_text(owner->line_end), owner->dialect.terminator, input);
    head_copy_line_end(head_span(head, 0, record.start), head->terminator, input);
    head_copy_line_end(text_of(self, record), head->terminator, input);
    TRY(place(self, record, agree_on_columns(self, record, has_header, is_blank, err), err));

    if (is_new) {
        extent above = {bom, has_header ? record.start : end}, below = {has_header ? record.end : end, end};
        TRY(kept_lines_add(&owner->above, !owner->settled, head, text_of(self, above), input, err));
        TRY(kept_lines_add(&owner->below, !owner->settled, head, text_of(self, below), input, err));
    }
    if (!owner->settled)
        format_settle(owner, input, bom != 0);
    return head_finish(head, end, input, err);
}

static status open_table(format *self, bool quotes, size_t index, const char *path, bool is_new,
                         format_input *input, error *err)
{
    TRY(format_open_source(self, path, input, err));
    header_search search = {
        .owner = self,
        .head = {.options = &self->options, .source = input->source, .terminator = self->dialect.terminator},
        .quotes = quotes,
        .padding = self->dialect.padding,
        .delimiters = {',', ';', '\t', '|'},
        .delimiter_count = DELIMITER_CHOICES,
    };
    if (self->settled)
        choose_delimiter(&search, self->dialect.delimiter);
    else if (self->options.delimiter != DELIMITER_UNSET)
        choose_delimiter(&search, (uint8_t)self->options.delimiter);
    else if (!quotes)
        choose_delimiter(&search, '\t');
    status result = read_head(&search, index, is_new, input, err);
    buffer_free(&search.implied_names);
    buffer_free(&search.text);
    buffer_free(&search.values);
    return result;
}

static status open_csv(format *self, size_t index, const char *path, bool is_new, format_input *input,
                       error *err)
{
    return open_table(self, true, index, path, is_new, input, err);
}

static status open_tsv(format *self, size_t index, const char *path, bool is_new, format_input *input,
                       error *err)
{
    return open_table(self, false, index, path, is_new, input, err);
}

static void describe_table(const format *self, buffer *text)
{
    format_describe_delimiter(self, text);
    if (self->header_line)
        buffer_printf(text, ", header on line %" PRIu64, self->header_line);
    else
        buffer_append_text(text, ", no header");
    if (self->dialect.escape)
        buffer_printf(text, ", escape %s", show_value((span){&self->dialect.escape, 1}).text);
    if (self->dialect.padding == PADDING_SKIPPED)
        buffer_append_text(text, ", spaces before fields");
    buffer_append_text(text, self->line_end[1] ? ", CRLF" : self->line_end[0] == '\r' ? ", CR" : ", LF");
}

static const reading_methods CSV_READING = {
    .prepare = table_prepare,
    .open = open_csv,
    .cutting = &QUOTED_CUTTING,
    .scan = table_scan,
    .lines_before = scanner_count_lines,
    .unescapes = true,
    .describe = describe_table,
    .split = table_split_fields,
    .check_reject = table_check_reject,
};

static const reading_methods TSV_READING = {
    .prepare = table_prepare,
    .open = open_tsv,
    .cutting = &LINE_CUTTING,
    .scan = table_scan,
    .lines_before = scanner_count_lines,
    .unescapes = true,
    .describe = describe_table,
    .split = table_split_fields,
};

const struct format_traits KIND_CSV = {
    .name = "csv",
    .title = "CSV",
    .place_word = "line",
    .written_as = &KIND_CSV,
    .keyless = KEYLESS_COLUMNS,
    .has_line_ends = true,
    .can_divide = true,
    .can_resume = true,
    .can_reject = true,
    .can_rekey = true,
    .reads_stored_bytes = true,
    .uses = USES_LINE_OPTIONS | USES_HEADER | USES_ENCODING | USES_ESCAPE,
    .reading = &CSV_READING,
    .writing = &TABLE_WRITING,
};

const struct format_traits KIND_TSV = {
    .name = "tsv",
    .title = "TSV",
    .place_word = "line",
    .written_as = &KIND_TSV,
    .keyless = KEYLESS_COLUMNS,
    .has_line_ends = true,
    .can_divide = true,
    .can_resume = true,
    .can_reject = true,
    .can_rekey = true,
    .reads_stored_bytes = true,
    .uses = USES_LINE_OPTIONS | USES_HEADER | USES_ENCODING,
    .reading = &TSV_READING,
    .writing = &TABLE_WRITING,
};
