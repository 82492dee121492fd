/* Plans for hosts far larger than the one that runs the tests. */
#include "engine/store/sizing.h"
#include "merge/merge.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define GB UINT64_C(1000000000)
enum { WORKERS = 256, NODES = 8 };

static sizing plan_for(uint64_t memory_bytes, uint64_t input_bytes, size_t threads)
{
    sizing_request request = {
        .memory_bytes = memory_bytes, .taken_bytes = 8 * MIB, .threads = threads, .input_bytes = input_bytes};
    sizing made = sizing_make(&request);
    assert_true(request.taken_bytes + made.merge.sample_limit_bytes + made.workers * made.worker_bytes +
                    made.pool_bytes <=
                memory_bytes);
    return made;
}

static void assert_scales(const sizing *made, uint64_t memory_bytes, uint64_t input_bytes)
{
    uint64_t memory_runs = size_min(input_bytes, made->pool_bytes) / made->partition.block_bytes;
    assert_int_equal(made->workers, WORKERS);
    assert_true(made->partition.block_bytes <= 4 * MIB);
    assert_true(memory_runs / made->store.combined_runs <= made->merge.most_runs);
    /* Each node has one region partly filled. */
    assert_true(NODES * made->region_bytes < memory_bytes / 200);
}

static void holds_100_gb_in_memory(void **unused)
{
    (void)unused;
    sizing made = plan_for(256 * GIB, 100 * GB, WORKERS);
    assert_scales(&made, 256 * GIB, 100 * GB);
    assert_true(made.pool_bytes > 130 * GB);
}

static void spills_10_tb_and_merges_it_in_one_pass(void **unused)
{
    (void)unused;
    for (uint64_t memory_bytes = 256 * GIB; memory_bytes <= 1024 * GIB; memory_bytes *= 2) {
        sizing made = plan_for(memory_bytes, 10000 * GB, WORKERS);
        assert_scales(&made, memory_bytes, 10000 * GB);
        assert_true(made.merge.write_bytes >= MIB);
        uint64_t spilled_runs = 12500 * GB / made.pool_bytes + 1;
        assert_true(WORKERS * spilled_runs * 2 * made.segment_bytes < made.pool_bytes / 4);
    }
}

static void starts_fewer_workers_than_memory_cannot_feed(void **unused)
{
    (void)unused;
    for (uint64_t memory_bytes = 32 * MIB; memory_bytes <= 64 * GIB; memory_bytes *= 2) {
        sizing made = plan_for(memory_bytes, SOURCE_SIZE_UNKNOWN, WORKERS);
        assert_true(made.workers >= 2 && made.pool_bytes >= memory_bytes / 3);
        assert_true(memory_bytes > GIB || made.workers < WORKERS);
        assert_true(memory_bytes < 4 * GIB || made.workers == WORKERS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(holds_100_gb_in_memory),
                                       cmocka_unit_test(spills_10_tb_and_merges_it_in_one_pass),
                                       cmocka_unit_test(starts_fewer_workers_than_memory_cannot_feed)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
