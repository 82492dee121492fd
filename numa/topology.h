/* The host's NUMA nodes as places to work: each allowed CPU belongs to exactly one. */
#ifndef NUMA_TOPOLOGY_H
#define NUMA_TOPOLOGY_H

#include "numa/affinity.h"

typedef struct topology_node {
    int system_node;
    size_t cpu_count; /* Never 0. */
    cpu_mask cpus;
} topology_node;

typedef struct topology {
    struct hwloc_topology *hwloc; /* Null if none was loaded. */
    topology_node *nodes;         /* At least one, in the order of their system numbers. */
    size_t node_count;
    size_t cpu_count;
    bool is_whole;     /* No affinity hides any of the host's CPUs. */
    bool is_simulated; /* It describes another host, so nothing can be bound. */
} topology;

/* Whether HWLOC_XMLFILE or HWLOC_SYNTHETIC asks for another host. */
bool topology_is_overridden(void);
/* A cheap look, to tell whether loading is worth its milliseconds. */
bool topology_has_several_nodes(void);

/* Without `loads`, or where hwloc finds nothing, all allowed CPUs form one node. Free it on failure too. */
status topology_read(topology *self, bool loads, error *err);
void topology_free(topology *self);

/* Any thread may call this. */
void topology_prefer_node(const topology *self, void *data, size_t bytes, int system_node);

#endif
