/* The job's large blocks come from one jemalloc arena for each NUMA node, so that address ranges which the
 * library has bound to a node are reused only there. The library cannot link jemalloc itself: it would not
 * load by dlopen. */
#include "tools/front/front.h"

#ifdef WITH_JEMALLOC
#include <jemalloc/jemalloc.h>
#include <pthread.h>

enum { MOST_NODES = 1024 };

/* Freed pages go back at once, or they would count against the limit.
 */
__attribute__((visibility("default"))) const char *malloc_conf =
    "dirty_decay_ms:0,muzzy_decay_ms:0,narenas:4,tcache_max:1024";

static int arena_flags(unsigned node)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static unsigned arenas[MOST_NODES];
    unsigned *arena = &arenas[node % MOST_NODES];
    pthread_mutex_lock(&lock);
    size_t bytes = sizeof *arena;
    if (!*arena)
        mallctl("arenas.create", arena, &bytes, nullptr, 0);
    int flags = MALLOCX_ARENA(*arena) | MALLOCX_TCACHE_NONE;
    pthread_mutex_unlock(&lock);
    return flags;
}

static void *allocate(void *context, size_t bytes, size_t alignment, unsigned node)
{
    (void)context;
    return mallocx(bytes, arena_flags(node) | MALLOCX_ALIGN(alignment));
}

static void release(void *context, void *data, size_t bytes, unsigned node)
{
    (void)context, (void)bytes, (void)node;
    dallocx(data, MALLOCX_TCACHE_NONE);
}

void front_use_arenas(numasort_job *job)
{
    numasort_set_allocator(job, &(numasort_allocator){nullptr, allocate, release});
}
#else
void front_use_arenas(numasort_job *job)
{
    (void)job;
}
#endif
