/* What may keep a thread from starting: the limits on tasks, and on address space for its stack. */
#ifndef NUMA_THREAD_ROOM_H
#define NUMA_THREAD_ROOM_H

#include "numa/kernel_file.h"

constexpr size_t SMALL_STACK_BYTES = MIB;

/* The soft limit on a resource of getrlimit, or NO_LIMIT. */
uint64_t thread_room_limit(unsigned resource);
/* Whether `ulimit -v` or `-d` is set. Both count a whole stack, however little of it is touched. */
bool thread_room_wants_small_stacks(void);

/* Whether `count` threads are sure to start, even if other processes start many meanwhile. False if that
 * cannot be told. `root` stands before /proc and /sys. */
bool thread_room_is_ample(const char *root, size_t count);

#endif
