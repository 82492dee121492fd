/* Lets numbered tasks, running in parallel, do one short step each in their numbers' order. */
#ifndef BASE_TURN_H
#define BASE_TURN_H

#include "base/bytes.h"
#include "base/error.h"
#include "base/stop.h"

#include <pthread.h>
#include <stdint.h>

/* Waiters sleep on different conditions, so that passing a turn wakes one thread and not all. */
constexpr size_t WAITING_ROOM_CONDITIONS = 64;

/* Where threads wait for their turn. Any number of turns may use one. */
typedef struct waiting_room {
    pthread_mutex_t lock;
    pthread_cond_t passed[WAITING_ROOM_CONDITIONS];
} waiting_room;

void waiting_room_init(waiting_room *self);
void waiting_room_destroy(waiting_room *self);

typedef struct turn {
    waiting_room *room;
    atomic_uint_fast64_t holder;
} turn;

status turn_wait(turn *self, uint64_t number, const stop_latch *stop, error *err);
void turn_pass(turn *self);

static inline bool turn_has_come(turn *self, uint64_t number)
{
    return atomic_load(&self->holder) >= number;
}

#endif
