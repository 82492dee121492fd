/* Slurm sets each variable only under some options, so every one is optional, and 0 means no limit. */
#include "numa/slurm.h"

#include <stdlib.h>

/* A variable that is unset or not a plain number reads as 0. */
static uint64_t read_variable(const char *name)
{
    const char *text = getenv(name);
    uint64_t value = text ? kernel_parse_number(&text, 0) : 0;
    return text && !*text && value <= UINT32_MAX ? value : 0;
}

/* A batch script is one process, whatever it asked for. Only a step starts the tasks in "2(x3),1". */
static size_t count_node_tasks(void)
{
    const char *list = getenv("SLURM_TASKS_PER_NODE");
    if (!list || !getenv("SLURM_STEP_ID"))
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

slurm_share slurm_read_share(size_t sharers)
{
    slurm_share share = {size_max(size_max(sharers, 1), count_node_tasks()), NO_LIMIT, NO_LIMIT};

    uint64_t task_cpus = read_variable("SLURM_CPUS_PER_TASK");
    uint64_t node_cpus = read_variable("SLURM_CPUS_ON_NODE");
    if (node_cpus)
        share.cpus = size_max(1, node_cpus / share.sharers);
    if (task_cpus)
        share.cpus = limit_min(share.cpus, task_cpus);

    uint64_t node_bytes = read_variable("SLURM_MEM_PER_NODE") * MIB;
    uint64_t cpu_bytes = read_variable("SLURM_MEM_PER_CPU") * MIB;
    uint64_t task_bytes;
    if (node_bytes)
        share.bytes = node_bytes / share.sharers;
    if (cpu_bytes && !__builtin_mul_overflow(cpu_bytes, share.cpus == NO_LIMIT ? 1 : share.cpus, &task_bytes))
        share.bytes = limit_min(share.bytes, task_bytes);
    return share;
}
