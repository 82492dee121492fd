#include "engine/store/sizing.h"

#include "merge/departition.h"

/* A block, its keys and its rows stay in the last-level cache; larger ones make fewer runs to merge. */
constexpr size_t BLOCK_BYTES = 4 * MIB;
constexpr size_t LEAST_BLOCK_BYTES = 256 * KIB;
constexpr size_t MOST_BLOCK_BYTES = 64 * MIB;
constexpr size_t SLICE_BYTES = MIB;
constexpr size_t SMALL_INPUT_BYTES = 512 * KIB;
/* The stack that a worker touches, and its small objects. */
constexpr size_t THREAD_BYTES = 192 * KIB;
constexpr size_t LEAST_POOL_BYTES = 4 * MIB;

enum {
    /* Shorter records than these make several runs of a block. */
    BLOCK_BYTES_PER_ROW = 40,
    BLOCK_BYTES_PER_SLICE_ROW = 128,
    BLOCKS_PER_WORKER = 4,
    /* Workers get this fraction of the memory before their blocks shrink, and the next before they get fewer.
     */
    WORKER_SHARE = 4,
    MOST_WORKER_SHARE = 3,
    /* A fence on disk, with a key of ordinary length. */
    DISK_FENCE_BYTES = sizeof(fence) + 32,
    INDEX_SHARE = 200,
};

static sizing size_for_block(const sizing_request *request, size_t block_bytes)
{
    size_t rows = block_bytes / BLOCK_BYTES_PER_ROW;
    sizing self = {
        .partition = {.block_bytes = block_bytes,
                      .run_rows = request->run_rows ? size_min(request->run_rows, rows) : rows,
                      .key_bytes = block_bytes / 4 * 5,
                      .sieve_bytes = request->sieves ? size_min(block_bytes, 4 * MIB) : 0,
                      .key_limit_bytes = size_min(request->memory_bytes / 4, 2 * GIB - MIB)},
        .key_cache_bytes = request->collates ? size_min(4 * block_bytes, 32 * MIB) : 0,
        .slice_bytes = SLICE_BYTES,
        .slice_rows = block_bytes / BLOCK_BYTES_PER_SLICE_ROW,
        .task_bytes = 512 * KIB,
        .segment_bytes = size_clamp(block_bytes / 32, 16 * KIB, MIB),
        .write_bytes = size_clamp(block_bytes / 2, 128 * KIB, 2 * MIB),
        .memory_fence_bytes = size_max(block_bytes / 1024, 4 * KIB),
    };
    self.worker_bytes =
        THREAD_BYTES + partition_worker_bytes(&self.partition) + self.key_cache_bytes +
        (request->decodes_input ? source_reader_bytes(block_bytes) : 0) +
        run_writer_bytes(self.segment_bytes, self.write_bytes) + merger_worker_bytes(self.slice_rows) +
        2 * self.segment_bytes +
        departition_worker_bytes(self.write_bytes, request->output_compression, request->output_encoding);
    return self;
}

/* Runs times slices grows as the square of what is held, so blocks grow as its root. */
static size_t wanted_block_bytes(const sizing_request *request, uint64_t usable_bytes)
{
    size_t bytes = BLOCK_BYTES;
    if (request->input_bytes == SOURCE_SIZE_UNKNOWN)
        usable_bytes /= 4;
    uint64_t held_bytes = size_min(request->input_bytes, usable_bytes);
    while (bytes < MOST_BLOCK_BYTES &&
           held_bytes / bytes > merger_most_runs(bytes / BLOCK_BYTES_PER_SLICE_ROW) / 2)
        bytes *= 2;
    while (bytes > LEAST_BLOCK_BYTES &&
           request->input_bytes / bytes < BLOCKS_PER_WORKER * size_min(request->threads, 16))
        bytes /= 2;
    return bytes;
}

/* Tests shrink every unit of work, so that small inputs take the paths of large ones. */
static void force_block(sizing *self, size_t bytes)
{
    self->is_small = false;
    self->partition.block_bytes = size_min(bytes, self->partition.block_bytes);
    self->partition.key_bytes = size_min(bytes + 64, self->partition.key_bytes);
    self->slice_bytes = self->task_bytes = bytes;
    self->slice_rows = size_clamp(bytes / 16, 2, self->slice_rows);
    self->segment_bytes = self->disk_fence_bytes = size_clamp(bytes, 32, self->segment_bytes);
    self->write_bytes = size_clamp(2 * bytes, 16, self->write_bytes);
    self->memory_fence_bytes = size_clamp(bytes / 4, 1, self->memory_fence_bytes);
}

sizing sizing_make(const sizing_request *request)
{
    size_t sample_bytes = size_min(request->memory_bytes / 128, 256 * MIB);
    uint64_t usable_bytes =
        request->memory_bytes - size_min(request->memory_bytes, request->taken_bytes + sample_bytes);
    sizing self = size_for_block(request, wanted_block_bytes(request, usable_bytes));
    while (self.partition.block_bytes > LEAST_BLOCK_BYTES &&
           request->threads * self.worker_bytes > usable_bytes / WORKER_SHARE)
        self = size_for_block(request, self.partition.block_bytes / 2);

    self.workers = size_clamp(usable_bytes / MOST_WORKER_SHARE / self.worker_bytes, 1, request->threads);
    self.is_small = request->input_bytes <= SMALL_INPUT_BYTES;
    self.sample_bytes = sample_bytes;
    uint64_t fixed_bytes =
        self.workers * self.worker_bytes + (request->decodes_input ? self.partition.block_bytes : 0);
    self.pool_bytes = size_max(usable_bytes - size_min(usable_bytes, fixed_bytes), LEAST_POOL_BYTES);

    uint64_t held_bytes = size_min(self.pool_bytes, request->input_bytes);
    self.huge_pages = request->input_bytes >= MIB;
    self.region_bytes = self.huge_pages ? size_clamp(held_bytes / 64, HUGE_PAGE_BYTES, 32 * MIB) /
                                              HUGE_PAGE_BYTES * HUGE_PAGE_BYTES
                                        : MIB;
    if (self.pool_bytes < 16 * HUGE_PAGE_BYTES)
        self.region_bytes = 512 * KIB;
    uint64_t most_fences = self.pool_bytes / INDEX_SHARE / DISK_FENCE_BYTES;
    self.disk_fence_bytes =
        size_max(self.segment_bytes / 2,
                 request->input_bytes == SOURCE_SIZE_UNKNOWN ? 0 : request->input_bytes / most_fences);
    if (request->forced_block_bytes)
        force_block(&self, request->forced_block_bytes);
    return self;
}

uint64_t sizing_index_bytes(const sizing *self, uint64_t input_bytes)
{
    uint64_t held_bytes = size_min(input_bytes, self->pool_bytes);
    uint64_t disk_fences =
        input_bytes > held_bytes ? input_bytes / size_max(self->disk_fence_bytes, self->segment_bytes) : 0;
    return held_bytes / self->memory_fence_bytes * sizeof(fence) + disk_fences * DISK_FENCE_BYTES +
           self->sample_bytes;
}
