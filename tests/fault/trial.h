/* Runs one job under one fault, in the current directory, and fails the test if it leaves anything wrong
 * behind. */
#ifndef TESTS_FAULT_TRIAL_H
#define TESTS_FAULT_TRIAL_H

#include "numasort.h"
#include "tests/fault/injector.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef enum route {
    BY_FILES,
    BY_PIPES,
    BY_PUSH_AND_PULL,
    BY_ARRAY,
    BY_DATABASE, /* The text is SQL that makes the input. */
    BY_RESUMING, /* From the checkpoint of a job that failed at its end. */
} route;

/* The input is `head`, then `record` with each # as each of some numbers in turn, then `tail`. */
typedef struct subject {
    const char *name;
    const char *head, *record, *tail;
    const char *options; /* As "by=k;unique". */
    const char *input;   /* "in" if null. Compressed as its extension says. */
    const char *outputs; /* As "out;bad"; "out" if null. */
    route way;
    bool only_sorts; /* The output is the same text with the numbers in order. */
    bool lacks_nameless_files, has_host;
    const char *earlier_locale; /* That of the job that failed. */
} subject;

typedef struct outcome {
    numasort_status status;
    size_t injected;
    char message[512];
} outcome;

/* Writes the input, and learns the right outputs from a run in memory with no fault. */
void trial_prepare(const subject *chosen);
void trial_write_input(void);
/* On success the outputs are right. On failure each is right or untouched, and a checkpoint still resumes. */
outcome trial_run(bool spills, fault planned);
/* Removes all that is in the current directory. */
void trial_clear(void);

#endif
