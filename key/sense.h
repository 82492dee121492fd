/* The types that a value can be read as, and the type that a count of such values points to. The first values
 * choose a key's type by this rule, and the whole input is held to the same rule. */
#ifndef KEY_SENSE_H
#define KEY_SENSE_H

#include "key/spec.h"

typedef struct value_senses {
    bool number, date, address;
    bool size, has_size_unit; /* A plain number is a size too. */
    bool is_hexadecimal;
    bool like_version; /* A date such as 1.2.10. */
    /* The value can be read in only this way. */
    bool needs_point, needs_comma, needs_day_first, needs_month_first;
    uint32_t currency;
} value_senses;

/* A quick test that most words fail, and no value of an inferable type. The cell is not empty. */
bool sense_may_be_typed(span cell);
/* The cell is not empty. */
value_senses sense_value(span cell);

/* Only counts, so that those of several readers add up. */
typedef struct sense_counts {
    uint64_t values, numbers, dates, addresses, sizes, size_units;
} sense_counts;

void sense_count(sense_counts *counts, const value_senses *senses);
/* The type that more than half of the values fit, or else text. */
key_type sense_majority(const sense_counts *counts);

#endif
