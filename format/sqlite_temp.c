/* Named files are left to SQLite's own VFS. Temp files offer it no mapping, whose pages would count as ours.
 */
#include "format/sqlite_temp.h"

#include "base/scoped.h"
#include "base/system.h"
#include "io/scratch_places.h"
#include "io/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>

struct sqlite_temp {
    sqlite3_vfs vfs;
    sqlite3_vfs *usual;
    char name[48];
    const char *directory;
    buffer place; /* What `directory` stands for, once a file was needed. */
    error failure;
};

typedef struct sqlite_temp_file {
    sqlite3_file base;
    sqlite_temp *owner;
    int fd;
} sqlite_temp_file;

static int close_file(sqlite3_file *file)
{
    close(((sqlite_temp_file *)file)->fd);
    return SQLITE_OK;
}

static int read_file(sqlite3_file *file, void *data, int bytes, sqlite3_int64 offset)
{
    sqlite_temp_file *self = (sqlite_temp_file *)file;
    size_t got;
    if (system_read_at(self->fd, buffer_text(&self->owner->place), data, (size_t)bytes, (uint64_t)offset,
                       &got, &self->owner->failure) != STATUS_OK)
        return SQLITE_IOERR_READ;
    memset((uint8_t *)data + got, 0, (size_t)bytes - got);
    return got == (size_t)bytes ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_file(sqlite3_file *file, const void *data, int bytes, sqlite3_int64 offset)
{
    sqlite_temp_file *self = (sqlite_temp_file *)file;
    status result = temp_write_parts(self->fd, buffer_text(&self->owner->place), &(span){data, (size_t)bytes},
                                     1, (uint64_t)offset, &self->owner->failure);
    return result == STATUS_OK ? SQLITE_OK : SQLITE_IOERR_WRITE;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 bytes)
{
    return ftruncate(((sqlite_temp_file *)file)->fd, bytes) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int measure_file(sqlite3_file *file, sqlite3_int64 *bytes)
{
    struct stat found;
    if (fstat(((sqlite_temp_file *)file)->fd, &found) != 0)
        return SQLITE_IOERR_FSTAT;
    *bytes = found.st_size;
    return SQLITE_OK;
}

/* A file with no name needs no locks, and need not outlast a crash. */
static int skip_lock_or_sync(sqlite3_file *, int)
{
    return SQLITE_OK;
}

static int find_no_lock(sqlite3_file *, int *is_locked)
{
    *is_locked = false;
    return SQLITE_OK;
}

static int know_no_control(sqlite3_file *, int, void *)
{
    return SQLITE_NOTFOUND;
}

static int sector_bytes(sqlite3_file *)
{
    return TEMP_BLOCK_BYTES;
}

static int promise_nothing(sqlite3_file *)
{
    return 0;
}

static const sqlite3_io_methods FILE_METHODS = {
    .iVersion = 1,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = skip_lock_or_sync,
    .xFileSize = measure_file,
    .xLock = skip_lock_or_sync,
    .xUnlock = skip_lock_or_sync,
    .xCheckReservedLock = find_no_lock,
    .xFileControl = know_no_control,
    .xSectorSize = sector_bytes,
    .xDeviceCharacteristics = promise_nothing,
};

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *opened_flags)
{
    sqlite_temp *self = (sqlite_temp *)vfs;
    if (name)
        return self->usual->xOpen(self->usual, name, file, flags, opened_flags);
    sqlite_temp_file *made = (sqlite_temp_file *)file;
    *made = (sqlite_temp_file){.owner = self};
    if (scratch_places_open_nameless(self->directory, "sqlite", &self->place, &made->fd, &self->failure) !=
        STATUS_OK)
        return SQLITE_CANTOPEN;
    made->base.pMethods = &FILE_METHODS;
    if (opened_flags)
        *opened_flags = flags;
    return SQLITE_OK;
}

status sqlite_temp_create(const char *directory, sqlite_temp **created, error *err)
{
    *created = nullptr;
    sqlite3_vfs *usual = sqlite3_vfs_find("unix");
    SCOPED_HEAP sqlite_temp *self = calloc(1, sizeof *self);
    if (!usual || !self)
        return error_no_memory(err);
    self->usual = usual;
    self->directory = directory;
    snprintf(self->name, sizeof self->name, "numasort-%p", (void *)self);
    /* SQLite's list is linked through `pNext`, which another thread may be changing, so that is not read. */
    memcpy(&self->vfs, usual, offsetof(sqlite3_vfs, pNext));
    memcpy(&self->vfs.zName, &usual->zName, sizeof *usual - offsetof(sqlite3_vfs, zName));
    self->vfs.zName = self->name;
    self->vfs.szOsFile = (int)size_max((size_t)usual->szOsFile, sizeof(sqlite_temp_file));
    self->vfs.xOpen = open_file;
    if (sqlite3_vfs_register(&self->vfs, false) != SQLITE_OK)
        return error_no_memory(err);
    *created = self;
    self = nullptr;
    return STATUS_OK;
}

void sqlite_temp_destroy(sqlite_temp *self)
{
    if (!self)
        return;
    sqlite3_vfs_unregister(&self->vfs);
    buffer_free(&self->place);
    free(self);
}

const char *sqlite_temp_name(const sqlite_temp *self)
{
    return self->name;
}

status sqlite_temp_status(const sqlite_temp *self, error *err)
{
    if (self->failure.code)
        *err = self->failure;
    return self->failure.code;
}
