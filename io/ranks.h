/* The processes of one job, behind the public transport. With none, every call here is trivial.
 *
 * Every step starts with the ranks trading one number. A rank that has failed trades FAILED in
 * ranks_conclude, which meets whatever step the others have come to. So any rank may fail anywhere, and all
 * end together. */
#ifndef IO_RANKS_H
#define IO_RANKS_H

#include "base/buffer.h"
#include "numasort.h"

typedef struct ranks {
    const numasort_transport *transport;
    uint64_t *numbers; /* From the last trade, one for each rank. */
    size_t *sizes;
    bool has_failed; /* And every rank knows it, or the transport is broken. */
} ranks;

status ranks_open(ranks *self, const numasort_transport *transport, error *err);
void ranks_close(ranks *self);

static inline size_t ranks_count(const ranks *self)
{
    return size_max(self->transport->ranks, 1);
}

static inline bool ranks_are_several(const ranks *self)
{
    return ranks_count(self) > 1;
}

static inline size_t ranks_own(const ranks *self)
{
    return self->transport->rank;
}

static inline bool ranks_is_first(const ranks *self)
{
    return self->transport->rank == 0;
}

/* Leaves every rank's number, which is below 2^63, in `numbers`. */
status ranks_trade(ranks *self, uint64_t own, error *err);
/* Replaces a number with its sum over all ranks. */
status ranks_total(ranks *self, uint64_t *number, error *err);
/* These replace it with the least, and with the most. */
status ranks_least(ranks *self, uint64_t *number, error *err);
status ranks_most(ranks *self, uint64_t *number, error *err);
/* Appends every rank's bytes, in order, and leaves their sizes in `sizes`. */
status ranks_gather(ranks *self, span own, buffer *all, error *err);
/* Appends what the earlier and the later ranks gave, in order. */
status ranks_gather_others(ranks *self, span own, buffer *before, buffer *after, error *err);
/* Replaces each number with its sum over all ranks. */
status ranks_total_each(ranks *self, uint64_t *numbers, size_t count, error *err);

typedef struct rank_sums {
    uint64_t before, after;
} rank_sums;

/* Adds up a number over the earlier and over the later ranks. */
status ranks_sum_others(ranks *self, uint64_t own, rank_sums *sums, error *err);

typedef struct partners {
    size_t to, from;
    bool is_anyone_sending;
} partners;

/* Gives every rank one to send to and one to receive from: `wanted`, unless an earlier rank wants it too. A
 * rank with nothing to send passes the number of ranks. */
status ranks_pair(ranks *self, size_t wanted, partners *paired, error *err);
status ranks_exchange(ranks *self, size_t to, span sent, size_t from, uint8_t *received, size_t bytes,
                      error *err);
/* The last step: gives every rank the first failure. */
status ranks_conclude(ranks *self, status result, error *err);

#endif
