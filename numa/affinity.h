/* Sets of CPUs by their system numbers, and the calling thread's binding. */
#ifndef NUMA_AFFINITY_H
#define NUMA_AFFINITY_H

#include "base/buffer.h"

#include <sched.h>

/* The most that Linux can be built for. A fixed size keeps allocation out of every team_run. */
constexpr int CPU_MASK_BITS = 8192;

typedef struct cpu_mask {
    cpu_set_t sets[CPU_MASK_BITS / CPU_SETSIZE];
} cpu_mask;

/* A CPU past CPU_MASK_BITS is never in a mask. */
void cpu_mask_add(cpu_mask *self, size_t cpu);
bool cpu_mask_has(const cpu_mask *self, size_t cpu);
size_t cpu_mask_count(const cpu_mask *self);
/* The first CPU after `cpu`, going round; start from -1. The mask is not empty. */
int cpu_mask_next(const cpu_mask *self, int cpu);
/* As "0-3,8". */
void cpu_mask_describe(const cpu_mask *self, buffer *text);

/* Whether OMP_PROC_BIND or OMP_PLACES has the OpenMP runtime pin its threads. */
bool affinity_is_set_by_openmp(void);
/* The CPUs that the caller may use, as they were before OpenMP pinned it. Never empty. */
void affinity_read_allowed(cpu_mask *allowed);
/* These act on the calling thread, and return false if the system refuses. */
bool affinity_get(cpu_mask *mask);
bool affinity_set(const cpu_mask *mask);

#endif
