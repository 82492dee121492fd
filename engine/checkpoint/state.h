/* What resume.c, which takes a checkpoint up, leaves for checkpoint.c, which adds to it. */
#ifndef ENGINE_CHECKPOINT_STATE_H
#define ENGINE_CHECKPOINT_STATE_H

#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/identity.h"
#include "engine/checkpoint/keying.h"
#include "engine/checkpoint/lock.h"
#include "engine/checkpoint/manifest.h"
#include "engine/checkpoint/saved_rejects.h"

struct checkpoint {
    const plan *wanted;
    buffer *notices;
    const char *directory;
    checkpoint_lock *lock;
    uint64_t token;
    checkpoint_means means;

    buffer found;      /* The manifest as it was, until resuming has ended. */
    buffer job, files; /* The lines that it must have: to be this job's, and to be of use. */
    manifest_owner owner;
    span unread;            /* Of `found`. */
    buffer own_keying;      /* The lines of `present`. */
    keying present, stored; /* This job's, and that of the last batch taken. */

    const uint8_t *fitting_lines; /* The keying in `found` whose batches serve as they are; or null. */
    uint64_t dropped_records;     /* Header lines that batches so far have counted as records. */

    growing_file manifest;
    buffer unwritten; /* Its next lines. */
    saved_rejects rejected;
    size_t batches;
    uint32_t first_file; /* Of the batch being written, as scratch numbers it. */
    input_mark *reached;
    bool lacks_findings, hashes_as_declared;
};

/* Appends the unwritten lines. */
status checkpoint_write_manifest(checkpoint *self, error *err);

#endif
