/* The files of a checkpoint directory: their names, appending to them, and removing them. */
#ifndef ENGINE_CHECKPOINT_FILES_H
#define ENGINE_CHECKPOINT_FILES_H

#include "numa/team.h"

#include <limits.h>

#define MANIFEST_FILE "manifest"
#define LOCK_FILE "numasort-lock"
#define REJECTS_FILE "runs-rejected"

typedef struct checkpoint_path {
    char text[PATH_MAX + 64];
} checkpoint_path;

checkpoint_path checkpoint_path_of(const char *directory, const char *name);
checkpoint_path checkpoint_path_of_runs(const char *directory, size_t batch, size_t file);

/* A file that only grows. Set `fd` to -1, and `bytes` to the length that is known to be good. */
typedef struct growing_file {
    checkpoint_path path;
    int fd;
    uint64_t bytes;
} growing_file;

/* The first call cuts off whatever a killed job left behind that length. */
status growing_file_append(growing_file *self, span data, error *err);
void growing_file_close(growing_file *self);

/* Appends the names of the files of runs from that batch on, each ended by NUL. With 0, that of the rejects
 * too. */
status checkpoint_list_files(const char *directory, size_t first_batch, buffer *names, error *err);
/* Freeing a large file's pages takes long, so if there is a team, all of it takes part. */
status checkpoint_remove_files(const char *directory, size_t first_batch, team *workers, error *err);

#endif
