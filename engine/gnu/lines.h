/* Lines with their keys, one at a time, from a file or from what an earlier pass of a merge wrote. */
#ifndef ENGINE_GNU_LINES_H
#define ENGINE_GNU_LINES_H

#include "engine/gnu/filter.h"
#include "engine/plan/plan.h"
#include "io/output.h"
#include "io/scratch.h"
#include "key/gnu.h"

constexpr size_t LINE_BLOCK_BYTES = 64 * KIB;
constexpr size_t LINE_BATCH_ROWS = 128;
/* What a reader of ordinary lines holds at most. */
constexpr size_t LINE_READER_BYTES = 4 * LINE_BLOCK_BYTES;

/* What all readers and writers of a job share. */
typedef struct line_tools {
    const plan *wanted;
    const stop_latch *stop;
    gnu_flags flags;
    gnu_usage usage;
    format *records;
    scanner *splitter;
    key_encoder *encoder;
    span *cells;
    scratch *temp; /* Null until it is needed. */
    buffer packed;
    const char *compressor; /* Null if there is none, or it could not be run. */
    buffer *warnings;
} line_tools;

/* Settles the plan. Close it also after a failure. */
status line_tools_open(line_tools *self, plan *wanted, const stop_latch *stop, buffer *warnings, error *err);
void line_tools_close(line_tools *self);

static inline uint8_t line_tools_terminator(const line_tools *self)
{
    return self->wanted->reading.zero_terminated ? '\0' : '\n';
}

/* Whole lines in a temp file. They are compressed if the extent is shorter. */
typedef struct stored_block {
    scratch_extent extent;
    size_t bytes;
} stored_block;

typedef struct line_input {
    const char *path;       /* "-" is standard input. Null for what was stored, in one of two ways. */
    buffer blocks;          /* stored_block */
    buffer temp_path;       /* Of a file that is ours to remove, with its NUL. */
    const char *compressor; /* What wrote that file, or null. */
} line_input;

/* Frees a list of them, and removes their temp files. */
void line_inputs_free(buffer *inputs);

typedef struct line_reader {
    const row *line; /* Null at the end. It is valid until the next call. */
    line_tools *tools;
    const line_input *input;
    int fd;
    filter unpacker;
    bool has_ended;
    size_t next_block;
    buffer text, keys;
    size_t used_bytes, whole_bytes; /* Of the text: what has been rows, and up to the last line end. */
    size_t row_count, next_row;
    row rows[LINE_BATCH_ROWS];
} line_reader;

/* It has no line until it advances. Close it also after a failure. */
status line_reader_open(line_reader *self, line_tools *tools, const line_input *input, error *err);
status line_reader_advance(line_reader *self, error *err);
/* In place of advancing: the next whole lines, without keys. Empty at the end. */
status line_reader_take_block(line_reader *self, span *lines, error *err);
void line_reader_close(line_reader *self);

/* Copies a key, so that it outlives its row. */
static inline status line_key_keep(buffer *kept, span key, error *err)
{
    kept->bytes = 0;
    uint8_t *room = buffer_reserve(kept, key.bytes + 1);
    if (!room)
        return error_no_memory(err);
    kept->bytes = key.bytes;
    memcpy(room, key.data, key.bytes);
    return STATUS_OK;
}

typedef struct line_writer {
    line_tools *tools;
    line_input *stored;
    filter packer;
    output *target;
    bool annotates;
    buffer pending;
    uint64_t written_bytes;
} line_writer;

/* Writes to the job's output, with the marks of --debug if it has that. */
status line_writer_open(line_writer *self, line_tools *tools, error *err);
/* Writes to a new line_input at the end of `inputs`, which may not grow meanwhile. */
status line_writer_open_temp(line_writer *self, line_tools *tools, buffer *inputs, error *err);
/* The record has SLACK_BYTES behind it. */
status line_writer_add(line_writer *self, span record, error *err);
status line_writer_commit(line_writer *self, error *err);
void line_writer_close(line_writer *self);

#endif
