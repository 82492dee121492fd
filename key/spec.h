/* A key list as this folder sees it. */
#ifndef KEY_SPEC_H
#define KEY_SPEC_H

#include "key/date.h"
#include "key/key.h"
#include "key/memo.h"

typedef enum key_type {
    TYPE_OPEN, /* Waits for the votes; until then it is text. */
    TYPE_TEXT,
    TYPE_NUMBER,
    TYPE_DATE,
    TYPE_NATURAL,
    TYPE_LIST,
    TYPE_BINARY,
    TYPE_GNU,
} key_type;

typedef struct binary_type {
    char kind; /* u, i or f. */
    uint8_t bytes;
    bool big_endian;
} binary_type;

typedef struct gnu_order {
    char method;  /* One of g h M n V, or 0 for bytes. */
    char ignores; /* d, i or 0. */
    bool folds;
} gnu_order;

typedef enum rule_kind {
    RULE_UNGROUPED,
    RULE_EACH_VALUE,
    RULE_ALL,
    RULE_COUNT,
    RULE_SUBSTRING,
    RULE_RANGE,
    RULE_STEP,
    RULE_DATE_PART,
} rule_kind;

typedef enum date_unit {
    UNIT_YEAR,
    UNIT_QUARTER,
    UNIT_MONTH,
    UNIT_DAY_OF_YEAR,
    UNIT_DAY_OF_MONTH,
    UNIT_DAY_OF_WEEK,
    UNIT_HOUR,
    UNIT_MINUTE,
    UNIT_SECOND,
    UNIT_WEEK_OF_YEAR,
    UNIT_WEEK_OF_MONTH,
    UNIT_ISO_YEAR,
    UNIT_ISO_WEEK,
} date_unit;

typedef struct date_part {
    const char *word;
    date_unit unit;
    int first, last;
    int name_bytes;
    const char *const *names; /* Null where the label is the number. */
} date_part;

enum { ACCEPTS_BELOW = 1, ACCEPTS_EQUAL = 2, ACCEPTS_ABOVE = 4 };

typedef struct range_case {
    unsigned accepts;
    size_t rank;  /* Of the first case with this label. */
    buffer bound; /* Empty for `else`. */
    buffer label;
} range_case;

/* In units of 10^-scale. */
typedef struct step_stretch {
    int64_t start, step, stop;
    uint64_t first_rank;
} step_stretch;

typedef struct group_rule {
    rule_kind kind;
    buffer written; /* For key_list_describe. */
    char *label;
    uint64_t from, to; /* Of a substring. */
    uint64_t interval; /* Of a date part, or the N of count(N). */
    const date_part *part;
    buffer cases;     /* range_case */
    buffer stretches; /* step_stretch */
    int scale;
    uint64_t ranks; /* How many groups a range, step or date part has. */
    size_t rank_bytes;
} group_rule;

typedef struct key_spec {
    char *name;
    key_type type;
    bool declared; /* The key names its type. */
    bool voted;    /* The values chose it. */
    bool descending, unordered, nulls_first, nocase;
    bool fixed_bytes; /* @OFFSET:LENGTH */
    decimal_mark mark;
    day_order order;
    bool mark_declared, order_declared;
    char *pattern;
    char *locale;
    buffer written;  /* The type or GNU key as written, for key_list_describe. */
    buffer items;    /* Of a list: each one's text and a zero byte. */
    key_memo places; /* From an item's encoding as text to its rank. */
    binary_type binary;
    gnu_order gnu;
    group_rule rule;
} key_spec;

struct key_list {
    buffer specs;  /* key_spec */
    buffer fields; /* key_field */
    buffer nulls;  /* span, each owning its bytes */
};

static inline key_spec *key_list_spec(const key_list *self, size_t index)
{
    return BUFFER_ITEMS(&self->specs, key_spec) + index;
}

/* Takes over what `spec` owns, also on failure. */
status key_list_append(key_list *self, key_spec *spec, key_field field, error *err);
void key_spec_free(key_spec *self);
/* The key that makes a level, counted from 0. */
const key_spec *key_list_level_spec(const key_list *self, size_t level);

/* Empty, or one of the --null texts. */
ALWAYS_INLINE bool key_list_is_null(const key_list *self, span cell)
{
    for (size_t i = 0; i < BUFFER_COUNT(&self->nulls, span); i++)
        if (span_equal(cell, BUFFER_ITEMS(&self->nulls, span)[i]))
            return true;
    return cell.bytes == 0;
}

/* The key holds the group, and the value only breaks ties. */
static inline bool rule_hides_value(const group_rule *rule)
{
    return rule->kind >= RULE_SUBSTRING;
}

/* The label cannot be had from the key, so the note holds it. */
static inline bool rule_stores_label(const group_rule *rule)
{
    return rule->label && (rule->kind == RULE_EACH_VALUE || rule->kind == RULE_SUBSTRING);
}

static inline uint8_t key_spec_null_byte(const key_spec *self)
{
    return self->nulls_first ? NULL_FIRST : NULL_LAST;
}

/* Whether different spellings of one value must stay apart. */
static inline bool key_spec_keeps_spelling(const key_spec *self, bool unique)
{
    return !self->declared && (self->type == TYPE_NUMBER || self->type == TYPE_DATE) &&
           (unique || self->rule.kind == RULE_EACH_VALUE);
}

#endif
