/* Drops rows before they are sorted, when earlier rows of the same worker already rule them out: a key seen
 * before under --unique, or one beyond the best N of its group. It is a cache, so it only ever forgets, and
 * what it lets through is pruned later. Rows must come in input order. */
#ifndef EXTRACT_SIEVE_H
#define EXTRACT_SIEVE_H

#include "extract/prune.h"

typedef struct sieve sieve;

/* Leaves `created` null if there is nothing to gain within `most_bytes`. */
status sieve_create(const pruning *rule, size_t most_bytes, bool has_tracks, sieve **created, error *err);
void sieve_destroy(sieve *self);
/* Returns how many rows are left. A track's rows come in input order, but with `has_tracks`, tracks in any.
 */
size_t sieve_rows(sieve *self, size_t track, row *rows, size_t count);

#endif
