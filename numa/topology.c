/* hwloc lists memory, not places to work: nodes may have no CPUs or share them, and CPUs may have no node. So
 * each CPU chooses a home here, and the nodes that none chose are left out. */
#include "numa/topology.h"

#include "numa/kernel_file.h"

#include <errno.h>
#include <hwloc.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_variable_set(const char *name)
{
    const char *value = getenv(name);
    return value && *value;
}

bool topology_is_overridden(void)
{
    return is_variable_set("HWLOC_XMLFILE") || is_variable_set("HWLOC_SYNTHETIC");
}

bool topology_has_several_nodes(void)
{
    return kernel_count_list("/sys/devices/system/node", "has_cpu") > 1;
}

static status load_hwloc(topology *self, error *err)
{
    hwloc_topology_t hwloc;
    if (hwloc_topology_init(&hwloc) != 0)
        return error_no_memory(err);
    /* Caches stay: a node may hang from one, and would take its parent's CPUs without it. */
    hwloc_topology_set_io_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_NONE);
    /* It would move this thread to every CPU in turn, to learn nothing about nodes. */
    hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(hwloc) == 0) {
        self->hwloc = hwloc;
        self->is_simulated = !hwloc_topology_is_thissystem(hwloc);
        return STATUS_OK;
    }
    int cause = errno;
    hwloc_topology_destroy(hwloc);
    if (cause == ENOMEM)
        return error_no_memory(err);
    if (topology_is_overridden())
        return error_set(err, STATUS_USAGE,
                         "cannot load the topology that HWLOC_XMLFILE or HWLOC_SYNTHETIC names");
    return STATUS_OK;
}

/* Higher is better: the nearest node in the tree, one that lists the CPU, and then ordinary memory before the
 * kinds that hwloc names, such as MCDRAM, which are small or slow. */
static int rate_home(hwloc_obj_t cpu, hwloc_obj_t node)
{
    hwloc_obj_t ancestor = cpu;
    while (ancestor->parent && !hwloc_bitmap_isincluded(node->nodeset, ancestor->nodeset))
        ancestor = ancestor->parent;
    bool is_local = hwloc_bitmap_isset(node->cpuset, cpu->os_index);
    if (!is_local)
        return hwloc_bitmap_iszero(node->cpuset) ? -CPU_MASK_BITS * 4 - 1
                                                 : ancestor->depth - CPU_MASK_BITS * 4;
    bool is_ordinary = !node->subtype || strcmp(node->subtype, "DRAM") == 0;
    return is_ordinary - 2 * hwloc_bitmap_weight(node->cpuset);
}

/* Among equals, a CPU with no node joins the one with the fewest CPUs, and any other the first. */
static topology_node *choose_home(const topology *self, hwloc_obj_t cpu)
{
    topology_node *best = nullptr;
    int best_rating = 0;
    for (hwloc_obj_t node = nullptr;
         (node = hwloc_get_next_obj_by_type(self->hwloc, HWLOC_OBJ_NUMANODE, node));) {
        topology_node *home = &self->nodes[node->logical_index];
        int rating = rate_home(cpu, node);
        bool is_local = hwloc_bitmap_isset(node->cpuset, cpu->os_index);
        home->system_node = (int)node->os_index;
        if (!best || rating > best_rating ||
            (rating == best_rating && !is_local && home->cpu_count < best->cpu_count)) {
            best = home;
            best_rating = rating;
        }
    }
    return best;
}

static int compare_nodes(const void *left, const void *right)
{
    const topology_node *a = left, *b = right;
    return (a->system_node > b->system_node) - (a->system_node < b->system_node);
}

/* The topology heeds cpusets but not taskset, hence `allowed`. */
static void house_cpus(topology *self, size_t listed_nodes, const cpu_mask *allowed)
{
    self->is_whole = true;
    for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_by_type(self->hwloc, HWLOC_OBJ_PU, cpu));) {
        bool is_allowed =
            self->is_simulated ? cpu->os_index < CPU_MASK_BITS : cpu_mask_has(allowed, cpu->os_index);
        topology_node *home = is_allowed ? choose_home(self, cpu) : nullptr;
        if (!home) {
            self->is_whole = false;
            continue;
        }
        cpu_mask_add(&home->cpus, cpu->os_index);
        home->cpu_count++;
        self->cpu_count++;
    }
    for (size_t i = 0; i < listed_nodes; i++) {
        if (self->nodes[i].cpu_count)
            memmove(&self->nodes[self->node_count++], &self->nodes[i], sizeof *self->nodes);
    }
    qsort(self->nodes, self->node_count, sizeof *self->nodes, compare_nodes);
}

status topology_read(topology *self, bool loads, error *err)
{
    *self = (topology){};
    cpu_mask allowed;
    affinity_read_allowed(&allowed);
    if (loads)
        TRY(load_hwloc(self, err));

    size_t listed_nodes = self->hwloc ? (size_t)hwloc_get_nbobjs_by_type(self->hwloc, HWLOC_OBJ_NUMANODE) : 0;
    self->nodes = calloc(size_max(listed_nodes, 1), sizeof *self->nodes);
    if (!self->nodes)
        return error_no_memory(err);
    if (self->hwloc)
        house_cpus(self, listed_nodes, &allowed);
    if (!self->node_count) {
        unsigned here = 0;
        getcpu(nullptr, &here);
        self->cpu_count = cpu_mask_count(&allowed);
        self->nodes[self->node_count++] = (topology_node){(int)here, self->cpu_count, allowed};
    }
    return STATUS_OK;
}

void topology_free(topology *self)
{
    if (self->hwloc)
        hwloc_topology_destroy(self->hwloc);
    free(self->nodes);
    *self = (topology){};
}

void topology_prefer_node(const topology *self, void *data, size_t bytes, int system_node)
{
    if (!self->hwloc || self->is_simulated)
        return;
    /* Whole pages only: those at the ends may be a neighbour's too. */
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t lead_bytes = size_round_up((uintptr_t)data, page_bytes) - (uintptr_t)data;
    hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(self->hwloc, (unsigned)system_node);
    if (!node || bytes < lead_bytes + page_bytes)
        return;
    /* Without HWLOC_MEMBIND_STRICT, a full node overflows to the others instead of killing the job. */
    hwloc_set_area_membind(self->hwloc, (uint8_t *)data + lead_bytes,
                           (bytes - lead_bytes) / page_bytes * page_bytes, node->nodeset, HWLOC_MEMBIND_BIND,
                           HWLOC_MEMBIND_BYNODESET);
}
