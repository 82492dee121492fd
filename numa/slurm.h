/* Slurm's allocation, from the environment: a site need not enforce it, yet a job should keep to it. */
#ifndef NUMA_SLURM_H
#define NUMA_SLURM_H

#include "numa/kernel_file.h"

typedef struct slurm_allotment {
    size_t sharers; /* The processes that divide the node's allocation. */
    uint64_t cpus;  /* This process's part, or NO_LIMIT. */
    uint64_t bytes;
} slurm_allotment;

slurm_allotment slurm_read_allotment(size_t sharers);

#endif
