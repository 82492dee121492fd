/* The format that a job's options and file names ask for. */
#include "engine/plan/plan.h"

#include "base/show.h"
#include "format/names.h"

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
    reading->paths = plan_paths(self);
    reading->path_count = plan_input_count(self);
    reading->header = settings_has(given, OPTION_HEADER)      ? HEADER_PRESENT
                      : settings_has(given, OPTION_NO_HEADER) ? HEADER_ABSENT
                                                              : HEADER_AUTO;
    reading->keep_comments = settings_value(given, OPTION_KEEP_COMMENTS);
    reading->zero_terminated = settings_has(given, OPTION_ZERO_TERMINATED);
    reading->fixed_bytes = fixed_bytes;
    reading->xml_record = settings_value(given, OPTION_RECORD);
    reading->sql_table = settings_value(given, OPTION_TABLE);
    reading->sql_query = settings_value(given, OPTION_QUERY);
    SCOPED_BUFFER temp_directories = {};
    settings_collect(given, OPTION_TEMP, &temp_directories);
    TRY(buffer_status(&temp_directories, err));
    reading->temp_directory =
        temp_directories.bytes ? *BUFFER_ITEMS(&temp_directories, const char *) : nullptr;
    reading->record_limit_bytes = size_min(self->limits.memory_bytes / RECORDS_IN_MEMORY, MOST_RECORD_BYTES);
    reading->source.encoding = settings_value(given, OPTION_ENCODING);
    reading->source.eager = self->window_rows != 0;
    reading->source.memory_bytes = self->limits.memory_bytes / 4;
    return STATUS_OK;
}

status plan_read_format(plan *self, bool has_gnu_keys, error *err)
{
    format_request request = {settings_value(self->given, OPTION_FORMAT),
                              settings_has(self->given, OPTION_BY), has_gnu_keys};
    if (has_gnu_keys && (request.has_by || self->function.compute))
        return error_set(
            err, STATUS_USAGE,
            "GNU sort's key options, such as -k and -n, cannot be mixed with --by; give the type there, "
            "as in --by 'amount num'");
    TRY(read_format_options(self, err));
    return format_choose(request, &self->reading, err);
}
