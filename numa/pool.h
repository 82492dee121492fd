/* Node-local memory, and the budget for whatever grows with the input.
 *
 * Runs live in large regions that each node fills from one end and gets back whole, since runs are spilled in
 * the order they were made. Freed regions are kept for reuse: fresh pages cost more than the copy into them.
 * All calls but create and destroy may come from several threads at once. */
#ifndef NUMA_POOL_H
#define NUMA_POOL_H

#include "numa/team.h"

constexpr size_t HUGE_PAGE_BYTES = 2 * MIB;

/* Where large blocks come from. With no functions they are mapped from the system. */
typedef struct page_source {
    void *context;
    void *(*allocate)(void *context, size_t bytes, size_t alignment, unsigned node);
    void (*release)(void *context, void *data, size_t bytes, unsigned node);
} page_source;

typedef struct pool_options {
    const team *workers;
    page_source pages;
    size_t limit_bytes;
    size_t region_bytes;
    bool huge_pages; /* Worth it only if most of each block will be touched. */
} pool_options;

typedef struct pool pool;
typedef struct region region;

status pool_create(const pool_options *options, pool **created, error *err);
/* Everything taken must have been given back. */
void pool_destroy(pool *self);

/* A worker's own buffer, aligned to a page, with SLACK_BYTES behind it. The plan has set its bytes aside, so
 * it does not count against the limit. All zero is none. */
typedef struct workspace {
    uint8_t *data;
    size_t bytes;
    size_t node;
} workspace;

status pool_take_workspace(pool *self, size_t node, size_t bytes, workspace *taken, error *err);
void pool_give_workspace(pool *self, workspace *taken);

typedef struct pool_share {
    uint8_t *data; /* With SLACK_BYTES of its own behind `bytes`. */
    size_t bytes;
    region *owner;
} pool_share;

/* Takes between `least` and `most` bytes. If the limit does not allow that, `share->data` is null. */
status pool_take(pool *self, size_t node, size_t least, size_t most, pool_share *share, error *err);
void pool_give(pool *self, region *owner);

/* Counts memory that is held elsewhere against the limit, which it may overdraw. */
void pool_charge(pool *self, size_t bytes);
void pool_refund(pool *self, size_t bytes);
/* Returns the regions that are kept for reuse to the system. */
void pool_trim(pool *self);

size_t pool_limit_bytes(const pool *self);
/* In use or charged; not what is kept for reuse. */
size_t pool_used_bytes(const pool *self);

#endif
