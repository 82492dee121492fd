/* What the last merge is to write. */
#ifndef MERGE_OUTPUT_OPTIONS_H
#define MERGE_OUTPUT_OPTIONS_H

#include "format/columnar/conversion.h"
#include "format/writer.h"
#include "io/destination.h"
#include "merge/merge.h"

/* A program that takes Arrow batches. It takes over what it is given, also on failure. */
typedef struct batch_consumer {
    void *context;
    void (*announce)(void *context, struct ArrowSchema *schema);
    status (*take)(void *context, struct ArrowArray *batch, error *err);
} batch_consumer;

typedef struct departition_output {
    extraction wanted;
    const format_writer *spelling;
    format_kind converted_to; /* If the input is columnar; else null, and `converter` too. */
    const conversion *converter;
    const char *rank_name;
    size_t view;        /* Of the summary, if `wanted` summarizes. */
    destination *files; /* One, or one for each part. */
} departition_output;

static inline bool output_takes_batches(const departition_output *self)
{
    return self->converted_to && self->converted_to->is_columnar;
}

typedef struct departition_options {
    const departition_output *outputs;
    size_t output_count;
    schedule_parts parts;
    bool has_part_files;
    const batch_consumer *batches; /* If not null, it takes the place of the files. */

    const summary *totals;
    const char *count_name;
    const char *encoding;
    bool frames; /* The head, each record and the trailer go out behind their length, as a u32. */
    /* A file may be written by several merges. The first gives it its head, and the last ends it. */
    bool is_first, is_last;

    /* --merge-buffer, or 0. */
    size_t buffer_bytes;
    uint64_t buffer_rows;
    size_t most_open_files; /* Being written, at once. */
    bool parks;             /* Finished files must give back their descriptors. */
    ranks *peers;
} departition_options;

/* Of each output. */
static inline size_t departition_file_count(const departition_options *self)
{
    return self->has_part_files ? self->parts.count + 1 : 1;
}

#endif
