/* Values and sizes as messages show them. Results are returned by value: use `show_value(v).text` in place.
 */
#ifndef BASE_SHOW_H
#define BASE_SHOW_H

#include "base/bytes.h"

typedef struct shown {
    char text[272];
} shown;

/* In single quotes, cut short when long, with control characters escaped so that input cannot drive a
 * terminal. */
shown show_value(span value);
/* As "512 B" or "1.5 GiB". */
shown show_size(uint64_t bytes);

#endif
