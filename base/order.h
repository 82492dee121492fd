/* The order of keys. Both keys need SLACK_BYTES behind them. */
#ifndef BASE_ORDER_H
#define BASE_ORDER_H

#include "base/lanes.h"
#include "base/row.h"

/* How many of the first `bytes` are equal. */
ALWAYS_INLINE size_t order_shared_bytes(vector_path path, const uint8_t *a, const uint8_t *b, size_t bytes)
{
    for (size_t at = 0;; at += 32) {
        uint32_t differing = lanes_differ(path, a + at, b + at);
        size_t shared = at + (size_t)__builtin_ctzll(differing | (uint64_t)1 << 32);
        if (differing || shared >= bytes)
            return size_min(shared, bytes);
    }
}

/* Negative, zero or positive, as memcmp. */
ALWAYS_INLINE int order_compare(vector_path path, span a, span b)
{
    size_t bytes = size_min(a.bytes, b.bytes);
    size_t shared = order_shared_bytes(path, a.data, b.data, bytes);
    int by_byte = a.data[shared] - b.data[shared];
    int by_length = (a.bytes > b.bytes) - (a.bytes < b.bytes);
    return shared < bytes ? by_byte : by_length;
}

ALWAYS_INLINE bool order_equal(vector_path path, span a, span b)
{
    return (a.bytes == b.bytes) &
           (order_shared_bytes(path, a.data, b.data, size_min(a.bytes, b.bytes)) == a.bytes);
}

ALWAYS_INLINE span row_key(const row *self)
{
    return (span){self->key, self->key_bytes};
}

ALWAYS_INLINE span row_record(const row *self)
{
    return (span){self->record, self->record_bytes};
}

constexpr size_t PREFETCH_ROWS = 12;

/* For loops that copy sorted rows' records: fetches one far enough ahead to hide a miss to the last-level
 * cache. */
ALWAYS_INLINE const row *row_prefetch_record(const row *rows, size_t index, size_t count)
{
    const row *ahead = &rows[size_min(index + PREFETCH_ROWS, count - 1)];
    __builtin_prefetch(ahead->record);
    __builtin_prefetch(ahead->record + 64);
    __builtin_prefetch(ahead->record + 127);
    return ahead;
}

#endif
