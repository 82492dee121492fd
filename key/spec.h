/* A key list as this folder sees it. */
#ifndef KEY_SPEC_H
#define KEY_SPEC_H

#include "key/date.h"
#include "key/gnu_order.h"
#include "key/memo.h"
#include "key/stored.h"

#include <pthread.h>

typedef enum key_type {
    TYPE_OPEN, /* Waits for the votes; until then it is text. */
    TYPE_TEXT,
    TYPE_NUMBER,
    TYPE_DATE,
    TYPE_NATURAL,
    TYPE_LIST,
    TYPE_BINARY,
    TYPE_GNU,
    TYPE_SIZE,
    TYPE_ADDRESS,
    TYPE_DURATION,
    KEY_TYPE_COUNT,
} key_type;

/* The word that names a type in --by; null if there is none. */
const char *key_type_word(key_type type);

/* Its values are exact numbers: plain ones, bytes or seconds. */
static inline bool key_type_is_figure(key_type type)
{
    return type == TYPE_NUMBER || type == TYPE_SIZE || type == TYPE_DURATION;
}

/* It reads a value out of the text, so that one value has many spellings, and some text has none. */
static inline bool key_type_reads_values(key_type type)
{
    return key_type_is_figure(type) || type == TYPE_DATE || type == TYPE_ADDRESS;
}

/* How much a date tells. Only dates that tell the same can be compared. */
typedef enum date_detail {
    DETAIL_WHOLE,
    DETAIL_OPEN_CENTURY,
    DETAIL_NO_YEAR,
    DETAIL_NO_DAY,
    DATE_DETAIL_COUNT,
} date_detail;

typedef struct binary_type {
    char kind; /* u, i or f. */
    uint8_t bytes;
    bool big_endian;
} binary_type;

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

static inline bool date_unit_needs_day(date_unit unit)
{
    return unit != UNIT_HOUR && unit != UNIT_MINUTE && unit != UNIT_SECOND;
}

static inline bool date_unit_needs_year(date_unit unit)
{
    return date_unit_needs_day(unit) && unit != UNIT_QUARTER && unit != UNIT_MONTH &&
           unit != UNIT_DAY_OF_MONTH;
}

constexpr unsigned ACCEPTS_BELOW = 1;
constexpr unsigned ACCEPTS_EQUAL = 2;
constexpr unsigned ACCEPTS_ABOVE = 4;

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
    bool declared;            /* The key names its type. */
    bool voted;               /* The values chose it. */
    bool has_later_spellings; /* The first release took its values for text, and hashed them so. */
    bool descending, unordered, nulls_first, nocase;
    bool is_operand;
    bool only_tells_nulls; /* Its type matters for nothing else, so no doubt about it is a reason to stop. */
    bool fixed_bytes;      /* @OFFSET:LENGTH, or a stored value that orders by its bytes. */
    bool orders_as_stored;
    decimal_mark mark;
    day_order order;
    bool mark_declared, order_declared;
    bool reads_bounds;  /* A copy for a rule's bounds, which need not be spelled like the first values. */
    int first_year;     /* Of the hundred that two digits name; 0 if the key gives none. */
    date_detail detail; /* Of the first values. */
    uint32_t currency;  /* The first code among them. */
    char *pattern;
    char *locale;
    buffer written; /* The type or GNU key as written, for key_list_describe. */
    char *list_path;
    buffer items; /* Of a list, until it is indexed: each one's text and a zero byte. */
    uint64_t items_digest;
    buffer example;  /* The first value of a key with a list_path, as messages show it. */
    key_memo places; /* From an item's encoding as text to its rank. */
    binary_type binary;
    gnu_order gnu;
    group_rule rule;
} key_spec;

struct key_list {
    buffer specs;  /* key_spec */
    buffer fields; /* key_field */
    buffer nulls;  /* span, each owning its bytes */
    size_t limit_bytes;
    bool has_loaded_types;
    bool has_operands; /* The keys from `order_count` on, and any that are added, are such. */
    size_t order_count;
    bool has_seed;
    uint64_t seed;
    gnu_locale *gnu_locale; /* Null without GNU sort's keys. */
    pthread_mutex_t *large_value_lock;
};

static inline key_spec *key_list_spec(const key_list *self, size_t index)
{
    return BUFFER_ITEMS(&self->specs, key_spec) + index;
}

/* Takes over what `spec` owns, also on failure. */
status key_list_append(key_list *self, key_spec *spec, key_field field, error *err);
void key_spec_free(key_spec *self);
bool key_fields_are_same(const key_field *a, const key_field *b);
/* Whether they have one type, with the same spellings and locale. */
bool key_specs_read_alike(const key_spec *a, const key_spec *b);
/* The key that makes a level, counted from 0. */
const key_spec *key_list_level_spec(const key_list *self, size_t level);
/* How many keys make the first `levels` ordered levels; all of them if `levels` is 0. */
size_t key_list_leading_keys(const key_list *self, size_t levels);

/* Empty, or one of the --null texts. */
ALWAYS_INLINE bool key_list_is_null(const key_list *self, span cell)
{
    for (size_t i = 0; i < BUFFER_COUNT(&self->nulls, span); i++)
        if (span_equal(cell, BUFFER_ITEMS(&self->nulls, span)[i]))
            return true;
    return cell.bytes == 0 && cell.data != KEY_EMPTY_TEXT;
}

/* The key holds the group, and the value only breaks ties. */
static inline bool rule_hides_value(const group_rule *rule)
{
    return rule->kind == RULE_SUBSTRING || rule->kind == RULE_RANGE || rule->kind == RULE_STEP ||
           rule->kind == RULE_DATE_PART;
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

static inline value_reading key_spec_read_date(const key_spec *self, span cell, day_order order,
                                               civil_time *time)
{
    int first_year = self->first_year ? self->first_year : USUAL_FIRST_YEAR;
    return self->pattern ? date_read_pattern(cell, self->pattern, first_year, time)
                         : date_read_since(cell, order, first_year, time);
}

static inline date_detail key_spec_date_detail(const key_spec *self, const civil_time *time)
{
    if (time->has_short_year && !self->first_year && time->year >= OPEN_CENTURY_YEAR + 100)
        return DETAIL_OPEN_CENTURY;
    /* All values of a pattern lack the same parts. */
    return self->pattern || !time->lacks_year ? DETAIL_WHOLE
           : time->lacks_day                  ? DETAIL_NO_DAY
                                              : DETAIL_NO_YEAR;
}

/* Whether different spellings of one value must stay apart. */
static inline bool key_spec_keeps_spelling(const key_spec *self, bool unique)
{
    return !self->declared && key_type_reads_values(self->type) &&
           (unique || self->rule.kind == RULE_EACH_VALUE);
}

#endif
