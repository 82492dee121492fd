/* A worker is a number with a seat, not a thread: the crew may have fewer threads than there are
 * workers. Seats are bound to a whole node rather than a core, which leaves the kernel free
 * to keep two jobs on one host apart. */
#include "numa/team.h"

#include "base/system.h"
#include "numa/crew.h"
#include "numa/topology.h"

#include <stdlib.h>

typedef struct team_node {
    const topology_node *place;
    size_t own_cpus; /* This process's part of its CPUs. */
    size_t workers;
    size_t dense;
    int last_cpu; /* The one planned most recently. */
} team_node;

typedef struct seat {
    size_t node;
    /* Atomic so that progress can be read during a run. */
    atomic_int cpu;
    _Atomic uint64_t cpu_nanoseconds;
} seat;

struct team {
    topology host;
    team_node *nodes;
    size_t node_count;
    seat *seats;
    size_t size;
    bool binds;
    crew threads;
};

/* Unless a launcher has parted them already, sharers take consecutive stretches of the host's CPUs. */
static void divide_nodes(team *self, const team_options *options)
{
    const topology *host = &self->host;
    size_t first = 0, end = host->cpu_count;
    if (host->is_whole && options->sharers > 1) {
        size_t sharer = options->sharer % options->sharers;
        first = host->cpu_count * sharer / options->sharers;
        end = size_max(first + 1, host->cpu_count * (sharer + 1) / options->sharers);
    }
    for (size_t i = 0, start = 0; i < host->node_count; i++) {
        size_t stop = start + host->nodes[i].cpu_count;
        size_t own = size_clamp(end, start, stop) - size_clamp(first, start, stop);
        self->nodes[i] = (team_node){.place = &host->nodes[i], .own_cpus = own, .last_cpu = -1};
        start = stop;
    }
}

/* Ties go first to the node where the kernel put this process, so that small jobs do not all crowd node 0. */
static size_t find_current_node(const topology *host)
{
    int cpu = host->is_simulated ? -1 : sched_getcpu();
    for (size_t i = 0; cpu >= 0 && i < host->node_count; i++) {
        if (cpu_mask_has(&host->nodes[i].cpus, (size_t)cpu))
            return i;
    }
    return 0;
}

/* Sainte-Lague's rule, which is in proportion after every seat: the most CPUs for each worker and a half. */
static size_t choose_node(const team *self, size_t first)
{
    size_t best = first;
    for (size_t step = 1; step < self->host.node_count; step++) {
        size_t next = (first + step) % self->host.node_count;
        const team_node *a = &self->nodes[next], *b = &self->nodes[best];
        if (a->own_cpus * (2 * b->workers + 1) > b->own_cpus * (2 * a->workers + 1))
            best = next;
    }
    return best;
}

static void seat_workers(team *self)
{
    size_t first = find_current_node(&self->host);
    for (size_t worker = 0; worker < self->size; worker++) {
        self->seats[worker].node = choose_node(self, first);
        team_node *node = &self->nodes[self->seats[worker].node];
        node->workers++;
        node->last_cpu = cpu_mask_next(&node->place->cpus, node->last_cpu);
        atomic_init(&self->seats[worker].cpu, node->last_cpu);
    }
}

static void drop_empty_nodes(team *self)
{
    for (size_t i = 0; i < self->host.node_count; i++) {
        self->nodes[i].dense = self->node_count;
        self->node_count += self->nodes[i].workers > 0;
    }
    for (size_t worker = 0; worker < self->size; worker++)
        self->seats[worker].node = self->nodes[self->seats[worker].node].dense;
    for (size_t i = 0; i < self->host.node_count; i++) {
        team_node node = self->nodes[i];
        if (node.workers)
            self->nodes[node.dense] = node;
    }
}

static status plan_team(team *self, const team_options *options, error *err)
{
    self->size = size_max(options->workers, 1);
    bool loads =
        options->pins && (topology_is_overridden() || (self->size > 1 && topology_has_several_nodes()));
    TRY(topology_read(&self->host, loads, err));
    self->nodes = calloc(self->host.node_count, sizeof *self->nodes);
    self->seats = calloc(self->size, sizeof *self->seats);
    if (!self->nodes || !self->seats)
        return error_no_memory(err);

    divide_nodes(self, options);
    seat_workers(self);
    drop_empty_nodes(self);
    /* On one node, binding only undoes OpenMP's, which puts every job on the same first few cores. */
    self->binds = options->pins && !self->host.is_simulated &&
                  (self->host.node_count > 1 || affinity_is_set_by_openmp());
    return STATUS_OK;
}

status team_create(const team_options *options, team **created, error *err)
{
    team *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    crew_init(&self->threads);
    status result = plan_team(self, options, err);
    if (result == STATUS_OK)
        *created = self;
    else
        team_destroy(self);
    return result;
}

void team_destroy(team *self)
{
    if (!self)
        return;
    crew_free(&self->threads);
    topology_free(&self->host);
    free(self->nodes);
    free(self->seats);
    free(self);
}

size_t team_size(const team *self)
{
    return self->size;
}

size_t team_node_count(const team *self)
{
    return self->node_count;
}

size_t team_node_of(const team *self, size_t worker)
{
    return self->seats[worker].node;
}

int team_system_node(const team *self, size_t node)
{
    return self->nodes[node].place->system_node;
}

void team_describe(const team *self, buffer *text)
{
    for (size_t i = 0; i < self->node_count; i++) {
        const team_node *node = &self->nodes[i];
        buffer_printf(text, "  node %d: %zu worker%s on CPU%s ", node->place->system_node, node->workers,
                      node->workers == 1 ? "" : "s", node->place->cpu_count == 1 ? "" : "s");
        cpu_mask_describe(&node->place->cpus, text);
        buffer_append_text(text, self->host.node_count > 1 ? "\n" : ", not pinned\n");
    }
}

typedef struct team_job {
    team *owner;
    size_t workers;
    team_task *task;
    void *context;
    error *err; /* Written by the one worker that sets `has_failed`. */
    atomic_bool has_failed;
    atomic_bool was_stopped;
} team_job;

static void run_worker(team_job *job, size_t worker)
{
    seat *own = &job->owner->seats[worker];
    error failure;
    double start_seconds = system_thread_cpu_seconds();
    status result = job->task(job->context, worker, &failure);
    own->cpu_nanoseconds += (uint64_t)((system_thread_cpu_seconds() - start_seconds) * 1e9);
    int cpu = job->owner->host.is_simulated ? -1 : sched_getcpu();
    if (cpu >= 0)
        atomic_store_explicit(&own->cpu, cpu, memory_order_relaxed);

    if (result == STATUS_STOPPED) {
        atomic_store(&job->was_stopped, true);
    } else if (result != STATUS_OK && !atomic_exchange(&job->has_failed, true)) {
        *job->err = failure;
        job->err->code = result;
    }
}

/* A refused binding costs only speed. */
static void run_thread(void *context, size_t thread, size_t threads)
{
    team_job *job = context;
    const team *self = job->owner;
    cpu_mask earlier;
    bool binds = self->binds && affinity_get(&earlier);
    for (size_t worker = thread; worker < job->workers; worker += threads) {
        if (binds)
            affinity_set(&self->nodes[self->seats[worker].node].place->cpus);
        run_worker(job, worker);
    }
    if (binds)
        affinity_set(&earlier);
}

status team_run(team *self, size_t workers, team_task *task, void *context, error *err)
{
    team_job job = {.owner = self,
                    .workers = size_min(workers, self->size),
                    .task = task,
                    .context = context,
                    .err = err};
    crew_run(&self->threads, job.workers, run_thread, &job);
    if (atomic_load(&job.has_failed))
        return err->code;
    return atomic_load(&job.was_stopped) ? error_stopped(err) : STATUS_OK;
}

void team_place_memory(const team *self, void *data, size_t bytes, size_t node)
{
    if (self->host.node_count > 1)
        topology_prefer_node(&self->host, data, bytes, team_system_node(self, node));
}

int team_worker_cpu(const team *self, size_t worker)
{
    return atomic_load_explicit(&self->seats[worker].cpu, memory_order_relaxed);
}

double team_worker_cpu_seconds(const team *self, size_t worker)
{
    return (double)atomic_load(&self->seats[worker].cpu_nanoseconds) * 1e-9;
}

typedef struct spreading {
    spread_step *step;
    void *context;
    size_t count;
    atomic_size_t next;
} spreading;

static status take_steps(void *context, size_t, error *err)
{
    spreading *self = context;
    for (size_t index; (index = self->next++) < self->count;)
        TRY(self->step(self->context, index, err));
    return STATUS_OK;
}

static status spread_over(void *workers, size_t count, spread_step *step, void *context, error *err)
{
    return team_run(workers, size_min(team_size(workers), count), take_steps,
                    &(spreading){step, context, count, 0}, err);
}

spreader team_spreader(team *self)
{
    return self ? (spreader){spread_over, self} : (spreader){};
}
