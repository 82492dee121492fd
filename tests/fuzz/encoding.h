/* Settles a key list on some values and encodes them on every vector path, with ample room and with just
 * enough. All must give the same keys, labels and faults. */
#ifndef TESTS_FUZZ_ENCODING_H
#define TESTS_FUZZ_ENCODING_H

#include "base/bytes.h"

/* `by` is a --by, or a dash and one of GNU sort's -k. Every key of a row reads the same line of `values`. */
void require_same_encoding(const char *by, span values, bool unique);

#endif
