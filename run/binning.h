/* Makes a binned run of a block, in memory. The first block that is large enough also sets the bins. */
#ifndef RUN_BINNING_H
#define RUN_BINNING_H

#include "run/run.h"
#include "run/sort.h"

typedef struct binning {
    const run_context *context;
    size_t node, shelf;
    const sorter *kernel;
    uint64_t *room; /* A word for each row that the kernel takes. */
} binning;

/* These leave `made` null if the block should be sorted after all. Equal keys keep their order. */

/* The rows are the kernel's. */
status binning_take_rows(const binning *self, size_t count, run **made, error *err);
/* At most `binning_most_items`. They lie where `binning_items` says. */
status binning_take_items(const binning *self, size_t count, run **made, error *err);

static inline uint64_t *binning_items(const sorter *kernel)
{
    return (uint64_t *)kernel->sorted;
}

static inline size_t binning_most_items(const sorter *kernel)
{
    return (kernel->capacity - 1) * (sizeof(row) / sizeof(uint64_t));
}

/* The most bins that a kernel's room can count in. */
size_t binning_most_bins(size_t kernel_rows);

#endif
