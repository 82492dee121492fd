/* A slot holds a fingerprint, of a key or of a group. A key's may go on with the earliest track that had it.
 * A group's slot goes on with a heap for each end that is wanted: the best scores so far, worst on top. A
 * score is eight bytes of the key behind the group. */
#include "extract/sieve.h"

#include "base/hash.h"

#include <stdlib.h>

constexpr size_t BATCH_ROWS = 64;
constexpr size_t TAG_WORDS = sizeof(fingerprint) / sizeof(uint64_t);
constexpr size_t LEAST_GROUP_SLOTS = 64;

struct sieve {
    pruning rule;
    size_t slot_words, slot_count;
    uint64_t words[];
};

status sieve_create(const pruning *rule, size_t most_bytes, bool has_tracks, sieve **created, error *err)
{
    *created = nullptr;
    bool by_key = rule->unique == UNIQUE_FIRST && !rule->groups.note.counts;
    bool by_score = rule->trims && rule->unique == UNIQUE_NONE && !rule->groups.has_fillers;
    size_t most_words = most_bytes / sizeof(uint64_t);
    if (!by_key && (!by_score || rule->top_rows > most_words || rule->bottom_rows > most_words))
        return STATUS_OK;

    size_t slot_words = TAG_WORDS + (by_key ? has_tracks : rule->top_rows + rule->bottom_rows);
    bool one_group = by_score && !rule->level && !rule->groups.prefix_bytes;
    size_t slot_count = one_group ? 1 : most_words / slot_words;
    if (slot_words > most_words || (!one_group && slot_count < LEAST_GROUP_SLOTS))
        return STATUS_OK;
    *created = calloc(1, sizeof **created + slot_count * slot_words * sizeof(uint64_t));
    if (!*created)
        return error_no_memory(err);
    **created = (sieve){*rule, slot_words, slot_count};
    return STATUS_OK;
}

void sieve_destroy(sieve *self)
{
    free(self);
}

/* The start of the key that names a row's slot. */
ALWAYS_INLINE span identity(const pruning *rule, const row *encoded)
{
    return rule->unique != UNIQUE_NONE ? row_key(encoded)
                                       : grouping_stem(&rule->groups, encoded, rule->level);
}

ALWAYS_INLINE uint64_t score_of(const pruning *rule, const row *encoded, size_t start)
{
    size_t end = rule->with_ties ? note_ties(&rule->groups.note, encoded).bytes : encoded->key_bytes;
    return __builtin_bswap64(lanes_first_bytes((span){encoded->key + start, end - size_min(start, end)})[0]);
}

/* A short name is its own tag, with its length, so that none is all zero like an empty slot's. */
ALWAYS_INLINE fingerprint tag_of(span name)
{
    if (UNLIKELY(name.bytes >= sizeof(fingerprint)))
        return hash_fingerprint(name);
    words2 padded = lanes_first_bytes(name);
    return (fingerprint){padded[0], padded[1] | (uint64_t)(name.bytes + 1) << 56};
}

ALWAYS_INLINE uint64_t *slot_of(sieve *self, fingerprint tag)
{
    uint64_t mixed = tag.low * HASH_FACTOR + tag.high;
    mixed = (mixed ^ mixed >> 32) * HASH_FACTOR;
    return self->words + ((mixed >> 32) * self->slot_count >> 32) * self->slot_words;
}

static void heap_replace_worst(uint64_t *heap, size_t size, uint64_t score)
{
    size_t place = 0;
    for (size_t child = 1; child < size; place = child, child = 2 * child + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (heap[child] >= score)
            break;
        heap[place] = heap[child];
    }
    heap[place] = score;
}

/* Higher is better, so that a heap of zeros rules nothing out. An equal score may be a better key. */
ALWAYS_INLINE bool heap_admits(uint64_t *heap, size_t size, uint64_t score)
{
    if (LIKELY(!size || score < heap[0]))
        return false;
    heap_replace_worst(heap, size, score);
    return true;
}

ALWAYS_INLINE bool heaps_admit(const pruning *rule, uint64_t *heaps, uint64_t score)
{
    bool is_near_top = heap_admits(heaps, rule->top_rows, ~score);
    return heap_admits(heaps + rule->top_rows, rule->bottom_rows, score) || is_near_top;
}

static size_t sieve_one_group(sieve *self, row *rows, size_t count)
{
    const pruning rule = self->rule;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (heaps_admit(&rule, self->words + TAG_WORDS, score_of(&rule, &rows[i], 0)))
            rows[kept++] = rows[i];
    return kept;
}

/* The slots are found for a batch first, so that their cache misses overlap. */
static size_t sieve_batch(sieve *self, size_t track, const row *rows, size_t count, row *kept_rows)
{
    const pruning rule = self->rule;
    const bool has_tracks = self->slot_words > TAG_WORDS;
    fingerprint tags[BATCH_ROWS];
    uint64_t *slots[BATCH_ROWS], scores[BATCH_ROWS];
    for (size_t i = 0; i < count; i++) {
        span name = identity(&rule, &rows[i]);
        tags[i] = tag_of(name);
        slots[i] = slot_of(self, tags[i]);
        scores[i] = rule.unique == UNIQUE_NONE ? score_of(&rule, &rows[i], name.bytes) : 0;
        __builtin_prefetch(slots[i]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t *slot = slots[i];
        bool is_known = fingerprint_equal(tags[i], (fingerprint){slot[0], slot[1]});
        slot[0] = tags[i].low;
        slot[1] = tags[i].high;
        if (rule.unique != UNIQUE_NONE) {
            if (has_tracks) {
                is_known &= slot[TAG_WORDS] <= track;
                slot[TAG_WORDS] = is_known ? slot[TAG_WORDS] : track;
            }
            kept_rows[kept] = rows[i];
            kept += !is_known;
            continue;
        }
        if (!is_known)
            memset(slot + TAG_WORDS, 0, (self->slot_words - TAG_WORDS) * sizeof *slot);
        if (heaps_admit(&rule, slot + TAG_WORDS, scores[i]))
            kept_rows[kept++] = rows[i];
    }
    return kept;
}

size_t sieve_rows(sieve *self, size_t track, row *rows, size_t count)
{
    if (self->slot_count == 1)
        return sieve_one_group(self, rows, count);
    size_t kept = 0;
    for (size_t first = 0; first < count; first += BATCH_ROWS)
        kept += sieve_batch(self, track, rows + first, size_min(BATCH_ROWS, count - first), rows + kept);
    return kept;
}
