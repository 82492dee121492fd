#include "io/scratch_places.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

static bool is_in_ram(const char *path)
{
    struct statfs facts;
    return statfs(path, &facts) == 0 && (facts.f_type == TMPFS_MAGIC || facts.f_type == RAMFS_MAGIC);
}

static bool is_writable(const char *directory)
{
    return faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) == 0;
}

static const char *find_default(const char **chosen_by)
{
    static const char *const variables[] = {"SLURM_TMPDIR", "TMPDIR"}, *const system[] = {"/tmp", "/var/tmp"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        *chosen_by = variables[i];
        if (value && *value)
            return value;
    }
    *chosen_by = "the system";
    for (size_t i = 0; i < COUNT_OF(system); i++)
        if (!is_in_ram(system[i]) && is_writable(system[i]))
            return system[i];
    return system[0];
}

static bool take_prefix(const char **text, const char *prefix)
{
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static void expand(const char *pattern, size_t worker, int node, buffer *path)
{
    while (*pattern) {
        if (take_prefix(&pattern, "{thread}"))
            buffer_printf(path, "%zu", worker);
        else if (take_prefix(&pattern, "{node}"))
            buffer_printf(path, "%d", node);
        else
            buffer_append_byte(path, (uint8_t)*pattern++);
    }
}

/* Cuts `existing` back until it exists. Returns the errno that makes the place unusable, or 0. */
static int examine_place(scratch_place *place)
{
    struct stat facts;
    while (stat(place->existing, &facts) != 0) {
        if (errno != ENOENT || !*place->existing || strcmp(place->existing, ".") == 0)
            return errno;
        char *slash = strrchr(place->existing, '/');
        if (slash)
            slash[slash == place->existing] = '\0';
        else
            memcpy(place->existing, ".", sizeof ".");
    }
    place->device = facts.st_dev;
    if (!S_ISDIR(facts.st_mode))
        return ENOTDIR;
    return is_writable(place->existing) ? 0 : errno;
}

static status add_place(scratch_places *self, const char *path, size_t *index, error *err)
{
    for (*index = 0; *index < self->place_count; ++*index)
        if (strcmp(self->places[*index].path, path) == 0)
            return STATUS_OK;
    if (!*path)
        return error_set(err, STATUS_USAGE, "-T needs the name of a directory");

    scratch_place *place = &self->places[*index];
    *place = (scratch_place){.path = strdup(path), .existing = strdup(path)};
    if (!place->path || !place->existing) {
        free(place->path);
        free(place->existing);
        return error_no_memory(err);
    }
    self->place_count++;
    /* A job that never spills does not mind a bad default. */
    int code = examine_place(place);
    if (code && !self->is_default)
        return error_system(err, code, "cannot use %s for temp files", path);
    return STATUS_OK;
}

status scratch_places_find(scratch_places *self, const scratch_options *options, error *err)
{
    self->choices = size_max(options->directory_count, 1);
    self->workers = size_max(options->workers, 1);
    self->chosen_by = "-T";
    self->is_default = options->directory_count == 0;
    self->place_count = 0;
    size_t count = self->choices * self->workers;
    self->places = calloc(count, sizeof *self->places);
    self->place_indexes = calloc(count, sizeof *self->place_indexes);
    if (!self->places || !self->place_indexes)
        return error_no_memory(err);
    if (self->is_default)
        return add_place(self, find_default(&self->chosen_by), self->place_indexes, err);

    buffer path = {};
    status result = STATUS_OK;
    for (size_t i = 0; result == STATUS_OK && i < count; i++) {
        size_t worker = i % self->workers;
        int node =
            options->worker_nodes && options->worker_nodes[worker] > 0 ? options->worker_nodes[worker] : 0;
        path.bytes = 0;
        expand(options->directories[i / self->workers], worker, node, &path);
        const char *text = buffer_text(&path);
        result = path.failed ? error_no_memory(err) : add_place(self, text, &self->place_indexes[i], err);
    }
    buffer_free(&path);
    return result;
}

void scratch_places_clear(scratch_places *self)
{
    for (size_t i = 0; i < self->place_count; i++) {
        free(self->places[i].path);
        free(self->places[i].existing);
    }
    free(self->places);
    free(self->place_indexes);
}

const char *scratch_places_path(const scratch_places *self, size_t choice, size_t worker)
{
    return self->places[self->place_indexes[choice * self->workers + worker]].path;
}

int scratch_places_make(const scratch_places *self, size_t choice, size_t worker)
{
    if (self->is_default)
        return ENOENT;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", scratch_places_path(self, choice, worker)) >= (int)sizeof path)
        return ENAMETOOLONG;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
            return errno;
    }
    return 0;
}

void scratch_places_describe(const scratch_places *self, buffer *text)
{
    for (size_t i = 0; i < self->place_count; i++)
        buffer_printf(text, "%s%s%s", i ? ", " : "", self->places[i].path,
                      is_in_ram(self->places[i].existing) ? " (in RAM, so spilling there frees no memory)"
                                                          : "");
    buffer_printf(text, " (from %s)", self->chosen_by);
}

uint64_t scratch_places_free_bytes(const scratch_places *self)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < self->place_count; i++) {
        size_t first = 0;
        while (self->places[first].device != self->places[i].device)
            first++;
        struct statfs facts;
        if (first == i && statfs(self->places[i].existing, &facts) == 0)
            bytes += facts.f_bavail * (uint64_t)facts.f_frsize;
    }
    return bytes;
}

static status choose_one(const char *directory, buffer *place, error *err)
{
    scratch_options options = {.directories = &directory,
                               .directory_count = directory != nullptr,
                               .workers = 1,
                               .worker_nodes = &(int){0}};
    [[gnu::cleanup(scratch_places_clear)]] scratch_places places = {};
    TRY(scratch_places_find(&places, &options, err));
    int code = directory ? scratch_places_make(&places, 0, 0) : 0;
    if (code)
        return error_system(err, code, "cannot make %s", scratch_places_path(&places, 0, 0));
    buffer_append_text(place, scratch_places_path(&places, 0, 0));
    return buffer_status(place, err);
}

status scratch_places_open_nameless(const char *directory, const char *purpose, buffer *place, int *fd,
                                    error *err)
{
    if (!place->bytes)
        TRY(choose_one(directory, place, err));
    SCOPED_BUFFER path = {};
    buffer_printf(&path, "%s/numasort-%s-XXXXXX", buffer_text(place), purpose);
    TRY(buffer_status(&path, err));
    *fd = mkostemp((char *)path.data, O_CLOEXEC);
    if (*fd < 0)
        return error_system(err, errno, "cannot make a temp file in %s", buffer_text(place));
    unlink(buffer_text(&path));
    return STATUS_OK;
}
