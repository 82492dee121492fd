#include "base/turn.h"

#include "base/system.h"

void waiting_room_init(waiting_room *self)
{
    pthread_mutex_init(&self->lock, nullptr);
    for (size_t i = 0; i < WAITING_ROOM_CONDITIONS; i++)
        pthread_cond_init(&self->passed[i], nullptr);
}

void waiting_room_destroy(waiting_room *self)
{
    pthread_mutex_destroy(&self->lock);
    for (size_t i = 0; i < WAITING_ROOM_CONDITIONS; i++)
        pthread_cond_destroy(&self->passed[i]);
}

status turn_wait(turn *self, uint64_t number, const stop_latch *stop, error *err)
{
    if (turn_has_come(self, number))
        return STATUS_OK;
    waiting_room *room = self->room;
    pthread_mutex_lock(&room->lock);
    while (!turn_has_come(self, number) && !stop_is_set(stop))
        system_wait(&room->passed[number % WAITING_ROOM_CONDITIONS], &room->lock);
    pthread_mutex_unlock(&room->lock);
    return turn_has_come(self, number) ? STATUS_OK : error_stopped(err);
}

void turn_pass(turn *self)
{
    waiting_room *room = self->room;
    pthread_mutex_lock(&room->lock);
    uint64_t next = atomic_fetch_add(&self->holder, 1) + 1;
    pthread_mutex_unlock(&room->lock);
    pthread_cond_broadcast(&room->passed[next % WAITING_ROOM_CONDITIONS]);
}
