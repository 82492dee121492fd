/* Sorting an Arrow stream. The job runs on a thread of its own, and leaves its batches, one at a time, where
 * the program's calls of the output stream find them. */
#include "engine/job/job.h"

#include "format/columnar/types.h"

#include <errno.h>
#include <stdlib.h>

struct job_stream {
    numasort_job *job;
    arrow_stream input;
    batch_consumer consumer;
    session_ends ends;
    pthread_t thread;
    bool is_running;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    arrow_schema schema; /* These two have no `release` until they have come. */
    arrow_array batch;
    bool has_ended;
    status result;
    error failure;
};

static void announce_schema(void *context, arrow_schema *schema)
{
    job_stream *self = context;
    pthread_mutex_lock(&self->lock);
    self->schema = *schema;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static status leave_batch(void *context, arrow_array *batch, error *err)
{
    job_stream *self = context;
    pthread_mutex_lock(&self->lock);
    while (self->batch.release && !stop_is_set(&self->job->state.stop))
        system_wait(&self->changed, &self->lock);
    bool has_room = !self->batch.release;
    if (has_room)
        self->batch = *batch;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (has_room)
        return STATUS_OK;
    array_release(batch);
    return error_stopped(err);
}

static void release_input(arrow_stream *input)
{
    if (input->release)
        input->release(input);
}

static void *run_in_background(void *context)
{
    job_stream *self = context;
    status result = job_run(self->job, self->ends, &self->failure);
    release_input(&self->input);
    pthread_mutex_lock(&self->lock);
    self->result = result;
    self->has_ended = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return nullptr;
}

static status await_end(job_stream *self)
{
    if (self->is_running)
        pthread_join(self->thread, nullptr);
    self->is_running = false;
    if (self->result != STATUS_OK)
        self->job->failure = self->failure;
    return self->result;
}

static int conclude(job_stream *self, status result)
{
    job_conclude(self->job, result);
    return result == STATUS_OK          ? 0
           : result == STATUS_NO_MEMORY ? ENOMEM
           : result == STATUS_STOPPED   ? ECANCELED
           : result == STATUS_SYSTEM    ? EIO
                                        : EINVAL;
}

/* A job that only checks, explains or previews has no columns. */
static int get_schema(arrow_stream *sorted, arrow_schema *schema)
{
    job_stream *self = sorted->private_data;
    status result = schema_copy(self->schema.release ? &self->schema : &(arrow_schema){.format = "+s"},
                                schema, &self->job->failure);
    return result == STATUS_OK ? 0 : conclude(self, result);
}

static int get_next(arrow_stream *sorted, arrow_array *batch)
{
    job_stream *self = sorted->private_data;
    pthread_mutex_lock(&self->lock);
    while (!self->batch.release && !self->has_ended)
        pthread_cond_wait(&self->changed, &self->lock);
    *batch = self->batch;
    self->batch = (arrow_array){};
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return batch->release ? 0 : conclude(self, await_end(self));
}

static const char *get_last_error(arrow_stream *sorted)
{
    const job_stream *self = sorted->private_data;
    return self->job->failure.code == STATUS_OK ? nullptr : numasort_message(self->job);
}

static void end_job(job_stream *self)
{
    if (!self->is_running)
        return;
    stop_set(&self->job->state.stop);
    pthread_cond_broadcast(&self->changed);
    pthread_join(self->thread, nullptr);
    self->is_running = false;
}

static void release_output(arrow_stream *sorted)
{
    end_job(sorted->private_data);
    sorted->release = nullptr;
}

static status start_stream(numasort_job *job, arrow_stream *input, arrow_stream *sorted, error *err)
{
    TRY(job_start(job));
    if (!input->release)
        return error_set(err, STATUS_USAGE, "the input stream has been released already");
    job_stream *self = job->stream = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (job_stream){.job = job,
                         .input = *input,
                         .consumer = {self, announce_schema, leave_batch},
                         .ends = {.stream = &self->input, .batches = &self->consumer},
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    TRY(system_start_thread(&self->thread, run_in_background, self, err));
    input->release = nullptr;
    self->is_running = true;

    pthread_mutex_lock(&self->lock);
    while (!self->schema.release && !self->has_ended)
        pthread_cond_wait(&self->changed, &self->lock);
    bool has_schema = self->schema.release != nullptr;
    pthread_mutex_unlock(&self->lock);
    if (!has_schema)
        TRY(await_end(self));
    *sorted = (arrow_stream){get_schema, get_next, get_last_error, release_output, self};
    return STATUS_OK;
}

numasort_status numasort_sort_stream(numasort_job *job, arrow_stream *input, arrow_stream *sorted)
{
    arrow_stream taken = *input;
    input->release = nullptr;
    *sorted = (arrow_stream){};
    status result = start_stream(job, &taken, sorted, &job->failure);
    release_input(&taken);
    return job_conclude(job, result);
}

void job_stream_destroy(job_stream *self)
{
    if (!self)
        return;
    end_job(self);
    schema_release(&self->schema);
    array_release(&self->batch);
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->changed);
    free(self);
}
