/* A job's Parquet or Arrow files. All are looked at before any is read, so that a stranger among them is
 * refused at once, and the memory can be divided. */
#ifndef FORMAT_COLUMNAR_FILES_H
#define FORMAT_COLUMNAR_FILES_H

#include "format/columnar/loader.h"
#include "format/columnar/state.h"

#include <sys/stat.h>

typedef struct table_input {
    const char *path;
    struct stat first_seen;
    uint64_t rows;
    buffer splits; /* uint64_t */
} table_input;

typedef struct open_table {
    const module_calls *calls;
    table_input *input;
    module_file *file;
    module_facts facts;
    atomic_size_t holders;
} open_table;

typedef struct table_files {
    const module_calls *calls;
    open_table *first;  /* That has rows. It stays open, for the others and the outputs to be held to. */
    open_table *latest; /* The stretches of one input are opened in a row, and share this. */
    uint64_t reader_bytes, most_reader_bytes, kept_bytes;
    size_t count;
    table_input inputs[];
} table_files;

/* Gives the format its files, its schema and its sizes. */
status table_files_survey(format *owner, error *err);
void table_files_destroy(table_files *self);

/* These two are for one thread at a time. The first makes that input `latest`. */
status table_files_open(const format *owner, size_t index, error *err);
status table_files_supply(const format *owner, size_t index, batch_supply *supply, error *err);
/* Accepts null. */
void open_table_release(open_table *self);

#endif
