/* The manifest's lines that say how the batches below them are keyed. A try that keys otherwise adds its own.
 */
#ifndef ENGINE_CHECKPOINT_KEYING_H
#define ENGINE_CHECKPOINT_KEYING_H

#include "engine/plan/plan.h"

/* It points into a manifest's text. */
typedef struct keying {
    span lines; /* Empty if there are none. */
    span types;
    span order; /* Of the `keys` line: what decides which records tie and which comes first. */
    entry_layout layout;
    bool has_hash_rule, is_padded, is_headed;
} keying;

/* Appends this job's lines. Without `hash_rule`, they stand for the rule of format 1. */
status keying_write(const plan *wanted, const format *records, entry_layout layout, bool hash_rule,
                    buffer *text, error *err);
/* Takes the lines off `rest` if they are next. */
bool keying_take(span *rest, keying *taken);
/* The last one in these lines, which the batches still to come would follow. */
keying keying_find_last(span rest);
/* Whether the format finds the same records and fields as it did for that keying. */
bool keying_reads_alike(const keying *stored, const format *records);

#endif
