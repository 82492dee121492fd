/* Arrow allocates and frees buffers of a few sizes for every batch and page. The programs give freed pages
 * back at once, and fresh ones cost more than decoding into them, so some blocks are kept here for reuse. */
#include "module/common.h"

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>

namespace
{

constexpr size_t ALIGNMENT = 64;
constexpr size_t SHELVES = 64;
constexpr size_t CLASSES_PER_DOUBLING = 4;

struct size_class {
    size_t index, bytes;
};

size_class class_of(int64_t wanted_bytes)
{
    size_t last = static_cast<size_t>(wanted_bytes) + POOL_SLACK_BYTES - 1;
    size_t shift =
        std::max(static_cast<size_t>(std::bit_width(last / (2 * CLASSES_PER_DOUBLING))), size_t{6});
    size_t steps = (last >> shift) + 1;
    return {shift * CLASSES_PER_DOUBLING + steps, steps << shift};
}

std::atomic<size_t> kept_bytes, most_kept_bytes;

/* Threads have different ones, or they would queue for the lock. */
class alignas(ALIGNMENT) shelf
{
  public:
    void *take(size_class size)
    {
        std::scoped_lock held(lock_);
        return pop(size.index);
    }

    void put(void *data, size_class size)
    {
        std::scoped_lock held(lock_);
        lists_[size.index] = new (data) block{lists_[size.index], size.bytes};
        blocks_++;
        kept_bytes += size.bytes;
    }

    /* The classes give way in turn, so that sizes which are no longer used do not stay. */
    void trim()
    {
        if (kept_bytes <= most_kept_bytes)
            return;
        std::scoped_lock held(lock_);
        while (blocks_ && kept_bytes > most_kept_bytes)
            free(pop(next_trimmed_++ % lists_.size()));
    }

  private:
    struct block {
        block *next;
        size_t bytes;
    };

    block *pop(size_t index)
    {
        block *found = lists_[index];
        if (found) {
            lists_[index] = found->next;
            blocks_--;
            kept_bytes -= found->bytes;
        }
        return found;
    }

    std::mutex lock_;
    std::array<block *, 66 * CLASSES_PER_DOUBLING> lists_ = {};
    size_t blocks_ = 0, next_trimmed_ = 0;
};

std::array<shelf, SHELVES> shelves;

shelf &own_shelf()
{
    static std::atomic<size_t> threads;
    thread_local size_t own = threads++ % SHELVES;
    return shelves[own];
}

class keeping_pool final : public arrow::MemoryPool
{
  public:
    arrow::Status Allocate(int64_t bytes, int64_t, uint8_t **out) override
    {
        if (bytes < 0)
            return arrow::Status::Invalid("a size is negative");
        size_class size = class_of(bytes);
        void *data = own_shelf().take(size);
        data = data ? data : aligned_alloc(ALIGNMENT, size.bytes);
        if (!data)
            return arrow::Status::OutOfMemory("out of memory");
        *out = static_cast<uint8_t *>(data);
        return arrow::Status::OK();
    }

    arrow::Status Reallocate(int64_t old_bytes, int64_t bytes, int64_t alignment, uint8_t **data) override
    {
        if (class_of(old_bytes).bytes == class_of(bytes).bytes)
            return arrow::Status::OK();
        uint8_t *old = *data;
        ARROW_RETURN_NOT_OK(Allocate(bytes, alignment, data));
        memcpy(*data, old, static_cast<size_t>(std::min(old_bytes, bytes)));
        Free(old, old_bytes, alignment);
        return arrow::Status::OK();
    }

    void Free(uint8_t *data, int64_t bytes, int64_t) override
    {
        own_shelf().put(data, class_of(bytes));
        own_shelf().trim();
    }

    /* Nothing reads Arrow's statistics. */
    int64_t bytes_allocated() const override
    {
        return -1;
    }
    int64_t total_bytes_allocated() const override
    {
        return -1;
    }
    int64_t num_allocations() const override
    {
        return -1;
    }
    std::string backend_name() const override
    {
        return "numasort";
    }
};

keeping_pool the_pool;

} // namespace

arrow::MemoryPool *pool()
{
    return &the_pool;
}

void pool_keep(size_t bytes)
{
    most_kept_bytes = bytes;
    /* Threads that call this together start at different shelves. */
    auto first = static_cast<size_t>(&own_shelf() - shelves.data());
    for (size_t i = 0; i < SHELVES; i++)
        shelves[(first + i) % SHELVES].trim();
}
