#include "engine/job/intake.h"

#include "io/origin.h"

/* A smaller file is taken to be plain unless its name says otherwise, which saves opening it twice. */
constexpr size_t LEAST_PROBED_BYTES = 64 * KIB;
/* For a pipe that cannot be looked at yet. */
constexpr size_t UNSEEN_DECODER_BYTES = 2 * MIB;
/* A file of less than this part of a stretch is not worth splitting. */
constexpr size_t LEAST_SPLIT_DIVISOR = 4;

static status probe_inputs(intake *self, const plan *wanted, error *err)
{
    bool may_decode = wanted->reading.kind->reads_stored_bytes && !wanted->reading.source.raw;
    for (size_t i = 0; i < plan_input_count(wanted); i++) {
        const char *path = plan_paths(wanted)[i];
        uint64_t *bytes = &self->stored_bytes[i];
        TRY(origin_probe(path, plan_glance(wanted, i), bytes, err));
        bool is_unknown = *bytes == SOURCE_SIZE_UNKNOWN;
        self->input_bytes = is_unknown || self->input_bytes == SOURCE_SIZE_UNKNOWN
                                ? SOURCE_SIZE_UNKNOWN
                                : self->input_bytes + *bytes;
        /* The first input tells its own needs when it is opened. */
        if (!i || !may_decode)
            continue;
        size_t decoder_bytes = is_unknown ? UNSEEN_DECODER_BYTES : 0;
        if (!is_unknown && (*bytes >= LEAST_PROBED_BYTES || codec_of_path(path, nullptr) != CODEC_NONE))
            TRY(source_probe_decoder(path, plan_glance(wanted, i), &decoder_bytes, err));
        self->decoder_bytes = size_max(self->decoder_bytes, decoder_bytes);
    }
    return STATUS_OK;
}

static void measure_tables(intake *self, const plan *wanted)
{
    self->input_bytes = columnar_record_bytes(self->records);
    for (size_t i = 0; i < plan_input_count(wanted); i++)
        self->stored_bytes[i] = columnar_input_rows(self->records, i);
}

static status settle_format(intake *self, error *err)
{
    for (; self->first_input < self->feeding.path_count; self->first_input++) {
        const format_input *input = nullptr;
        TRY(feed_open(self->inputs, self->first_input, &input, err));
        self->decoder_bytes = size_max(self->decoder_bytes, source_decoder_bytes(input->source));
        if (format_is_settled(self->records))
            break;
        feed_put_aside(self->inputs, self->first_input);
    }
    return STATUS_OK;
}

status intake_open(intake *self, const plan *wanted, job_state *job, source *given, error *err)
{
    SCOPED(source) *own = given;
    self->stored_bytes = calloc(plan_input_count(wanted), sizeof *self->stored_bytes);
    if (!self->stored_bytes)
        return error_no_memory(err);
    if (given)
        self->input_bytes = self->stored_bytes[0] = source_size(given);
    else if (!wanted->reading.kind->is_columnar)
        TRY(probe_inputs(self, wanted, err));
    TRY(format_create(&wanted->reading, &self->records, err));
    if (wanted->reading.kind->is_columnar)
        measure_tables(self, wanted);
    self->feeding = (feed_options){.records = self->records,
                                   .paths = plan_paths(wanted),
                                   .stored_bytes = self->stored_bytes,
                                   .path_count = plan_input_count(wanted),
                                   .record_limit_bytes = wanted->reading.record_limit_bytes,
                                   .counts = &job->counts,
                                   .stop = &job->stop};
    feed_options first = self->feeding;
    first.given = own;
    own = nullptr;
    TRY(feed_create(&first, &self->inputs, err));
    return settle_format(self, err);
}

void intake_close_inputs(intake *self)
{
    feed_destroy(self->inputs);
    self->inputs = nullptr;
}

void intake_close(intake *self)
{
    intake_close_inputs(self);
    format_destroy(self->records);
    free(self->stored_bytes);
}

status intake_rewind(intake *self, error *err)
{
    intake_close_inputs(self);
    return feed_create(&self->feeding, &self->inputs, err);
}

boundary_search intake_boundaries(const intake *self, const plan *wanted, uint64_t most_look_bytes)
{
    return (boundary_search){self->inputs, self->records, &wanted->reading, self->first_input,
                             most_look_bytes};
}

status intake_split(intake *self, const plan *wanted, size_t stretches, uint64_t most_look_bytes, error *err)
{
    for (size_t i = 0; i < plan_input_count(wanted); i++)
        if (strcmp(plan_paths(wanted)[i], "-") == 0)
            return STATUS_OK;
    boundary_search search = intake_boundaries(self, wanted, most_look_bytes);
    uint64_t stretch_bytes = size_divide_up(self->input_bytes, stretches), start = 0;
    for (size_t input = 0; input < plan_input_count(wanted); start += self->stored_bytes[input++]) {
        uint64_t bytes = self->stored_bytes[input], last = 0;
        if (input < self->first_input || bytes < stretch_bytes / LEAST_SPLIT_DIVISOR)
            continue;
        for (uint64_t nominal = stretch_bytes - start % stretch_bytes; nominal < bytes;
             nominal += stretch_bytes) {
            uint64_t offset = nominal;
            bool is_whole = false;
            TRY(boundary_find(&search, input, &offset, &is_whole, err));
            if (!is_whole && offset > last)
                TRY(feed_split(self->inputs, input, last = offset, err));
        }
    }
    return STATUS_OK;
}

status intake_split_tables(intake *self, error *err)
{
    for (size_t input = 0, count; input < self->feeding.path_count; input++) {
        const uint64_t *splits = columnar_splits(self->records, input, &count);
        for (size_t i = 0; i < count; i++)
            TRY(feed_split(self->inputs, input, splits[i], err));
    }
    return STATUS_OK;
}
