#include "engine/plan/options.h"

#include "numasort.h"

typedef struct option_entry {
    option_id id;
    /* An option that shapes what runs hold has a line in a checkpoint's manifest, and this is its place
     * there. The order is stored, so a new option takes the next number. */
    unsigned checkpoint_line;
    unsigned traits;
    numasort_option shown;
} option_entry;

constexpr unsigned NO_LINE = 0;

#define KEYS "Keys"
#define INPUT "Input"
#define OUTPUT "Output"
#define GROUPS "Groups and duplicates"
#define PARTS "Partitions"
#define HOST "Threads, memory and scratch"
#define WATCHING "Watching"
#define GNU "Lines, as GNU sort orders them in the C locale"

static const option_entry OPTIONS[] = {
    {OPTION_BY,
     1,
     TRAIT_NONE,
     {"by", 0, "KEYS", false, KEYS, "sort by these, as in 'city nocase, amount num desc'"}},
    {OPTION_REVERSE, 2, TRAIT_NONE, {"reverse", 'r', nullptr, false, KEYS, "flip every key"}},
    {OPTION_NULL,
     3,
     TRAIT_NONE,
     {"null", 0, "TEXT", false, KEYS, "a value that means null; may be repeated"}},
    {OPTION_SHUFFLE,
     47,
     TRAIT_NONE,
     {"shuffle", 0, "SEED", true, KEYS, "put ties in random order; with no key, all tie"}},

    {OPTION_FORMAT,
     4,
     TRAIT_NONE,
     {"format", 0, "NAME", false, INPUT, "csv, tsv, lines, json, jsonl, xml, sqlite, parquet or arrow"}},
    {OPTION_DELIMITER,
     5,
     TRAIT_ONE_VALUE,
     {"delimiter", 't', "CHAR", false, INPUT, "what separates fields, as ';', '\\t' or '\\x01'"}},
    {OPTION_DELIMITER, 5, TRAIT_ONE_VALUE, {"field-separator", 0, "CHAR", false, nullptr, nullptr}},
    {OPTION_HEADER,
     6,
     TRAIT_NONE,
     {"header", 0, nullptr, false, INPUT, "the first record names the columns"}},
    {OPTION_NO_HEADER, 7, TRAIT_NONE, {"no-header", 0, nullptr, false, INPUT, "the first record is data"}},
    {OPTION_HEADER_LINE, 8, TRAIT_NONE, {"header-line", 0, "N", false, INPUT, "the header is on line N"}},
    {OPTION_KEEP_HEADER,
     9,
     TRAIT_NONE,
     {"keep-header", 0, "N", false, INPUT, "hold the first N lines on top"}},
    {OPTION_KEEP_COMMENTS,
     10,
     TRAIT_NONE,
     {"keep-comments", 0, "PREFIX", false, INPUT, "hold leading lines with PREFIX on top; repeatable"}},
    {OPTION_KEEP_FOOTER,
     43,
     TRAIT_NONE,
     {"keep-footer", 0, "N", false, INPUT, "hold the last N lines at the bottom"}},
    {OPTION_ESCAPE,
     44,
     TRAIT_ONE_VALUE,
     {"escape", 0, "CHAR", false, INPUT, "in CSV, it makes the next byte plain text"}},
    {OPTION_RECORD_SIZE,
     11,
     TRAIT_NONE,
     {"record-size", 0, "N", false, INPUT, "fixed records of N bytes; keys as @0:10"}},
    {OPTION_RECORD,
     12,
     TRAIT_NONE,
     {"record", 0, "PATH", false, INPUT, "the XML elements to sort, as a/b/c"}},
    {OPTION_TABLE,
     13,
     TRAIT_NONE,
     {"table", 0, "NAME", false, INPUT, "read this table of an SQLite database"}},
    {OPTION_QUERY,
     14,
     TRAIT_NONE,
     {"query", 0, "SQL", false, INPUT, "read this query's rows from an SQLite database"}},
    {OPTION_ENCODING,
     15,
     TRAIT_NONE,
     {"encoding", 0, "NAME", false, INPUT, "convert from this encoding, and back"}},
    {OPTION_REJECT,
     16,
     TRAIT_VALUE_UNSAVED,
     {"reject", 0, "FILE", false, INPUT, "set bad records aside there, and go on"}},
    {OPTION_REJECT_LOG,
     NO_LINE,
     TRAIT_NONE,
     {"reject-log", 0, "FILE", false, INPUT, "list each bad record's line and reason"}},
    {OPTION_MAX_REJECTS,
     NO_LINE,
     TRAIT_NONE,
     {"max-rejects", 0, "N", false, INPUT, "stop if more than N records are bad"}},
    {OPTION_FILES0_FROM,
     NO_LINE,
     TRAIT_NONE,
     {"files0-from", 0, "FILE", false, INPUT, "read input names, each ended by NUL"}},

    {OPTION_OUTPUT,
     NO_LINE,
     TRAIT_IN_SECTION | TRAIT_ONE_VALUE,
     {"output", 'o', "FILE", false, OUTPUT, "whole or untouched; .gz, .zst, .lz4 compress"}},
    {OPTION_NO_SYNC,
     NO_LINE,
     TRAIT_NONE,
     {"no-sync", 0, nullptr, false, OUTPUT, "do not flush the output to disk"}},
    {OPTION_ROW_GROUP,
     NO_LINE,
     TRAIT_NONE,
     {"row-group", 0, "ROWS", false, OUTPUT, "the size of Parquet's row groups and Arrow's batches"}},
    {OPTION_MERGE,
     17,
     TRAIT_NONE,
     {"merge", 'm', nullptr, false, OUTPUT, "merge sorted inputs; refuse one that is not"}},
    {OPTION_CHECK,
     18,
     TRAIT_ONE_VALUE,
     {"check", 'c', "quiet", true, OUTPUT, "only check the order; -C says nothing"}},
    {OPTION_WINDOW,
     19,
     TRAIT_NONE,
     {"window", 0, "N", false, OUTPUT, "sort and write each N records on their own"}},
    {OPTION_JOB,
     NO_LINE,
     TRAIT_NONE,
     {"job", 0, "FILE", false, OUTPUT, "read options and more outputs from an INI file"}},

    {OPTION_TOP,
     20,
     TRAIT_IN_SECTION,
     {"top", 0, "N|P%", false, GROUPS, "keep each group's first records; P%all of all"}},
    {OPTION_BOTTOM,
     21,
     TRAIT_IN_SECTION,
     {"bottom", 0, "N|P%", false, GROUPS, "keep each group's last records"}},
    {OPTION_LEVEL,
     22,
     TRAIT_IN_SECTION,
     {"level", 0, "L", false, GROUPS, "the groups these apply to; 0 is all records"}},
    {OPTION_WITH_TIES,
     23,
     TRAIT_IN_SECTION,
     {"with-ties", 0, nullptr, false, GROUPS, "also keep records that tie with the cut"}},
    {OPTION_UNIQUE,
     24,
     TRAIT_NONE,
     {"unique", 'u', "WHICH", true, GROUPS,
      "one record for each key, the first or last. It\ncompares keys only, so records that differ\n"
      "elsewhere are dropped; =record drops only\nidentical records"}},
    {OPTION_COUNT,
     25,
     TRAIT_NONE,
     {"count", 0, "NAME", false, GROUPS, "with --unique, add a column of counts"}},
    {OPTION_RANK,
     48,
     TRAIT_IN_SECTION,
     {"rank", 0, "NAME", false, GROUPS, "add a column of places in the group; ties share"}},
    {OPTION_AGGREGATE,
     49,
     TRAIT_IN_SECTION,
     {"aggregate", 0, "CALLS", false, GROUPS,
      "one record for each group, with columns such as\n'count, sum(amount) as total'"}},

    {OPTION_DEPARTITION,
     26,
     TRAIT_NONE,
     {"departition", 0, "HOW", false, PARTS, "merge, concat, or none: -o 'p{partition}.csv'"}},
    {OPTION_PARTITIONS,
     27,
     TRAIT_NONE,
     {"partitions", 0, "N", false, PARTS, "how many, for concat and none"}},
    {OPTION_PARTITION, 28, TRAIT_NONE, {"partition", 0, "HOW", false, PARTS, "range, hash or round-robin"}},
    {OPTION_PARTITION_BY,
     29,
     TRAIT_NONE,
     {"partition-by", 0, "FIELDS", false, PARTS, "what to hash, in place of the keys"}},

    {OPTION_THREADS, NO_LINE, TRAIT_NONE, {"threads", 0, "N", false, HOST, "the most workers"}},
    {OPTION_THREADS, NO_LINE, TRAIT_NONE, {"parallel", 0, "N", false, nullptr, nullptr}},
    {OPTION_MEMORY,
     NO_LINE,
     TRAIT_NONE,
     {"memory", 'S', "SIZE", false, HOST, "peak size of the process: 512M, 8G, 50%"}},
    {OPTION_MEMORY, NO_LINE, TRAIT_NONE, {"buffer-size", 0, "SIZE", false, nullptr, nullptr}},
    {OPTION_MIN_FREE,
     NO_LINE,
     TRAIT_NONE,
     {"min-free", 0, "SIZE", false, HOST, "spill when the host has less left; default 5%"}},
    {OPTION_RUN_ROWS,
     NO_LINE,
     TRAIT_NONE,
     {"run-rows", 0, "N", false, HOST, "spill a worker's run at N records"}},
    {OPTION_SPILL, NO_LINE, TRAIT_NONE, {"spill", 0, "WHEN", false, HOST, "auto, always or never"}},
    {OPTION_TEMP,
     NO_LINE,
     TRAIT_NONE,
     {"temporary-directory", 'T', "DIR", false, HOST, "scratch; repeatable; may hold {node}, {thread}"}},
    {OPTION_COMPRESS_TEMP,
     NO_LINE,
     TRAIT_NONE,
     {"compress-temp", 0, "HOW", false, HOST, "auto, none, lz4 or zstd"}},
    {OPTION_MERGE_BUFFER,
     NO_LINE,
     TRAIT_NONE,
     {"merge-buffer", 0, "ROWS|SIZE", false, HOST, "what a worker holds before it writes"}},
    {OPTION_BATCH_SIZE,
     NO_LINE,
     TRAIT_NONE,
     {"batch-size", 0, "N", false, HOST, "merge at most N runs at once"}},
    {OPTION_NUMA,
     NO_LINE,
     TRAIT_NONE,
     {"numa", 0, "auto|off", false, HOST, "keep workers and their memory on one node"}},
    {OPTION_CHECKPOINT,
     NO_LINE,
     TRAIT_NONE,
     {"checkpoint", 0, "DIR", false, HOST, "keep runs there; the same command resumes"}},

    {OPTION_EXPLAIN,
     NO_LINE,
     TRAIT_NONE,
     {"explain", 0, nullptr, false, WATCHING, "show the plan, and sort nothing"}},
    {OPTION_PREVIEW,
     NO_LINE,
     TRAIT_NONE,
     {"preview", 0, "N", true, WATCHING, "show the first records of input and output"}},
    {OPTION_PROGRESS,
     NO_LINE,
     TRAIT_NONE,
     {"progress", 0, "never", true, WATCHING, "a bar on a terminal, or lines for a log"}},
    {OPTION_STATS,
     NO_LINE,
     TRAIT_NONE,
     {"stats", 0, "FILE", false, WATCHING, "write counts, times and placement as JSON"}},

    {OPTION_KEY, 30, TRAIT_NONE, {"key", 'k', "KEYDEF", false, GNU, "F[.C][OPTS][,F[.C][OPTS]]"}},
    {OPTION_BLANKS,
     34,
     TRAIT_ORDERS_LINES,
     {"ignore-leading-blanks", 'b', nullptr, false, GNU, "skip blanks that lead a key"}},
    {OPTION_DICTIONARY,
     35,
     TRAIT_ORDERS_LINES,
     {"dictionary-order", 'd', nullptr, false, GNU, "only blanks, letters and digits count"}},
    {OPTION_FOLD,
     36,
     TRAIT_ORDERS_LINES,
     {"ignore-case", 'f', nullptr, false, GNU, "fold ASCII letters to upper case"}},
    {OPTION_GENERAL,
     37,
     TRAIT_ORDERS_LINES,
     {"general-numeric-sort", 'g', nullptr, false, GNU, "as floating-point numbers"}},
    {OPTION_HUMAN,
     38,
     TRAIT_ORDERS_LINES,
     {"human-numeric-sort", 'h', nullptr, false, GNU, "as sizes such as 2K and 1G"}},
    {OPTION_PRINTABLE,
     39,
     TRAIT_ORDERS_LINES,
     {"ignore-nonprinting", 'i', nullptr, false, GNU, "only printable characters count"}},
    {OPTION_MONTH, 40, TRAIT_ORDERS_LINES, {"month-sort", 'M', nullptr, false, GNU, "as month names"}},
    {OPTION_NUMERIC,
     41,
     TRAIT_ORDERS_LINES,
     {"numeric-sort", 'n', nullptr, false, GNU, "as decimal numbers"}},
    {OPTION_RANDOM,
     45,
     TRAIT_ORDERS_LINES,
     {"random-sort", 'R', nullptr, false, GNU, "shuffled, with equal keys together"}},
    {OPTION_RANDOM_SOURCE,
     NO_LINE,
     TRAIT_ONE_VALUE,
     {"random-source", 0, "FILE", false, GNU, "its first 16 bytes decide the shuffle"}},
    {OPTION_VERSION,
     42,
     TRAIT_ORDERS_LINES,
     {"version-sort", 'V', nullptr, false, GNU, "as version numbers"}},
    {OPTION_SORT, 33, TRAIT_NONE, {"sort", 0, "WORD", false, GNU, "one of those by name, such as numeric"}},
    {OPTION_STABLE,
     31,
     TRAIT_NONE,
     {"stable", 's', nullptr, false, GNU, "do not break ties by the whole line"}},
    {OPTION_ZERO_TERMINATED,
     32,
     TRAIT_NONE,
     {"zero-terminated", 'z', nullptr, false, GNU, "lines end in NUL"}},
    {OPTION_GNU, 46, TRAIT_NONE, {"gnu", 0, nullptr, false, GNU, "be GNU sort in all, the locale included"}},

    /* These come last, since numasort_option_at ends at the first of them. */
    {OPTION_INPUT, NO_LINE, TRAIT_NO_FLAG, {"input", 0, "FILE", false, nullptr, nullptr}},
    {OPTION_GNU_COMPRESSOR, NO_LINE, TRAIT_NO_FLAG, {"gnu-compressor", 0, "PROG", false, nullptr, nullptr}},
    {OPTION_GNU_DEBUG, NO_LINE, TRAIT_NO_FLAG, {"gnu-debug", 0, "advice|keys", false, nullptr, nullptr}},
    {OPTION_NAME, NO_LINE, TRAIT_IN_SECTION | TRAIT_NO_FLAG, {"name", 0, "TEXT", false, nullptr, nullptr}},
    {OPTION_DESCRIPTION,
     NO_LINE,
     TRAIT_IN_SECTION | TRAIT_NO_FLAG,
     {"description", 0, "TEXT", false, nullptr, nullptr}},
};

const numasort_option *numasort_option_at(size_t index)
{
    return index < COUNT_OF(OPTIONS) && !(OPTIONS[index].traits & TRAIT_NO_FLAG) ? &OPTIONS[index].shown
                                                                                 : nullptr;
}

static const option_entry *first_entry(option_id id)
{
    const option_entry *entry = OPTIONS;
    while (entry->id != id)
        entry++;
    return entry;
}

const char *option_name(option_id id)
{
    return first_entry(id)->shown.name;
}

char option_letter(option_id id)
{
    return first_entry(id)->shown.letter;
}

bool option_has_trait(option_id id, option_trait trait)
{
    return first_entry(id)->traits & trait;
}

bool option_shapes_checkpoint(option_id id)
{
    return first_entry(id)->checkpoint_line != NO_LINE;
}

bool option_of_checkpoint_line(unsigned line, option_id *id)
{
    for (const option_entry *entry = OPTIONS; line != NO_LINE && entry < OPTIONS + COUNT_OF(OPTIONS);
         entry++) {
        if (entry->checkpoint_line == line) {
            *id = entry->id;
            return true;
        }
    }
    return false;
}

bool option_next_with_trait(option_trait trait, size_t *position, option_id *id)
{
    while (*position < COUNT_OF(OPTIONS)) {
        const option_entry *entry = &OPTIONS[(*position)++];
        *id = entry->id;
        if (entry->traits & trait)
            return true;
    }
    return false;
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
