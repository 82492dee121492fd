#include "io/staged_file.h"

#include "base/hash.h"
#include "base/scoped.h"
#include "base/system.h"

#include "io/descriptor.h"
#include "io/permissions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

constexpr size_t COPIED_BYTES = 256 * KIB;
constexpr size_t SLOWLY_FREED_BYTES = 64 * MIB;

static status cannot_create(const staged_file *self, int code, error *err)
{
    return error_system(err, code, "cannot create %s", self->name);
}

static const char *directory_of(const char *path, buffer *room)
{
    buffer_append(room, path, path_directory_bytes(path));
    buffer_append_byte(room, '.');
    return buffer_text(room);
}

status staged_file_check_target(const char *name, const char *target, error *err)
{
    SCOPED_BUFFER room = {};
    const char *directory_path = directory_of(target, &room);
    TRY(buffer_status(&room, err));
    struct statx file, directory;
    if (statx(AT_FDCWD, target, 0, STATX_UID, &file) != 0 ||
        statx(AT_FDCWD, directory_path, 0, STATX_UID | STATX_MODE, &directory) != 0)
        return error_system(err, errno, "cannot write %s", name);

    if (file.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return error_set(err, STATUS_USAGE,
                         "cannot replace %s, which is mounted on its own; mount its directory, or write to "
                         "another file",
                         name);
    if ((file.stx_attributes | directory.stx_attributes) & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND))
        return error_set(err, STATUS_USAGE,
                         "cannot replace %s, since it or its directory is immutable or append-only; clear "
                         "that with chattr, or write to another file",
                         name);
    /* A rename would get round the file's own protection. */
    if (faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) != 0)
        return error_system(err, errno, "cannot write %s", name);
    uid_t user = geteuid();
    if ((directory.stx_mode & S_ISVTX) && user != 0 && user != file.stx_uid && user != directory.stx_uid)
        return error_system(err, EPERM, "cannot replace %s, which belongs to another user", name);
    return STATUS_OK;
}

static status locate(staged_file *self, const char *target, error *err)
{
    const char *leaf = target + path_directory_bytes(target);
    if (!*leaf)
        return cannot_create(self, *target ? EISDIR : ENOENT, err);
    /* Until it is resolved, the target as given says what a discard should remove. */
    buffer_append_text(&self->target, target);
    TRY(buffer_status(&self->target, err));
    if (self->how.makes_directories && !self->replaces)
        TRY(path_make_directories(target, &self->made_directories, err));

    SCOPED_BUFFER resolved = {};
    const char *given_directory = directory_of(target, &resolved);
    TRY(buffer_status(&resolved, err));
    SCOPED_HEAP char *directory = realpath(given_directory, nullptr);
    if (!directory)
        return errno == ENOMEM ? error_no_memory(err) : cannot_create(self, errno, err);
    const char *stem = strcmp(directory, "/") == 0 ? "" : directory;
    uint64_t token = self->how.token ? hash_bytes(span_of_text(leaf), self->how.token) : unique_name_token();
    resolved.bytes = 0;
    buffer_printf(&resolved, "%s/%s", stem, leaf);
    buffer_printf(&self->hidden, "%s/.numasort-%016" PRIx64, stem, token);
    TRY(buffer_status(&resolved, err));
    buffer_free(&self->target);
    self->target = resolved;
    resolved = (buffer){};
    return buffer_status(&self->hidden, err);
}

static status create(staged_file *self, error *err)
{
    SCOPED_BUFFER room = {};
    const char *directory = directory_of(buffer_text(&self->target), &room);
    TRY(buffer_status(&room, err));
    unsigned mode = self->replaces ? 0600 : 0666;
    self->fd = system_open(directory, O_TMPFILE | O_WRONLY, mode, nullptr);
    /* Without /proc, a nameless file could never be linked. */
    if (self->fd >= 0 && access(descriptor_path_of(self->fd).text, F_OK) == 0)
        return STATUS_OK;
    if (self->fd >= 0 || nameless_is_unsupported(errno)) {
        if (self->fd >= 0)
            close(self->fd);
        self->fd = system_open(buffer_text(&self->hidden), O_CREAT | O_EXCL | O_WRONLY, mode, nullptr);
        self->has_hidden_name = self->fd >= 0;
    }
    if (self->fd < 0 && self->replaces)
        return error_system(err, errno, "cannot create a file in %.*s to replace %s", (int)room.bytes - 1,
                            directory, self->name);
    return self->fd >= 0 ? STATUS_OK : cannot_create(self, errno, err);
}

status staged_file_open(staged_file *self, const char *target, const struct stat *replaced, error *err)
{
    if (replaced) {
        self->replaces = true;
        self->replaced = *replaced;
        TRY(staged_file_check_target(self->name, target, err));
    }
    TRY(locate(self, target, err));
    if (self->how.token)
        unlink(buffer_text(&self->hidden));
    return create(self, err);
}

void staged_file_discard(staged_file *self)
{
    /* Closed first, since NFS keeps a file that is removed while open under another name. */
    if (self->fd >= 0)
        close(self->fd);
    if (self->replaced_fd >= 0)
        close(self->replaced_fd);
    if (self->has_hidden_name)
        unlink(buffer_text(&self->hidden));
    /* A file that is in place keeps its directories from being empty. */
    if (self->made_directories)
        path_remove_directories(buffer_text(&self->target), self->made_directories);
    buffer_free(&self->target);
    buffer_free(&self->hidden);
}

status staged_file_keep_contents(staged_file *self, uint64_t *bytes, error *err)
{
    *bytes = 0;
    if (!self->replaces)
        return STATUS_OK;
    SCOPED_FD old = system_open(buffer_text(&self->target), O_RDONLY, 0, nullptr);
    if (old < 0)
        return error_system(err, errno, "cannot read %s", self->name);
    SCOPED_HEAP uint8_t *data = malloc(COPIED_BYTES);
    if (!data)
        return error_no_memory(err);
    for (size_t got = COPIED_BYTES; got == COPIED_BYTES; *bytes += got) {
        TRY(system_read_at(old, self->name, data, COPIED_BYTES, *bytes, &got, err));
        sigset_t held = write_signals_hold();
        TRY(write_signals_release(&held, system_write_at(self->fd, self->name, data, got, *bytes, err)));
    }
    return STATUS_OK;
}

status staged_file_inherit(staged_file *self, error *err)
{
    return self->replaces ? permissions_inherit(self->fd, buffer_text(&self->target), &self->replaced, err)
                          : STATUS_OK;
}

/* Gives the nameless file a name. Leaves errno on failure. */
static bool link_to(const staged_file *self, const char *path)
{
    while (linkat(AT_FDCWD, descriptor_path_of(self->fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

status staged_file_remake_directories(staged_file *self, error *err)
{
    size_t made = 0;
    if (self->how.makes_directories && !self->has_hidden_name)
        TRY(path_make_directories(buffer_text(&self->target), &made, err));
    self->made_directories = size_max(self->made_directories, made);
    return STATUS_OK;
}

status staged_file_name(staged_file *self, error *err)
{
    TRY(staged_file_remake_directories(self, err));
    self->has_hidden_name = self->has_hidden_name || link_to(self, buffer_text(&self->hidden));
    return self->has_hidden_name ? STATUS_OK : cannot_create(self, errno, err);
}

status staged_file_park(staged_file *self, error *err)
{
    TRY(staged_file_name(self, err));
    return descriptor_close_written(&self->fd, self->name, err);
}

status staged_file_examine(const staged_file *self, struct stat *facts, error *err)
{
    /* Opening has ended the text. */
    int result = self->fd >= 0 ? fstat(self->fd, facts) : stat((const char *)self->hidden.data, facts);
    return result == 0 ? STATUS_OK : error_system(err, errno, "cannot write %s", self->name);
}

status staged_file_place(staged_file *self, error *err)
{
    if (!self->has_hidden_name && link_to(self, buffer_text(&self->target)))
        return STATUS_OK;
    if (!self->has_hidden_name && errno != EEXIST)
        return cannot_create(self, errno, err);
    TRY(staged_file_park(self, err));
    if (self->replaces && (uint64_t)self->replaced.st_size >= SLOWLY_FREED_BYTES)
        self->replaced_fd = system_open(buffer_text(&self->target), O_PATH | O_NOFOLLOW, 0, nullptr);
    while (rename(buffer_text(&self->hidden), buffer_text(&self->target)) != 0)
        if (errno != EINTR)
            return cannot_create(self, errno, err);
    self->has_hidden_name = false;
    return STATUS_OK;
}
