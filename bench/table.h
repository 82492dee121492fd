/* The CSV that the cases sort. */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

#include "base/buffer.h"
#include "bench/harness.h"

#include <inttypes.h>

static inline void *bench_need(void *allocated)
{
    if (!allocated)
        bench_fail("out of memory");
    return allocated;
}

/* Appends a header and records, up to about `bytes`, and returns how many records. */
static inline size_t table_make(buffer *text, uint64_t bytes)
{
    size_t count = 0;
    buffer_append_text(text, "id,name,day,amount,note\n");
    for (uint64_t seed = 1; text->bytes < bytes && !text->failed; count++) {
        uint64_t id = bench_random(&seed), name = bench_random(&seed);
        unsigned rest = (unsigned)bench_random(&seed);
        buffer_printf(text, "%" PRIu64 ",User%" PRIx64 ",%u-%02u-%02u,%u.%02u,%s\n", id >> 24, name >> 16,
                      2000 + rest % 25, 1 + rest / 25 % 12, 1 + rest / 300 % 28, rest >> 18, rest % 100,
                      rest % 8 ? "left at the door of the second house" : "\"fragile, so keep it upright\"");
    }
    bench_need(text->failed ? nullptr : text->data);
    return count;
}

#endif
