/* Plans are checked on hosts that hwloc makes up, and running on this one. */
#include "numa/affinity.h"
#include "numa/team.h"

#include <omp.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

constexpr int WORKERS = 5;
constexpr int ROUNDS = 20;

static team *create_team(const char *host, team_options options)
{
    team *created = nullptr;
    error err;
    setenv("HWLOC_SYNTHETIC", host, 1);
    if (!*host)
        unsetenv("HWLOC_SYNTHETIC");
    assert_int_equal(team_create(&options, &created, &err), STATUS_OK);
    return created;
}

static void assert_plan(const char *host, team_options options, const char *expected)
{
    team *planned = create_team(host, options);
    buffer text = {};
    team_describe(planned, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    team_destroy(planned);
}

static void plans_follow_the_host(void **)
{
    assert_plan("numa:2(indexes=7,3) pu:4", (team_options){3, true, 0, 1},
                "  node 3: 2 workers on CPUs 4-7\n  node 7: 1 worker on CPUs 0-3\n");
    /* Two kinds of memory beside each cache. */
    assert_plan("pack:1 l3:2 [numa] [numa] pu:2", (team_options){4, true, 0, 1},
                "  node 0: 2 workers on CPUs 0-1\n  node 2: 2 workers on CPUs 2-3\n");
    assert_plan("numa:4 pu:2", (team_options){4, true, 1, 2},
                "  node 2: 2 workers on CPUs 4-5\n  node 3: 2 workers on CPUs 6-7\n");
    /* This sharer's stretch is CPUs 0 to 7. */
    assert_plan("numa:4 pu:6", (team_options){8, true, 0, 3},
                "  node 0: 6 workers on CPUs 0-5\n  node 1: 2 workers on CPUs 6-11\n");

    team *unpinned = create_team("numa:4 pu:2", (team_options){8, false, 0, 1});
    assert_int_equal(team_node_count(unpinned), 1);
    team_destroy(unpinned);
}

static void any_first_workers_are_balanced(void **)
{
    team *planned = create_team("numa:8 core:16 pu:2", (team_options){256, true, 0, 1});
    size_t counts[8] = {};
    assert_int_equal(team_node_count(planned), 8);
    for (size_t worker = 0; worker < team_size(planned); worker++) {
        size_t node = team_node_of(planned, worker);
        assert_int_equal(counts[node]++, worker / 8);
        assert_int_equal(team_worker_cpu(planned, worker) / 32, team_system_node(planned, node));
    }
    team_destroy(planned);
}

static status count_call(void *context, size_t worker, error *)
{
    ((int *)context)[worker]++;
    return STATUS_OK;
}

/* Returns the team if each worker ran as often as it should. */
static void *run_rounds(void *crew)
{
    int calls[WORKERS] = {};
    error err;
    bool is_right = true;
    for (size_t round = 0; round < (size_t)ROUNDS * WORKERS; round++)
        is_right &= team_run(crew, round % WORKERS + 1, count_call, calls, &err) == STATUS_OK;
    for (int worker = 0; worker < WORKERS; worker++)
        is_right &= calls[worker] == ROUNDS * (WORKERS - worker);
    return is_right ? crew : nullptr;
}

static void two_jobs_run_at_once_and_one_has_no_threads(void **)
{
    team *first = create_team("", (team_options){WORKERS, true, 0, 1});
    team *second = create_team("", (team_options){WORKERS, true, 0, 1});
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, nullptr, run_rounds, second), 0);
    assert_non_null(run_rounds(first));
    pthread_join(thread, &result);
    assert_non_null(result);
    assert_true(team_worker_cpu_seconds(first, 0) > 0);

    int levels = omp_get_max_active_levels();
    omp_set_max_active_levels(0);
    assert_non_null(run_rounds(first));
    omp_set_max_active_levels(levels);
    team_destroy(first);
    team_destroy(second);
}

static status note_thread(void *context, size_t worker, error *)
{
    ((pid_t *)context)[worker] = gettid();
    return STATUS_OK;
}

/* Runs of other sizes in between must not end threads or start them again. */
static void each_worker_keeps_a_thread_of_its_own(void **)
{
    constexpr size_t most = 21;
    team *crew = create_team("", (team_options){most, true, 0, 1});
    pid_t first[most] = {};
    static const size_t sizes[] = {2, 12, 3, most, 1, 10, most};
    for (size_t round = 0; round < COUNT_OF(sizes); round++) {
        pid_t now[most] = {};
        error err;
        assert_int_equal(team_run(crew, sizes[round], note_thread, now, &err), STATUS_OK);
        for (size_t worker = 0; worker < most; worker++) {
            first[worker] = first[worker] ? first[worker] : now[worker];
            assert_int_equal(now[worker], worker < sizes[round] ? first[worker] : 0);
        }
    }
    assert_int_equal(first[0], gettid());
    for (size_t worker = 0; worker < most; worker++)
        for (size_t other = 0; other < worker; other++)
            assert_int_not_equal(first[worker], first[other]);
    team_destroy(crew);
}

static status fail_one(void *context, size_t worker, error *err)
{
    return worker == *(size_t *)context ? error_set(err, STATUS_BAD_INPUT, "worker %zu", worker)
                                        : error_stopped(err);
}

static void a_failure_outranks_stops(void **)
{
    team *crew = create_team("", (team_options){WORKERS, true, 0, 1});
    size_t failing = 3;
    error err;
    assert_int_equal(team_run(crew, WORKERS, fail_one, &failing, &err), STATUS_BAD_INPUT);
    assert_string_equal(err.message, "worker 3");
    assert_int_equal(team_run(crew, 3, fail_one, &failing, &err), STATUS_STOPPED);
    team_destroy(crew);
}

static status note_binding(void *context, size_t worker, error *err)
{
    return affinity_get((cpu_mask *)context + worker) ? STATUS_OK
                                                      : error_set(err, STATUS_SYSTEM, "no affinity");
}

/* HWLOC_THISSYSTEM makes a made-up host count as real, so that CPUs 0 and 1 become a node each. */
static void workers_are_bound_and_the_caller_is_restored(void **)
{
    cpu_mask before, after, seen[2];
    affinity_read_allowed(&before);
    if (!cpu_mask_has(&before, 0) || !cpu_mask_has(&before, 1))
        skip();
    setenv("HWLOC_THISSYSTEM", "1", 1);
    team *crew = create_team("numa:2 pu:1", (team_options){2, true, 0, 1});
    unsetenv("HWLOC_THISSYSTEM");

    error err;
    assert_true(affinity_get(&before));
    assert_int_equal(team_run(crew, 2, note_binding, seen, &err), STATUS_OK);
    assert_true(affinity_get(&after));
    assert_memory_equal(&before, &after, sizeof before);
    assert_int_equal(team_node_count(crew), 2);
    for (size_t worker = 0; worker < 2; worker++) {
        int cpu = team_system_node(crew, team_node_of(crew, worker));
        assert_int_equal(cpu_mask_count(&seen[worker]), 1);
        assert_true(cpu_mask_has(&seen[worker], (size_t)cpu));
        assert_int_equal(team_worker_cpu(crew, worker), cpu);
    }
    team_destroy(crew);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_follow_the_host),
        cmocka_unit_test(any_first_workers_are_balanced),
        cmocka_unit_test(two_jobs_run_at_once_and_one_has_no_threads),
        cmocka_unit_test(each_worker_keeps_a_thread_of_its_own),
        cmocka_unit_test(a_failure_outranks_stops),
        cmocka_unit_test(workers_are_bound_and_the_caller_is_restored),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
