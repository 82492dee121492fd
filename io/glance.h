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
    bool is_readable; /* Its mode alone shows that. No ACL overrides the owner's bits. */
} glance;

/* It tells nothing unless the path is no symlink, and names a regular file with data on disk. */
static inline glance glance_at(const char *path, uid_t user)
{
    struct stat facts;
    if (lstat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || !facts.st_blocks)
        return (glance){};
    /* A file server may take root for nobody. */
    mode_t needed = user ? S_IRUSR : S_IRUSR | S_IRGRP | S_IROTH;
    bool is_readable = facts.st_uid == user && (facts.st_mode & needed) == needed;
    return (glance){facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtim, facts.st_ctim, is_readable};
}

static inline bool glance_tells(const glance *self)
{
    return self->bytes != 0;
}

/* In place of stat. False if `self` is null or tells nothing. */
static inline bool glance_recall(const glance *self, struct stat *facts)
{
    if (!self || !glance_tells(self))
        return false;
    *facts = (struct stat){.st_dev = self->device,
                           .st_ino = self->inode,
                           .st_mode = S_IFREG,
                           .st_size = self->bytes,
                           .st_blocks = 1,
                           .st_mtim = self->modified,
                           .st_ctim = self->changed};
    return true;
}

#endif
