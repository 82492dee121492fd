#include "numa/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* An allotment of more than this part of a region would waste too much of it, and gets one of its own. */
constexpr size_t OWN_REGION_DIVISOR = 4;
/* Such an allotment starts here. It may go to a file as it lies, behind a short header, and some CPUs copy
 * several times more slowly to a place that is a few bytes further into its page. */
constexpr size_t OWN_REGION_LEAD_BYTES = 128;
/* So many spares are looked at, for one that is at most half as large again as is needed. */
constexpr size_t MOST_TRIED_SPARES = 16;

struct region {
    workspace memory;
    size_t filled_bytes;
    size_t holders; /* Its allotments, and its shelf while it is still being filled. */
    size_t shelf;
    region *next_spare;
};

typedef struct node_regions {
    pthread_mutex_t lock;
    region **filling;    /* For each shelf. */
    region *spares[2];   /* Of the usual size, and of others. */
    uint8_t padding[64]; /* Keeps the nodes off each other's cache lines. */
} node_regions;

struct pool {
    pool_options options;
    size_t page_bytes, node_count;
    atomic_size_t used_bytes, spare_bytes;
    region **filling;
    node_regions nodes[];
};

status pool_create(const pool_options *options, pool **created, error *err)
{
    size_t nodes = team_node_count(options->workers), shelves = size_max(options->shelves, 1);
    pool *self = calloc(1, sizeof *self + nodes * sizeof *self->nodes);
    region **filling = calloc(nodes * shelves, sizeof *filling);
    if (!self || !filling) {
        free(self);
        free(filling);
        return error_no_memory(err);
    }
    self->options = *options;
    self->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    self->node_count = nodes;
    self->filling = filling;
    for (size_t i = 0; i < nodes; i++)
        self->nodes[i] = (node_regions){.lock = PTHREAD_MUTEX_INITIALIZER, .filling = filling + i * shelves};
    *created = self;
    return STATUS_OK;
}

static void *map_aligned(size_t bytes, size_t alignment, size_t page_bytes)
{
    size_t spare_bytes = alignment - page_bytes;
    uint8_t *mapped =
        mmap(nullptr, bytes + spare_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) // NOLINT(performance-no-int-to-ptr)
        return nullptr;
    size_t before = -(uintptr_t)mapped & (alignment - 1);
    if (before)
        munmap(mapped, before);
    if (before < spare_bytes)
        munmap(mapped + before + bytes, spare_bytes - before);
    return mapped + before;
}

static size_t whole_bytes(const pool *self, size_t usable_bytes)
{
    return size_round_up(usable_bytes + SLACK_BYTES, self->page_bytes);
}

status pool_fit_workspace(pool *self, size_t node, size_t bytes, workspace *held, error *err)
{
    if (held->data && held->bytes >= bytes)
        return STATUS_OK;
    pool_give_workspace(self, held);
    const page_source *pages = &self->options.pages;
    size_t whole = whole_bytes(self, bytes);
    size_t huge_bytes = self->options.huge_pages ? whole / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES : 0;
    size_t alignment = huge_bytes ? HUGE_PAGE_BYTES : self->page_bytes;
    uint8_t *data = pages->allocate ? pages->allocate(pages->context, whole, alignment, (unsigned)node)
                                    : map_aligned(whole, alignment, self->page_bytes);
    if (!data)
        return error_no_memory(err);
    if (huge_bytes)
        madvise(data, huge_bytes, MADV_HUGEPAGE);
    /* Where huge pages are the default, one could reach past the end and count against the limit. */
    if (whole > huge_bytes)
        madvise(data + huge_bytes, whole - huge_bytes, MADV_NOHUGEPAGE);
    team_place_memory(self->options.workers, data, whole, node);
    *held = (workspace){data, bytes, node};
    return STATUS_OK;
}

void pool_give_workspace(pool *self, workspace *held)
{
    if (!held->data)
        return;
    const page_source *pages = &self->options.pages;
    size_t whole = whole_bytes(self, held->bytes);
    if (pages->release) {
        pages->release(pages->context, held->data, whole, (unsigned)held->node);
    } else {
        /* Threads can free pages side by side, but unmap only one at a time. */
        madvise(held->data, whole, MADV_DONTNEED);
        munmap(held->data, whole);
    }
    *held = (workspace){};
}

static size_t region_bytes(const region *held)
{
    return held->memory.bytes + SLACK_BYTES;
}

static void region_destroy(pool *self, region *held)
{
    pool_give_workspace(self, &held->memory);
    free(held);
}

static region **spares_like(pool *self, size_t node, size_t bytes)
{
    return &self->nodes[node].spares[bytes != self->options.region_bytes];
}

/* Takes one of a size in that range, from the list that suits the least. */
static region *take_spare(pool *self, size_t node, size_t least_bytes, size_t most_bytes)
{
    region *spare = nullptr, **link = spares_like(self, node, least_bytes);
    pthread_mutex_lock(&self->nodes[node].lock);
    for (size_t tried = 0; *link && !spare && tried < MOST_TRIED_SPARES; tried++) {
        size_t bytes = region_bytes(*link);
        if (bytes >= least_bytes && bytes <= most_bytes) {
            spare = *link;
            *link = spare->next_spare;
            self->spare_bytes -= bytes;
        } else {
            link = &(*link)->next_spare;
        }
    }
    pthread_mutex_unlock(&self->nodes[node].lock);
    return spare;
}

static region *take_odd_spare(pool *self, size_t node)
{
    return take_spare(self, node, 0, SIZE_MAX);
}

static region *take_any_spare(pool *self, size_t node)
{
    region *odd = take_odd_spare(self, node);
    return odd ? odd : take_spare(self, node, self->options.region_bytes, SIZE_MAX);
}

/* Spares of odd sizes may never fit again, so they go as fresh memory comes. */
static void drop_odd_spares(pool *self, size_t node, size_t bytes)
{
    size_t dropped_bytes = 0;
    for (region *spare; (spare = take_odd_spare(self, node));) {
        dropped_bytes += region_bytes(spare);
        region_destroy(self, spare);
        if (dropped_bytes >= bytes)
            break;
    }
}

static void drop_spares_over(pool *self, size_t limit_bytes)
{
    for (size_t node = 0; node < self->node_count; node++)
        for (region *spare; self->spare_bytes && self->used_bytes + self->spare_bytes > limit_bytes &&
                            (spare = take_any_spare(self, node));)
            region_destroy(self, spare);
}

/* Takes back a region that nothing holds. Accepts null. */
static void retire(pool *self, region *empty)
{
    if (!empty)
        return;
    size_t bytes = region_bytes(empty);
    if (self->used_bytes <= self->options.limit_bytes) {
        node_regions *own = &self->nodes[empty->memory.node];
        region **spares = spares_like(self, empty->memory.node, bytes);
        pthread_mutex_lock(&own->lock);
        empty->next_spare = *spares;
        *spares = empty;
        self->spare_bytes += bytes;
        pthread_mutex_unlock(&own->lock);
    } else {
        region_destroy(self, empty);
    }
    self->used_bytes -= bytes;
}

static bool reserve(pool *self, size_t bytes)
{
    for (size_t used = self->used_bytes; used + bytes <= self->options.limit_bytes;)
        if (atomic_compare_exchange_weak(&self->used_bytes, &used, used + bytes))
            return true;
    return false;
}

/* Leaves `opened` null if the limit does not allow it. */
static status open_region(pool *self, size_t node, size_t bytes, region **opened, error *err)
{
    if (!reserve(self, bytes))
        return STATUS_OK;
    region *fresh = take_spare(self, node, bytes, bytes + bytes / 2);
    if (fresh) {
        pool_charge(self, region_bytes(fresh) - bytes);
    } else {
        drop_odd_spares(self, node, bytes);
        drop_spares_over(self, self->options.limit_bytes);
        fresh = calloc(1, sizeof *fresh);
        if (!fresh || pool_fit_workspace(self, node, bytes - SLACK_BYTES, &fresh->memory, err) != STATUS_OK) {
            free(fresh);
            self->used_bytes -= bytes;
            return error_no_memory(err);
        }
    }
    *fresh = (region){.memory = fresh->memory};
    *opened = fresh;
    return STATUS_OK;
}

static bool carve(region *from, pool_request request, allotment *taken)
{
    if (!from || from->filled_bytes + request.least_bytes > from->memory.bytes)
        return false;
    size_t bytes = size_min(request.most_bytes, from->memory.bytes - from->filled_bytes);
    *taken = (allotment){from->memory.data + from->filled_bytes, bytes, from};
    from->filled_bytes += bytes + SLACK_BYTES;
    from->holders++;
    return true;
}

/* Carves from the shelf's region or, if that is full, puts `fresh` in its place, if there is one. */
static bool carve_from_shelf(pool *self, pool_request request, region *fresh, allotment *taken)
{
    node_regions *own = &self->nodes[request.node];
    pthread_mutex_lock(&own->lock);
    region *full = own->filling[request.shelf], *unused = fresh;
    bool is_carved = carve(full, request, taken);
    if (!is_carved && fresh) {
        unused = full && !--full->holders ? full : nullptr;
        fresh->shelf = request.shelf;
        fresh->holders = 1;
        own->filling[request.shelf] = fresh;
        is_carved = carve(fresh, request, taken);
    }
    pthread_mutex_unlock(&own->lock);
    retire(self, unused);
    return is_carved;
}

status pool_take(pool *self, pool_request request, allotment *taken, error *err)
{
    *taken = (allotment){};
    if (carve_from_shelf(self, request, nullptr, taken))
        return STATUS_OK;
    size_t usual_bytes = self->options.region_bytes;
    bool is_own = request.least_bytes > usual_bytes / OWN_REGION_DIVISOR;
    region *fresh = nullptr;
    size_t bytes = is_own ? whole_bytes(self, OWN_REGION_LEAD_BYTES + request.most_bytes) : usual_bytes;
    TRY(open_region(self, request.node, bytes, &fresh, err));
    if (is_own && fresh)
        fresh->filled_bytes = OWN_REGION_LEAD_BYTES;
    if (is_own)
        carve(fresh, request, taken);
    else
        carve_from_shelf(self, request, fresh, taken);
    return STATUS_OK;
}

void pool_give(pool *self, region *owner)
{
    node_regions *own = &self->nodes[owner->memory.node];
    pthread_mutex_lock(&own->lock);
    if (--owner->holders == 1 && own->filling[owner->shelf] == owner) {
        own->filling[owner->shelf] = nullptr;
        owner->holders--;
    }
    bool is_empty = !owner->holders;
    pthread_mutex_unlock(&own->lock);
    retire(self, is_empty ? owner : nullptr);
}

void pool_charge(pool *self, size_t bytes)
{
    self->used_bytes += bytes;
    drop_spares_over(self, self->options.limit_bytes);
}

void pool_refund(pool *self, size_t bytes)
{
    self->used_bytes -= bytes;
}

void pool_trim(pool *self)
{
    drop_spares_over(self, 0);
}

size_t pool_limit_bytes(const pool *self)
{
    return self->options.limit_bytes;
}

size_t pool_used_bytes(const pool *self)
{
    return self->used_bytes;
}

size_t pool_free_bytes(const pool *self)
{
    return self->options.limit_bytes - size_min(self->used_bytes, self->options.limit_bytes);
}

void pool_destroy(pool *self)
{
    if (!self)
        return;
    pool_trim(self);
    for (size_t i = 0; i < self->node_count; i++)
        pthread_mutex_destroy(&self->nodes[i].lock);
    free(self->filling);
    free(self);
}
