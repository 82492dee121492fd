/* The text around the elements of a JSON array, which the output copies from the first input. */
#ifndef FORMAT_JSON_LAYOUT_H
#define FORMAT_JSON_LAYOUT_H

#include "format/state.h"

/* Longer text is not copied. */
constexpr size_t JSON_GAP_BYTES = 256;

typedef struct json_gap {
    size_t bytes;
    uint8_t text[JSON_GAP_BYTES];
} json_gap;

typedef struct json_layout {
    json_gap opening, separator, closing;
    bool awaits_closing; /* It is a guess until a scanner meets the true one. */
} json_layout;

/* What a block is given at the end of the input, so that the scanner can tell an array that is cut short. */
constexpr uint8_t JSON_END_MARK = '\0';

/* Reads the head of an input whose bracket is at `bracket`, behind a BOM of `bom` bytes. The first one
 * settles the format and its layout. */
status json_open_array(format *self, const char *path, head_reader *head, size_t bom, size_t bracket,
                       format_input *input, error *err);
/* Offers the text from the end of the last element to the end of the input. */
void json_layout_close(json_layout *self, span closing);

/* Moves `at` to the next byte that is no white space, or to the end, or as far as a record may reach. */
status json_head_skip_space(head_reader *head, size_t *at, error *err);

#endif
