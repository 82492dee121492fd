#include "engine/gnu/sort.h"

#include "engine/gnu/merge.h"
#include "numasort.h"

/* The rest of the memory is for the keys of a stretch, and for sorting it. */
constexpr uint64_t MEMORY_PER_STRETCH = 4;

/* The inputs, one after another. */
typedef struct feed {
    line_tools *tools;
    size_t next_input;
    line_input input;
    line_reader reader;
    span lines; /* Read and not yet taken. Empty only at the end. */
} feed;

static void feed_close(feed *self)
{
    line_reader_close(&self->reader);
}

static status feed_fill(feed *self, error *err)
{
    const plan *wanted = self->tools->wanted;
    if (!self->lines.bytes && self->next_input)
        TRY(line_reader_take_block(&self->reader, &self->lines, err));
    while (!self->lines.bytes && self->next_input < plan_input_count(wanted)) {
        line_reader_close(&self->reader);
        self->input.path = plan_paths(wanted)[self->next_input++];
        TRY(line_reader_open(&self->reader, self->tools, &self->input, err));
        TRY(line_reader_take_block(&self->reader, &self->lines, err));
    }
    return STATUS_OK;
}

static void destroy_job(numasort_job **job)
{
    numasort_destroy(*job);
}

static status job_failure(const numasort_job *job, error *err)
{
    return error_set(err, STATUS_BAD_INPUT, "%s", numasort_message(job));
}

/* A bad setting is reported by the job's next call. */
static void copy_settings(numasort_job *job, const settings *given)
{
    for (size_t i = 0; i < settings_count(given); i++) {
        const setting *next = settings_at(given, i);
        if (next->id != OPTION_GNU_DEBUG && next->id != OPTION_GNU_COMPRESSOR && next->id != OPTION_OUTPUT &&
            next->id != OPTION_JOB && next->id != OPTION_INPUT && next->id != OPTION_FILES0_FROM)
            numasort_set(job, option_name(next->id), next->value);
    }
}

/* Pushes lines until they reach `room_bytes`. */
static status push_stretch(feed *from, numasort_job *job, uint64_t room_bytes, error *err)
{
    while (room_bytes && from->lines.bytes) {
        span lines = from->lines;
        size_t last = size_min(room_bytes, lines.bytes) - 1;
        const uint8_t *end =
            memchr(lines.data + last, line_tools_terminator(from->tools), lines.bytes - last);
        size_t bytes = (size_t)(end - lines.data) + 1;
        if (numasort_push(job, lines.data, bytes) != NUMASORT_OK)
            return job_failure(job, err);
        room_bytes -= size_min(room_bytes, bytes);
        from->lines = (span){end + 1, lines.bytes - bytes};
        TRY(feed_fill(from, err));
    }
    return STATUS_OK;
}

static status pull_all(numasort_job *job, line_writer *writer, error *err)
{
    for (SCOPED_BUFFER line = {};; line.bytes = 0) {
        const void *record;
        size_t bytes;
        if (stop_is_set(writer->tools->stop))
            return error_stopped(err);
        if (numasort_pull(job, &record, &bytes) != NUMASORT_OK)
            return job_failure(job, err);
        if (!record)
            return line_writer_commit(writer, err);
        buffer_append(&line, record, bytes);
        TRY(buffer_status(&line, err));
        TRY(line_writer_add(writer, buffer_span(&line), err));
    }
}

/* Adds a temp file to `sorted`, unless this stretch is the whole input and so goes to the output. */
static status sort_stretch(feed *from, uint64_t room_bytes, buffer *sorted, error *err)
{
    [[gnu::cleanup(destroy_job)]] numasort_job *job = numasort_create();
    if (!job)
        return error_no_memory(err);
    copy_settings(job, from->tools->wanted->given);
    TRY(push_stretch(from, job, room_bytes, err));
    [[gnu::cleanup(line_writer_close)]] line_writer writer = {};
    TRY(from->lines.bytes || sorted->bytes ? line_writer_open_temp(&writer, from->tools, sorted, err)
                                           : line_writer_open(&writer, from->tools, err));
    return pull_all(job, &writer, err);
}

/* An -S below the least that a job runs in still counts here. */
static status choose_stretch(const line_tools *tools, uint64_t *bytes, error *err)
{
    const plan *wanted = tools->wanted;
    *bytes = UINT64_MAX;
    if (!tools->compressor)
        return STATUS_OK;
    TRY(settings_size(wanted->given, OPTION_MEMORY, wanted->limits.host.total_bytes, bytes, err));
    *bytes = size_max(size_min(*bytes, wanted->limits.memory_bytes / MEMORY_PER_STRETCH), KIB);
    return STATUS_OK;
}

status gnu_sort(line_tools *tools, error *err)
{
    uint64_t stretch_bytes;
    TRY(choose_stretch(tools, &stretch_bytes, err));
    [[gnu::cleanup(line_inputs_free)]] buffer sorted = {};
    {
        [[gnu::cleanup(feed_close)]] feed from = {.tools = tools};
        TRY(feed_fill(&from, err));
        if (!from.lines.bytes)
            return gnu_merge_list(tools, &sorted, err);
        while (from.lines.bytes)
            TRY(sort_stretch(&from, stretch_bytes, &sorted, err));
    }
    return sorted.bytes ? gnu_merge_list(tools, &sorted, err) : STATUS_OK;
}
