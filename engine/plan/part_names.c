#include "engine/plan/part_names.h"

#include "io/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

static const char OPENING[] = "{partition";
static const char DIGITS[] = "0123456789";
constexpr int MOST_WIDTH = 20;
constexpr int WIDTH_AS_WRITTEN = -1;

typedef struct placeholder {
    const char *start; /* Null if there is none. */
    const char *end;   /* Null if it is misspelt. */
    int width;
} placeholder;

static placeholder find_placeholder(const char *text)
{
    for (const char *start; (start = strstr(text, OPENING));) {
        text = start + strlen(OPENING);
        if (*text == '}')
            return (placeholder){start, text + 1, 0};
        if (*text != ':')
            continue;
        const char *end = text + 1 + strspn(text + 1, DIGITS);
        unsigned long width = strtoul(text + 1, nullptr, 10);
        bool is_right = *end == '}' && width >= 1 && width <= MOST_WIDTH;
        return (placeholder){start, is_right ? end + 1 : nullptr, is_right ? (int)width : 0};
    }
    return (placeholder){};
}

bool part_names_are_numbered(const char *pattern)
{
    return pattern && find_placeholder(pattern).start;
}

status part_names_check(const char *pattern, error *err)
{
    for (placeholder next = find_placeholder(pattern); next.start; next = find_placeholder(next.end))
        if (!next.end)
            return error_set(err, STATUS_USAGE,
                             "in %s, write {partition}, or {partition:N} for 1 to %d digits", pattern,
                             MOST_WIDTH);
    return STATUS_OK;
}

static status spell(const char *pattern, size_t part, int width, buffer *path, error *err)
{
    path->bytes = 0;
    for (placeholder next; (next = find_placeholder(pattern)).end; pattern = next.end) {
        buffer_append(path, pattern, (size_t)(next.start - pattern));
        buffer_printf(path, "%0*zu", width == WIDTH_AS_WRITTEN ? next.width : width, part);
    }
    buffer_append_text(path, pattern);
    return buffer_status(path, err);
}

status part_names_make(const char *pattern, size_t part, buffer *path, error *err)
{
    return spell(pattern, part, WIDTH_AS_WRITTEN, path, err);
}

typedef struct part_search {
    const char *pattern;
    size_t directory_bytes; /* Of the pattern, before the name that holds its first placeholder. */
    size_t stem_bytes;      /* Of that name, before the placeholder. */
    part_visitor *visit;
    void *context;
} part_search;

static bool leads_through(const part_search *self, buffer *path, const char *name)
{
    const char *rest = buffer_text(path) + self->directory_bytes;
    return strcspn(rest, "/") == strlen(name) && strncmp(rest, name, strlen(name)) == 0;
}

/* The pattern may go on with digits of its own, so each length of the number is tried. */
static status try_entry(const part_search *self, const char *name, buffer *path, error *err)
{
    if (strncmp(name, self->pattern + self->directory_bytes, self->stem_bytes) != 0)
        return STATUS_OK;
    const char *digits = name + self->stem_bytes;
    size_t part = 0;
    for (int width = 1; width <= MOST_WIDTH && *digits >= '0' && *digits <= '9'; width++) {
        part = part * 10 + (size_t)(*digits++ - '0');
        if (part >= MOST_PARTS)
            break;
        const int widths[] = {WIDTH_AS_WRITTEN, width};
        for (size_t i = 0; i < COUNT_OF(widths); i++) {
            TRY(spell(self->pattern, part, widths[i], path, err));
            if (leads_through(self, path, name))
                return self->visit(self->context, buffer_text(path), part, err);
        }
    }
    return STATUS_OK;
}

static void close_listing(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

status part_names_find(const char *pattern, part_visitor *visit, void *context, error *err)
{
    const char *start = find_placeholder(pattern).start;
    if (!start)
        return STATUS_OK;
    SCOPED_BUFFER path = {};
    size_t before_bytes = (size_t)(start - pattern);
    buffer_append(&path, pattern, before_bytes);
    size_t directory_bytes = path_directory_bytes(buffer_text(&path));
    path.bytes = directory_bytes;
    buffer_append_byte(&path, '.');
    TRY(buffer_status(&path, err));

    [[gnu::cleanup(close_listing)]] DIR *listing = opendir(buffer_text(&path));
    if (!listing && errno != ENOENT && errno != EACCES)
        return error_system(err, errno, "cannot list the directory of %s", pattern);
    part_search search = {pattern, directory_bytes, before_bytes - directory_bytes, visit, context};
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        TRY(try_entry(&search, entry->d_name, &path, err));
    return STATUS_OK;
}
