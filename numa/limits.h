/* What this process may use, from its affinity, cgroups v1 and v2, and Slurm. */
#ifndef NUMA_LIMITS_H
#define NUMA_LIMITS_H

#include "base/bytes.h"

typedef struct host_limits {
    size_t cpus;
    const char *cpus_from; /* Static text for --explain, such as "cgroup CPU quota". */
    uint64_t
        total_bytes; /* The least of RAM, the cgroup's limit and Slurm's allocation: what `-S 50%` halves. */
    uint64_t usable_bytes; /* The same, counting only what is free now. */
    const char *memory_from;
    size_t descriptors; /* How many more files can be opened. */
} host_limits;

/* `root` stands before /proc and /sys: "" for this host. `sharers` is the number of this job's processes on
 * the host, which divide what they have in common. Anything unreadable is taken as no limit. */
host_limits limits_read(const char *root, size_t sharers);

/* The bytes that the host and the cgroup can still give, the lesser of the two. Reclaimable cache counts as
 * free. */
uint64_t limits_free_bytes(const char *root);

/* This process's resident size now, and at its peak since it started this program. */
uint64_t limits_resident_bytes(void);
uint64_t limits_peak_resident_bytes(void);

#endif
