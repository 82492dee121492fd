/* Binding goes straight to the kernel, because it is needed with no topology loaded too. */
#include "numa/affinity.h"

#include <omp.h>
#include <unistd.h>

void cpu_mask_add(cpu_mask *self, size_t cpu)
{
    if (cpu < CPU_MASK_BITS)
        CPU_SET(cpu % CPU_SETSIZE, &self->sets[cpu / CPU_SETSIZE]);
}

bool cpu_mask_has(const cpu_mask *self, size_t cpu)
{
    return cpu < CPU_MASK_BITS && CPU_ISSET(cpu % CPU_SETSIZE, &self->sets[cpu / CPU_SETSIZE]);
}

size_t cpu_mask_count(const cpu_mask *self)
{
    return (size_t)CPU_COUNT_S(sizeof self->sets, self->sets);
}

int cpu_mask_next(const cpu_mask *self, int cpu)
{
    for (cpu = (cpu + 1) % CPU_MASK_BITS; !cpu_mask_has(self, (size_t)cpu); cpu %= CPU_MASK_BITS)
        cpu += cpu % CPU_SETSIZE || CPU_COUNT(&self->sets[cpu / CPU_SETSIZE]) ? 1 : CPU_SETSIZE;
    return cpu;
}

void cpu_mask_describe(const cpu_mask *self, buffer *text)
{
    const char *separator = "";
    for (size_t cpu = 0; cpu < CPU_MASK_BITS; cpu++) {
        if (!cpu_mask_has(self, cpu))
            continue;
        size_t first = cpu;
        while (cpu_mask_has(self, cpu + 1))
            cpu++;
        buffer_printf(text, "%s%zu", separator, first);
        if (cpu > first)
            buffer_printf(text, "-%zu", cpu);
        separator = ",";
    }
}

bool affinity_get(cpu_mask *mask)
{
    *mask = (cpu_mask){};
    return sched_getaffinity(0, sizeof mask->sets, mask->sets) == 0;
}

bool affinity_set(const cpu_mask *mask)
{
    return sched_setaffinity(0, sizeof mask->sets, mask->sets) == 0;
}

bool affinity_is_set_by_openmp(void)
{
    return omp_get_proc_bind() != omp_proc_bind_false;
}

/* The runtime cut its places from the affinity that the process started with, so together they restore it. */
static void add_openmp_places(cpu_mask *allowed)
{
    int cpus[CPU_MASK_BITS];
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        if (count > CPU_MASK_BITS)
            continue;
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++)
            cpu_mask_add(allowed, (size_t)cpus[i]);
    }
}

void affinity_read_allowed(cpu_mask *allowed)
{
    if (!affinity_get(allowed)) {
        cpu_mask_add(allowed, 0);
        for (long cpu = sysconf(_SC_NPROCESSORS_ONLN) - 1; cpu > 0; cpu--)
            cpu_mask_add(allowed, (size_t)cpu);
    }
    if (affinity_is_set_by_openmp())
        add_openmp_places(allowed);
}
