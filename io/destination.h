/* One file that a job writes, from its name to the file that a commit will put in place. It is open only
 * while it is written, so a job may have more of them than descriptors. Over ranks it is one file for all:
 * the first rank owns it, and every rank that has something to write opens it by a hidden name. All zero is
 * unused. */
#ifndef IO_DESTINATION_H
#define IO_DESTINATION_H

#include "base/spread.h"
#include "io/codec.h"
#include "io/output.h"
#include "io/ranks.h"

typedef struct destination {
    char *path; /* Null if the output was given. */
    const output_options *options;
    output *owned;     /* Null until it is created, and on later ranks. */
    char *joined_path; /* Set by destinations_join. */
    output *joined;
    size_t rank;
    uint64_t end; /* Of what destination_append and destination_claim have given out. */
    bool has_records;
} destination;

/* `options` is borrowed. Nothing is created yet. */
status destination_name(destination *self, const char *path, const output_options *options, error *err);
/* Takes over an output that is open already. */
void destination_adopt(destination *self, output *given);
/* Discards whatever was not committed. */
void destination_clear(destination *self);
codec destination_codec(const destination *self);

/* Makes the file, if this rank is to own it and has not done so. It has no name yet, so it cannot be left. */
status destination_create(destination *self, const ranks *peers, error *err);
/* Starts a file that has been created with the bytes of the one that it will replace. */
status destination_keep_contents(destination *self, error *err);
/* Lets every rank write the files. All ranks call it; with one, it does nothing. */
status destinations_join(destination *files, size_t count, ranks *peers, error *err);

/* One thread opens it, if it is not open; then any may write to `destination_output`. */
status destination_open(destination *self, error *err);
output *destination_output(const destination *self);
/* Gives out the next bytes of the file, and returns their offset. One thread at a time. */
uint64_t destination_claim(destination *self, uint64_t bytes);
/* The same for records, of which there may be none. */
void destination_claim_records(destination *self, uint64_t bytes);
status destination_append(destination *self, span stored, error *err);
/* Ends this rank's writing. `parks`: a nameless file takes a hidden name, to give back its descriptor. */
status destination_close(destination *self, bool parks, error *err);
/* Closes the files, waits until all ranks have, and makes them ready for the commit. */
status destinations_finish(destination *files, size_t count, ranks *peers, spreader workers, error *err);

/* Appends the stored form of a text. `ends_file` adds what a compressed file ends with. */
status destination_pack(codec compression, const char *encoding, span text, bool ends_file, buffer *stored,
                        error *err);

#endif
