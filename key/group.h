/* Group rules. A range, step or date part becomes its group's rank, of one width for nulls too, so that the
 * label can be read back from the end of the level's piece. */
#ifndef KEY_GROUP_H
#define KEY_GROUP_H

#include "key/value.h"

/* The date part with this name, or null. */
const date_part *group_find_date_part(span word);

/* Encodes the bounds of a range rule, if the key has one. */
status group_prepare(value_coder *self, error *err);
/* Whether the bounds of a range rule fit the key's type. */
status group_check(const key_list *list, const key_spec *spec, error *err);

/* Writes the ascending group of a cell that is not null, or nothing if the group is null. For the rules that
 * hide the value. */
status group_put(value_coder *self, key_sink *sink, span cell, error *err);
/* The rank of a date that has what the rule's part needs. */
uint64_t group_date_rank(const group_rule *rule, const civil_time *time);

#endif
