/* How a program's heap, stacks and large blocks are kept within its memory limit.
 *
 * The large blocks come from one jemalloc arena for each NUMA node, so that address ranges which the library
 * has bound to a node are reused only there. The library cannot link jemalloc itself: it would not load by
 * dlopen.
 *
 * Making an arena takes a twentieth of a small sort, and workers that start together would queue for it. So
 * the first blocks come from one range that is never reused. */
#include "tools/front/front.h"

#ifdef WITH_JEMALLOC
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

constexpr size_t MOST_NODES = 1024;
/* With up to so many CPUs, threads can share one ordinary arena without contending for it. */
constexpr int FEW_CPUS = 8;
constexpr size_t FIRST_RANGE_BYTES = 512 << 20;
/* Less than a huge page, so that no stack gets one on a host that gives them to every mapping. */
constexpr size_t STACK_BYTES = 1 << 20;

/* Freed pages go back at once, and only blocks that ask get huge pages: both would count against the limit.
 * A thread keeps a few small blocks of each size, or opening a file would fault in fresh pages every time. */
#define HEAP_OPTIONS                                                                         \
    "dirty_decay_ms:0,muzzy_decay_ms:0,thp:never,tcache_max:8192,tcache_nslots_small_min:2," \
    "tcache_nslots_small_max:8"
[[gnu::visibility("default")]] const char *malloc_conf = HEAP_OPTIONS;

static bool is_address_space_limited;
static struct {
    char *start; /* Null if there is none. */
    atomic_size_t used_bytes;
} first_range;

static bool is_limited(unsigned resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool are_cpus_few(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) <= FEW_CPUS;
}

/* jemalloc keeps freed address ranges mapped, and `ulimit -v` and `-d` would count them. */
static void choose_heap_options(void)
{
    static char chosen[256];
    is_address_space_limited = is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
    snprintf(chosen, sizeof chosen, HEAP_OPTIONS ",narenas:%d%s", are_cpus_few() ? 1 : 4,
             is_address_space_limited ? ",retain:false" : "");
    malloc_conf = chosen;
}

/* The zeroed statics, which lie between these symbols of the linker's, include a sparse table of jemalloc's
 * that is as large as a huge page. */
static void keep_statics_in_small_pages(void)
{
    extern char edata[], end[];
    char *first = edata - (uintptr_t)edata % (uintptr_t)getpagesize();
    madvise(first, (uintptr_t)end - (uintptr_t)first, MADV_NOHUGEPAGE);
}

/* These run before any library's constructor, and so before the first malloc. */
[[gnu::used, gnu::aligned(sizeof(void *)),
  gnu::section(".preinit_array")]] static void (*const before_heap[])(void) = {choose_heap_options,
                                                                               keep_statics_in_small_pages};

/* Returns 0, the number of an ordinary arena, if none can be made. */
static unsigned create_arena(void)
{
    unsigned arena = 0;
    size_t bytes = sizeof arena;
    if (mallctl("arenas.create", &arena, &bytes, nullptr, 0) != 0)
        return 0;
    /* jemalloc purges an arena from one thread at a time, so `release` does it instead. */
    char name[64];
    ssize_t never = -1;
    snprintf(name, sizeof name, "arena.%u.dirty_decay_ms", arena);
    mallctl(name, nullptr, nullptr, &never, sizeof never);
    return arena;
}

static unsigned find_arena(unsigned node)
{
    static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
    static atomic_uint arenas[MOST_NODES];
    atomic_uint *arena = &arenas[node % MOST_NODES];
    if (!*arena) {
        pthread_mutex_lock(&creating);
        if (!*arena)
            *arena = create_arena();
        pthread_mutex_unlock(&creating);
    }
    return *arena;
}

static void reserve_first_range(void)
{
    void *mapped = mmap(nullptr, FIRST_RANGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    first_range.start = mapped == MAP_FAILED ? nullptr : mapped; // NOLINT(performance-no-int-to-ptr)
}

static void *take_from_first_range(size_t bytes, size_t alignment)
{
    size_t offset = atomic_fetch_add(&first_range.used_bytes, bytes + alignment);
    if (!first_range.start || offset + bytes + alignment > FIRST_RANGE_BYTES)
        return nullptr;
    char *data = first_range.start + offset;
    data += -(uintptr_t)data % alignment;
    return mprotect(data, bytes, PROT_READ | PROT_WRITE) == 0 ? data : nullptr;
}

static void *allocate(void *, size_t bytes, size_t alignment, unsigned node)
{
    void *data = take_from_first_range(bytes, alignment);
    return data ? data
                : mallocx(bytes,
                          MALLOCX_ARENA(find_arena(node)) | MALLOCX_TCACHE_NONE | MALLOCX_ALIGN(alignment));
}

static void release(void *, void *data, size_t bytes, unsigned)
{
    madvise(data, bytes, MADV_DONTNEED);
    if (!first_range.start || (uintptr_t)data - (uintptr_t)first_range.start >= FIRST_RANGE_BYTES)
        dallocx(data, MALLOCX_TCACHE_NONE);
}

static void shrink_stacks(void)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return;
    if (pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0)
        pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

void front_prepare_memory(numasort_job *job)
{
    shrink_stacks();
    /* Without an allocator the library maps each block, and unmaps it again. */
    if (is_address_space_limited)
        return;
    reserve_first_range();
    numasort_set_allocator(job, &(numasort_allocator){nullptr, allocate, release});
}
#else
/* A sanitizer has its own heap, and needs large stacks. */
void front_prepare_memory(numasort_job *)
{
}
#endif
