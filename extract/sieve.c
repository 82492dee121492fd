/* A slot holds a fingerprint, of a key or of a group. A group's slot goes on with a heap for each end that is
 * wanted: the best scores so far, worst on top. A score is eight bytes of the key behind the group. */
#include "extract/sieve.h"

#include "base/hash.h"

#include <stdlib.h>

enum { BATCH_ROWS = 64, TAG_WORDS = sizeof(fingerprint) / sizeof(uint64_t), LEAST_GROUP_SLOTS = 64 };

struct sieve {
    pruning rule;
    size_t slot_words, slot_count;
    uint64_t words[];
};

status sieve_create(const pruning *rule, size_t most_bytes, sieve **created, error *err)
{
    *created = NULL;
    bool by_key = rule->unique == UNIQUE_FIRST && !rule->groups.note.counts;
    bool by_score = rule->trims && rule->unique == UNIQUE_NONE && !rule->groups.has_fillers;
    size_t most_words = most_bytes / sizeof(uint64_t);
    if (!by_key && (!by_score || rule->top_rows > most_words || rule->bottom_rows > most_words))
        return STATUS_OK;

    size_t slot_words = TAG_WORDS + (by_key ? 0 : rule->top_rows + rule->bottom_rows);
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
static span identity(const pruning *rule, const row *encoded)
{
    if (rule->unique != UNIQUE_NONE)
        return row_key(encoded);
    for (size_t depth = rule->level; depth; depth--) {
        span piece = grouping_piece(&rule->groups, encoded, depth);
        if (piece.bytes)
            return (span){encoded->key, (size_t)(piece.data + piece.bytes - encoded->key)};
    }
    return (span){encoded->key, rule->groups.prefix_bytes};
}

static uint64_t score_of(const pruning *rule, const row *encoded, size_t start)
{
    size_t end = rule->with_ties ? note_ties(&rule->groups.note, encoded).bytes : encoded->key_bytes;
    size_t bytes = end - size_min(start, end);
    uint64_t score = load64_big(encoded->key + start);
    return bytes >= sizeof score ? score : score & ~(UINT64_MAX >> 8 * bytes);
}

/* Higher is better, so that a heap of zeros rules nothing out. An equal score may be a better key. */
static bool heap_admits(uint64_t *heap, size_t size, uint64_t score)
{
    if (!size || score < heap[0])
        return false;
    size_t place = 0;
    for (size_t child = 1; child < size; place = child, child = 2 * child + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (heap[child] >= score)
            break;
        heap[place] = heap[child];
    }
    heap[place] = score;
    return true;
}

static bool slot_admits(const sieve *self, uint64_t *slot, fingerprint tag, const row *encoded,
                        size_t tag_bytes)
{
    const pruning *rule = &self->rule;
    bool known = fingerprint_equal(tag, (fingerprint){slot[0], slot[1]});
    slot[0] = tag.low;
    slot[1] = tag.high;
    if (rule->unique != UNIQUE_NONE)
        return !known;
    uint64_t *heaps = slot + TAG_WORDS;
    if (!known)
        memset(heaps, 0, (self->slot_words - TAG_WORDS) * sizeof *heaps);
    uint64_t score = score_of(rule, encoded, tag_bytes);
    bool near_top = heap_admits(heaps, rule->top_rows, ~score);
    return heap_admits(heaps + rule->top_rows, rule->bottom_rows, score) || near_top;
}

size_t sieve_rows(sieve *self, row *rows, size_t count)
{
    size_t kept = 0;
    for (size_t first = 0; first < count; first += BATCH_ROWS) {
        size_t batch_rows = size_min(BATCH_ROWS, count - first);
        fingerprint tags[BATCH_ROWS];
        uint64_t *slots[BATCH_ROWS];
        size_t tag_bytes[BATCH_ROWS];
        for (size_t i = 0; i < batch_rows; i++) {
            span named = identity(&self->rule, &rows[first + i]);
            tags[i] = self->slot_count > 1 ? hash_fingerprint(named) : (fingerprint){0, 0};
            tag_bytes[i] = named.bytes;
            slots[i] = self->words + ((tags[i].low >> 32) * self->slot_count >> 32) * self->slot_words;
            __builtin_prefetch(slots[i]);
        }
        for (size_t i = 0; i < batch_rows; i++) {
            rows[kept] = rows[first + i];
            kept += slot_admits(self, slots[i], tags[i], &rows[kept], tag_bytes[i]);
        }
    }
    return kept;
}
