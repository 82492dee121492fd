/* A summary as this folder sees it. */
#ifndef KEY_SUMMARY_PLAN_H
#define KEY_SUMMARY_PLAN_H

#include "key/spec.h"
#include "key/state.h"

typedef enum function_kind {
    FUNCTION_ROWS,
    FUNCTION_COUNT,
    FUNCTION_FIRST,
    FUNCTION_LAST,
    FUNCTION_SUM,
    FUNCTION_MEAN,
    FUNCTION_MIN,
    FUNCTION_MAX,
    FUNCTION_DISTINCT,
    FUNCTION_QUANTILE,
} function_kind;

/* What a function does with its operand. Calls with the same text and use share one. */
typedef enum operand_use { USE_NULLS, USE_SUMS, USE_ORDER } operand_use;

static inline operand_use function_use(function_kind kind)
{
    return kind >= FUNCTION_MIN ? USE_ORDER : kind >= FUNCTION_SUM ? USE_SUMS : USE_NULLS;
}

typedef struct proportion {
    uint64_t value, divisor;
} proportion;

typedef struct function_call {
    function_kind kind;
    const char *word;
    size_t section;
    char *operand; /* As written. */
    size_t key;
    proportion share; /* Of a quantile. */
    char *name;       /* Of `as NAME`, or null. */
} function_call;

typedef enum part_kind {
    /* Tallies. */
    PART_VALUES,
    PART_DISTINCT,

    PART_TOTAL,

    /* Picks. */
    PART_LEAST,
    PART_GREATEST,
    PART_FIRST,
    PART_LAST,
    PART_FIRST_LABEL,
    PART_ANY_LABEL, /* All records of a group give the same. */
    PART_SPELLING,  /* Of the row's own value, for quantiles to take. */
    PART_QUANTILE,
} part_kind;

typedef struct state_part {
    part_kind kind;
    size_t key;
    proportion share;
} state_part;

typedef enum column_source {
    SOURCE_KEY_TEXT, /* The next text in the key. */
    SOURCE_LEVEL,    /* Its label. */
    SOURCE_NUMBER,   /* Of a level of count(N). */
    SOURCE_ROWS,
    SOURCE_TALLY,
    SOURCE_SUM,
    SOURCE_MEAN,
    SOURCE_PICK,
} column_source;

typedef struct summary_column {
    column_source source;
    size_t index; /* Of the level, or of the part among its like. */
    char *name;
} summary_column;

constexpr size_t NO_KEY = SIZE_MAX;

struct summary {
    key_list *keys;
    buffer calls; /* function_call */

    /* The rest is set by summary_settle. */
    buffer tallies, totals, picks; /* state_part */
    buffer views;                  /* For each, a buffer of summary_column. */
    state_shape shape;
    bool keeps_records, has_literals, folds_early, reads_levels;
    bool prefers_comma; /* For the mean of whole numbers: the other fields of the job have decimal commas. */
    /* For distinct and quantiles, values come in order within each group: by a key of the job, or by an
     * operand that takes the place of the remaining keys. */
    size_t ordering_key, ordered_operand;
    size_t distinct_tally, spelling_pick; /* Or NO_KEY. */
};

static inline const state_part *parts_of(const buffer *parts)
{
    return BUFFER_ITEMS(parts, const state_part);
}

static inline bool summary_orders_by_operand(const summary *self)
{
    return self->ordering_key != NO_KEY && self->ordering_key == self->ordered_operand;
}

/* Whether the remaining keys stay out of the key. */
static inline bool summary_orders_only_groups(const summary *self)
{
    return self->folds_early || summary_orders_by_operand(self);
}

#endif
