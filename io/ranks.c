#include "io/ranks.h"

#include <stdlib.h>

/* A rank that was only stopped has less to say than one that failed. */
constexpr uint64_t FAILED = UINT64_MAX;
constexpr uint64_t STOPPED = UINT64_MAX - 1;

status ranks_open(ranks *self, const numasort_transport *transport, error *err)
{
    self->transport = transport;
    self->numbers = calloc(ranks_count(self), sizeof *self->numbers);
    self->sizes = calloc(ranks_count(self), sizeof *self->sizes);
    self->has_failed = !self->numbers || !self->sizes;
    return self->has_failed ? error_no_memory(err) : STATUS_OK;
}

void ranks_close(ranks *self)
{
    free(self->numbers);
    free(self->sizes);
}

static status refuse_broken(ranks *self, error *err)
{
    self->has_failed = true;
    return error_set(err, STATUS_SYSTEM, "lost contact with the other ranks");
}

static status gather(ranks *self, const void *own, void *all, error *err)
{
    if (!ranks_are_several(self)) {
        if (self->sizes[0])
            memcpy(all, own, self->sizes[0]);
        return STATUS_OK;
    }
    return self->transport->gather(self->transport->context, own, all, self->sizes)
               ? STATUS_OK
               : refuse_broken(self, err);
}

/* If `own` is a failure, `err` holds it. */
status ranks_trade(ranks *self, uint64_t own, error *err)
{
    size_t count = ranks_count(self), teller = count;
    for (size_t rank = 0; rank < count; rank++)
        self->sizes[rank] = sizeof own;
    TRY(gather(self, &own, self->numbers, err));
    for (size_t rank = 0; rank < count; rank++)
        if (self->numbers[rank] >= STOPPED &&
            (teller == count || self->numbers[rank] > self->numbers[teller]))
            teller = rank;
    if (teller == count)
        return STATUS_OK;

    for (size_t rank = 0; rank < count; rank++)
        self->sizes[rank] = rank == teller ? sizeof *err : 0;
    error told;
    TRY(gather(self, err, &told, err));
    self->has_failed = true;
    *err = told;
    return err->code;
}

status ranks_total(ranks *self, uint64_t *number, error *err)
{
    TRY(ranks_trade(self, *number, err));
    *number = 0;
    for (size_t rank = 0; rank < ranks_count(self); rank++)
        *number += self->numbers[rank];
    return STATUS_OK;
}

status ranks_least(ranks *self, uint64_t *number, error *err)
{
    TRY(ranks_trade(self, *number, err));
    for (size_t rank = 0; rank < ranks_count(self); rank++)
        *number = size_min(*number, self->numbers[rank]);
    return STATUS_OK;
}

status ranks_most(ranks *self, uint64_t *number, error *err)
{
    TRY(ranks_trade(self, *number, err));
    for (size_t rank = 0; rank < ranks_count(self); rank++)
        *number = size_max(*number, self->numbers[rank]);
    return STATUS_OK;
}

status ranks_gather(ranks *self, span own, buffer *all, error *err)
{
    uint64_t bytes = own.bytes;
    TRY(ranks_total(self, &bytes, err));
    uint8_t *room = bytes < 2 * GIB ? buffer_reserve(all, bytes) : nullptr;
    if (!room)
        return error_no_memory(err);
    /* Once more, now that every rank has the room or has failed. */
    TRY(ranks_trade(self, own.bytes, err));
    for (size_t rank = 0; rank < ranks_count(self); rank++)
        self->sizes[rank] = self->numbers[rank];
    TRY(gather(self, own.data, room, err));
    all->bytes += bytes;
    return STATUS_OK;
}

status ranks_gather_others(ranks *self, span own, buffer *before, buffer *after, error *err)
{
    if (!ranks_are_several(self))
        return STATUS_OK;
    SCOPED_BUFFER all = {};
    TRY(ranks_gather(self, own, &all, err));
    size_t earlier_bytes = 0;
    for (size_t rank = 0; rank < ranks_own(self); rank++)
        earlier_bytes += self->sizes[rank];
    buffer_append(before, all.data, earlier_bytes);
    buffer_append(after, all.data + earlier_bytes + own.bytes, all.bytes - earlier_bytes - own.bytes);
    return before->failed || after->failed ? error_no_memory(err) : STATUS_OK;
}

status ranks_total_each(ranks *self, uint64_t *numbers, size_t count, error *err)
{
    SCOPED_BUFFER others = {};
    TRY(ranks_gather_others(self, (span){(const uint8_t *)numbers, count * sizeof *numbers}, &others, &others,
                            err));
    for (size_t i = 0; count && i < BUFFER_COUNT(&others, uint64_t); i++)
        numbers[i % count] += BUFFER_ITEMS(&others, uint64_t)[i];
    return STATUS_OK;
}

status ranks_sum_others(ranks *self, uint64_t own, rank_sums *sums, error *err)
{
    TRY(ranks_trade(self, own, err));
    *sums = (rank_sums){};
    for (size_t rank = 0; rank < ranks_count(self); rank++)
        if (rank != ranks_own(self))
            *(rank < ranks_own(self) ? &sums->before : &sums->after) += self->numbers[rank];
    return STATUS_OK;
}

status ranks_pair(ranks *self, size_t wanted, partners *paired, error *err)
{
    TRY(ranks_trade(self, wanted, err));
    size_t count = ranks_count(self), *senders = self->sizes;
    uint64_t *receivers = self->numbers;
    paired->is_anyone_sending = false;
    for (size_t rank = 0; rank < count; rank++)
        senders[rank] = count;
    for (size_t rank = 0; rank < count; rank++) {
        if (receivers[rank] < count && senders[receivers[rank]] == count) {
            senders[receivers[rank]] = rank;
            paired->is_anyone_sending = true;
        } else {
            receivers[rank] = count;
        }
    }
    /* The idle ones pair up too, as all ranks must make the same calls. */
    for (size_t rank = 0, idle = 0; rank < count; rank++) {
        if (receivers[rank] < count)
            continue;
        while (senders[idle] < count)
            idle++;
        receivers[rank] = idle;
        senders[idle] = rank;
    }
    paired->to = receivers[self->transport->rank];
    paired->from = senders[self->transport->rank];
    return STATUS_OK;
}

status ranks_exchange(ranks *self, size_t to, span sent, size_t from, uint8_t *received, size_t bytes,
                      error *err)
{
    bool done =
        self->transport->exchange(self->transport->context, to, sent.data, sent.bytes, from, received, bytes);
    return done ? STATUS_OK : refuse_broken(self, err);
}

status ranks_conclude(ranks *self, status result, error *err)
{
    if (self->has_failed || !ranks_are_several(self))
        return result;
    return ranks_trade(self, result == STATUS_OK ? 0 : result == STATUS_STOPPED ? STOPPED : FAILED, err);
}
