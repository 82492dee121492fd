/* The format and the keys that a job's options ask for. */
#include "engine/plan.h"

#include "base/show.h"

#define MOST_RECORD_BYTES GIB
enum { RECORDS_IN_MEMORY = 8, MOST_GNU_FLAGS = 16 };

/* Writes the letters of GNU sort's ordering options, but for -r, which every format takes. */
static status read_gnu_flags(const settings *given, char *flags, error *err)
{
    int word = -1;
    TRY(settings_choice(given, OPTION_SORT, "general-numeric|human-numeric|month|numeric|version", &word,
                        err));
    for (option_id id = OPTION_BLANKS; id <= OPTION_VERSION; id++)
        if (settings_has(given, id) || (word >= 0 && option_letter(id) == "ghMnV"[word]))
            *flags++ = option_letter(id);
    *flags = '\0';
    return STATUS_OK;
}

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
    const char *deciding_path = NULL;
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

static status parse_keys(const settings *given, option_id id, key_list **keys, error *err)
{
    TRY(key_list_create(keys, err));
    for (size_t i = 0; i < settings_count(given); i++) {
        const setting *next = settings_at(given, i);
        if (next->id == id)
            TRY(key_list_parse(*keys, next->value, err));
        if (next->id == OPTION_NULL)
            TRY(key_list_add_null(*keys, next->value, err));
    }
    return STATUS_OK;
}

static status read_gnu_keys(plan *self, char *flags, error *err)
{
    const settings *given = self->given;
    bool reverses = settings_has(given, OPTION_REVERSE), has_keys = *flags || settings_has(given, OPTION_KEY);
    if (settings_has(given, OPTION_NULL))
        return error_set(err, STATUS_USAGE, "--null needs --by: GNU sort's keys have no nulls");
    if (reverses)
        memcpy(flags + strlen(flags), "r", 2);
    for (size_t i = 0; i < settings_count(given); i++)
        if (settings_at(given, i)->id == OPTION_KEY)
            TRY(key_list_parse_gnu(self->keys, settings_at(given, i)->value, flags, err));

    /* A note cannot follow a key that runs on into the line, so there the line is a key like any other. */
    bool has_note = self->count_name || settings_has(given, OPTION_WITH_TIES);
    if (!key_list_count(self->keys) && (has_keys || has_note))
        TRY(key_list_parse_gnu(self->keys, NULL, flags, err));
    bool breaks_ties = self->style.tail == TAIL_RECORD || !key_list_count(self->keys) ||
                       (!settings_has(given, OPTION_STABLE) && self->unique == UNIQUE_NONE);
    self->style.tail = !breaks_ties ? TAIL_NONE : reverses ? TAIL_LINE_REVERSED : TAIL_LINE;
    return STATUS_OK;
}

static status read_keys(plan *self, char *gnu_flags, error *err)
{
    const settings *given = self->given;
    format_kind kind = self->reading.kind;
    TRY(parse_keys(given, OPTION_BY, &self->keys, err));
    if (settings_has(given, OPTION_PARTITION_BY))
        TRY(parse_keys(given, OPTION_PARTITION_BY, &self->hashed_keys, err));
    if (self->function.compute)
        return STATUS_OK;

    bool has_keys = key_list_count(self->keys) != 0;
    self->is_gnu = kind == FORMAT_LINES && !has_keys;
    if (self->is_gnu)
        return read_gnu_keys(self, gnu_flags, err);
    self->keys_are_columns = !has_keys && (kind == FORMAT_CSV || kind == FORMAT_TSV);
    if (!has_keys && kind == FORMAT_FIXED) {
        buffer whole = {0};
        buffer_printf(&whole, "@0:%zu", self->reading.fixed_bytes);
        status result =
            whole.failed ? error_no_memory(err) : key_list_parse(self->keys, buffer_text(&whole), err);
        buffer_free(&whole);
        TRY(result);
    }
    if (!has_keys && kind == FORMAT_SQLITE &&
        (settings_has(given, OPTION_REVERSE) || (self->unique && self->style.tail != TAIL_RECORD)))
        return error_set(err, STATUS_USAGE,
                         "-r and --unique need --by here, since rows keep the database's order");
    if (self->keys_are_columns && self->hashed_keys)
        return error_set(err, STATUS_USAGE, "--partition-by needs --by");
    if (settings_has(given, OPTION_REVERSE))
        key_list_reverse(self->keys);
    return STATUS_OK;
}

status plan_read_order(plan *self, error *err)
{
    char gnu_flags[MOST_GNU_FLAGS];
    TRY(read_gnu_flags(self->given, gnu_flags, err));
    TRY(choose_format(self, *gnu_flags || settings_has(self->given, OPTION_KEY), err));
    TRY(read_format_options(self, err));
    TRY(read_keys(self, gnu_flags, err));

    const key_list *lists[] = {self->keys, self->hashed_keys};
    for (size_t i = 0; i < COUNT_OF(lists) && lists[i]; i++)
        buffer_append(&self->fields, key_list_fields(lists[i]), key_list_count(lists[i]) * sizeof(key_field));
    self->reading.fields = BUFFER_ITEMS(&self->fields, const key_field);
    self->reading.field_count = BUFFER_COUNT(&self->fields, key_field);
    return buffer_status(&self->fields, err);
}
