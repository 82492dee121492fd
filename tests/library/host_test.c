/* The library in a program that forks, uses OpenMP itself, or is short of threads or address space. */
#include "tests/library/support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not a status that libgomp or anything else would exit with. */
constexpr int CHILD_SUCCEEDED = 42;
constexpr unsigned HANG_SECONDS = 120;
constexpr size_t ITEMS = 4 * MANY;
/* Root is exempt from RLIMIT_NPROC. This user has no other processes to count against it. */
constexpr uid_t UNUSED_USER = 61234;

typedef struct callers {
    pthread_t first;
    atomic_bool has_others;
} callers;

static int add_key(void *context, const void *record, size_t, numasort_key *key)
{
    callers *seen = context;
    if (!pthread_equal(pthread_self(), seen->first))
        seen->has_others = true;
    item given;
    memcpy(&given, record, sizeof given);
    numasort_key_add_integer(key, (int64_t)given.key, false);
    return 0;
}

/* `used_threads` says whether any but the caller's made a key. */
static bool sorts_with(const char *threads, bool *used_threads)
{
    numasort_job *job = JOB("threads", threads);
    callers seen = {.first = pthread_self()};
    numasort_set_key_function(job, add_key, &seen);
    size_t count = ITEMS;
    item *items = items_create(count);
    bool is_right = items && numasort_sort_array(job, items, &count, sizeof *items) == NUMASORT_OK &&
                    count == ITEMS && items_are_sorted(items, count);
    if (!is_right)
        fprintf(stderr, "not sorted: %s\n", numasort_message(job));
    *used_threads = seen.has_others;
    numasort_destroy(job);
    free(items);
    return is_right;
}

static bool sorts(const char *threads)
{
    bool used_threads;
    return sorts_with(threads, &used_threads);
}

static void expect_in_child(bool (*succeeds)(long), long argument)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        alarm(HANG_SECONDS);
        _exit(succeeds(argument) ? CHILD_SUCCEEDED : EXIT_FAILURE);
    }
    int state;
    assert_int_equal(waitpid(child, &state, 0), child);
    if (!WIFEXITED(state) || WEXITSTATUS(state) != CHILD_SUCCEEDED)
        fail_msg("with %ld, the child ended in state %#x", argument, (unsigned)state);
}

static bool sorts_in_parallel(long)
{
    return sorts("6");
}

static void a_child_sorts_after_its_parent(void **)
{
    assert_true(sorts("6"));
    expect_in_child(sorts_in_parallel, 0);
    assert_true(sorts("6"));
}

static void a_child_sorts_after_its_parents_own_openmp(void **)
{
    int threads = 0;
#pragma omp parallel num_threads(4) reduction(+ : threads)
    threads++;
    assert_int_equal(threads, 4);
    expect_in_child(sorts_in_parallel, 0);
}

static void a_job_inside_a_parallel_region_adds_no_threads(void **)
{
    int right = 0;
#pragma omp parallel num_threads(2) reduction(+ : right)
    {
        bool used_threads;
        right += sorts_with("4", &used_threads) && !used_threads;
    }
    assert_int_equal(right, 2);
}

static bool set_limit(unsigned resource, rlim_t limit)
{
    return setrlimit(resource, &(struct rlimit){limit, limit}) == 0;
}

static bool sorts_with_tasks(long tasks)
{
    bool used_threads;
    return (geteuid() != 0 || setuid(UNUSED_USER) == 0) && set_limit(RLIMIT_NPROC, (rlim_t)tasks) &&
           sorts_with("16", &used_threads) && (tasks > 1 || !used_threads);
}

static void threads_that_cannot_start_are_done_without(void **)
{
    for (long tasks = 1; tasks < 16; tasks *= 3)
        expect_in_child(sorts_with_tasks, tasks);
}

static bool sorts_with_spare_mib(unsigned resource, long spare_mib)
{
    char line[64];
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (!sizes)
        return false;
    long pages = fgets(line, sizeof line, sizes) ? strtol(line, nullptr, 10) : 0;
    fclose(sizes);
    return set_limit(resource, (rlim_t)(pages * getpagesize() + (spare_mib << 20))) && sorts("64");
}

static bool sorts_in_address_space(long spare_mib)
{
    return sorts_with_spare_mib(RLIMIT_AS, spare_mib);
}

static bool sorts_in_data_size(long spare_mib)
{
    return sorts_with_spare_mib(RLIMIT_DATA, spare_mib);
}

static void a_job_fits_its_address_space(void **)
{
    for (long spare_mib = 100; spare_mib < 1000; spare_mib *= 3) {
        expect_in_child(sorts_in_address_space, spare_mib);
        expect_in_child(sorts_in_data_size, spare_mib);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_fits_its_address_space),
        cmocka_unit_test(threads_that_cannot_start_are_done_without),
        cmocka_unit_test(a_child_sorts_after_its_parent),
        cmocka_unit_test(a_child_sorts_after_its_parents_own_openmp),
        cmocka_unit_test(a_job_inside_a_parallel_region_adds_no_threads),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
