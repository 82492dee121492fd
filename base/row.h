/* A record and its key, as every stage from the scanner to the output passes them along. */
#ifndef BASE_ROW_H
#define BASE_ROW_H

#include "base/bytes.h"

/* Both pointers are borrowed, with SLACK_BYTES behind them. Keys order by memcmp, the shorter first on a tie.
 */
typedef struct row {
    const uint8_t *key;
    const uint8_t *record; /* As it stands in the input, line end included. */
    uint32_t key_bytes;
    uint32_t record_bytes;
} row;

#endif
