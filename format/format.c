/* Checking a format's options, and what is known of it once an input has been opened. */
#include "base/show.h"
#include "format/convention.h"
#include "format/json_open.h"
#include "format/state.h"
#include "key/naming.h"

#include <stdio.h>
#include <stdlib.h>

static status check_options(const format_options *options, error *err)
{
    const struct {
        const char *name;
        bool is_given;
        option_use use;
    } uses[] = {
        {"-t", options->delimiter != DELIMITER_UNSET, USES_LINE_OPTIONS},
        {"--header", options->header == HEADER_PRESENT, USES_HEADER},
        {"--no-header", options->header == HEADER_ABSENT, USES_LINE_OPTIONS},
        {"--header-line", options->header_line != 0, USES_HEADER},
        {"--keep-header", options->keep_header_lines != 0, USES_LINE_OPTIONS},
        {"--keep-comments", options->keep_comments[0] != nullptr, USES_LINE_OPTIONS},
        {"--keep-footer", options->keep_footer_lines != 0, USES_LINE_OPTIONS},
        {"--escape", options->escape != 0, USES_ESCAPE},
        {"-z", options->zero_terminated, USES_ZERO},
        {"--record-size", options->fixed_bytes != 0, USES_RECORD_SIZE},
        {"--record", options->xml_record != nullptr, USES_RECORD_PATH},
        {"--table", options->sql_table != nullptr, USES_SQL},
        {"--query", options->sql_query != nullptr, USES_SQL},
        {"--encoding", options->source.encoding != nullptr, USES_ENCODING},
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (!uses[i].is_given || options->kind->uses & uses[i].use)
            continue;
        bool means_keep = uses[i].use == USES_HEADER && options->kind->uses & USES_LINE_OPTIONS;
        return error_set(err, STATUS_USAGE, "%s does not apply to the %s format; %s", uses[i].name,
                         options->kind->name,
                         means_keep ? "use --keep-header N to hold lines on top, or --format csv"
                                    : "leave it out, or choose another --format");
    }
    for (const char *const *prefix = options->keep_comments; *prefix; prefix++) {
        if (!**prefix)
            return error_set(err, STATUS_USAGE, "--keep-comments needs a prefix, such as '#'");
    }
    if (options->header_line && options->header == HEADER_ABSENT)
        return error_set(err, STATUS_USAGE, "--header-line and --no-header contradict each other");
    return STATUS_OK;
}

bool format_names_columns(const format_options *options)
{
    return options->kind->is_columnar ||
           (options->kind->written_as->uses & USES_HEADER && options->header != HEADER_ABSENT);
}

status format_refuse_field(const format *self, const key_field *field, const char *cure, error *err)
{
    if (field->kind == FIELD_GNU)
        cure = "GNU sort's key options need --format lines; else use --by";
    else if (field->kind == FIELD_BYTES)
        cure = "a key with an offset needs --record-size N";
    return error_set(err, STATUS_USAGE, "the key %s does not fit the %s format: %s",
                     show_value(span_of_text(field->name)).text, self->options.kind->name, cure);
}

status format_prepare_paths(format *self, error *err)
{
    const format_options *options = &self->options;
    if (!options->field_count && !options->needs_no_key)
        return error_set(
            err, STATUS_USAGE,
            "%s needs --by with a path, such as 'user.id'%s; to sort plain lines, use --format lines",
            options->is_guess ? "json" : options->kind->name,
            options->kind == &KIND_XML ? "" : ", or '.' for lone values");
    for (const key_field *field = options->fields; field < options->fields + options->field_count; field++) {
        if (field->kind != FIELD_NAME && field->kind != FIELD_NUMBER)
            return format_refuse_field(self, field, "give a path", err);
        if (field->needs_header)
            TRY(key_field_check_name(field, 0, err));
    }
    return path_tree_build(&self->paths, options->fields, options->field_count, err);
}

status format_create(const format_options *options, format **created, error *err)
{
    *created = nullptr;
    TRY(check_options(options, err));
    SCOPED(format) *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->options = *options;
    self->options.source.seen = nullptr;
    TRY(first_seen_create(&self->options.source.seen, err));
    if (!options->record_limit_bytes || options->record_limit_bytes > GIB)
        self->options.record_limit_bytes = GIB;
    self->methods = options->kind->reading;
    self->cell_count = options->field_count;
    self->delimiter = options->delimiter;
    self->dialect.terminator = options->zero_terminated ? '\0' : '\n';
    TRY(footers_prepare(&self->footers, &self->options, err));
    TRY(self->methods->prepare(self, err));
    *created = self;
    self = nullptr;
    return STATUS_OK;
}

void format_destroy(format *self)
{
    if (!self)
        return;
    if (self->methods && self->methods->release)
        self->methods->release(self);
    first_seen_destroy(self->options.source.seen);
    free(self->keys);
    buffer_free(&self->name_choices);
    footers_free(&self->footers);
    free(self->layout);
    buffer_free(&self->header);
    buffer_free(&self->names_text);
    buffer_free(&self->names);
    path_tree_free(&self->paths);
    kept_lines_free(&self->above);
    kept_lines_free(&self->below);
    free(self);
}

status format_open_source(const format *self, const char *path, format_input *input, error *err)
{
    source_options options = self->options.source;
    options.known = input->known;
    return input->source ? STATUS_OK : source_open(path, &options, &input->source, err);
}

status format_become(format *self, format_kind kind, error *err)
{
    self->options.kind = kind;
    self->methods = kind->reading;
    return self->paths.nodes.bytes ? STATUS_OK : self->methods->prepare(self, err);
}

format_kind format_kind_of(const format *self)
{
    return self->options.kind;
}

void format_settle(format *self, const format_input *input, bool has_bom)
{
    const char *encoding = source_encoding(input->source);
    snprintf(self->encoding, sizeof self->encoding, "%s", encoding ? encoding : "");
    memcpy(self->line_end, input->line_end, sizeof self->line_end);
    self->has_bom = has_bom;
    self->settled = true;
}

/* What is taken for csv for want of a name is JSON if it starts so, and no option says otherwise. */
static status correct_guess(format *self, const char *path, format_input *input, error *err)
{
    format_options as_json = self->options;
    as_json.kind = &KIND_JSONL;
    if (self->settled || !self->options.is_guess || self->options.kind != &KIND_CSV ||
        check_options(&as_json, &(error){}) != STATUS_OK)
        return STATUS_OK;
    bool is_json;
    TRY(format_open_source(self, path, input, err));
    TRY(json_recognise(self, input, &is_json, err));
    return is_json ? format_become(self, &KIND_JSONL, err) : STATUS_OK;
}

status format_open(format *self, size_t index, const char *path, source *given, format_input *input,
                   error *err)
{
    *input = (format_input){.source = given,
                            .line_end = {(char)self->dialect.terminator},
                            .line_end_bytes = 1,
                            .known = self->options.glances ? &self->options.glances[index] : nullptr};
    bool is_new = index >= self->opened_count;
    status result = correct_guess(self, path, input, err);
    if (result == STATUS_OK)
        result = self->methods->open(self, index, path, is_new, input, err);
    if (result == STATUS_OK)
        result = footers_hold_back(&self->footers, index, path, self->dialect.terminator, input, err);
    if (result != STATUS_OK) {
        source_destroy(input->source);
        input->source = nullptr;
    } else if (is_new) {
        self->opened_count = index + 1;
    }
    return result;
}

bool format_is_settled(const format *self)
{
    return self->settled;
}

size_t format_reserved_bytes(const format *self)
{
    size_t head_bytes = self->header.bytes + kept_lines_bytes(&self->above) + kept_lines_bytes(&self->below);
    size_t names_bytes = self->names_text.bytes + self->names.bytes + self->cell_count * sizeof *self->keys;
    /* The head is copied to be written, and a later input's is read beside it. */
    return 2 * (head_bytes + names_bytes) + footers_reserved_bytes(&self->footers) +
           (self->methods->parser_bytes ? self->methods->parser_bytes(self) : 0);
}

size_t format_column_count(const format *self)
{
    return self->column_count;
}

span format_column_name(const format *self, size_t column)
{
    return column < BUFFER_COUNT(&self->names, span) ? BUFFER_ITEMS(&self->names, const span)[column]
                                                     : span_of_text("");
}

span format_field_name(const format *self, size_t field)
{
    for (size_t i = 0; self->keys && i < self->cell_count; i++)
        if (self->keys[i].cell == field)
            return format_column_name(self, self->keys[i].column);
    return span_of_text("");
}

size_t format_name_choice(const format *self, size_t field)
{
    return field < self->name_choices.bytes ? self->name_choices.data[field] : 0;
}

int format_delimiter(const format *self)
{
    return self->delimiter;
}

const char *format_encoding(const format *self)
{
    return *self->encoding ? self->encoding : nullptr;
}

bool format_has_scopes(const format *self)
{
    return self->options.kind->has_scopes;
}

size_t format_cell_count(const format *self)
{
    return self->cell_count + format_has_scopes(self);
}

void format_describe_delimiter(const format *self, buffer *text)
{
    uint8_t delimiter = (uint8_t)self->delimiter;
    if (self->delimiter != DELIMITER_UNSET)
        buffer_printf(text, ", delimiter %s", show_value((span){&delimiter, 1}).text);
}

bool format_is_padded(const format *self)
{
    return self->dialect.padding == PADDING_SKIPPED;
}

bool format_is_headed(const format *self)
{
    const format_options *options = &self->options;
    return options->convention && self->above.first.bytes && !options->keep_comments[0] &&
           !options->keep_header_lines;
}

void format_describe(const format *self, buffer *text)
{
    format_kind kind = self->options.kind;
    buffer_append_text(text, kind->name);
    if (self->options.convention)
        buffer_printf(text, " (%s)", self->options.convention->name);
    if (self->methods->describe)
        self->methods->describe(self, text);
    if (!format_is_written_as_read(kind))
        buffer_printf(text, ", written as %s", kind->written_as->name);
    if (format_encoding(self))
        buffer_printf(text, ", %s", self->encoding);
    if (self->has_bom)
        buffer_append_text(text, ", BOM");
}

status format_check_seen(const format *self, const bool *seen, error *err)
{
    const path_tree *paths = &self->paths;
    for (size_t i = 0; i < BUFFER_COUNT(&paths->twins, uint32_t); i++) {
        if (!seen[BUFFER_ITEMS(&paths->twins, const uint32_t)[i]])
            return error_set(err, STATUS_USAGE,
                             "no record has the path %s; check its spelling and case, and that it starts at "
                             "the record, as in 'user.tags.0'",
                             show_value(span_of_text(self->options.fields[i].name)).text);
    }
    return STATUS_OK;
}

status format_check_reject(const format *self, span record, error *err)
{
    return self->methods->check_reject ? self->methods->check_reject(self, record, err) : STATUS_OK;
}

void format_split(const format *self, span record, buffer *fields)
{
    if (self->methods->split) {
        self->methods->split(self, record, fields);
        return;
    }
    span body = self->options.kind->has_line_ends ? line_body(record, self->dialect.terminator) : record;
    buffer_append(fields, body.data, body.bytes);
    buffer_append_byte(fields, '\0');
}
