/* What the files of this folder share. Each kind of format is one table of functions over these structures.
 */
#ifndef FORMAT_STATE_H
#define FORMAT_STATE_H

#include "format/format.h"
#include "format/head.h"
#include "format/paths.h"

#define UTF8_BOM "\xEF\xBB\xBF"
enum {
    BOM_BYTES = 3,
    NESTING_LIMIT = 1000,
    /* A window of input and its index stay in the nearest caches, and an offset into it fits 16 bits. */
    WINDOW_BYTES = 32 * 1024,
    WINDOW_RECORDS = 512,
};

/* The arguments of scanner_next. */
typedef struct scan_batch {
    row *rows;
    span *cells;
    size_t capacity, count;
    const uint8_t *start; /* Where the scanner stood when the batch began. */
} scan_batch;

typedef struct reading_methods {
    /* Checks the fields, and works out what depends on the options alone. */
    status (*prepare)(format *self, error *err);
    /* Reads the head of input->source, which it may replace. `is_new` is false for a reopened input. */
    status (*open)(format *self, const char *path, bool is_new, format_input *input, error *err);
    /* Adds rows from the cursor on, or at least moves the cursor. */
    status (*scan)(scanner *self, scan_batch *batch, error *err);
} reading_methods;

/* The bits of a kind's `uses`. */
typedef enum option_use {
    USES_LINE_OPTIONS = 1 << 0, /* -t, --no-header, --keep-header and --keep-comments. */
    USES_HEADER = 1 << 1,
    USES_ZERO = 1 << 2,
    USES_RECORD_SIZE = 1 << 3,
    USES_RECORD_PATH = 1 << 4,
    USES_SQL = 1 << 5,
    USES_ENCODING = 1 << 6,
} option_use;

typedef struct table_dialect {
    uint8_t delimiter, terminator;
    bool quotes; /* Whether quotes can hide delimiters and line ends. */
} table_dialect;

typedef struct table_key {
    size_t column, cell;
} table_key;

struct format {
    /* Constant once the format is settled. */
    format_options options;
    const reading_methods *methods;
    bool settled;
    table_dialect dialect;
    size_t cell_count;
    size_t column_count;
    bool any_width;  /* No header or record showed how many columns there are. */
    table_key *keys; /* One for each cell, by column. */
    buffer header;   /* Without its line end; empty if there is none. */
    buffer names_text, names;
    uint64_t header_line;
    char line_end[3];
    char encoding[64];
    bool has_bom;
    bool is_narrow; /* XML in an encoding that may lack some characters. */
    path_tree paths;
    const char *const *added_names; /* Those that each record of a document is checked for. */
    size_t added_count;

    /* Only the opening thread touches these. */
    size_t opened_count;
    kept_lines above, below; /* The header, that is. */
};

/* A JSON member's name as a line spelt it, up to its value, and the path that it led along. */
typedef struct json_member {
    uint8_t text[32];
    uint32_t bytes, parent, child;
} json_member;

enum { JSON_MEMBERS = 128 };

struct scanner {
    const format *owner;
    const uint8_t *start, *cursor, *end;
    uint64_t lines;
    /* An unescaped cell is never longer than its spelling, so it goes here at its offset in the batch. */
    buffer shadow;
    bool *seen;

    /* The index of one window. */
    const uint8_t *window;
    size_t window_bytes; /* Of JSON. */
    size_t end_count, next_end;
    bool stalled; /* The record after the indexed ones is odd. */
    bool has_escapes, has_quoted_lines;
    uint32_t ends[WINDOW_RECORDS + 80];
    uint64_t bitmap[WINDOW_BYTES / 64 + 8];
    json_member members[JSON_MEMBERS];
};

static inline bool format_is_table(const format *self)
{
    format_kind kind = self->options.kind;
    return kind == FORMAT_CSV || kind == FORMAT_TSV || kind == FORMAT_SQLITE;
}

static inline bool span_starts_with(span text, const char *prefix)
{
    size_t bytes = strlen(prefix);
    return text.bytes >= bytes && (bytes == 0 || memcmp(text.data, prefix, bytes) == 0);
}

static inline span span_between(const uint8_t *start, const uint8_t *end)
{
    return (span){start, (size_t)(end - start)};
}

/* The first such byte, or `end`. */
static inline const uint8_t *find_byte(const uint8_t *start, const uint8_t *end, uint8_t byte)
{
    const uint8_t *found = start < end ? memchr(start, byte, (size_t)(end - start)) : nullptr;
    return found ? found : end;
}

/* The lowest set bit, or 63 if there is none. */
ALWAYS_INLINE unsigned lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits | (uint64_t)1 << 63);
}

ALWAYS_INLINE unsigned count_bits(uint64_t bits)
{
    return (unsigned)__builtin_popcountll(bits);
}

/* Ones for the first `count` of 64 bits, however large it is. */
ALWAYS_INLINE uint64_t first_bits(size_t count)
{
    return (((uint64_t)1 << (count & 63)) - 1) | -(uint64_t)(count >= 64);
}

/* Opens `path` unless the input was given. */
status format_open_source(const format *self, const char *path, format_input *input, error *err);
/* The `prepare` of documents, whose keys are paths. */
status format_prepare_paths(format *self, error *err);
void format_settle(format *self, const format_input *input, bool has_bom);
status format_refuse_field(const format *self, const key_field *field, const char *cure, error *err);
/* Refuses a record of a document that has an added name already, or no place for one. */
status format_check_room(const format *self, span record, error *err);

/* `text` has SLACK_BYTES behind it. */
size_t count_byte(vector_path path, span text, uint8_t byte);
/* Fills rows with the lines at the cursor, up to one that is too long, without moving the cursor. */
status scanner_find_lines(scanner *self, row *rows, size_t capacity, size_t *count, error *err);
/* Makes the shadow cover the batch up to `end`. Only an empty batch may move it; else `fits` is false. */
status scanner_fit_shadow(scanner *self, const scan_batch *batch, const uint8_t *end, bool *fits, error *err);
/* Puts the record at fault in its row, and words that it is too long. */
status scanner_refuse_long(const scanner *self, row *at_fault, span record, error *err);

#endif
