/* Checking one line of JSON and finding its keys' values, in one pass. */
#ifndef FORMAT_JSON_H
#define FORMAT_JSON_H

#include "base/lanes.h"
#include "format/state.h"

typedef enum json_fault { JSON_MALFORMED, JSON_TOO_DEEP } json_fault;

typedef struct json_parse {
    scanner *scan;
    const path_tree *paths;
    span *cells;             /* Strings are left as spelt, less their quotes. */
    size_t members;          /* Met so far on this line, at any depth. */
    bool has_escapes;        /* Some cell has. */
    uint32_t container_cell; /* A field whose value is an object or an array, or PATH_NO_CELL. */
    const uint8_t *container;
    json_fault fault;
    const uint8_t *fault_at;
} json_parse;

/* Parses the value at `at`, on a line that ends in LF, and returns that LF; null on a fault. */
const uint8_t *json_parse_line(json_parse *self, const uint8_t *at);
/* Decodes a string that has been checked, into `room`, which is as long. */
span json_unescape(span text, uint8_t *room);

status json_check_room(const format *self, span record, error *err);
extern const writing_methods JSON_WRITING;

static inline const uint8_t *json_skip_space(const uint8_t *at)
{
    while (UNLIKELY(*at <= ' ') && (*at == ' ' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

#endif
