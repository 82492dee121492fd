/* The reader of one piece of a run on disk frees nothing that the reader of another needs. */
#include "merge/cut.h"
#include "run/writer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

constexpr size_t ROWS = 64;
constexpr size_t PIECE_ROWS = 16;
constexpr size_t RECORD_BYTES = 6000;
constexpr size_t SEGMENT_BYTES = 16 * KIB;

static uint8_t records[ROWS][RECORD_BYTES + SLACK_BYTES];
static row rows[ROWS];
static error err;

/* Keys differ only in their last byte. */
static run *write_run(const run_context *context, uint32_t key_bytes)
{
    for (size_t i = 0; i < ROWS; i++) {
        memset(records[i], 'x', RECORD_BYTES);
        records[i][key_bytes - 1] = (uint8_t)i;
        rows[i] = (row){records[i], records[i], key_bytes, RECORD_BYTES};
    }
    run_writer *writer = nullptr;
    run *written = nullptr;
    assert_int_equal(run_writer_create(context, 0, 0, &writer, &err), STATUS_OK);
    assert_int_equal(run_writer_add(writer, rows, ROWS, (run_place){.medium = MEDIUM_DISK}, &err), STATUS_OK);
    assert_int_equal(run_writer_finish(writer, &written, &err), STATUS_OK);
    run_writer_destroy(writer);
    return written;
}

static merge_cut cut_before(size_t index)
{
    return index == ROWS ? (merge_cut){.kind = CUT_END}
           : index       ? (merge_cut){.kind = CUT_KEY, .key = row_key(&rows[index])}
                         : (merge_cut){.kind = CUT_START};
}

/* Returns how many fences it freed. */
static size_t consume_piece(cursor *reading, size_t first_row)
{
    merge_cut first = cut_before(first_row), end = cut_before(first_row + PIECE_ROWS);
    run_piece piece;
    assert_int_equal(merge_seek_pieces(&reading, 1, 0, &first, &end, &piece, &err), STATUS_OK);
    assert_int_equal(piece.first.rows, first_row);
    assert_int_equal(piece.end.rows, first_row + PIECE_ROWS);
    for (size_t i = first_row; i < piece.end.rows; i++) {
        row next;
        const uint8_t *after;
        assert_int_equal(cursor_fill(reading, &err), STATUS_OK);
        assert_int_equal(cursor_read_row(reading, &next, &after, &err), STATUS_OK);
        assert_memory_equal(next.record, records[i], RECORD_BYTES);
        reading->now.at = after;
    }
    run_release(reading->source, piece.own_fence, piece.end_fence);
    return piece.end_fence - size_min(piece.own_fence, piece.end_fence);
}

static size_t consume_run(uint32_t key_bytes, bool goes_backwards)
{
    tally counts = {};
    team *workers = nullptr;
    run_context context = {.path = VECTOR_PORTABLE,
                           .counts = &counts,
                           .segment_bytes = SEGMENT_BYTES,
                           .write_bytes = 8 * SEGMENT_BYTES};
    assert_int_equal(team_create(&(team_options){.workers = 1, .sharers = 1}, &workers, &err), STATUS_OK);
    assert_int_equal(
        pool_create(&(pool_options){.workers = workers, .limit_bytes = MIB}, &context.memory, &err),
        STATUS_OK);
    assert_int_equal(scratch_create(&(scratch_options){.workers = 1, .most_files = 4}, &context.temp, &err),
                     STATUS_OK);
    run *source = write_run(&context, key_bytes);
    uint8_t *buffers = malloc(cursor_buffer_bytes(source));
    segment_decoder decoder = {};
    cursor reading;
    cursor_open(&reading, source, buffers, &decoder);
    size_t freed = 0;
    for (size_t done = 0; done < ROWS; done += PIECE_ROWS)
        freed += consume_piece(&reading, goes_backwards ? ROWS - PIECE_ROWS - done : done);
    segment_decoder_free(&decoder);
    free(buffers);
    run_destroy(source);
    scratch_destroy(context.temp);
    pool_destroy(context.memory);
    team_destroy(workers);
    return freed;
}

static void short_keys_let_most_be_freed(void **)
{
    assert_in_range(consume_run(8, false), ROWS / 4, ROWS / 2);
    assert_in_range(consume_run(8, true), ROWS / 4, ROWS / 2);
}

/* Each seek then reads from the run's start. */
static void keys_that_fences_cannot_tell_apart_stay_readable(void **)
{
    consume_run(2 * FENCE_KEY_BYTES, false);
    consume_run(2 * FENCE_KEY_BYTES, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_keys_let_most_be_freed),
        cmocka_unit_test(keys_that_fences_cannot_tell_apart_stay_readable),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
