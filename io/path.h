/* What a path leads to. Nothing here opens the file itself. */
#ifndef IO_PATH_H
#define IO_PATH_H

#include "base/buffer.h"

#include <sys/stat.h>

/* The bytes of the path up to and including its last slash. */
size_t path_directory_bytes(const char *path);
/* The N of /dev/fd/N and its other spellings, else -1. */
int path_descriptor(const char *path);
/* Sets `target` to where symlinks lead: a name that is none, does not exist, or stands for a descriptor. */
status path_follow_links(const char *path, buffer *target, error *err);

/* Makes the missing directories that hold the file at `path`, and adds their number to `made`. */
status path_make_directories(const char *path, size_t *made, error *err);
/* Removes the nearest `count` directories that hold it, as far as they are empty. */
void path_remove_directories(const char *path, size_t count);

/* Tells one file, with its present contents, from any other. A rename leaves it as it is. */
typedef struct file_mark {
    uint64_t inode, bytes;
    int64_t modified_seconds, modified_nanoseconds;
} file_mark;

static inline file_mark file_mark_of(const struct stat *facts)
{
    return (file_mark){facts->st_ino, (uint64_t)facts->st_size, facts->st_mtim.tv_sec,
                       facts->st_mtim.tv_nsec};
}

static inline bool file_mark_equal(file_mark a, file_mark b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

#endif
