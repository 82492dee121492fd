/* Takes rows out before they are sorted, when earlier rows of the same worker make them needless: a key seen
 * before under --unique, or a row beyond the best N of its group. Counts and the states of a summary are
 * gathered in it, and are drained from it later as rows that may join any run.
 *
 * It may let any row through, since all are pruned later. So it steps aside while few keys repeat, and starts
 * afresh when it is full. */
#ifndef EXTRACT_SIEVE_H
#define EXTRACT_SIEVE_H

#include "extract/prune.h"
#include "extract/roll.h"

typedef struct sieve_options {
    const pruning *rule;
    vector_path path;
    catalog_room room;
    roll *shared;           /* If not null, it is used for as long as it has room. */
    size_t trial_rows;      /* It judges its use after this many. */
    bool must_hold_nothing; /* From one block to the next, as a checkpoint has only runs. */
    bool records_tell_keys; /* A key depends on nothing but its record. */
} sieve_options;

typedef struct sieve sieve;

/* Whether sieves could share a roll. */
bool sieve_can_share(const pruning *rule);
/* Leaves `created` null if there is nothing to gain. */
status sieve_create(const sieve_options *options, sieve **created, error *err);
void sieve_destroy(sieve *self);
/* Whether it takes and gives back rows that have no keys yet. It then counts whole lines. */
bool sieve_precedes_keys(const sieve *self);
/* Lowers `count` to the rows that are left. A track's rows come in input order, but tracks in any. `block` is
 * the number of theirs. */
status sieve_rows(sieve *self, size_t track, uint64_t block, row *rows, size_t *count, error *err);

/* Whether no two rows have the same key, of those that it has passed or drained since the last call. They
 * must be of one track. */
bool sieve_vouch(sieve *self);

/* Whether it should be drained at the end of this block. It must be at the end of the input. */
bool sieve_is_due(const sieve *self);
/* Fills up to `most` rows, which are valid until the next call, and returns how many. Call it until that is
 * 0, which leaves it empty. */
size_t sieve_drain(sieve *self, row *rows, size_t most);
/* For drained rows that had no keys, once they have. */
void sieve_put_counts(const row *rows, size_t count);

#endif
