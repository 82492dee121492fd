/* inih cuts lines at a fixed length, which only its globals could change. So it is given each line up to the
 * separator, and the value, of any length, is taken from the line itself. */
#include "engine/plan/job_file.h"

#include "base/scoped.h"
#include "base/show.h"
#include "base/system.h"

#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const char BLANKS[] = " \t\r";

typedef struct job_reader {
    settings *into;
    settings earlier; /* A view of the command line's. */
    char *next_line, *value;
    int line;
    size_t sections;
    status result;
    error *err;
} job_reader;

/* A comment starts at a ; behind a blank, outside quotes and brackets. */
static void trim_value(char *value)
{
    char quote = 0, *end = value;
    for (int depth = 0; *end; end++) {
        if (quote || *end == '"' || *end == '\'')
            quote = (char)(!quote ? *end : *end == quote ? 0 : quote);
        else if (*end == '(' || *end == ')')
            depth += *end == '(' ? 1 : -1;
        else if (*end == ';' && !depth && end > value && strchr(BLANKS, end[-1]))
            break;
    }
    while (end > value && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
}

static char *next_line(char *to, int capacity, void *context)
{
    job_reader *self = context;
    if (!self->next_line || self->result != STATUS_OK)
        return nullptr;
    char *line = strsep(&self->next_line, "\n");
    line += strspn(line, BLANKS);
    self->line++;

    size_t name_bytes = strcspn(line, "=:");
    bool is_setting = *line && !strchr("[;#", *line);
    if (*line == '[') {
        line[strcspn(line, "]") + (strchr(line, ']') != nullptr)] = '\0';
        self->result = settings_add(self->into, OPTION_NAME, line, ++self->sections, self->err);
    } else if (is_setting) {
        self->value = line + name_bytes + (line[name_bytes] != '\0');
        self->value += strspn(self->value, BLANKS);
        trim_value(self->value);
    }
    snprintf(to, (size_t)capacity, "%.*s%s\n",
             (int)size_min(is_setting ? name_bytes : strlen(line), (size_t)capacity - 4), line,
             is_setting ? "=" : "");
    return to;
}

static status expand(const char *text, buffer *expanded, error *err)
{
    for (const char *start; (start = strstr(text, "${"));) {
        buffer_append(expanded, text, (size_t)(start - text));
        const char *end = strchr(start, '}');
        if (!end)
            return error_set(err, STATUS_USAGE, "a variable is not closed by }: %s",
                             show_value(span_of_text(start)).text);
        SCOPED_HEAP char *name = strndup(start + 2, (size_t)(end - start - 2));
        if (!name)
            return error_no_memory(err);
        const char *value = getenv(name);
        if (!value)
            return error_set(err, STATUS_USAGE, "the variable %s is not set\n  %s\n  %*s^", name, text,
                             (int)(start - text), "");
        buffer_append_text(expanded, value);
        text = end + 1;
    }
    buffer_append_text(expanded, text);
    return buffer_status(expanded, err);
}

static bool is_one_of(const char *value, const char *a, const char *b, const char *c, const char *d)
{
    return !strcasecmp(value, a) || !strcasecmp(value, b) || !strcasecmp(value, c) || !strcasecmp(value, d);
}

static status refuse_in_section(const char *name, error *err)
{
    error_word(err, STATUS_USAGE, "move %s above the sections, which take only", name);
    option_id id;
    const char *separator = " ";
    for (size_t position = 0; option_next_with_trait(TRAIT_IN_SECTION, &position, &id); separator = ", ")
        error_append(err, "%s%s", separator, option_name(id));
    return STATUS_USAGE;
}

static status add_setting(job_reader *self, const char *name, buffer *value, error *err)
{
    option_id id = OPTION_INPUT;
    bool takes_value = false, needs_value = false;
    if (!option_find(name, &id, &takes_value, &needs_value) || id == OPTION_JOB)
        return error_set(err, STATUS_USAGE, "a job file has no option %s",
                         show_value(span_of_text(name)).text);
    if (self->sections && !option_has_trait(id, TRAIT_IN_SECTION))
        return refuse_in_section(name, err);
    self->earlier.items.data = self->into->items.data;
    if (!self->sections && settings_has(&self->earlier, id))
        return STATUS_OK;

    TRY(expand(self->value, value, err));
    const char *text = buffer_text(value);
    if (!needs_value && is_one_of(text, "false", "no", "off", takes_value ? "no" : "0"))
        return id == OPTION_PROGRESS ? settings_add(self->into, id, "never", 0, err) : STATUS_OK;
    bool is_flag = !needs_value && (!*text || is_one_of(text, "true", "yes", "on", takes_value ? "on" : "1"));
    if (!is_flag && !takes_value)
        return error_set(err, STATUS_USAGE, "%s takes true or false, not %s", name,
                         show_value(buffer_span(value)).text);
    return settings_add(self->into, id, is_flag ? nullptr : text, self->sections, err);
}

static int take_setting(void *context, const char *, const char *name, const char *)
{
    job_reader *self = context;
    SCOPED_BUFFER value = {};
    self->result = add_setting(self, name, &value, self->err);
    return self->result == STATUS_OK;
}

status job_file_read(const char *path, settings *given, error *err)
{
    static const char BOM[] = "\xEF\xBB\xBF";
    SCOPED_BUFFER contents = {};
    TRY(system_read_file(path, &contents, err));
    if (strlen(buffer_text(&contents)) != contents.bytes)
        return error_set(err, STATUS_USAGE, "%s is not UTF-8 text; save it as that", path);
    TRY(buffer_status(&contents, err));

    job_reader self = {.into = given, .earlier = *given, .next_line = (char *)contents.data, .err = err};
    self.next_line += strncmp(self.next_line, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
    int bad_line = ini_parse_stream(next_line, &self, take_setting, &self);
    if (bad_line < 0)
        return error_no_memory(err);
    if (bad_line > 0 && (self.result == STATUS_OK || bad_line < self.line)) {
        self.line = bad_line;
        self.result = error_set(err, STATUS_USAGE, "expected [section] or name = value");
    }
    if (self.result == STATUS_USAGE)
        error_prepend(err, "%s, line %d: ", path, self.line);
    return self.result;
}
