/* The format that a job's options and file names ask for. */
#include "engine/plan/plan.h"

#include "base/show.h"
#include "format/names.h"
#include "key/naming.h"

#include <stdlib.h>

constexpr size_t MOST_RECORD_BYTES = GIB;
constexpr size_t RECORDS_IN_MEMORY = 8;
constexpr size_t LEAST_ARROW_MEMORY_BYTES = 64 * MIB;

/* The value of `text` if it is nothing but `least` to `most` digits of the base; else -1. */
static long read_code(const char *text, int base, size_t least, size_t most)
{
    size_t digits = strspn(text, base == 8 ? "01234567" : "0123456789abcdefABCDEF");
    return text[digits] || digits < least || digits > most ? -1 : strtol(text, nullptr, base);
}

/* The byte that the text is, or that it spells as C does; else -1. */
static int byte_spelt(const char *text)
{
    static const char LETTERS[] = "abefnrtv\\", BYTES[] = "\a\b\x1B\f\n\r\t\v\\";
    if (strlen(text) == 1)
        return (uint8_t)text[0];
    if (text[0] != '\\')
        return -1;
    const char *letter = strchr(LETTERS, text[1]);
    if (letter && !text[2])
        return BYTES[letter - LETTERS];
    long code = text[1] == 'x'   ? read_code(text + 2, 16, 1, 2)
                : text[1] == 'u' ? read_code(text + 2, 16, 4, 4)
                                 : read_code(text + 1, 8, 1, 3);
    /* A character past ASCII takes several bytes. */
    return code > (text[1] == 'u' ? 0x7F : UINT8_MAX) ? -1 : (int)code;
}

static status read_byte(const settings *given, option_id id, const char *flag, int *byte, error *err)
{
    const char *text = settings_value(given, id);
    if (!text)
        return STATUS_OK;
    *byte = byte_spelt(text);
    if (*byte < 0)
        return error_set(err, STATUS_USAGE,
                         "%s takes one byte, or an escape such as '\\t' or '\\x01', not %s", flag,
                         show_value(span_of_text(text)).text);
    return STATUS_OK;
}

static status read_dialect(const settings *given, format_options *reading, error *err)
{
    /* A quote is what escapes a quote anyway. */
    int escape = '"';
    reading->delimiter = DELIMITER_UNSET;
    TRY(read_byte(given, OPTION_DELIMITER, "-t", &reading->delimiter, err));
    TRY(read_byte(given, OPTION_ESCAPE, "--escape", &escape, err));
    if (!escape)
        return error_set(err, STATUS_USAGE, "--escape cannot be NUL");
    reading->escape = escape == '"' ? 0 : (uint8_t)escape;
    return STATUS_OK;
}

static status read_kept_lines(const settings *given, format_options *reading, error *err)
{
    TRY(settings_number(given, OPTION_KEEP_HEADER, 0, 0, INT64_MAX, &reading->keep_header_lines, err));
    TRY(settings_number(given, OPTION_KEEP_FOOTER, 0, 0, INT64_MAX, &reading->keep_footer_lines, err));
    SCOPED_BUFFER prefixes = {};
    settings_collect(given, OPTION_KEEP_COMMENTS, &prefixes);
    if (BUFFER_COUNT(&prefixes, char *) > MOST_COMMENT_PREFIXES)
        return error_set(err, STATUS_USAGE, "--keep-comments can be given %zu times at most",
                         MOST_COMMENT_PREFIXES);
    for (size_t i = 0; i < BUFFER_COUNT(&prefixes, char *); i++)
        reading->keep_comments[i] = BUFFER_ITEMS(&prefixes, const char *)[i];
    return buffer_status(&prefixes, err);
}

static status read_format_options(plan *self, error *err)
{
    const settings *given = self->given;
    format_options *reading = &self->reading;
    uint64_t fixed_bytes = 0;
    TRY(vector_choose(&reading->path, err));
    TRY(read_dialect(given, reading, err));
    TRY(settings_number(given, OPTION_HEADER_LINE, 0, 1, INT64_MAX, &reading->header_line, err));
    TRY(read_kept_lines(given, reading, err));
    TRY(settings_number(given, OPTION_RECORD_SIZE, 0, 1, MOST_RECORD_BYTES, &fixed_bytes, err));
    reading->paths = plan_paths(self);
    reading->path_count = plan_input_count(self);
    reading->header = settings_has(given, OPTION_HEADER)      ? HEADER_PRESENT
                      : settings_has(given, OPTION_NO_HEADER) ? HEADER_ABSENT
                                                              : HEADER_AUTO;
    reading->may_resume = settings_has(given, OPTION_CHECKPOINT);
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
    TRY(settings_number(given, OPTION_ROW_GROUP, 0, 1, INT32_MAX, &reading->row_group_rows, err));
    reading->stream = self->context.stream;
    reading->has_given_source = self->context.given_source != nullptr;
    reading->threads = self->limits.threads;
    reading->source.encoding = settings_value(given, OPTION_ENCODING);
    reading->source.eager = self->window_rows != 0;
    reading->source.memory_bytes = self->limits.memory_bytes / 4;
    return STATUS_OK;
}

status plan_read_format(plan *self, bool has_gnu_keys, error *err)
{
    format_request request = {
        settings_has(self->given, OPTION_GNU) ? "lines" : settings_value(self->given, OPTION_FORMAT),
        settings_has(self->given, OPTION_BY) || (!has_gnu_keys && plan_summary_has_fields(self->given)),
        has_gnu_keys};
    if (has_gnu_keys && (request.has_by || self->function.compute))
        return error_set(
            err, STATUS_USAGE,
            "GNU sort's key options, such as -k and -n, cannot be mixed with --by; give the type there, "
            "as in --by 'amount num'");
    TRY(read_format_options(self, err));
    TRY(format_choose(request, &self->reading, err));
    if (!self->reading.kind->is_columnar || self->reading.stream ||
        self->limits.memory_bytes >= LEAST_ARROW_MEMORY_BYTES)
        return STATUS_OK;
    self->limits.memory_bytes = LEAST_ARROW_MEMORY_BYTES;
    self->limits.memory_from = "the least that Arrow needs";
    return read_format_options(self, err);
}

status plan_match_names(plan *self, const format *records, error *err)
{
    key_field *fields = BUFFER_ITEMS(&self->fields, key_field);
    size_t sorted_count = self->keys_are_columns ? 0 : key_list_count(self->keys);
    bool has_changed = false;
    for (size_t i = 0; i < self->reading.field_count; i++) {
        size_t which = format_name_choice(records, i), index = i < sorted_count ? i : i - sorted_count;
        key_list *keys = i < sorted_count ? self->keys : self->hashed_keys;
        if (!which || which >= key_field_choices(&fields[i]))
            continue;
        TRY(key_list_choose_name(keys, index, which,
                                 i < sorted_count && settings_has(self->given, OPTION_REVERSE), err));
        fields[i] = key_list_fields(keys)[index];
        has_changed = true;
    }
    return has_changed ? plan_read_outputs(self, err) : STATUS_OK;
}
