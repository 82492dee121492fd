#include "engine/job/stats.h"

#include "key/unicode.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct counter {
    const char *name;
    uint64_t value;
} counter;

/* In whole microseconds, so that the caller's locale cannot change the decimal mark. */
static void add_seconds(buffer *text, const char *before, const char *name, double seconds)
{
    uint64_t microseconds = seconds > 0 ? (uint64_t)(seconds * 1e6) : 0;
    buffer_printf(text, "%s\"%s\": %" PRIu64 ".%06" PRIu64, before, name, microseconds / 1000000,
                  microseconds % 1000000);
}

static void add_string(buffer *text, span value)
{
    buffer_append_byte(text, '"');
    while (value.bytes) {
        const uint8_t *start = value.data;
        if (unicode_take_columns(&value) < 0 || *start == '"' || *start == '\\')
            buffer_printf(text, "\\u%04X", *start < 0x80 ? *start : 0xFFFDu);
        else
            buffer_append(text, start, (size_t)(value.data - start));
    }
    buffer_append_byte(text, '"');
}

static void add_workers(const stats_options *self, buffer *text)
{
    buffer directory = {};
    for (size_t i = 0; i < self->means->sizes.workers; i++) {
        directory.bytes = 0;
        scratch_worker_directory(self->means->temp, i, &directory);
        buffer_printf(text, ",\n    {\"cpu\": %d, \"node\": %d, \"temp_dir\": ",
                      team_worker_cpu(self->means->workers, i),
                      team_system_node(self->means->workers, team_node_of(self->means->workers, i)));
        add_string(text, buffer_span(&directory));
        buffer_printf(text, ", \"bytes\": %" PRIu64, self->worker_bytes[i]);
        add_seconds(text, ", ", "cpu_seconds", team_worker_cpu_seconds(self->means->workers, i));
        if (self->job->transport.ranks)
            buffer_printf(text, ", \"rank\": %zu", self->job->transport.rank);
        buffer_append_byte(text, '}');
    }
    text->failed |= directory.failed;
    buffer_free(&directory);
}

static void add_times(const stats_options *self, buffer *text, const char *separator)
{
    static const char *const PHASES[] = {"start", "read", "spill", "merge", "write"};
    double own_seconds = system_thread_cpu_seconds() - self->job->clock.started_cpu_seconds;
    double alone_seconds = own_seconds - team_worker_cpu_seconds(self->means->workers, 0),
           cpu_seconds = alone_seconds;
    for (size_t i = 0; i < self->means->sizes.workers; i++)
        cpu_seconds += team_worker_cpu_seconds(self->means->workers, i);
    add_seconds(text, separator, "seconds", system_seconds() - self->job->clock.started_seconds);
    add_seconds(text, separator, "cpu_seconds", cpu_seconds);
    add_seconds(text, separator, "serial_seconds",
                alone_seconds + (double)self->job->counts.serial_nanoseconds * 1e-9);
    buffer_printf(text, "%s\"phases\": {", separator);
    for (size_t i = 0; i < COUNT_OF(PHASES); i++)
        add_seconds(text, i ? ", " : "", PHASES[i], self->job->clock.phase_seconds[i]);
    buffer_append_byte(text, '}');
}

/* Gathers the ranks' list items, each of which starts with a comma. */
static status add_list(const stats_options *self, const char *name, buffer *own, buffer *text, error *err)
{
    SCOPED_BUFFER all = {};
    TRY(buffer_status(own, err));
    TRY(ranks_gather(self->peers, buffer_span(own), &all, err));
    buffer_printf(text, ",\n  \"%s\": [%s\n  ]", name, buffer_text(&all) + 1);
    return STATUS_OK;
}

status stats_describe(const stats_options *self, buffer *text, error *err)
{
    SCOPED_BUFFER own_text = {};
    buffer *own = &own_text;
    const tally *counts = &self->job->counts;
    const counter counters[] = {
        {"records_in", counts->records_in},
        {"records_out", counts->records_out},
        {"records_rejected", counts->records_rejected},
        {"records_resumed", counts->records_resumed},
        {"records_merged", counts->records_merged},
        {"runs_spilled", counts->runs_spilled},
        {"bytes_spilled", counts->bytes_spilled},
        {"threads", self->means->sizes.workers},
        {"memory_limit", self->wanted->limits.memory_bytes},
        {"peak_memory", limits_peak_resident_bytes()},
    };
    const size_t summed = COUNT_OF(counters) - 2; /* Memory is each rank's own, so the largest is given. */
    buffer_printf(own, ",\n    {\"rank\": %zu", self->job->transport.rank);
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        uint64_t value = counters[i].value;
        TRY(i < summed ? ranks_total(self->peers, &value, err) : ranks_most(self->peers, &value, err));
        buffer_printf(text, "%s\n  \"%s\": %" PRIu64, i ? "," : "{", counters[i].name, value);
        buffer_printf(own, ", \"%s\": %" PRIu64, counters[i].name, counters[i].value);
    }
    if (self->wanted->style.shuffles)
        buffer_printf(text, ",\n  \"shuffle_seed\": %" PRIu64, key_list_seed(self->wanted->keys));
    add_times(self, text, ",\n  ");
    add_times(self, own, ", ");
    buffer_append_byte(own, '}');
    if (self->job->transport.ranks)
        TRY(add_list(self, "ranks", own, text, err));
    own->bytes = 0;
    add_workers(self, own);
    TRY(add_list(self, "workers", own, text, err));
    buffer_append_text(text, "\n}\n");
    return buffer_status(text, err);
}
