/* Slurm sets each variable only under some options, so every one is optional, and 0 means no limit. */
#include "numa/slurm.h"

#include <stdckdint.h>
#include <stdlib.h>

/* Steps from this number on are Slurm's own: a batch script, or the shell of salloc. */
constexpr uint64_t FIRST_SPECIAL_STEP = 0xfffffff0;

/* A variable that is unset or not a plain number reads as 0. */
static uint64_t read_variable(const char *name)
{
    const char *text = getenv(name);
    uint64_t value = text ? kernel_parse_number(&text, 0) : 0;
    return text && !*text && value <= UINT32_MAX ? value : 0;
}

/* A batch script or a shell is one process, whatever it asked for. Only a step starts the tasks in "2(x3),1".
 */
static size_t count_node_tasks(void)
{
    const char *list = getenv("SLURM_STEP_TASKS_PER_NODE");
    if (!list)
        list = getenv("SLURM_TASKS_PER_NODE");
    if (!list || !getenv("SLURM_STEP_ID") || read_variable("SLURM_STEP_ID") >= FIRST_SPECIAL_STEP)
        return 1;
    uint64_t node = read_variable("SLURM_NODEID");
    for (uint64_t tasks; (tasks = kernel_parse_number(&list, 0));) {
        list += strspn(list, "(x");
        uint64_t repeats = kernel_parse_number(&list, 1);
        if (node < repeats)
            return tasks;
        node -= repeats;
        list += strspn(list, "),");
    }
    return 1;
}

/* Older releases give only a list of their numbers, such as "0,3". */
static uint64_t count_node_gpus(void)
{
    uint64_t gpus = read_variable("SLURM_GPUS_ON_NODE");
    if (gpus)
        return gpus;
    const char *list = getenv("SLURM_STEP_GPUS");
    if (!list)
        list = getenv("SLURM_JOB_GPUS");
    for (gpus = 1; list && (list = strchr(list, ',')); list++)
        gpus++;
    return gpus;
}

/* NO_LIMIT if the variable is unset. */
static uint64_t read_memory(const char *name, uint64_t units, size_t sharers)
{
    uint64_t bytes;
    return ckd_mul(&bytes, read_variable(name) * MIB, units) || !bytes ? NO_LIMIT : bytes / sharers;
}

slurm_allotment slurm_read_allotment(size_t sharers)
{
    slurm_allotment own = {size_max(size_max(sharers, 1), count_node_tasks()), NO_LIMIT, NO_LIMIT};

    uint64_t task_cpus = read_variable("SLURM_CPUS_PER_TASK");
    uint64_t node_cpus = read_variable("SLURM_CPUS_ON_NODE");
    if (node_cpus)
        own.cpus = size_max(1, node_cpus / own.sharers);
    if (task_cpus)
        own.cpus = limit_min(own.cpus, task_cpus);

    own.bytes = limit_min(read_memory("SLURM_MEM_PER_NODE", 1, own.sharers),
                          read_memory("SLURM_MEM_PER_GPU", count_node_gpus(), own.sharers));
    own.bytes =
        limit_min(own.bytes, read_memory("SLURM_MEM_PER_CPU", own.cpus == NO_LIMIT ? 1 : own.cpus, 1));
    return own;
}
