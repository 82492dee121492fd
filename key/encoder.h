/* An encoder is a short program: one step for each part of the key, chosen once, and run for every row.
 *
 *   prefix | each key's group or value | the values of keys that a rule groups | serial number or tail
 *
 * A shuffle's random word takes the place of the last two. A summary may leave the later steps out of the
 * key, and then runs them behind the note. */
#ifndef KEY_ENCODER_H
#define KEY_ENCODER_H

#include "key/group.h"
#include "key/shuffle.h"
#include "key/state.h"

/* Offsets in a note, and a row's lengths, have 32 bits. */
constexpr size_t KEY_LIMIT_BYTES = (size_t)UINT32_MAX - SLACK_BYTES;

/* The fast path that a step tries first. */
typedef enum step_kind {
    STEP_GENERAL,
    STEP_TEXT,
    STEP_NOCASE,
    STEP_NATURAL,
    STEP_NATURAL_NOCASE,
    STEP_COLLATED,
    STEP_BYTES,
    STEP_BINARY,
    STEP_NUMBER,
    STEP_SPELLED_NUMBER,
    STEP_DATE,
    STEP_DATE_PART,
    STEP_SIZE,
    STEP_DURATION,
    STEP_ADDRESS,
    STEP_GNU_TEXT,
    STEP_GNU_FOLDED,
    STEP_GNU_NUMBER,
} step_kind;

typedef struct key_step {
    step_kind kind;
    bool puts_group, with_spelling;
    bool is_raw;   /* The cell's bytes are the key, since all cells are of one length. */
    uint8_t mark;  /* The decimal mark that is certain, or a digit if none is. */
    uint64_t flip; /* All ones if descending. */
    day_order order;
    size_t cell;
    size_t end; /* Where its bytes end in the key at hand. */
    value_coder *coder;
} key_step;

/* What a note holds for one level. */
typedef struct level_plan {
    key_step step; /* The level's key. Only a level of neighbours runs it. */
    level_kind kind;
    size_t first_step, steps; /* An ordered level's piece. */
} level_plan;

/* How far key/findings.c has come with one key. */
typedef struct key_watch {
    value_coder *coder;
    size_t cell;
    uint64_t rows;
    int lead; /* Of the values that agree with the guess, in this stretch. */
    uint64_t stretch_rows, stretch_values;
    uint64_t skips_rows;
    uint64_t owed_values; /* Times stretch_rows: what rounding has left over. */
} key_watch;

struct key_encoder {
    key_style style;
    note_layout layout;
    size_t note_head_bytes;
    bool numbers_null_rows;
    bool has_null_texts;
    bool is_short;
    size_t key_count, order_count, level_count;
    size_t step_count, leading_steps;
    size_t key_steps;

    size_t value_step; /* It orders the values of a summary. */
    key_step *steps;
    key_step *part_steps; /* For each total, then for each pick. */
    state_shape shape;
    level_plan *levels;
    value_coder *coders;
    value_tools tools;
    key_watch *watches;
    size_t watch_count;
    size_t hashed_key_count;
    buffer hashed;
    shuffler random;
};

/* Runs a step by the general path. */
status encoder_run_step(const key_step *step, key_sink *sink, span cell, error *err);
/* The same, but by a fast path where that can. The cell is not null. */
status encoder_put_step(const key_step *step, key_sink *sink, span cell, error *err);
/* Appends the note to a whole key. */
status encoder_put_note(key_encoder *self, key_sink *sink, const span *cells, error *err);

typedef struct state_source {
    const span *cells;
    span record;
    span rest; /* The keys that order the records of a group. */
    uint64_t serial;
} state_source;

status encoder_put_state(const key_encoder *self, key_sink *sink, const state_source *source, error *err);

/* Whether key/encode_short.c has a loop for its steps. */
bool encoder_is_short(const key_encoder *self);
/* Goes on from the batch's `done` rows, as far as that loop can. */
void encoder_run_short(const key_encoder *self, key_batch *batch);

bool findings_are_kept(const key_spec *spec);
/* Counts the values of a batch's first rows. */
void findings_watch(key_encoder *self, const key_batch *batch, size_t count);

#endif
