/* Puts a job's staged files in place, all or none.
 *
 * One file needs only a rename. Several have a journal (io/journal.h), by which a commit that fails is undone
 * at once, and one that is killed is undone by the next job that reads or writes those files. Old parts all
 * leave their names before the first new one takes its own, so the two are never mixed. */
#ifndef IO_COMMIT_H
#define IO_COMMIT_H

#include "base/spread.h"
#include "io/staged_file.h"

/* A file that the job has read and will replace, as it was when the job started. */
typedef struct watched_file {
    char *path;
    file_mark mark;
    struct timespec changed; /* Tells of an edit even if the modification time was put back. */
} watched_file;

typedef struct commit_options {
    bool sync;
    /* How many of the first files are not sorted records: the rejects and the statistics. These never lack
     * their names, and neither does a lone file of records. The others are called parts here. */
    size_t side_files;
    /* If one of these has changed, nothing is replaced. */
    const watched_file *watched;
    size_t watched_count;
    spreader removers; /* Of the old files. */
} commit_options;

/* The files are finished, and none is null. It needs one descriptor. */
status commit_files(staged_file *const *files, size_t count, const commit_options *options, error *err);

#endif
