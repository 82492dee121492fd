/* The record of a commit of several files, from which it can be undone.
 *
 * It lies beside the commit's first part, under a hidden name that follows from that part's. The first part
 * has its name whenever another has, so a job that writes these files, or reads all that a glob finds of
 * them, comes across the journal without listing a directory. A commit is complete once its last file is in
 * place.
 */
#ifndef IO_JOURNAL_H
#define IO_JOURNAL_H

#include "base/spread.h"
#include "io/path.h"

#include <limits.h>

typedef struct journal_entry {
    const char *target;
    const char *hidden; /* Where the new file may wait. */
    file_mark new_mark, old_mark;
    bool has_old;
} journal_entry;

typedef struct journal_contents {
    const journal_entry *entries;
    size_t count, side_files; /* As in commit_options. */
    bool replaces_input;
    uint64_t token; /* In the backups' names. */
} journal_contents;

journal_contents journal_contents_make(const journal_entry *entries, size_t count, size_t side_files,
                                       bool replaces_input);

/* Whether files give up their names for a while. */
static inline bool journal_has_parts(const journal_contents *contents)
{
    return contents->count - contents->side_files > 1;
}

typedef struct journal_path {
    char text[PATH_MAX + NAME_MAX];
} journal_path;

/* Where an old file is kept until the commit is complete. */
journal_path journal_backup_path(const journal_contents *contents, size_t index);

typedef struct journal {
    journal_path path;
    int fd; /* Holds a lock, which shows that the commit is still running. */
} journal;

/* After success, call one of the next two. */
status journal_begin(journal *self, const journal_contents *contents, bool sync, error *err);
/* Removes the old files and the journal. */
void journal_end(journal *self, const journal_contents *contents, spreader removers);
/* Puts the old files back. If that fails too, it keeps the journal and adds the cure to the message. */
void journal_abort(journal *self, const journal_contents *contents, error *err);

typedef struct recovery {
    bool has_settled;    /* Files may have been renamed or removed. */
    bool restored_parts; /* Some may have had no name until now. */
    bool replaced_input; /* The killed job had read what it was replacing. */
} recovery;

/* If a killed commit left its journal beside `target`, which is no symlink, undoes or completes it. */
status journal_recover(const char *target, recovery *done, error *err);

/* Whether a listing shows that no file there has a journal. It counts names off `names_left`, and gives up at
 * 0. */
bool journal_none_in(const char *directory, size_t *names_left);

#endif
