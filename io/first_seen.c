#include "io/first_seen.h"

#include "base/hash.h"
#include "io/watch.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct first_seen {
    pthread_mutex_t lock;
    void *entries; /* The root of a tsearch tree. */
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
    tdestroy(self->entries, free);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static int compare_paths(const void *a, const void *b)
{
    return memcmp(&((const seen_file *)a)->path, &((const seen_file *)b)->path, sizeof(fingerprint));
}

status first_seen_enter(first_seen *self, const char *path, file_version *version, error *err)
{
    seen_file *offered = malloc(sizeof *offered);
    if (!offered)
        return error_no_memory(err);
    *offered = (seen_file){hash_fingerprint(span_of_text(path)), *version};

    pthread_mutex_lock(&self->lock);
    seen_file **found = (seen_file **)tsearch(offered, &self->entries, compare_paths);
    const seen_file *kept = found ? *found : nullptr;
    pthread_mutex_unlock(&self->lock);

    if (kept)
        *version = kept->version;
    if (kept != offered)
        free(offered);
    return kept ? STATUS_OK : error_no_memory(err);
}
