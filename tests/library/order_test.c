/* Each way into the library gives the right records. */
#include "tests/library/support.h"

#include <math.h>

static void arrays_sort_stably(void **)
{
    const size_t counts[] = {0, 1, 2, 1000, MANY};
    for (size_t round = 0; round < 20; round++) {
        size_t count = counts[round / 4];
        item *items = items_create(count);
        numasort_job *job =
            JOB("by", "@0:u64le", "threads", round & 1 ? "3" : "1", "spill", round & 2 ? "always" : "auto");
        assert_int_equal(numasort_sort_array(job, items, &count, sizeof *items), NUMASORT_OK);
        assert_int_equal(count, counts[round / 4]);
        assert_true(items_are_sorted(items, count));
        numasort_destroy(job);
        free(items);
    }
}

static void unique_shortens_an_array(void **)
{
    size_t count = MANY;
    item *items = items_create(count);
    numasort_job *job = JOB("by", "@0:u64le desc", "unique", nullptr);
    assert_int_equal(numasort_sort_array(job, items, &count, sizeof *items), NUMASORT_OK);
    assert_int_equal(count, KEY_COUNT);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(items[i].key, KEY_COUNT - 1 - i);
    numasort_destroy(job);
    free(items);
}

static void pushed_records_come_back_one_by_one(void **)
{
    numasort_job *job = JOB("by", "n");
    push_text(job, "n,text");
    push_text(job, "10,\"two\nlines\"\n9,b\n");
    push_text(job, "-1,c");
    expect_pulled(job, "n,text\n|-1,c\n|9,b\n|10,\"two\nlines\"\n|");

    job = JOB("format", "jsonl", "by", "a.b desc");
    push_text(job, "{\"a\":{\"b\":2}}\n{\"a\":{\"b\":11}}");
    expect_pulled(job, "{\"a\":{\"b\":11}}\n|{\"a\":{\"b\":2}}\n|");

    job = JOB("by", "k", "unique", nullptr, "count", "n");
    push_text(job, "k\nb\na\nb\n");
    expect_pulled(job, "k,n\n|a,1\n|b,2\n|");

    expect_pulled(JOB("by", "n"), "");
    expect_pulled(JOB("input", file_with("pulled.txt", "b\na")), "a\n|b\n|");
}

static void many_records_pass_through(void **)
{
    for (int round = 0; round < 4; round++) {
        item *items = items_create(MANY);
        numasort_job *job = JOB("record-size", "16", "by", "@0:u64le", "threads", "3", "spill",
                                round & 1 ? "always" : "auto");
        size_t step = round & 2 ? MANY / 3 : 1, bytes, count = 0;
        for (size_t i = 0; i < MANY; i += step)
            assert_int_equal(numasort_push(job, items + i, step * sizeof *items), NUMASORT_OK);
        const void *record;
        while (numasort_pull(job, &record, &bytes) == NUMASORT_OK && record) {
            assert_true(bytes == sizeof *items && count < MANY);
            memcpy(&items[count++], record, bytes);
        }
        assert_int_equal(count, MANY);
        assert_true(items_are_sorted(items, count));
        assert_int_equal(numasort_pull(job, &record, &bytes), NUMASORT_OK);
        assert_null(record);
        numasort_destroy(job);
        free(items);
    }
}

static void chunks_may_end_anywhere(void **)
{
    const char text[] = "n,text\r\n10,\"two\nlines\"\r\n9,b\r\n-1,c";
    for (size_t step = 1; step < sizeof text; step++) {
        numasort_job *job = JOB("by", "n", "threads", "1");
        for (size_t at = 0, left = strlen(text); left; at += step, left -= left < step ? left : step) {
            assert_int_equal(numasort_push_chunk(job, text + at, left < step ? left : step), NUMASORT_OK);
            assert_int_equal(numasort_push_chunk(job, nullptr, 0), NUMASORT_OK);
        }
        expect_pulled(job, "n,text\r\n|-1,c\r\n|9,b\r\n|10,\"two\nlines\"\r\n|");
    }

    numasort_job *job = JOB("format", "lines");
    numasort_push_chunk(job, "c\nb", 3);
    push_text(job, "b");
    push_text(job, "a");
    expect_pulled(job, "a\n|bb\n|c\n|");
}

static void chunks_come_back_in_batches(void **)
{
    constexpr size_t MOST_RECORDS = 4099;
    static numasort_record batch[MOST_RECORDS];
    for (int round = 0; round < 2; round++) {
        item *items = items_create(MANY);
        numasort_job *job =
            JOB("record-size", "16", "by", "@0:u64le", "threads", "3", "spill", round ? "always" : "auto");
        for (size_t at = 0, step = 1, left = MANY * sizeof *items; left; at += step, left -= step) {
            step = 3 * step < left ? 3 * step : left;
            assert_int_equal(numasort_push_chunk(job, (char *)items + at, step), NUMASORT_OK);
        }
        size_t capacity = round ? 7 : MOST_RECORDS, count, total = 0, largest = 0;
        while (numasort_pull_batch(job, batch, capacity, &count) == NUMASORT_OK && count) {
            assert_string_equal(total ? "" : numasort_stats(job), "");
            assert_true(total + count <= MANY);
            for (size_t i = 0; i < count; i++)
                memcpy(&items[total++], batch[i].data, batch[i].bytes);
            largest = count > largest ? count : largest;
        }
        assert_true(total == MANY && largest == capacity && items_are_sorted(items, MANY));
        assert_non_null(strstr(numasort_stats(job), "\"records_out\": 300000,"));
        assert_int_equal(!strstr(numasort_stats(job), "\"runs_spilled\": 0,"), round);
        numasort_destroy(job);
        free(items);
    }
    numasort_job *job = JOB("format", "lines");
    expect_failure(job, numasort_pull_batch(job, batch, 0, &(size_t){}), NUMASORT_BAD_OPTION, "room");
}

static int by_length_then_text(void *, const void *record, size_t bytes, numasort_key *key)
{
    numasort_key_add_integer(key, -(int64_t)bytes, true);
    numasort_key_add_text(key, record, bytes, true);
    return *(const char *)record == '!';
}

static int by_real(void *descending, const void *record, size_t bytes, numasort_key *key)
{
    double value;
    memcpy(&value, record, bytes);
    numasort_key_add_real(key, value, *(const bool *)descending);
    return 0;
}

static void a_function_gives_the_keys(void **)
{
    numasort_job *job = JOB("format", "lines");
    numasort_set_key_function(job, by_length_then_text, nullptr);
    push_text(job, "ccc\nab\nz\nba\n");
    expect_pulled(job, "z\n|ba\n|ab\n|ccc\n|");

    job = JOB("input", file_with("refused.txt", "a\n!\n"), "output", "unwritten.txt");
    numasort_set_key_function(job, by_length_then_text, nullptr);
    expect_failure(job, numasort_run(job), NUMASORT_BAD_INPUT, "2");

    for (int round = 0; round < 2; round++) {
        bool descending = round;
        double values[] = {NAN, 0.0, INFINITY, -0.0, -2.5};
        const double wanted[2][5] = {{-2.5, 0.0, -0.0, INFINITY, NAN}, {INFINITY, 0.0, -0.0, -2.5, NAN}};
        size_t count = 5;
        job = JOB("threads", "1");
        numasort_set_key_function(job, by_real, &descending);
        assert_int_equal(numasort_sort_array(job, values, &count, sizeof *values), NUMASORT_OK);
        assert_memory_equal(values, wanted[round], sizeof values);
        numasort_destroy(job);
    }
}

static numasort_status verify(const char *sorted_text, numasort_digest *input, numasort_digest *sorted)
{
    numasort_job *job = JOB("input", file_with("unsorted.csv", "n\n10\n9\n"), "by", "n");
    numasort_status result = numasort_verify(job, file_with("sorted.csv", sorted_text), input, sorted);
    numasort_destroy(job);
    return result;
}

static void verify_tells_order_and_contents(void **)
{
    numasort_digest input, sorted;
    assert_int_equal(verify("n\n9\n10\n", &input, &sorted), NUMASORT_OK);
    assert_int_equal(input.records, 2);
    assert_memory_equal(&input, &sorted, sizeof input);
    assert_int_equal(verify("n\n9\n11\n", &input, &sorted), NUMASORT_OK);
    assert_int_not_equal(input.checksum_low, sorted.checksum_low);
    assert_int_equal(verify("n\n10\n9\n", &input, &sorted), NUMASORT_DISORDER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_sort_stably),
        cmocka_unit_test(unique_shortens_an_array),
        cmocka_unit_test(pushed_records_come_back_one_by_one),
        cmocka_unit_test(many_records_pass_through),
        cmocka_unit_test(chunks_may_end_anywhere),
        cmocka_unit_test(chunks_come_back_in_batches),
        cmocka_unit_test(a_function_gives_the_keys),
        cmocka_unit_test(verify_tells_order_and_contents),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
