/* What a checkpoint must have in common with a job to serve it: the manifest's first lines, and its last. */
#ifndef ENGINE_CHECKPOINT_IDENTITY_H
#define ENGINE_CHECKPOINT_IDENTITY_H

#include "engine/plan/plan.h"
#include "io/output.h"

/* The lines that make a checkpoint this job's, and those that say its inputs are unchanged. */
status identity_of_job(const plan *wanted, buffer *job, buffer *files, error *err);
/* Adds the manifest's last line, if the output is a file. */
status identity_of_output(output *finished, buffer *manifest, error *err);

typedef struct manifest_owner {
    unsigned version; /* 0 if it is not this job's, which is no fault if it is empty or damaged. */
    span rest;        /* Behind the job's lines. */
    bool was_done;    /* The job has replaced its input already. */
} manifest_owner;

/* Refuses another job's manifest. */
status identity_check(const plan *wanted, span whole, const buffer *job, manifest_owner *found, error *err);

#endif
