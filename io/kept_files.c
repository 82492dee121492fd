#include "io/kept_files.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* A free slot is searched for one by one. More would save little, for opening a file costs less than a read.
 */
constexpr size_t MOST_SLOTS = 1024;
constexpr size_t NO_SLOT = SIZE_MAX;

typedef struct kept_file {
    char *path;
    int flags;      /* For the next open. */
    size_t slot;    /* Where it was open last. */
    int close_code; /* The errno of a close that failed while the file was being written. */
} kept_file;

typedef struct kept_slot {
    int fd;
    uint32_t file;
    size_t loans;
    uint64_t last_use;
} kept_slot;

/* The first files stay open once they are whole, so that a merge reads them without the lock. */
typedef struct pinned_file {
    atomic_bool is_open;
    kept_loan loan;
} pinned_file;

struct kept_files {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    buffer files;
    uint64_t uses;
    size_t slot_count, most_slots; /* Each file adds a slot, while it may. */
    pinned_file pinned[MOST_SLOTS];
    kept_slot slots[];
};

status kept_files_create(size_t most_files, kept_files **created, error *err)
{
    size_t slot_count = size_min(most_files, MOST_SLOTS);
    /* Most jobs keep no file, and so touch none of the tables. */
    kept_files *self = calloc(1, sizeof *self + slot_count * sizeof *self->slots);
    if (!self)
        return error_no_memory(err);
    pthread_mutex_init(&self->lock, nullptr);
    pthread_cond_init(&self->returned, nullptr);
    self->most_slots = slot_count;
    *created = self;
    return STATUS_OK;
}

static kept_file *file_at(const kept_files *self, size_t file)
{
    return &BUFFER_ITEMS(&self->files, kept_file)[file];
}

static void vacate(kept_files *self, kept_slot *slot)
{
    if (slot->fd >= 0 && close(slot->fd) != 0 && errno != EINTR)
        file_at(self, slot->file)->close_code = errno;
    *slot = (kept_slot){.fd = -1};
}

void kept_files_close(kept_files *self)
{
    for (size_t i = 0; i < self->slot_count; i++) {
        self->pinned[i].is_open = false;
        vacate(self, &self->slots[i]);
    }
}

void kept_files_destroy(kept_files *self)
{
    if (!self)
        return;
    kept_files_close(self);
    for (size_t i = 0; i < BUFFER_COUNT(&self->files, kept_file); i++)
        free(file_at(self, i)->path);
    buffer_free(&self->files);
    pthread_cond_destroy(&self->returned);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static kept_slot *find_open(kept_files *self, uint32_t file)
{
    kept_slot *slot = &self->slots[file_at(self, file)->slot];
    return slot->fd >= 0 && slot->file == file ? slot : nullptr;
}

static kept_slot *find_longest_idle(kept_files *self)
{
    kept_slot *found = nullptr;
    for (size_t i = 0; i < self->slot_count && (!found || found->fd >= 0); i++)
        if (self->slots[i].loans == 0 && (!found || self->slots[i].last_use < found->last_use))
            found = &self->slots[i];
    return found;
}

static status borrow_locked(kept_files *self, uint32_t file, kept_loan *loan, error *err)
{
    kept_slot *slot;
    while (!(slot = find_open(self, file)) && !(slot = find_longest_idle(self)))
        pthread_cond_wait(&self->returned, &self->lock);

    kept_file *wanted = file_at(self, file);
    if (slot->fd < 0 || slot->file != file) {
        vacate(self, slot);
        slot->fd = system_open(wanted->path, wanted->flags, 0600, nullptr);
        if (slot->fd < 0)
            return error_system(err, errno, "cannot open %s", wanted->path);
        slot->file = file;
        wanted->slot = (size_t)(slot - self->slots);
        wanted->flags &= ~(O_CREAT | O_EXCL);
    }
    slot->loans++;
    slot->last_use = ++self->uses;
    *loan = (kept_loan){slot->fd, wanted->path, (size_t)(slot - self->slots)};
    return STATUS_OK;
}

status kept_files_borrow(kept_files *self, uint32_t file, kept_loan *loan, error *err)
{
    if (file < MOST_SLOTS && self->pinned[file].is_open) {
        *loan = self->pinned[file].loan;
        return STATUS_OK;
    }
    pthread_mutex_lock(&self->lock);
    status result = borrow_locked(self, file, loan, err);
    pthread_mutex_unlock(&self->lock);
    return result;
}

void kept_files_return(kept_files *self, kept_loan loan)
{
    if (loan.slot == NO_SLOT)
        return;
    pthread_mutex_lock(&self->lock);
    if (--self->slots[loan.slot].loans == 0)
        pthread_cond_broadcast(&self->returned);
    pthread_mutex_unlock(&self->lock);
}

static status check_opens(kept_files *self, uint32_t file, bool is_whole, error *err)
{
    kept_loan loan;
    TRY(kept_files_borrow(self, file, &loan, err));
    if (is_whole && file < MOST_SLOTS && file < self->most_slots / 4 * 3) {
        self->pinned[file].loan = (kept_loan){loan.fd, loan.path, NO_SLOT};
        self->pinned[file].is_open = true;
    } else {
        kept_files_return(self, loan);
    }
    return STATUS_OK;
}

status kept_files_add(kept_files *self, const char *path, bool is_new, uint32_t *file, error *err)
{
    if (self->most_slots == 0)
        return error_system(err, EMFILE, "cannot open %s beside the temp files; raise ulimit -n", path);
    kept_file added = {.path = strdup(path),
                       .flags = is_new ? O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW : O_RDONLY};
    if (!added.path)
        return error_no_memory(err);

    pthread_mutex_lock(&self->lock);
    *file = (uint32_t)BUFFER_COUNT(&self->files, kept_file);
    buffer_append(&self->files, &added, sizeof added);
    bool failed = self->files.failed;
    if (self->slot_count < self->most_slots)
        self->slots[self->slot_count++].fd = -1;
    pthread_mutex_unlock(&self->lock);
    if (failed) {
        free(added.path);
        return error_no_memory(err);
    }
    if (is_new)
        unlink(path);
    return check_opens(self, *file, !is_new, err);
}

status kept_files_seal(kept_files *self, uint32_t file, error *err)
{
    pthread_mutex_lock(&self->lock);
    kept_slot *slot;
    while ((slot = find_open(self, file)) && slot->loans)
        pthread_cond_wait(&self->returned, &self->lock);
    if (slot)
        vacate(self, slot);
    file_at(self, file)->flags = O_RDONLY;
    kept_file sealed = *file_at(self, file);
    pthread_mutex_unlock(&self->lock);

    if (sealed.close_code)
        return error_system(err, sealed.close_code, "cannot write %s", sealed.path);
    return check_opens(self, file, true, err);
}
