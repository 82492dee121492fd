/* However a sort of an array ends, the array holds all its items. */
#include "tests/library/support.h"

constexpr size_t ITEMS = 20000;

typedef struct canceller {
    numasort_phase phase;
    size_t reports_left; /* In that phase or a later one. */
} canceller;

static bool goes_on(void *context, const numasort_progress *now)
{
    canceller *self = context;
    return now->phase < self->phase || now->phase == NUMASORT_DONE || self->reports_left-- > 0;
}

static void assert_all_there(const item *items, size_t count)
{
    bool *is_seen = test_calloc(count, sizeof *is_seen);
    for (const item *now = items; now < items + count; now++) {
        assert_true(now->position < count && now->key == key_at(now->position) && !is_seen[now->position]);
        is_seen[now->position] = true;
    }
    test_free(is_seen);
}

/* Cancels later and later, until the job ends first. Returns how many jobs were cancelled. */
static size_t sweep(const char *const *options, size_t given, size_t kept, numasort_phase phase)
{
    for (size_t reports = 0, cancelled = 0;; reports += 1 + reports, cancelled++) {
        size_t count = given;
        item *items = items_create(count);
        numasort_job *job = job_with(options);
        numasort_set(job, "by", "@0:u64le");
        numasort_set(job, "threads", cancelled % 2 ? "3" : "1");
        canceller when = {phase, reports};
        numasort_on_progress(job, goes_on, &when);
        numasort_status result = numasort_sort_array(job, items, &count, sizeof *items);
        numasort_destroy(job);
        assert_int_equal(count, result == NUMASORT_OK ? kept : given);
        if (result != NUMASORT_OK)
            assert_int_equal(result, NUMASORT_CANCELLED);
        if (count == given)
            assert_all_there(items, count);
        assert_true(result != NUMASORT_OK || kept < given || items_are_sorted(items, count));
        free(items);
        if (result == NUMASORT_OK)
            return cancelled;
    }
}

static void a_cancel_at_any_point_keeps_all_items(void **)
{
    static const struct {
        const char *options[5];
        size_t kept;
    } JOBS[] = {
        {{}, ITEMS},
        {{"spill", "always"}, ITEMS},
        {{"run-rows", "3000"}, ITEMS},
        {{"unique", "last"}, KEY_COUNT},
        {{"unique", "first", "spill", "always"}, KEY_COUNT},
        {{"top", "15000"}, 15000},
        {{"bottom", "50%", "spill", "always"}, ITEMS / 2},
    };
    setenv("NUMASORT_BLOCK_BYTES", "4096", 1);
    for (size_t i = 0; i < sizeof JOBS / sizeof *JOBS; i++) {
        assert_true(sweep(JOBS[i].options, ITEMS, JOBS[i].kept, NUMASORT_READING));
        assert_true(sweep(JOBS[i].options, ITEMS, JOBS[i].kept, NUMASORT_WRITING));
    }
    unsetenv("NUMASORT_BLOCK_BYTES");
}

static void so_does_one_of_an_array_larger_than_the_memory(void **)
{
    constexpr size_t LARGE = 2'200'000;
    size_t count = LARGE;
    item *items = items_create(count);
    numasort_job *job = JOB("by", "@0:u64le", "memory", "32M", "threads", "1");
    numasort_on_progress(job, goes_on, &(canceller){NUMASORT_WRITING, 3});
    expect_failure(job, numasort_sort_array(job, items, &count, sizeof *items), NUMASORT_CANCELLED, "");
    assert_int_equal(count, LARGE);
    assert_all_there(items, count);
    free(items);
}

static void a_count_that_overflows_is_refused(void **)
{
    item *items = items_create(2);
    size_t count = SIZE_MAX / sizeof *items + 3;
    numasort_job *job = JOB("by", "@0:u64le");
    expect_failure(job, numasort_sort_array(job, items, &count, sizeof *items), NUMASORT_BAD_OPTION, "");
    assert_int_equal(count, SIZE_MAX / sizeof *items + 3);
    assert_all_there(items, 2);
    free(items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancel_at_any_point_keeps_all_items),
        cmocka_unit_test(so_does_one_of_an_array_larger_than_the_memory),
        cmocka_unit_test(a_count_that_overflows_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
