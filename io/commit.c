#include "io/commit.h"

#include "base/scoped.h"
#include "base/system.h"
#include "io/file_writer.h"
#include "io/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

typedef struct commit {
    staged_file *const *files;
    const commit_options *options;
    journal_contents contents;
} commit;

static status refuse_changed(const char *name, error *err)
{
    return error_set(err, STATUS_BAD_INPUT,
                     "%s changed while it was being sorted, so it is not replaced; run the job again when "
                     "nothing writes to it",
                     name);
}

static status check_watched(const commit_options *options, error *err)
{
    for (size_t i = 0; i < options->watched_count; i++) {
        const watched_file *watched = &options->watched[i];
        /* NFS would answer a plain stat from its cache, without another host's writes. */
        struct statx now = {};
        if (statx(AT_FDCWD, watched->path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &now) != 0 &&
            errno != ENOENT)
            return error_system(err, errno, "cannot write %s", watched->path);
        file_mark mark = {now.stx_ino, now.stx_size, now.stx_mtime.tv_sec, now.stx_mtime.tv_nsec};
        if (!file_mark_equal(mark, watched->mark) || now.stx_ctime.tv_sec != watched->changed.tv_sec ||
            now.stx_ctime.tv_nsec != watched->changed.tv_nsec)
            return refuse_changed(watched->path, err);
    }
    return STATUS_OK;
}

static status describe(staged_file *file, journal_entry *entry, error *err)
{
    struct stat facts;
    TRY(staged_file_remake_directories(file, err));
    TRY(staged_file_examine(file, &facts, err));
    *entry = (journal_entry){.target = buffer_text(&file->target),
                             .hidden = buffer_text(&file->hidden),
                             .new_mark = file_mark_of(&facts)};
    entry->has_old = lstat(entry->target, &facts) == 0;
    if (!entry->has_old)
        return errno == ENOENT ? STATUS_OK : error_system(err, errno, "cannot write %s", file->name);
    entry->old_mark = file_mark_of(&facts);
    return S_ISDIR(facts.st_mode) ? error_system(err, EISDIR, "cannot write %s", file->name) : STATUS_OK;
}

/* The last file of a commit is never taken back, so it needs no backup unless it must give up its name. */
static bool needs_backup(const journal_contents *contents, size_t index)
{
    return contents->entries[index].has_old && (journal_has_parts(contents) || index + 1 < contents->count);
}

static status back_up(const commit *self, size_t index, error *err)
{
    const journal_contents *contents = &self->contents;
    if (!needs_backup(contents, index))
        return STATUS_OK;
    const char *target = contents->entries[index].target;
    journal_path backup = journal_backup_path(contents, index);
    /* A side file is moved only on a file system without hard links. */
    if (index < contents->side_files && link(target, backup.text) == 0)
        return STATUS_OK;
    while (rename(target, backup.text) != 0)
        if (errno != EINTR)
            return error_system(err, errno, "cannot replace %s", self->files[index]->name);
    return STATUS_OK;
}

/* Making the backups of many parts takes long enough for a row to be appended to one. */
static status check_old_files(const commit *self, error *err)
{
    const journal_contents *contents = &self->contents;
    for (size_t i = 0; self->options->watched_count && i < contents->count; i++) {
        const journal_entry *entry = &contents->entries[i];
        struct stat facts;
        if (!needs_backup(contents, i))
            continue;
        if (lstat(journal_backup_path(contents, i).text, &facts) != 0)
            return error_system(err, errno, "cannot replace %s", self->files[i]->name);
        if (!file_mark_equal(file_mark_of(&facts), entry->old_mark))
            return refuse_changed(self->files[i]->name, err);
    }
    return STATUS_OK;
}

/* Backwards and then forwards, so that the first part has its name whenever another has. */
static status exchange(const commit *self, error *err)
{
    TRY(check_watched(self->options, err));
    for (size_t i = self->contents.count; i--;)
        TRY(back_up(self, i, err));
    TRY(check_old_files(self, err));
    for (size_t i = 0; i < self->contents.count; i++)
        TRY(staged_file_place(self->files[i], err));
    return STATUS_OK;
}

static status flush_directory(span path, error *err)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)path.bytes, (const char *)path.data);
    SCOPED_FD fd = system_open(name, O_RDONLY | O_DIRECTORY, 0, nullptr);
    if (fd < 0) /* One that may be written but not read cannot be flushed. */
        return errno == EACCES ? STATUS_OK : error_system(err, errno, "cannot flush %s", name);
    return file_writer_finish(&(file_writer){.fd = fd, .name = name, .sync = true}, err);
}

static int compare_directories(const void *a, const void *b)
{
    const span *one = a, *other = b;
    if (one->bytes != other->bytes)
        return one->bytes < other->bytes ? -1 : 1;
    return memcmp(one->data, other->data, one->bytes);
}

/* Lists, in order, each file's directory and the parents of those that were made for it. */
static status list_directories(staged_file *const *files, size_t count, buffer *directories, error *err)
{
    span last = {};
    for (size_t i = 0; i < count; i++) {
        span path = buffer_span(&files[i]->target);
        for (size_t up = 0; up <= files[i]->made_directories && path.bytes > 1; up++) {
            path.bytes = (size_t)((const uint8_t *)memrchr(path.data, '/', path.bytes - 1) + 1 - path.data);
            if (!span_equal(path, last))
                buffer_append(directories, &path, sizeof path);
            last = path;
        }
    }
    if (directories->data)
        qsort(directories->data, BUFFER_COUNT(directories, span), sizeof(span), compare_directories);
    return buffer_status(directories, err);
}

static status flush_directories(const buffer *directories, error *err)
{
    const span *paths = BUFFER_ITEMS(directories, const span);
    for (size_t i = 0; i < BUFFER_COUNT(directories, span); i++)
        if (!i || !span_equal(paths[i], paths[i - 1]))
            TRY(flush_directory(paths[i], err));
    return STATUS_OK;
}

status commit_files(staged_file *const *files, size_t count, const commit_options *options, error *err)
{
    if (!count)
        return STATUS_OK;
    SCOPED_HEAP journal_entry *entries = calloc(count, sizeof *entries);
    if (!entries)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        TRY(describe(files[i], &entries[i], err));
    SCOPED_BUFFER directories = {};
    if (options->sync)
        TRY(list_directories(files, count, &directories, err));
    commit self = {files, options,
                   journal_contents_make(entries, count, options->side_files, options->watched_count != 0)};
    if (count == 1) {
        TRY(exchange(&self, err));
        return flush_directories(&directories, err);
    }

    journal kept;
    TRY(journal_begin(&kept, &self.contents, options->sync, err));
    status result = exchange(&self, err);
    if (result != STATUS_OK) {
        journal_abort(&kept, &self.contents, err);
        return result;
    }
    /* The new names reach the disk before the old files go. */
    result = flush_directories(&directories, err);
    journal_end(&kept, &self.contents, options->removers);
    return result;
}
