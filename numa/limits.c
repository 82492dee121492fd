/* Each source of limits may be missing or unenforced, so all are read and the least wins. This runs before
 * every job, however small: it reads a few short files, and loads no topology unless told to. */
#include "numa/limits.h"

#include "numa/cgroup.h"
#include "numa/slurm.h"
#include "numa/topology.h"

#include <dirent.h>
#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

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

static memory_room read_host_memory(const char *root)
{
    static const char *const labels[] = {"MemTotal", "MemAvailable"};
    uint64_t kib[] = {0, NO_LIMIT};
    kernel_read_labelled(root, "proc/meminfo", labels, kib, COUNT_OF(labels));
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
    struct rlimit limit;
    size_t most = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit_min(limit.rlim_cur, INT_MAX) : INT_MAX;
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

host_limits limits_read(const char *root, size_t sharers)
{
    host_limits self = {.cpus = SIZE_MAX, .total_bytes = NO_LIMIT, .usable_bytes = NO_LIMIT};
    cgroup groups[CGROUP_CONTROLLERS];
    cgroups_find(root, groups);
    slurm_share slurm = slurm_read_share(sharers);

    size_t simulated_cpus = count_simulated_cpus();
    if (simulated_cpus)
        lower_cpus(&self, simulated_cpus / slurm.sharers, "hwloc topology");
    else
        lower_to_host_cpus(&self, root, groups, slurm.sharers);
    lower_cpus(&self, slurm.cpus, "Slurm allocation");

    memory_room host = read_host_memory(root);
    lower_memory(&self, host, slurm.sharers, "free RAM");
    lower_memory(&self, cgroup_memory(&groups[CGROUP_MEMORY], host.total_bytes), slurm.sharers,
                 "cgroup memory limit");
    lower_memory(&self, (memory_room){slurm.bytes, slurm.bytes}, 1, "Slurm allocation");

    self.descriptors = count_spare_descriptors();
    return self;
}

uint64_t limits_free_bytes(const char *root)
{
    cgroup groups[CGROUP_CONTROLLERS];
    cgroups_find(root, groups);
    memory_room host = read_host_memory(root);
    return limit_min(host.free_bytes, cgroup_memory(&groups[CGROUP_MEMORY], host.total_bytes).free_bytes);
}

static uint64_t read_status_bytes(const char *label)
{
    uint64_t kib = 0;
    kernel_read_labelled("/proc/self", "status", &label, &kib, 1);
    return kib * KIB;
}

uint64_t limits_resident_bytes(void)
{
    return read_status_bytes("VmRSS");
}

/* getrusage would also count the program that this process ran before exec. */
uint64_t limits_peak_resident_bytes(void)
{
    return read_status_bytes("VmHWM");
}
