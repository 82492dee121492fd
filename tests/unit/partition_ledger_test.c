/* Reports come in any order, and must be entered as if one worker had read the tracks in turn. */
#include "partition/ledger.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr size_t TRACKS = 3;
constexpr uint64_t BLOCK_LINES = 10;

static error err;
static tally counts;
static stop_latch stop;
static run_queue queue;
static ledger *entries;

static void open_ledger(order_check check)
{
    queue = EMPTY_RUN_QUEUE;
    ledger_options options = {.track_count = TRACKS,
                              .workers = 4,
                              .check = check,
                              .runs = &queue,
                              .counts = &counts,
                              .stop = &stop};
    assert_int_equal(ledger_create(&options, &entries, &err), STATUS_OK);
}

/* The runs are the tests' own, so they only leave the queue. */
static int close_ledger(void **)
{
    ledger_destroy(entries);
    if (run_queue_count(&queue))
        run_queue_replace(&queue, 0, run_queue_count(&queue), nullptr);
    run_queue_free(&queue);
    return 0;
}

static block_report report_of(uint64_t number, size_t track)
{
    return (block_report){.place = {.number = number, .track = track, .input = track}, .lines = BLOCK_LINES};
}

static void submit_run(uint64_t number, size_t track, run *made)
{
    block_report report = report_of(number, track);
    *made = (run){.size.rows = report.records = BLOCK_LINES};
    assert_int_equal(run_list_add(&report.runs, made, &err), STATUS_OK);
    assert_int_equal(ledger_submit(entries, &report, &err), STATUS_OK);
}

static status submit_end(uint64_t number, size_t track)
{
    block_report report = report_of(number, track);
    report.place.ends_track = true;
    report.lines = 0;
    return ledger_submit(entries, &report, &err);
}

static status submit_fault(uint64_t number, size_t track, const char *message)
{
    block_report report = report_of(number, track);
    error fault;
    error_word(&fault, STATUS_BAD_RECORD, "%s", message);
    assert_int_equal(block_report_fault(&report, &fault, 3, &err), STATUS_OK);
    return ledger_submit(entries, &report, &err);
}

static status submit_keys(uint64_t number, size_t track, const char *first, const char *last)
{
    block_report report = report_of(number, track);
    report.order.has_keys = true;
    buffer_append_text(&report.order.first_key, first);
    buffer_append_text(&report.order.last_key, last);
    return ledger_submit(entries, &report, &err);
}

static const char *expect_fault(size_t input, uint64_t lines_before)
{
    size_t faulty = 0;
    uint64_t lines[TRACKS] = {};
    const error *fault = ledger_fault(entries, &faulty);
    assert_non_null(fault);
    ledger_add_lines(entries, lines);
    assert_int_equal(faulty, input);
    assert_int_equal(lines[input], lines_before);
    return fault->message;
}

static void runs_stand_in_input_order_and_adjoin_only_across_ended_tracks(void **)
{
    static run runs[4];
    open_ledger(CHECK_NONE);
    submit_run(3, 0, &runs[1]);
    submit_run(2, 2, &runs[3]);
    submit_run(1, 2, &runs[2]);
    assert_int_equal(run_queue_count(&queue), 0);
    submit_run(0, 0, &runs[0]);
    assert_int_equal(run_queue_count(&queue), COUNT_OF(runs));
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_ptr_equal(run_queue_runs(&queue)[i], &runs[i]);
    assert_int_equal(counts.records_in, COUNT_OF(runs) * BLOCK_LINES);

    assert_true(run_queue_adjoins(&queue, 1) && run_queue_adjoins(&queue, 3));
    for (size_t track = 0; track < 2; track++) {
        assert_false(run_queue_adjoins(&queue, 2));
        assert_int_equal(submit_end(4 + track, track), STATUS_OK);
    }
    assert_true(run_queue_adjoins(&queue, 2));
}

static void a_fault_counts_only_once_the_tracks_before_it_have_ended(void **)
{
    static run good;
    open_ledger(CHECK_NONE);
    assert_int_equal(submit_fault(0, 2, "third"), STATUS_OK);
    submit_run(1, 1, &good);
    assert_int_equal(submit_fault(3, 1, "later"), STATUS_OK);
    assert_int_equal(submit_fault(2, 1, "first"), STATUS_OK);
    assert_null(ledger_fault(entries, &(size_t){}));
    assert_int_equal(submit_end(4, 0), STATUS_STOPPED);
    assert_string_equal(expect_fault(1, BLOCK_LINES + 3), "first");
}

static void a_merge_checks_order_between_blocks_but_not_between_inputs(void **)
{
    open_ledger(CHECK_EACH_INPUT);
    assert_int_equal(submit_keys(0, 0, "m", "z"), STATUS_OK);
    assert_int_equal(submit_end(1, 0), STATUS_OK);
    assert_int_equal(submit_keys(2, 1, "a", "c"), STATUS_OK);
    assert_int_equal(submit_keys(3, 1, "c", "e"), STATUS_OK);
    assert_int_equal(submit_keys(4, 1, "d", "f"), STATUS_STOPPED);
    assert_non_null(strstr(expect_fault(1, 2 * BLOCK_LINES), "out of order"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(runs_stand_in_input_order_and_adjoin_only_across_ended_tracks,
                                  close_ledger),
        cmocka_unit_test_teardown(a_fault_counts_only_once_the_tracks_before_it_have_ended, close_ledger),
        cmocka_unit_test_teardown(a_merge_checks_order_between_blocks_but_not_between_inputs, close_ledger),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
