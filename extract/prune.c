#include "extract/prune.h"

static bool can_trim(const grouping *groups, const extraction *wanted)
{
    if (!wanted || !extraction_is_set(wanted) || wanted->top.kind > AMOUNT_ROWS ||
        wanted->bottom.kind > (wanted->ranks ? AMOUNT_NONE : AMOUNT_ROWS))
        return false;
    for (size_t i = 0; i < groups->levels; i++) {
        key_level level = key_list_level(groups->keys, i);
        /* These depend on rows that trimming would drop. */
        if (level.kind == LEVEL_COUNT || level.kind == LEVEL_NEIGHBOURS ||
            (level.label && level.label_may_vary && wanted->bottom.kind != AMOUNT_NONE))
            return false;
    }
    return wanted->level < groups->sorted_depths;
}

pruning pruning_plan(const grouping *groups, unique_mode unique, const extraction *wanted)
{
    pruning self = {.groups = *groups, .unique = unique, .trims = can_trim(groups, wanted)};
    if (self.trims) {
        self.level = wanted->level;
        self.top_rows = wanted->top.value;
        self.bottom_rows = wanted->bottom.value;
        self.with_ties = wanted->with_ties;
    }
    return self;
}

static size_t drop_duplicates(const pruning *self, row *rows, size_t count, uint64_t *counts)
{
    bool counted = self->groups.note.counts, keeps_last = self->unique == UNIQUE_LAST;
    size_t last = 0;
    if (counted)
        counts[0] = note_count(&rows[0]);
    for (size_t i = 1; i < count; i++) {
        __builtin_prefetch(rows[size_min(i + PREFETCH_ROWS, count - 1)].key);
        bool fresh = !order_equal(VECTOR_PORTABLE, row_key(&rows[i - 1]), row_key(&rows[i]));
        last += fresh;
        rows[last] = rows[(fresh | keeps_last | !rows[last].record_bytes) ? i : last];
        if (counted)
            counts[last] = (fresh ? 0 : counts[last]) + note_count(&rows[i]);
    }
    return last + 1;
}

static bool are_tied(const pruning *self, const row *a, const row *b)
{
    return self->with_ties && span_equal(note_ties(&self->groups.note, a), note_ties(&self->groups.note, b));
}

static size_t keep(row *rows, uint64_t *counts, size_t kept, size_t start, size_t end)
{
    memmove(rows + kept, rows + start, (end - start) * sizeof *rows);
    if (counts)
        memmove(counts + kept, counts + start, (end - start) * sizeof *counts);
    return kept + end - start;
}

static size_t trim_groups(const pruning *self, row *rows, size_t count, uint64_t *counts)
{
    size_t kept = 0, depths = self->level + 1;
    for (size_t start = 0, end = 0; start < count; start = end) {
        end = grouping_next_break(&self->groups, rows, start, count, depths);
        size_t top_end = start + size_min(self->top_rows, end - start);
        if (grouping_is_filler(&self->groups, &rows[start]))
            top_end = end;
        while (top_end > start && top_end < end && are_tied(self, &rows[top_end - 1], &rows[top_end]))
            top_end++;
        size_t bottom_start = end - size_min(self->bottom_rows, end - top_end);
        while (bottom_start > top_end && bottom_start < end &&
               are_tied(self, &rows[bottom_start - 1], &rows[bottom_start]))
            bottom_start--;
        kept = keep(rows, counts, kept, start, top_end);
        kept = keep(rows, counts, kept, bottom_start, end);
    }
    return kept;
}

size_t prune_rows(const pruning *self, row *rows, size_t count, uint64_t *counts)
{
    if (count && self->unique != UNIQUE_NONE)
        count = drop_duplicates(self, rows, count, counts);
    return self->trims ? trim_groups(self, rows, count, self->groups.note.counts ? counts : nullptr) : count;
}

static bool has_same_key(const row *rows, size_t first, size_t next, size_t count)
{
    __builtin_prefetch(rows[size_min(next + PREFETCH_ROWS, count - 1)].key);
    return next < count && order_equal(VECTOR_PORTABLE, row_key(&rows[first]), row_key(&rows[next]));
}

static status fold_duplicates(const pruning *self, row *rows, size_t *count, uint64_t *counts, buffer *folded,
                              error *err)
{
    SCOPED_BUFFER state = {};
    SCOPED_BUFFER spare = {};
    const size_t all = *count;
    size_t kept = 0;
    for (size_t first = 0, next = 1; first < all; first = next++, kept++) {
        uint64_t total = self->groups.note.counts ? note_count(&rows[first]) : 0;
        for (state.bytes = 0; has_same_key(rows, first, next, all); next++) {
            if (next == first + 1)
                state_absorb(&self->states, &state, row_record(&rows[first]), &spare);
            state_absorb(&self->states, &state, row_record(&rows[next]), &spare);
            total += self->groups.note.counts ? note_count(&rows[next]) : 0;
        }
        rows[kept] = rows[first];
        counts[kept] = total;
        if (!state.bytes)
            continue;
        buffer_append(folded, state.data, state.bytes);
        rows[kept].record = nullptr;
        rows[kept].record_bytes = (uint32_t)state.bytes;
    }
    TRY(buffer_status(&state, err));
    TRY(buffer_status(folded, err));
    /* The folded states have stopped moving. */
    for (size_t i = 0, at = 0; at < folded->bytes; i++) {
        bool is_folded = !rows[i].record;
        rows[i].record = is_folded ? folded->data + at : rows[i].record;
        at += is_folded ? rows[i].record_bytes : 0;
    }
    *count = kept;
    return STATUS_OK;
}

status prune_and_fold(const pruning *self, row *rows, size_t *count, uint64_t *counts, buffer *folded,
                      error *err)
{
    if (self->states.words)
        return fold_duplicates(self, rows, count, counts, folded, err);
    *count = prune_rows(self, rows, *count, counts);
    return STATUS_OK;
}

static size_t changed_bytes(const row *counted, uint64_t count)
{
    return note_count(counted) == count ? 0 : counted->key_bytes + load32(note_of(counted));
}

status prune_store_counts(const pruning *self, row *rows, size_t count, const uint64_t *counts,
                          buffer *copies, error *err)
{
    if (!self->groups.note.counts)
        return STATUS_OK;
    size_t all_bytes = 0;
    for (size_t i = 0; copies && i < count; i++)
        all_bytes += changed_bytes(&rows[i], counts[i]);
    uint8_t *to = copies ? buffer_reserve(copies, all_bytes) : nullptr;
    if (copies && !to)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        size_t bytes = changed_bytes(&rows[i], counts[i]);
        if (bytes && to) {
            rows[i].key = memcpy(to, rows[i].key, bytes);
            to += bytes;
        }
        if (bytes)
            store64((uint8_t *)note_of(&rows[i]) + NOTE_COUNT_AT, counts[i]);
    }
    return STATUS_OK;
}
