/* Jobs, and arrays whose right order is known without sorting them. */
#ifndef TESTS_LIBRARY_SUPPORT_H
#define TESTS_LIBRARY_SUPPORT_H

#include <numasort.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Enough for several blocks and a team of workers. */
constexpr size_t MANY = 300000;
constexpr size_t KEY_COUNT = 1009;

typedef struct item {
    uint64_t key, position;
} item;

/* Takes names and values in turn. */
#define JOB(...) job_with((const char *[]){__VA_ARGS__, nullptr})

static inline numasort_job *job_with(const char *const *options)
{
    numasort_job *job = numasort_create();
    assert_non_null(job);
    for (; *options; options += 2)
        numasort_set(job, options[0], options[1]);
    return job;
}

static inline uint64_t key_at(uint64_t position)
{
    return (position * 0x9E3779B97F4A7C15 >> 32) % KEY_COUNT;
}

static inline item *items_create(size_t count)
{
    item *items = malloc(count * sizeof *items + 1);
    for (size_t i = 0; items && i < count; i++)
        items[i] = (item){key_at(i), i};
    return items;
}

/* Strict order rules out a repeat, so each item that items_create made is there once. */
static inline bool items_are_sorted(const item *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const item *now = &items[i];
        if (now->position >= count || now->key != key_at(now->position))
            return false;
        if (i && (now[-1].key == now->key ? now[-1].position >= now->position : now[-1].key > now->key))
            return false;
    }
    return true;
}

static inline numasort_status push_text(numasort_job *job, const char *text)
{
    return numasort_push(job, text, strlen(text));
}

/* `wanted` has a | behind each record. Destroys the job. */
static inline void expect_pulled(numasort_job *job, const char *wanted)
{
    char got[256] = "";
    const void *record;
    size_t bytes;
    while (numasort_pull(job, &record, &bytes) == NUMASORT_OK && record)
        snprintf(got + strlen(got), sizeof got - strlen(got), "%.*s|", (int)bytes, (const char *)record);
    assert_string_equal(numasort_message(job), "");
    assert_string_equal(got, wanted);
    numasort_destroy(job);
}

/* Destroys the job. */
static inline void expect_failure(numasort_job *job, numasort_status got, numasort_status wanted,
                                  const char *words)
{
    if (got != wanted || !strstr(numasort_message(job), words))
        fail_msg("status %d, not %d with \"%s\": %s", got, wanted, words, numasort_message(job));
    numasort_destroy(job);
}

static inline const char *file_with(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return path;
}

#endif
