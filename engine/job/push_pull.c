/* Pushing and pulling. The job runs on a thread of its own, as it would between two pipes, and the caller's
 * thread meets it at a hatch on either side: bytes are lent through it, and the lender waits until they are
 * used up. */
#include "engine/job/job.h"

#include <stdlib.h>

constexpr size_t PUSHED_BYTES = 256 * KIB;

typedef struct hatch {
    span lent;
    bool is_closed;
} hatch;

struct job_relay {
    numasort_job *job;
    session_ends ends;
    pthread_t thread;
    bool is_running;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    hatch in, out;
    status result;
    error failure;

    int line_end; /* Or -1 for fixed records. */
    buffer pushed;
    span pulled; /* What is left of the lent output. */
    bool holds_output, is_pulling;
};

/* These three expect the lock. */

static bool lend(job_relay *self, hatch *through, span data)
{
    through->lent = data;
    pthread_cond_broadcast(&self->changed);
    /* The borrower may be reading, so only it can end the loan, or its own end. */
    while (through->lent.bytes && !through->is_closed)
        pthread_cond_wait(&self->changed, &self->lock);
    return !through->lent.bytes;
}

static span borrow(job_relay *self, const hatch *through)
{
    while (!through->lent.bytes && !through->is_closed &&
           !(through == &self->in && stop_is_set(&self->job->state.stop)))
        system_wait(&self->changed, &self->lock);
    return through->lent;
}

static void use_up(job_relay *self, hatch *through, size_t bytes)
{
    through->lent = (span){through->lent.data + bytes, through->lent.bytes - bytes};
    if (!through->lent.bytes)
        pthread_cond_broadcast(&self->changed);
}

static status read_pushed(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    job_relay *self = context;
    pthread_mutex_lock(&self->lock);
    span lent = borrow(self, &self->in);
    *got = size_min(lent.bytes, capacity);
    if (*got) {
        memcpy(data, lent.data, *got);
        use_up(self, &self->in, *got);
    }
    pthread_mutex_unlock(&self->lock);
    return stop_is_set(&self->job->state.stop) ? error_stopped(err) : STATUS_OK;
}

static status write_pulled(void *context, span data, error *err)
{
    job_relay *self = context;
    pthread_mutex_lock(&self->lock);
    bool was_taken = lend(self, &self->out, data);
    pthread_mutex_unlock(&self->lock);
    return was_taken ? STATUS_OK : error_stopped(err);
}

static void close_hatches(job_relay *self, bool closes_output)
{
    pthread_mutex_lock(&self->lock);
    self->in.is_closed = true;
    self->out.is_closed |= closes_output;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static void *run_in_background(void *context)
{
    job_relay *self = context;
    self->result = job_run(self->job, self->ends, &self->failure);
    close_hatches(self, true);
    return nullptr;
}

static status start_relay(numasort_job *job, bool is_pushed, error *err)
{
    const settings *given = &job->state.given;
    TRY(job_start(job));
    job_relay *self = job->relay = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->job = job;
    self->ends.frames = true;
    self->ends.is_pushed = is_pushed;
    self->line_end = settings_has(given, OPTION_RECORD_SIZE)       ? -1
                     : settings_has(given, OPTION_ZERO_TERMINATED) ? '\0'
                                                                   : '\n';
    pthread_mutex_init(&self->lock, nullptr);
    pthread_cond_init(&self->changed, nullptr);

    status result = output_open_consumer((output_consumer){self, write_pulled}, &self->ends.target, err);
    if (result == STATUS_OK && is_pushed)
        result = source_open_producer("the pushed records", (source_producer){self, read_pushed, nullptr},
                                      &(source_options){.stop = &job->state.stop}, &self->ends.input, err);
    if (result == STATUS_OK)
        result = system_start_thread(&self->thread, run_in_background, self, err);
    self->is_running = result == STATUS_OK;
    if (result != STATUS_OK) {
        source_destroy(self->ends.input);
        output_destroy(self->ends.target);
    }
    return result;
}

static status await_end(job_relay *self, error *err)
{
    if (self->is_running)
        pthread_join(self->thread, nullptr);
    self->is_running = false;
    if (self->result != STATUS_OK)
        *err = self->failure;
    return self->result;
}

static status hand_over(job_relay *self, span data, error *err)
{
    pthread_mutex_lock(&self->lock);
    bool was_taken = lend(self, &self->in, data);
    self->in.lent.bytes = 0;
    pthread_mutex_unlock(&self->lock);
    return was_taken ? STATUS_OK : await_end(self, err);
}

static status flush_pushed(job_relay *self, error *err)
{
    span batch = buffer_span(&self->pushed);
    self->pushed.bytes = 0;
    return self->pushed.failed ? error_no_memory(err) : hand_over(self, batch, err);
}

static status push(numasort_job *job, span chunk, bool ends_record, error *err)
{
    TRY(job->relay ? job->failure.code : start_relay(job, true, err));
    job_relay *self = job->relay;
    if (self->is_pulling)
        return error_set(err, STATUS_USAGE, "records cannot be pushed after the first pull");
    if (chunk.bytes >= PUSHED_BYTES) {
        TRY(flush_pushed(self, err));
        TRY(hand_over(self, chunk, err));
    } else {
        buffer_append(&self->pushed, chunk.data, chunk.bytes);
    }
    if (ends_record && self->line_end >= 0 && (!chunk.bytes || chunk.data[chunk.bytes - 1] != self->line_end))
        buffer_append_byte(&self->pushed, (uint8_t)self->line_end);
    return self->pushed.bytes >= PUSHED_BYTES ? flush_pushed(self, err) : STATUS_OK;
}

numasort_status numasort_push_chunk(numasort_job *job, const void *chunk, size_t bytes)
{
    return job_conclude(job, push(job, (span){chunk, bytes}, false, &job->failure));
}

numasort_status numasort_push(numasort_job *job, const void *records, size_t bytes)
{
    return job_conclude(job, push(job, (span){records, bytes}, true, &job->failure));
}

/* Gives back the output that has been pulled, and waits for more. */
static status refill(numasort_job *job, error *err)
{
    bool has_input = settings_has(&job->state.given, OPTION_INPUT) ||
                     settings_has(&job->state.given, OPTION_FILES0_FROM) ||
                     settings_has(&job->state.given, OPTION_JOB);
    TRY(job->relay ? job->failure.code : start_relay(job, !has_input, err));
    job_relay *self = job->relay;
    if (!self->is_pulling) {
        self->is_pulling = true;
        TRY(flush_pushed(self, err));
        close_hatches(self, false);
    }
    pthread_mutex_lock(&self->lock);
    if (self->holds_output)
        use_up(self, &self->out, self->out.lent.bytes);
    self->pulled = borrow(self, &self->out);
    self->holds_output = self->pulled.bytes != 0;
    pthread_mutex_unlock(&self->lock);
    return self->holds_output ? STATUS_OK : await_end(self, err);
}

ALWAYS_INLINE size_t take_frames(span *frames, numasort_record *records, size_t capacity)
{
    const uint8_t *at = frames->data, *end = at + frames->bytes;
    size_t count = 0;
    while (count < capacity && at < end) {
        __builtin_prefetch(at + KIB);
        size_t bytes = load32(at);
        records[count] = (numasort_record){at + sizeof(uint32_t), bytes};
        at += sizeof(uint32_t) + bytes;
        /* An empty frame is the head of an input that has none. */
        count += bytes != 0;
    }
    *frames = (span){at, (size_t)(end - at)};
    return count;
}

/* A batch never reaches past one loan, since the next would end it. */
ALWAYS_INLINE numasort_status pull(numasort_job *job, numasort_record *records, size_t capacity,
                                   size_t *count)
{
    for (*count = 0; !*count; *count = take_frames(&job->relay->pulled, records, capacity)) {
        if (job->relay && job->relay->pulled.bytes)
            continue;
        status result = refill(job, &job->failure);
        if (result != STATUS_OK || !job->relay->pulled.bytes)
            return job_conclude(job, result);
    }
    return NUMASORT_OK;
}

numasort_status numasort_pull_batch(numasort_job *job, numasort_record *records, size_t capacity,
                                    size_t *count)
{
    *count = 0;
    return capacity
               ? pull(job, records, capacity, count)
               : job_conclude(job, error_set(&job->failure, STATUS_USAGE, "a batch needs room for a record"));
}

numasort_status numasort_pull(numasort_job *job, const void **record, size_t *bytes)
{
    numasort_record next = {};
    size_t count = 0;
    numasort_status result = pull(job, &next, 1, &count);
    *record = count ? next.data : nullptr;
    *bytes = next.bytes;
    return result;
}

void job_relay_destroy(job_relay *self)
{
    if (!self)
        return;
    stop_set(&self->job->state.stop);
    close_hatches(self, true);
    if (self->is_running)
        pthread_join(self->thread, nullptr);
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->changed);
    buffer_free(&self->pushed);
    free(self);
}
