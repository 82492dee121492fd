#include "io/database_guard.h"

#include "base/buffer.h"

#include <pthread.h>
#include <unistd.h>

/* Every page size is a multiple of this, which rules most files out without a read. */
constexpr off_t LEAST_PAGE_BYTES = 512;
static const char MAGIC[] = "SQLite format 3";

typedef struct kept_descriptor {
    int fd;
    dev_t device;
    ino_t inode;
} kept_descriptor;

/* The lock is only ever tried: a child of fork may inherit it held, and to skip the list costs no more than a
 * descriptor. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static buffer kept;

static bool may_be_database(const struct stat *facts)
{
    return S_ISREG(facts->st_mode) && facts->st_size && facts->st_size % LEAST_PAGE_BYTES == 0;
}

static bool is_of_file(const kept_descriptor *entry, const struct stat *facts)
{
    return entry->device == facts->st_dev && entry->inode == facts->st_ino;
}

/* Forgets what the host has closed, and lets go of files that have been removed. */
static bool stays_kept(const kept_descriptor *entry)
{
    struct stat facts;
    if (fstat(entry->fd, &facts) != 0 || !is_of_file(entry, &facts))
        return false;
    if (!facts.st_nlink)
        close(entry->fd);
    return facts.st_nlink != 0;
}

int database_guard_take(const struct stat *facts)
{
    int fd = -1;
    if (!may_be_database(facts) || pthread_mutex_trylock(&lock) != 0)
        return fd;
    kept_descriptor *entries = BUFFER_ITEMS(&kept, kept_descriptor);
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&kept, kept_descriptor); i++) {
        if (!stays_kept(&entries[i]))
            continue;
        if (fd < 0 && is_of_file(&entries[i], facts))
            fd = entries[i].fd;
        else
            entries[count++] = entries[i];
    }
    kept.bytes = count * sizeof *entries;
    pthread_mutex_unlock(&lock);
    return fd;
}

void database_guard_close_known(int fd, const struct stat *facts)
{
    char start[sizeof MAGIC];
    if (!may_be_database(facts) || pread(fd, start, sizeof start, 0) != sizeof start ||
        memcmp(start, MAGIC, sizeof start) != 0) {
        close(fd);
    } else if (pthread_mutex_trylock(&lock) == 0) {
        buffer_append(&kept, &(kept_descriptor){fd, facts->st_dev, facts->st_ino}, sizeof(kept_descriptor));
        pthread_mutex_unlock(&lock);
    }
}

void database_guard_close(int fd)
{
    struct stat facts;
    database_guard_close_known(fd, fstat(fd, &facts) == 0 ? &facts : &(struct stat){});
}
