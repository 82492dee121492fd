#include "engine/store/policy.h"

#include <limits.h>

/* Runs against input, until some have been measured. */
constexpr double USUAL_EXPANSION = 1.25;
/* A spill takes at least this part of the pool, so that a wrong guess of what is to come does not need
 * another. */
constexpr size_t SPILL_MARGIN_DIVISOR = 16;
/* Few pieces are more than this many times the average. */
constexpr double PIECE_HEADROOM = 2;
/* Spills of a smaller part of the memory would make too many runs. */
constexpr size_t LEAST_BINNED_SPILL_DIVISOR = 3;

static size_t free_bytes(const store_facts *facts)
{
    return facts->sizes->pool_bytes - size_min(facts->used_bytes, facts->sizes->pool_bytes);
}

static uint64_t stored_bytes(const run *held)
{
    return held->memory_bytes + held->disk_bytes;
}

static bool is_idle(const store_facts *facts, size_t index)
{
    return !run_queue_standing(facts->queue, index)->is_busy;
}

/* Whether a merge that ends before `index` could take that run too. */
static bool extends(const store_facts *facts, size_t index)
{
    return index < run_queue_count(facts->queue) && is_idle(facts, index) &&
           run_queue_adjoins(facts->queue, index);
}

uint64_t policy_expected_bytes(const store_facts *facts)
{
    const run_queue *queue = facts->queue;
    if (facts->input_bytes == SOURCE_SIZE_UNKNOWN)
        return 0;
    double expansion = queue->added_record_bytes
                           ? (double)queue->added_bytes / (double)queue->added_record_bytes
                           : USUAL_EXPANSION;
    return (uint64_t)((double)facts->input_bytes * expansion);
}

size_t policy_lacking_bytes(const store_facts *facts, run *const *runs, size_t count, size_t workers,
                            size_t spare_bytes)
{
    size_t bytes = merger_extra_bytes(runs, count) * workers + spare_bytes;
    return bytes - size_min(free_bytes(facts), bytes);
}

bool policy_can_merge(const store_facts *facts, run *const *runs, size_t count, size_t spare_bytes)
{
    return count <= facts->sizes->merge.most_runs &&
           !policy_lacking_bytes(facts, runs, count, size_divide_up(facts->sizes->workers, 2), spare_bytes);
}

typedef struct stretch_limits {
    uint64_t bytes, rows;
    size_t runs;
} stretch_limits;

/* The idle runs in memory from `first` on, and what they hold. */
static size_t memory_stretch(const store_facts *facts, size_t first, stretch_limits most, uint64_t *bytes)
{
    run *const *runs = run_queue_runs(facts->queue) + first;
    uint64_t rows = runs[0]->size.rows;
    size_t count = 1;
    *bytes = runs[0]->memory_bytes;
    for (;
         !runs[0]->disk_bytes && count < most.runs && *bytes < most.bytes && extends(facts, first + count) &&
         !runs[count]->disk_bytes && rows + runs[count]->size.rows <= most.rows;
         count++) {
        rows += runs[count]->size.rows;
        *bytes += runs[count]->memory_bytes;
    }
    return count;
}

/* The oldest of the stretches in memory that hold about the most. */
static merge_choice largest_stretch(const store_facts *facts, merge_purpose purpose, stretch_limits most)
{
    merge_choice best = {.purpose = purpose};
    uint64_t best_bytes = 0;
    for (size_t first = 0, count; first < run_queue_count(facts->queue) && best_bytes < most.bytes;
         first += count) {
        uint64_t bytes = 0;
        count = is_idle(facts, first) ? memory_stretch(facts, first, most, &bytes) : 1;
        if (bytes > best_bytes + best_bytes / 2) {
            best = (merge_choice){purpose, first, count};
            best_bytes = bytes;
        }
    }
    return best;
}

/* The most that a spill can leave in its bins; 0 if it must sort. Such a run has a fence for each bin, and
 * cannot be thinned. Its pieces must fit in a segment, and each bin of all runs in a slice. */
static uint64_t most_binned_bytes(const store_facts *facts)
{
    const sizing *sizes = facts->sizes;
    if (!sizes->store.spills_bins || facts->binning->state != BINS_SET)
        return 0;
    uint64_t rows = 0, bin_count = facts->binning->count, index_bytes = bin_count * sizeof(fence);
    for (size_t i = 0; i < run_queue_count(facts->queue); i++) {
        const run *held = run_queue_runs(facts->queue)[i];
        if (held->disk_bytes && !held->is_binned)
            return 0;
        rows += held->size.rows;
        index_bytes += held->disk_bytes ? held->index_bytes : 0;
    }
    double growth = (double)policy_expected_bytes(facts) / (double)size_max(facts->queue->added_bytes, 1);
    uint64_t bytes = (uint64_t)((double)(bin_count * facts->most_piece_bytes) / PIECE_HEADROOM);
    bool fits =
        (growth > 1 ? growth : 1) * (double)rows <= (double)(bin_count * sizes->binning.most_bin_rows) &&
        index_bytes <= 2 * sizes->store.most_fence_bytes;
    if (!fits)
        return 0;
    if (sizes->store.has_tiny_units)
        return UINT64_MAX;
    return bytes >= sizes->store.capacity_bytes / LEAST_BINNED_SPILL_DIVISOR ? bytes : 0;
}

merge_choice policy_spill(const store_facts *facts, uint64_t wanted_bytes)
{
    uint64_t binned_bytes = most_binned_bytes(facts);
    stretch_limits most = {binned_bytes ? size_min(wanted_bytes, binned_bytes) : wanted_bytes,
                           facts->run_rows ? facts->run_rows : UINT64_MAX, facts->sizes->merge.most_runs};
    return largest_stretch(facts, PURPOSE_SPILL, most);
}

bool policy_keeps_bins(const store_facts *facts, merge_choice chosen)
{
    return chosen.purpose == PURPOSE_SPILL && most_binned_bytes(facts);
}

static merge_choice cheapest_of(const store_facts *facts, size_t count)
{
    run *const *runs = run_queue_runs(facts->queue);
    merge_choice best = {.purpose = PURPOSE_REDUCE};
    uint64_t bytes = 0, best_bytes = UINT64_MAX;
    for (size_t i = 0, length = 0; i < run_queue_count(facts->queue); i++) {
        if (!length || !extends(facts, i))
            bytes = length = 0;
        if (!is_idle(facts, i))
            continue;
        bytes += stored_bytes(runs[i]) - (length >= count ? stored_bytes(runs[i - count]) : 0);
        /* The oldest of those that cost about the least, so that no small runs are left between large ones.
         */
        if (++length >= count && bytes < best_bytes - best_bytes / 4) {
            best = (merge_choice){PURPOSE_REDUCE, i + 1 - count, count};
            best_bytes = bytes;
        }
    }
    return best;
}

merge_choice policy_cheapest(const store_facts *facts, size_t most)
{
    for (size_t count = size_max(size_min(most, run_queue_count(facts->queue)), 2);;
         count -= size_divide_up(count, 8)) {
        merge_choice best = cheapest_of(facts, count);
        if (count == 2 ||
            (best.count && policy_can_merge(facts, run_queue_runs(facts->queue) + best.first, count, 0)))
            return best;
    }
}

/* What must leave the memory for the rest of the input to fit. */
static uint64_t excess_bytes(const store_facts *facts)
{
    const sizing *sizes = facts->sizes;
    size_t capacity_bytes = sizes->store.capacity_bytes,
           staying_bytes = facts->used_bytes - size_min(facts->leaving_bytes, facts->used_bytes);
    if (facts->input_bytes == SOURCE_SIZE_UNKNOWN || facts->read_bytes > facts->input_bytes ||
        facts->compacts)
        return facts->spilled_bytes || facts->leaving_bytes || staying_bytes >= capacity_bytes ? UINT64_MAX
                                                                                               : 0;
    double pace = (double)facts->queue->added_bytes / (double)size_max(facts->read_bytes, 1);
    uint64_t needed_bytes =
        staying_bytes + (uint64_t)(pace * (double)(facts->input_bytes - facts->read_bytes));
    return needed_bytes < capacity_bytes
               ? 0
               : needed_bytes - capacity_bytes + sizes->pool_bytes / SPILL_MARGIN_DIVISOR;
}

/* Half the memory is spilled while the other half fills. Only where that would make too many runs for one
 * merge is it worth more to make them larger than to keep reading. */
static bool is_time_to_spill(const store_facts *facts)
{
    const store_sizes *sizes = &facts->sizes->store;
    uint64_t all_bytes = size_max(policy_expected_bytes(facts), 2 * facts->spilled_bytes);
    size_t most_runs =
        size_clamp(sizes->capacity_bytes / (facts->queue->largest_entry_bytes + 1), 1, sizes->most_disk_runs);
    size_t batch_bytes = size_clamp(all_bytes / most_runs, sizes->capacity_bytes / 2, sizes->capacity_bytes);
    return facts->used_bytes >= facts->leaving_bytes + batch_bytes && excess_bytes(facts);
}

typedef struct census {
    size_t memory_runs, disk_runs;
    uint64_t memory_rows; /* Of idle runs. */
    size_t first_unsaved;
    uint64_t unsaved_rows;
} census;

static census take_census(const store_facts *facts)
{
    census found = {};
    for (size_t i = 0; i < run_queue_count(facts->queue); i++) {
        const run *held = run_queue_runs(facts->queue)[i];
        const run_standing *standing = run_queue_standing(facts->queue, i);
        found.first_unsaved += standing->is_saved;

        found.unsaved_rows += standing->is_saved || standing->is_busy ? 0 : held->size.rows;
        if (!standing->is_busy) {
            ++*(held->disk_bytes ? &found.disk_runs : &found.memory_runs);
            found.memory_rows += held->disk_bytes ? 0 : held->size.rows;
        }
    }
    return found;
}

/* A batch ends at a mark. Runs that are too many to reach one are merged among themselves first. */
static merge_choice choose_batch(const store_facts *facts, size_t first)
{
    if (first == run_queue_count(facts->queue) || !is_idle(facts, first))
        return (merge_choice){};
    run *const *runs = run_queue_runs(facts->queue) + first;
    size_t count = 0, marked = 0, extra_bytes = 0;
    bool is_limited = false;
    do {
        extra_bytes += merger_extra_bytes(runs + count, 1);
        marked = run_queue_standing(facts->queue, first + count++)->mark ? count : marked;
        is_limited =
            count >= facts->sizes->merge.most_runs || (count >= 2 && extra_bytes > free_bytes(facts) / 2);
    } while (!is_limited && extends(facts, first + count));
    return marked ? (merge_choice){PURPOSE_SAVE, first, marked}
                  : (merge_choice){PURPOSE_REDUCE, first, is_limited ? count : 0};
}

/* So many neighbours in memory that have been merged equally often, and least often, so each row is merged
 * few times. A second merge waits until those of one merge crowd the queue. */
static merge_choice choose_combination(const store_facts *facts)
{
    size_t wanted = facts->sizes->store.combined_runs, combined = 0;
    merge_choice best = {};
    unsigned best_level = UINT_MAX;
    uint64_t bytes = 0;
    for (size_t i = 0, length = 0; i < run_queue_count(facts->queue); i++) {
        const run *held = run_queue_runs(facts->queue)[i];
        if (!length || !extends(facts, i) ||
            run_queue_standing(facts->queue, i)->level != run_queue_standing(facts->queue, i - 1)->level)
            bytes = length = 0;
        length = is_idle(facts, i) && !held->disk_bytes ? length + 1 : 0;
        bytes += held->memory_bytes;
        unsigned level = run_queue_standing(facts->queue, i)->level;
        combined += length && level;
        if (length == wanted && level < best_level && 2 * bytes <= free_bytes(facts)) {
            best = (merge_choice){PURPOSE_COMBINE, i + 1 - wanted, wanted};
            best_level = level;
        }
    }
    return !best_level || combined >= facts->sizes->merge.most_runs / 2 ? best : (merge_choice){};
}

/* Runs that one merge will be able to take are left as they are. */
static bool has_many_runs(const store_facts *facts, size_t runs)
{
    size_t most_runs = facts->sizes->merge.most_runs;
    double expected = facts->input_bytes == SOURCE_SIZE_UNKNOWN ? 1.5 * (double)runs
                                                                : (double)runs * (double)facts->input_bytes /
                                                                      (double)size_max(facts->read_bytes, 1);
    /* Runs that have been merged say too little of how many the rest will make. */
    uint64_t coming = facts->input_bytes == SOURCE_SIZE_UNKNOWN
                          ? 0
                          : (facts->input_bytes - size_min(facts->read_bytes, facts->input_bytes)) /
                                facts->sizes->partition.block_bytes;
    return runs >= most_runs / 2 &&
           (expected > (double)most_runs || run_queue_count(facts->queue) + coming > most_runs);
}

static bool is_batch_due(const store_facts *facts, const census *found, uint64_t batches)
{
    return facts->read_bytes - facts->saved_bytes >= batches * facts->sizes->store.checkpoint_bytes ||
           (facts->run_rows && found->unsaved_rows / facts->sizes->workers / batches >= facts->run_rows);
}

static merge_choice choose_room(const store_facts *facts, const census *found)
{
    bool needs_room = facts->may_spill && (facts->is_host_short || is_time_to_spill(facts));
    if (facts->checkpoints)
        return !facts->is_saving && (needs_room || is_batch_due(facts, found, 1))
                   ? choose_batch(facts, found->first_unsaved)
                   : (merge_choice){};
    if (facts->is_host_short || (facts->run_rows && found->memory_rows >= facts->run_rows))
        return policy_spill(facts, UINT64_MAX);
    return needs_room ? policy_spill(facts, excess_bytes(facts)) : (merge_choice){};
}

merge_choice policy_choose(const store_facts *facts)
{
    const sizing *sizes = facts->sizes;
    if (facts->compacts && facts->used_bytes >= sizes->store.compaction_bytes) {
        merge_choice all = largest_stretch(facts, PURPOSE_COMPACT,
                                           (stretch_limits){UINT64_MAX, UINT64_MAX, sizes->merge.most_runs});
        if (all.count > 1)
            return all;
    }
    if (!facts->checkpoints && !facts->run_rows && !facts->is_host_short &&
        (facts->has_just_looked || run_queue_count(facts->queue) < sizes->merge.most_runs / 2) &&
        !is_time_to_spill(facts))
        return (merge_choice){};
    census found = take_census(facts);
    merge_choice chosen = choose_room(facts, &found);
    if (!chosen.count && found.disk_runs > sizes->store.most_waiting_disk_runs && !facts->is_reducing &&
        facts->used_bytes < sizes->store.capacity_bytes / 4 * 3) {
        /* The blocks that come meanwhile need room too. */
        store_facts halved = *facts;
        halved.used_bytes += free_bytes(facts) / 2;
        chosen = policy_cheapest(&halved, sizes->merge.most_runs);
    }
    return !chosen.count && has_many_runs(facts, found.memory_runs) ? choose_combination(facts) : chosen;
}

static bool is_saving_behind(const store_facts *facts, uint64_t batches)
{
    if (!facts->is_saving)
        return false;
    census found = take_census(facts);
    return is_batch_due(facts, &found, batches);
}

bool policy_is_full(const store_facts *facts)
{
    return facts->used_bytes >= facts->sizes->store.capacity_bytes || facts->is_host_short ||
           facts->is_reducing || is_saving_behind(facts, 3);
}

bool policy_is_urgent(const store_facts *facts)
{
    return is_saving_behind(facts, 1);
}
