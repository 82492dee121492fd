/* What this process may use, from its affinity, cgroups v1 and v2, ulimit, Slurm and OpenMP's variables. */
#ifndef NUMA_LIMITS_H
#define NUMA_LIMITS_H

#include "base/error.h"
#include "numa/kernel_file.h"

typedef struct host_limits {
    size_t cpus;
    const char *cpus_from; /* Static text for --explain, such as "cgroup CPU quota". */
    uint64_t total_bytes;  /* The least of RAM and of every limit on it: what `-S 50%` halves. */
    uint64_t usable_bytes; /* The same, counting only what is free now. */
    const char *memory_from;
    size_t descriptors; /* How many more files can be opened. */

    /* What the system would refuse to exceed, so these bound --threads and -S too. NO_LIMIT if nothing does.
     */
    uint64_t most_threads, most_bytes;
    const char *most_threads_from, *most_bytes_from;
    kernel_fault fault;
} host_limits;

/* `root` stands before /proc and /sys: "" for this host. `sharers` is the number of this job's processes on
 * the host, which divide what they have in common. */
host_limits limits_read(const char *root, size_t sharers);
/* Fails if a file with a memory limit could not be read, so that the figures may be too high. */
status limits_check_memory(const host_limits *self, error *err);

/* The bytes that the host and the cgroup can still give, the lesser of the two. Reclaimable cache counts as
 * free. */
uint64_t limits_free_bytes(const char *root);

/* This process's resident size now, and at its peak since it started this program. */
uint64_t limits_resident_bytes(void);
uint64_t limits_peak_resident_bytes(void);

#endif
