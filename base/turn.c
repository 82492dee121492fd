#include "base/turn.h"

void turn_init(turn *self)
{
    pthread_mutex_init(&self->lock, nullptr);
    for (size_t i = 0; i < TURN_CONDITIONS; i++)
        pthread_cond_init(&self->passed[i], nullptr);
    atomic_init(&self->holder, 0);
}

void turn_destroy(turn *self)
{
    pthread_mutex_destroy(&self->lock);
    for (size_t i = 0; i < TURN_CONDITIONS; i++)
        pthread_cond_destroy(&self->passed[i]);
}

status turn_wait(turn *self, uint64_t number, const stop_latch *stop, error *err)
{
    if (turn_has_come(self, number))
        return STATUS_OK;
    pthread_mutex_lock(&self->lock);
    while (!turn_has_come(self, number) && !stop_is_set(stop))
        system_wait(&self->passed[number % TURN_CONDITIONS], &self->lock);
    pthread_mutex_unlock(&self->lock);
    return turn_has_come(self, number) ? STATUS_OK : error_stopped(err);
}

void turn_pass(turn *self)
{
    pthread_mutex_lock(&self->lock);
    uint64_t next = atomic_fetch_add(&self->holder, 1) + 1;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->passed[next % TURN_CONDITIONS]);
}
