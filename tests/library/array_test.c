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

/* Bytes that are mostly alike, so that keys tie, crowd, and are zeros of both signs or NaN. */
static uint8_t *crowded_bytes(size_t bytes, uint64_t seed)
{
    static const uint8_t COMMON[] = {0, 0, 0, 0, 0x80, 0xFF, 0xFF, 0x7F};
    uint8_t *data = test_malloc(bytes + 1);
    for (uint64_t i = 0, rarity = 1 + seed % 3 * 20; i < bytes; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        data[i] = (seed >> 20) % rarity ? COMMON[seed >> 61] : (uint8_t)(seed >> 50);
    }
    return data;
}

static void short_items_are_sorted_as_they_would_be_through_runs(void **)
{
    static const struct {
        size_t bytes;
        const char *by;
    } SHAPES[] = {
        {8, "@0:i64le"},
        {4, "@0:f32le desc"},
        {1, "@0:i8 desc"},
        {8, "@0:f32be, @4:u16le desc, @6:i16le"},
        {16, "@8:f64be nulls first"},
        {13, "@1:u16be desc, @3:i32le, @9:f32le"},
        {24, "@2:11 desc, @16:i64be"},
    };
    static const size_t COUNTS[] = {0, 1, 2, 200, 30000};
    setenv("NUMASORT_BLOCK_BYTES", "4096", 1);
    for (size_t round = 0; round < sizeof SHAPES / sizeof *SHAPES * 15; round++) {
        size_t shape = round / 15, count = COUNTS[round / 3 % 5], bytes = count * SHAPES[shape].bytes;
        uint8_t *arrays[] = {crowded_bytes(bytes, round), crowded_bytes(bytes, round)};
        for (size_t i = 0; i < 2; i++) {
            numasort_job *job =
                JOB("by", SHAPES[shape].by, "threads", round % 2 ? "3" : "1", "spill", i ? "always" : "auto");
            assert_int_equal(numasort_sort_array(job, arrays[i], &count, SHAPES[shape].bytes), NUMASORT_OK);
            assert_int_equal(numasort_get_progress(job).bytes_spilled != 0, i && count);
            numasort_destroy(job);
        }
        assert_memory_equal(arrays[0], arrays[1], bytes);
        test_free(arrays[0]);
        test_free(arrays[1]);
    }
    unsetenv("NUMASORT_BLOCK_BYTES");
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
        cmocka_unit_test(short_items_are_sorted_as_they_would_be_through_runs),
        cmocka_unit_test(a_count_that_overflows_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
