/* What the engine asks of the module that reads and writes Parquet and Arrow files. It is the only code that
 * links Arrow C++, and it is loaded when the first such file is met. Batches cross by the C data interface.
 *
 * A *group* is a row group of Parquet, or a record batch of an Arrow file. */
#ifndef MODULE_INTERFACE_H
#define MODULE_INTERFACE_H

#include "module/arrow_abi.h"

#include <stddef.h>

/* Its number changes with anything in this file. */
#define MODULE_SYMBOL "numasort_arrow_module_1"

typedef enum module_container : uint8_t { MODULE_PARQUET, MODULE_ARROW } module_container;

typedef enum module_failure : uint8_t {
    MODULE_BAD_DATA,
    MODULE_PAST_LIMIT,
    MODULE_SYSTEM,
    MODULE_NO_MEMORY,
    MODULE_CALLBACK, /* The engine's callback failed, and knows why. */
} module_failure;

/* A call that returns false or null has filled this in. */
typedef struct module_fault {
    module_failure failure;
    char message[1024];
} module_fault;

typedef struct module_file module_file;
typedef struct module_reader module_reader;
typedef struct module_writer module_writer;

typedef struct module_facts {
    size_t groups, leaves;
    uint64_t plain_bytes;  /* Of all rows, decompressed but perhaps not decoded. */
    uint64_t footer_bytes; /* What it takes to keep the file open. */
    uint64_t reader_bytes; /* What it takes to read its largest group directly. */
} module_facts;

typedef struct module_reading {
    size_t group;
    uint64_t rows;         /* How many of its first rows are wanted: at least one. */
    uint64_t memory_bytes; /* A group that needs more is read a column at a time, by way of a temp file. */
    uint64_t most_bytes;   /* One that needs more even so is refused. */
    void *context;
    int (*open_temp)(void *context); /* Gives a new descriptor, or -1. */
} module_reading;

typedef struct module_sink {
    void *context;
    bool (*write)(void *context, const void *data, size_t bytes);
} module_sink;

typedef struct module_key {
    const size_t *path; /* A column, and then fields of structs. */
    size_t depth;
    bool is_descending, has_nulls_first;
} module_key;

typedef struct module_writing {
    module_container container;
    const module_file *like;    /* The codecs and the metadata are taken from it. */
    size_t kept_columns;        /* The first columns are its own: all of them, or none. */
    struct ArrowSchema *schema; /* These two are taken over. */
    struct ArrowArray *blank;   /* A batch with no rows, but with the dictionaries. */
    const module_key *keys;     /* What the rows are ordered by. */
    size_t key_count;
} module_writing;

/* A group that has been written. */
typedef struct module_placed {
    uint64_t offset;
    const uint8_t *note;
    size_t note_bytes;
} module_placed;

typedef struct module_calls {
    /* Takes over the descriptor. Any number of threads may read one file. */
    module_file *(*open)(int fd, module_container container, uint64_t most_bytes, module_facts *facts,
                         module_fault *fault);
    void (*close)(module_file *file);
    uint64_t (*group_rows)(const module_file *file, size_t group);
    bool (*get_schema)(const module_file *file, struct ArrowSchema *schema, module_fault *fault);
    /* Fails, naming the column, if the two differ in more than metadata. */
    bool (*is_like)(const module_file *file, const module_file *first, module_fault *fault);

    module_reader *(*start_reading)(const module_file *file, const module_reading *reading,
                                    module_fault *fault);
    /* Some of the wanted rows must be left. */
    bool (*read)(module_reader *reader, struct ArrowArray *batch, module_fault *fault);
    void (*end_reading)(module_reader *reader);

    /* A file is the head, the bodies of its groups, and the tail. One writer serves any number of files and
     * threads. A body does not depend on its place, and its note tells the tail about it. */
    module_writer *(*start_writing)(const module_writing *writing, module_fault *fault);
    bool (*write_head)(const module_writer *writer, module_sink sink, module_fault *fault);
    /* Takes over the batches, which make one group. */
    bool (*write_group)(const module_writer *writer, struct ArrowArray *batches, size_t count,
                        module_sink body, module_sink note, module_fault *fault);
    bool (*write_tail)(const module_writer *writer, const module_placed *groups, size_t count,
                       uint64_t offset, module_sink sink, module_fault *fault);
    void (*end_writing)(module_writer *writer);

    /* Bounds the freed memory that it keeps for reuse, and gives back what is beyond that. */
    void (*keep_memory)(size_t bytes);
} module_calls;

#endif
