#include "numa/thread_room.h"

#include "numa/cgroup.h"

#include <stdlib.h>
#include <sys/resource.h>

/* For what other processes start between this look and the threads' start. */
constexpr uint64_t SPARE_TASKS = 1024;
constexpr uint64_t STRICT_OVERCOMMIT = 2;

uint64_t thread_room_limit(unsigned resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : NO_LIMIT;
}

bool thread_room_wants_small_stacks(void)
{
    return thread_room_limit(RLIMIT_AS) != NO_LIMIT || thread_room_limit(RLIMIT_DATA) != NO_LIMIT;
}

/* A leader's stack shows that one of the default size can be mapped, but not one of a size for OpenMP alone.
 */
static bool may_lack_stacks(const char *root, kernel_fault *fault)
{
    return thread_room_wants_small_stacks() || getenv("OMP_STACKSIZE") || getenv("OMP_STACKSIZE_ALL") ||
           getenv("GOMP_STACKSIZE") ||
           kernel_read_number(root, "proc/sys/vm/overcommit_memory", 0, fault) == STRICT_OVERCOMMIT;
}

/* From "0.10 0.20 0.30 2/345 6789". No file counts one user's tasks, so the host's stand for them too. */
static uint64_t count_host_tasks(const char *root, kernel_fault *fault)
{
    SCOPED_KERNEL_FILE file;
    kernel_file_open(&file, root, "proc/loadavg", fault);
    const char *line = kernel_file_line(&file), *slash = line ? strchr(line, '/') : nullptr;
    if (!slash)
        return NO_LIMIT;
    slash++;
    return kernel_parse_number(&slash, NO_LIMIT);
}

bool thread_room_is_ample(const char *root, size_t count)
{
    kernel_fault fault = {};
    if (may_lack_stacks(root, &fault))
        return false;
    uint64_t most = limit_min(kernel_read_number(root, "proc/sys/kernel/threads-max", NO_LIMIT, &fault),
                              kernel_read_number(root, "proc/sys/kernel/pid_max", NO_LIMIT, &fault));
    uint64_t tasks = count_host_tasks(root, &fault);
    if (tasks == NO_LIMIT ||
        limit_less(limit_min(most, thread_room_limit(RLIMIT_NPROC)), tasks) < count + SPARE_TASKS)
        return false;
    cgroup groups[CGROUP_CONTROLLERS];
    cgroups_find(root, groups, &fault);
    return cgroup_spare_tasks(&groups[CGROUP_PIDS], &fault) >= count + SPARE_TASKS && !fault.code;
}
