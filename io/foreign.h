/* Refuses data that is not made of records: archives, columnar files, databases, pictures and the like.
 * Sorting one as lines would give nonsense, and in place would destroy it. */
#ifndef IO_FOREIGN_H
#define IO_FOREIGN_H

#include "io/lookahead.h"

typedef struct foreign_input {
    const char *name;
    bool is_decompressed;
    bool is_converted; /* It is in an encoding whose text may look like binary data. */
    bool is_eager;     /* It is judged by what has come, as soon as that could be a record. */
} foreign_input;

/* Looks at the first bytes of `input`, and takes none. */
status foreign_refuse(lookahead *input, foreign_input about, error *err);
/* For a file that is named as compressed but begins with no magic number. Text is taken as it is; anything
 * else is likely to be damaged. It judges by what is ahead already. */
status foreign_refuse_misnamed(const lookahead *input, const char *name, error *err);

#endif
