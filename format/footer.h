/* The lines that stay below the records: those of --keep-footer, or those from a convention's mark on.
 *
 * A plain file's footer is read when it is opened, and the file is then read by position as any other. A
 * stream is passed through a source that holds back what may yet turn out to be its footer. */
#ifndef FORMAT_FOOTER_H
#define FORMAT_FOOTER_H

#include "format/format.h"

typedef struct input_footer {
    buffer text;
    bool is_known;
} input_footer;

typedef struct footers {
    const format_options *options;
    const char *mark;
    input_footer *inputs; /* Null if no footer is kept. Each is written by whoever reads that input's end. */
    size_t input_count;
    atomic_size_t kept_bytes;
    bool has_streams;
} footers;

status footers_prepare(footers *self, const format_options *options, error *err);
void footers_free(footers *self);
/* Makes an input, which stands at its first record, end before its footer. It may replace the source. */
status footers_hold_back(footers *self, size_t index, const char *path, uint8_t terminator,
                         format_input *input, error *err);
/* Appends those of all inputs, in order. */
void footers_write(const footers *self, buffer *to);
size_t footers_reserved_bytes(const footers *self);

#endif
