/* What to measure, from the command line. */
#ifndef TOOLS_BENCH_SETTINGS_H
#define TOOLS_BENCH_SETTINGS_H

#include "tools/common/data.h"

#include <stddef.h>
#include <stdint.h>

constexpr size_t LIST_MOST_VALUES = 32;
constexpr int MIB_SHIFT = 20;

typedef struct value_list {
    uint64_t values[LIST_MOST_VALUES];
    size_t count;
} value_list;

typedef struct settings {
    data_kind kind;
    const char *kind_name;
    const char *order_name;
    uint64_t seed;
    value_list threads;
    value_list sizes;
    value_list memory; /* 0 is no limit. */
    uint64_t runs;
    bool wants_peers;
    const char *temp_directory;
    const char *json_path;
    const char *svg_path;
} settings;

settings settings_parse(int argc, char **argv);

#endif
