/* Lets numbered tasks, running in parallel, do one short step each in their numbers' order. */
#ifndef BASE_TURN_H
#define BASE_TURN_H

#include "base/system.h"

/* Waiters sleep on different conditions, so that passing the turn wakes one thread and not all. */
enum { TURN_CONDITIONS = 64 };

typedef struct turn {
    pthread_mutex_t lock;
    pthread_cond_t passed[TURN_CONDITIONS];
    atomic_uint_fast64_t holder;
} turn;

void turn_init(turn *self);
void turn_destroy(turn *self);
status turn_wait(turn *self, uint64_t number, const stop_latch *stop, error *err);
void turn_pass(turn *self);

static inline bool turn_has_come(turn *self, uint64_t number)
{
    return atomic_load(&self->holder) >= number;
}

#endif
