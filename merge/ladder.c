/* Each rung knows how much of its key it shares with the one above. So a new key is compared with a long
 * prefix only once, as in Manber and Myers's search of a suffix array. */
#include "merge/ladder.h"

/* A shorter prefix is compared sooner than the rungs are asked about it. */
constexpr size_t LEAST_SPARED_BYTES = 64;

/* How a rung stands to a new key. */
typedef struct standing {
    size_t shared_bytes;
    bool is_above;
} standing;

ALWAYS_INLINE size_t count_shared(vector_path path, span a, span b)
{
    return order_shared_bytes(path, a.data, b.data, size_min(a.bytes, b.bytes));
}
VECTOR_VARIANTS(size_t, return, count_shared, (span a, span b), a, b);

/* Goes on from the bytes that are known to be shared. */
static status compare(const slicer *self, strand *rung, strand *added, standing *found, error *err)
{
    for (;;) {
        span own, other;
        TRY(cursor_read_key(&rung->reading, found->shared_bytes, &own, err));
        TRY(cursor_read_key(&added->reading, found->shared_bytes, &other, err));
        if (!own.bytes || !other.bytes) {
            found->is_above = own.bytes || (!other.bytes && rung > added);
            return STATUS_OK;
        }
        size_t shared = count_shared_variants[self->options.context->path](own, other);
        found->shared_bytes += shared;
        if (shared < size_min(own.bytes, other.bytes)) {
            found->is_above = own.data[shared] > other.data[shared];
            return STATUS_OK;
        }
    }
}

static size_t shared_between(const slicer *self, size_t upper, size_t lower)
{
    size_t bytes = SIZE_MAX;
    for (size_t i = upper + 1; i <= lower; i++)
        bytes = size_min(bytes, self->active[i]->shared_bytes);
    return bytes;
}

static status add_rung(slicer *self, strand *added, error *err)
{
    /* What it shares with the rung before `first`, which is above it, and with that at `end`, which is below.
     */
    size_t first = 0, end = self->rungs, above_bytes = 0, below_bytes = 0;
    while (first < end) {
        size_t middle = (first + end) / 2, nearer_bytes = size_max(above_bytes, below_bytes);
        standing found = {size_min(above_bytes, below_bytes), false};
        bool is_known = false;
        if (nearer_bytes - found.shared_bytes >= LEAST_SPARED_BYTES) {
            bool is_upper_nearer = above_bytes > below_bytes;
            size_t bytes =
                is_upper_nearer ? shared_between(self, first - 1, middle) : shared_between(self, middle, end);
            found = (standing){size_min(bytes, nearer_bytes), is_upper_nearer == (bytes > nearer_bytes)};
            is_known = bytes != nearer_bytes;
        }
        if (!is_known)
            TRY(compare(self, self->active[middle], added, &found, err));
        if (found.is_above) {
            first = middle + 1;
            above_bytes = found.shared_bytes;
        } else {
            end = middle;
            below_bytes = found.shared_bytes;
        }
    }
    added->shared_bytes = above_bytes;
    if (first < self->rungs)
        self->active[first]->shared_bytes = below_bytes;
    memmove(self->active + first + 1, self->active + first, (self->rungs++ - first) * sizeof *self->active);
    self->active[first] = added;
    return STATUS_OK;
}

status ladder_gather(slicer *self, size_t *count, error *err)
{
    for (size_t i = self->rungs; i < self->active_count; i++) {
        strand *own = self->active[i];
        if (own->rows_left) {
            TRY(cursor_fill(&own->reading, err));
            TRY(add_rung(self, own, err));
        }
    }
    self->active_count = self->rungs;
    strand *lowest;
    do {
        lowest = self->active[--self->rungs];
        const uint8_t *after;
        TRY(cursor_read_row(&lowest->reading, &self->options.kernel.rows[(*count)++], &after, err));
        lowest->reading.now.at = after;
        lowest->rows_left--;
    } while (self->options.keeps_keys_whole && self->rungs &&
             lowest->shared_bytes == cursor_key(&self->active[self->rungs - 1]->reading).bytes);
    return STATUS_OK;
}
