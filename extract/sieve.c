#include "extract/sieve.h"

#include <stdlib.h>

constexpr size_t BATCH_ROWS = ROLL_BATCH_ROWS;
/* Below a track's number, in the order of the roll. */
constexpr unsigned BLOCK_BITS = 36;
constexpr size_t USUAL_ENTRY_BYTES = 32;
constexpr size_t USUAL_NOTE_BYTES = 16;
/* A longer one would crowd out many others. */
constexpr size_t MOST_ROW_BYTES = 64 * KIB;
/* It is of use if it knows one name in this many. If not, it rests for twice as many trials as last time. */
constexpr size_t ROWS_FOR_EACH_KNOWN = 8;
constexpr size_t MOST_RESTED_TRIALS = 32;
/* Larger heaps are made only for a group that has had as many rows. */
constexpr size_t EAGER_SCORES = 8;

typedef enum sieve_kind {
    /* An entry is a key, marked with the earliest track that had it. Its first row passes, since that may
     * have the record to keep. If rows are counted, its value is a note that counts the others. */
    SIEVE_FIRSTS,
    /* An entry is a whole row, marked with its record's length, and stands for all rows with its key. */
    SIEVE_ROWS,
    /* An entry is a record that has no key yet, marked with its count. */
    SIEVE_RECORDS,
    /* An entry is a group, marked with its rows so far. Its value is a heap for each end that is wanted: the
     * best scores so far, worst on top. A score is eight bytes of the key behind the group. */
    SIEVE_SCORES,
} sieve_kind;

struct sieve {
    sieve_options options;
    pruning rule;
    sieve_kind kind;
    roll_caller caller;
    catalog known;
    buffer folded;
    size_t score_count;
    bool is_full;
    bool may_repeat; /* A row has passed that it will not know again. */
    size_t tried_rows, known_rows, rested_trials, resting_rows;
};

static sieve_kind kind_for_keys(const sieve_options *options)
{
    const pruning *rule = options->rule;
    if (rule->states.words)
        return SIEVE_ROWS;
    if (!rule->groups.note.counts || !rule->keys_tell_records)
        return SIEVE_FIRSTS;
    return options->records_tell_keys ? SIEVE_RECORDS : SIEVE_ROWS;
}

static bool sifts_by_key(const pruning *rule)
{
    return rule->unique == UNIQUE_FIRST || (rule->unique == UNIQUE_LAST && rule->keys_tell_records);
}

bool sieve_can_share(const pruning *rule)
{
    return sifts_by_key(rule) && !rule->states.words && !rule->groups.note.counts;
}

status sieve_create(const sieve_options *options, sieve **created, error *err)
{
    const pruning *rule = options->rule;
    size_t most_scores = options->room.most_bytes / sizeof(uint64_t) / 4;
    bool counts = rule->groups.note.counts;
    bool by_score = rule->trims && rule->unique == UNIQUE_NONE && rule->top_rows <= most_scores &&
                    rule->bottom_rows <= most_scores;
    *created = nullptr;
    if ((!sifts_by_key(rule) && !by_score) || (rule->groups.has_fillers && (by_score || counts)))
        return STATUS_OK;
    *created = malloc(sizeof **created);
    if (!*created)
        return error_no_memory(err);
    **created = (sieve){.options = *options,
                        .rule = *rule,
                        .kind = by_score ? SIEVE_SCORES : kind_for_keys(options),
                        .caller = {.shared = options->shared, .node = options->room.node},
                        .known = catalog_make(options->room),
                        .score_count = rule->top_rows + rule->bottom_rows};
    return STATUS_OK;
}

void sieve_destroy(sieve *self)
{
    if (!self)
        return;
    catalog_clear(&self->known);
    buffer_free(&self->folded);
    free(self);
}

/* A row's name, and its entry or null. */
typedef struct lookup {
    span name;
    uint32_t hash;
    catalog_entry *entry;
} lookup;

/* Gives the name a new entry, or sets that to null. */
static status enter(sieve *self, lookup *sought, size_t value_bytes, error *err)
{
    catalog_entry *replaced = sought->entry;
    sought->entry = nullptr;
    bool is_long = sought->name.bytes + (self->kind == SIEVE_SCORES ? 0 : value_bytes) > MOST_ROW_BYTES;
    if (!is_long && !self->is_full) {
        TRY(catalog_add(&self->known, sought->name, sought->hash, value_bytes, replaced, &sought->entry,
                        err));
        self->is_full = !sought->entry;
    }
    self->may_repeat |= !sought->entry;
    return STATUS_OK;
}

ALWAYS_INLINE uint8_t *value_of(catalog_entry *entry)
{
    return entry->name + entry->name_bytes;
}

ALWAYS_INLINE size_t note_bytes(const sieve *self, const uint8_t *note)
{
    return self->rule.groups.note.present ? load32(note) : 0;
}

ALWAYS_INLINE void count_one(const sieve *self, catalog_entry *entry)
{
    uint8_t *count = value_of(entry) + NOTE_COUNT_AT;
    if (self->rule.groups.note.counts)
        store64(count, load64(count) + 1);
}

ALWAYS_INLINE status sift_first(sieve *self, size_t track, const row *next, lookup *sought, bool *passes,
                                error *err)
{
    *passes = !sought->entry || sought->entry->mark > track;
    if (!*passes) {
        count_one(self, sought->entry);
        return STATUS_OK;
    }
    if (!sought->entry) {
        size_t bytes = self->rule.groups.note.counts ? load32(note_of(next)) : 0;
        TRY(enter(self, sought, bytes, err));
        if (sought->entry && bytes) {
            lanes_copy(value_of(sought->entry), note_of(next), bytes);
            store64(value_of(sought->entry) + NOTE_COUNT_AT, 0);
        }
    }
    if (sought->entry)
        sought->entry->mark = (uint32_t)track;
    return STATUS_OK;
}

/* Keeps a row in a new entry, if there is room, with `spare_bytes` for its record to grow. */
static status hold(sieve *self, const uint8_t *note, span record, size_t spare_bytes, lookup *sought,
                   error *err)
{
    size_t bytes = note_bytes(self, note);
    TRY(enter(self, sought, bytes + record.bytes + spare_bytes, err));
    if (!sought->entry)
        return STATUS_OK;
    sought->entry->mark = (uint32_t)record.bytes;
    if (bytes)
        lanes_copy(value_of(sought->entry), note, bytes);
    lanes_copy(value_of(sought->entry) + bytes, record.data, record.bytes);
    return STATUS_OK;
}

/* A state that outgrows its entry moves to another. Without room for that, the entry stays as it was. */
static status fold_slowly(sieve *self, span added, lookup *sought, error *err)
{
    catalog_entry *entry = sought->entry;
    size_t before_bytes = note_bytes(self, value_of(entry));
    uint8_t *state = value_of(entry) + before_bytes;
    self->folded.bytes = 0;
    if (before_bytes)
        buffer_append(&self->folded, value_of(entry), before_bytes);
    state_fold(&self->rule.states, (span){state, entry->mark}, added, &self->folded);
    TRY(buffer_status(&self->folded, err));
    span folded = {self->folded.data + before_bytes, self->folded.bytes - before_bytes};
    if (self->folded.bytes > catalog_value_bytes(entry))
        return hold(self, self->folded.data, folded, folded.bytes / 4, sought, err);
    memcpy(state, folded.data, folded.bytes);
    entry->mark = (uint32_t)folded.bytes;
    return STATUS_OK;
}

ALWAYS_INLINE status sift_row(sieve *self, const row *next, lookup *sought, bool *passes, error *err)
{
    catalog_entry *known = sought->entry;
    const state_shape *states = &self->rule.states;
    if (!known)
        TRY(hold(self, note_of(next), row_record(next), 0, sought, err));
    else if (states->words && !state_add_quickly(states, value_of(known) + note_bytes(self, value_of(known)),
                                                 known->mark, row_record(next)))
        TRY(fold_slowly(self, row_record(next), sought, err));
    *passes = !sought->entry;
    if (known && sought->entry)
        count_one(self, sought->entry);
    return STATUS_OK;
}

ALWAYS_INLINE status sift_record(sieve *self, lookup *sought, bool *passes, error *err)
{
    if (UNLIKELY(!sought->entry)) {
        TRY(enter(self, sought, 0, err));
        if (sought->entry)
            sought->entry->mark = 0;
    }
    *passes = !sought->entry || sought->entry->mark == UINT32_MAX;
    if (LIKELY(!*passes))
        sought->entry->mark++;
    else if (sought->entry)
        self->is_full = self->may_repeat = true;
    return STATUS_OK;
}

static void heap_replace_worst(uint8_t *heap, size_t size, uint64_t score)
{
    constexpr size_t WORD = sizeof score;
    size_t place = 0;
    for (size_t child = 1; child < size; place = child, child = 2 * child + 1) {
        child += child + 1 < size && load64(heap + (child + 1) * WORD) < load64(heap + child * WORD);
        if (load64(heap + child * WORD) >= score)
            break;
        store64(heap + place * WORD, load64(heap + child * WORD));
    }
    store64(heap + place * WORD, score);
}

/* Higher is better, so that a heap of zeros rules nothing out. An equal score may be a better key. */
ALWAYS_INLINE bool heap_admits(uint8_t *heap, size_t size, uint64_t score)
{
    if (LIKELY(!size || score < load64(heap)))
        return false;
    heap_replace_worst(heap, size, score);
    return true;
}

ALWAYS_INLINE bool heaps_admit(const pruning *rule, uint8_t *heaps, const row *next, size_t start)
{
    size_t end = rule->with_ties ? note_ties(&rule->groups.note, next).bytes : next->key_bytes;
    uint64_t score =
        __builtin_bswap64(lanes_first_bytes((span){next->key + start, end - size_min(start, end)})[0]);
    bool is_near_top = heap_admits(heaps, rule->top_rows, ~score);
    return heap_admits(heaps + rule->top_rows * sizeof score, rule->bottom_rows, score) || is_near_top;
}

/* Counts a row of a group that has no heaps yet, and makes them once they are worth their room. */
static status count_unscored(sieve *self, lookup *sought, bool is_eager, error *err)
{
    size_t rows = sought->entry ? ++sought->entry->mark : 1;
    bool is_due = is_eager || rows >= self->score_count;
    size_t bytes = is_due ? self->score_count * sizeof(uint64_t) : 0;
    if (sought->entry && !is_due)
        return STATUS_OK;
    TRY(enter(self, sought, bytes, err));
    if (sought->entry) {
        sought->entry->mark = is_due ? 0 : 1;
        memset(value_of(sought->entry), 0, bytes);
    }
    return STATUS_OK;
}

ALWAYS_INLINE status sift_score(sieve *self, const row *next, lookup *sought, bool *passes, error *err)
{
    if (UNLIKELY(!sought->entry || sought->entry->mark)) {
        TRY(count_unscored(self, sought, self->score_count <= EAGER_SCORES, err));
        *passes = true;
        if (!sought->entry || sought->entry->mark)
            return STATUS_OK;
    }
    *passes = heaps_admit(&self->rule, value_of(sought->entry), next, sought->name.bytes);
    return STATUS_OK;
}

static status sieve_one_group(sieve *self, row *rows, size_t *count, error *err)
{
    const pruning rule = self->rule;
    span nothing = {rows->key, 0};
    lookup all = {nothing, catalog_hash(nothing), catalog_find(&self->known, nothing, catalog_hash(nothing))};
    if (!all.entry)
        TRY(count_unscored(self, &all, true, err));
    if (!all.entry)
        return STATUS_OK;
    size_t kept = 0;
    uint8_t *heaps = value_of(all.entry);
    for (size_t i = 0, end = *count; i < end; i++)
        if (heaps_admit(&rule, heaps, &rows[i], 0))
            rows[kept++] = rows[i];
    *count = kept;
    return STATUS_OK;
}

/* Each step is a loop of its own. Short loops keep more lookups under way than one that does all. */
ALWAYS_INLINE void guess_entries(vector_path path, sieve_kind kind, const sieve *self, const row *rows,
                                 size_t count, lookup *sought)
{
    const catalog known = self->known;
    const grouping groups = self->rule.groups;
    const size_t level = self->rule.level;
    for (size_t i = 0; i < count; i++)
        sought[i].name = kind == SIEVE_SCORES    ? grouping_stem(&groups, &rows[i], level)
                         : kind == SIEVE_RECORDS ? row_record(&rows[i])
                                                 : row_key(&rows[i]);
    for (size_t i = 0; i < count; i++) {
        sought[i].hash = catalog_hash(sought[i].name);
        __builtin_prefetch(catalog_home(&known, sought[i].hash));
    }
    for (size_t i = 0; i < count; i++) {
        sought[i].entry = catalog_guess(&known, path, sought[i].hash);
        __builtin_prefetch(sought[i].entry);
        __builtin_prefetch(sought[i].entry->name + USUAL_ENTRY_BYTES);
        if (kind == SIEVE_ROWS)
            __builtin_prefetch(sought[i].entry->name + sought[i].name.bytes + rows[i].record_bytes +
                               USUAL_NOTE_BYTES);
    }
}

/* Appends the rows that pass at `*to`, which is `rows` or lies before it. */
ALWAYS_INLINE status sieve_as(vector_path path, sieve_kind kind, sieve *self, size_t track, const row *rows,
                              size_t count, row **to, error *err)
{
    lookup sought[BATCH_ROWS];
    guess_entries(path, kind, self, rows, count, sought);
    size_t unknown = 0;
    row *kept = *to;
    for (size_t i = 0; i < count; i++) {
        lookup *own = &sought[i];
        if (UNLIKELY(!catalog_entry_is(path, own->entry, own->name))) {
            own->entry = catalog_find(&self->known, own->name, own->hash);
            unknown += !own->entry;
        }
        bool passes = true;
        TRY(kind == SIEVE_FIRSTS    ? sift_first(self, track, &rows[i], own, &passes, err)
            : kind == SIEVE_ROWS    ? sift_row(self, &rows[i], own, &passes, err)
            : kind == SIEVE_RECORDS ? sift_record(self, own, &passes, err)
                                    : sift_score(self, &rows[i], own, &passes, err));
        if (passes)
            *kept++ = rows[i];
    }
    self->tried_rows += count;
    self->known_rows += count - unknown;
    *to = kept;
    return STATUS_OK;
}

ALWAYS_INLINE status sieve_batch(vector_path path, sieve *self, size_t track, const row *rows, size_t count,
                                 row **to, error *err)
{
    return self->kind == SIEVE_FIRSTS    ? sieve_as(path, SIEVE_FIRSTS, self, track, rows, count, to, err)
           : self->kind == SIEVE_ROWS    ? sieve_as(path, SIEVE_ROWS, self, track, rows, count, to, err)
           : self->kind == SIEVE_RECORDS ? sieve_as(path, SIEVE_RECORDS, self, track, rows, count, to, err)
                                         : sieve_as(path, SIEVE_SCORES, self, track, rows, count, to, err);
}
VECTOR_VARIANTS(status, return, sieve_batch,
                (sieve * self, size_t track, const row *rows, size_t count, row **to, error *err), self,
                track, rows, count, to, err);

static status call_roll(sieve *self, uint64_t place, const row *rows, size_t count, row **to, error *err)
{
    const row *first = *to;
    TRY(roll_call(&self->caller, place, rows, count, to, err));
    self->tried_rows += count;
    self->known_rows += count - (size_t)(*to - first);
    self->is_full = self->caller.is_full;
    self->may_repeat |= self->is_full;
    return STATUS_OK;
}

/* Each trial adds names, so keys that repeat only far apart are noticed in the end. */
static void judge_trial(sieve *self)
{
    bool is_of_use = self->known_rows * ROWS_FOR_EACH_KNOWN >= self->tried_rows;
    self->rested_trials = is_of_use ? 0 : size_clamp(2 * self->rested_trials, 1, MOST_RESTED_TRIALS);
    self->resting_rows = self->rested_trials * self->tried_rows;
    self->tried_rows = self->known_rows = 0;
}

status sieve_rows(sieve *self, size_t track, uint64_t block, row *rows, size_t *count, error *err)
{
    if (self->resting_rows || !*count) {
        self->resting_rows -= size_min(*count, self->resting_rows);
        self->may_repeat |= *count != 0;
        return STATUS_OK;
    }
    if (self->kind == SIEVE_SCORES && !self->rule.level && !self->rule.groups.prefix_bytes)
        return sieve_one_group(self, rows, count, err);
    row *kept = rows;
    for (size_t first = 0; first < *count; first += BATCH_ROWS) {
        size_t taken = size_min(BATCH_ROWS, *count - first);
        TRY(self->caller.shared
                ? call_roll(self, (uint64_t)track << BLOCK_BITS | block, rows + first, taken, &kept, err)
                : sieve_batch_variants[self->options.path](self, track, rows + first, taken, &kept, err));
    }
    *count = (size_t)(kept - rows);
    if (self->tried_rows >= self->options.trial_rows)
        judge_trial(self);

    return STATUS_OK;
}

bool sieve_precedes_keys(const sieve *self)
{
    return self->kind == SIEVE_RECORDS;
}

bool sieve_vouch(sieve *self)
{
    bool are_distinct = self->kind != SIEVE_SCORES && !self->may_repeat;
    self->may_repeat = false;
    return are_distinct;
}

static bool holds_rows(const sieve *self)
{
    return self->kind == SIEVE_FIRSTS ? self->rule.groups.note.counts : self->kind != SIEVE_SCORES;
}

bool sieve_is_due(const sieve *self)
{
    return self->is_full || (self->options.must_hold_nothing && holds_rows(self));
}

size_t sieve_drain(sieve *self, row *rows, size_t most)
{
    size_t count = 0;
    catalog_release_walked(&self->known);
    for (catalog_entry *entry; holds_rows(self) && count < most && (entry = catalog_walk(&self->known));) {
        if (self->kind == SIEVE_RECORDS) {
            rows[count++] = (row){.record = entry->name, .record_bytes = entry->name_bytes};
            continue;
        }
        const uint8_t *note = value_of(entry);
        rows[count] = (row){entry->name, note + note_bytes(self, note), entry->name_bytes,
                            self->kind == SIEVE_ROWS ? entry->mark : 0};
        count += self->kind == SIEVE_ROWS || note_count(&rows[count]);
    }
    if (!count) {
        catalog_clear(&self->known);
        self->caller.shared = self->caller.is_full ? nullptr : self->caller.shared;
        self->is_full = false;
    }
    return count;
}

void sieve_put_counts(const row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = rows[i].record - offsetof(catalog_entry, name);
        store64((uint8_t *)note_of(&rows[i]) + NOTE_COUNT_AT, load32(entry + offsetof(catalog_entry, mark)));
    }
}
