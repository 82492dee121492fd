/* Temp space. Each worker has a private directory in each -T directory, and appends to a file there that has
 * no name, so no data outlives the process. Nothing is created before the first write. All calls but create
 * and destroy may come from several threads at once. */
#ifndef IO_SCRATCH_H
#define IO_SCRATCH_H

#include "base/buffer.h"

typedef struct scratch scratch;

typedef struct scratch_options {
    /* Workers are striped over these, and overflow from a full one to the next. They may hold {node} and
     * {thread}. With none: SLURM_TMPDIR, TMPDIR, or a system directory that is not in RAM. */
    const char *const *directories;
    size_t directory_count;
    size_t workers;
    const int *worker_nodes; /* Each worker's NUMA node, as the system numbers them. */
    size_t most_files;       /* The descriptors it may hold; workers share files when they outnumber these. */
} scratch_options;

typedef struct scratch_extent {
    uint64_t offset;
    uint64_t bytes;
    uint32_t file;
} scratch_extent;

/* Checks, without creating anything, that the directories exist or could be made, and can be written. */
status scratch_create(const scratch_options *options, scratch **created, error *err);
/* Refuses the directories that scratch_create would. */
status scratch_check(const scratch_options *options, error *err);
/* Closes the files and removes the private directories. */
void scratch_destroy(scratch *self);
/* Removes the empty private directories that killed jobs left. It never touches those of a live job. */
void scratch_sweep(scratch *self);

/* Appends the parts as one extent. When every directory is full the message lists them, with system_code
 * ENOSPC. */
status scratch_append(scratch *self, size_t worker, const span *parts, size_t part_count,
                      scratch_extent *written, error *err);
status scratch_read(scratch *self, scratch_extent extent, uint8_t *data, error *err);
/* Tells the kernel that the extent will soon be read. */
void scratch_prefetch(scratch *self, scratch_extent extent);
/* Extends `first` over `next` if nothing else lies between them, so that they can be released at once. */
bool scratch_join(scratch_extent *first, scratch_extent next);
/* Gives an extent's space back to the file system, where that can be done. Kept files are left whole. */
void scratch_release(scratch *self, scratch_extent extent);
/* The same for the whole disk blocks inside a part of an extent, which is still to be released itself. */
void scratch_release_part(scratch *self, scratch_extent part);

/* Kept files outlive the process, for checkpoints. One thread adds a set of new private files, which are
 * numbered in turn. Workers then spread their appends over the set. Its end closes and reopens the files, so
 * that a network file system has them. */
constexpr size_t MOST_KEPT_SET_FILES = 64;
status scratch_keep_add(scratch *self, const char *path, uint32_t *file, error *err);
status scratch_append_kept(scratch *self, size_t worker, const span *parts, size_t part_count,
                           scratch_extent *written, error *err);
status scratch_keep_end(scratch *self, error *err);
/* Closes them all. A file that is removed while it is open would linger on NFS. */
void scratch_close_kept(scratch *self);
/* Opens an earlier kept file for reading. Kept files are opened as needed, within `most_files`. */
status scratch_adopt(scratch *self, const char *path, uint32_t *file, error *err);

/* The worker's private directory in its first choice of -T, whether or not it was needed. */
void scratch_worker_directory(const scratch *self, size_t worker, buffer *path);
/* For --explain: the directories, where they came from, and whether they are in RAM. */
void scratch_describe(const scratch *self, buffer *text);
/* The space left, counting each file system once. */
uint64_t scratch_free_bytes(const scratch *self);

#endif
