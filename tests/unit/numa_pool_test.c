/* Regions of odd sizes, as large records need, are used again and do not pile up. */
#include "numa/pool.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

typedef struct rig {
    team *workers;
    pool *memory;
    size_t allocations, held_bytes;
} rig;

static void *allocate(void *context, size_t bytes, size_t alignment, unsigned)
{
    rig *self = context;
    self->allocations++;
    self->held_bytes += bytes;
    return aligned_alloc(alignment, bytes);
}

static void release(void *context, void *data, size_t bytes, unsigned)
{
    ((rig *)context)->held_bytes -= bytes;
    free(data);
}

static int open_rig(void **state)
{
    static rig self;
    error err;
    *state = &self;
    self = (rig){};
    assert_int_equal(team_create(&(team_options){.workers = 1, .sharers = 1}, &self.workers, &err),
                     STATUS_OK);
    pool_options options = {.workers = self.workers,
                            .pages = {&self, allocate, release},
                            .limit_bytes = GIB,
                            .region_bytes = 256 * KIB};
    return pool_create(&options, &self.memory, &err) != STATUS_OK;
}

static int close_rig(void **state)
{
    rig *self = *state;
    pool_destroy(self->memory);
    team_destroy(self->workers);
    return self->held_bytes != 0;
}

static void use(rig *self, size_t bytes)
{
    error err;
    allotment taken;
    assert_int_equal(pool_take(self->memory, (pool_request){0, 0, bytes, bytes}, &taken, &err), STATUS_OK);
    assert_int_equal(taken.bytes, bytes);
    memset(taken.data, 1, bytes + SLACK_BYTES);
    assert_in_range(pool_used_bytes(self->memory), bytes, self->held_bytes);
    pool_give(self->memory, taken.owner);
    assert_int_equal(pool_used_bytes(self->memory), 0);
}

static void a_region_of_about_the_size_is_used_again(void **state)
{
    rig *self = *state;
    for (size_t bytes = MIB; bytes > 800 * KIB; bytes -= 10'001)
        use(self, bytes);
    assert_int_equal(self->allocations, 1);
}

static void regions_that_do_not_fit_are_let_go(void **state)
{
    rig *self = *state;
    for (size_t bytes = 100 * KIB; bytes < MIB; bytes += 50'001) {
        use(self, bytes);
        assert_in_range(self->held_bytes, bytes, 2 * bytes + 256 * KIB);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_region_of_about_the_size_is_used_again, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(regions_that_do_not_fit_are_let_go, open_rig, close_rig),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
