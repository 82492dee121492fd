/* Lets a layer that knows nothing of workers take many slow, independent steps at once. */
#ifndef BASE_SPREAD_H
#define BASE_SPREAD_H

#include "base/error.h"

typedef status spread_step(void *context, size_t index, error *err);

/* All zero takes the steps in turn, on the calling thread. */
typedef struct spreader {
    status (*run)(void *workers, size_t count, spread_step *step, void *context, error *err);
    void *workers;
} spreader;

static inline status spread(spreader over, size_t count, spread_step *step, void *context, error *failure)
{
    if (over.run && count > 1)
        return over.run(over.workers, count, step, context, failure);
    for (size_t i = 0; i < count; i++)
        TRY(step(context, i, failure));
    return STATUS_OK;
}

#endif
