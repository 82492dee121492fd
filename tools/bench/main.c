/* numasort-bench: times whole processes, start-up included, as a user would. A tool's runs go back to back
 * and the best counts, because a host's noise only ever adds time. */
#include "tools/bench/report.h"
#include "tools/common/cli.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static measurement run_once(const programs *found, tool which, size_t form, const trial *job)
{
    const char *output_name = trial_output_name(job->kind);
    workspace_remove(output_name);
    workspace_remove(SCRATCH_NAME);
    workspace_make_directory(SCRATCH_NAME);

    command sort = programs_sort(found, which, form, job);
    outcome timed = workspace_run(&sort);
    if (!timed.succeeded)
        return (measurement){VERDICT_FAILED, timed};
    if (workspace_file_bytes(output_name) != job->input_bytes)
        return (measurement){VERDICT_WRONG, {.said = "its size is not the input's"}};
    if (which != TOOL_COPY) {
        command verify = programs_verify(found, job->kind);
        outcome checked = workspace_run(&verify);
        if (!checked.succeeded)
            return (measurement){VERDICT_WRONG, checked};
    }
    return (measurement){VERDICT_RIGHT, timed};
}

/* One bad run spoils a form. */
static measurement measure_form(const report *self, tool which, size_t form, const trial *job)
{
    measurement best = run_once(self->found, which, form, job);
    for (uint64_t run = 1; run < self->wanted->runs && best.verdict == VERDICT_RIGHT; run++) {
        measurement next = run_once(self->found, which, form, job);
        if (next.verdict != VERDICT_RIGHT || next.best.seconds < best.best.seconds)
            best = next;
    }
    return best;
}

static void measure_trial(report *self, trial job)
{
    trial_result *result = &self->results[self->count++];
    result->job = job;
    for (tool which = 0; which < TOOL_COUNT; which++) {
        measurement *best = &result->tools[which];
        for (size_t form = 0; self->found->paths[which] && form < tool_form_count(which, job.kind); form++) {
            measurement next = measure_form(self, which, form, &job);
            if (best->verdict != VERDICT_RIGHT ||
                (next.verdict == VERDICT_RIGHT && next.best.seconds < best->best.seconds))
                *best = next;
        }
    }
    table_print_result(result);
}

static void measure_size(report *self, uint64_t bytes)
{
    const settings *wanted = self->wanted;
    command generate = programs_generate(self->found, wanted, bytes);
    outcome made = workspace_run(&generate);
    if (!made.succeeded)
        cli_fail("cannot make the input: %s", made.said);
    bytes = workspace_file_bytes(trial_input_name(wanted->kind));
    for (size_t m = 0; m < wanted->memory.count; m++) {
        for (size_t t = 0; t < wanted->threads.count; t++)
            measure_trial(self,
                          (trial){wanted->kind, bytes, wanted->threads.values[t], wanted->memory.values[m]});
    }
}

static void read_cpu_model(report *self)
{
    snprintf(self->cpu_model, sizeof self->cpu_model, "unknown model");
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (!file)
        return;
    char line[SAID_BYTES];
    while (fgets(line, sizeof line, file) && sscanf(line, "model name : %80[^\n]", self->cpu_model) != 1)
        continue;
    text_make_plain(self->cpu_model);
    fclose(file);
}

static void save(const report *self, const char *path, void (*write)(const report *, FILE *))
{
    FILE *file = fopen(path, "w");
    if (!file)
        cli_fail("cannot create %s: %s", path, strerror(errno));
    write(self, file);
    bool has_failed = ferror(file);
    if (fclose(file) != 0 || has_failed)
        cli_fail("cannot write %s: %s", path, strerror(errno));
}

int main(int argc, char **argv)
{
    settings wanted = settings_parse(argc, argv);
    workspace_create(wanted.temp_directory);
    programs found = programs_find(wanted.wants_peers);
    report self = {.wanted = &wanted, .found = &found, .cpus = omp_get_num_procs()};
    self.results =
        cli_allocate(wanted.sizes.count * wanted.memory.count * wanted.threads.count, sizeof *self.results);
    read_cpu_model(&self);

    table_print_heading(&self);
    for (size_t i = 0; i < wanted.sizes.count; i++)
        measure_size(&self, wanted.sizes.values[i]);
    save(&self, wanted.json_path, json_write);
    save(&self, wanted.svg_path, chart_write);
    printf("\nwrote %s and %s\n", wanted.json_path, wanted.svg_path);

    size_t failures = 0;
    for (size_t i = 0; i < self.count; i++)
        failures += self.results[i].tools[TOOL_NUMASORT].verdict != VERDICT_RIGHT;
    free(self.results);
    programs_free(&found);
    workspace_heed_signals();
    cli_flush_output();
    if (failures)
        cli_fail("numasort gave no right output in %zu of %zu trials", failures, self.count);
    return 0;
}
