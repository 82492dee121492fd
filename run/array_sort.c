/* All workers share the passes over a stretch that is too large for one of them, each with a part of it. The
 * smaller buckets then go to whoever is free. */
#include "run/array_sort.h"

#include "run/radix.h"

#include <stdlib.h>

/* A bucket is one worker's if it is no larger than this part of an even share. */
constexpr size_t SHARE_DIVISOR = 2;
constexpr size_t LEAST_LEAVES_PER_WORKER = 2;
constexpr size_t RECORDS_BETWEEN_STOPS = 128 * KIB;

typedef struct sorting {
    const array_sort_options *options;
    workspace spare;
    size_t workers, most_own_records;
} sorting;

/* One stretch, dealt by `parts` workers. */
typedef struct pass {
    const sorting *owner;
    radix_stretch whole;
    radix_digit digit;
    size_t parts;
    size_t *places; /* RADIX_MOST_BUCKETS for each part. */
    atomic_size_t next_bucket;
} pass;

size_t array_sort_bytes(const array_sort_options *options)
{
    return options->count * options->keys->record_bytes + 2 * HUGE_PAGE_BYTES;
}

static radix radix_of(const sorting *self, size_t worker)
{
    const array_sort_options *options = self->options;
    return (radix){options->keys,
                   {options->records, self->spare.data},
                   sorter_at(options->desks[worker].data, options->leaf_records, options->context->path)};
}

static radix_stretch part_of(const pass *self, size_t index)
{
    radix_stretch part = self->whole;
    size_t step = size_divide_up(part.count, self->parts), skipped = size_min(index * step, part.count);
    part.first += skipped;
    part.count = size_min(step, part.count - skipped);
    return part;
}

/* Once the pass is done, the last part's places are the buckets' ends. */
static radix_stretch bucket_of(const pass *self, size_t bucket)
{
    const size_t *ends = self->places + (self->parts - 1) * RADIX_MOST_BUCKETS;
    return radix_bucket(self->whole, self->digit, bucket, bucket ? ends[bucket - 1] : self->whole.first,
                        ends[bucket]);
}

typedef void radix_step(const radix *self, radix_stretch part, radix_digit digit, size_t *places);

/* Goes through one part, and can be stopped on the way: the records are then still where they were. */
static status pass_through(const pass *self, size_t worker, size_t index, radix_step *step, error *err)
{
    radix own = radix_of(self->owner, worker);
    radix_stretch part = part_of(self, index);
    for (size_t end = part.first + part.count; part.first < end; part.first += part.count) {
        if (stop_is_set(self->owner->options->stop))
            return error_stopped(err);
        part.count = size_min(end - part.first, RECORDS_BETWEEN_STOPS);
        step(&own, part, self->digit, self->places + index * RADIX_MOST_BUCKETS);
    }
    return STATUS_OK;
}

static status count_part(void *context, size_t worker, error *err)
{
    return pass_through(context, worker, worker, radix_count, err);
}

static status scatter_part(void *context, size_t worker, error *err)
{
    return pass_through(context, worker, worker, radix_scatter, err);
}

static void turn_counts_into_places(const pass *self)
{
    for (size_t bucket = 0, filled = self->whole.first; bucket < self->digit.buckets; bucket++) {
        for (size_t part = 0; part < self->parts; part++) {
            size_t *place = &self->places[part * RADIX_MOST_BUCKETS + bucket], count = *place;
            *place = filled;
            filled += count;
        }
    }
}

static status deal_alone(const pass *self, size_t worker, error *err)
{
    TRY(self->places ? pass_through(self, worker, 0, radix_count, err) : error_no_memory(err));
    turn_counts_into_places(self);
    return pass_through(self, worker, 0, radix_scatter, err);
}

/* This and sort_together leave the stretch in the array, whatever they return. */
static status sort_alone(const sorting *self, size_t worker, radix_stretch whole, error *err)
{
    radix own = radix_of(self, worker);
    if (stop_is_set(self->options->stop)) {
        radix_put_back(&own, whole);
        return error_stopped(err);
    }
    if (radix_is_leaf(&own, whole)) {
        radix_finish(&own, whole);
        self->options->context->counts->rows_merged += whole.count;
        tally_report(self->options->context->counts, worker);
        return STATUS_OK;
    }
    SCOPED_HEAP size_t *places = calloc(RADIX_MOST_BUCKETS, sizeof *places);
    pass dealing = {self, whole, radix_choose_digit(&own, whole), 1, places, 0};
    status result = deal_alone(&dealing, worker, err);
    if (result != STATUS_OK) {
        radix_put_back(&own, whole);
        return result;
    }
    for (size_t bucket = 0; bucket < dealing.digit.buckets; bucket++) {
        if (result == STATUS_OK)
            result = sort_alone(self, worker, bucket_of(&dealing, bucket), err);
        else
            radix_put_back(&own, bucket_of(&dealing, bucket));
    }
    return result;
}

static bool is_shared(const sorting *self, radix_stretch whole)
{
    return whole.count > self->most_own_records && whole.word < self->options->keys->count;
}

static status take_buckets(void *context, size_t worker, error *err)
{
    pass *self = context;
    for (size_t bucket; (bucket = self->next_bucket++) < self->digit.buckets;)
        if (!is_shared(self->owner, bucket_of(self, bucket)))
            TRY(sort_alone(self->owner, worker, bucket_of(self, bucket), err));
    return STATUS_OK;
}

static status deal_together(pass *self, error *err)
{
    team *workers = self->owner->options->workers;
    TRY(self->places ? team_run(workers, self->parts, count_part, self, err) : error_no_memory(err));
    turn_counts_into_places(self);
    return team_run(workers, self->parts, scatter_part, self, err);
}

static status sort_together(const sorting *self, radix_stretch whole, error *err)
{
    if (!is_shared(self, whole))
        return sort_alone(self, 0, whole, err);
    radix own = radix_of(self, 0);
    SCOPED_HEAP size_t *places = calloc(self->workers * RADIX_MOST_BUCKETS, sizeof *places);
    pass dealing = {self, whole, radix_choose_digit(&own, whole), self->workers, places, 0};
    status result = deal_together(&dealing, err);
    if (result != STATUS_OK) {
        radix_put_back(&own, whole);
        return result;
    }
    result = team_run(self->options->workers, self->workers, take_buckets, &dealing, err);
    for (size_t bucket = 0; bucket < dealing.digit.buckets; bucket++) {
        radix_stretch next = bucket_of(&dealing, bucket);
        if (result == STATUS_OK && is_shared(self, next))
            result = sort_together(self, next, err);
        else if (is_shared(self, next) || bucket >= dealing.next_bucket)
            radix_put_back(&own, next);
    }
    return result;
}

static status open_means(sorting *self, error *err)
{
    const array_sort_options *options = self->options;
    pool *memory = options->context->memory;
    for (size_t worker = 0; worker < self->workers; worker++)
        TRY(pool_fit_workspace(memory, 0, sorter_bytes(options->leaf_records), &options->desks[worker], err));
    return pool_fit_workspace(memory, 0, options->count * options->keys->record_bytes, &self->spare, err);
}

status array_sort(const array_sort_options *options, error *err)
{
    size_t workers = size_clamp(options->count / options->leaf_records / LEAST_LEAVES_PER_WORKER, 1,
                                team_size(options->workers));
    size_t own_records = size_max(options->count / workers / SHARE_DIVISOR, options->leaf_records);
    sorting self = {options, {}, workers, workers > 1 ? own_records : SIZE_MAX};
    status result = open_means(&self, err);
    if (result == STATUS_OK)
        result = sort_together(&self, (radix_stretch){.count = options->count}, err);
    pool_give_workspace(options->context->memory, &self.spare);
    return result;
}
