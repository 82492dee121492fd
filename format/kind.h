/* A kind of format is one constant table: the traits that callers may ask about, and methods that only this
 * folder calls. No other folder compares kinds. */
#ifndef FORMAT_KIND_H
#define FORMAT_KIND_H

/* What records are ordered by when no key is given. */
typedef enum keyless_order {
    KEYLESS_REFUSED,      /* format_create asks for a key. */
    KEYLESS_GNU,          /* The whole line, or what GNU sort's options say. */
    KEYLESS_COLUMNS,      /* Every column, from left to right. */
    KEYLESS_WHOLE_RECORD, /* Its `fixed_bytes` bytes. */
    KEYLESS_AS_READ,      /* Records keep the order of the input. */
} keyless_order;

typedef const struct format_traits *format_kind;

struct format_traits {
    const char *name;       /* As --format takes it. */
    const char *title;      /* As a sentence spells it. */
    const char *place_word; /* What a message counts: "line" or "record". */
    format_kind written_as; /* The kind that its records are spelt in once they are read. */
    keyless_order keyless;
    bool has_line_ends;      /* Each record ends in one. */
    bool is_one_document;    /* It cannot be written in parts or windows, nor merged with another. */
    bool has_scopes;         /* See SCOPE_BYTES. */
    bool has_literals;       /* It tells text in quotes from other values. */
    bool is_columnar;        /* See columnar/columnar.h. */
    bool can_divide;         /* Ranks can each read a share of one input. */
    bool can_resume;         /* A checkpoint can tell that the input is unchanged, and go on in it. */
    bool can_reject;         /* A bad record can be set aside. */
    bool rejects_need_lines; /* Each one is then given an LF, since nothing else would part it from the next.
                              */
    bool can_rekey;          /* A scanner can read records again that were joined with nothing between. */
    char separator;          /* Or with this between them, if it is not 0. */
    bool reads_stored_bytes; /* Reading passes through the file, so its size measures progress. */

    unsigned uses; /* The options that apply to it. */
    const struct reading_methods *reading;
    const struct writing_methods *writing; /* Null if it is only read. */
};

/* The kind that --format calls `name`, in any case, or null. */
format_kind format_kind_named(const char *name);

static inline bool format_can_scan_again(format_kind kind)
{
    return kind->can_rekey || kind->separator;
}

/* Whether the output is of the inputs' kind, so that it may replace one of them. */
static inline bool format_is_written_as_read(format_kind kind)
{
    return kind->written_as == kind;
}

#endif
