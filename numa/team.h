/* The workers: where each one sits, and running them. */
#ifndef NUMA_TEAM_H
#define NUMA_TEAM_H

#include "base/buffer.h"
#include "base/spread.h"

typedef struct team team;

typedef struct team_options {
    size_t workers;
    bool pins;     /* If not, or on a host with one node, no topology is loaded and nothing is bound. */
    size_t sharer; /* This process's place among the job's `sharers` on the host. */
    size_t sharers;
} team_options;

status team_create(const team_options *options, team **created, error *err);
void team_destroy(team *self);

size_t team_size(const team *self);
/* The nodes that have workers are numbered densely from 0. */
size_t team_node_count(const team *self);
size_t team_node_of(const team *self, size_t worker);
/* A dense node's number as the system knows it. */
int team_system_node(const team *self, size_t node);
/* For --explain: each node's workers and CPUs, a line each, indented by two spaces. */
void team_describe(const team *self, buffer *text);

typedef status team_task(void *context, size_t worker, error *err);

/* Runs `task` once for each of the first `workers`, each bound to its node, and returns when all are done.
 * There may be fewer threads than workers, so a task may wait only for work that a running task has taken on.
 * Worker 0 runs on the calling thread. The other threads start when first needed, and end with the team. The
 * first failure other than STATUS_STOPPED is the one returned. Threads get their earlier binding back. */
status team_run(team *self, size_t workers, team_task *task, void *context, error *err);
/* `self` may be null. */
spreader team_spreader(team *self);

/* Asks that untouched pages come from a node. It is a preference, and a refusal is ignored. */
void team_place_memory(const team *self, void *data, size_t bytes, size_t node);

/* The CPU that a worker last ran on (its planned one if it never ran), and its CPU time in all tasks. */
int team_worker_cpu(const team *self, size_t worker);
double team_worker_cpu_seconds(const team *self, size_t worker);

#endif
