/* The options, by name, and the values that a job was given for them, still as text. */
#ifndef ENGINE_PLAN_OPTIONS_H
#define ENGINE_PLAN_OPTIONS_H

#include "base/buffer.h"

/* The order means nothing: the table in options.c says what each one is. */
typedef enum option_id {
    OPTION_BY,
    OPTION_REVERSE,
    OPTION_NULL,
    OPTION_SHUFFLE,
    OPTION_FORMAT,
    OPTION_DELIMITER,
    OPTION_HEADER,
    OPTION_NO_HEADER,
    OPTION_HEADER_LINE,
    OPTION_KEEP_HEADER,
    OPTION_KEEP_COMMENTS,
    OPTION_KEEP_FOOTER,
    OPTION_ESCAPE,
    OPTION_RECORD_SIZE,
    OPTION_RECORD,
    OPTION_TABLE,
    OPTION_QUERY,
    OPTION_ENCODING,
    OPTION_REJECT,
    OPTION_REJECT_LOG,
    OPTION_MAX_REJECTS,
    OPTION_FILES0_FROM,
    OPTION_OUTPUT,
    OPTION_NO_SYNC,
    OPTION_ROW_GROUP,
    OPTION_MERGE,
    OPTION_CHECK,
    OPTION_WINDOW,
    OPTION_JOB,
    OPTION_TOP,
    OPTION_BOTTOM,
    OPTION_LEVEL,
    OPTION_WITH_TIES,
    OPTION_UNIQUE,
    OPTION_COUNT,
    OPTION_RANK,
    OPTION_AGGREGATE,
    OPTION_DEPARTITION,
    OPTION_PARTITIONS,
    OPTION_PARTITION,
    OPTION_PARTITION_BY,
    OPTION_THREADS,
    OPTION_MEMORY,
    OPTION_MIN_FREE,
    OPTION_RUN_ROWS,
    OPTION_SPILL,
    OPTION_TEMP,
    OPTION_COMPRESS_TEMP,
    OPTION_MERGE_BUFFER,
    OPTION_BATCH_SIZE,
    OPTION_NUMA,
    OPTION_CHECKPOINT,
    OPTION_EXPLAIN,
    OPTION_PREVIEW,
    OPTION_PROGRESS,
    OPTION_STATS,
    OPTION_KEY,
    OPTION_STABLE,
    OPTION_ZERO_TERMINATED,
    OPTION_SORT,
    OPTION_BLANKS,
    OPTION_DICTIONARY,
    OPTION_FOLD,
    OPTION_GENERAL,
    OPTION_HUMAN,
    OPTION_PRINTABLE,
    OPTION_MONTH,
    OPTION_NUMERIC,
    OPTION_VERSION,
    OPTION_RANDOM,
    OPTION_RANDOM_SOURCE,
    OPTION_GNU,
    OPTION_GNU_DEBUG,
    OPTION_GNU_COMPRESSOR,
    OPTION_INPUT,
    OPTION_NAME,
    OPTION_DESCRIPTION,
} option_id;

typedef enum option_trait {
    TRAIT_NONE = 0,
    TRAIT_IN_SECTION = 1 << 0,    /* A job file's section takes it. */
    TRAIT_ONE_VALUE = 1 << 1,     /* It may be repeated only with the same value. */
    TRAIT_ORDERS_LINES = 1 << 2,  /* One of GNU sort's ordering letters, but for -r. */
    TRAIT_NO_FLAG = 1 << 3,       /* Only job files and the library know it by name. */
    TRAIT_VALUE_UNSAVED = 1 << 4, /* A checkpoint notes only that it was given. */
} option_trait;

const char *option_name(option_id id);
char option_letter(option_id id);
bool option_has_trait(option_id id, option_trait trait);
/* Walks the options that have a trait. Start `position` at 0; false at the end. */
bool option_next_with_trait(option_trait trait, size_t *position, option_id *id);
/* Whether it changes what runs hold, and not only where and how fast they are made. */
bool option_shapes_checkpoint(option_id id);
/* Those options in their stored order, from 1. False past the last. */
bool option_of_checkpoint_line(unsigned line, option_id *id);
/* False if there is none of that name. */
bool option_find(const char *name, option_id *id, bool *takes_value, bool *needs_value);

typedef struct setting {
    option_id id;
    char *value;    /* Null if it has none. */
    size_t section; /* 0, or the number of a job file's section. */
} setting;

/* Settings in the order given. All zero is empty. */
typedef struct settings {
    buffer items;
} settings;

static inline size_t settings_count(const settings *self)
{
    return BUFFER_COUNT(&self->items, setting);
}

static inline const setting *settings_at(const settings *self, size_t index)
{
    return &BUFFER_ITEMS(&self->items, const setting)[index];
}

status settings_add(settings *self, option_id id, const char *value, size_t section, error *err);
status settings_add_named(settings *self, const char *name, const char *value, error *err);
void settings_remove(settings *self, option_id id);
void settings_free(settings *self);
/* The last one given, or null. */
const setting *settings_find(const settings *self, option_id id, size_t section);
/* The value of the last one given outside sections, or null. */
const char *settings_value(const settings *self, option_id id);
/* Whether it was given different values outside sections. */
bool settings_disagree(const settings *self, option_id id);
/* Appends every value of an option, as pointers. */
void settings_collect(const settings *self, option_id id, buffer *values);

/* Visits the settings that shape a checkpoint, in the order of a manifest's option lines. `value` is the text
 * to store, and never null. */
typedef void checkpoint_visitor(void *context, size_t section, const char *name, const char *value);
void settings_visit_checkpoint(const settings *self, checkpoint_visitor *visit, void *context);

static inline bool settings_has(const settings *self, option_id id)
{
    return settings_find(self, id, 0) != nullptr;
}

/* Also in a section. */
bool settings_have_anywhere(const settings *self, option_id id);

/* These leave their result alone if the option was not given. */
status settings_number(const settings *self, option_id id, size_t section, uint64_t least, uint64_t most,
                       uint64_t *number, error *err);
typedef struct choice {
    const char *word;
    int meaning;
} choice;
/* `choices` ends with a null word. */
status settings_choice(const settings *self, option_id id, const choice *choices, int *meaning, error *err);
/* A size, or a percentage of `whole_bytes`. */
status settings_size(const settings *self, option_id id, uint64_t whole_bytes, uint64_t *bytes, error *err);

#endif
