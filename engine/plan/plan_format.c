/* The format that a job's options and file names ask for. */
#include "engine/plan/plan.h"

#include "base/show.h"

constexpr size_t MOST_RECORD_BYTES = GIB;
constexpr size_t RECORDS_IN_MEMORY = 8;

static status read_delimiter(const settings *given, int *delimiter, error *err)
{
    *delimiter = DELIMITER_UNSET;
    const char *text = settings_value(given, OPTION_DELIMITER);
    if (!text)
        return STATUS_OK;
    if (strcmp(text, "\\t") == 0 || strcmp(text, "\\0") == 0)
        *delimiter = text[1] == 't' ? '\t' : '\0';
    else if (strlen(text) == 1)
        *delimiter = (uint8_t)text[0];
    else
        return error_set(err, STATUS_USAGE, "-t takes one byte, or '\\t' for a tab, not %s",
                         show_value(span_of_text(text)).text);
    return STATUS_OK;
}

static status choose_format_by_names(plan *self, bool has_by, bool has_gnu_keys, error *err)
{
    const char *deciding_path = nullptr;
    self->reading.kind = has_by ? FORMAT_CSV : FORMAT_LINES;
    for (size_t i = 0; i < plan_input_count(self); i++) {
        const char *path = plan_paths(self)[i];
        format_kind kind = FORMAT_LINES;
        if (!format_kind_of_path(path, has_by, &kind))
            continue;
        if (has_gnu_keys && (kind == FORMAT_CSV || kind == FORMAT_TSV))
            return error_set(
                err, STATUS_USAGE,
                "GNU sort's key options would sort %s as plain lines, header and quotes included; name "
                "its columns with --by, or add --format lines if that is what you want",
                path);
        if (has_gnu_keys)
            continue;
        if (deciding_path && kind != self->reading.kind)
            return error_set(
                err, STATUS_USAGE, "%s is named as %s, but %s as %s; give --format if they are alike",
                deciding_path, format_kind_name(self->reading.kind), path, format_kind_name(kind));
        self->reading.kind = kind;
        deciding_path = path;
    }
    return STATUS_OK;
}

static status choose_format(plan *self, bool has_gnu_keys, error *err)
{
    const settings *given = self->given;
    const char *name = settings_value(given, OPTION_FORMAT);
    bool has_by = settings_has(given, OPTION_BY);
    if (has_gnu_keys && (has_by || self->function.compute))
        return error_set(
            err, STATUS_USAGE,
            "GNU sort's key options, such as -k and -n, cannot be mixed with --by; give the type there, "
            "as in --by 'amount num'");
    if (name) {
        if (!format_kind_parse(name, &self->reading.kind))
            return error_set(err, STATUS_USAGE, "--format takes csv|tsv|lines|jsonl|xml|sqlite, not %s",
                             show_value(span_of_text(name)).text);
    } else if (settings_has(given, OPTION_RECORD_SIZE)) {
        self->reading.kind = FORMAT_FIXED;
    } else if (settings_has(given, OPTION_TABLE) || settings_has(given, OPTION_QUERY)) {
        self->reading.kind = FORMAT_SQLITE;
    } else if (settings_has(given, OPTION_ZERO_TERMINATED) && !has_gnu_keys) {
        self->reading.kind = FORMAT_LINES;
    } else {
        TRY(choose_format_by_names(self, has_by, has_gnu_keys, err));
    }
    if (has_gnu_keys && self->reading.kind != FORMAT_LINES)
        return error_set(err, STATUS_USAGE, "GNU sort's key options need --format lines; for %s, use --by",
                         format_kind_name(self->reading.kind));
    return STATUS_OK;
}

static status read_format_options(plan *self, error *err)
{
    const settings *given = self->given;
    format_options *reading = &self->reading;
    uint64_t fixed_bytes = 0;
    TRY(vector_choose(&reading->path, err));
    TRY(read_delimiter(given, &reading->delimiter, err));
    TRY(settings_number(given, OPTION_HEADER_LINE, 0, 1, INT64_MAX, &reading->header_line, err));
    TRY(settings_number(given, OPTION_KEEP_HEADER, 0, 0, INT64_MAX, &reading->keep_header_lines, err));
    TRY(settings_number(given, OPTION_RECORD_SIZE, 0, 1, MOST_RECORD_BYTES, &fixed_bytes, err));
    reading->header = settings_has(given, OPTION_HEADER)      ? HEADER_PRESENT
                      : settings_has(given, OPTION_NO_HEADER) ? HEADER_ABSENT
                                                              : HEADER_AUTO;
    reading->keep_comments = settings_value(given, OPTION_KEEP_COMMENTS);
    reading->zero_terminated = settings_has(given, OPTION_ZERO_TERMINATED);
    reading->fixed_bytes = fixed_bytes;
    reading->xml_record = settings_value(given, OPTION_RECORD);
    reading->sql_table = settings_value(given, OPTION_TABLE);
    reading->sql_query = settings_value(given, OPTION_QUERY);
    reading->record_limit_bytes = size_min(self->limits.memory_bytes / RECORDS_IN_MEMORY, MOST_RECORD_BYTES);
    reading->source.encoding = settings_value(given, OPTION_ENCODING);
    reading->source.binary = reading->kind == FORMAT_FIXED;
    reading->source.eager = self->window_rows != 0;
    reading->source.memory_bytes = self->limits.memory_bytes / 4;
    return STATUS_OK;
}

status plan_read_format(plan *self, bool has_gnu_keys, error *err)
{
    TRY(choose_format(self, has_gnu_keys, err));
    return read_format_options(self, err);
}
