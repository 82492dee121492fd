/* Everything that is decided before a worker starts. */
#include "engine/job/session.h"

#include "engine/job/infer.h"

#include <stdlib.h>

/* What the process may still touch of its libraries, stack and heap. */
constexpr size_t PROCESS_GROWTH_BYTES = 3 * MIB;
constexpr size_t LIBRARY_BYTES = MIB;
/* ICU's tables, expat's buffers or SQLite's cache. */
constexpr size_t PARSER_BYTES = 4 * MIB;
constexpr size_t DECODER_WINDOW_BYTES = 8 * MIB;

enum {
    MOST_OPEN_INPUTS = 4,
    /* For outputs, the checkpoint, and what libraries open in passing. */
    SPARE_DESCRIPTORS = 12,
    INPUT_STATE_BYTES = 128,
};

static status probe_inputs(session *self, error *err)
{
    if (self->ends.input) {
        self->input_bytes = source_size(self->ends.input);
        return STATUS_OK;
    }
    for (size_t i = 0; i < plan_input_count(&self->wanted); i++) {
        uint64_t bytes = 0;
        TRY(source_probe(plan_paths(&self->wanted)[i], &bytes, err));
        self->decodes_input |= codec_of_path(plan_paths(&self->wanted)[i], nullptr) != CODEC_NONE;
        bool is_unknown = bytes == SOURCE_SIZE_UNKNOWN || self->input_bytes == SOURCE_SIZE_UNKNOWN;
        self->input_bytes = is_unknown ? SOURCE_SIZE_UNKNOWN : self->input_bytes + bytes;
    }
    return STATUS_OK;
}

static status settle_format(session *self, error *err)
{
    const plan *wanted = &self->wanted;
    TRY(format_create(&wanted->reading, &self->records, err));
    bool is_single_file = plan_input_count(wanted) == 1 || wanted->limits.memory_bytes < 256 * MIB;
    feed_options options = {self->records,
                            plan_paths(wanted),
                            plan_input_count(wanted),
                            self->ends.input,
                            wanted->reading.record_limit_bytes,
                            self->decodes_input && is_single_file ? 1 : MOST_OPEN_INPUTS,
                            &self->job->counts,
                            &self->job->stop};
    self->ends.input = nullptr;
    TRY(feed_create(&options, &self->inputs, err));

    for (; self->first_input < options.path_count; self->first_input++) {
        const format_input *input = nullptr;
        TRY(feed_open(self->inputs, self->first_input, &input, err));
        self->decodes_input |= source_is_decoded(input->source);
        if (format_is_settled(self->records))
            break;
        feed_put_aside(self->inputs, self->first_input);
    }
    return STATUS_OK;
}

static void size_job(session *self)
{
    plan *wanted = &self->wanted;
    const plan_limits *limits = &wanted->limits;
    format_kind kind = wanted->reading.kind;
    sizing_request request = {
        /* A limit above all that the host has cannot be used. */
        .memory_bytes = limits->memory_bytes > limits->host.total_bytes && !session_has(self, OPTION_EXPLAIN)
                            ? size_max(limits->host.total_bytes / 4 * 3, 32 * MIB)
                            : limits->memory_bytes,
        .taken_bytes =
            self->job->limits_process ? limits_resident_bytes() + PROCESS_GROWTH_BYTES : LIBRARY_BYTES,
        .threads = limits->threads,
        .input_bytes = self->share_bytes,
        .run_rows = limits->run_rows,
        .forced_block_bytes = limits->forced_block_bytes,
        .decodes_input = self->decodes_input,
        .sieves = pruning_is_set(&wanted->prune) && !wanted->window_rows && wanted->check == CHECK_NONE &&
                  wanted->deal != DEAL_ROUND_ROBIN,
        .collates = key_list_collates(wanted->keys),
        .output_encoding = format_is_settled(self->records) ? format_encoding(self->records) : nullptr,
    };
    /* What sampling holds is resident now, but counts against the pool. */
    if (self->job->limits_process)
        request.taken_bytes -= size_min(self->held_bytes, request.taken_bytes - PROCESS_GROWTH_BYTES);
    request.taken_bytes += plan_input_count(wanted) * INPUT_STATE_BYTES;
    if (request.collates || kind == FORMAT_XML || kind == FORMAT_SQLITE)
        request.taken_bytes += PARSER_BYTES;
    if (self->decodes_input)
        request.taken_bytes +=
            size_max(DECODER_WINDOW_BYTES / 2, size_min(wanted->reading.source.memory_bytes, 128 * MIB));
    for (size_t i = 0; i < plan_output_count(wanted); i++) {
        codec compression =
            plan_output(wanted, i)->path ? codec_of_path(plan_output(wanted, i)->path, nullptr) : CODEC_NONE;
        if (packer_bytes(compression, nullptr) > packer_bytes(request.output_compression, nullptr))
            request.output_compression = compression;
    }
    self->sizes = sizing_make(&request);
    /* A block's runs all stay until its phase ends, so short runs need short blocks. */
    if (limits->run_rows)
        self->sizes.partition.block_bytes =
            size_min(self->sizes.partition.block_bytes, size_round_up(limits->run_rows * KIB, 4 * KIB));
    wanted->style.cache_bytes = self->sizes.key_cache_bytes;
}

/* Before there is a team, every worker is taken to be on node 0. */
static status open_scratch(session *self, size_t workers, scratch **opened, error *err)
{
    buffer directories = {};
    settings_collect(&self->job->given, OPTION_TEMP, &directories);
    int *nodes = calloc(workers, sizeof *nodes);
    for (size_t i = 0; nodes && self->workers && i < workers; i++)
        nodes[i] = team_system_node(self->workers, team_node_of(self->workers, i));
    size_t descriptors = self->wanted.limits.host.descriptors;
    scratch_options options = {
        BUFFER_ITEMS(&directories, const char *), BUFFER_COUNT(&directories, char *), workers, nodes,
        size_max((descriptors - size_min(descriptors, SPARE_DESCRIPTORS + MOST_OPEN_INPUTS)) / 2, 4)};
    status result =
        nodes && !directories.failed ? scratch_create(&options, opened, err) : error_no_memory(err);
    free(nodes);
    buffer_free(&directories);
    return result;
}

status session_prepare(session *self, error *err)
{
    /* A wrong -T should not wait for a pipe's first bytes. */
    scratch *trial = nullptr;
    if (session_has(self, OPTION_TEMP))
        TRY(open_scratch(self, 1, &trial, err));
    scratch_destroy(trial);
    TRY(probe_inputs(self, err));
    TRY(settle_format(self, err));
    self->share_bytes = self->input_bytes;
    if (format_is_settled(self->records)) {
        inference keys = {&self->wanted, self->records, self->inputs, self->first_input, self->ends.types};
        TRY(infer_keys(&keys, &self->held_bytes, err));
        TRY(plan_settle(&self->wanted, self->records, err));
        if (ranks_are_several(&self->peers))
            TRY(session_take_share(self, err));
    }
    self->job->input_bytes =
        self->share_bytes == SOURCE_SIZE_UNKNOWN || self->wanted.reading.kind == FORMAT_SQLITE
            ? 0
            : self->share_bytes;
    if (self->wanted.reading.kind == FORMAT_SQLITE && self->wanted.reading.sql_query)
        self->share_bytes = SOURCE_SIZE_UNKNOWN;
    if (self->decodes_input)
        self->share_bytes = SOURCE_SIZE_UNKNOWN;
    size_job(self);
    return STATUS_OK;
}

status session_equip(session *self, error *err)
{
    job_state *job = self->job;
    bool explains = session_has(self, OPTION_EXPLAIN);
    team_options workers = {self->sizes.workers,
                            self->wanted.limits.pins && (!self->sizes.is_small || explains),
                            job->transport.host_rank, size_max(job->transport.host_ranks, 1)};
    self->totals = calloc(self->sizes.workers, sizeof *self->totals);
    if (!self->totals)
        return error_no_memory(err);
    TRY(team_create(&workers, &self->workers, err));
    TRY(open_scratch(self, self->sizes.workers, &self->temp, err));
    if (!explains)
        scratch_sweep(self->temp);
    store_options runs = {&self->wanted, &self->sizes, self->share_bytes, self->records, self->workers,
                          job->pages,    self->temp,   &job->counts,      &job->stop};
    return store_open(&self->runs, &runs, err);
}
