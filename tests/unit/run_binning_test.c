/* Blocks become binned runs where the bins fit them, and a cursor shows such a run sorted. */
#include "run/binning.h"
#include "run/cursor.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

constexpr size_t ROWS = 8192;
constexpr size_t KEY_BYTES = 96;

typedef struct key_shape {
    size_t prefix_bytes, gap_bytes; /* Alike in all keys: before their first part, and behind it. */
    unsigned hot_percent;
    uint64_t rise; /* Added for each row. */
} key_shape;

typedef struct rig {
    team *workers;
    bins all;
    run_context context;
    sorter kernel;
    uint64_t seed, room[ROWS];
    uint8_t keys[ROWS * KEY_BYTES + SLACK_BYTES];
    uint32_t places[ROWS + SLACK_BYTES]; /* Each row's record. */
} rig;

static rig *rig_create(vector_path path, size_t pool_bytes)
{
    error err;
    rig *self = calloc(1, sizeof *self);
    void *memory = malloc(sorter_bytes(ROWS));
    if (!self || !memory)
        abort();
    self->all = (bins){.sizes = {.merged_bytes = GIB,
                                 .slice_bytes = MIB,
                                 .most_bins = binning_most_bins(ROWS) / 4,
                                 .most_bin_rows = GIB,
                                 .least_piece_rows = 8,
                                 .most_piece_bytes = 64 * KIB},
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    self->context = (run_context){
        .path = path, .binning = &self->all, .segment_bytes = 64 * KIB, .memory_fence_bytes = KIB};
    self->kernel = sorter_at(memory, ROWS, path);
    assert_int_equal(team_create(&(team_options){.workers = 1, .sharers = 1}, &self->workers, &err),
                     STATUS_OK);
    pool_options memory_options = {
        .workers = self->workers, .limit_bytes = pool_bytes, .region_bytes = 256 * KIB};
    assert_int_equal(pool_create(&memory_options, &self->context.memory, &err), STATUS_OK);
    return self;
}

static void rig_destroy(rig *self)
{
    bins_free(&self->all);
    pool_destroy(self->context.memory);
    team_destroy(self->workers);
    free(self->kernel.rows);
    free(self);
}

static uint64_t next_random(rig *self)
{
    self->seed = self->seed * 6364136223846793005U + 1442695040888963407U;
    return self->seed >> 33;
}

static run *take_block(rig *self, key_shape shape)
{
    for (size_t i = 0; i < ROWS; i++) {
        uint8_t *key = memset(self->keys + i * KEY_BYTES, 'p', KEY_BYTES), *at = key + shape.prefix_bytes;
        bool is_hot = next_random(self) % 100 < shape.hot_percent;
        *at = (uint8_t)(is_hot || shape.rise ? 1 : next_random(self) % 3);
        store32_big(at + 1 + shape.gap_bytes,
                    (uint32_t)(is_hot ? 5 : shape.rise * i + next_random(self) % 99999));
        size_t bytes = shape.prefix_bytes + shape.gap_bytes + 5;
        if (!shape.rise && i % 1000 == 999) {
            key[0] ^= (uint8_t)next_random(self);
            bytes = next_random(self) % bytes;
        }
        self->places[i] = (uint32_t)i;
        self->kernel.rows[i] =
            (row){key, (const uint8_t *)&self->places[i], (uint32_t)bytes, sizeof(uint32_t)};
    }
    run *made;
    error err;
    binning taking = {&self->context, 0, 0, &self->kernel, self->room};
    assert_int_equal(binning_take_rows(&taking, ROWS, &made, &err), STATUS_OK);
    return made;
}

static bool are_in_order(const rig *self, uint32_t place, size_t bytes, const row *next)
{
    int order = order_compare(VECTOR_PORTABLE, (span){self->keys + place * KEY_BYTES, bytes}, row_key(next));
    return order < 0 || (order == 0 && place < load32(next->record));
}

/* Strict order rules out a repeat, so every row is there. */
static void assert_reads_sorted(const rig *self, const run *made)
{
    error err;
    cursor reading;
    segment_decoder decoder = {};
    SCOPED_HEAP uint8_t *buffers = malloc(cursor_buffer_bytes(made));
    cursor_open(&reading, made, buffers, &decoder);
    assert_int_equal(made->size.rows, ROWS);
    uint32_t place = 0, bytes = 0;
    for (size_t i = 0; i < ROWS; i++) {
        row next;
        assert_int_equal(cursor_fill(&reading, &err), STATUS_OK);
        reading.now.at = entry_read(self->context.layout, reading.now.at, &next);
        assert_true(!i || are_in_order(self, place, bytes, &next));
        place = load32(next.record);
        bytes = next.key_bytes;
        assert_true(span_equal(row_key(&next), (span){self->keys + place * KEY_BYTES, bytes}));
    }

    segment_decoder_free(&decoder);
}

static void blocks_are_binned_through_windows_of_each_width(void **)
{
    static const struct {
        key_shape shape;
        size_t window_bytes;
    } CASES[] = {{{0, 0, 0, 0}, 8},    {{20, 2, 0, 0}, 8},  {{0, 5, 0, 0}, 16},  {{3, 10, 0, 0}, 16},
                 {{0, 13, 30, 0}, 32}, {{0, 21, 0, 0}, 32}, {{0, 29, 0, 0}, 64}, {{0, 37, 0, 0}, 64},
                 {{0, 45, 0, 0}, 64},  {{9, 53, 10, 0}, 64}};
    for (vector_path path = VECTOR_PORTABLE; path < VECTOR_PATH_COUNT && vector_is_supported(path); path++) {
        for (size_t i = 0; i < COUNT_OF(CASES); i++) {
            rig *self = rig_create(path, GIB);
            for (size_t block = 0; block < 2; block++) {
                SCOPED(run) *made = take_block(self, CASES[i].shape);
                assert_true(made && made->largest_piece_bytes);
                assert_reads_sorted(self, made);
            }
            assert_int_equal(self->all.window_bytes, CASES[i].window_bytes);
            rig_destroy(self);
        }
    }
}

static void bins_that_do_not_fit_are_given_up(void **)
{
    static const key_shape UNFIT[] = {{0, 0, 0, 1000}, {0, 0, 90, 0}, {0, 80, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(UNFIT); i++) {
        for (size_t fitting_blocks = 0; fitting_blocks < 2; fitting_blocks++) {
            rig *self = rig_create(VECTOR_PORTABLE, GIB);
            if (fitting_blocks)
                run_destroy(take_block(self, (key_shape){}));
            assert_null(take_block(self, UNFIT[i]));
            assert_int_equal(self->all.state, BINS_GIVEN_UP);
            rig_destroy(self);
        }
    }
}

static void a_full_pool_leaves_the_rows_to_be_sorted(void **)
{
    rig *self = rig_create(VECTOR_PORTABLE, 400 * KIB);
    assert_null(take_block(self, (key_shape){9, 50, 10, 0}));
    const row *rows = sorter_sort(&self->kernel, ROWS);
    for (size_t i = 1; i < ROWS; i++)
        assert_true(are_in_order(self, load32(rows[i - 1].record), rows[i - 1].key_bytes, &rows[i]));
    assert_int_equal(self->all.state, BINS_SET);
    rig_destroy(self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_binned_through_windows_of_each_width),
        cmocka_unit_test(bins_that_do_not_fit_are_given_up),
        cmocka_unit_test(a_full_pool_leaves_the_rows_to_be_sorted),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
