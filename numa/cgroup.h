/* The limits of this process's control groups, in either version. */
#ifndef NUMA_CGROUP_H
#define NUMA_CGROUP_H

#include "numa/kernel_file.h"

#include <limits.h>

typedef enum cgroup_controller {
    CGROUP_MEMORY,
    CGROUP_CPU,
    CGROUP_CPUSET,
    CGROUP_PIDS,
    CGROUP_CONTROLLERS
} cgroup_controller;

typedef struct cgroup {
    char directory[PATH_MAX]; /* Empty if the controller is not mounted. */
    size_t mount_bytes;       /* The length of the topmost visible ancestor's path. */
    bool is_v1;
} cgroup;

typedef struct memory_room {
    uint64_t total_bytes;
    uint64_t free_bytes;
} memory_room;

void cgroups_find(const char *root, cgroup groups[CGROUP_CONTROLLERS], kernel_fault *fault);

/* These three take the least over the group and its ancestors, or NO_LIMIT, and use the group up. */
memory_room cgroup_memory(cgroup *self, uint64_t host_bytes, kernel_fault *fault);
uint64_t cgroup_quota_cpus(cgroup *self);
/* 0 if ancestors are hidden, as in a container: they may have any limit. */
uint64_t cgroup_spare_tasks(cgroup *self, kernel_fault *fault);
/* The size of the cpuset, or 0 if there is none. */
size_t cgroup_cpuset_cpus(const cgroup *self);

#endif
