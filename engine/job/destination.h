/* One file that a job writes, with its compression and its length so far. Over ranks it is one file for all:
 * every rank makes the same calls, and the first one writes what they have in common. All zero is closed. */
#ifndef ENGINE_JOB_DESTINATION_H
#define ENGINE_JOB_DESTINATION_H

#include "engine/ranks/ranks.h"
#include "io/output.h"
#include "io/packer.h"

typedef struct destination {
    output *target;     /* On later ranks, null until destination_join. */
    buffer joined_path; /* The hidden name by which the ranks open it. */
    output_options options;
    codec compression;
    packer *packing;
    uint64_t offset;
    bool has_head, is_joined, is_finished;
} destination;

status destination_open(destination *self, const char *path, const output_options *options,
                        const ranks *peers, error *err);
void destination_close(destination *self);
/* Lets every rank write. Until then the file has no name, and so cannot be left behind. */
status destination_join(destination *self, ranks *peers, error *err);

/* Sets `packed` to the stored form of the text, which is either the text itself or in `room`. */
status destination_pack(destination *self, span text, const char *encoding, buffer *room, span *packed,
                        error *err);
status destination_write(destination *self, span text, const char *encoding, error *err);
/* The same, for text that every rank has. */
status destination_write_common(destination *self, span text, const char *encoding, const ranks *peers,
                                error *err);
status destination_finish(destination *self, ranks *peers, error *err);

#endif
