/* The results as one flat list, a row for each tool in each trial, which loads straight into a data frame. */
#include "tools/bench/report.h"

#include <inttypes.h>

/* `text` is plain ASCII. */
static void put_member(FILE *file, const char *name, const char *text)
{
    fprintf(file, "\"%s\": \"", name);
    for (; *text; text++)
        fprintf(file, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    fputc('"', file);
}

static void put_row(FILE *file, const trial_result *result, tool which)
{
    static const char *const statuses[] = {
        [VERDICT_RIGHT] = "ok", [VERDICT_FAILED] = "failed", [VERDICT_WRONG] = "wrong"};
    const measurement *own = &result->tools[which];
    const trial *job = &result->job;
    fprintf(file, "{\"tool\": \"%s\", \"input_bytes\": %" PRIu64 ", \"threads\": %" PRIu64, tool_name(which),
            job->input_bytes, job->threads);
    if (job->memory_bytes)
        fprintf(file, ", \"memory_limit\": %" PRIu64, job->memory_bytes);
    else
        fputs(", \"memory_limit\": null", file);
    fprintf(file, ", \"takes_memory_limit\": %s, \"status\": \"%s\", ",
            tool_takes_memory_limit(which) ? "true" : "false", statuses[own->verdict]);
    if (own->verdict == VERDICT_RIGHT)
        fprintf(
            file,
            "\"mb_per_second\": %.3f, \"seconds\": %.6f, \"cpu_seconds\": %.6f, \"peak_memory\": %" PRIu64,
            result_rate(result, which), own->best.seconds, own->best.cpu_seconds, own->best.peak_bytes);
    else
        put_member(file, "message", own->best.said);
    fputc('}', file);
}

void json_write(const report *self, FILE *file)
{
    const settings *wanted = self->wanted;
    fprintf(file, "{\n  \"data\": \"%s\", \"order\": \"%s\", \"seed\": %" PRIu64 ", \"runs\": %" PRIu64 ",\n",
            wanted->kind_name, wanted->order_name, wanted->seed, wanted->runs);
    fprintf(file, "  \"cpus\": %d, ", self->cpus);
    put_member(file, "cpu_model", self->cpu_model);

    fputs(",\n  \"versions\": {", file);
    for (tool which = 0; which < TOOL_COUNT; which++) {
        if (self->found->paths[which]) {
            fputs(which == TOOL_NUMASORT ? "" : ", ", file);
            put_member(file, tool_name(which), self->found->versions[which]);
        }
    }

    fputs("},\n  \"results\": [", file);
    for (size_t i = 0; i < self->count; i++) {
        for (tool which = 0; which < TOOL_COUNT; which++) {
            if (self->found->paths[which]) {
                fputs(i == 0 && which == TOOL_NUMASORT ? "\n    " : ",\n    ", file);
                put_row(file, &self->results[i], which);
            }
        }
    }
    fputs("\n  ]\n}\n", file);
}
