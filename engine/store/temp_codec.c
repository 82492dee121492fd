#include "engine/store/temp_codec.h"

/* lz4 packs faster than this on each worker, so below it compression saves time. */
constexpr double SLOW_DISK_BYTES_PER_SECOND = 100e6;
constexpr size_t LEAST_TIMED_BYTES = 64 * MIB;
/* Where runs are larger than their records by more than this, keys are not spilled. */
constexpr double MOST_SPILLED_EXPANSION = 1.25;

uint64_t temp_codec_expected_bytes(const temp_codec *self, const store_facts *facts)
{
    uint64_t bytes = policy_expected_bytes(facts);
    return bytes && self->context->drops_keys ? facts->input_bytes : bytes;
}

static bool is_disk_slow(temp_codec *self, uint64_t spilled_bytes)
{
    uint64_t bytes = spilled_bytes - self->timed_bytes;
    if (bytes < LEAST_TIMED_BYTES)
        return false;
    self->timed_bytes = spilled_bytes;
    double seconds = 0;
    for (size_t i = 0; i < self->workers; i++)
        seconds += run_writer_take_disk_seconds(self->writers[i]);
    /* Workers that wait for a CPU would make any disk look slow. */
    double crowding = (double)size_divide_up(self->workers, self->limits->host.cpus);
    return (double)bytes * crowding < SLOW_DISK_BYTES_PER_SECOND * seconds;
}

void temp_codec_review(temp_codec *self, const store_facts *facts)
{
    run_context *context = self->context;
    const run_queue *queue = facts->queue;
    /* Packed runs are small, but their entries would not be. */
    if (context->rekeying.rebuild &&
        (context->packing.is_possible ||
         (double)queue->added_bytes > MOST_SPILLED_EXPANSION * (double)queue->added_record_bytes))
        context->drops_keys = true;
    if (!self->limits->compresses_auto ||
        (self->has_looked && facts->spilled_bytes - self->timed_bytes < MIB))
        return;
    self->has_looked = true;
    uint64_t needed_bytes = facts->input_bytes == SOURCE_SIZE_UNKNOWN
                                ? facts->spilled_bytes + facts->sizes->pool_bytes
                                : temp_codec_expected_bytes(self, facts);
    uint64_t room_bytes = facts->spilled_bytes + scratch_free_bytes(context->temp);
    if (needed_bytes > room_bytes / 2 * 3)
        context->compression = CODEC_ZSTD;
    else if (context->compression == CODEC_NONE &&
             (is_disk_slow(self, facts->spilled_bytes) || needed_bytes > room_bytes / 10 * 9))
        context->compression = CODEC_LZ4;
}
