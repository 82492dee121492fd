/* The results, and the three ways to show them. */
#ifndef TOOLS_BENCH_REPORT_H
#define TOOLS_BENCH_REPORT_H

#include "tools/bench/programs.h"

#include <stdio.h>

typedef enum verdict { VERDICT_ABSENT, VERDICT_RIGHT, VERDICT_FAILED, VERDICT_WRONG } verdict;

typedef struct measurement {
    verdict verdict;
    outcome best; /* The fastest run, or else the step that went wrong. */
} measurement;

typedef struct trial_result {
    trial job;
    measurement tools[TOOL_COUNT];
} trial_result;

typedef struct report {
    const settings *wanted;
    const programs *found;
    char cpu_model[SAID_BYTES];
    int cpus;
    trial_result *results;
    size_t count;
} report;

typedef struct label {
    char text[96];
} label;

/* In millions of input bytes a second; 0 unless the output was right. */
double result_rate(const trial_result *self, tool which);
/* What a reader must know beside the rate, or "". */
const char *result_remark(const trial_result *self, tool which);
/* As "128 MiB, 4 threads, no memory limit". */
label trial_label(const trial *job);

void table_print_heading(const report *self);
void table_print_result(const trial_result *result);
void json_write(const report *self, FILE *file);
void chart_write(const report *self, FILE *file);

#endif
