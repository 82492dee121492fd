#include "merge/departition.h"

/* Each has a buffer of its own in every worker. */
constexpr size_t MOST_JOINT_OUTPUTS = 8;
/* With fewer tasks than this for each worker, some would be left idle at the end. */
constexpr size_t LEAST_HELD_TASKS_PER_WORKER = 4;

/* The outputs that one pass feeds. */
typedef struct output_set {
    emitter *all[MOST_JOINT_OUTPUTS], *active[MOST_JOINT_OUTPUTS];
    size_t count, active_count;
} output_set;

static void output_set_free(output_set *self)
{
    for (size_t i = 0; i < self->count; i++)
        emitter_destroy(self->all[i]);
}

static status begin_task(void *context, size_t worker, const merge_task *task, error *err)
{
    const output_set *self = context;
    for (size_t i = 0; i < self->active_count; i++)
        TRY(emitter_begin_task(self->active[i], worker, task, err));
    return STATUS_OK;
}

static status take_slice(void *context, size_t worker, const merge_slice *slice, error *err)
{
    const output_set *self = context;
    for (size_t i = 0; i < self->active_count; i++)
        TRY(emitter_take(self->active[i], worker, slice, err));
    return STATUS_OK;
}

static status end_task(void *context, size_t worker, const merge_task *task, error *err)
{
    const output_set *self = context;
    for (size_t i = 0; i < self->active_count; i++)
        TRY(emitter_end_task(self->active[i], worker, task, err));
    return STATUS_OK;
}

static status dismiss(void *context, size_t worker, error *err)
{
    const output_set *self = context;
    for (size_t i = 0; i < self->count; i++)
        TRY(emitter_dismiss(self->all[i], worker, err));
    return STATUS_OK;
}

static status run_stages(output_set *self, merger *merging, const merge_pass *pass, bool consumes, error *err)
{
    static const emitter_stage STAGES[] = {EMITTER_SURVEY, EMITTER_GATHER, EMITTER_COUNT, EMITTER_WRITE};
    for (const emitter_stage *stage = STAGES; stage < STAGES + COUNT_OF(STAGES); stage++) {
        self->active_count = 0;
        bool ignores_keys = true, only_copies = true;
        for (size_t i = 0; i < self->count; i++) {
            bool takes_part = false;
            TRY(emitter_enter(self->all[i], *stage, &takes_part, err));
            if (takes_part)
                self->active[self->active_count++] = self->all[i];
            ignores_keys &= !takes_part || emitter_ignores_keys(self->all[i]);
            only_copies &= !takes_part || emitter_only_copies(self->all[i]);
        }
        merge_sink sink = {.context = self,
                           .begin = begin_task,
                           .take = take_slice,
                           .end = end_task,
                           .ignores_keys = ignores_keys,
                           .takes_clipped = only_copies,
                           .consumes = consumes && *stage == EMITTER_WRITE};
        if (self->active_count)
            TRY(merger_run(merging, pass, sink, err));
    }
    TRY(team_run(merger_settings(merging)->workers, pass->workers, dismiss, self, err));
    for (size_t i = 0; i < self->count; i++)
        TRY(emitter_finish(self->all[i], err));
    return STATUS_OK;
}

static bool is_stream(const departition_output *target)
{
    const output *opened = destination_output(target->files);
    return opened && !output_is_positional(opened);
}

/* Whether its workers must hold their tasks' bytes until their turn. */
static bool may_wait(const merger_options *settings, const departition_options *options,
                     const departition_output *target)
{
    if (output_takes_batches(target))
        return true;
    return !ranks_are_several(options->peers) &&
           (!emitter_is_exact(settings, options, target) || is_stream(target));
}

static uint64_t wanted_hold_bytes(const merger_options *settings, const merge_range *range,
                                  const departition_options *options)
{
    const merge_sizes *sizes = &settings->sizes;
    size_t workers = team_size(settings->workers);
    run_position size = merge_range_size(range);
    uint64_t weight = merge_weight(size), bytes = sizes->least_hold_bytes;
    if (options->buffer_rows)
        return size_min(options->buffer_rows, size.rows + 1) * (weight / (size.rows + 1) + 1);
    if (options->buffer_bytes)
        return size_min(options->buffer_bytes, weight + OUTLET_RECORD_BYTES);
    for (size_t i = 0; i < range->run_count; i++)
        bytes +=
            range->runs[i]->disk_bytes ? sizes->hold_bytes_per_disk_run : sizes->hold_bytes_per_memory_run;
    bytes = size_min(bytes, size_max(weight / (LEAST_HELD_TASKS_PER_WORKER * workers), sizes->write_bytes));
    return workers == 1 ? sizes->write_bytes : size_min(bytes, weight + OUTLET_RECORD_BYTES);
}

size_t departition_spare_bytes(const merger *merging, const merge_range *range,
                               const departition_options *options)
{
    const merger_options *settings = merger_settings(merging);
    bool has_spilled = false;
    for (size_t i = 0; i < range->run_count; i++)
        has_spilled |= range->runs[i]->disk_bytes != 0;
    if (!has_spilled || !may_wait(settings, options, options->outputs))
        return 0;
    return size_min(team_size(settings->workers) * wanted_hold_bytes(settings, range, options),
                    pool_limit_bytes(settings->context->memory) / 4 * 3);
}

/* How one pass spends the free part of the pool. */
typedef struct pass_plan {
    size_t outputs;
    emitter_buffers buffers;
    size_t charged_bytes; /* For each worker, beyond what sizing has set aside. */
    merge_demands demands;
} pass_plan;

/* Two streams may have one reader, or be one descriptor, so they are written one after the other.  */
static pass_plan plan_pass(const merger_options *settings, const merge_range *range,
                           const departition_options *options, size_t first)
{
    const departition_output *targets = options->outputs + first;
    size_t workers = team_size(settings->workers), write_bytes = settings->sizes.write_bytes;
    size_t spare_bytes = pool_free_bytes(settings->context->memory) / workers;
    spare_bytes -= size_min(spare_bytes, merger_extra_bytes(range->runs, range->run_count));
    size_t wanted_bytes = wanted_hold_bytes(settings, range, options);

    pass_plan made = {.outputs = 1, .demands.parts = options->parts};
    bool has_batches = output_takes_batches(targets); /* Memory is set aside for one such output. */
    bool has_stream = is_stream(targets), waits = may_wait(settings, options, targets);
    for (; first + made.outputs < options->output_count && made.outputs < MOST_JOINT_OUTPUTS;
         made.outputs++) {
        const departition_output *next = &targets[made.outputs];
        size_t bytes =
            made.charged_bytes + outlet_bytes(write_bytes, destination_codec(next->files), options->encoding);
        bool unfit = (has_stream && is_stream(next)) || (has_batches && output_takes_batches(next)) ||
                     bytes + (made.outputs + 1) * wanted_bytes / 2 > spare_bytes ||
                     (options->has_part_files && (made.outputs + 1) * workers > options->most_open_files);
        if (unfit)
            break;
        made.charged_bytes = bytes;
        has_stream |= is_stream(next);
        has_batches |= output_takes_batches(next);
        waits |= may_wait(settings, options, next);
    }

    bool is_given = options->buffer_rows || options->buffer_bytes;
    /* The first output has room for one write on the desk, but a larger buffer cannot use that. */
    size_t left_bytes = spare_bytes - size_min(made.charged_bytes + write_bytes, spare_bytes);
    size_t hold_bytes = size_min(wanted_bytes, write_bytes + left_bytes / made.outputs);
    made.buffers = (emitter_buffers){.write_bytes = write_bytes,
                                     .hold_bytes = waits || is_given ? hold_bytes : write_bytes};
    if (is_given)
        made.buffers.write_bytes = waits ? size_min(write_bytes, hold_bytes) : hold_bytes;
    if (made.buffers.hold_bytes > write_bytes)
        made.charged_bytes += write_bytes + made.outputs * (made.buffers.hold_bytes - write_bytes);
    /* With two buffers, a worker starts its next task while one waits for its place. */
    if (waits && workers > 1 && !is_given && !has_stream && !has_batches && !options->has_part_files &&
        hold_bytes >= 2 * write_bytes) {
        made.buffers.hold_bytes = hold_bytes /= 2;
        made.buffers.has_spare = true;
    }
    /* Sampling makes tasks vary, and one that outgrows its buffer has to wait. */
    if (waits && workers > 1)
        made.demands.most_task_bytes = size_max(hold_bytes / 4 * 3, settings->sizes.least_task_bytes / 4);
    if (options->has_part_files)
        made.demands.most_workers = size_max(options->most_open_files / made.outputs, 1);
    return made;
}

static status write_outputs(merger *merging, const merge_range *range, const departition_options *options,
                            size_t first, const pass_plan *made, error *err)
{
    SCOPED_PASS pass = {};
    TRY(merger_prepare(merging, range, made->demands, &pass, err));
    [[gnu::cleanup(output_set_free)]] output_set fed = {};
    while (fed.count < made->outputs) {
        size_t index = fed.count++;
        emitter_buffers buffers = made->buffers;
        buffers.borrows_room = !index;
        TRY(emitter_create(merging, &pass, options, &options->outputs[first + index], buffers,
                           &fed.all[index], err));
    }
    pool *memory = merger_settings(merging)->context->memory;
    pool_charge(memory, pass.workers * made->charged_bytes);
    status result = run_stages(&fed, merging, &pass, first + fed.count == options->output_count, err);
    pool_refund(memory, pass.workers * made->charged_bytes);
    return result;
}

status departition(merger *merging, const merge_range *range, const departition_options *options, error *err)
{
    for (size_t first = 0; first < options->output_count;) {
        pass_plan made = plan_pass(merger_settings(merging), range, options, first);
        /* Every rank takes as many outputs as the one that can take the fewest. */
        uint64_t outputs = made.outputs;
        TRY(ranks_least(options->peers, &outputs, err));
        made.outputs = outputs;
        TRY(write_outputs(merging, range, options, first, &made, err));
        first += made.outputs;
    }
    return STATUS_OK;
}
