/* Chooses the form in which runs go to disk: with their keys or without, and compressed or not. Private to
 * this folder. */
#ifndef ENGINE_STORE_TEMP_CODEC_H
#define ENGINE_STORE_TEMP_CODEC_H

#include "engine/plan/plan.h"
#include "engine/store/policy.h"

/* Set the first four; the rest starts as zero. */
typedef struct temp_codec {
    const plan_limits *limits;
    run_context *context;
    run_writer *const *writers;
    size_t workers;
    bool has_looked;
    uint64_t timed_bytes; /* What had been spilled at the last look. */
} temp_codec;

/* Before each spill, from one thread at a time. It only ever turns compression up. */
void temp_codec_review(temp_codec *self, const store_facts *facts);
/* What the whole input should take on disk, before compression; 0 if it is unknown. */
uint64_t temp_codec_expected_bytes(const temp_codec *self, const store_facts *facts);

#endif
