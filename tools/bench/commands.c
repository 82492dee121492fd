/* Each peer is asked in the fastest way that we know and that gives every record back unchanged, so one
 * verifier serves all. None has to keep ties in order, and none flushes its output to disk. */
#include "tools/bench/programs.h"
#include "tools/common/cli.h"

#include <inttypes.h>
#include <stdlib.h>

/* A line is read as one column by splitting at a byte that the data never holds. */
#define DUCKDB_LINES \
    "header=false, auto_detect=false, delim='\x01', quote='', escape='', columns={'line': 'VARCHAR'}"
#define DUCKDB_RAW "header false, quote '', delimiter '\x01'"
#define POLARS_LINES "has_header=False, separator='\\x01', quote_char=None, schema={'line': pl.String}"
#define POLARS_RAW "include_header=False, quote_style='never'"

/* A peer's arguments for reading, ordering and writing. */
typedef struct phrasing {
    const char *read, *order, *write;
} phrasing;

static const struct {
    const char *input_name, *output_name;
    const char *numasort_keys[5], *gnu_keys[4];
    phrasing duckdb[2], polars;
} kinds[DATA_KIND_COUNT] = {
    [DATA_TABLE] =
        {
            .input_name = "input.csv",
            .output_name = "output.csv",
            .numasort_keys = {"--by", "id"},
            /* The header counts as 0, so it stays on top. */
            .gnu_keys = {"-s", "-t,", "-k1,1n"},
            .duckdb =
                {{"header=true, quote='\"', all_varchar=true", "id::BIGINT", "header true"},
                 {"header=true, quote='\"', columns={'id': 'BIGINT', 'name': 'VARCHAR', 'city': 'VARCHAR', "
                  "'day': 'DATE', 'amount': 'DECIMAL(12,2)', 'note': 'VARCHAR'}",
                  "id", "header true"}},
            .polars = {"infer_schema=False", "pl.col('id').cast(pl.Int64)", ""},
        },
    [DATA_LINES] =
        {
            .input_name = "input.txt",
            .output_name = "output.txt",
            .duckdb = {{DUCKDB_LINES, "line", DUCKDB_RAW}},
            .polars = {POLARS_LINES, "'line'", POLARS_RAW},
        },
    /* The records are ASCII, which the peers can take as lines. */
    [DATA_RECORDS] =
        {
            .input_name = "input.dat",
            .output_name = "output.dat",
            .numasort_keys = {"--record-size", "100", "--by", "@0:10"},
            .duckdb = {{DUCKDB_LINES, "line", DUCKDB_RAW ", new_line '\r\n'"}},
            .polars = {POLARS_LINES, "'line'", POLARS_RAW ", line_terminator='\\r\\n'"},
        },
};

const char *tool_name(tool which)
{
    static const char *const names[TOOL_COUNT] = {"numasort", "GNU sort", "DuckDB", "Polars", "plain copy"};
    return names[which];
}

bool tool_takes_memory_limit(tool which)
{
    return which != TOOL_POLARS && which != TOOL_COPY;
}

size_t tool_form_count(tool which, data_kind kind)
{
    return which == TOOL_DUCKDB && kinds[kind].duckdb[1].read ? 2 : 1;
}

const char *trial_input_name(data_kind kind)
{
    return kinds[kind].input_name;
}

const char *trial_output_name(data_kind kind)
{
    return kinds[kind].output_name;
}

command programs_generate(const programs *self, const settings *wanted, uint64_t bytes)
{
    command run = {};
    COMMAND_ADD(&run, self->generator, wanted->kind_name, "--order", wanted->order_name, "-o",
                trial_input_name(wanted->kind));
    command_take(&run, cli_format("--size=%" PRIu64 "K", bytes / 1024));
    command_take(&run, cli_format("--seed=%" PRIu64, wanted->seed));
    if (wanted->kind == DATA_RECORDS)
        COMMAND_ADD(&run, "--ascii");
    return run;
}

command programs_verify(const programs *self, data_kind kind)
{
    command run = {};
    COMMAND_ADD(&run, self->verifier, trial_input_name(kind), trial_output_name(kind));
    command_add(&run, kinds[kind].numasort_keys);
    return run;
}

/* The options that numasort and GNU sort spell alike. */
static void add_sort_options(command *run, const trial *job)
{
    COMMAND_ADD(run, trial_input_name(job->kind), "-o", trial_output_name(job->kind), "-T", SCRATCH_NAME);
    if (job->memory_bytes) {
        COMMAND_ADD(run, "-S");
        command_take(run, cli_format("%" PRIu64 "K", job->memory_bytes / 1024));
    }
}

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        cli_fail("out of memory");
}

static void add_duckdb_script(command *run, const trial *job, const phrasing *query)
{
    COMMAND_ADD(run, "-bail", "-batch", "-init", "/dev/null");
    if (job->memory_bytes) {
        COMMAND_ADD(run, "-cmd");
        command_take(run, cli_format("set memory_limit='%" PRIu64 "KiB'", job->memory_bytes / 1024));
    }
    COMMAND_ADD(run, "-c");
    command_take(run, cli_format("set threads=%" PRIu64 "; set temp_directory='" SCRATCH_NAME "'; "
                                 "copy (from read_csv('%s', %s) order by %s) to '%s' (format csv, %s)",
                                 job->threads, trial_input_name(job->kind), query->read, query->order,
                                 trial_output_name(job->kind), query->write));
}

static void add_polars_script(command *run, const trial *job, const phrasing *query)
{
    COMMAND_ADD(run, "-c");
    command_take(run, cli_format("import sys, polars as pl; "
                                 "pl.scan_csv(sys.argv[1], %s).sort(%s).sink_csv(sys.argv[2], %s)",
                                 query->read, query->order, query->write));
    COMMAND_ADD(run, trial_input_name(job->kind), trial_output_name(job->kind));
}

command programs_sort(const programs *self, tool which, size_t form, const trial *job)
{
    command run = {};
    char *threads = cli_format("%" PRIu64, job->threads);
    COMMAND_ADD(&run, self->paths[which]);
    set_variable("LC_ALL", "C");
    if (which == TOOL_NUMASORT) {
        add_sort_options(&run, job);
        command_add(&run, kinds[job->kind].numasort_keys);
        COMMAND_ADD(&run, "--threads", threads, "--no-sync");
    } else if (which == TOOL_GNU_SORT) {
        add_sort_options(&run, job);
        command_add(&run, kinds[job->kind].gnu_keys);
        COMMAND_ADD(&run, "--parallel", threads);
        if (!job->memory_bytes)
            COMMAND_ADD(&run, "-S", "50%");
    } else if (which == TOOL_DUCKDB) {
        add_duckdb_script(&run, job, &kinds[job->kind].duckdb[form]);
    } else if (which == TOOL_POLARS) {
        set_variable("POLARS_MAX_THREADS", threads);
        add_polars_script(&run, job, &kinds[job->kind].polars);
    } else {
        COMMAND_ADD(&run, "--reflink=never", trial_input_name(job->kind), trial_output_name(job->kind));
    }
    free(threads);
    return run;
}
