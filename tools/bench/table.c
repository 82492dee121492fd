/* The terminal's table, printed trial by trial so that a long run shows its progress, and the wording that
 * the chart shares with it. */
#include "tools/bench/report.h"
#include "tools/common/cli.h"

#include <inttypes.h>

double result_rate(const trial_result *self, tool which)
{
    const measurement *own = &self->tools[which];
    return own->verdict == VERDICT_RIGHT ? (double)self->job.input_bytes / 1e6 / own->best.seconds : 0;
}

const char *result_remark(const trial_result *self, tool which)
{
    if (self->tools[which].verdict == VERDICT_FAILED)
        return "failed";
    if (self->tools[which].verdict == VERDICT_WRONG)
        return "wrong output";
    if (which == TOOL_COPY)
        return self->job.threads > 1 ? "one thread" : "";
    return self->job.memory_bytes && !tool_takes_memory_limit(which) ? "takes no memory limit" : "";
}

static label label_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < CLI_COUNT_OF(units); unit++)
        value /= 1024;
    label size;
    snprintf(size.text, sizeof size.text, "%.3g %s", value, units[unit]);
    return size;
}

label trial_label(const trial *job)
{
    label whole;
    snprintf(whole.text, sizeof whole.text, "%.16s, %" PRIu64 " thread%s, %.16s memory limit",
             label_size(job->input_bytes).text, job->threads, job->threads == 1 ? "" : "s",
             job->memory_bytes ? label_size(job->memory_bytes).text : "no");
    return whole;
}

void table_print_heading(const report *self)
{
    printf("%s with %s keys, best of %" PRIu64 ", on %d CPUs (%s)\n", self->wanted->kind_name,
           self->wanted->order_name, self->wanted->runs, self->cpus, self->cpu_model);
    for (tool which = 0; which < TOOL_COUNT; which++) {
        if (self->found->paths[which] || self->wanted->wants_peers)
            printf("  %-10s  %s\n", tool_name(which),
                   self->found->paths[which] ? self->found->versions[which] : "not found on PATH");
    }
    fflush(stdout);
}

void table_print_result(const trial_result *result)
{
    printf("\n%s\n  %-10s %9s %9s %9s %9s %14s\n", trial_label(&result->job).text, "", "MB/s", "seconds",
           "CPU s", "peak MiB", "time/numasort");
    for (tool which = 0; which < TOOL_COUNT; which++) {
        const measurement *own = &result->tools[which];
        const char *remark = result_remark(result, which);
        if (own->verdict == VERDICT_ABSENT)
            continue;
        printf("  %-10s", tool_name(which));
        if (own->verdict != VERDICT_RIGHT) {
            printf(" %s: %s\n", remark, own->best.said);
            continue;
        }
        printf(" %9.1f %9.3f %9.3f %9" PRIu64, result_rate(result, which), own->best.seconds,
               own->best.cpu_seconds, own->best.peak_bytes >> MIB_SHIFT);
        if (result->tools[TOOL_NUMASORT].verdict == VERDICT_RIGHT)
            printf(" %13.2fx", result_rate(result, TOOL_NUMASORT) / result_rate(result, which));
        printf("%s%s\n", *remark ? "  " : "", remark);
    }
    fflush(stdout);
}
