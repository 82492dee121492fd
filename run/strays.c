#include "run/strays.h"

#include "base/order.h"

constexpr size_t LEAST_ROWS = 256;
constexpr size_t PROBES = 16;
constexpr size_t MOST_FALLING_PROBES = 2;
constexpr size_t MOST_STRAYS_DIVISOR = 8;

ALWAYS_INLINE bool seems_ordered(vector_path path, const row *rows, size_t count)
{
    size_t falls = 0, step = count / (PROBES + 1);
    for (size_t i = 1; i <= PROBES && falls <= MOST_FALLING_PROBES; i++)
        falls += order_compare(path, row_key(&rows[i * step - 1]), row_key(&rows[i * step])) > 0;
    return falls <= MOST_FALLING_PROBES;
}

/* Of two rows that are out of order, either may be at fault, so both go. */
ALWAYS_INLINE size_t set_apart(vector_path path, const row *rows, size_t count, size_t ordered,
                               uint64_t *items)
{
    if (!seems_ordered(path, rows, count))
        return 0;
    size_t kept = 0;
    for (; kept < ordered; kept++)
        items[kept] = kept;
    for (size_t i = ordered; i < count; i++) {
        if (LIKELY(!kept || order_compare(path, row_key(&rows[items[kept - 1]]), row_key(&rows[i])) <= 0))
            items[kept++] = i;
        else if (i - --kept > count / MOST_STRAYS_DIVISOR)
            return 0;
    }
    for (size_t i = 0, passed = 0, next = kept; next < count; i++) {
        if (LIKELY(passed < kept && items[passed] == i))
            passed++;
        else
            items[next++] = i;
    }
    return kept;
}
VECTOR_VARIANTS(size_t, return, set_apart, (const row *rows, size_t count, size_t ordered, uint64_t *items),
                rows, count, ordered, items);

size_t strays_set_apart(const sorter *kernel, size_t count, size_t ordered)
{
    return count < LEAST_ROWS ? 0
                              : set_apart_variants[kernel->path](kernel->rows, count, ordered, kernel->items);
}

ALWAYS_INLINE bool precedes(vector_path path, const row *one, const row *other)
{
    return order_compare(path, row_key(one), row_key(other)) < (one < other);
}

/* The first of the items from `low` on whose row comes after the stray. It is sought nearby first. */
ALWAYS_INLINE size_t find_place(vector_path path, const row *rows, const uint64_t *items, size_t low,
                                size_t end, const row *stray)
{
    for (size_t reach = 1; low < end; reach = size_min(4 * reach, end)) {
        size_t probed = low + size_min((end - low) / 2, reach - 1);
        bool is_passed = precedes(path, &rows[items[probed]], stray);
        low = is_passed ? probed + 1 : low;
        end = is_passed ? end : probed;
    }
    return low;
}

ALWAYS_INLINE void put_back(vector_path path, const sorter *kernel, size_t count, size_t ordered,
                            uint64_t index_mask)
{
    const row *rows = kernel->rows;
    const uint64_t *items = kernel->items;
    row *to = kernel->sorted;
    size_t done = 0;
    for (size_t i = ordered; i < count; i++) {
        const row *stray = &rows[items[i] & index_mask];
        for (size_t end = find_place(path, rows, items, done, ordered, stray); done < end; done++)
            *to++ = rows[items[done]];
        *to++ = *stray;
    }
    for (; done < ordered; done++)
        *to++ = rows[items[done]];
}
VECTOR_VARIANTS(void, , put_back, (const sorter *kernel, size_t count, size_t ordered, uint64_t index_mask),
                kernel, count, ordered, index_mask);

void strays_put_back(const sorter *kernel, size_t count, size_t ordered, uint64_t index_mask)
{
    put_back_variants[kernel->path](kernel, count, ordered, index_mask);
}
