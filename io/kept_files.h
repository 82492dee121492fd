/* Named temp files, for checkpoints. There may be thousands, so they take turns in a few descriptors. A
 * thread borrows one descriptor at a time, for one call, which is why waiting for one cannot deadlock. */
#ifndef IO_KEPT_FILES_H
#define IO_KEPT_FILES_H

#include "base/buffer.h"

typedef struct kept_files kept_files;

typedef struct kept_loan {
    int fd;
    const char *path;
    size_t slot;
} kept_loan;

status kept_files_create(size_t most_files, kept_files **created, error *err);
void kept_files_destroy(kept_files *self);

/* Files are numbered from 0. A new one replaces whatever a killed job left at its path. */
status kept_files_add(kept_files *self, const char *path, bool is_new, uint32_t *file, error *err);
/* Ends the writing of a new file. Nobody else may be writing it. */
status kept_files_seal(kept_files *self, uint32_t file, error *err);

/* Closes all of them. None may be on loan. */
void kept_files_close(kept_files *self);

status kept_files_borrow(kept_files *self, uint32_t file, kept_loan *loan, error *err);
void kept_files_return(kept_files *self, kept_loan loan);

#endif
