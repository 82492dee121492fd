/* The latch that ends a job early. Any thread, or a signal handler, may set it; long loops and waits poll it.
 */
#ifndef BASE_STOP_H
#define BASE_STOP_H

#include <stdatomic.h>

typedef struct stop_latch {
    atomic_bool set;
} stop_latch;

/* The longest that a wait goes without looking at the latch. */
constexpr int STOP_POLL_MILLISECONDS = 50;

static inline void stop_set(stop_latch *self)
{
    atomic_store(&self->set, true);
}

/* A null latch is never set. */
static inline bool stop_is_set(const stop_latch *self)
{
    return self && atomic_load_explicit(&self->set, memory_order_relaxed);
}

#endif
