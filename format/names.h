/* What options and the names of files say about formats. */
#ifndef FORMAT_NAMES_H
#define FORMAT_NAMES_H

#include "format/format.h"

typedef struct format_request {
    const char *name; /* Of --format, or null. */
    bool has_by, has_gnu_keys;
} format_request;

/* Sets the `kind` of options that are otherwise complete but for their fields, and what follows from it. */
status format_choose(format_request request, format_options *options, error *err);

/* Refuses an output that is named as a format other than the one written. Call it before any input is read,
 * with `settled` null, and again with the settled format, since a table's delimiter may decide. */
status format_check_output_name(const format_options *options, const format *settled, const char *path,
                                error *err);

/* What an output of that name holds, if the input is columnar. A neutral name keeps the input's kind. */
status format_choose_conversion(const format_options *options, const char *path, format_kind *kind,
                                error *err);

#endif
