#include "engine/plan/options.h"

#include "numasort.h"

typedef struct option_entry {
    option_id id;
    numasort_option shown;
} option_entry;

#define KEYS "Keys"
#define INPUT "Input"
#define OUTPUT "Output"
#define GROUPS "Groups and duplicates"
#define PARTS "Partitions"
#define HOST "Threads, memory and scratch"
#define WATCHING "Watching"
#define GNU "Lines, as GNU sort orders them in the C locale"

static const option_entry OPTIONS[] = {
    {OPTION_BY, {"by", 0, "KEYS", false, KEYS, "sort by these, as in 'city nocase, amount num desc'"}},
    {OPTION_REVERSE, {"reverse", 'r', nullptr, false, KEYS, "flip every key"}},
    {OPTION_NULL, {"null", 0, "TEXT", false, KEYS, "a value that means null; may be repeated"}},

    {OPTION_FORMAT, {"format", 0, "NAME", false, INPUT, "csv, tsv, lines, jsonl, xml or sqlite"}},
    {OPTION_DELIMITER, {"delimiter", 't', "CHAR", false, INPUT, "what separates fields; '\\t' is a tab"}},
    {OPTION_DELIMITER, {"field-separator", 0, "CHAR", false, nullptr, nullptr}},
    {OPTION_HEADER, {"header", 0, nullptr, false, INPUT, "the first record names the columns"}},
    {OPTION_NO_HEADER, {"no-header", 0, nullptr, false, INPUT, "the first record is data"}},
    {OPTION_HEADER_LINE, {"header-line", 0, "N", false, INPUT, "the header is on line N"}},
    {OPTION_KEEP_HEADER, {"keep-header", 0, "N", false, INPUT, "hold the first N lines on top"}},
    {OPTION_KEEP_COMMENTS,
     {"keep-comments", 0, "PREFIX", false, INPUT, "hold leading lines with PREFIX on top"}},
    {OPTION_RECORD_SIZE, {"record-size", 0, "N", false, INPUT, "fixed records of N bytes; keys as @0:10"}},
    {OPTION_RECORD, {"record", 0, "PATH", false, INPUT, "the XML elements to sort, as a/b/c"}},
    {OPTION_TABLE, {"table", 0, "NAME", false, INPUT, "read this table of an SQLite database"}},
    {OPTION_QUERY, {"query", 0, "SQL", false, INPUT, "read this query's rows from an SQLite database"}},
    {OPTION_ENCODING, {"encoding", 0, "NAME", false, INPUT, "convert from this encoding, and back"}},
    {OPTION_REJECT, {"reject", 0, "FILE", false, INPUT, "set bad records aside there, and go on"}},
    {OPTION_FILES0_FROM, {"files0-from", 0, "FILE", false, INPUT, "read input names, each ended by NUL"}},

    {OPTION_OUTPUT, {"output", 'o', "FILE", false, OUTPUT, "whole or untouched; .gz, .zst, .lz4 compress"}},
    {OPTION_NO_SYNC, {"no-sync", 0, nullptr, false, OUTPUT, "do not flush the output to disk"}},
    {OPTION_MERGE, {"merge", 'm', nullptr, false, OUTPUT, "merge sorted inputs; refuse one that is not"}},
    {OPTION_CHECK, {"check", 'c', "quiet", true, OUTPUT, "only check the order; -C says nothing"}},
    {OPTION_WINDOW, {"window", 0, "N", false, OUTPUT, "sort and write each N records on their own"}},
    {OPTION_JOB, {"job", 0, "FILE", false, OUTPUT, "read options and more outputs from an INI file"}},

    {OPTION_TOP, {"top", 0, "N|P%", false, GROUPS, "keep each group's first records; P%all of all"}},
    {OPTION_BOTTOM, {"bottom", 0, "N|P%", false, GROUPS, "keep each group's last records"}},
    {OPTION_LEVEL, {"level", 0, "L", false, GROUPS, "the groups these apply to; 0 is all records"}},
    {OPTION_WITH_TIES, {"with-ties", 0, nullptr, false, GROUPS, "also keep records that tie with the cut"}},
    {OPTION_UNIQUE,
     {"unique", 'u', "WHICH", true, GROUPS,
      "one record for each key, the first or last. It\ncompares keys only, so records that differ\n"
      "elsewhere are dropped; =record drops only\nidentical records"}},
    {OPTION_COUNT, {"count", 0, "NAME", false, GROUPS, "with --unique, add a column of counts"}},

    {OPTION_DEPARTITION,
     {"departition", 0, "HOW", false, PARTS, "merge, concat, or none: -o 'p{partition}.csv'"}},
    {OPTION_PARTITIONS, {"partitions", 0, "N", false, PARTS, "how many, for concat and none"}},
    {OPTION_PARTITION, {"partition", 0, "HOW", false, PARTS, "range, hash or round-robin"}},
    {OPTION_PARTITION_BY, {"partition-by", 0, "FIELDS", false, PARTS, "what to hash, in place of the keys"}},

    {OPTION_THREADS, {"threads", 0, "N", false, HOST, "the most workers"}},
    {OPTION_THREADS, {"parallel", 0, "N", false, nullptr, nullptr}},
    {OPTION_MEMORY, {"memory", 'S', "SIZE", false, HOST, "peak size of the process: 512M, 8G, 50%"}},
    {OPTION_MEMORY, {"buffer-size", 0, "SIZE", false, nullptr, nullptr}},
    {OPTION_MIN_FREE, {"min-free", 0, "SIZE", false, HOST, "spill when the host has less left; default 5%"}},
    {OPTION_RUN_ROWS, {"run-rows", 0, "N", false, HOST, "spill a worker's run at N records"}},
    {OPTION_SPILL, {"spill", 0, "WHEN", false, HOST, "auto, always or never"}},
    {OPTION_TEMP,
     {"temporary-directory", 'T', "DIR", false, HOST, "scratch; repeatable; may hold {node}, {thread}"}},
    {OPTION_COMPRESS_TEMP, {"compress-temp", 0, "HOW", false, HOST, "auto, none, lz4 or zstd"}},
    {OPTION_MERGE_BUFFER,
     {"merge-buffer", 0, "ROWS|SIZE", false, HOST, "what a worker holds before it writes"}},
    {OPTION_NUMA, {"numa", 0, "auto|off", false, HOST, "keep workers and their memory on one node"}},
    {OPTION_CHECKPOINT, {"checkpoint", 0, "DIR", false, HOST, "keep runs there; the same command resumes"}},

    {OPTION_EXPLAIN, {"explain", 0, nullptr, false, WATCHING, "show the plan, and sort nothing"}},
    {OPTION_PREVIEW, {"preview", 0, "N", true, WATCHING, "show the first records of input and output"}},
    {OPTION_PROGRESS, {"progress", 0, "never", true, WATCHING, "a bar on a terminal, or lines for a log"}},
    {OPTION_STATS, {"stats", 0, "FILE", false, WATCHING, "write counts, times and placement as JSON"}},

    {OPTION_KEY, {"key", 'k', "KEYDEF", false, GNU, "F[.C][OPTS][,F[.C][OPTS]]"}},
    {OPTION_BLANKS, {"ignore-leading-blanks", 'b', nullptr, false, GNU, "skip blanks that lead a key"}},
    {OPTION_DICTIONARY,
     {"dictionary-order", 'd', nullptr, false, GNU, "only blanks, letters and digits count"}},
    {OPTION_FOLD, {"ignore-case", 'f', nullptr, false, GNU, "fold ASCII letters to upper case"}},
    {OPTION_GENERAL, {"general-numeric-sort", 'g', nullptr, false, GNU, "as floating-point numbers"}},
    {OPTION_HUMAN, {"human-numeric-sort", 'h', nullptr, false, GNU, "as sizes such as 2K and 1G"}},
    {OPTION_PRINTABLE, {"ignore-nonprinting", 'i', nullptr, false, GNU, "only printable characters count"}},
    {OPTION_MONTH, {"month-sort", 'M', nullptr, false, GNU, "as month names"}},
    {OPTION_NUMERIC, {"numeric-sort", 'n', nullptr, false, GNU, "as decimal numbers"}},
    {OPTION_VERSION, {"version-sort", 'V', nullptr, false, GNU, "as version numbers"}},
    {OPTION_SORT, {"sort", 0, "WORD", false, GNU, "one of those by name, such as numeric"}},
    {OPTION_STABLE, {"stable", 's', nullptr, false, GNU, "do not break ties by the whole line"}},
    {OPTION_ZERO_TERMINATED, {"zero-terminated", 'z', nullptr, false, GNU, "lines end in NUL"}},

    /* These have no flag. */
    {OPTION_INPUT, {"input", 0, "FILE", false, nullptr, nullptr}},
    {OPTION_NAME, {"name", 0, "TEXT", false, nullptr, nullptr}},
    {OPTION_DESCRIPTION, {"description", 0, "TEXT", false, nullptr, nullptr}},
};

const numasort_option *numasort_option_at(size_t index)
{
    return index < COUNT_OF(OPTIONS) && OPTIONS[index].id < OPTION_INPUT ? &OPTIONS[index].shown : nullptr;
}

static const numasort_option *first_entry(option_id id)
{
    const option_entry *entry = OPTIONS;
    while (entry->id != id)
        entry++;
    return &entry->shown;
}

const char *option_name(option_id id)
{
    return first_entry(id)->name;
}

char option_letter(option_id id)
{
    return first_entry(id)->letter;
}

bool option_find(const char *name, option_id *id, bool *takes_value, bool *needs_value)
{
    for (const option_entry *entry = OPTIONS; entry < OPTIONS + COUNT_OF(OPTIONS); entry++) {
        if (strcmp(entry->shown.name, name) == 0) {
            *id = entry->id;
            *takes_value = entry->shown.value != nullptr;
            *needs_value = *takes_value && !entry->shown.value_is_optional;
            return true;
        }
    }
    return false;
}
