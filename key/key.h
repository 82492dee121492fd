/* Fields to ordered bytes. Type, direction, nulls, collation and group all become a key whose memcmp order is
 * the order, so nothing after this folder knows a type.
 *
 *   key_list     the keys as written, then with their types settled by key_votes
 *   key_encoder  one thread's means of turning cells into keys
 *
 * A cell is one field's value, unquoted and unescaped, with SLACK_BYTES behind it; an empty cell is null. */
#ifndef KEY_KEY_H
#define KEY_KEY_H

#include "base/buffer.h"
#include "base/row.h"
#include "base/scoped.h"
#include "base/vector.h"
#include "key/field.h"
#include "key/note.h"

constexpr size_t KEY_LIMIT = 1024;
/* Lists from files may take the memory limit divided by this. */
constexpr size_t KEY_LISTS_IN_MEMORY = 8;

/* Building a list. One thread builds it; once settled it is immutable and shared. */

typedef struct key_list key_list;
typedef struct summary summary;

status key_list_create(key_list **created, error *err);
void key_list_destroy(key_list *self);
/* Refuses a list(@FILE) that would take key_list_bytes past `bytes`. Without this call there is no limit. */
void key_list_limit_bytes(key_list *self, size_t bytes);
/* Appends the keys of one --by. A fault is shown with its place marked. */
status key_list_parse(key_list *self, const char *text, error *err);
/* Appends one of GNU sort's -k, or with a null `text` the whole line. `global_flags` holds the letters of the
 * ordering options given outside any key, from "bdfghiMnRrV". */
status key_list_parse_gnu(key_list *self, const char *text, const char *global_flags, error *err);
/* Appends an ascending key of inferred type on a column, counted from 1. `name` is for messages. */
status key_list_add_column(key_list *self, size_t number, span name, error *err);
status key_list_add_null(key_list *self, const char *text, error *err);
/* Flips every key that came from --by or key_list_add_column. */
void key_list_reverse(key_list *self);

/* Ties are to come in the order that the seed gives. It is saved and loaded with the types. */
void key_list_shuffle(key_list *self, uint64_t seed);
uint64_t key_list_seed(const key_list *self);

/* Makes each key a level, as if it said `group`. */
void key_list_group_all(key_list *self);

size_t key_list_count(const key_list *self);
/* Without the operands of a summary, which come last. */
size_t key_list_order_count(const key_list *self);
/* The heap that the items of its list(...) keys hold. */
size_t key_list_bytes(const key_list *self);
/* The path of a key's list(@FILE), or null. */
const char *key_list_file(const key_list *self, size_t index);
/* One field for each key, in order. A row has one cell for each. */
const key_field *key_list_fields(const key_list *self);
/* One key as --by would say it in full, with what was inferred marked so. For --explain and messages. */
void key_list_describe(const key_list *self, size_t index, buffer *text);
bool key_list_collates(const key_list *self);      /* Some key has a locale. */
bool key_list_has_unordered(const key_list *self); /* Some key has direction `none`. */

/* Groups. */

typedef enum level_kind {
    LEVEL_ORDERED,    /* The sort brings each group together. */
    LEVEL_NEIGHBOURS, /* Direction `none`: neighbours with equal group values. */
    LEVEL_ALL,
    LEVEL_COUNT,
} level_kind;

typedef struct key_level {
    level_kind kind;
    uint64_t count_rows; /* The N of LEVEL_COUNT. */
    const char *label;   /* The NAME of `as NAME`, or null. */
    bool label_may_vary; /* Records of one group can give different labels; the group's first one counts. */
} key_level;

size_t key_list_level_count(const key_list *self);
/* `level` counts from 0. Final once the list is settled. */
key_level key_list_level(const key_list *self, size_t level);
/* How many levels, from the first, are LEVEL_ORDERED. The groups of the others depend on the whole order. */
size_t key_list_ordered_levels(const key_list *self);
/* Whether hashing the keys of `hashed` leaves each group of the first `levels` levels in one part, and with
 * `unique` all rows whose keys are equal. Both lists are settled. */
bool key_list_hash_keeps_together(const key_list *self, size_t levels, bool unique, const key_list *hashed);

/* Settling types, decimal marks and the day-month order from the first values. */

typedef struct key_votes key_votes;

/* `semicolons`: the table is delimited by semicolons, where 1.234 has two readings. */
status key_votes_create(key_list *list, bool semicolons, key_votes **created, error *err);
void key_votes_destroy(key_votes *self);
DEFINE_SCOPED(key_votes)
void key_votes_add(key_votes *self, const span *cells);
/* False once more rows can change nothing, which may be from the start. */
bool key_votes_want_more(const key_votes *self);
/* Settles the list. `input_goes_on`: the rows seen were not all. Values that stay ambiguous are refused
 * later, by the encoder, where their line is known. */
status key_votes_settle(key_votes *self, bool input_goes_on, error *err);
/* The same for keys that are only hashed, where no doubt about a type is a reason to stop. */
status key_votes_settle_hashed(key_votes *self, error *err);
/* What the votes settled, as one line of stable text, and the reverse. Votes that are held after loading
 * leave the loaded types alone. */
void key_list_save_types(const key_list *self, buffer *text);
status key_list_load_types(key_list *self, const char *text, error *err);
/* Text that changes whenever the same list could encode differently: another release, or another ICU. */
void key_list_fingerprint(const key_list *self, buffer *text);

/* Encoding. */

typedef enum key_tail {
    TAIL_NONE,
    /* The key goes on with the record less its last byte: GNU sort's last resort. The whole record is copied
     * there and the row's `record` moved to the copy, so that a run can store the two overlapped. No note. */
    TAIL_LINE,
    TAIL_LINE_REVERSED, /* The same order, descending. The row's `record` is left alone. */
    TAIL_RECORD,        /* The key goes on with the record less its line end, if `line_ends`. */
} key_tail;

typedef struct key_style {
    vector_path path;
    size_t prefix_bytes; /* Left unset at the start of each key, for the caller to fill. */
    key_tail tail;
    bool line_ends; /* Records end in LF, CRLF or CR. */
    /* Equal keys will be merged. Inferred keys keep their spellings apart, and without a tail a row whose
     * --by keys are all null ends with its serial number, so that it equals no other and keeps its place. */
    bool unique;
    bool counts; /* Notes hold a count, set to 1. */
    bool groups; /* Notes hold the levels' pieces and labels. */
    bool ties;   /* Notes hold the piece that --with-ties compares. */
    /* A random word follows what --with-ties compares, and ends the key. See key_encoder_place. */
    bool shuffles;
    /* If set, each row gets a state, which takes the place of its record unless that is kept. */
    const summary *summary;
    size_t label_limit_bytes; /* A longer label is refused; 0 is no limit. */
    size_t cache_bytes;       /* The most heap that one encoder may keep for collation keys. */
    /* key_hash takes the groups of this many levels, or of the ordered ones if those are fewer. With 0 it
     * takes the whole keys. */
    size_t hashed_levels;
    bool hashes_as_declared; /* Inferred types count in key_hash, as in checkpoints of the first release. */
} key_style;

/* Where this list and style put things in a note. */
note_layout key_note_layout(const key_list *list, const key_style *style);

typedef struct key_encoder key_encoder;

status key_encoder_create(const key_list *list, const key_style *style, key_encoder **created, error *err);
void key_encoder_destroy(key_encoder *self);
DEFINE_SCOPED(key_encoder)

/* For a style that shuffles: the records to come lie in a block at `start`, whose first byte has that number.
 * Each record's random word depends on the seed and the number of its own first byte alone. */
void key_encoder_place(key_encoder *self, const uint8_t *start, uint64_t number);

typedef struct key_batch {
    row *rows;         /* In: the records. Out: their keys too. */
    const span *cells; /* Row i's cells start at i * cell_stride. */
    size_t cell_stride;
    size_t count;
    uint64_t serial; /* Of the first row; it grows with the position in the input. */
    uint8_t *room;   /* Keys and notes go here, and it advances. SLACK_BYTES follow `room_end`. */
    uint8_t *room_end;
    size_t done;         /* Out: the rows encoded. */
    size_t wanted_bytes; /* Out: if the room ran out, enough for the next row. */
} key_batch;

/* Encodes rows until all are done, the room runs out (STATUS_OK, with done < count), or row `done` is at
 * fault. The message names the column, the value and the cure; the caller adds file and line. */
status key_encode(key_encoder *self, key_batch *batch, error *err);

/* Findings are what the whole input says of the guesses made from its first values: counts, which add up over
 * encoders, ranks and runs of a job. */

size_t key_list_finding_count(const key_list *self);
/* Adds what the encoder has counted since the last call to `sums`. */
void key_encoder_take_findings(key_encoder *self, uint64_t *sums);
/* Once all rows are encoded: fails if most values belie an inferred type, or none is in a list(@FILE). */
status key_list_check_findings(const key_list *self, const uint64_t *sums, error *err);

/* A hash of one row's values that is the same on every host and release, the same for equal values, and the
 * same whichever type was inferred. */
status key_hash(key_encoder *self, const span *cells, uint64_t *hash, error *err);

/* Appends the label of an encoded row's group, unescaped. Not for LEVEL_COUNT, whose label is a position. */
void key_label(const key_list *list, const note_layout *layout, size_t level, const row *encoded,
               buffer *text);

#endif
