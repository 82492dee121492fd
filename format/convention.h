/* The text formats of genomics: tab-separated tables under header lines of their own, whose columns have
 * names that the file need not give. */
#ifndef FORMAT_CONVENTION_H
#define FORMAT_CONVENTION_H

#include "base/buffer.h"

typedef struct convention {
    const char *name;
    const char *const *extensions; /* These lists end with a null. */
    const char *const *prefixes;   /* Of header lines. */
    const char *const *synonyms;   /* Pairs of names for one column. */
    const char *columns;           /* Separated by spaces. */
    const char *columns_mark;      /* Starts a header line that lists them in that way; or null. */
    const char *footer_mark;       /* Starts the line from which the rest is no records; or null. */
    bool has_comments;             /* A line that starts with '#' may stand among the records. */
    bool is_ragged;                /* Records may have any number of further fields. */
} convention;

/* By its name or one of its extensions, in any case; or null. */
const convention *convention_named(span name);
/* The other name of a column, or null. */
const char *convention_synonym(const convention *self, span name);
/* Whether a line starts as a header line does. */
bool convention_heads(const convention *self, span line);
bool convention_starts_footer(const convention *self, span line);
/* For such a line among the records: a comment is let through, and any other is a bad record. */
status convention_check_inner_line(const convention *self, span line, error *err);

#endif
