#include "io/first_seen.h"

#include "base/hash.h"
#include "io/watch.h"

#include <pthread.h>
#include <stdlib.h>

constexpr size_t LEAST_SLOTS = 16;

struct first_seen {
    pthread_mutex_t lock;
    buffer files;
    uint32_t *slots; /* A hash table of their numbers, from 1. */
    size_t slot_count;
};

typedef struct seen_file {
    fingerprint path;
    file_version version;
} seen_file;

status first_seen_create(first_seen **created, error *err)
{
    *created = calloc(1, sizeof **created);
    if (!*created)
        return error_no_memory(err);
    pthread_mutex_init(&(*created)->lock, nullptr);
    return STATUS_OK;
}

void first_seen_destroy(first_seen *self)
{
    if (!self)
        return;
    buffer_free(&self->files);
    free(self->slots);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static seen_file *file_at(const first_seen *self, uint32_t number)
{
    return &BUFFER_ITEMS(&self->files, seen_file)[number - 1];
}

/* The path's slot, or the empty one that it would take. */
static uint32_t *find_slot(const first_seen *self, fingerprint path)
{
    size_t mask = self->slot_count - 1, at = path.low & mask;
    while (self->slots[at] && !fingerprint_equal(file_at(self, self->slots[at])->path, path))
        at = (at + 1) & mask;
    return &self->slots[at];
}

static bool make_room(first_seen *self)
{
    uint32_t count = (uint32_t)BUFFER_COUNT(&self->files, seen_file);
    if (count >= self->slot_count / 2) {
        size_t slot_count = size_max(2 * self->slot_count, LEAST_SLOTS);
        uint32_t *slots = calloc(slot_count, sizeof *slots);
        if (!slots)
            return false;
        free(self->slots);
        self->slots = slots;
        self->slot_count = slot_count;
        for (uint32_t number = 1; number <= count; number++)
            *find_slot(self, file_at(self, number)->path) = number;
    }
    return buffer_reserve(&self->files, sizeof(seen_file));
}

status first_seen_enter(first_seen *self, const char *path, file_version *version, error *err)
{
    seen_file offered = {hash_fingerprint(span_of_text(path)), *version};
    pthread_mutex_lock(&self->lock);
    uint32_t *slot = make_room(self) ? find_slot(self, offered.path) : nullptr;
    if (slot && !*slot) {
        buffer_append(&self->files, &offered, sizeof offered);
        *slot = (uint32_t)BUFFER_COUNT(&self->files, seen_file);
    }
    if (slot)
        *version = file_at(self, *slot)->version;
    pthread_mutex_unlock(&self->lock);
    return slot ? STATUS_OK : error_no_memory(err);
}
