/* What --aggregate asks for. Each record gives a state, two states of a group fold into one, and a group's
 * last state is finished into its columns. Folding is exact, and its order does not matter: where input order
 * breaks a tie, the state holds the record's place.
 *
 * The fields that functions take are operands: keys at the end of the list that order nothing, but get cells,
 * types and checks as the others do. One state serves all outputs, each of which has a view of it. */
#ifndef KEY_SUMMARY_H
#define KEY_SUMMARY_H

#include "key/key.h"

/* `keys` is borrowed, and has all its own keys. */
status summary_create(key_list *keys, summary **created, error *err);
void summary_destroy(summary *self);
DEFINE_SCOPED(summary)

/* Whether that --aggregate takes any field. */
bool summary_text_has_fields(const char *text);
/* Appends the functions of one --aggregate. `has_header`: see key/naming.h. */
status summary_parse(summary *self, size_t section, const char *text, bool has_header, error *err);
/* Once names are matched, and before the votes: checks the operands, and gives them what their use implies.
 */
status summary_bind(summary *self, error *err);

typedef struct summary_request {
    size_t section;
    size_t level; /* Of the groups; 0 is all records. */
} summary_request;

typedef struct summary_options {
    const summary_request *requests; /* One for each view. */
    size_t request_count;
    const span *field_names; /* For each key: what the input calls it, or empty. */
    bool keeps_order;        /* Something else depends on the order of the keys. */
    bool keeps_records;
    bool has_literals;    /* The format tells text in quotes from other values, as JSON does. */
    bool has_plain_names; /* Columns cannot be named like paths. */
} summary_options;

/* Once the keys are settled. It is then immutable and shared. */
status summary_settle(summary *self, const summary_options *options, error *err);

/* Whether a row's key is just its group and its record its state, so that rows with equal keys can be folded
 * at any stage. If not, groups are folded only in the last merge. */
bool summary_folds_early(const summary *self);
/* Whether some label is worked out from its level's piece. */
bool summary_reads_levels(const summary *self);
size_t summary_column_count(const summary *self, size_t view);
const char *summary_column_name(const summary *self, size_t view, size_t column);

/* Where key_encode has put a row's state. */
span summary_state_of(const summary *self, const row *encoded);

typedef struct summary_value {
    span text;       /* Empty for a null. */
    bool is_literal; /* JSON leaves it unquoted. */
} summary_value;

typedef struct summary_group {
    span state;
    const row *member; /* Any of its rows. Null for level 0 of no records. */
    const note_layout *note;
    size_t prefix_bytes;
    const uint64_t *numbers; /* For each level of count(N): the group's number. */
} summary_group;

/* Fills a value for each column. They point into the group's state and member, and into `texts`. */
status summary_finish(const summary *self, size_t view, const summary_group *group, buffer *texts,
                      summary_value *values, error *err);

#endif
