/* The files of an output that is written in row groups. Private to this folder. */
#ifndef MERGE_GROUP_FILES_H
#define MERGE_GROUP_FILES_H

#include "merge/output_options.h"

/* It has no body if it has no rows. */
typedef struct encoded_group {
    size_t file;
    bool ends_file;
    buffer body, note;
    uint64_t offset; /* Set when it is placed. */
} encoded_group;

typedef struct group_files group_files;

status group_files_create(const departition_options *options, const departition_output *target,
                          const merge_pass *pass, group_files **created, error *err);
void group_files_destroy(group_files *self);

/* These two are as batching_start and batching_finish. */
status group_files_start(group_files *self, bool only_counts, error *err);
status group_files_finish(group_files *self, error *err);

/* Groups are placed in order, by one thread at a time. Each is then written, by any. */
status group_files_place(group_files *self, encoded_group *group, error *err);
status group_files_write(group_files *self, encoded_group *group, error *err);

#endif
