/* The generated rows. Each depends only on the recipe and its own number, so any thread can make any row. */
#ifndef TOOLS_GEN_ROWS_H
#define TOOLS_GEN_ROWS_H

#include "tools/common/data.h"

#include <stddef.h>
#include <stdint.h>

/* Writing a row touches no more than this, though the row may be shorter. */
constexpr size_t ROW_MOST_BYTES = 160;

typedef struct recipe {
    data_kind kind;
    data_order order;
    bool is_ascii;
    uint64_t seed;
    uint64_t rows;       /* The data ends after this many rows, */
    uint64_t most_bytes; /* or with the last row that fits in these, header included. */
} recipe;

const char *rows_header(data_kind kind);
/* No row of the kind is shorter. */
size_t rows_least_bytes(data_kind kind);
/* Writes `count` rows from number `first`, and notes where each ends: ends[0] is 0, ends[count] the total. */
void rows_write(const recipe *self, uint64_t first, size_t count, char *text, uint32_t *ends);

#endif
