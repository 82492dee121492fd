/* Opening JSON. Only its text tells one array from JSON Lines, or either from a table that has no name. */
#ifndef FORMAT_JSON_OPEN_H
#define FORMAT_JSON_OPEN_H

#include "format/state.h"

/* The `open` of both kinds. The first input that is not empty may turn a guessed kind into the other. */
status json_open(format *self, size_t index, const char *path, bool is_new, format_input *input, error *err);
/* Whether the input starts with a JSON object or array. It takes nothing off the input. */
status json_recognise(const format *self, const format_input *input, bool *is_json, error *err);

#endif
