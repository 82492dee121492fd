/* Finding records and their fields. A format never compares.
 *
 *   format   what all inputs have in common; the first input's head settles it
 *   cutter   divides an input's bytes into blocks of whole records
 *   scanner  one thread's means of turning a block into rows and cells */
#ifndef FORMAT_FORMAT_H
#define FORMAT_FORMAT_H

#include "base/row.h"
#include "base/scoped.h"
#include "base/show.h"
#include "base/vector.h"
#include "format/kind.h"
#include "io/source.h"
#include "key/field.h"

typedef enum header_mode { HEADER_AUTO, HEADER_PRESENT, HEADER_ABSENT } header_mode;

constexpr int DELIMITER_UNSET = -1;
constexpr size_t MOST_COMMENT_PREFIXES = 16;

/* Strings and fields are borrowed for the life of the format. */
typedef struct format_options {
    format_kind kind;
    const struct convention *convention; /* Of BED, SAM and the like; else null. */
    bool is_guess;      /* Nothing has named the kind exactly, so the first input may turn out to be JSON. */
    bool ignores_names; /* With --format lines, no extension means a format. */
    const char *const *paths; /* Of all inputs. */
    size_t path_count;
    vector_path path;
    /* A row has one cell for each field. A table with none has one for each of its columns. */
    const key_field *fields;
    size_t field_count;
    bool needs_no_key; /* No fields then mean no cells, in any format. */
    int delimiter;
    uint8_t escape; /* 0 for none. */
    header_mode header;
    uint64_t header_line; /* From 1; 0 if not given. */
    uint64_t keep_header_lines, keep_footer_lines;
    const char *keep_comments[MOST_COMMENT_PREFIXES + 1]; /* Ends with a null. */
    /* Ranks, and a job that resumes, may not read an input to its end. */
    bool is_over_ranks, may_resume;
    bool zero_terminated;
    size_t fixed_bytes; /* The size of every record, or 0 if they vary. */
    const char *xml_record;
    const char *sql_table, *sql_query;
    const char *temp_directory; /* For what a database sorts itself; null for the default. */
    size_t record_limit_bytes;  /* Also bounds what stands above the first record. */
    source_options source;

    /* For columnar formats. */
    struct ArrowArrayStream *stream; /* A program's. It is released once it has ended. */
    bool has_given_source;
    bool writes_groups, writes_arrow; /* Some output is a Parquet or Arrow file; the latter. */
    uint64_t row_group_rows;          /* 0 if not given. */
    size_t threads;
    const glance *glances; /* One for each input, or null. */
} format_options;

/* Whether the size of the stored input tells how much there is to sort. */
static inline bool format_size_predicts_work(const format_options *options)
{
    return !options->sql_query;
}

/* Whether a header may name the columns, so that keys are for key_list_parse_for_header. */
bool format_names_columns(const format_options *options);

typedef struct format format;

/* Refuses fields and options that the format has no use for. */
status format_create(const format_options *options, format **created, error *err);
void format_destroy(format *self);
DEFINE_SCOPED(format)

/* An input, positioned at its first record. */
typedef struct format_input {
    source *source;        /* The caller's to destroy. */
    uint64_t lines_above;  /* Lines that stand before the first record. */
    uint64_t footer_bytes; /* A source of known size has been narrowed to leave these out. */
    char line_end[3];      /* What a last record that lacks one is given: line_end_bytes of it, maybe none. */
    size_t line_end_bytes;
    bool marks_end;      /* A last block is given `line_end` even if it has nothing else. */
    const glance *known; /* While it is opened. */
} format_input;

/* Opens input number `index` and reads its head. Inputs are first opened in order, by one thread at a time,
 * and may be opened again. The first that is not empty settles the format, and later ones must agree with it.
 * Scanners may run meanwhile. With `given`, which it takes over, that is read in place of `path`. */
status format_open(format *self, size_t index, const char *path, source *given, format_input *input,
                   error *err);
/* False while every input so far was empty. The calls below need a settled format. */
bool format_is_settled(const format *self);
/* That of its options, unless the first input has shown another. */
format_kind format_kind_of(const format *self);

/* The heap that its parser and the head can take, which the job sets aside. The format need not be settled.
 */
size_t format_reserved_bytes(const format *self);

size_t format_column_count(const format *self);             /* Of a table; else 0. */
span format_column_name(const format *self, size_t column); /* From 0; empty without a header. */
/* The name of a field's column; empty if it has none. */
span format_field_name(const format *self, size_t field);
/* Which of a field's names the header has, as key_field_name counts them. */
size_t format_name_choice(const format *self, size_t field);
int format_delimiter(const format *self);
const char *format_encoding(const format *self); /* The first input's source_encoding. */
/* For --explain, as "csv, delimiter ';', header on line 3, CRLF". */
void format_describe(const format *self, buffer *text);
/* The ways of reading that it chose by itself, and that checkpoints of format 1 lack: spaces before quotes
 * are passed over, and a convention's header lines stay on top. */
bool format_is_padded(const format *self);
bool format_is_headed(const format *self);

/* Added columns: labels and counts. */
typedef struct added_column {
    const char *name;
    span value;     /* Unescaped. */
    bool is_number; /* JSON leaves it unquoted. */
    bool has_slack; /* SLACK_BYTES follow the value, which may then be read faster. */
} added_column;

/* Refuses a format that cannot take columns, and a name that it cannot hold or already has. From then on
 * scanners refuse a document's record that cannot take them. `names` is borrowed, and no scanner may be
 * running. */
status format_expect_added(format *self, const char *const *names, size_t count, error *err);

/* The same for the names of a summary's columns. */
status format_check_summary(const format *self, const char *const *names, size_t count, error *err);

typedef struct splice_room {
    uint8_t *at;
    const uint8_t *full; /* One more record fits while `at` is before it. */
    size_t most_record_bytes;
} splice_room;

/* Cutting. Stretches of an input are read at any offsets; the cutter finds where the last whole record in
 * each one ends. The probe does the searching, in parallel, for every state that the stretch could start in.
 * The cut then picks the true one in constant time, in input order. No guess is made, so no work is redone.
 */

typedef struct cut_probe {
    size_t end[2]; /* Indexed by whether the stretch starts inside quotes. */
    uint8_t state[2];
    int64_t depth[2], end_depth[2]; /* How much deeper in brackets the stretch ends, and `end` lies. */
} cut_probe;

/* All zero at the start. */
typedef struct cutter {
    uint64_t state;
    int64_t depth;
    uint64_t records; /* Those that have ended. Only columnar formats count them. */
} cutter;

cut_probe format_probe(const format *self, span stretch);
/* The bytes of `stretch` up to the end of its last whole record, or 0 if none ends in it. */
size_t format_cut(const format *self, cutter *position, const cut_probe *probe, span stretch);
/* The bytes up to the end of the first record that ends in `stretch`, or 0. It walks them, and needs no
 * probe. */
size_t format_cut_first(const format *self, cutter *position, span stretch);
/* The same from any place in an input: the bytes up to a line end that either ends a record or is inside
 * quotes, or 0. */
size_t format_skip_to_line(const format *self, span stretch);
/* Words why no record ended within the limit, naming an open quote if that is the cause. */
status format_refuse_long_record(const format *self, const cutter *position, error *err);

/* Scanning. */

/* XML gives each row one more cell, of SCOPE_BYTES: a big-endian number that orders the row before any key
 * does, then 1 for a record, or 0 for the text around records, which has a number to itself and null cells.
 */
constexpr size_t SCOPE_BYTES = 9;
bool format_has_scopes(const format *self);
/* The cells of one row, the scope included. */
size_t format_cell_count(const format *self);

typedef struct scanner scanner;

status scanner_create(const format *owner, scanner **created, error *err);
void scanner_destroy(scanner *self);
DEFINE_SCOPED(scanner)
/* The heap that a scanner takes at most. A long record whose keys have escapes takes their length as well,
 * until the next call. */
constexpr size_t SCANNER_BYTES = 128 * KIB;

/* A block starts at a record and ends at one's end, or at the end of the input, where the line end has been
 * added if it was missing. It has SLACK_BYTES behind it, and stays unchanged while it is scanned. */
void scanner_start(scanner *self, span block);
/* Fills the `record` of up to `capacity` rows, and their cells, which are valid until the next call. `count`
 * is 0 at the block's end. On failure `count` rows are good and rows[count] holds the record at fault; the
 * message names the column, the value and the cure, and the caller adds file and line. After
 * STATUS_BAD_RECORD the next call goes on behind that record. For plain lines, `cells` may be null. */
status scanner_next(scanner *self, row *rows, span *cells, size_t capacity, size_t *count, error *err);
/* The lines (of fixed records: the records) in the block before one of its records, and, once it has been
 * scanned to its end, in all of it. The first counts on from its last answer if it can. */
uint64_t scanner_lines_before(scanner *self, const uint8_t *record);
uint64_t scanner_lines(const scanner *self);

/* Call this before a record is set aside for a fault in its keys, which `err` words. It makes that fault
 * STATUS_BAD_INPUT if the record seems to have swallowed good ones. */
status format_check_reject(const format *self, span record, error *err);

/* For documents, where a field that no record has is a mistake. `seen` has a flag for each field; a scanner
 * sets those that it has met, and the check words the error once every record is scanned. Tables always pass.
 */
void scanner_mark_seen(const scanner *self, bool *seen);
status format_check_seen(const format *self, const bool *seen, error *err);

/* A record as a message shows it. */
shown scanner_show(const scanner *self, span record);

/* For --preview: appends each field of a record, unquoted and followed by a NUL. Only tables have several. */
void format_split(const format *self, span record, buffer *fields);

#endif
