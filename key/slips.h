/* A *slip* is what a step of numbers, dates or binary values writes for one row. The slips of a column are
 * made together, in a loop that does nothing else, and a row's key then takes each in one move. */
#ifndef KEY_SLIPS_H
#define KEY_SLIPS_H

#include "base/lanes.h"
#include "key/encoder.h"

constexpr size_t SLIP_ROWS = 64;

typedef struct slips {
    alignas(sizeof(bytes32)) bytes16 values[SLIP_ROWS + 1]; /* A fast path may write into the next. */
    uint8_t bytes[SLIP_ROWS];
} slips;

bool slips_suit(const key_step *step);
/* For cells that lie `stride` apart. Returns how many it made before one that the fast paths decline. */
size_t slips_make(vector_path path, const key_step *step, const span *cells, size_t stride, size_t count,
                  slips *made);

#endif
