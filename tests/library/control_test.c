/* The library as a guest in a program: errors, cancelling, threads and their bindings. */
#include "tests/library/support.h"

#include <pthread.h>
#include <sched.h>

static void errors_have_a_status_and_a_message(void **)
{
    numasort_job *job = JOB("no-such-option", "1", "by", "n");
    expect_failure(job, numasort_run(job), NUMASORT_BAD_OPTION, "no-such-option");
    job = JOB("input", "missing.csv");
    expect_failure(job, numasort_run(job), NUMASORT_SYSTEM, "missing.csv");

    const void *record;
    size_t bytes;
    job = JOB("by", "n num");
    push_text(job, "n\n1\nseven\n");
    expect_failure(job, numasort_pull(job, &record, &bytes), NUMASORT_BAD_INPUT, "seven");
    job = JOB("memory", "plenty");
    push_text(job, "a\n");
    expect_failure(job, numasort_pull(job, &record, &bytes), NUMASORT_BAD_OPTION, "plenty");
}

static void calls_out_of_turn_are_refused(void **)
{
    const void *record;
    size_t bytes, count = 2;
    numasort_job *job = JOB("format", "lines");
    push_text(job, "a\nb\n");
    assert_int_equal(numasort_pull(job, &record, &bytes), NUMASORT_OK);
    expect_failure(job, push_text(job, "c\n"), NUMASORT_BAD_OPTION, "after the first pull");

    char letters[] = "ba";
    job = JOB("by", "@0:1");
    assert_int_equal(numasort_sort_array(job, letters, &count, 1), NUMASORT_OK);
    expect_failure(job, numasort_sort_array(job, letters, &count, 1), NUMASORT_BAD_OPTION, "already");
    job = JOB("by", "@1:u64le");
    expect_failure(job, numasort_sort_array(job, letters, &count, 1), NUMASORT_BAD_OPTION, "@1");
    job = JOB("by", "@0:1");
    expect_failure(job, numasort_sort_array(job, letters, &count, 0), NUMASORT_BAD_OPTION, "");
}

static void files_do_not_mix_with_arrays_or_pushing(void **)
{
    const void *record;
    size_t bytes, count = 2;
    char letters[] = "ba";
    numasort_job *job = JOB("by", "@0:1", "output", "unwritten.txt");
    expect_failure(job, numasort_sort_array(job, letters, &count, 1), NUMASORT_BAD_OPTION, "output");
    job = JOB("input", file_with("unread.txt", "a\n"));
    push_text(job, "b\n");
    expect_failure(job, numasort_pull(job, &record, &bytes), NUMASORT_BAD_OPTION, "input");
}

static void *sort_and_check(void *is_right)
{
    size_t count = MANY;
    item *items = items_create(count);
    numasort_job *job = numasort_create();
    numasort_set(job, "by", "@0:u64le");
    numasort_set(job, "threads", "2");
    numasort_set(job, "spill", "always");
    *(bool *)is_right = numasort_sort_array(job, items, &count, sizeof *items) == NUMASORT_OK &&
                        items_are_sorted(items, MANY);
    numasort_destroy(job);
    free(items);
    return nullptr;
}

static void two_jobs_run_at_once(void **)
{
    bool is_right[2] = {false, false};
    pthread_t other;
    assert_int_equal(pthread_create(&other, nullptr, sort_and_check, &is_right[0]), 0);
    sort_and_check(&is_right[1]);
    pthread_join(other, nullptr);
    assert_true(is_right[0] && is_right[1]);
}

static void the_callers_binding_comes_back(void **)
{
    /* Workers are bound only on a host with several nodes, so hwloc is told that this is one. */
    setenv("HWLOC_SYNTHETIC", "node:2 pu:1", 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    cpu_set_t before, after;
    bool is_right = false;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    sort_and_check(&is_right);
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    unsetenv("HWLOC_SYNTHETIC");
    unsetenv("HWLOC_THISSYSTEM");
    assert_true(is_right && CPU_EQUAL(&before, &after));
}

static int cancel_midway(void *job, const void *record, size_t bytes, numasort_key *key)
{
    item read;
    memcpy(&read, record, bytes);
    if (read.position == MANY / 2)
        numasort_cancel(job);
    numasort_key_add_integer(key, (int64_t)read.key, false);
    return 0;
}

static void cancelling_leaves_the_array_as_it_was(void **)
{
    size_t count = MANY;
    item *items = items_create(count), *original = items_create(count);
    numasort_job *job = JOB("threads", "2");
    numasort_set_key_function(job, cancel_midway, job);
    expect_failure(job, numasort_sort_array(job, items, &count, sizeof *items), NUMASORT_CANCELLED, "");
    assert_memory_equal(items, original, MANY * sizeof *items);
    free(items);
    free(original);
}

static void a_stream_can_be_left_at_any_point(void **)
{
    item *items = items_create(MANY);
    for (int round = 0; round < 4; round++) {
        const void *record = nullptr;
        size_t bytes;
        numasort_job *job = JOB("record-size", "16", "by", "@0:u64le", "threads", "2");
        assert_int_equal(numasort_push(job, items, MANY * sizeof *items), NUMASORT_OK);
        if (round & 1)
            assert_int_equal(numasort_pull(job, &record, &bytes), NUMASORT_OK);
        if (round & 2) {
            numasort_cancel(job);
            numasort_status result;
            while ((result = numasort_pull(job, &record, &bytes)) == NUMASORT_OK && record) {
            }
            assert_int_equal(result, NUMASORT_CANCELLED);
        }
        numasort_destroy(job);
    }
    free(items);
}

static bool keep_progress(void *last, const numasort_progress *now)
{
    *(numasort_progress *)last = *now;
    return true;
}

static void progress_ends_with_the_totals(void **)
{
    size_t count = MANY;
    item *items = items_create(count);
    numasort_progress last = {};
    numasort_job *job = JOB("by", "@0:u64le", "top", "10");
    numasort_on_progress(job, keep_progress, &last);
    assert_int_equal(numasort_sort_array(job, items, &count, sizeof *items), NUMASORT_OK);
    assert_true(last.phase == NUMASORT_DONE && last.fraction == 1);
    assert_int_equal(last.records_in, MANY);
    assert_int_equal(last.records_out, 10);
    numasort_destroy(job);
    free(items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_callers_binding_comes_back),
        cmocka_unit_test(errors_have_a_status_and_a_message),
        cmocka_unit_test(calls_out_of_turn_are_refused),
        cmocka_unit_test(files_do_not_mix_with_arrays_or_pushing),
        cmocka_unit_test(two_jobs_run_at_once),
        cmocka_unit_test(cancelling_leaves_the_array_as_it_was),
        cmocka_unit_test(a_stream_can_be_left_at_any_point),
        cmocka_unit_test(progress_ends_with_the_totals),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
