#include "engine/checkpoint/files.h"

#include "base/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RUNS_PREFIX "runs-"
constexpr unsigned PRIVATE_FILE = 0600;

checkpoint_path checkpoint_path_of(const char *directory, const char *name)
{
    checkpoint_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", directory, name);
    return path;
}

checkpoint_path checkpoint_path_of_runs(const char *directory, size_t batch, size_t file)
{
    char name[64];
    int bytes = snprintf(name, sizeof name, RUNS_PREFIX "%zu", batch);
    if (file)
        snprintf(name + bytes, sizeof name - (size_t)bytes, ".%zu", file);
    return checkpoint_path_of(directory, name);
}

status growing_file_append(growing_file *self, span data, error *err)
{
    if (self->fd < 0) {
        self->fd = system_open(self->path.text, O_WRONLY | O_CREAT | O_NOFOLLOW, PRIVATE_FILE, nullptr);
        while (self->fd < 0 || ftruncate(self->fd, (off_t)self->bytes) != 0)
            if (self->fd < 0 || errno != EINTR)
                return error_system(err, errno, "cannot write %s", self->path.text);
    }
    TRY(system_write_at(self->fd, self->path.text, data.data, data.bytes, self->bytes, err));
    self->bytes += data.bytes;
    return STATUS_OK;
}

void growing_file_close(growing_file *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

/* Only a name exactly as we would spell it is ours. */
static bool is_listed(const char *name, size_t first_batch)
{
    if (strncmp(name, RUNS_PREFIX, strlen(RUNS_PREFIX)) != 0)
        return false;
    char *rest = nullptr;
    size_t batch = strtoull(name + strlen(RUNS_PREFIX), &rest, 10),
           file = *rest == '.' ? strtoull(rest + 1, nullptr, 10) : 0;
    return strcmp(name, checkpoint_path_of_runs("", batch, file).text + 1) == 0
               ? batch >= first_batch
               : !first_batch && strcmp(name, REJECTS_FILE) == 0;
}

status checkpoint_list_files(const char *directory, size_t first_batch, buffer *names, error *err)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return error_system(err, errno, "cannot use the checkpoint directory %s", directory);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_listed(entry->d_name, first_batch))
            buffer_append(names, entry->d_name, strlen(entry->d_name) + 1);
    closedir(listing);
    return buffer_status(names, err);
}

typedef struct removal {
    const char *directory;
    span names;
    atomic_size_t next;
} removal;

static status remove_some(void *context, size_t, error *)
{
    removal *self = context;
    for (size_t at = self->next; at < self->names.bytes;) {
        const char *name = (const char *)self->names.data + at;
        if (atomic_compare_exchange_strong(&self->next, &at, at + strlen(name) + 1))
            unlink(checkpoint_path_of(self->directory, name).text);
    }
    return STATUS_OK;
}

status checkpoint_remove_files(const char *directory, size_t first_batch, team *workers, error *err)
{
    SCOPED_BUFFER names = {};
    TRY(checkpoint_list_files(directory, first_batch, &names, err));
    removal all = {directory, buffer_span(&names), 0};
    return workers && names.bytes ? team_run(workers, team_size(workers), remove_some, &all, err)
                                  : remove_some(&all, 0, err);
}
