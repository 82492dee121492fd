/* numasort-gen: the command line, turned into a recipe. */
#include "tools/common/cli.h"
#include "tools/gen/stream.h"

#include <omp.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: numasort-gen " DATA_KINDS " --rows N|--size SIZE [OPTION]...\n"
    "Write test data for sorting. The same options give the same bytes, with any number of threads.\n"
    "\n"
    "  table    CSV with the header id,name,city,day,amount,note; the key is id\n"
    "  lines    lines of text; the key is the whole line\n"
    "  records  Sort Benchmark records of 100 bytes; the key is the first 10\n"
    "\n"
    "      --rows N       write N records\n"
    "      --size SIZE    write as many whole records as fit in SIZE, such as 512M or 8G\n"
    "      --order ORDER  the keys: " DATA_ORDERS " (default: uniform)\n"
    "      --seed N       choose other data (default: 1)\n"
    "      --ascii        make records printable, each ending in CR LF\n"
    "      --threads N    the most threads (default: one for each CPU)\n"
    "  -o, --output FILE  write to FILE instead of standard output\n"
    "  -h, --help         show this help\n"
    "      --version      show the version\n"
    "\n"
    "Examples:\n"
    "  numasort-gen table --size 1G -o orders.csv\n"
    "  numasort-gen lines --rows 1000000 --order skewed | numasort -u\n"
    "  numasort-gen records --rows 10000000 --seed 7 -o records.bin\n";

static const struct option options[] = {
    {"rows", required_argument, nullptr, 'n'},   {"size", required_argument, nullptr, 's'},
    {"order", required_argument, nullptr, 'r'},  {"seed", required_argument, nullptr, 'e'},
    {"ascii", no_argument, nullptr, 'a'},        {"threads", required_argument, nullptr, 't'},
    {"output", required_argument, nullptr, 'o'}, {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},      {},
};

static void set_amount(recipe *data, const char *rows, const char *size)
{
    if (!rows == !size)
        cli_fail("say how much to write with either --rows N or --size SIZE");
    if (rows) {
        data->rows = cli_parse_number("--rows", rows, 0, INT64_MAX / ROW_MOST_BYTES);
        data->most_bytes = UINT64_MAX;
        return;
    }
    data->most_bytes = cli_parse_size("--size", size);
    data->rows = data->most_bytes / rows_least_bytes(data->kind);
    if (data->most_bytes < strlen(rows_header(data->kind)))
        cli_fail("--size %s leaves no room for the header", size);
}

int main(int argc, char **argv)
{
    recipe data = {.seed = 1};
    const char *rows = nullptr, *size = nullptr, *path = nullptr;
    int threads = omp_get_max_threads();
    for (int code; (code = cli_next_option(argc, argv, "o:h", options, help)) != -1;) {
        if (code == 'n')
            rows = optarg;
        else if (code == 's')
            size = optarg;
        else if (code == 'r')
            data.order = (data_order)cli_parse_choice("--order", optarg, DATA_ORDERS);
        else if (code == 'e')
            data.seed = cli_parse_number("--seed", optarg, 0, UINT64_MAX);
        else if (code == 'a')
            data.is_ascii = true;
        else if (code == 't')
            threads = (int)cli_parse_number("--threads", optarg, 1, CLI_MOST_THREADS);
        else if (code == 'o')
            path = strcmp(optarg, "-") == 0 ? nullptr : optarg;
    }
    if (optind == argc)
        cli_fail("name the kind of data, as in: numasort-gen table --rows 1000");
    data.kind = (data_kind)cli_parse_choice("the kind of data", argv[optind], DATA_KINDS);
    if (optind + 1 < argc)
        cli_fail("unexpected '%s'; name the output with -o", argv[optind + 1]);
    if (data.is_ascii && data.kind != DATA_RECORDS)
        cli_fail("--ascii is for records; tables and lines are text already");
    set_amount(&data, rows, size);
    if (data.kind == DATA_RECORDS && !data.is_ascii && !path && isatty(STDOUT_FILENO))
        cli_fail("binary records would garble the terminal; use -o FILE or --ascii");

    stream_write(&data, path, threads);
    return 0;
}
