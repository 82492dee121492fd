/* System calls that finish their work: they go on after a short count or EINTR, unless the job is stopped.
 * `name` is the file as messages call it. */
#ifndef BASE_SYSTEM_H
#define BASE_SYSTEM_H

#include "base/bytes.h"
#include "base/error.h"
#include "base/stop.h"

#include <pthread.h>

/* As open(2), with O_CLOEXEC. Returns -1 and leaves errno on failure. */
int system_open(const char *path, int flags, unsigned mode, const stop_latch *stop);
/* Waits for some bytes of a stream. `got` is 0 only at its end. */
status system_read_some(int fd, const char *name, void *data, size_t capacity, size_t *got,
                        const stop_latch *stop, error *err);
/* `got` falls short of `bytes` only at the file's end. */
status system_read_at(int fd, const char *name, void *data, size_t bytes, uint64_t offset, size_t *got,
                      error *err);
status system_write(int fd, const char *name, const void *data, size_t bytes, const stop_latch *stop,
                    error *err);
status system_write_at(int fd, const char *name, const void *data, size_t bytes, uint64_t offset, error *err);
/* Writes up to MOST_WRITTEN_PARTS, one behind the other, in one call if the system allows. */
constexpr size_t MOST_WRITTEN_PARTS = 129;
status system_write_parts_at(int fd, const char *name, const span *parts, size_t count, uint64_t offset,
                             error *err);
/* Appends a whole small file to `contents`. */
struct buffer;
status system_read_file(const char *path, struct buffer *contents, error *err);

/* Waits on `condition` for at most STOP_POLL_MILLISECONDS, so that the caller's loop sees the latch. */
void system_wait(pthread_cond_t *condition, pthread_mutex_t *lock);

/* The thread takes no signals, which are the program's business. */
status system_start_thread(pthread_t *thread, void *(*function)(void *), void *context, error *err);

double system_seconds(void);
double system_thread_cpu_seconds(void);

#endif
