#include "io/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int MOST_LINKS = 40;

size_t path_directory_bytes(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

int path_descriptor(const char *path)
{
    static const char *const PREFIXES[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++) {
        if (strncmp(path, PREFIXES[i], strlen(PREFIXES[i])) != 0)
            continue;
        const char *digits = path + strlen(PREFIXES[i]);
        char *end;
        unsigned long number = strtoul(digits, &end, 10);
        if (end != digits && !*end && number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

status path_follow_links(const char *path, buffer *target, error *err)
{
    target->bytes = 0;
    buffer_append_text(target, path);
    for (int links = 0; links <= MOST_LINKS; links++) {
        TRY(buffer_status(target, err));
        const char *text = buffer_text(target);
        if (path_descriptor(text) >= 0)
            return STATUS_OK;
        char link[PATH_MAX];
        ssize_t bytes = readlink(text, link, sizeof link);
        if (bytes <= 0)
            return errno == EINVAL || errno == ENOENT ? STATUS_OK
                                                      : error_system(err, errno, "cannot open %s", path);
        target->bytes = link[0] == '/' ? 0 : path_directory_bytes(text);
        buffer_append(target, link, (size_t)bytes);
    }
    return error_system(err, ELOOP, "cannot open %s", path);
}

/* Cuts the last name off a path. False if nothing is left but the root or the working directory. */
static bool go_up(char *path)
{
    size_t bytes = path_directory_bytes(path);
    while (bytes && path[bytes - 1] == '/')
        bytes--;
    path[bytes] = '\0';
    return bytes;
}

status path_make_directories(const char *path, size_t *made, error *err)
{
    char directory[PATH_MAX];
    if (snprintf(directory, sizeof directory, "%s", path) >= (int)sizeof directory)
        return error_system(err, ENAMETOOLONG, "cannot create %s", path);
    size_t missing = 0;
    while (go_up(directory) && access(directory, F_OK) != 0)
        missing++;
    for (size_t end = strlen(directory), made_here = 0; missing--;) {
        end += strspn(path + end, "/");
        end += strcspn(path + end, "/");
        snprintf(directory, sizeof directory, "%.*s", (int)end, path);
        if (mkdir(directory, 0777) == 0) {
            made_here++;
            ++*made;
        } else if (errno != EEXIST) {
            int code = errno;
            path_remove_directories(directory, made_here);
            *made -= made_here;
            return error_system(err, code, "cannot make the directory %s", directory);
        }
    }
    return STATUS_OK;
}

void path_remove_directories(const char *path, size_t count)
{
    char directory[PATH_MAX];
    if (!count || snprintf(directory, sizeof directory, "%s", path) >= (int)sizeof directory)
        return;
    while (count && go_up(directory) && rmdir(directory) == 0)
        count--;
}
