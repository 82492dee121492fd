/* The programs that take part: finding them, and the command line of each. */
#ifndef TOOLS_BENCH_PROGRAMS_H
#define TOOLS_BENCH_PROGRAMS_H

#include "tools/bench/settings.h"
#include "tools/bench/workspace.h"

#define SCRATCH_NAME "scratch"

typedef enum tool { TOOL_NUMASORT, TOOL_GNU_SORT, TOOL_DUCKDB, TOOL_POLARS, TOOL_COPY, TOOL_COUNT } tool;

typedef struct programs {
    char *paths[TOOL_COUNT]; /* Null for one that does not take part. */
    char versions[TOOL_COUNT][SAID_BYTES];
    char *generator;
    char *verifier;
} programs;

/* One combination of the lists. */
typedef struct trial {
    data_kind kind;
    uint64_t input_bytes;
    uint64_t threads;
    uint64_t memory_bytes; /* 0 is no limit. */
} trial;

const char *tool_name(tool which);
bool tool_takes_memory_limit(tool which);
/* How many ways of asking it are worth timing. */
size_t tool_form_count(tool which, data_kind kind);

const char *trial_input_name(data_kind kind);
const char *trial_output_name(data_kind kind);

/* Needs the workspace. */
programs programs_find(bool wants_peers);
void programs_free(programs *self);

command programs_generate(const programs *self, const settings *wanted, uint64_t bytes);
command programs_verify(const programs *self, data_kind kind);
/* Also sets the environment that the command needs. */
command programs_sort(const programs *self, tool which, size_t form, const trial *job);

#endif
