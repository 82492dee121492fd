/* Where temp files may go. A *choice* is one -T as it was written; a *place* is a directory that it stands
 * for once {node} and {thread} are filled in. Nothing here changes after the set-up. */
#ifndef IO_SCRATCH_PLACES_H
#define IO_SCRATCH_PLACES_H

#include "io/scratch.h"

#include <sys/types.h>

typedef struct scratch_place {
    char *path;
    char *existing; /* The path, or else its nearest ancestor that exists. */
    dev_t device;
} scratch_place;

typedef struct scratch_places {
    size_t choices;
    size_t workers;
    const char *chosen_by;
    bool is_default;
    scratch_place *places; /* No two have the same path. */
    size_t place_count;
    size_t *place_indexes; /* By choice, then by worker. */
} scratch_places;

/* Clear it also after a failure. */
status scratch_places_find(scratch_places *self, const scratch_options *options, error *err);
void scratch_places_clear(scratch_places *self);

const char *scratch_places_path(const scratch_places *self, size_t choice, size_t worker);
/* Makes a -T directory and its ancestors. Returns an errno, or 0. */
int scratch_places_make(const scratch_places *self, size_t choice, size_t worker);
/* A temp file that is no run, in `directory` or if that is null in the default one. The first call leaves
 * that place in `place`. */
status scratch_places_open_nameless(const char *directory, const char *purpose, buffer *place, int *fd,
                                    error *err);
void scratch_places_describe(const scratch_places *self, buffer *text);
uint64_t scratch_places_free_bytes(const scratch_places *self);

#endif
