/* What a job's options ask for, checked against each other before any input is read. Once the keys' types are
 * settled it does not change. It borrows its strings from the settings. */
#ifndef ENGINE_PLAN_PLAN_H
#define ENGINE_PLAN_PLAN_H

#include "engine/plan/options.h"
#include "format/columnar/columnar.h"
#include "io/commit.h"
#include "numa/limits.h"
#include "partition/partition.h"

typedef enum spill_mode { SPILL_AUTO, SPILL_ALWAYS, SPILL_NEVER } spill_mode;
typedef enum departition_mode { DEPARTITION_MERGE, DEPARTITION_CONCAT, DEPARTITION_NONE } departition_mode;

typedef struct planned_output {
    const char *path; /* Null for standard output. */
    extraction wanted;
    size_t section;
    const char *rank_name;
    size_t view;        /* Of the summary, if it summarizes. */
    buffer added_names; /* Of its added columns, or a summary's. Set by plan_settle. */
    /* If the input is columnar: the kind that it is written as, and a column_origin for each of those names.
     */
    format_kind converted_to;
    buffer added_origins;
} planned_output;

typedef struct plan_limits {
    host_limits host;
    size_t threads;
    const char *threads_from;
    uint64_t memory_bytes;
    const char *memory_from;
    uint64_t min_free_bytes;
    uint64_t run_rows;         /* 0 if there is no limit. */
    uint64_t most_merged_runs; /* At least 2, or 0 if there is no limit. */
    spill_mode spill;
    bool compresses_auto;
    codec compression;
    size_t merge_buffer_bytes;
    uint64_t merge_buffer_rows;
    bool pins;
    size_t forced_block_bytes; /* NUMASORT_BLOCK_BYTES, or 0. */
} plan_limits;

typedef struct plan_context {
    key_function function;
    const char *given_source;        /* The name of records that come from the program, or null. */
    struct ArrowArrayStream *stream; /* Those records, if they are Arrow batches. */
    size_t host_sharers;
    const stop_latch *stop;
    bool is_pushed;     /* The given source is numasort_push. */
    bool takes_records; /* The program takes the sorted records, or only a digest of them. */
    bool owns_process;  /* There is no host program. */
    bool is_over_ranks;
    bool is_later_rank; /* The first rank alone undoes a killed commit. */
} plan_context;

typedef struct plan {
    const settings *given;
    plan_context context;
    buffer paths, listed_names;
    glance *glances; /* One for each path, or null. */
    format_options reading;
    buffer fields;

    key_list *keys;
    key_list *hashed_keys; /* Null without --partition-by. */
    summary *totals;       /* Null without --aggregate. */
    key_function function;
    bool is_gnu; /* Lines in GNU sort's order. */
    bool key_is_line;
    bool keys_are_columns; /* A table with no key: they are added once its header is read. */
    key_style style;
    unique_mode unique;
    const char *count_name;

    buffer outputs;
    departition_mode departition;
    size_t parts;
    dealing deal; /* DEAL_NONE with parts: by range. */
    size_t
        parted_level; /* Range parts keep each group of this level whole; 0 for none. Set by plan_settle. */
    order_check check;
    uint64_t window_rows, preview_rows;
    uint64_t most_rejects;

    bool replaces_input; /* An output takes the place of an input. */
    bool keeps_rejects;  /* The --reject file starts with what it already holds. */
    buffer watched;      /* Of watched_file: those inputs, and that file. */

    plan_limits limits;
    pruning prune;       /* Set by plan_settle. */
    key_packing packing; /* The same. */
    buffer added_names;  /* That any record is given. */
} plan;

/* Refuses features that do not go together, and files that would be destroyed. It opens no input, and changes
 * no file but to undo a commit that was killed. The plan must be freed even if this fails. */
status plan_make(const settings *given, const plan_context *context, plan *made, error *err);
/* Once the format is settled: gives each key the name that the header chose for it. Levels may become fewer.
 */
status plan_match_names(plan *self, const format *records, error *err);
/* Completes it, once the format and the keys' types are settled. */
status plan_settle(plan *self, format *records, error *err);
void plan_free(plan *self);

/* Sets `path` to the name of one output's part, or of its only file. Standard output is "-". */
status plan_part_path(const plan *self, size_t output_index, size_t part, buffer *path, error *err);
/* What commit_files needs to know. `side_files` is how many of its first files are not sorted records. */
commit_options plan_commit_options(const plan *self, size_t side_files);

/* The steps of plan_make. */
status plan_limits_read(const settings *given, size_t host_sharers, plan_limits *limits, error *err);
status plan_read_format(plan *self, bool has_gnu_keys, error *err);
/* The letters of GNU sort's ordering options, with r last. */
typedef struct gnu_flags {
    char text[16];
} gnu_flags;

status plan_read_gnu_flags(const settings *given, gnu_flags *flags, error *err);
status plan_read_order(plan *self, error *err);
status plan_read_outputs(plan *self, error *err);
status plan_read_summary(plan *self, error *err);
status plan_check_summary(const plan *self, error *err);
/* The steps of plan_settle. */
status plan_settle_summary(plan *self, const format *records, error *err);
status plan_name_columns(plan *self, format *records, error *err);
status plan_check_features(const plan *self, const plan_context *context, error *err);
status plan_check_files(plan *self, const plan_context *context, error *err);

static inline bool plan_writes_records(const plan *self, const plan_context *context)
{
    return self->check != CHECK_WHOLE && !self->preview_rows && !context->takes_records;
}

/* Whether some output has the records themselves. */
bool plan_has_record_output(const plan *self);
bool plan_summary_has_fields(const settings *given);

static inline size_t plan_input_count(const plan *self)
{
    return BUFFER_COUNT(&self->paths, char *);
}

static inline const char *const *plan_paths(const plan *self)
{
    return BUFFER_ITEMS(&self->paths, const char *const);
}

static inline const glance *plan_glance(const plan *self, size_t input)
{
    return self->glances ? &self->glances[input] : nullptr;
}

static inline size_t plan_output_count(const plan *self)
{
    return BUFFER_COUNT(&self->outputs, planned_output);
}

static inline const planned_output *plan_output(const plan *self, size_t index)
{
    return &BUFFER_ITEMS(&self->outputs, const planned_output)[index];
}

#endif
