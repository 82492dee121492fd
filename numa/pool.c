#include "numa/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct region {
    workspace memory;
    size_t filled_bytes;
    size_t holders; /* Its shares, and the node while it is still being filled. */
    region *next_spare;
};

typedef struct node_regions {
    region *filling;
    region *spares;
} node_regions;

struct pool {
    pool_options options;
    size_t page_bytes;
    pthread_mutex_t lock;
    atomic_size_t used_bytes;
    size_t spare_bytes;
    node_regions nodes[];
};

status pool_create(const pool_options *options, pool **created, error *err)
{
    pool *self = calloc(1, sizeof *self + team_node_count(options->workers) * sizeof *self->nodes);
    if (!self)
        return error_no_memory(err);
    self->options = *options;
    self->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    pthread_mutex_init(&self->lock, nullptr);
    *created = self;
    return STATUS_OK;
}

static void *map_aligned(size_t bytes, size_t alignment)
{
    uint8_t *mapped =
        mmap(nullptr, bytes + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) // NOLINT(performance-no-int-to-ptr)
        return nullptr;
    size_t before = -(uintptr_t)mapped & (alignment - 1);
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + bytes, alignment - before);
    return mapped + before;
}

static size_t whole_bytes(const pool *self, size_t usable_bytes)
{
    return size_round_up(usable_bytes + SLACK_BYTES, self->page_bytes);
}

status pool_take_workspace(pool *self, size_t node, size_t bytes, workspace *taken, error *err)
{
    const page_source *pages = &self->options.pages;
    size_t whole = whole_bytes(self, bytes);
    bool huge = self->options.huge_pages && whole >= HUGE_PAGE_BYTES;
    size_t alignment = huge ? HUGE_PAGE_BYTES : self->page_bytes;

    uint8_t *data = pages->allocate ? pages->allocate(pages->context, whole, alignment, (unsigned)node)
                                    : map_aligned(whole, alignment);
    if (!data)
        return error_no_memory(err);
    if (huge)
        madvise(data, whole / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    team_place_memory(self->options.workers, data, whole, node);
    *taken = (workspace){data, bytes, node};
    return STATUS_OK;
}

void pool_give_workspace(pool *self, workspace *taken)
{
    if (!taken->data)
        return;
    const page_source *pages = &self->options.pages;
    if (pages->release)
        pages->release(pages->context, taken->data, whole_bytes(self, taken->bytes), (unsigned)taken->node);
    else
        munmap(taken->data, whole_bytes(self, taken->bytes));
    *taken = (workspace){};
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

static region *take_spare(pool *self, size_t node)
{
    region *spare = self->nodes[node].spares;
    if (spare) {
        self->nodes[node].spares = spare->next_spare;
        self->spare_bytes -= region_bytes(spare);
    }
    return spare;
}

static void drop_spares_over(pool *self, size_t limit_bytes)
{
    for (size_t node = 0; node < team_node_count(self->options.workers); node++)
        while (self->nodes[node].spares && self->used_bytes + self->spare_bytes > limit_bytes)
            region_destroy(self, take_spare(self, node));
}

static void let_go(pool *self, region *held)
{
    if (!held || --held->holders)
        return;
    self->used_bytes -= region_bytes(held);
    if (region_bytes(held) != self->options.region_bytes) {
        region_destroy(self, held);
        return;
    }
    node_regions *node = &self->nodes[held->memory.node];
    held->next_spare = node->spares;
    node->spares = held;
    self->spare_bytes += region_bytes(held);
    drop_spares_over(self, self->options.limit_bytes);
}

/* Leaves `opened` null if the limit does not allow it. */
static status open_region(pool *self, size_t node, size_t bytes, region **opened, error *err)
{
    if (self->used_bytes + bytes > self->options.limit_bytes)
        return STATUS_OK;
    region *fresh = bytes == self->options.region_bytes ? take_spare(self, node) : nullptr;
    if (!fresh) {
        drop_spares_over(self, self->options.limit_bytes - bytes);
        fresh = calloc(1, sizeof *fresh);
        if (!fresh ||
            pool_take_workspace(self, node, bytes - SLACK_BYTES, &fresh->memory, err) != STATUS_OK) {
            free(fresh);
            return error_no_memory(err);
        }
    }
    fresh->filled_bytes = 0;
    self->used_bytes += bytes;
    *opened = fresh;
    return STATUS_OK;
}

static status take_locked(pool *self, size_t node, size_t least, size_t most, pool_share *share, error *err)
{
    region *from = self->nodes[node].filling;
    if (!from || from->filled_bytes + least > from->memory.bytes) {
        /* A share that would waste much of a region gets one of its own. */
        bool shared = least <= self->options.region_bytes / 4;
        from = nullptr;
        TRY(open_region(self, node, shared ? self->options.region_bytes : whole_bytes(self, most), &from,
                        err));
        if (!from)
            return STATUS_OK;
        if (shared) {
            let_go(self, self->nodes[node].filling);
            self->nodes[node].filling = from;
            from->holders++;
        }
    }
    size_t bytes = size_min(most, from->memory.bytes - from->filled_bytes);
    *share = (pool_share){from->memory.data + from->filled_bytes, bytes, from};
    from->filled_bytes += bytes + SLACK_BYTES;
    from->holders++;
    return STATUS_OK;
}

status pool_take(pool *self, size_t node, size_t least, size_t most, pool_share *share, error *err)
{
    *share = (pool_share){};
    pthread_mutex_lock(&self->lock);
    status result = take_locked(self, node, least, most, share, err);
    pthread_mutex_unlock(&self->lock);
    return result;
}

void pool_give(pool *self, region *owner)
{
    pthread_mutex_lock(&self->lock);
    node_regions *node = &self->nodes[owner->memory.node];
    bool leaves_it_empty = node->filling == owner && owner->holders == 2;
    if (leaves_it_empty) {
        node->filling = nullptr;
        owner->holders--;
    }
    let_go(self, owner);
    pthread_mutex_unlock(&self->lock);
}

void pool_charge(pool *self, size_t bytes)
{
    pthread_mutex_lock(&self->lock);
    self->used_bytes += bytes;
    drop_spares_over(self, self->options.limit_bytes);
    pthread_mutex_unlock(&self->lock);
}

void pool_refund(pool *self, size_t bytes)
{
    self->used_bytes -= bytes;
}

void pool_trim(pool *self)
{
    pthread_mutex_lock(&self->lock);
    drop_spares_over(self, 0);
    pthread_mutex_unlock(&self->lock);
}

size_t pool_limit_bytes(const pool *self)
{
    return self->options.limit_bytes;
}

size_t pool_used_bytes(const pool *self)
{
    return self->used_bytes;
}

void pool_destroy(pool *self)
{
    if (!self)
        return;
    pool_trim(self);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
