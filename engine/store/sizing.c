#include "engine/store/sizing.h"

#include "merge/outlet.h"

/* A block, its keys and its rows should stay in cache. Smaller blocks make more runs, which costs the merge
 * more than it saves. */
constexpr size_t BLOCK_BYTES = 4 * MIB;
constexpr size_t LEAST_BLOCK_BYTES = 256 * KIB;
constexpr size_t BLOCKS_PER_WORKER = 4;
/* Shorter records, or longer keys, than a desk has room for make several runs of a block. Many workers get
 * smaller desks and buffers, as they share the cache. */
constexpr size_t FEW_WORKERS = 4;
constexpr size_t BLOCK_BYTES_PER_ROW_FOR_FEW = 40;
constexpr size_t BLOCK_BYTES_PER_ROW_FOR_MANY = 64;
/* A slice uses the desk that a block was sorted on. */
constexpr size_t BLOCK_BYTES_PER_SLICE_ROW = 72;
constexpr size_t MOST_SLICE_ROWS = 32768;
constexpr size_t SMALL_INPUT_BYTES = 512 * KIB;
/* From this size on, clearing two huge pages costs no more than the small pages that the job would touch. */
constexpr size_t LEAST_HUGE_INPUT_BYTES = 160 * KIB;

/* The part of the memory that workers get before their blocks shrink, and then before they get fewer. */
constexpr size_t WORKER_PERCENT = 40;
/* Memory is ample while they take no more than this part of that. */
constexpr size_t AMPLE_MEMORY_DIVISOR = 8;
/* The stack that a worker touches, and its small objects. */
constexpr size_t THREAD_BYTES = 192 * KIB;
constexpr size_t LEAST_POOL_BYTES = 4 * MIB;
/* The part of the pool that all sieves may grow to. */
constexpr size_t SIEVE_DIVISOR = 4;

/* A bin, with the kernel's memory for its rows, should stay in a core's own cache. */
constexpr size_t BIN_BYTES = 384 * KIB;
/* An input with more for each bin is sorted when it is spilled. */
constexpr size_t MOST_SPILLED_BIN_BYTES = 2 * MIB;
/* For the bins of spills, which are chosen before any row is seen. Both are generous. */
constexpr size_t SPILLS_PER_CAPACITY = 3;
constexpr size_t CACHED_BYTES_PER_INPUT_BYTE = 4;
constexpr size_t LEAST_PIECE_ROWS = 10;
constexpr size_t LEAST_BINNED_BLOCKS = 4;
constexpr size_t FORCED_BINS = 8;
/* What bins are sized for, if nothing tells the input's size. */
constexpr size_t UNKNOWN_INPUT_BYTES = GIB;

/* With fewer rows of each run in a slice, the time goes to changing runs. */
constexpr size_t SLICE_ROWS_PER_RUN = 16;
constexpr size_t LEAST_MOST_RUNS = 64;
constexpr size_t SHORT_RUN_ROWS = 32768;
constexpr size_t MOST_SHORT_RUNS = 128;
constexpr size_t LEAST_COMBINED_RUNS = 32;
constexpr size_t LEAST_WAITING_DISK_RUNS = 256;
constexpr size_t MOST_COMPACTION_BYTES = 2 * GIB;

constexpr size_t LEAST_SEGMENT_BYTES = 16 * KIB;
constexpr size_t MOST_SEGMENT_BYTES = 128 * KIB;
/* The part of the memory that the last merge's segments aim at. */
constexpr size_t SEGMENTS_DIVISOR = 12;

/* A fence on disk, with a key of ordinary length; and the parts of the pool that such fences aim at and may
 * reach. */
constexpr size_t DISK_FENCE_BYTES = sizeof(fence) + 32;
constexpr size_t PLANNED_FENCE_DIVISOR = 200;
constexpr size_t MOST_FENCE_DIVISOR = 16;

/* Each track that is read at once keeps runs that cannot be merged with the others' yet. */
constexpr size_t MEMORY_BYTES_PER_TRACK = 48 * MIB;
/* Tracks whose last blocks are still being read do not hold up the next. */
constexpr size_t SPARE_TRACKS = 2;
/* Enough for zstd --long. A later member may need more than the first, so a decoder gets this if it can be
 * spared. */
constexpr size_t ROOMY_DECODER_BYTES = 129 * MIB;
/* For an input too small to have been looked at, which turns out to be compressed. */
constexpr size_t UNPLANNED_DECODER_BYTES = 9 * MIB;

/* Of the store's capacity, so that two wide blocks fit with a little to spare. */
constexpr size_t MOST_WIDE_PERCENT = 44;
/* A wide block is as large as so many ordinary ones, if it may be. */
constexpr size_t LEAST_WIDE_BLOCKS = 4;
/* No wide block stays in memory, so the input must be so many times the store's capacity. */
constexpr size_t LEAST_WIDE_CAPACITIES = 4;

constexpr size_t CHECKPOINT_BATCHES = 8;
constexpr size_t MOST_CHECKPOINT_BYTES_PER_WORKER = GIB;

/* Then a merge takes few runs, in small segments, or it would hold all of them whole and read each many
 * times. */
static bool has_short_runs(const sizing_request *request)
{
    return request->run_rows && request->run_rows < SHORT_RUN_ROWS;
}

/* A slice takes at most two segments of a run on disk, and each worker holds those. So the fewer such runs
 * there will be, the larger segments may be. */
static size_t segment_bytes_for(const sizing_request *request, size_t block_bytes)
{
    uint64_t disk_runs = size_min(request->input_bytes / (request->memory_bytes / 4), UINT32_MAX) + 2;
    size_t affordable_bytes = request->memory_bytes / SEGMENTS_DIVISOR / (2 * request->threads * disk_runs);
    size_t wanted_bytes = has_short_runs(request) ? 0 : size_max(affordable_bytes, block_bytes / 32);
    size_t bytes = MOST_SEGMENT_BYTES;
    while (bytes > size_max(wanted_bytes, LEAST_SEGMENT_BYTES))
        bytes /= 2;
    return bytes;
}

static sizing size_for_block(const sizing_request *request, size_t block_bytes)
{
    bool are_few = request->threads <= FEW_WORKERS;
    size_t rows = block_bytes / (are_few ? BLOCK_BYTES_PER_ROW_FOR_FEW : BLOCK_BYTES_PER_ROW_FOR_MANY),
           slice_rows = size_min(block_bytes / BLOCK_BYTES_PER_SLICE_ROW, MOST_SLICE_ROWS);
    sizing self = {
        .partition = {.block_bytes = block_bytes,
                      .run_rows = request->run_rows ? size_min(request->run_rows, rows) : rows,
                      .key_bytes = are_few ? block_bytes / 4 * 5 : block_bytes / 2,
                      .key_limit_bytes = size_min(request->memory_bytes / 4, 2 * GIB - MIB)},
        .merge = {.slice_bytes = MIB,
                  .slice_rows = slice_rows,
                  .most_runs = size_max(slice_rows / SLICE_ROWS_PER_RUN, LEAST_MOST_RUNS),
                  .least_task_bytes = 512 * KIB,
                  .most_task_bytes = 256 * MIB,
                  .tasks_per_worker = 48,
                  .fences_per_task = 12,
                  .expands_rows = request->packs || request->clips,
                  .write_bytes = size_clamp(block_bytes / 2, 128 * KIB, are_few ? 2 * MIB : MIB),
                  .least_hold_bytes = 4 * MIB,
                  .hold_bytes_per_memory_run = 64 * KIB,
                  .hold_bytes_per_disk_run = 2 * MIB},
        .key_cache_bytes = request->collates ? 4 * block_bytes : 0,
        .segment_bytes = segment_bytes_for(request, block_bytes),
        .memory_fence_bytes = 4 * KIB,
        .split_look_bytes = MIB,
        .least_shared_input_bytes = request->forced_block_bytes ? 0 : 4 * KIB,
        .round_bytes = block_bytes / 2,
    };
    self.merge.room_bytes = outlet_room_bytes(self.merge.write_bytes);
    size_t sorting_bytes = partition_desk_bytes(&self.partition),
           merging_bytes = merger_desk_bytes(&self.merge);
    self.desk_bytes = size_max(sorting_bytes, merging_bytes);
    self.worker_bytes =
        THREAD_BYTES + self.desk_bytes + (request->pauses ? merging_bytes : 0) + partition_worker_bytes() +
        self.key_cache_bytes + (request->decoder_bytes ? source_reader_bytes(block_bytes) : 0) +
        run_writer_bytes(self.segment_bytes, self.merge.write_bytes) + 2 * self.segment_bytes +
        outlet_bytes(self.merge.write_bytes, request->output_compression, request->output_encoding) -
        self.merge.room_bytes;
    return self;
}

/* One huge page is quicker to touch than many small ones. */
static void round_desk_up(sizing *self, uint64_t workers_bytes)
{
    size_t added_bytes = -(self->desk_bytes + SLACK_BYTES) % HUGE_PAGE_BYTES;
    if (self->huge_pages && added_bytes <= HUGE_PAGE_BYTES / 2 &&
        self->workers * (self->worker_bytes + added_bytes) <= workers_bytes / AMPLE_MEMORY_DIVISOR) {
        self->desk_bytes += added_bytes;
        self->worker_bytes += added_bytes;
    }
}

static size_t wanted_block_bytes(const sizing_request *request)
{
    size_t bytes = BLOCK_BYTES;
    while (bytes > LEAST_BLOCK_BYTES &&
           request->input_bytes / bytes < BLOCKS_PER_WORKER * size_min(request->threads, 16))
        bytes /= 2;
    return bytes;
}

static feed_sizes size_feed(const sizing_request *request)
{
    size_t allowance_bytes = request->memory_bytes / 4;
    size_t tracks = size_min(size_min(request->most_tracks, request->threads),
                             request->memory_bytes / MEMORY_BYTES_PER_TRACK);
    tracks = size_max(size_min(tracks, allowance_bytes / size_max(request->decoder_bytes, 1)), 1);
    size_t roomy_bytes = size_min(ROOMY_DECODER_BYTES, allowance_bytes / (tracks > 1 ? 2 * tracks : 1));
    return (feed_sizes){.held_bytes = request->held_bytes,
                        .most_read_tracks = tracks,
                        .most_open_tracks = tracks + SPARE_TRACKS,
                        .decoder_bytes = request->decoder_bytes
                                             ? size_max(request->decoder_bytes, roomy_bytes)
                                             : UNPLANNED_DECODER_BYTES};
}

static void size_sieves(sizing *self, const sizing_request *request)
{
    size_t bytes = request->sieves ? self->pool_bytes / SIEVE_DIVISOR : 0;
    bool shares = request->shares_keys && request->input_bytes != SOURCE_SIZE_UNKNOWN &&
                  self->workers > FEW_WORKERS &&
                  (request->forced_block_bytes || request->input_bytes >= self->workers * BLOCK_BYTES);
    self->partition.roll_bytes = shares ? bytes / 4 * 3 : 0;
    self->partition.sieve_bytes = (bytes - self->partition.roll_bytes) / self->workers;
}

static void size_pool(sizing *self, const sizing_request *request)
{
    uint64_t held_bytes = size_min(self->pool_bytes, request->input_bytes);
    /* Each track has a region partly filled. */
    size_t regions = size_max(64, 16 * self->feeding.most_read_tracks);
    self->region_bytes = self->huge_pages ? size_clamp(held_bytes / regions, HUGE_PAGE_BYTES, 32 * MIB) /
                                                HUGE_PAGE_BYTES * HUGE_PAGE_BYTES
                                          : MIB;
    if (self->pool_bytes < 16 * HUGE_PAGE_BYTES)
        self->region_bytes = 512 * KIB;
    uint64_t most_fences = self->pool_bytes / PLANNED_FENCE_DIVISOR / DISK_FENCE_BYTES;
    self->disk_fence_bytes =
        size_max(self->segment_bytes / 2,
                 request->input_bytes == SOURCE_SIZE_UNKNOWN ? 0 : request->input_bytes / most_fences);
}

static void size_store(sizing *self, const sizing_request *request)
{
    size_t block_bytes = self->partition.block_bytes, most_runs = self->merge.most_runs;
    /* A block that finds no room all the same goes to disk by itself. */
    size_t in_flight_bytes =
        self->workers * (block_bytes / 2 * 3) + self->feeding.most_read_tracks * self->region_bytes;
    size_t capacity_bytes = self->pool_bytes - size_min(in_flight_bytes, self->pool_bytes / 2);
    uint64_t held_runs = size_min(request->input_bytes, capacity_bytes) / block_bytes;
    self->store = (store_sizes){
        .capacity_bytes = capacity_bytes,
        .compaction_bytes = size_min(MOST_COMPACTION_BYTES, capacity_bytes / 3),
        .combined_runs = size_min(size_max(held_runs / size_max(most_runs / 4, 1), LEAST_COMBINED_RUNS),
                                  size_max(most_runs / 2, 2)),
        /* Half of the workers in one pass are quicker than all of them in two. */
        .most_disk_runs = size_clamp(
            capacity_bytes / 2 / size_divide_up(self->workers, 2) / (2 * self->segment_bytes), 2, most_runs),
        .most_waiting_disk_runs = size_max(LEAST_WAITING_DISK_RUNS, 2 * most_runs),
        .most_fence_bytes = self->pool_bytes / MOST_FENCE_DIVISOR,
        .checkpoint_bytes =
            size_min(size_max(request->input_bytes / CHECKPOINT_BATCHES, self->workers * block_bytes),
                     self->workers * MOST_CHECKPOINT_BYTES_PER_WORKER),
    };
    self->least_split_bytes = most_runs / 2 * block_bytes;
}

/* Each wide block becomes a run on disk, and those must not be too many for one merge. 0 means none. */
static size_t wide_block_bytes(const sizing *self, const sizing_request *request)
{
    const store_sizes *store = &self->store;
    uint64_t least_bytes = request->input_bytes / store->most_disk_runs;
    size_t most_bytes = store->capacity_bytes / 100 * MOST_WIDE_PERCENT;
    if (!request->widens || least_bytes > most_bytes ||
        request->input_bytes / LEAST_WIDE_CAPACITIES < store->capacity_bytes)
        return 0;
    return size_min(size_max(4 * least_bytes, LEAST_WIDE_BLOCKS * BLOCK_BYTES), most_bytes);
}

/* The first merge of blocks is a spill, a combination, or else the last merge. */
static void size_bins(sizing *self, const sizing_request *request)
{
    size_t block_bytes = self->partition.block_bytes, capacity_bytes = self->store.capacity_bytes;
    uint64_t bytes = request->input_bytes == SOURCE_SIZE_UNKNOWN ? UNKNOWN_INPUT_BYTES : request->input_bytes;
    self->store.spills_bins = request->bins && !request->prunes && !request->packs;
    size_t most_bins = binning_most_bins(self->partition.run_rows), spilled_bins = 0;
    if (bytes > capacity_bytes && self->store.spills_bins && bytes <= most_bins * MOST_SPILLED_BIN_BYTES) {
        size_t most_fences =
            self->store.most_fence_bytes / sizeof(fence) / (SPILLS_PER_CAPACITY * bytes / capacity_bytes);
        spilled_bins = bit_floor(
            size_min(size_min(most_fences, most_bins), CACHED_BYTES_PER_INPUT_BYTE * bytes / BIN_BYTES));
    }
    if (bytes > capacity_bytes)
        bytes = capacity_bytes / 2;
    if (bytes / block_bytes > self->merge.most_runs && !request->forced_block_bytes)
        bytes = self->store.combined_runs * block_bytes;
    self->binning = (bin_sizes){
        .merged_bytes = request->bins && bytes >= LEAST_BINNED_BLOCKS * block_bytes ? bytes : 0,
        .slice_bytes = BIN_BYTES,
        .most_bins = most_bins,
        .spilled_bins = request->forced_block_bytes ? 0 : spilled_bins,
        .most_bin_rows = request->forced_block_bytes ? MOST_SLICE_ROWS : self->merge.slice_rows / 4 * 3,
        .least_piece_rows = request->forced_block_bytes ? 1 : LEAST_PIECE_ROWS,
        .most_piece_bytes = self->segment_bytes,
        .may_clip = request->clips};
    if (request->forced_block_bytes)
        self->binning.most_bins = FORCED_BINS;
}

/* Tests shrink every unit of work, so that small inputs take the paths of large ones. */
static void force_block(sizing *self, const sizing_request *request)
{
    size_t bytes = request->forced_block_bytes;
    constexpr size_t CHECKPOINT_BLOCKS = 64;
    merge_sizes *merge = &self->merge;
    self->is_small = false;
    self->store.has_tiny_units = true;
    self->partition.block_bytes = size_min(bytes, self->partition.block_bytes);
    self->partition.key_bytes = size_min(bytes + 64, self->partition.key_bytes);
    self->partition.sieve_bytes = size_min(4 * (bytes + KIB), self->partition.sieve_bytes);
    merge->slice_bytes = merge->least_task_bytes = self->split_look_bytes = bytes;
    merge->slice_rows = size_clamp(bytes / 16, 2, merge->slice_rows);
    merge->most_runs = size_min(merge->most_runs, LEAST_MOST_RUNS);
    merge->write_bytes = size_clamp(2 * bytes, 16, merge->write_bytes);
    self->segment_bytes = self->disk_fence_bytes = size_clamp(bytes, 32, self->segment_bytes);
    self->memory_fence_bytes = size_clamp(bytes / 4, 1, self->memory_fence_bytes);
    self->round_bytes = self->partition.block_bytes / 2 + 1;
    self->least_split_bytes = 8 * bytes;
    self->feeding.wide_bytes = request->widens ? LEAST_WIDE_BLOCKS * self->partition.block_bytes : 0;
    self->store.combined_runs = size_min(self->store.combined_runs, LEAST_COMBINED_RUNS / 2);
    self->store.most_waiting_disk_runs = LEAST_WAITING_DISK_RUNS;
    self->store.checkpoint_bytes =
        size_clamp(request->input_bytes / CHECKPOINT_BATCHES, bytes, CHECKPOINT_BLOCKS * bytes);
}

sizing sizing_make(const sizing_request *request)
{
    feed_sizes feeding = size_feed(request);
    size_t sample_bytes = size_min(request->memory_bytes / 128, 256 * MIB);
    uint64_t taken_bytes = request->taken_bytes + sample_bytes +
                           (request->decoder_bytes ? feeding.most_read_tracks * feeding.decoder_bytes : 0);
    uint64_t usable_bytes = request->memory_bytes - size_min(request->memory_bytes, taken_bytes);
    uint64_t workers_bytes = usable_bytes / 100 * WORKER_PERCENT;
    sizing self = size_for_block(request, wanted_block_bytes(request));
    while (self.partition.block_bytes > LEAST_BLOCK_BYTES &&
           request->threads * self.worker_bytes > workers_bytes)
        self = size_for_block(request, self.partition.block_bytes / 2);

    self.workers = size_clamp(workers_bytes / self.worker_bytes, 1, request->threads);
    self.is_small = request->input_bytes <= SMALL_INPUT_BYTES;
    self.huge_pages = request->input_bytes >= LEAST_HUGE_INPUT_BYTES;
    if (self.is_small)
        self.merge.least_task_bytes = self.merge.most_task_bytes;
    round_desk_up(&self, workers_bytes);
    self.feeding = feeding;
    self.merge.sample_limit_bytes = sample_bytes;
    if (has_short_runs(request))
        self.merge.most_runs = size_min(self.merge.most_runs, MOST_SHORT_RUNS);
    if (request->most_merged_runs)
        self.merge.most_runs = size_min(self.merge.most_runs, request->most_merged_runs);
    self.pool_bytes =
        size_max(usable_bytes - size_min(usable_bytes, self.workers * self.worker_bytes), LEAST_POOL_BYTES);
    size_sieves(&self, request);
    size_pool(&self, request);
    size_store(&self, request);
    self.feeding.wide_bytes = wide_block_bytes(&self, request);
    if (request->forced_block_bytes)
        force_block(&self, request);
    /* A block's runs wait together for the blocks before it, so short runs need short blocks. */
    if (request->run_rows)
        self.partition.block_bytes =
            size_min(self.partition.block_bytes, size_round_up(request->run_rows * KIB, 4 * KIB));
    self.feeding.block_bytes = self.partition.block_bytes;

    size_bins(&self, request);
    return self;
}
