/* The quick way through JSON Lines that are alike. A stencil is what one sound line has between its values:
 * names, brackets and spaces. Another line is sound, and has its keys in the same values, if it has the same
 * text there. Many lines are tried side by side, a value at a time, so that no step waits for the one before.
 */
#ifndef FORMAT_JSON_STENCIL_H
#define FORMAT_JSON_STENCIL_H

#include "base/row.h"
#include "base/vector.h"

constexpr size_t STENCIL_STEPS = 96;
constexpr size_t STENCIL_CELLS = 32;
constexpr size_t STENCIL_LINES = 128;

typedef struct stencil_step {
    uint8_t text[32];
    uint32_t cells; /* A bit for each one that the value fills. */
    uint8_t text_bytes;
    bool has_value; /* Behind the text. */
} stencil_step;

/* All zero fits no line. */
typedef struct json_stencil {
    size_t step_count, line_bytes;
    stencil_step steps[STENCIL_STEPS];
} json_stencil;

/* From a sound line, whose cells lie in it. One that has too many values or cells leaves no steps. */
void json_stencil_cut(json_stencil *self, span line, const span *cells, size_t cell_count);
/* Tells which of up to STENCIL_LINES fit, and fills their cells. A line with an escape in a value does not.
 */
void json_stencil_try(const json_stencil *self, vector_path path, const row *lines, size_t count, span *cells,
                      size_t cell_count, bool *fits);

#endif
