/* Schedules over runs that have only fences, as runs on disk do. */
#include "merge/merge.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr size_t RUNS = 40;
constexpr size_t FENCES = 4096;
constexpr size_t FENCE_ROWS = 100;
constexpr size_t RECORD_BYTES = 100;
constexpr size_t WORKERS = 32;
constexpr size_t MOST_PARTS = 256;

static const run_context CONTEXT = {.path = VECTOR_PORTABLE};
static run runs[RUNS], *pointers[RUNS];
static const merge_range RANGE = {pointers, RUNS};

/* Fence f of run r has the key (f * RUNS + r) * step, so the runs interleave evenly, or all keys are equal.
 */
static void make_runs(uint64_t step)
{
    for (size_t r = 0; r < RUNS; r++) {
        run *own = pointers[r] = &runs[r];
        *own = (run){.context = &CONTEXT, .disk_bytes = 1};
        buffer_append(&own->stretches, &(stretch){}, sizeof(stretch));
        for (size_t f = 0; f < FENCES; f++) {
            uint64_t key = __builtin_bswap64((f * RUNS + r) * step);
            fence next = {
                .before = own->size, .key_at = (uint32_t)own->fence_keys.bytes, .key_bytes = sizeof key};
            buffer_append(&own->fences, &next, sizeof next);
            buffer_append(&own->fence_keys, &key, sizeof key);
            own->size.rows += FENCE_ROWS;
            own->size.record_bytes += FENCE_ROWS * RECORD_BYTES;
        }
    }
}

static int free_runs(void **)
{
    for (run *own = runs; own < runs + RUNS; own++) {
        buffer_free(&own->stretches);
        buffer_free(&own->fences);
        buffer_free(&own->fence_keys);
    }
    return 0;
}

static schedule make_schedule(schedule_parts parts, bool keeps_keys_whole)
{
    uint64_t weight = merge_weight(merge_range_size(&RANGE));
    task_sizes sizes = {weight / (48 * WORKERS), weight / 8, WORKERS, 16 * MIB,
                        keeps_keys_whole,        false,      nullptr};
    schedule made;
    error err;
    assert_int_equal(schedule_make(&RANGE, &sizes, parts, &made, &err), STATUS_OK);
    assert_int_equal(schedule_part_count(&made), parts.count + 1);
    return made;
}

/* How many fences of all runs lie before the cut. */
static size_t place_of(const merge_cut *cut, bool keys_are_equal)
{
    if (cut->kind != CUT_KEY)
        return cut->kind == CUT_END ? RUNS * FENCES : 0;
    return keys_are_equal ? cut->run * FENCES + cut->row / FENCE_ROWS
                          : __builtin_bswap64(load64(cut->key.data));
}

/* Each task goes to the worker that is free first. */
static size_t busy_workers(const schedule *tasks, bool keys_are_equal)
{
    size_t ends[WORKERS] = {}, last_end = 1;
    for (size_t task = 0; task < schedule_task_count(tasks); task++) {
        size_t start = place_of(schedule_cut(tasks, task), keys_are_equal),
               end = place_of(schedule_cut(tasks, task + 1), keys_are_equal), first_free = 0;
        assert_true(start <= end);
        for (size_t i = 1; i < WORKERS; i++)
            first_free = ends[i] < ends[first_free] ? i : first_free;
        last_end = size_max(last_end, ends[first_free] += end - start);
    }
    return RUNS * FENCES / last_end;
}

static void check_parts(size_t count, size_t fences_per_part)
{
    static uint64_t keys[MOST_PARTS + SLACK_BYTES];
    merge_cut starts[MOST_PARTS];
    for (size_t part = 1; part < count; part++) {
        keys[part] = __builtin_bswap64(part * fences_per_part);
        starts[part - 1] = (merge_cut){.kind = CUT_KEY, .key = {(const uint8_t *)&keys[part], sizeof *keys}};
    }
    [[gnu::cleanup(schedule_free)]] schedule tasks =
        make_schedule((schedule_parts){starts, count - 1}, false);
    for (size_t part = 0; part < count; part++) {
        size_t first = schedule_first_task(&tasks, part), end = schedule_first_task(&tasks, part + 1);
        assert_true(first < end);
        assert_int_equal(place_of(schedule_cut(&tasks, first), false), part * fences_per_part);
        assert_int_equal(schedule_part_of(&tasks, first), part);
        assert_int_equal(schedule_part_of(&tasks, end - 1), part);
    }
    assert_in_range(busy_workers(&tasks, false), WORKERS * 7 / 8, WORKERS);
}

static void any_number_of_parts_keeps_all_workers_busy(void **)
{
    make_runs(1);
    for (size_t count = 1; count <= MOST_PARTS; count *= 4)
        check_parts(count, RUNS * FENCES / count);
}

static void tiny_and_empty_parts_have_a_task_each(void **)
{
    make_runs(1);
    check_parts(MOST_PARTS, 1);
    check_parts(MOST_PARTS, 0);
}

static void one_hot_key_is_divided_unless_it_must_stay_whole(void **)
{
    make_runs(0);
    [[gnu::cleanup(schedule_free)]] schedule divided = make_schedule((schedule_parts){}, false);
    assert_in_range(busy_workers(&divided, true), WORKERS * 7 / 8, WORKERS);
    [[gnu::cleanup(schedule_free)]] schedule whole = make_schedule((schedule_parts){}, true);
    assert_int_equal(busy_workers(&whole, true), 1);
}

static void buffers_for_runs_on_disk_limit_the_workers(void **)
{
    merge_sizes sizes = {.least_task_bytes = MIB, .most_task_bytes = GIB, .tasks_per_worker = 8};
    merge_load load = {.weight = GIB, .extra_bytes = MIB};
    assert_int_equal(merge_divide(&sizes, load, WORKERS, GIB, 0).workers, WORKERS);
    assert_int_equal(merge_divide(&sizes, load, WORKERS, 5 * MIB + 1, 0).workers, 5);
    assert_int_equal(merge_divide(&sizes, load, WORKERS, 0, 0).workers, 1);
    task_sizes held = merge_divide(&sizes, load, WORKERS, GIB, KIB);
    assert_int_equal(task_sizes_next(&held, GIB), KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(any_number_of_parts_keeps_all_workers_busy, free_runs),
        cmocka_unit_test_teardown(tiny_and_empty_parts_have_a_task_each, free_runs),
        cmocka_unit_test_teardown(one_hot_key_is_divided_unless_it_must_stay_whole, free_runs),
        cmocka_unit_test(buffers_for_runs_on_disk_limit_the_workers),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
