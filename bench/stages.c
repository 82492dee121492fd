/* The stages of the pipeline, each alone on one thread and one block, on the path that NUMASORT_VECTOR names.
 */
#include "bench/table.h"
#include "engine/store/sizing.h"
#include "format/format.h"
#include "key/key.h"
#include "merge/merge.h"
#include "run/sort.h"

#include <stdio.h>
#include <stdlib.h>

constexpr size_t BLOCK_BYTES = 4 * MIB;

constexpr size_t BATCH_ROWS = 256;
constexpr size_t KEY_ROOM_BYTES = 64;

static const char *const KEYS[] = {"id num", "name text", "name nocase", "day date", "amount num desc"};

/* A block that has been through every stage up to the sort, so that a case can repeat any one of them. */
typedef struct bench_block {
    error err;
    vector_path path;
    buffer text;
    span records;
    size_t count;
    key_list *keys;
    format *table;
    scanner *scan;
    key_encoder *encoder;
    span *cells;
    uint8_t *key_room, *sort_room;
    sorter kernel;
} bench_block;

static void check(const bench_block *self, status result)
{
    if (result != STATUS_OK)
        bench_fail(self->err.message);
}

static void block_scan(bench_block *self)
{
    scanner_start(self->scan, self->records);
    for (size_t done = 0, got = 1; got; done += got)
        check(self, scanner_next(self->scan, self->kernel.rows + done, self->cells + done, BATCH_ROWS, &got,
                                 &self->err));
}

static void block_encode(bench_block *self)
{
    key_batch batch = {.rows = self->kernel.rows,
                       .cells = self->cells,
                       .cell_stride = 1,
                       .count = self->count,
                       .room = self->key_room,
                       .room_end = self->key_room + self->count * KEY_ROOM_BYTES};
    check(self, key_encode(self->encoder, &batch, &self->err));
    if (batch.done != self->count)
        bench_fail("the keys outgrew their room");
}

static void block_sort(bench_block *self)
{
    sorter_sort(&self->kernel, self->count);
}

static void block_open(bench_block *self, const char *by)
{
    *self = (bench_block){};
    error *err = &self->err;
    check(self, vector_choose(&self->path, err));
    self->count = table_make(&self->text, BLOCK_BYTES);
    size_t header_bytes = strcspn(buffer_text(&self->text), "\n") + 1, capacity = self->count + BATCH_ROWS;
    self->records = (span){self->text.data + header_bytes, self->text.bytes - header_bytes};
    self->cells = bench_need(calloc(capacity, sizeof *self->cells));
    self->key_room = bench_need(calloc(capacity, KEY_ROOM_BYTES));
    self->sort_room = bench_need(malloc(sorter_bytes(capacity)));
    self->kernel = sorter_at(self->sort_room, capacity, self->path);

    check(self, key_list_create(&self->keys, err));
    check(self, key_list_parse(self->keys, by, err));
    format_options options = {.kind = format_kind_named("csv"),
                              .path = self->path,
                              .fields = key_list_fields(self->keys),
                              .field_count = 1,
                              .delimiter = ',',
                              .record_limit_bytes = MIB};
    source *head;
    format_input input;
    check(self, format_create(&options, &self->table, err));
    check(self, source_open_memory("the block", buffer_span(&self->text), &head, err));
    check(self, format_open(self->table, 0, "the block", head, &input, err));
    source_destroy(input.source);
    check(self, scanner_create(self->table, &self->scan, err));
    block_scan(self);

    key_votes *votes;
    check(self, key_votes_create(self->keys, false, &votes, err));
    for (size_t i = 0; i < self->count && key_votes_want_more(votes); i++)
        key_votes_add(votes, &self->cells[i]);
    check(self, key_votes_settle(votes, false, err));
    key_votes_destroy(votes);
    check(self, key_encoder_create(self->keys, &(key_style){.path = self->path}, &self->encoder, err));
    block_encode(self);
}

static void block_close(bench_block *self, bench *timer)
{
    bench_set_work(timer, self->count, self->records.bytes);
    key_encoder_destroy(self->encoder);
    scanner_destroy(self->scan);
    format_destroy(self->table);
    key_list_destroy(self->keys);
    buffer_free(&self->text);
    free(self->cells);
    free(self->key_room);
    free(self->sort_room);
}

static const struct {
    const char *name;
    void (*repeat)(bench_block *self);
} STAGES[] = {{"scan", block_scan}, {"encode", block_encode}, {"sort", block_sort}};

static void bench_stage(bench *timer, int variant)
{
    bench_block self;
    block_open(&self, KEYS[(size_t)variant % COUNT_OF(KEYS)]);
    while (bench_goes_on(timer))
        STAGES[(size_t)variant / COUNT_OF(KEYS)].repeat(&self);
    block_close(&self, timer);
}

/* Deals the sorted rows out in turn, so that every run spans all keys. */
static void block_deal(bench_block *self, run_writer *writer, size_t run_count, run_list *runs)
{
    const row *sorted = sorter_sort(&self->kernel, self->count);
    for (size_t first = 0; first < run_count; first++) {
        for (size_t i = first; i < self->count; i += run_count)
            check(self, run_writer_add(writer, &sorted[i], 1, (run_place){.medium = MEDIUM_MEMORY_ONLY},
                                       &self->err));
        run *made;
        check(self, run_writer_finish(writer, &made, &self->err));
        check(self, run_list_add(runs, made, &self->err));
    }
}

static status count_slice(void *merged, size_t worker, const merge_slice *slice, error *err)
{
    (void)worker, (void)err;
    *(size_t *)merged += slice->count;
    return STATUS_OK;
}

static void merge_once(bench_block *self, merger *merging, const run_list *runs)
{
    merge_range whole = {run_list_runs(runs), run_list_count(runs)};
    SCOPED_PASS pass = {};
    size_t merged = 0;
    check(self, merger_prepare(merging, &whole, (merge_demands){}, &pass, &self->err));
    check(self,
          merger_run(merging, &pass, (merge_sink){.context = &merged, .take = count_slice}, &self->err));

    if (merged != self->count)
        bench_fail("the merge lost rows");
}

static void bench_merge(bench *timer, int run_count)
{
    bench_block self;
    block_open(&self, KEYS[0]);
    tally counts = {};
    stop_latch stop = {};
    run_context context = {.path = self.path,
                           .counts = &counts,
                           .segment_bytes = 128 * KIB,
                           .write_bytes = MIB,
                           .memory_fence_bytes = 4 * KIB};
    team *workers;
    run_writer *writer;
    merger *merging;
    run_list runs = {};
    check(&self, team_create(&(team_options){.workers = 1, .sharers = 1}, &workers, &self.err));
    pool_options memory = {.workers = workers, .limit_bytes = GIB, .region_bytes = HUGE_PAGE_BYTES};
    check(&self, pool_create(&memory, &context.memory, &self.err));
    check(&self, run_writer_create(&context, 0, 0, &writer, &self.err));
    sizing sizes = sizing_make(&(sizing_request){.memory_bytes = GIB, .threads = 1, .input_bytes = GIB});
    workspace desk = {};
    merger_options options = {.context = &context,
                              .workers = workers,
                              .writers = &writer,
                              .desks = &desk,
                              .desk_bytes = sizes.desk_bytes,
                              .sizes = sizes.merge,
                              .stop = &stop};
    check(&self, merger_create(&options, &merging, &self.err));
    block_deal(&self, writer, (size_t)run_count, &runs);

    while (bench_goes_on(timer))
        merge_once(&self, merging, &runs);

    run_list_clear(&runs);
    merger_destroy(merging);
    pool_give_workspace(context.memory, &desk);
    run_writer_destroy(writer);
    pool_destroy(context.memory);
    team_destroy(workers);
    block_close(&self, timer);
}

void bench_add_stages(void)
{
    char name[64];
    for (size_t i = 0; i < COUNT_OF(STAGES) * COUNT_OF(KEYS); i++) {
        snprintf(name, sizeof name, "%s/%s", STAGES[i / COUNT_OF(KEYS)].name, KEYS[i % COUNT_OF(KEYS)]);
        bench_add(name, bench_stage, (int)i);
    }
    for (int runs = 2; runs <= 128; runs *= 8) {
        snprintf(name, sizeof name, "merge/%d runs", runs);
        bench_add(name, bench_merge, runs);
    }
}
