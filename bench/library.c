/* The public calls beside what a program would use in their place. */
#include "bench/table.h"

#include <numasort.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum array_sorter { BY_LIBRARY, BY_QSORT, BY_STABLE_SORT };
enum push_size { PUSH_RECORDS, PUSH_WHOLE };

static uint64_t size_from(const char *variable, uint64_t size)
{
    const char *text = getenv(variable);
    if (text && !numasort_parse_size(text, &size))
        bench_fail("NUMASORT_BENCH_ITEMS and NUMASORT_BENCH_CSV_SIZE take sizes, such as 5000 or 64M");
    return size;
}

static numasort_job *job_by(const char *keys)
{
    numasort_job *job = bench_need(numasort_create());
    numasort_set(job, "by", keys);
    return job;
}

static void job_end(numasort_job *job, numasort_status result)
{
    if (result != NUMASORT_OK)
        bench_fail(numasort_message(job));
    numasort_destroy(job);
}

static int compare_items(const void *a, const void *b)
{
    uint64_t x = ((const bench_item *)a)->key, y = ((const bench_item *)b)->key;
    return (x > y) - (x < y);
}

static void sort_by_library(void *items, size_t count, size_t item_bytes)
{
    numasort_job *job = job_by("@0:u64le");
    numasort_set(job, "threads", "1");
    job_end(job, numasort_sort_array(job, items, &count, item_bytes));
}

static void sort_items(int variant, bench_item *items, size_t count)
{
    if (variant == BY_QSORT)
        qsort(items, count, sizeof *items, compare_items);
    else if (variant == BY_STABLE_SORT)
        bench_stable_sort(items, count);
    else
        sort_by_library(items, count, sizeof *items);
}

static void bench_array(bench *self, int variant)
{
    size_t count = size_from("NUMASORT_BENCH_ITEMS", 10000000);
    bench_item *items = bench_need(calloc(count + 1, sizeof *items));
    while (bench_goes_on(self)) {
        bench_pause(self);
        for (uint64_t i = 0, seed = 1; i < count; i++)
            items[i] = (bench_item){bench_random(&seed), i};
        bench_resume(self);
        sort_items(variant, items, count);
    }
    for (size_t i = 1; i < count; i++)
        if (items[i - 1].key >= items[i].key)
            bench_fail("the array is out of order");
    bench_set_work(self, count, count * sizeof *items);
    free(items);
}

static void bench_integers(bench *self, int)
{
    size_t count = size_from("NUMASORT_BENCH_ITEMS", 10000000);
    uint64_t *values = bench_need(calloc(count + 1, sizeof *values));
    while (bench_goes_on(self)) {
        bench_pause(self);
        for (uint64_t i = 0, seed = 1; i < count; i++)
            values[i] = bench_random(&seed);
        bench_resume(self);
        sort_by_library(values, count, sizeof *values);
    }
    for (size_t i = 1; i < count; i++)
        if (values[i - 1] > values[i])
            bench_fail("the array is out of order");
    bench_set_work(self, count, count * sizeof *values);
    free(values);
}

static size_t csv_make(buffer *text)
{
    return table_make(text, size_from("NUMASORT_BENCH_CSV_SIZE", 200000000));
}

static void bench_file(bench *self, int)
{
    buffer text = {};
    size_t count = csv_make(&text);
    char input[] = "numasort-microbench-XXXXXX", output[sizeof input + 8];
    int fd = mkstemp(input);
    FILE *file = fd < 0 ? nullptr : fdopen(fd, "w");
    if (!file || fwrite(text.data, 1, text.bytes, file) != text.bytes || fclose(file) != 0)
        bench_fail("cannot write the input in the current directory");
    snprintf(output, sizeof output, "%s.sorted", input);
    while (bench_goes_on(self)) {
        numasort_job *job = job_by("id");
        numasort_set(job, "input", input);
        numasort_set(job, "output", output);
        numasort_set(job, "no-sync", nullptr);
        job_end(job, numasort_run(job));
        bench_pause(self);
        unlink(output);
        bench_resume(self);
    }
    unlink(input);
    bench_set_work(self, count, text.bytes);
    buffer_free(&text);
}

static void bench_stream(bench *self, int variant)
{
    buffer text = {};
    size_t count = csv_make(&text);
    const uint8_t *end = text.data + text.bytes;
    while (bench_goes_on(self)) {
        numasort_job *job = job_by("id");
        for (const uint8_t *at = text.data, *next; at < end; at = next) {
            next = variant == PUSH_WHOLE ? end : (const uint8_t *)rawmemchr(at, '\n') + 1;
            numasort_push(job, at, (size_t)(next - at));
        }
        const void *record;
        size_t bytes, pulled_bytes = 0;
        numasort_status result;
        while ((result = numasort_pull(job, &record, &bytes)) == NUMASORT_OK && record)
            pulled_bytes += bytes;
        job_end(job, result);
        if (pulled_bytes != text.bytes)
            bench_fail("not all that was pushed came back");
    }
    bench_set_work(self, count, text.bytes);
    buffer_free(&text);
}

void bench_add_library(void)
{
    bench_add("array/numasort", bench_array, BY_LIBRARY);
    bench_add("array/qsort", bench_array, BY_QSORT);
    bench_add("array/stable_sort", bench_array, BY_STABLE_SORT);
    bench_add("array/integers", bench_integers, 0);
    bench_add("csv/file", bench_file, 0);
    bench_add("csv/push_records", bench_stream, PUSH_RECORDS);
    bench_add("csv/push_whole", bench_stream, PUSH_WHOLE);
}
