/* A journal is a header, and for each file a record and two paths that end in NUL. The paths are relative to
 * the journal, so it still serves after its directory is renamed, or on a host that mounts it elsewhere. */
#include "io/journal.h"

#include "base/hash.h"
#include "base/scoped.h"
#include "base/system.h"
#include "io/descriptor.h"
#include "io/file_writer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

#define JOURNAL_PREFIX ".numasort-commit-"

constexpr char MAGIC[] = "numasort commit 1\n";
constexpr size_t WRITTEN_BYTES = 64 * KIB;
/* A backup's name holds the file's own if there is room, for whoever has to look at it. */
constexpr size_t MOST_SHOWN_NAME_BYTES = 200;

typedef struct stored_header {
    char magic[22];
    uint8_t replaces_input, is_complete;
    uint64_t token, count, side_files;
} stored_header;
static_assert(sizeof(stored_header) == 48 && sizeof MAGIC <= sizeof(stored_header){}.magic);

typedef struct stored_entry {
    file_mark new_mark, old_mark;
    uint64_t has_old;
} stored_entry;
static_assert(sizeof(stored_entry) == 72);

journal_contents journal_contents_make(const journal_entry *entries, size_t count, size_t side_files,
                                       bool replaces_input)
{
    return (journal_contents){entries, count, side_files, replaces_input, unique_name_token()};
}

journal_path journal_backup_path(const journal_contents *contents, size_t index)
{
    const char *target = contents->entries[index].target, *leaf = target + path_directory_bytes(target);
    journal_path path;
    snprintf(path.text, sizeof path.text, "%.*s.numasort-old-%016" PRIx64 "-%zu-%s", (int)(leaf - target),
             target, contents->token, index, strlen(leaf) <= MOST_SHOWN_NAME_BYTES ? leaf : "");
    return path;
}

static journal_path path_beside(const char *target)
{
    const char *leaf = target + path_directory_bytes(target);
    journal_path path;
    snprintf(path.text, sizeof path.text, "%.*s" JOURNAL_PREFIX "%016" PRIx64, (int)(leaf - target), target,
             hash_bytes(span_of_text(leaf), 0));
    return path;
}

/* False if another job holds it. A file system without locks is used without one. */
static bool take_lock(int fd)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

static void remove_journal(const journal *self)
{
    /* Closed first, since NFS keeps a file that is removed while open under another name. */
    close(self->fd);
    unlink(self->path.text);
}

static status refuse_running(const char *target, error *err)
{
    return error_set(err, STATUS_USAGE, "another job is replacing %s; run this one when it has ended",
                     target);
}

/* Writing. */

/* Both paths are absolute and hold no symlink. */
static void append_relative(buffer *text, const char *path, const char *sibling)
{
    size_t shared = 0;
    for (size_t i = 0; path[i] && path[i] == sibling[i]; i++)
        shared = path[i] == '/' ? i + 1 : shared;
    for (const char *slash = sibling + shared; (slash = strchr(slash, '/')); slash++)
        buffer_append_text(text, "../");
    buffer_append(text, path + shared, strlen(path + shared) + 1);
}

static status write_contents(const journal *self, const journal_contents *contents, error *err)
{
    SCOPED_BUFFER text = {};
    stored_header header = {.replaces_input = contents->replaces_input,
                            .token = contents->token,
                            .count = contents->count,
                            .side_files = contents->side_files};
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    buffer_append(&text, &header, sizeof header);
    uint64_t offset = 0;
    for (size_t i = 0; i < contents->count; i++) {
        const journal_entry *entry = &contents->entries[i];
        buffer_append(&text, &(stored_entry){entry->new_mark, entry->old_mark, entry->has_old},
                      sizeof(stored_entry));
        append_relative(&text, entry->target, self->path.text);
        append_relative(&text, entry->hidden, self->path.text);
        if (text.bytes < WRITTEN_BYTES && i + 1 < contents->count)
            continue;
        TRY(buffer_status(&text, err));
        TRY(system_write_at(self->fd, self->path.text, text.data, text.bytes, offset, err));
        offset += text.bytes;
        text.bytes = 0;
    }
    return STATUS_OK;
}

status journal_begin(journal *self, const journal_contents *contents, bool sync, error *err)
{
    const char *first = contents->entries[size_min(contents->side_files, contents->count - 1)].target;
    self->path = path_beside(first);
    self->fd = system_open(self->path.text, O_CREAT | O_EXCL | O_WRONLY, 0600, nullptr);
    if (self->fd < 0 && errno == EEXIST)
        return refuse_running(first, err);
    if (self->fd < 0)
        return error_system(err, errno, "cannot create %s", self->path.text);
    sigset_t held = write_signals_hold();
    status result = write_signals_release(&held, take_lock(self->fd) ? write_contents(self, contents, err)
                                                                     : refuse_running(first, err));
    /* Files that keep their names are whole after a power cut even without the journal. */
    file_writer writer = {
        .fd = self->fd, .name = self->path.text, .sync = sync && journal_has_parts(contents)};
    if (result == STATUS_OK)
        result = file_writer_finish(&writer, err);
    if (result != STATUS_OK)
        remove_journal(self);
    return result;
}

/* Ending and undoing. Each step may be repeated, so a kill here does no harm either. They allocate nothing,
 * and take paths from the directory `home`. */

typedef enum occupant { NOBODY, NEW_FILE, OLD_FILE, STRANGER } occupant;

static status find_occupant(int home, const char *path, const journal_entry *entry, occupant *found,
                            error *err)
{
    struct stat facts;
    *found = NOBODY;
    if (fstatat(home, path, &facts, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? STATUS_OK : error_system(err, errno, "cannot examine %s", path);
    /* An old file is still itself after a row was appended to it. A new one must be unchanged to be removed.
     */
    *found = file_mark_equal(file_mark_of(&facts), entry->new_mark)    ? NEW_FILE
             : entry->has_old && facts.st_ino == entry->old_mark.inode ? OLD_FILE
                                                                       : STRANGER;
    return STATUS_OK;
}

static status check_undoable(int home, const journal_contents *contents, size_t index, error *err)
{
    const journal_entry *entry = &contents->entries[index];
    journal_path backup_path = journal_backup_path(contents, index);
    occupant target = NOBODY, backup = NOBODY;
    TRY(find_occupant(home, entry->target, entry, &target, err));
    TRY(find_occupant(home, backup_path.text, entry, &backup, err));
    if (target == NEW_FILE && entry->has_old && backup == NOBODY)
        return error_set(err, STATUS_BAD_INPUT, "the earlier %s is missing from %s; put it back there",
                         entry->target, backup_path.text);
    bool is_linked = target == OLD_FILE && backup == OLD_FILE;
    if (target != NOBODY && target != NEW_FILE && !is_linked && (backup != NOBODY || !entry->has_old))
        return error_set(err, STATUS_BAD_INPUT, "%s has changed since; move it away", entry->target);
    return STATUS_OK;
}

static status remove_new(int home, const journal_entry *entry, bool keeps_name, error *err)
{
    occupant target = NOBODY;
    TRY(find_occupant(home, entry->target, entry, &target, err));
    if (target == NEW_FILE && !keeps_name && unlinkat(home, entry->target, 0) != 0)
        return error_system(err, errno, "cannot remove %s", entry->target);
    unlinkat(home, entry->hidden, 0);
    return STATUS_OK;
}

static status restore_old(int home, const journal_contents *contents, size_t index, error *err)
{
    const char *target = contents->entries[index].target;
    journal_path backup = journal_backup_path(contents, index);
    while (renameat(home, backup.text, home, target) != 0) {
        if (errno == ENOENT)
            return STATUS_OK;
        if (errno != EINTR)
            return error_system(err, errno, "cannot rename %s to %s", backup.text, target);
    }
    /* Renaming one link of a file onto another leaves both. */
    if (index < contents->side_files)
        unlinkat(home, backup.text, 0);
    return STATUS_OK;
}

static status undo(int home, const journal_contents *contents, error *err)
{
    const journal_entry *entries = contents->entries;
    for (size_t i = 0; i < contents->count; i++)
        TRY(check_undoable(home, contents, i, err));
    for (size_t i = contents->count; i--;)
        TRY(remove_new(home, &entries[i], i < contents->side_files && entries[i].has_old, err));
    for (size_t i = 0; i < contents->count; i++)
        if (entries[i].has_old)
            TRY(restore_old(home, contents, i, err));
    return STATUS_OK;
}

typedef struct removal {
    int home;
    const journal_contents *contents;
} removal;

static status remove_old(void *context, size_t index, error *)
{
    const removal *self = context;
    if (self->contents->entries[index].has_old)
        unlinkat(self->home, journal_backup_path(self->contents, index).text, 0);
    return STATUS_OK;
}

static void finish(const journal *self, int home, const journal_contents *contents, spreader removers)
{
    /* Without this note, the last file being in place still shows it, until someone changes that file. */
    [[maybe_unused]] ssize_t noted = pwrite(self->fd, "\1", 1, offsetof(stored_header, is_complete));
    removal old = {home, contents};
    error ignored;
    /* Workers that have been told to stop leave the rest to this thread. */
    while (spread(removers, contents->count, remove_old, &old, &ignored) != STATUS_OK)
        removers = (spreader){};
}

void journal_end(journal *self, const journal_contents *contents, spreader removers)
{
    finish(self, AT_FDCWD, contents, removers);
    remove_journal(self);
}

void journal_abort(journal *self, const journal_contents *contents, error *err)
{
    error second;
    if (undo(AT_FDCWD, contents, &second) == STATUS_OK) {
        remove_journal(self);
        return;
    }
    close(self->fd);
    error_append(err,
                 "; the earlier files are kept as .numasort-old-*, and running the job again puts them "
                 "back, which failed now: %s",
                 second.message);
}

/* Recovering. */

static const char *take_path(span *rest)
{
    const uint8_t *start = rest->data, *end = memchr(start, '\0', size_min(rest->bytes, PATH_MAX));
    if (!end)
        return nullptr;
    *rest = (span){end + 1, rest->bytes - (size_t)(end + 1 - start)};
    return (const char *)start;
}

static bool take_bytes(span *rest, void *to, size_t bytes)
{
    if (rest->bytes < bytes)
        return false;
    memcpy(to, rest->data, bytes);
    *rest = (span){rest->data + bytes, rest->bytes - bytes};
    return true;
}

/* False if the journal was never written to its end, in which case no file was touched. */
static bool parse(span rest, stored_header *header, buffer *entries)
{
    if (!take_bytes(&rest, header, sizeof *header) || !header->count || header->side_files > header->count)
        return false;
    for (uint64_t i = 0; i < header->count; i++) {
        stored_entry stored;
        if (!take_bytes(&rest, &stored, sizeof stored))
            return false;
        const char *target = take_path(&rest), *hidden = take_path(&rest);
        if (!target || !hidden || !*target || !*hidden)
            return false;
        journal_entry entry = {target, hidden, stored.new_mark, stored.old_mark, stored.has_old != 0};
        buffer_append(entries, &entry, sizeof entry);
    }
    return true;
}

static status settle(const journal *self, const journal_contents *contents, bool is_complete, recovery *done,
                     error *err)
{
    journal_path directory;
    snprintf(directory.text, sizeof directory.text, "%.*s.", (int)path_directory_bytes(self->path.text),
             self->path.text);
    SCOPED_FD home = system_open(directory.text, O_PATH | O_DIRECTORY, 0, nullptr);
    if (home < 0)
        return error_system(err, errno, "cannot open %s", directory.text);
    const journal_entry *last = &contents->entries[contents->count - 1];
    occupant found = NOBODY;
    TRY(find_occupant(home, last->target, last, &found, err));
    done->has_settled = true;
    if (is_complete || found == NEW_FILE) {
        finish(self, home, contents, (spreader){});
        return STATUS_OK;
    }
    TRY(undo(home, contents, err));
    done->restored_parts = journal_has_parts(contents);
    done->replaced_input = contents->replaces_input;
    return STATUS_OK;
}

/* Sets `is_over` if the journal is of no more use. */
static status recover_from(const journal *self, const char *target, recovery *done, bool *is_over, error *err)
{
    bool is_running = !take_lock(self->fd);
    struct stat facts;
    if (fstat(self->fd, &facts) != 0)
        return error_system(err, errno, "cannot read %s", self->path.text);
    if (!facts.st_nlink)
        return STATUS_OK;
    SCOPED_BUFFER text = {}, entries = {};
    if (!buffer_reserve(&text, (size_t)facts.st_size + 1))
        return error_no_memory(err);
    TRY(system_read_at(self->fd, self->path.text, text.data, (size_t)facts.st_size, 0, &text.bytes, err));
    if (text.bytes >= sizeof MAGIC && *text.data && memcmp(text.data, MAGIC, sizeof MAGIC) != 0)
        return error_set(err, STATUS_BAD_INPUT,
                         "%s is from a later release of numasort, or damaged; use that release, or remove it",
                         self->path.text);
    stored_header header = {};
    bool is_whole = parse(buffer_span(&text), &header, &entries);
    TRY(buffer_status(&entries, err));
    journal_contents contents = {BUFFER_ITEMS(&entries, const journal_entry), header.count, header.side_files,
                                 header.replaces_input, header.token};
    if (is_running)
        return is_whole && journal_has_parts(&contents) ? refuse_running(target, err) : STATUS_OK;

    status result = is_whole ? settle(self, &contents, header.is_complete, done, err) : STATUS_OK;
    if (result != STATUS_OK) {
        error_prepend(err, "a job was killed while it replaced %s, and cannot be undone: ", target);
        error_append(err, "; or, to go on with the files as they are, remove %s", self->path.text);
    }
    *is_over = result == STATUS_OK;
    return result;
}

status journal_recover(const char *target, recovery *done, error *err)
{
    *done = (recovery){};
    journal self = {.path = path_beside(target)};
    struct stat facts;
    /* Where the journal cannot be looked for, neither can it have been made. */
    if (lstat(self.path.text, &facts) != 0)
        return STATUS_OK;
    /* A journal says what to rename and remove, so only our own is followed. */
    if (facts.st_uid != geteuid() || !S_ISREG(facts.st_mode))
        return error_set(
            err, STATUS_USAGE,
            "a job of another user is replacing %s, or was killed while it did; its owner should "
            "run it again, which removes %s",
            target, self.path.text);
    self.fd = system_open(self.path.text, O_RDWR | O_NOFOLLOW, 0, nullptr);
    if (self.fd < 0)
        return errno == ENOENT ? STATUS_OK : error_system(err, errno, "cannot open %s", self.path.text);
    bool is_over = false;
    status result = recover_from(&self, target, done, &is_over, err);
    if (is_over)
        remove_journal(&self);
    else
        close(self.fd);
    return result;
}

bool journal_none_in(const char *directory, size_t *names_left)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return false;
    bool has_ended = false;
    for (; *names_left; --*names_left) {
        errno = 0;
        const struct dirent *next = readdir(listing);
        has_ended = !next && !errno;
        if (!next || strncmp(next->d_name, JOURNAL_PREFIX, strlen(JOURNAL_PREFIX)) == 0)
            break;
    }
    closedir(listing);
    return has_ended;
}
