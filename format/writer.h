/* The writing side of a format. An output is the head, the records with a separator between each two, and
 * the trailer. A writer does not change once it is made, so any thread may use it. */
#ifndef FORMAT_WRITER_H
#define FORMAT_WRITER_H

#include "base/scoped.h"
#include "format/format.h"

typedef struct format_writer format_writer;

/* `records` is settled, and `kind` is the output's: as a rule, the `written_as` of the input's kind. Both
 * `records` and `added_names` are borrowed, and format_expect_added has accepted the names. */
status format_writer_create(const format *records, format_kind kind, const char *const *added_names,
                            size_t added_count, format_writer **created, error *err);
/* For records that have only the columns that are named. format_check_summary has accepted the names. */
status format_writer_create_summary(const format *records, const char *const *names, size_t count,
                                    format_writer **created, error *err);
void format_writer_destroy(format_writer *self);
DEFINE_SCOPED(format_writer)

/* Once all inputs are open: appends what goes above the records, from the BOM to the header. */
void format_writer_head(const format_writer *self, buffer *head);
span format_writer_separator(const format_writer *self);
/* Once all input is read: appends what goes below the records. Only the last file has the footers. */
void format_writer_trailer(const format_writer *self, bool is_last_file, buffer *trailer);

/* Appends the columns, escaped, as the bytes to splice into each record of a group. A value that the format
 * cannot hold is refused. */
status format_writer_encode(const format_writer *self, const added_column *columns, size_t count,
                            buffer *encoded, error *err);
/* Makes a summary's record of the encoded columns, in their buffer. `like` is one that it stands for, if any.
 */
span format_writer_enclose(const format_writer *self, span like, buffer *encoded);
/* The most that a splice writes beyond the record and `encoded`. */
size_t format_writer_extra_bytes(const format_writer *self);
/* Writes the record with the encoded columns in their place, also when the record is short or an empty
 * object, and returns the end. It may touch SLACK_BYTES past all three. */
uint8_t *format_writer_splice(const format_writer *self, span record, span encoded, uint8_t *to);
/* The same, without separators, for as many rows as the room takes, which it returns. */
size_t format_writer_splice_rows(const format_writer *self, const row *rows, size_t count, span encoded,
                                 splice_room *room);

#endif
