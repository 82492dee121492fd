/* Finding a table's header and delimiter. Each leading record is read once and tried with every
 * delimiter, so the search is linear and looks no further than the header. */
#include "format/header_search.h"

#include "base/show.h"

constexpr size_t TITLE_REACH_LINES = 8;
constexpr size_t TITLE_REACH_BYTES = 16 * KIB;

static size_t filled_count(const header_search *self)
{
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&self->values, span); i++)
        count += BUFFER_ITEMS(&self->values, span)[i].bytes != 0;
    return count;
}

/* Until the delimiter is known, a quote may open after any that it could be. */
static quote_state step(const header_search *self, quote_state state, uint8_t byte)
{
    return dialect_step(dialect_of(self, self->delimiters[0]), state, byte,
                        byte == self->head.terminator ||
                            memchr(self->delimiters, byte, self->delimiter_count));
}

static status read_record(header_search *self, size_t at, extent *record, error *err)
{
    quote_state state = QUOTE_MAY_OPEN;
    *record = (extent){at, at};
    do {
        at = record->end;
        TRY(head_line(&self->head, at, &record->end, err));
        span line = text_of(self, (extent){at, record->end});
        for (size_t i = 0; self->quotes && i < line.bytes; i++)
            state = step(self, state, line.data[i]);
    } while (state != QUOTE_MAY_OPEN && record->end > at);
    return STATUS_OK;
}

/* The first record at or after `at` that is not blank; empty at the end of the input. */
static status read_filled_record(header_search *self, size_t at, extent *record, error *err)
{
    do {
        TRY(read_record(self, at, record, err));
        at = record->end;
    } while (record->end > record->start && !body_of(self, *record).bytes);
    return STATUS_OK;
}

/* Passes a spreadsheet's `sep=;` line, which names the delimiter unless that is known. */
static status pass_separator_line(header_search *self, size_t *at, error *err)
{
    size_t end;
    TRY(head_line(&self->head, *at, &end, err));
    span body = body_of(self, (extent){*at, end});
    if (body.bytes == 7 && body.data[0] == '"' && body.data[6] == '"')
        body = (span){body.data + 1, 5};
    if (body.bytes == 5 && column_names_resemble((span){body.data, 4}, span_of_text("sep=")) &&
        body.data[4] != '"') {
        if (self->delimiter_count > 1)
            choose_delimiter(self, body.data[4]);
        *at = end;
    }
    return STATUS_OK;
}

static status try_header(header_search *self, extent record, bool *holds_keys, error *err)
{
    *holds_keys = false;
    for (size_t i = 0; i < self->delimiter_count && !*holds_keys; i++) {
        TRY(split(self, record, self->delimiters[i], err));
        *holds_keys = !missing_key(self);
        if (*holds_keys)
            choose_delimiter(self, self->delimiters[i]);
    }
    return STATUS_OK;
}

/* No record holds the keys. The likeliest header, the first of the fullest, is the one to list. */
static status refuse_unknown_key(header_search *self, error *err)
{
    extent best = self->last_comment;
    uint8_t best_delimiter = self->delimiters[0];
    size_t most = 0;
    for (size_t i = 0; i <= self->title_count; i++) {
        extent record = i ? self->titles[i - 1] : self->last_comment;
        for (size_t j = 0; j < self->delimiter_count; j++) {
            TRY(split(self, record, self->delimiters[j], err));
            size_t width = BUFFER_COUNT(&self->values, span), filled = filled_count(self);
            size_t score = 2 * filled > width ? width : filled;
            if (score > most) {
                most = score;
                best = record;
                best_delimiter = self->delimiters[j];
            }
        }
    }
    TRY(split(self, best, best_delimiter, err));
    const key_field *missing = missing_key(self);
    status result =
        column_refuse_unknown(missing ? missing : self->owner->options.fields, &self->values, err);
    if (BUFFER_COUNT(&self->values, span) == 1)
        error_append(err, "; if that is several columns, name their delimiter with %s-t",
                     self->quotes ? "" : "--format csv ");
    return place(self, best, result, err);
}

/* A full line above the match suggests that a mistyped name has matched a value. */
static status check_titles(header_search *self, extent header, error *err)
{
    size_t filled = filled_count(self);
    for (size_t i = 0; i < self->title_count; i++) {
        TRY(split(self, self->titles[i], self->delimiters[0], err));
        if (filled_count(self) < filled || !missing_key(self))
            continue;
        uint64_t line = head_lines_before(&self->head, header.start) + 1;
        status result = column_refuse_unknown(missing_key(self), &self->values, err);
        error_append(err,
                     "; line %" PRIu64 " has that name, so if it is the header use --header-line %" PRIu64,
                     line, line);
        return place(self, self->titles[i], result, err);
    }
    return STATUS_OK;
}

/* A title or a comment of one word may be the key's name. It shows by a fuller line just below that holds the
 * keys too. An endless stream is not waited on for that. */
static status is_title_of_header(header_search *self, extent match, const uint8_t *delimiters,
                                 size_t delimiter_count, bool *is_title, error *err)
{
    *is_title = false;
    if (filled_count(self) > 1 || self->owner->options.source.eager)
        return STATUS_OK;
    TRY(head_need(&self->head, match.end + TITLE_REACH_BYTES, err));
    span below =
        text_of(self, (extent){match.end, size_min(match.end + TITLE_REACH_BYTES, self->head.ahead.bytes)});
    extent line = match;
    for (size_t passed = 0; passed < TITLE_REACH_LINES && below.bytes && !*is_title; passed++) {
        const uint8_t *last = find_byte(below.data, below.data + below.bytes - 1, self->head.terminator);
        line = (extent){line.end, line.end + (size_t)(last + 1 - below.data)};
        below = span_between(last + 1, below.data + below.bytes);
        for (size_t i = 0; i < delimiter_count && !*is_title; i++) {
            TRY(split(self, line, delimiters[i], err));
            *is_title = filled_count(self) > 1 && !missing_key(self);
        }
    }
    return split(self, match, self->delimiters[0], err);
}

/* As try_header, but a title does not count, and leaves the delimiter open. */
static status try_untitled_header(header_search *self, extent record, bool *is_header, error *err)
{
    uint8_t delimiters[DELIMITER_CHOICES];
    size_t delimiter_count = self->delimiter_count;
    memcpy(delimiters, self->delimiters, sizeof delimiters);
    bool is_title = false;
    TRY(try_header(self, record, is_header, err));
    if (*is_header)
        TRY(is_title_of_header(self, record, delimiters, delimiter_count, &is_title, err));
    if (is_title) {
        *is_header = false;
        self->delimiter_count = delimiter_count;
        memcpy(self->delimiters, delimiters, sizeof delimiters);
    }
    return STATUS_OK;
}

/* Leaves `header` empty if the input holds only blank lines. */
static status find_named_header(header_search *self, size_t at, extent *header, error *err)
{
    size_t kept_end = at;
    TRY(head_pass_kept(&self->head, &kept_end, err));
    for (size_t others = 0; others <= TITLE_LIMIT; at = header->end) {
        *header = (extent){at, at};
        TRY(head_line(&self->head, at, &header->end, err));
        if (header->end == at)
            break;
        bool is_comment = at < kept_end || self->head.ahead.data[at] == '#', holds_keys;
        if (!is_comment)
            TRY(read_record(self, at, header, err));
        others += !is_comment;
        if (!body_of(self, *header).bytes)
            continue;
        TRY(try_untitled_header(self, *header, &holds_keys, err));
        if (holds_keys) {
            TRY(check_titles(self, *header, err));
            return read_record(self, at, header, err);
        }
        if (is_comment)
            self->last_comment = *header;
        else
            self->titles[self->title_count++] = *header;
    }
    bool is_empty = header->end == header->start && !self->title_count && !self->last_comment.end;
    return is_empty ? STATUS_OK : refuse_unknown_key(self, err);
}

static status find_only_delimiter(header_search *self, extent record, error *err)
{
    bool occurs[256] = {false};
    span text = text_of(self, record);
    quote_state state = QUOTE_MAY_OPEN;
    for (size_t i = 0; i < text.bytes; i++) {
        state = step(self, state, text.data[i]);
        occurs[text.data[i]] |= state == QUOTE_MAY_OPEN;
    }
    uint8_t found[DELIMITER_CHOICES] = {self->delimiters[0]};
    size_t count = 0;
    for (size_t i = 0; i < self->delimiter_count; i++) {
        if (occurs[self->delimiters[i]])
            found[count++] = self->delimiters[i];
    }
    if (count > 1)
        return place(self, record,
                     error_set(err, STATUS_USAGE, "the delimiter could be %s or %s; name it with -t",
                               show_value((span){found, 1}).text, show_value((span){found + 1, 1}).text),
                     err);
    choose_delimiter(self, found[0]);
    return STATUS_OK;
}

static status find_header_by_line(header_search *self, size_t at, bool has_names, extent *header, error *err)
{
    uint64_t wanted = self->owner->options.header_line;
    for (uint64_t line = 1 + head_lines_before(&self->head, at); line < wanted; line++) {
        size_t start = at;
        TRY(head_line(&self->head, start, &at, err));
        if (at == start)
            break;
    }
    TRY(read_record(self, at, header, err));
    if (!body_of(self, *header).bytes)
        return error_set(err, STATUS_USAGE,
                         "%s: --header-line %" PRIu64 " names a line that is blank or missing",
                         source_name(self->head.source), wanted);
    if (!has_names)
        return find_only_delimiter(self, *header, err);
    bool holds_keys;
    TRY(try_header(self, *header, &holds_keys, err));
    self->titles[self->title_count++] = *header;
    return holds_keys ? STATUS_OK : refuse_unknown_key(self, err);
}

/* With no name to look for, the first record is the header or the options say that there is none. */
static status find_first_record(header_search *self, size_t at, bool has_header, extent *record, error *err)
{
    const format_options *options = &self->owner->options;
    if (!has_header)
        TRY(head_pass_kept(&self->head, &at, err));
    for (bool is_comment = true; is_comment;) {
        TRY(head_is_comment(&self->head, at, &is_comment, err));
        if (is_comment)
            TRY(head_line(&self->head, at, &at, err));
    }
    TRY(read_filled_record(self, at, record, err));
    TRY(find_only_delimiter(self, *record, err));
    if (!has_header || options->header == HEADER_PRESENT || self->owner->settled ||
        record->start == record->end)
        return STATUS_OK;

    return place(self, *record, header_check_unnamed(self, *record, err), err);
}

static bool has_named_key(const format_options *options)
{
    for (size_t i = 0; i < options->field_count; i++) {
        if (options->fields[i].kind == FIELD_NAME)
            return true;
    }
    return false;
}

status header_search_run(header_search *self, size_t *at, extent *record, bool *has_header, error *err)
{
    const format_options *options = &self->owner->options;
    bool is_found = false;
    if (options->convention && !options->header_line)
        TRY(header_by_convention(self, at, record, has_header, &is_found, err));
    if (is_found)
        return STATUS_OK;
    TRY(pass_separator_line(self, at, err));
    bool has_names = has_named_key(options);
    *has_header = has_names || options->header_line || options->header == HEADER_PRESENT ||
                  (options->header == HEADER_AUTO && !options->keep_header_lines);
    *record = (extent){*at, *at};
    if (options->header_line)
        TRY(find_header_by_line(self, *at, has_names, record, err));
    else if (has_names)
        TRY(find_named_header(self, *at, record, err));
    else
        TRY(find_first_record(self, *at, *has_header, record, err));
    *has_header &= record->end > record->start;
    return STATUS_OK;
}
