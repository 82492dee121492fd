/* The sort kernel against qsort, on keys made to reach each of its branches. */
#include "run/sort.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

typedef struct key_shape {
    size_t prefix_bytes, least_bytes, most_bytes;
    unsigned letters;
    unsigned hot_percent; /* Rows that repeat an earlier row's key, early rows most of all. */
} key_shape;

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static int compare_rows(const void *left, const void *right)
{
    const row *a = left, *b = right;
    int order = memcmp(a->key, b->key, size_min(a->key_bytes, b->key_bytes));
    if (!order)
        order = (a->key_bytes > b->key_bytes) - (a->key_bytes < b->key_bytes);
    return order ? order : (a->record_bytes > b->record_bytes) - (a->record_bytes < b->record_bytes);
}

/* Each row's `record_bytes` is its place in the input. */
static void make_rows(key_shape shape, uint8_t *keys, row *rows, size_t count, uint64_t *seed)
{
    for (size_t i = 0; i < count; i++) {
        size_t bytes = shape.least_bytes + next_random(seed) % (shape.most_bytes - shape.least_bytes + 1);
        memset(keys, 'p', shape.prefix_bytes);
        for (size_t k = 0; k < bytes; k++)
            keys[shape.prefix_bytes + k] =
                (uint8_t)(next_random(seed) % shape.letters * (255 / size_max(shape.letters - 1, 1)));
        rows[i] = (row){keys, nullptr, (uint32_t)(shape.prefix_bytes + bytes), (uint32_t)i};
        keys += rows[i].key_bytes;
        if (i && next_random(seed) % 100 < shape.hot_percent) {
            const row *earlier = &rows[next_random(seed) % i >> next_random(seed) % 12];
            rows[i] = (row){earlier->key, nullptr, earlier->key_bytes, (uint32_t)i};
        }
    }
}

/* Puts rows in order, and then moves some of them, alone or in clusters. */
static void make_nearly_sorted(row *rows, size_t count, size_t moves, uint64_t *seed)
{
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t move = 0, from = 0; move < moves; move++) {
        from = (next_random(seed) % 2 ? from + 1 : next_random(seed)) % count;
        size_t to = next_random(seed) % count;
        row moved = rows[from];
        rows[from] = rows[to];
        rows[to] = moved;
    }
    for (size_t i = 0; i < count; i++)
        rows[i].record_bytes = (uint32_t)i;
}

/* With no `moves`, the rows are in no order. */
static void check_shape(key_shape shape, size_t count, size_t moves, uint64_t seed)
{
    uint8_t *keys = calloc(count * (shape.prefix_bytes + shape.most_bytes) + SLACK_BYTES, 1);
    uint8_t *memory = malloc(sorter_bytes(count));
    row *given = calloc(count + 1, sizeof *given), *wanted = calloc(count + 1, sizeof *wanted);
    if (!keys || !memory || !given || !wanted)
        abort();
    make_rows(shape, keys, given, count, &seed);
    if (moves)
        make_nearly_sorted(given, count, moves, &seed);
    memcpy(wanted, given, count * sizeof *given);
    qsort(wanted, count, sizeof *wanted, compare_rows);
    for (vector_path path = VECTOR_PORTABLE; path < VECTOR_PATH_COUNT && vector_is_supported(path); path++) {
        sorter kernel = sorter_at(memory, count, path);
        memcpy(kernel.rows, given, count * sizeof *given);
        assert_memory_equal(sorter_sort(&kernel, count), wanted, count * sizeof *wanted);
    }
    free(keys);
    free(memory);
    free(given);
    free(wanted);
}

static void sorts_stably_whatever_the_keys(void **unused)
{
    (void)unused;
    static const key_shape SHAPES[] = {
        {0, 8, 8, 256, 0},  {0, 0, 3, 256, 0},  {0, 0, 40, 2, 0},   {0, 0, 70, 1, 0},     {5, 0, 20, 3, 50},
        {200, 1, 9, 10, 0}, {31, 0, 2, 26, 90}, {0, 30, 50, 2, 97}, {0, 16, 16, 256, 99}, {7, 0, 0, 1, 0},
    };
    static const size_t COUNTS[] = {0, 1, 2, 3, 4, 5, 8, 16, 17, 33, 100, 257, 1000, 4096, 4097, 20000};
    for (size_t shape = 0; shape < COUNT_OF(SHAPES); shape++)
        for (size_t count = 0; count < COUNT_OF(COUNTS); count++)
            check_shape(SHAPES[shape], COUNTS[count], 0, shape * 100 + count);
    for (size_t shape = 0; shape < COUNT_OF(SHAPES); shape++)
        for (size_t moves = 1; moves < 300; moves *= 2)
            check_shape(SHAPES[shape], 300 + 400 * shape, moves, shape * 1000 + moves);
}

/* Each round splits off only a few of these, so nesting by round would overflow the stack. */
static void sorts_keys_that_are_prefixes_of_each_other(void **unused)
{
    (void)unused;
    enum { COUNT = 6000 };
    static uint8_t key[COUNT + SLACK_BYTES];
    memset(key, 'a', sizeof key);
    uint8_t *memory = test_malloc(sorter_bytes(COUNT));
    sorter kernel = sorter_at(memory, COUNT, VECTOR_PORTABLE);
    for (uint32_t i = 0; i < COUNT; i++)
        kernel.rows[i] = (row){key, nullptr, i * 7 % COUNT, 0};
    const row *sorted = sorter_sort(&kernel, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(sorted[i].key_bytes, i);
    test_free(memory);
}

static int compare_items(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Some lie at each end of the range, where doubles would be subnormal or no numbers. */
static void check_items(size_t count, uint64_t seed)
{
    uint8_t *memory = test_malloc(sorter_bytes(count));
    uint64_t *given = test_calloc(count + 1, sizeof *given), *wanted = test_calloc(count + 1, sizeof *wanted);
    for (size_t i = 0; i < count; i++) {
        uint64_t item = (next_random(&seed) << 31 | next_random(&seed)) >> next_random(&seed) % 64;
        wanted[i] = given[i] = next_random(&seed) % 3 ? item : ITEM_LIMIT - 1 - item;
    }
    qsort(wanted, count, sizeof *wanted, compare_items);
    for (vector_path path = VECTOR_PORTABLE; path < VECTOR_PATH_COUNT && vector_is_supported(path); path++) {
        sorter kernel = sorter_at(memory, count, path);
        memcpy(kernel.items, given, count * sizeof *given);
        sorter_sort_items(&kernel, count);
        assert_memory_equal(kernel.items, wanted, count * sizeof *wanted);
    }
    test_free(memory);
    test_free(given);
    test_free(wanted);
}

static void sorts_any_count_of_items(void **unused)
{
    (void)unused;
    for (size_t count = 0; count < 40000; count += count < 300 ? 1 : count / 9)
        check_items(count, count);
}

/* Insertion would leave the room as it is, and a radix would write to the spare items. */
static void sorts_thousands_of_items_in_the_network(void **unused)
{
    (void)unused;
    const size_t count = 4096;
    uint64_t seed = 1;
    for (vector_path path = VECTOR_PORTABLE; path < VECTOR_PATH_COUNT && vector_is_supported(path); path++) {
        uint8_t *memory = test_calloc(sorter_bytes(count), 1);
        sorter kernel = sorter_at(memory, count, path);
        for (size_t i = 0; i < count; i++)
            kernel.items[i] = 1 + next_random(&seed);
        sorter_sort_items(&kernel, count);
        assert_int_equal(!kernel.spare[0] && load64(kernel.item_room + KIB), path != VECTOR_PORTABLE);
        test_free(memory);
    }
}

/* A program that is linked with -ffast-math has these modes. */
static void sorts_items_while_subnormals_count_as_zero(void **unused)
{
    (void)unused;
#if defined(__x86_64__)
    unsigned modes = _mm_getcsr();
    _mm_setcsr(modes | _MM_DENORMALS_ZERO_ON | _MM_FLUSH_ZERO_ON);
    check_items(1000, 1);
    _mm_setcsr(modes);
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorts_stably_whatever_the_keys),
                                       cmocka_unit_test(sorts_keys_that_are_prefixes_of_each_other),
                                       cmocka_unit_test(sorts_any_count_of_items),
                                       cmocka_unit_test(sorts_thousands_of_items_in_the_network),
                                       cmocka_unit_test(sorts_items_while_subnormals_count_as_zero)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
