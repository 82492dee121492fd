/* What the files of this folder share. Each kind of format is one table of functions over these structures.
 */
#ifndef FORMAT_STATE_H
#define FORMAT_STATE_H

#include "base/lanes.h"
#include "format/footer.h"
#include "format/format.h"
#include "format/head.h"
#include "format/json_stencil.h"
#include "format/paths.h"

extern const struct format_traits KIND_CSV, KIND_TSV, KIND_LINES, KIND_FIXED, KIND_JSON, KIND_JSONL, KIND_XML,
    KIND_SQLITE, KIND_PARQUET, KIND_ARROW;

#define UTF8_BOM "\xEF\xBB\xBF"
constexpr size_t BOM_BYTES = 3;
constexpr size_t NESTING_LIMIT = 1000;
/* A scanner indexes a block one tile at a time. A tile and its index stay in the nearest caches, and an
 * offset into it fits 16 bits. */
constexpr size_t TILE_BYTES = 32 * KIB;
constexpr size_t TILE_RECORDS = 512;

/* The arguments of scanner_next. */
typedef struct scan_batch {
    row *rows;
    span *cells;
    size_t capacity, count;
    const uint8_t *start; /* Where the scanner stood when the batch began. */
} scan_batch;

typedef struct cutting_methods {
    /* Null if there is nothing to search for. */
    cut_probe (*probe)(const format *self, span stretch);
    size_t (*cut)(const format *self, cutter *position, const cut_probe *probe, span stretch);
    size_t (*cut_first)(const format *self, cutter *position, span stretch);
    /* What the cutter stands inside, such as "a quote", or null. Null if there is no such thing. */
    const char *(*left_open)(const cutter *position);
} cutting_methods;

typedef struct reading_methods {
    /* Checks the fields, and works out what depends on the options alone. */
    status (*prepare)(format *self, error *err);
    /* Opens the input unless it was given, and reads its head. `is_new` is false for a reopened input. */
    status (*open)(format *self, size_t index, const char *path, bool is_new, format_input *input,
                   error *err);
    const cutting_methods *cutting;
    /* Adds rows from the cursor on, or at least moves the cursor. */
    status (*scan)(scanner *self, scan_batch *batch, error *err);
    uint64_t (*lines_before)(scanner *self, const uint8_t *record);
    bool unescapes; /* Its scanners need a shadow. */

    /* The rest may be null. */
    void (*describe)(const format *self, buffer *text);
    void (*split)(const format *self, span record, buffer *fields);
    size_t (*parser_bytes)(const format *self);
    status (*check_reject)(const format *self, span record, error *err);
    /* Refuses a record that has an added name already, or no place for one. */
    status (*check_room)(const format *self, span record, error *err);
    void (*release)(format *self);
} reading_methods;

/* Each is given the input's format. Any may be null: then the output has no such part, or no such rule. */
typedef struct writing_methods {
    void (*head)(const format *records, const char *const *added_names, size_t added_count, buffer *head);
    span (*separator)(const format *records);
    void (*trailer)(const format *records, buffer *trailer);

    bool (*can_name)(const format *records, const char *name);
    /* Null, and `splice` too, if records have no place for added columns. */
    status (*encode)(const format *records, const added_column *column, buffer *encoded, error *err);
    uint8_t *(*splice)(const format *records, span record, span encoded, uint8_t *to);
    /* Makes a record of columns that were encoded, where they lie. `like` is one of those that it stands for.
     */
    span (*enclose)(const format *records, span like, buffer *encoded);
    /* What goes above such records. */
    void (*summary_head)(const format *records, const char *const *names, size_t count, buffer *head);
    /* A faster way than one call of `splice` for each row. */
    size_t (*splice_rows)(const format *records, const row *rows, size_t count, span encoded,
                          splice_room *room);
} writing_methods;

/* The bits of a kind's `uses`. */
typedef enum option_use {
    USES_LINE_OPTIONS = 1 << 0, /* -t, --no-header, and the lines to keep. */
    USES_HEADER = 1 << 1,
    USES_ZERO = 1 << 2,
    USES_RECORD_SIZE = 1 << 3,
    USES_RECORD_PATH = 1 << 4,
    USES_SQL = 1 << 5,
    USES_ENCODING = 1 << 6,
    USES_ESCAPE = 1 << 7,
} option_use;

/* What spaces at the start of a field of csv mean. */
typedef enum field_padding : uint8_t {
    /* They are text, unless the rest of the field is quoted in a way that has no bearing on where the record
     * ends. Then they are dropped with the quotes. */
    PADDING_NONE,
    PADDING_KEPT,    /* The same, but they stay in the value, as they do in those of unquoted fields. */
    PADDING_SKIPPED, /* They belong to no value, and a quote opens after them. */
} field_padding;

typedef struct table_dialect {
    uint8_t delimiter, terminator;
    bool quotes;    /* Whether quotes can hide delimiters and line ends. */
    uint8_t escape; /* 0 for none. */
    field_padding padding;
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
    int delimiter; /* As given, or else as found. */
    size_t cell_count;
    size_t column_count;
    bool any_width;        /* No header or record showed how many columns there are. */
    bool keeps_blank_rows; /* They are the nulls of its only column. */
    table_key *keys;       /* One for each cell, by column. */
    buffer name_choices;   /* A byte for each field. */
    buffer header;         /* Without its line end; empty if there is none. */
    buffer names_text, names;
    bool has_implied_names; /* No record names the columns, but a convention does. */
    uint64_t header_line;
    char line_end[3];
    char encoding[64];
    bool has_bom;
    bool is_narrow; /* XML in an encoding that may lack some characters. */
    path_tree paths;
    struct json_layout *layout; /* Of a JSON array. */
    struct columnar *columnar;
    const char *const *added_names; /* Those that each record of a document is checked for. */
    size_t added_count;

    footers footers;

    /* Only the opening thread touches these. */
    size_t opened_count;
    kept_lines above, below; /* The lines kept above the header, and below it. */
    const char
        *blank_path; /* An input of only blank rows that was passed over before the format was settled. */
};

/* A JSON member's name as a line spelt it, up to its value, and the path that it led along. */
typedef struct json_member {
    uint8_t text[32];
    uint32_t bytes, parent, child;
} json_member;

constexpr size_t JSON_MEMBERS = 128;

struct scanner {
    const format *owner;
    const uint8_t *start, *cursor, *end;
    uint64_t lines;
    const uint8_t *counted_to; /* The last answer of scanner_count_lines. */
    uint64_t counted_lines;
    /* An unescaped cell is never longer than its spelling, so it goes here at its offset in the batch. */
    buffer shadow;
    bool *seen;

    /* The index of one tile. */
    const uint8_t *tile;
    size_t tile_bytes; /* Of JSON. */
    size_t end_count, next_end;
    bool stalled; /* The record after the indexed ones needs the slow grammar. */
    bool has_escapes, has_quoted_lines;
    uint32_t ends[TILE_RECORDS + 80];
    uint64_t bitmap[TILE_BYTES / 64 + 8];
    json_member members[JSON_MEMBERS];
    json_stencil stencil;
    size_t rested_lines, resting_lines; /* Of JSON, that are parsed before the next stencil is cut. */
    size_t line_bytes;                  /* On average, in the last search. */
};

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

/* Whether 64 bytes seldom hold more line ends than that, where lines have this average length. */
ALWAYS_INLINE bool ends_suffice(size_t ends, size_t line_bytes)
{
    constexpr size_t WORD_AND_MARGIN_BYTES = 76;
    return ends * line_bytes >= WORD_AND_MARGIN_BYTES;
}

/* Copies `text`, and may touch SLACK_BYTES past it. Returns the end. */
ALWAYS_INLINE uint8_t *put(uint8_t *to, span text)
{
    lanes_copy(to, text.data, text.bytes);
    return to + text.bytes;
}

/* Copies the record with `encoded` at `place`. */
ALWAYS_INLINE uint8_t *put_spliced(uint8_t *to, span record, const uint8_t *place, span encoded)
{
    to = put(put(to, span_between(record.data, place)), encoded);
    return put(to, span_between(place, record.data + record.bytes));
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

/* Ends the encoded columns as the first input ends its lines, and returns them less their first byte. */
span format_end_line(const format *self, buffer *encoded);

/* Opens `path` unless the input was given. */
status format_open_source(const format *self, const char *path, format_input *input, error *err);
/* The `prepare` of documents, whose keys are paths. */
status format_prepare_paths(format *self, error *err);
/* Makes a format that is not yet settled one of the JSON kinds. */
status format_become(format *self, format_kind kind, error *err);
void format_settle(format *self, const format_input *input, bool has_bom);
status format_refuse_field(const format *self, const key_field *field, const char *cure, error *err);
/* Appends the delimiter, if there is one, for --explain. */
void format_describe_delimiter(const format *self, buffer *text);

/* Records that end at every terminator. */
extern const cutting_methods LINE_CUTTING;
/* Behind the last such byte from `start` to `end`, or 0. */
static inline size_t behind_last(const uint8_t *data, size_t start, size_t end, uint8_t byte)
{
    const uint8_t *found = start < end ? memrchr(data + start, byte, end - start) : nullptr;
    return found ? (size_t)(found - data) + 1 : 0;
}

/* The `lines_before` of records that end in line ends. */
uint64_t scanner_count_lines(scanner *self, const uint8_t *record);
/* `text` has SLACK_BYTES behind it. */
size_t count_byte(vector_path path, span text, uint8_t byte);
/* Fills rows with the lines at the cursor, up to one that is too long, and returns how many. The cursor
 * stays.
 */
size_t scanner_find_lines(scanner *self, row *rows, size_t capacity);
/* Makes the shadow cover the batch up to `end`. Only an empty batch may move it; else `fits` is false. */
status scanner_fit_shadow(scanner *self, const scan_batch *batch, const uint8_t *end, bool *fits, error *err);
/* Puts the record at fault in its row, and words that it is too long. */
status scanner_refuse_long(const scanner *self, row *at_fault, span record, error *err);

#endif
