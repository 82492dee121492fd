/* What one look at an input's path showed, kept so that planning, sizing and opening need not each ask the
 * system again. */
#ifndef IO_GLANCE_H
#define IO_GLANCE_H

#include <sys/stat.h>

/* All zero tells nothing. */
typedef struct glance {
    dev_t device;
    ino_t inode;
    off_t bytes;
    struct timespec modified, changed;
} glance;

/* It tells nothing unless the path is no symlink, and names a regular file with data on disk. */
static inline glance glance_at(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_blocks > 0
               ? (glance){facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtim, facts.st_ctim}
               : (glance){};
}

/* Accepts null. */
static inline bool glance_tells(const glance *self)
{
    return self && self->bytes;
}

/* In place of stat, for one that tells. */
static inline struct stat glance_facts(const glance *self)
{
    return (struct stat){.st_dev = self->device,
                         .st_ino = self->inode,
                         .st_mode = S_IFREG,
                         .st_size = self->bytes,
                         .st_blocks = 1,
                         .st_mtim = self->modified,
                         .st_ctim = self->changed};
}

#endif
