#include "io/staged_file.h"

#include "base/system.h"
#include "io/descriptor.h"
#include "io/file_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

static status cannot_create(const staged_file *self, int code, error *err)
{
    return error_system(err, code, "cannot create %s", self->name);
}

static status locate(staged_file *self, const char *target, error *err)
{
    const char *slash = strrchr(target, '/'), *leaf = slash ? slash + 1 : target;
    if (!*leaf)
        return cannot_create(self, slash ? EISDIR : ENOENT, err);
    buffer_append(&self->target, target, (size_t)(leaf - target));
    buffer_append_byte(&self->target, '.');
    TRY(buffer_status(&self->target, err));
    self->directory = realpath(buffer_text(&self->target), nullptr);
    if (!self->directory)
        return errno == ENOMEM ? error_no_memory(err) : cannot_create(self, errno, err);

    self->target.bytes = 0;
    buffer_printf(&self->target, "%s/%s", self->directory, leaf);
    buffer_printf(&self->hidden, "%s/.numasort-%016" PRIx64, self->directory, unique_name_token());
    TRY(buffer_status(&self->target, err));
    return buffer_status(&self->hidden, err);
}

/* A rename would get round the file's own protection. And it would fail only after all the work on another
 * user's file in a sticky directory. */
static status check_replaceable(staged_file *self, error *err)
{
    if (faccessat(AT_FDCWD, buffer_text(&self->target), W_OK, AT_EACCESS) != 0)
        return error_system(err, errno, "cannot write %s", self->name);
    struct stat directory;
    uid_t user = geteuid();
    if (user != 0 && user != self->replaced.st_uid && stat(self->directory, &directory) == 0 &&
        (directory.st_mode & S_ISVTX) && user != directory.st_uid)
        return error_system(err, EPERM, "cannot replace %s, which belongs to another user", self->name);
    return STATUS_OK;
}

status staged_file_open(staged_file *self, const char *target, const struct stat *replaced, error *err)
{
    TRY(locate(self, target, err));
    if (replaced) {
        self->replaces = true;
        self->replaced = *replaced;
        TRY(check_replaceable(self, err));
    }

    unsigned mode = replaced ? 0600 : 0666;
    self->fd = system_open(self->directory, O_TMPFILE | O_WRONLY, mode, nullptr);
    /* Without /proc, a nameless file could never be linked. */
    if (self->fd >= 0 && access(descriptor_path_of(self->fd).text, F_OK) == 0)
        return STATUS_OK;
    if (self->fd >= 0 || nameless_is_unsupported(errno)) {
        if (self->fd >= 0)
            close(self->fd);
        self->fd = system_open(buffer_text(&self->hidden), O_CREAT | O_EXCL | O_WRONLY, mode, nullptr);
        self->has_hidden_name = self->fd >= 0;
    }
    if (self->fd < 0 && replaced)
        return error_system(err, errno, "cannot create a file in %s to replace %s", self->directory,
                            self->name);
    return self->fd >= 0 ? STATUS_OK : cannot_create(self, errno, err);
}

void staged_file_discard(staged_file *self)
{
    if (self->fd >= 0)
        close(self->fd);
    if (self->has_hidden_name)
        unlink(buffer_text(&self->hidden));
    free(self->directory);
    buffer_free(&self->target);
    buffer_free(&self->hidden);
}

/* With an access list, the mode's group bits are its mask: the mode alone would give the group too much. */
static void inherit_access_list(staged_file *self)
{
    static const char attribute[] = "system.posix_acl_access";
    char list[4 * KIB];
    ssize_t bytes = getxattr(buffer_text(&self->target), attribute, list, sizeof list);
    if (bytes > 0)
        fsetxattr(self->fd, attribute, list, (size_t)bytes, 0);
    else if (errno == ENODATA)
        fremovexattr(self->fd, attribute);
}

status staged_file_inherit(staged_file *self, error *err)
{
    if (!self->replaces)
        return STATUS_OK;
    mode_t mode = self->replaced.st_mode & ALLPERMS;
    if (fchown(self->fd, (uid_t)-1, self->replaced.st_gid) != 0)
        mode &= ~(mode_t)S_ISGID;
    if (fchown(self->fd, self->replaced.st_uid, (gid_t)-1) != 0)
        mode &= ~(mode_t)S_ISUID;
    inherit_access_list(self);
    /* Some file systems have no modes to keep. */
    if (fchmod(self->fd, mode) != 0 && errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS)
        return error_system(err, errno, "cannot keep the mode of %s", self->name);
    return STATUS_OK;
}

status staged_file_name(staged_file *self, error *err)
{
    while (!self->has_hidden_name) {
        self->has_hidden_name = linkat(AT_FDCWD, descriptor_path_of(self->fd).text, AT_FDCWD,
                                       buffer_text(&self->hidden), AT_SYMLINK_FOLLOW) == 0;
        if (!self->has_hidden_name && errno != EINTR)
            return cannot_create(self, errno, err);
    }
    return STATUS_OK;
}

status staged_file_park(staged_file *self, error *err)
{
    TRY(staged_file_name(self, err));
    return descriptor_close_written(&self->fd, self->name, err);
}

static status flush_directory(const staged_file *self, error *err)
{
    file_writer directory = {.fd = system_open(self->directory, O_RDONLY | O_DIRECTORY, 0, nullptr),
                             .name = self->directory,
                             .sync = true};
    if (directory.fd < 0) /* One that may be written but not read cannot be flushed. */
        return errno == EACCES ? STATUS_OK : error_system(err, errno, "cannot flush %s", self->directory);
    status result = file_writer_finish(&directory, err);
    close(directory.fd);
    return result;
}

status staged_file_commit(staged_file *self, bool sync, error *err)
{
    TRY(staged_file_park(self, err));
    while (rename(buffer_text(&self->hidden), buffer_text(&self->target)) != 0)
        if (errno != EINTR)
            return cannot_create(self, errno, err);
    self->has_hidden_name = false;
    return sync ? flush_directory(self, err) : STATUS_OK;
}
