#include "engine/job/emit.h"

#include "merge/departition.h"
#include "merge/ranges.h"

/* A part being written may hold two descriptors, and scratch has half of all. */
constexpr size_t DESCRIPTORS_PER_OPEN_PART = 12;

size_t emit_part_count(const plan *wanted, bool has_part_files)
{
    bool surveys = false;
    for (size_t i = 0; i < plan_output_count(wanted); i++)
        surveys |= emitter_passes(&wanted->prune, &plan_output(wanted, i)->wanted) > 1;
    return has_part_files || surveys ? wanted->parts : 1;
}

static size_t part_count(const emit_options *options)
{
    return emit_part_count(options->wanted, options->files->files_per_output > 1);
}

/* Where the parts start, with the keys of those cuts. */
typedef struct part_starts {
    merge_cut *cuts;
    buffer *keys;
    size_t count;
} part_starts;

static void part_starts_free(part_starts *self)
{
    for (size_t i = 0; self->keys && i < self->count; i++)
        buffer_free(&self->keys[i]);
    free(self->keys);
    free(self->cuts);
}

static status encode_null_key(const plan *wanted, buffer *room, span *key, error *err)
{
    static const uint8_t NOTHING[SLACK_BYTES];
    span cells[KEY_LIMIT];
    for (size_t i = 0; i < key_list_count(wanted->keys); i++)
        cells[i] = (span){NOTHING, 0};
    row encoded = {.record = NOTHING};
    SCOPED(key_encoder) *encoder = nullptr;
    TRY(key_encoder_create(wanted->keys, &wanted->style, &encoder, err));
    for (key_batch batch = {&encoded, cells, 0, 1, UINT64_MAX, .wanted_bytes = KIB}; !batch.done;) {
        batch.room = buffer_reserve(room, batch.wanted_bytes);
        batch.room_end = room->data + room->capacity;
        TRY(batch.room ? key_encode(encoder, &batch, err) : error_no_memory(err));
    }
    *key = row_key(&encoded);
    return STATUS_OK;
}

static status find_ranges(const emit_options *options, part_starts *starts, error *err)
{
    const plan *wanted = options->wanted;
    merge_range whole = store_range(options->runs);
    range_options finding = {.parts = wanted->parts, .level = wanted->parted_level, .peers = options->peers};
    SCOPED_BUFFER room = {};
    if (wanted->style.unique && wanted->style.tail == TAIL_NONE && !wanted->is_gnu &&
        !wanted->reading.fixed_bytes)
        TRY(encode_null_key(wanted, &room, &finding.null_key, err));
    return ranges_find(store_merger(options->runs), &whole, &finding, starts->cuts, starts->keys, err);
}

static status find_parts(const emit_options *options, part_starts *starts, error *err)
{
    starts->count = part_count(options) - 1;
    if (!starts->count)
        return STATUS_OK;
    starts->cuts = calloc(starts->count, sizeof *starts->cuts);
    starts->keys = calloc(starts->count, sizeof *starts->keys);
    if (!starts->cuts || !starts->keys)
        return error_no_memory(err);
    if (options->wanted->deal == DEAL_NONE)
        return find_ranges(options, starts, err);
    uint8_t *numbers = buffer_reserve(starts->keys, starts->count * PART_PREFIX_BYTES);
    if (!numbers)
        return error_no_memory(err);
    for (size_t i = 0; i < starts->count; i++, numbers += PART_PREFIX_BYTES) {
        store32_big(numbers, (uint32_t)i + 1);
        starts->cuts[i] = (merge_cut){.kind = CUT_KEY, .key = {numbers, PART_PREFIX_BYTES}};
    }
    return STATUS_OK;
}

/* Each range part starts at a copy of a key, which counts only if keys can be large. */
static size_t range_cut_bytes(const emit_options *options)
{
    merge_range whole = store_range(options->runs);
    size_t largest_bytes = 0;
    for (size_t i = 0; options->wanted->deal == DEAL_NONE && i < whole.run_count; i++)
        largest_bytes = size_max(largest_bytes, whole.runs[i]->largest_entry_bytes);
    return size_min((part_count(options) - 1) * largest_bytes,
                    pool_limit_bytes(store_context(options->runs)->memory) / 2);
}

/* It has no writer yet. */
static departition_output output_at(const emit_options *options, size_t index)
{
    const planned_output *planned = plan_output(options->wanted, index);
    return (departition_output){.wanted = planned->wanted,
                                .converted_to = planned->converted_to,
                                .rank_name = planned->rank_name,
                                .view = planned->view,
                                .files = options->files->files + index * options->files->files_per_output};
}

static departition_options writing_options(const emit_options *options, const departition_output *targets)
{
    const plan_limits *limits = &options->wanted->limits;
    return (departition_options){.outputs = targets,
                                 .output_count = options->files->output_count,
                                 .has_part_files = options->files->files_per_output > 1,
                                 .batches = options->batches,
                                 .totals = options->wanted->totals,
                                 .count_name = options->wanted->count_name,
                                 .encoding = options->frames ? nullptr : format_encoding(options->records),
                                 .frames = options->frames,
                                 .is_first = options->is_first,
                                 .is_last = options->is_last,
                                 .buffer_bytes = limits->merge_buffer_bytes,
                                 .buffer_rows = limits->merge_buffer_rows,
                                 .most_open_files = limits->host.descriptors / DESCRIPTORS_PER_OPEN_PART,
                                 .parks = outputs_must_park(options->files),
                                 .peers = options->peers};
}

status emit_prepare(const emit_options *options, error *err)
{
    job_state_enter(options->job, NUMASORT_MERGING);
    TRY(store_prepare_merge(options->runs, range_cut_bytes(options), err));
    merge_range whole = store_range(options->runs);
    departition_output first = output_at(options, 0);
    departition_options writing = writing_options(options, &first);
    return store_make_room(options->runs,
                           departition_spare_bytes(store_merger(options->runs), &whole, &writing), err);
}

static void free_targets(buffer *targets)
{
    for (size_t i = 0; i < BUFFER_COUNT(targets, departition_output); i++) {
        format_writer_destroy((format_writer *)BUFFER_ITEMS(targets, departition_output)[i].spelling);
        conversion_destroy((conversion *)BUFFER_ITEMS(targets, departition_output)[i].converter);
    }
    buffer_free(targets);
}

static status create_conversion(const emit_options *options, size_t index, conversion **created, error *err)
{
    const plan *wanted = options->wanted;
    const planned_output *planned = plan_output(wanted, index);
    bool is_in_order =
        !planned->wanted.summarizes && (wanted->deal == DEAL_NONE || options->files->files_per_output > 1);
    conversion_options converting = {.records = options->records,
                                     .kind = planned->converted_to,
                                     .added_names = BUFFER_ITEMS(&planned->added_names, const char *),
                                     .origins = BUFFER_ITEMS(&planned->added_origins, column_origin),
                                     .added_count = BUFFER_COUNT(&planned->added_names, char *),
                                     .is_summary = planned->wanted.summarizes,
                                     .keys = is_in_order ? wanted->keys : nullptr};
    return conversion_create(&converting, created, err);
}

status emit_announce(const emit_options *options, error *err)
{
    if (!options->batches || !plan_output(options->wanted, 0)->converted_to)
        return STATUS_OK;
    SCOPED(conversion) *converter = nullptr;
    struct ArrowSchema schema;
    TRY(create_conversion(options, 0, &converter, err));
    TRY(conversion_schema(converter, &schema, err));
    options->batches->announce(options->batches->context, &schema);
    return STATUS_OK;
}

static status add_target(const emit_options *options, size_t index, buffer *targets, error *err)
{
    departition_output added = output_at(options, index);
    const buffer *names = &plan_output(options->wanted, index)->added_names;
    format_writer *spelling = nullptr;
    if (!buffer_reserve(targets, sizeof added))
        return error_no_memory(err);
    const char *const *texts = BUFFER_ITEMS(names, const char *);
    size_t count = BUFFER_COUNT(names, char *);
    TRY(added.wanted.summarizes
            ? format_writer_create_summary(options->records, texts, count, &spelling, err)
            : format_writer_create(options->records, options->wanted->reading.kind->written_as, texts, count,
                                   &spelling, err));
    conversion *converter = nullptr;
    status result = added.converted_to ? create_conversion(options, index, &converter, err) : STATUS_OK;
    added.spelling = spelling;
    added.converter = converter;
    buffer_append(targets, &added, sizeof added);
    return result;
}

static status write_parts(const emit_options *options, const merge_range *whole, error *err)
{
    const outputs *files = options->files;
    [[gnu::cleanup(free_targets)]] buffer targets = {};
    for (size_t i = 0; i < files->output_count; i++)
        TRY(add_target(options, i, &targets, err));
    [[gnu::cleanup(part_starts_free)]] part_starts starts = {};
    TRY(find_parts(options, &starts, err));
    TRY(destinations_join(files->files, files->output_count * files->files_per_output, options->peers, err));

    departition_options writing = writing_options(options, BUFFER_ITEMS(&targets, departition_output));
    writing.parts = (schedule_parts){starts.cuts, starts.count};
    options->job->counts.rows_merged = 0;
    return departition(store_merger(options->runs), whole, &writing, err);
}

status emit_runs(const emit_options *options, error *err)
{
    tally *counts = &options->job->counts;
    merge_range whole = store_range(options->runs);
    uint64_t rows = merge_range_size(&whole).rows, passes = 1;
    for (size_t i = 0; i < options->files->output_count; i++)
        passes = size_max(passes,
                          emitter_passes(&options->wanted->prune, &plan_output(options->wanted, i)->wanted));
    counts->records_merged += rows;
    counts->rows_merged = 0;
    counts->rows_to_merge = passes * rows;
    job_state_enter(options->job, NUMASORT_WRITING);

    pool *memory = store_context(options->runs)->memory;
    size_t cut_bytes = range_cut_bytes(options);
    pool_charge(memory, cut_bytes);
    status result = write_parts(options, &whole, err);
    pool_refund(memory, cut_bytes);
    return result;
}
