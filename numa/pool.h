/* Node-local memory, and the budget for whatever grows with the input.
 *
 * Runs live in large regions that are filled from one end and come back whole. Freed regions are kept for
 * reuse: fresh pages cost more than the copy into them. Each node has a lock of its own, and no system call
 * is made under it. All calls but create and destroy may come from several threads at once. */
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
    size_t shelves;  /* Data on different shelves is freed at different times, and so shares no region. */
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

/* Makes it at least that large. Its contents are lost if it has to grow. */
status pool_fit_workspace(pool *self, size_t node, size_t bytes, workspace *held, error *err);
void pool_give_workspace(pool *self, workspace *held);

typedef struct pool_request {
    size_t node, shelf;
    size_t least_bytes, most_bytes;
} pool_request;

typedef struct allotment {
    uint8_t *data; /* With SLACK_BYTES of its own behind `bytes`. */
    size_t bytes;
    region *owner;
} allotment;

/* If the limit does not allow it, `taken->data` is null. */
status pool_take(pool *self, pool_request request, allotment *taken, error *err);
void pool_give(pool *self, region *owner);

/* Counts memory that is held elsewhere against the limit, which it may overdraw. */
void pool_charge(pool *self, size_t bytes);
void pool_refund(pool *self, size_t bytes);
/* Returns the regions that are kept for reuse to the system. Threads that call it together divide the work.
 */
void pool_trim(pool *self);

size_t pool_limit_bytes(const pool *self);
/* In use or charged; not what is kept for reuse. */
size_t pool_used_bytes(const pool *self);
size_t pool_free_bytes(const pool *self);

#endif
