/* Checking one JSON record and finding its keys' values, in one pass. A record is a line, or an element of an
 * array. */
#ifndef FORMAT_JSON_H
#define FORMAT_JSON_H

#include "base/lanes.h"
#include "format/state.h"

typedef enum json_fault : uint8_t { JSON_MALFORMED, JSON_TOO_DEEP } json_fault;

typedef struct json_parse {
    scanner *scan;
    const path_tree *paths;
    span *cells;      /* Strings are left as spelt, less their quotes. */
    size_t members;   /* Met so far in this record, at any depth. */
    bool spans_lines; /* LF is white space. */
    bool has_escapes; /* Some cell has. */
    json_fault fault;
    uint32_t container_cell;  /* The field whose value is `container`. */
    const uint8_t *container; /* An object or an array that a key's path ends at, or null. */
    const uint8_t *fault_at;
} json_parse;

/* Starts on the record at `start`, which is to be the batch's next row. */
ALWAYS_INLINE json_parse json_begin(scanner *scan, const scan_batch *batch, const uint8_t *start,
                                    bool spans_lines)
{
    const size_t stride = scan->owner->cell_count;
    span *cells = batch->cells + batch->count * stride;
    for (size_t i = 0; i < stride; i++)
        cells[i] = (span){start, 0};
    return (json_parse){
        .scan = scan, .paths = &scan->owner->paths, .cells = cells, .spans_lines = spans_lines};
}

/* Parses the value at `at` and returns its end; null on a fault. The block must end in a byte that stops it:
 * an LF that is no white space, a NUL, or a comma that is outside all strings and brackets. */
const uint8_t *json_parse_value(json_parse *self, const uint8_t *at);
/* Decodes a string that has been checked, into `room`, which is as long. */
span json_unescape(span text, uint8_t *room);
/* Decodes the cells of a record that ends at `end`. If `fits` is false, it must wait for the next batch. */
status json_unescape_cells(const json_parse *self, const scan_batch *batch, const uint8_t *end, bool *fits,
                           error *err);
status json_refuse_depth(error *err);
/* Words that a key's value is `container`, in a record that ends at `end`. */
status json_refuse_container(const json_parse *self, const uint8_t *end, error *err);

/* In quotes, and escaped. */
void json_append_string(span value, buffer *to);
status json_check_room(const format *self, span record, error *err);
status json_encode_member(const format *self, const added_column *column, buffer *encoded, error *err);
span json_enclose_members(const format *self, span like, buffer *encoded);
uint8_t *json_splice_members(const format *self, span record, span encoded, uint8_t *to);

static inline const uint8_t *json_skip_space(const uint8_t *at, bool spans_lines)
{
    while (UNLIKELY(*at <= ' ')) {
        if (*at == '\n' && spans_lines) /* Indentation is likely to follow. */
            at += 1 + __builtin_ctz(~lanes_mask16((bytes16)(*(const bytes16 *)(at + 1) == ' ')));
        else if (*at == ' ' || *at == '\t' || *at == '\r')
            at++;
        else
            break;
    }
    return at;
}

#endif
