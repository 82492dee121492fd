/* Google Benchmark for cases that are written in C. It has no C interface of its own. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bench bench;
typedef void bench_case(bench *self, int variant);

void bench_add(const char *name, bench_case *function, int variant);
void bench_add_stages(void);
void bench_add_library(void);

/* The condition of the timed loop. */
bool bench_goes_on(bench *self);
void bench_pause(bench *self);
void bench_resume(bench *self);
/* After the loop: the work of one turn. */
void bench_set_work(bench *self, uint64_t records, uint64_t bytes);
/* Ends the program, since no figure would mean anything. */
[[noreturn]] void bench_fail(const char *why);

typedef struct bench_item {
    uint64_t key, payload;
} bench_item;

/* std::stable_sort by key, with the comparison inlined. */
void bench_stable_sort(bench_item *items, size_t count);

/* The splitmix64 sequence. */
static inline uint64_t bench_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

#ifdef __cplusplus
}
#endif

#endif
