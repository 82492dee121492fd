/* Threads, memory and scratch: the options, or else what the host allows. */
#include "engine/plan/plan.h"

#include <stdlib.h>

constexpr size_t LEAST_MEMORY_BYTES = 32 * MIB;
constexpr size_t MOST_BLOCK_BYTES = 64 * MIB;
constexpr uint64_t MOST_THREADS = 4096;
/* The rest is for the page cache that reading and writing need, and for neighbours that grow. */
constexpr uint64_t SAFE_PERCENT = 70;
constexpr uint64_t MIN_FREE_PERCENT = 5;

/* Not a codec: the store decides as it spills. */
constexpr int COMPRESS_AUTO = -1;

static const choice SPILL_MODES[] = {
    {"auto", SPILL_AUTO}, {"always", SPILL_ALWAYS}, {"never", SPILL_NEVER}, {}};
static const choice COMPRESSIONS[] = {
    {"auto", COMPRESS_AUTO}, {"none", CODEC_NONE}, {"lz4", CODEC_LZ4}, {"zstd", CODEC_ZSTD}, {}};
static const choice PINNINGS[] = {{"auto", true}, {"off", false}, {}};
/* Only the programs act on it. */
static const choice PROGRESS_WORDS[] = {{"never", 0}, {"always", 0}, {"auto", 0}, {}};

static status read_merge_buffer(const settings *given, plan_limits *limits, error *err)
{
    const char *text = settings_value(given, OPTION_MERGE_BUFFER);
    if (!text || !text[strspn(text, "0123456789")])
        return settings_number(given, OPTION_MERGE_BUFFER, 0, 1, INT64_MAX, &limits->merge_buffer_rows, err);
    uint64_t bytes = 0;
    TRY(settings_size(given, OPTION_MERGE_BUFFER, 0, &bytes, err));
    limits->merge_buffer_bytes = bytes;
    return bytes ? STATUS_OK : error_set(err, STATUS_USAGE, "--merge-buffer must be more than '%s'", text);
}

static status read_choices(const settings *given, plan_limits *limits, error *err)
{
    int spill = SPILL_AUTO, compression = COMPRESS_AUTO, pins = true, progress = 0;
    TRY(settings_choice(given, OPTION_SPILL, SPILL_MODES, &spill, err));
    TRY(settings_choice(given, OPTION_COMPRESS_TEMP, COMPRESSIONS, &compression, err));
    TRY(settings_choice(given, OPTION_NUMA, PINNINGS, &pins, err));
    TRY(settings_choice(given, OPTION_PROGRESS, PROGRESS_WORDS, &progress, err));
    limits->spill = (spill_mode)spill;
    limits->compresses_auto = compression == COMPRESS_AUTO;
    limits->compression = limits->compresses_auto ? CODEC_NONE : (codec)compression;
    limits->pins = pins;
    return STATUS_OK;
}

status plan_limits_read(const settings *given, size_t host_sharers, plan_limits *limits, error *err)
{
    host_limits host = limits_read("", host_sharers);
    uint64_t threads = host.cpus;
    *limits = (plan_limits){
        .host = host,
        .threads_from = settings_has(given, OPTION_THREADS) ? "--threads" : host.cpus_from,
        .memory_bytes = host.usable_bytes / 100 * SAFE_PERCENT,
        .memory_from = settings_has(given, OPTION_MEMORY) ? "-S" : host.memory_from,
        .min_free_bytes = host.total_bytes / 100 * MIN_FREE_PERCENT,
    };
    TRY(settings_number(given, OPTION_THREADS, 0, 1, MOST_THREADS, &threads, err));
    TRY(settings_size(given, OPTION_MEMORY, host.total_bytes, &limits->memory_bytes, err));
    TRY(settings_size(given, OPTION_MIN_FREE, host.total_bytes, &limits->min_free_bytes, err));
    TRY(settings_number(given, OPTION_RUN_ROWS, 0, 1, (uint64_t)1 << 48, &limits->run_rows, err));
    TRY(settings_number(given, OPTION_BATCH_SIZE, 0, 2, UINT32_MAX, &limits->most_merged_runs, err));
    TRY(read_merge_buffer(given, limits, err));
    TRY(read_choices(given, limits, err));
    if (!settings_has(given, OPTION_MEMORY))
        TRY(limits_check_memory(&host, err));
    /* The process's hard limits bound even what was asked for. */
    if (threads > host.most_threads) {
        threads = host.most_threads;
        limits->threads_from = host.most_threads_from;
    }
    if (limits->memory_bytes > host.most_bytes) {
        limits->memory_bytes = host.most_bytes;
        limits->memory_from = host.most_bytes_from;
    }
    limits->threads = threads;
    limits->memory_bytes = size_max(limits->memory_bytes, LEAST_MEMORY_BYTES);

    const char *forced = getenv("NUMASORT_BLOCK_BYTES");
    limits->forced_block_bytes = forced ? size_min(strtoull(forced, nullptr, 10), MOST_BLOCK_BYTES) : 0;
    return STATUS_OK;
}
