/* Limits are read from made-up /proc and /sys trees, so that every kind of host can be tried on any. */
#include "numa/affinity.h"
#include "numa/kernel_file.h"
#include "numa/limits.h"
#include "numa/thread_room.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define V2_MOUNT "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"

static char root[64];

static void put(const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int make_host(void **)
{
    snprintf(root, sizeof root, "/tmp/numasort-limits-XXXXXX");
    if (!mkdtemp(root))
        return -1;
    static const char *const variables[] = {"HWLOC_SYNTHETIC",      "HWLOC_XMLFILE",
                                            "SLURM_CPUS_ON_NODE",   "SLURM_CPUS_PER_TASK",
                                            "SLURM_MEM_PER_CPU",    "SLURM_MEM_PER_NODE",
                                            "SLURM_NODEID",         "SLURM_STEP_ID",
                                            "SLURM_TASKS_PER_NODE", "SLURM_STEP_TASKS_PER_NODE",
                                            "SLURM_MEM_PER_GPU",    "SLURM_GPUS_ON_NODE",
                                            "SLURM_JOB_GPUS",       "SLURM_STEP_GPUS",
                                            "OMP_NUM_THREADS",      "OMP_THREAD_LIMIT",
                                            "OMP_STACKSIZE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    put("proc/meminfo", "MemTotal:  8388608 kB\nMemFree: 1024 kB\nMemAvailable:  6291456 kB\n");
    return 0;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static int remove_host(void **)
{
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_memory(size_t sharers, uint64_t total_mib, uint64_t usable_mib, const char *source)
{
    host_limits limits = limits_read(root, sharers);
    assert_int_equal(limits.total_bytes, total_mib * MIB);
    assert_int_equal(limits.usable_bytes, usable_mib * MIB);
    assert_string_equal(limits.memory_from, source);
}

static void a_bare_host_gives_its_free_memory(void **)
{
    assert_memory(1, 8192, 6144, "free RAM");
    assert_memory(4, 2048, 1536, "free RAM");
    assert_int_equal(limits_free_bytes(root), 6 * GIB);
    assert_true(limits_read("/nonexistent", 1).usable_bytes > 0);
}

static void v2_takes_the_least_ancestor_and_frees_cache(void **)
{
    put("proc/self/cgroup", "0::/job/step\n");
    put("proc/self/mountinfo", V2_MOUNT);
    put("cg/job/step/memory.max", "max\n");
    put("cg/job/step/memory.high", "943718400\n");
    put("cg/job/memory.max", "1048576000\n");
    put("cg/job/memory.current", "838860800\n");
    put("cg/job/memory.stat",
        "file 524288000\nshmem 209715200\ninactive_file 209715200\nactive_file 104857600\n");
    assert_memory(1, 900, 500, "cgroup memory limit");
    assert_int_equal(limits_free_bytes(root), 500 * MIB);
    put("cg/job/memory.current", "2000000000\n");
    assert_int_equal(limits_free_bytes(root), 0);
}

static void v1_wins_over_an_empty_v2_and_knows_hidden_ancestors(void **)
{
    put("proc/self/cgroup", "4:memory:/docker/abc/inner\n0::/\n");
    put("proc/self/mountinfo",
        V2_MOUNT "31 1 0:27 /docker/ab /other rw - cgroup cgroup rw,memory\n"
                 "32 1 0:27 /docker/abc /my\\040memory rw - cgroup cgroup rw,memory\n");
    put("cg/memory.max", "1048576\n");
    put("other/memory.limit_in_bytes", "1048576\n");
    put("my memory/inner/memory.limit_in_bytes", "9223372036854771712\n");
    put("my memory/inner/memory.usage_in_bytes", "209715200\n");
    put("my memory/inner/memory.stat",
        "hierarchical_memory_limit 536870912\ntotal_inactive_file 104857600\n");
    assert_memory(1, 512, 412, "cgroup memory limit");
}

static void an_overlong_mount_line_hides_nothing(void **)
{
    static char mounts[3 * KERNEL_LINE_BYTES];
    snprintf(mounts, sizeof mounts, "%*s\n" V2_MOUNT, 2 * (int)KERNEL_LINE_BYTES + 100, "overlay");
    put("proc/self/mountinfo", mounts);
    put("proc/self/cgroup", "0::/../outside\n");
    put("cg/memory.max", "268435456\n");
    assert_memory(1, 256, 256, "cgroup memory limit");
}

static void quotas_round_up_and_are_shared(void **)
{
    size_t host_cpus = limits_read(root, 1).cpus;
    put("proc/self/cgroup", "0::/a/b\n");
    put("proc/self/mountinfo", V2_MOUNT "31 1 0:27 / /set rw - cgroup cgroup rw,cpuset\n"
                                        "32 1 0:28 / /cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("cg/a/b/cpu.max", "max 100000\n");
    put("cg/a/cpu.max", "150000 100000\n");
    assert_int_equal(limits_read(root, 1).cpus, size_min(host_cpus, 2));
    assert_int_equal(limits_read(root, 3).cpus, 1);

    put("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/a/b\n0::/\n");
    put("cpu/a/b/cpu.cfs_quota_us", "-1\n");
    put("cpu/a/cpu.cfs_quota_us", "50000\n");
    put("cpu/a/cpu.cfs_period_us", "100000\n");
    assert_int_equal(limits_read(root, 1).cpus, 1);
    assert_string_equal(limits_read(root, 1).cpus_from, host_cpus > 1 ? "cgroup CPU quota" : "CPU affinity");
}

static void sharers_divide_the_host_and_affinity_bounds_them(void **)
{
    put("sys/devices/system/cpu/online", "0-2,8,10-11\n");
    assert_int_equal(kernel_count_list(root, "sys/devices/system/cpu/online"), 6);
    assert_int_equal(limits_read(root, 6).cpus, 1);

    cpu_mask earlier, one = {};
    assert_true(affinity_get(&earlier));
    cpu_mask_add(&one, (size_t)cpu_mask_next(&earlier, -1));
    assert_true(affinity_set(&one));
    size_t cpus = limits_read(root, 1).cpus;
    assert_true(affinity_set(&earlier));
    assert_int_equal(cpus, affinity_is_set_by_openmp() ? limits_read(root, 1).cpus : 1);
}

static void slurm_sizes_the_job(void **)
{
    setenv("HWLOC_SYNTHETIC", "numa:4 core:8 pu:2", 1);
    assert_int_equal(limits_read(root, 1).cpus, 64);
    setenv("SLURM_MEM_PER_NODE", "0", 1);
    setenv("SLURM_CPUS_PER_TASK", "many", 1);
    assert_memory(1, 8192, 6144, "free RAM");

    setenv("SLURM_MEM_PER_NODE", "1200", 1);
    setenv("SLURM_CPUS_ON_NODE", "12", 1);
    setenv("SLURM_TASKS_PER_NODE", "2(x3),4", 1);
    assert_memory(1, 1200, 1200, "Slurm allocation");
    assert_int_equal(limits_read(root, 1).cpus, 12);

    setenv("SLURM_STEP_ID", "0", 1);
    setenv("SLURM_NODEID", "2", 1);
    assert_memory(1, 600, 600, "Slurm allocation");
    setenv("SLURM_NODEID", "3", 1);
    assert_memory(4, 300, 300, "Slurm allocation");
    assert_int_equal(limits_read(root, 4).cpus, 3);

    unsetenv("SLURM_MEM_PER_NODE");
    setenv("SLURM_MEM_PER_CPU", "100", 1);
    setenv("SLURM_CPUS_PER_TASK", "2", 1);
    assert_memory(1, 200, 200, "Slurm allocation");
    assert_string_equal(limits_read(root, 1).cpus_from, "Slurm allocation");
}

static void a_slurm_shell_has_the_whole_node(void **)
{
    setenv("HWLOC_SYNTHETIC", "core:64 pu:1", 1);
    setenv("SLURM_MEM_PER_NODE", "3200", 1);
    setenv("SLURM_CPUS_ON_NODE", "32", 1);
    setenv("SLURM_TASKS_PER_NODE", "32", 1);
    setenv("SLURM_STEP_ID", "4294967290", 1);
    assert_memory(1, 3200, 3200, "Slurm allocation");
    assert_int_equal(limits_read(root, 1).cpus, 32);

    setenv("SLURM_STEP_ID", "3", 1);
    setenv("SLURM_STEP_TASKS_PER_NODE", "4", 1);
    assert_memory(1, 800, 800, "Slurm allocation");
    assert_int_equal(limits_read(root, 1).cpus, 8);
}

static void slurm_memory_may_come_with_gpus(void **)
{
    setenv("SLURM_MEM_PER_GPU", "500", 1);
    assert_memory(1, 500, 500, "Slurm allocation");
    setenv("SLURM_JOB_GPUS", "0,2,3", 1);
    assert_memory(1, 1500, 1500, "Slurm allocation");
    setenv("SLURM_GPUS_ON_NODE", "4", 1);
    assert_memory(2, 1000, 1000, "Slurm allocation");
}

static void openmp_variables_bound_the_threads(void **)
{
    setenv("HWLOC_SYNTHETIC", "core:64 pu:1", 1);
    static const char *const senseless[] = {"", "0", "-2", "3x", "many"};
    for (size_t i = 0; i < COUNT_OF(senseless); i++) {
        setenv("OMP_NUM_THREADS", senseless[i], 1);
        assert_int_equal(limits_read(root, 1).cpus, 64);
    }
    setenv("OMP_NUM_THREADS", " 6,2", 1);
    host_limits limits = limits_read(root, 1);
    assert_int_equal(limits.cpus, 6);
    assert_string_equal(limits.cpus_from, "OMP_NUM_THREADS");
    assert_int_equal(limits.most_threads, NO_LIMIT);

    setenv("OMP_THREAD_LIMIT", "5", 1);
    limits = limits_read(root, 1);
    assert_int_equal(limits.cpus, 5);
    assert_int_equal(limits.most_threads, 5);
}

static void a_read_error_is_not_the_end_of_a_file(void **)
{
    error err;
    put("proc/self/cgroup", "0::/\n");
    put("proc/self/mountinfo", V2_MOUNT);
    host_limits limits = limits_read(root, 1);
    assert_int_equal(limits_check_memory(&limits, &err), STATUS_OK);

    put("cg/memory.max/a directory opens but cannot be read", "");
    limits = limits_read(root, 1);
    assert_int_equal(limits_check_memory(&limits, &err), STATUS_SYSTEM);
    assert_int_equal(err.system_code, EISDIR);
    assert_non_null(strstr(err.message, "memory.max"));
}

static void room_for_threads_is_ample_only_far_from_every_limit(void **)
{
    if (thread_room_wants_small_stacks() || thread_room_limit(RLIMIT_NPROC) < 2000)
        skip();
    assert_false(thread_room_is_ample(root, 8));
    put("proc/loadavg", "0.00 0.01 0.05 1/300 999\n");
    assert_true(thread_room_is_ample(root, 8));
    put("proc/sys/kernel/threads-max", "400\n");
    assert_false(thread_room_is_ample(root, 8));
    put("proc/sys/kernel/threads-max", "400000\n");

    put("proc/self/cgroup", "0::/a/b\n");
    put("proc/self/mountinfo", V2_MOUNT);
    put("cg/a/b/pids.current", "1\n");
    put("cg/a/b/pids.max", "max\n");
    put("cg/a/pids.max", "5000\n");
    put("cg/a/pids.current", "4990\n");
    assert_false(thread_room_is_ample(root, 8));
    put("cg/a/pids.current", "10\n");
    assert_true(thread_room_is_ample(root, 8));

    setenv("OMP_STACKSIZE", "900G", 1);
    assert_false(thread_room_is_ample(root, 8));
    unsetenv("OMP_STACKSIZE");
    /* The mount is then a container's own group, under others that cannot be seen. */
    put("cg/pids.current", "10\n");
    assert_false(thread_room_is_ample(root, 8));
}

static void descriptors_and_resident_size_follow_the_process(void **)
{
    size_t spare = limits_read(root, 1).descriptors;
    int fd = open("/dev/null", O_RDONLY);
    assert_int_equal(limits_read(root, 1).descriptors, spare - 1);
    close(fd);

    uint64_t before = limits_resident_bytes();
    void *pages =
        mmap(nullptr, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    assert_true(limits_resident_bytes() >= before + 4 * MIB);
    munmap(pages, 8 * MIB);
    assert_true(limits_peak_resident_bytes() >= before + 4 * MIB);
}

#define HOST_TEST(test) cmocka_unit_test_setup_teardown(test, make_host, remove_host)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_bare_host_gives_its_free_memory),
        HOST_TEST(v2_takes_the_least_ancestor_and_frees_cache),
        HOST_TEST(v1_wins_over_an_empty_v2_and_knows_hidden_ancestors),
        HOST_TEST(an_overlong_mount_line_hides_nothing),
        HOST_TEST(quotas_round_up_and_are_shared),
        HOST_TEST(sharers_divide_the_host_and_affinity_bounds_them),
        HOST_TEST(slurm_sizes_the_job),
        HOST_TEST(a_slurm_shell_has_the_whole_node),
        HOST_TEST(slurm_memory_may_come_with_gpus),
        HOST_TEST(openmp_variables_bound_the_threads),
        HOST_TEST(a_read_error_is_not_the_end_of_a_file),
        HOST_TEST(room_for_threads_is_ample_only_far_from_every_limit),
        HOST_TEST(descriptors_and_resident_size_follow_the_process),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
