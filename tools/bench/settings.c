/* Everything is checked here, so that a slip does not show only after minutes of measuring. */
#include "tools/bench/settings.h"

#include "tools/common/cli.h"

#include <errno.h>
#include <libgen.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
    "Usage: numasort-bench [" DATA_KINDS "] [OPTION]...\n"
    "Measure numasort on this host, beside a plain copy and whichever of GNU sort, DuckDB and Polars\n"
    "are on PATH. Every combination of the lists is timed, and every sorted output is verified.\n"
    "\n"
    "      --threads LIST  thread counts (default: 1, 4, 16 and so on, and all CPUs)\n"
    "      --sizes LIST    input sizes (default: 16M,128M)\n"
    "      --memory LIST   memory limits from 32M, or auto for none (default: auto)\n"
    "      --order ORDER   the keys: " DATA_ORDERS " (default: uniform)\n"
    "      --seed N        choose other data (default: 1)\n"
    "      --runs N        take the best of N runs (default: 3)\n"
    "      --no-peers      time only numasort and the copy\n"
    "  -T, --temp-dir DIR  work in DIR, which needs four times the largest size\n"
    "                      (default: TMPDIR, or /var/tmp)\n"
    "      --json FILE     the results (default: numasort-bench.json)\n"
    "      --svg FILE      the chart (default: numasort-bench.svg)\n"
    "  -h, --help          show this help\n"
    "      --version       show the version\n"
    "\n"
    "Examples:\n"
    "  numasort-bench\n"
    "  numasort-bench lines --sizes 1G --memory auto,256M\n"
    "  numasort-bench records --threads 8,32,128 --sizes 20G --no-peers -T /scratch\n";

static const struct option options[] = {
    {"threads", required_argument, nullptr, 't'},
    {"sizes", required_argument, nullptr, 's'},
    {"memory", required_argument, nullptr, 'm'},
    {"order", required_argument, nullptr, 'r'},
    {"seed", required_argument, nullptr, 'e'},
    {"runs", required_argument, nullptr, 'n'},
    {"no-peers", no_argument, nullptr, 'p'},
    {"temp-dir", required_argument, nullptr, 'T'},
    {"json", required_argument, nullptr, 'j'},
    {"svg", required_argument, nullptr, 'g'},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {0},
};

static uint64_t parse_threads(const char *text)
{
    return cli_parse_number("--threads", text, 1, CLI_MOST_THREADS);
}

static uint64_t parse_input_size(const char *text)
{
    uint64_t bytes = cli_parse_size("--sizes", text);
    if (bytes < 1024)
        cli_fail("--sizes takes sizes from 1K, not '%s'", text);
    return bytes;
}

/* numasort would raise a lower limit, and so have more than its peers. */
static uint64_t parse_memory(const char *text)
{
    if (strcmp(text, "auto") == 0)
        return 0;
    uint64_t bytes = cli_parse_size("--memory", text);
    if (bytes >> MIB_SHIFT < 32)
        cli_fail("--memory takes auto or sizes from 32M, not '%s'", text);
    return bytes;
}

static value_list parse_list(char *text, uint64_t (*parse_value)(const char *))
{
    value_list list = {};
    for (const char *item; (item = strsep(&text, ","));) {
        if (list.count == LIST_MOST_VALUES)
            cli_fail("a list takes at most %zu values", LIST_MOST_VALUES);
        list.values[list.count++] = parse_value(item + strspn(item, " "));
    }
    return list;
}

static value_list list_default_threads(void)
{
    value_list list = {};
    uint64_t cpus = (uint64_t)omp_get_num_procs();
    for (uint64_t threads = 1; threads < cpus; threads *= 4)
        list.values[list.count++] = threads;
    list.values[list.count++] = cpus;
    return list;
}

static void check_writable(const char *path)
{
    struct stat entry;
    bool exists = stat(path, &entry) == 0;
    char *copy = cli_format("%s", path);
    int cause = access(exists || !*path ? path : dirname(copy), W_OK) == 0 ? 0 : errno;
    free(copy);
    if (exists && S_ISDIR(entry.st_mode))
        cause = EISDIR;
    if (cause)
        cli_fail("cannot write %s: %s", path, strerror(cause));
}

static void set_option(settings *self, int code, char *value)
{
    if (code == 't')
        self->threads = parse_list(value, parse_threads);
    else if (code == 's')
        self->sizes = parse_list(value, parse_input_size);
    else if (code == 'm')
        self->memory = parse_list(value, parse_memory);
    else if (code == 'r')
        self->order_name = value;
    else if (code == 'e')
        self->seed = cli_parse_number("--seed", value, 0, UINT64_MAX);
    else if (code == 'n')
        self->runs = cli_parse_number("--runs", value, 1, 1000);
    else if (code == 'p')
        self->wants_peers = false;
    else if (code == 'T')
        self->temp_directory = value;
    else if (code == 'j')
        self->json_path = value;
    else if (code == 'g')
        self->svg_path = value;
}

settings settings_parse(int argc, char **argv)
{
    const char *temp = getenv("TMPDIR");
    settings self = {
        .kind_name = "table",
        .order_name = "uniform",
        .seed = 1,
        .threads = list_default_threads(),
        .sizes = {{16 << MIB_SHIFT, 128 << MIB_SHIFT}, 2},
        .memory = {{0}, 1},
        .runs = 3,
        .wants_peers = true,
        .temp_directory = temp && *temp ? temp : "/var/tmp",
        .json_path = "numasort-bench.json",
        .svg_path = "numasort-bench.svg",
    };
    for (int code; (code = cli_next_option(argc, argv, "T:h", options, help)) != -1;)
        set_option(&self, code, optarg);
    if (optind < argc)
        self.kind_name = argv[optind++];
    self.kind = (data_kind)cli_parse_choice("the kind of data", self.kind_name, DATA_KINDS);
    if (optind < argc)
        cli_fail("unexpected '%s'; separate a list's values with commas", argv[optind]);
    cli_parse_choice("--order", self.order_name, DATA_ORDERS);
    if (strcmp(self.json_path, self.svg_path) == 0)
        cli_fail("--json and --svg name the same file");
    check_writable(self.json_path);
    check_writable(self.svg_path);
    if (omp_get_proc_bind() != omp_proc_bind_false)
        cli_fail("every timed program would inherit one CPU; unset OMP_PROC_BIND, OMP_PLACES and "
                 "GOMP_CPU_AFFINITY");
    return self;
}
