/* A run file, as a checkpoint keeps it. The input describes segments, which get valid checksums so that the
 * checks behind those are reached. A run that is accepted must be readable to its end, and from any cut. */
#include "fuzz.h"
#include "run/cursor.h"
#include "run/recover.h"
#include "run/segment.h"

static run_context context = {.segment_bytes = 128, .disk_fence_bytes = 64};
static team *workers;
static error err;

static void close_context(void)
{
    scratch_destroy(context.temp);
    pool_destroy(context.memory);
    team_destroy(workers);
}

static void open_context(void)
{
    static const int NODE = 0;
    static tally counts;
    context.counts = &counts;
    REQUIRE(team_create(&(team_options){.workers = 1, .sharers = 1}, &workers, &err) == STATUS_OK);
    pool_options memory = {.workers = workers, .limit_bytes = MIB, .region_bytes = 64 * KIB};
    scratch_options temp = {.workers = 1, .worker_nodes = &NODE, .most_files = 4};
    REQUIRE(pool_create(&memory, &context.memory, &err) == STATUS_OK);
    REQUIRE(scratch_create(&temp, &context.temp, &err) == STATUS_OK && atexit(close_context) == 0);
}

/* Three bytes give the size, the codec and padding, and how much longer the plain bytes are. */
static void append_segment(span *input, buffer *file)
{
    size_t stored_bytes = take_choice(input, 256), form = take_choice(input, 256);
    size_t growth_bytes = take_choice(input, 256);
    span stored = {input->data, size_min(stored_bytes, input->bytes)};
    *input = (span){input->data + stored.bytes, input->bytes - stored.bytes};
    segment_header header = {.stored_bytes = (uint32_t)stored.bytes,
                             .plain_bytes = (uint32_t)(stored.bytes + growth_bytes),
                             .padding_bytes = (uint16_t)(form / 8 % 4),
                             .codec = (uint16_t)(form % 8)};
    header.checksum = segment_checksum(&header, &stored, 1);
    buffer_append(file, &header, sizeof header);
    buffer_append(file, stored.data, stored.bytes);
    buffer_append(file, "\0\0\0", header.padding_bytes);
}

static void read_back(const run *recovered)
{
    uint8_t *buffers = malloc(cursor_buffer_bytes(recovered) + 1);
    uint8_t *key = copy_with_slack(span_of_text("m"), 0);
    segment_decoder decoder = {};
    cursor reading;
    run_position position;
    size_t fence_index;
    cursor_open(&reading, recovered, buffers, &decoder);
    fence_search search = {recovered, {{key, 1}, 1}, 0, run_fence_count(recovered)};
    fence_search_all(&search, 1, false);
    REQUIRE(cursor_seek(&reading, &search, &position, &fence_index, &err) == STATUS_OK);
    for (; position.rows < recovered->size.rows; position.rows++) {
        REQUIRE(cursor_fill(&reading, &err) == STATUS_OK);
        row next;
        reading.now.at = entry_read(context.layout, reading.now.at, &next);
        REQUIRE(next.key + next.key_bytes <= reading.now.end && reading.now.at <= reading.now.end);
        position.record_bytes += next.record_bytes;
    }
    REQUIRE(position.record_bytes == recovered->size.record_bytes);

    segment_decoder_free(&decoder);
    free(key);
    free(buffers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    if (!context.temp)
        open_context();
    span input = {data, bytes};
    size_t form = take_choice(&input, 4);
    context.layout = (entry_layout){.overlap_mask = form == 1 ? UINT32_MAX : 0, .has_note = form == 2};
    buffer file = {};
    if (form == 3)
        buffer_append(&file, input.data, input.bytes);
    while (form != 3 && input.bytes)
        append_segment(&input, &file);

    span whole = buffer_span(&file);
    scratch_extent extent;
    run *recovered;
    if (whole.bytes) {
        REQUIRE(scratch_append(context.temp, 0, &whole, 1, &extent, &err) == STATUS_OK);
        if (run_recover(&context, &extent, 1, &recovered, &err) == STATUS_OK) {
            read_back(recovered);
            run_destroy(recovered);
        }
    }
    buffer_free(&file);
    return 0;
}
