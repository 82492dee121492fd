/* The threads come in squads. A squad's leader is a thread that is started here, and the others are the
 * OpenMP team that it opens. There are three reasons not to open one team from the calling thread:
 *
 * - libgomp ties idle threads to the thread that opened the team. In a child of fork they are gone, and that
 *   thread would wait for them for ever. A new leader has none, and its team ends with it.
 * - libgomp exits when it cannot start a thread. Where that might happen, each squad is only its leader.
 * - Leaders start and wake their squads in parallel, while the caller is already at work.
 *
 * A squad keeps its size, or libgomp would end threads and start them again. */
#include "numa/crew.h"

#include "numa/affinity.h"
#include "numa/thread_room.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

/* Near the root of a large host's CPU count, so that the caller and a leader start about as many. */
constexpr size_t SQUAD_THREADS = 8;

typedef struct squad {
    crew *owner;
    struct squad *next;
    size_t first, count; /* Its threads' numbers. */
    pthread_t leader;
    sem_t called;
} squad;

static void await(sem_t *event)
{
    while (sem_wait(event) != 0) { /* Only a signal fails it. */
    }
}

/* OMP_PROC_BIND would put every leader on the first place. */
static void unpin_leader(void)
{
    cpu_mask allowed;
    affinity_read_allowed(&allowed);
    affinity_set(&allowed);
}

static void run_members(const squad *self, size_t member, size_t members)
{
    const crew *owner = self->owner;
    if (member == 0 && affinity_is_set_by_openmp())
        unpin_leader();
    size_t end = size_min(self->first + self->count, owner->threads);
    for (size_t thread = self->first + member; thread < end; thread += members)
        owner->task(owner->context, thread, owner->threads);
}

static void *lead(void *context)
{
    squad *self = context;
    for (await(&self->called); self->owner->task; await(&self->called)) {
        if (self->count == 1) {
            run_members(self, 0, 1);
        } else {
            omp_set_dynamic(false);
#pragma omp parallel num_threads((int)self->count)
            run_members(self, (size_t)omp_get_thread_num(), (size_t)omp_get_num_threads());
        }
        sem_post(&self->owner->finished);
    }
    return nullptr;
}

/* Null if its leader cannot start. */
static squad *start_squad(crew *owner, size_t count, const pthread_attr_t *attributes)
{
    squad *self = malloc(sizeof *self);
    if (!self)
        return nullptr;
    *self = (squad){.owner = owner, .first = owner->started + 1, .count = count};
    sem_init(&self->called, 0, 0);
    if (pthread_create(&self->leader, attributes, lead, self) == 0)
        return self;
    sem_destroy(&self->called);
    free(self);
    return nullptr;
}

static void recruit(crew *self, size_t wanted)
{
    if (self->is_full || self->started >= wanted)
        return;
    size_t missing = wanted - self->started;
    size_t squad_threads = missing > 1 && thread_room_is_ample("", missing) ? SQUAD_THREADS : 1;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return;
    if (thread_room_wants_small_stacks())
        pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    squad **last = &self->squads;
    while (*last)
        last = &(*last)->next;
    for (; self->started < wanted; last = &(*last)->next) {
        *last = start_squad(self, size_min(wanted - self->started, squad_threads), &attributes);
        self->is_full = !*last;
        if (self->is_full)
            break;
        self->started += (*last)->count;
    }
    pthread_attr_destroy(&attributes);
}

/* As many as a team of the caller's would get: one inside the program's own region, unless it allows nesting.
 */
static size_t count_allowed_threads(void)
{
    return omp_get_active_level() < omp_get_max_active_levels() ? (size_t)omp_get_thread_limit() : 1;
}

void crew_run(crew *self, size_t wanted, crew_task *task, void *context)
{
    if (wanted > 1)
        wanted = size_min(wanted, count_allowed_threads());
    if (wanted <= 1 || atomic_exchange(&self->is_busy, true)) {
        task(context, 0, 1);
        return;
    }
    recruit(self, wanted - 1);
    self->task = task;
    self->context = context;
    self->threads = size_min(wanted, self->started + 1);
    size_t called = 0;
    for (squad *next = self->squads; next && next->first < self->threads; next = next->next, called++)
        sem_post(&next->called);
    task(context, 0, self->threads);
    for (; called; called--)
        await(&self->finished);
    atomic_store(&self->is_busy, false);
}

void crew_init(crew *self)
{
    *self = (crew){};
    sem_init(&self->finished, 0, 0);
}

void crew_free(crew *self)
{
    self->task = nullptr;
    for (squad *next = self->squads; next; next = next->next)
        sem_post(&next->called);
    while (self->squads) {
        squad *ended = self->squads;
        pthread_join(ended->leader, nullptr);
        self->squads = ended->next;
        sem_destroy(&ended->called);
        free(ended);
    }
    sem_destroy(&self->finished);
}
