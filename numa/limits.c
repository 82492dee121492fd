/* Each source of limits may be missing or unenforced, so all are read and the least wins. This runs before
 * every job, however small: it reads a few short files, and loads no topology unless told to. */
#include "numa/limits.h"

#include "numa/cgroup.h"
#include "numa/slurm.h"
#include "numa/thread_room.h"
#include "numa/topology.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Under a limit on address space, threads may take this fraction of it. */
constexpr uint64_t THREADS_DIVISOR = 4;
/* Besides its stack, a thread maps this much more for a moment to align a block to a huge page. */
constexpr uint64_t ALIGNING_BYTES = 2 * MIB;
/* What glibc's malloc reserves for each thread. */
constexpr uint64_t THREAD_HEAP_BYTES = 64 * MIB;
/* The rest is for what is mapped but not touched, such as the unused ends of growing buffers. */
constexpr uint64_t TOUCHED_PERCENT = 75;

/* Null unless the program has jemalloc in place of glibc's malloc. */
[[gnu::weak]] extern int mallctl(const char *, void *, size_t *, void *, size_t);

static void lower_cpus(host_limits *self, uint64_t cpus, const char *source)
{
    cpus = size_max(cpus, 1);
    if (cpus < self->cpus) {
        self->cpus = cpus;
        self->cpus_from = source;
    }
}

static void lower_memory(host_limits *self, memory_room room, size_t sharers, const char *source)
{
    if (room.total_bytes == NO_LIMIT)
        return;
    self->total_bytes = limit_min(self->total_bytes, room.total_bytes / sharers);
    if (room.free_bytes / sharers < self->usable_bytes) {
        self->usable_bytes = room.free_bytes / sharers;
        self->memory_from = source;
    }
}

static memory_room read_host_memory(const char *root, kernel_fault *fault)
{
    static const char *const labels[] = {"MemTotal", "MemAvailable"};
    uint64_t kib[] = {0, NO_LIMIT};
    kernel_read_labelled(root, "proc/meminfo", labels, kib, COUNT_OF(labels), fault);
    if (!kib[0])
        kib[0] = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / KIB;
    return (memory_room){kib[0] * KIB, limit_min(kib[0], kib[1]) * KIB};
}

/* 0 unless hwloc is told to describe another host. */
static size_t count_simulated_cpus(void)
{
    if (!topology_is_overridden())
        return 0;
    topology host;
    error ignored; /* team_create meets the same failure, and reports it. */
    size_t cpus = topology_read(&host, true, &ignored) == STATUS_OK && host.is_simulated ? host.cpu_count : 0;
    topology_free(&host);
    return cpus;
}

static void lower_to_host_cpus(host_limits *self, const char *root, cgroup *groups, size_t sharers)
{
    cpu_mask allowed;
    affinity_read_allowed(&allowed);
    lower_cpus(self, cpu_mask_count(&allowed), "CPU affinity");
    lower_cpus(self, cgroup_quota_cpus(&groups[CGROUP_CPU]) / sharers, "cgroup CPU quota");
    if (sharers == 1)
        return;
    /* A launcher may have given each process its own affinity, so what they divide is the set around it. */
    size_t common = cgroup_cpuset_cpus(&groups[CGROUP_CPUSET]);
    if (!common)
        common = kernel_count_list(root, "sys/devices/system/cpu/online");
    if (common)
        lower_cpus(self, common / sharers, "share of the host's CPUs");
}

static size_t count_spare_descriptors(void)
{
    size_t most = limit_min(thread_room_limit(RLIMIT_NOFILE), INT_MAX);
    /* From Linux 6.2 the directory's size is the count, which is cheaper than listing it. */
    struct stat directory;
    if (stat("/proc/self/fd", &directory) == 0 && directory.st_size > 0)
        return limit_less(most, (uint64_t)directory.st_size);
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return errno == EMFILE ? 0 : limit_less(most, STDERR_FILENO + 1);
    size_t taken = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        uint64_t fd = kernel_parse_number(&name, NO_LIMIT);
        taken += fd < most && (int)fd != dirfd(listing);
    }
    closedir(listing);
    return most - taken;
}

static uint64_t read_status_bytes(const char *label, kernel_fault *fault)
{
    uint64_t kib = 0;
    kernel_read_labelled("", "proc/self/status", &label, &kib, 1, fault);
    return kib * KIB;
}

static void cap_threads(host_limits *self, uint64_t threads, const char *source)
{
    lower_cpus(self, threads, source);
    if (threads < self->most_threads) {
        self->most_threads = size_max(threads, 1);
        self->most_threads_from = source;
    }
}

/* `mapped_label` names the line of /proc/self/status that counts against the resource. */
static void lower_to_ulimit(host_limits *self, unsigned resource, const char *mapped_label,
                            const char *source)
{
    uint64_t limit = thread_room_limit(resource);
    if (limit == NO_LIMIT)
        return;
    uint64_t room = limit_less(limit, read_status_bytes(mapped_label, &self->fault));
    uint64_t thread_bytes =
        SMALL_STACK_BYTES + ALIGNING_BYTES + (resource == RLIMIT_AS && !mallctl ? THREAD_HEAP_BYTES : 0);
    cap_threads(self, room / THREADS_DIVISOR / thread_bytes, source);
    uint64_t bytes = (room - room / THREADS_DIVISOR) / 100 * TOUCHED_PERCENT;
    lower_memory(self, (memory_room){bytes, bytes}, 1, source);
    if (bytes < self->most_bytes) {
        self->most_bytes = bytes;
        self->most_bytes_from = source;
    }
}

/* The first of a list such as "8,2". NO_LIMIT if it is unset, 0 or no number. */
static uint64_t read_openmp_variable(const char *name)
{
    const char *text = getenv(name);
    uint64_t value = text ? kernel_parse_number(&text, 0) : 0;
    return value && strchr(", \t", *text) ? value : NO_LIMIT;
}

host_limits limits_read(const char *root, size_t sharers)
{
    host_limits self = {.cpus = SIZE_MAX,
                        .total_bytes = NO_LIMIT,
                        .usable_bytes = NO_LIMIT,
                        .most_threads = NO_LIMIT,
                        .most_bytes = NO_LIMIT};
    cgroup groups[CGROUP_CONTROLLERS];
    cgroups_find(root, groups, &self.fault);
    slurm_allotment slurm = slurm_read_allotment(sharers);

    size_t simulated_cpus = count_simulated_cpus();
    if (simulated_cpus)
        lower_cpus(&self, simulated_cpus / slurm.sharers, "hwloc topology");
    else
        lower_to_host_cpus(&self, root, groups, slurm.sharers);
    lower_cpus(&self, slurm.cpus, "Slurm allocation");
    lower_cpus(&self, read_openmp_variable("OMP_NUM_THREADS"), "OMP_NUM_THREADS");
    cap_threads(&self, read_openmp_variable("OMP_THREAD_LIMIT"), "OMP_THREAD_LIMIT");

    memory_room host = read_host_memory(root, &self.fault);
    lower_memory(&self, host, slurm.sharers, "free RAM");
    lower_memory(&self, cgroup_memory(&groups[CGROUP_MEMORY], host.total_bytes, &self.fault), slurm.sharers,
                 "cgroup memory limit");
    lower_memory(&self, (memory_room){slurm.bytes, slurm.bytes}, 1, "Slurm allocation");
    lower_to_ulimit(&self, RLIMIT_AS, "VmSize", "ulimit -v");
    lower_to_ulimit(&self, RLIMIT_DATA, "VmData", "ulimit -d");

    self.descriptors = count_spare_descriptors();
    return self;
}

status limits_check_memory(const host_limits *self, error *err)
{
    if (!self->fault.code)
        return STATUS_OK;
    status result =
        error_system(err, self->fault.code, "cannot read the host's memory limits from %s", self->fault.name);
    error_append(err, "; set a limit with -S");
    return result;
}

/* This only makes a job spill sooner than its limit would, so it goes by the files that it could read. */
uint64_t limits_free_bytes(const char *root)
{
    cgroup groups[CGROUP_CONTROLLERS];
    cgroups_find(root, groups, nullptr);
    memory_room host = read_host_memory(root, nullptr);
    return limit_min(host.free_bytes,
                     cgroup_memory(&groups[CGROUP_MEMORY], host.total_bytes, nullptr).free_bytes);
}

/* getrusage is the second choice, since it also counts the program that this process ran before exec. */
static uint64_t read_resident_bytes(const char *label)
{
    uint64_t bytes = read_status_bytes(label, nullptr);
    struct rusage usage;
    return bytes || getrusage(RUSAGE_SELF, &usage) != 0 ? bytes : (uint64_t)usage.ru_maxrss * KIB;
}

uint64_t limits_resident_bytes(void)
{
    return read_resident_bytes("VmRSS");
}

uint64_t limits_peak_resident_bytes(void)
{
    return read_resident_bytes("VmHWM");
}
