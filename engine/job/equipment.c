#include "engine/job/equipment.h"

#include "extract/sieve.h"
#include "io/packer.h"
#include "numa/topology.h"

/* What the process may still touch of its libraries, stack and heap. */
constexpr size_t PROCESS_GROWTH_BYTES = 3 * MIB;
constexpr size_t LIBRARY_BYTES = MIB;
constexpr size_t COLLATION_TABLE_BYTES = 4 * MIB;
constexpr size_t INPUT_STATE_BYTES = 320;
/* For outputs, the checkpoint, and what libraries open in passing. */
constexpr size_t SPARE_DESCRIPTORS = 16;
constexpr size_t LEAST_SCRATCH_DESCRIPTORS = 4;
constexpr size_t DESCRIPTORS_PER_TRACK = 16;
constexpr size_t MOST_NODE_TRACKS = 32;

/* Whether blocks must be taken in input order. */
static bool reads_in_turn(const plan *wanted)
{
    return wanted->check != CHECK_NONE || wanted->deal == DEAL_ROUND_ROBIN || wanted->window_rows ||
           settings_has(wanted->given, OPTION_CHECKPOINT) || !wanted->reading.kind->can_divide;
}

static size_t most_tracks(const plan *wanted, const intake *inputs)
{
    const plan_limits *limits = &wanted->limits;
    size_t tracks = inputs->decoder_bytes ? plan_input_count(wanted) : 1;
    if (!inputs->decoder_bytes && limits->pins && limits->threads > 1 &&
        (topology_is_overridden() || topology_has_several_nodes()))
        tracks = MOST_NODE_TRACKS;
    if (wanted->reading.kind->is_columnar)
        tracks = columnar_most_tracks(inputs->records);
    return reads_in_turn(wanted) ? 1 : size_min(tracks, limits->host.descriptors / DESCRIPTORS_PER_TRACK);
}

static uint64_t taken_bytes(const plan *wanted, const job_state *job, const workload *load)
{
    uint64_t bytes = LIBRARY_BYTES + key_list_bytes(wanted->keys) +
                     (wanted->hashed_keys ? key_list_bytes(wanted->hashed_keys) : 0);
    if (job->limits_process) {
        /* What sampling holds is resident now, but counts against the pool. */
        uint64_t resident_bytes = limits_resident_bytes();
        bytes = resident_bytes - size_min(load->held_bytes, resident_bytes) + PROCESS_GROWTH_BYTES;
    }
    return bytes + plan_input_count(wanted) * INPUT_STATE_BYTES +
           format_reserved_bytes(load->inputs->records) + load->part_bytes +
           (key_list_collates(wanted->keys) ? COLLATION_TABLE_BYTES : 0);
}

static codec costliest_codec(const plan *wanted)
{
    codec costliest = CODEC_NONE;
    for (size_t i = 0; i < plan_output_count(wanted); i++) {
        const char *path = plan_output(wanted, i)->path;
        codec next = path && !wanted->reading.source.raw ? codec_of_path(path, nullptr) : CODEC_NONE;
        if (packer_bytes(next, nullptr) > packer_bytes(costliest, nullptr))
            costliest = next;
    }
    return costliest;
}

static sizing size_job(const plan *wanted, const job_state *job, const workload *load)
{
    const plan_limits *limits = &wanted->limits;
    const format *records = load->inputs->records;
    bool is_beyond_host =
        limits->memory_bytes > limits->host.total_bytes && !settings_has(wanted->given, OPTION_EXPLAIN);
    /* Trimming and checking need sorted blocks, ranks trade runs as they lie, and --run-rows spills them so.
     */
    bool may_bin = !wanted->prune.trims && wanted->check == CHECK_NONE && !wanted->context.is_over_ranks &&
                   !limits->run_rows;
    sizing_request request = {
        .memory_bytes =
            is_beyond_host ? size_max(limits->host.total_bytes / 4 * 3, 32 * MIB) : limits->memory_bytes,
        .taken_bytes = taken_bytes(wanted, job, load),
        .threads = limits->threads,
        .input_bytes = load->bytes,
        .most_tracks = most_tracks(wanted, load->inputs),
        .decoder_bytes = load->inputs->decoder_bytes,
        .held_bytes = load->held_bytes,
        .run_rows = limits->run_rows,
        .most_merged_runs = limits->most_merged_runs,
        .forced_block_bytes = limits->forced_block_bytes,
        .prunes = pruning_is_set(&wanted->prune),
        .sieves = pruning_is_set(&wanted->prune) && !wanted->window_rows && wanted->check == CHECK_NONE &&
                  wanted->deal != DEAL_ROUND_ROBIN,
        .shares_keys = sieve_can_share(&wanted->prune),
        .collates = key_list_collates(wanted->keys),
        .bins = may_bin,
        .packs = may_bin && wanted->packing.is_possible && format_column_count(records) <= 1 &&
                 !wanted->window_rows && !wanted->context.takes_records,
        .clips = may_bin && wanted->key_is_line && !wanted->prune.groups.note.present,
        .widens = may_bin && wanted->key_is_line && !pruning_is_set(&wanted->prune) &&
                  !reads_in_turn(wanted) && limits->spill != SPILL_NEVER,
        .pauses = wanted->window_rows != 0,
        .output_compression = costliest_codec(wanted),
        .output_encoding = format_is_settled(records) ? format_encoding(records) : nullptr,
    };
    return sizing_make(&request);
}

static status open_scratch(const plan *wanted, const team *workers, scratch **opened, error *err)
{
    SCOPED_BUFFER directories = {};
    settings_collect(wanted->given, OPTION_TEMP, &directories);
    size_t count = team_size(workers), descriptors = wanted->limits.host.descriptors;
    SCOPED_HEAP int *nodes = calloc(count, sizeof *nodes);
    if (!nodes || directories.failed)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        nodes[i] = team_system_node(workers, team_node_of(workers, i));
    scratch_options options = {
        BUFFER_ITEMS(&directories, const char *), BUFFER_COUNT(&directories, char *), count, nodes,
        size_max((descriptors - size_min(descriptors, SPARE_DESCRIPTORS)) / 2, LEAST_SCRATCH_DESCRIPTORS)};
    return scratch_create(&options, opened, err);
}

status equipment_check_scratch(const plan *wanted, error *err)
{
    SCOPED_BUFFER directories = {};
    settings_collect(wanted->given, OPTION_TEMP, &directories);
    TRY(buffer_status(&directories, err));
    scratch_options options = {.directories = BUFFER_ITEMS(&directories, const char *),
                               .directory_count = BUFFER_COUNT(&directories, char *)};
    return options.directory_count ? scratch_check(&options, err) : STATUS_OK;
}

status equipment_open(equipment *self, const plan *wanted, const job_state *job, const workload *load,
                      error *err)
{
    bool explains = settings_has(wanted->given, OPTION_EXPLAIN);
    self->sizes = size_job(wanted, job, load);
    team_options workers = {self->sizes.workers, wanted->limits.pins && (!self->sizes.is_small || explains),
                            job->transport.host_rank, size_max(job->transport.host_ranks, 1)};
    TRY(team_create(&workers, &self->workers, err));
    TRY(open_scratch(wanted, self->workers, &self->temp, err));
    if (!explains)
        scratch_sweep(self->temp);
    return STATUS_OK;
}

void equipment_close(equipment *self)
{
    scratch_destroy(self->temp);
    team_destroy(self->workers);
}
