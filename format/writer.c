#include "format/writer.h"

#include "format/state.h"

struct format_writer {
    const format *records;
    const char *const *added_names;
    size_t added_count;
};

status format_writer_create(const format *records, format_kind kind, const char *const *added_names,
                            size_t added_count, format_writer **created, error *err)
{
    *created = nullptr;
    if (kind != records->options.kind->written_as)
        return error_set(err, STATUS_USAGE, "%s cannot be written as %s", records->options.kind->title,
                         kind->title);
    *created = malloc(sizeof **created);
    if (!*created)
        return error_no_memory(err);
    **created = (format_writer){records, added_names, added_count};
    return STATUS_OK;
}

void format_writer_destroy(format_writer *self)
{
    free(self);
}

void format_writer_head(const format_writer *self, buffer *head)
{
    format_write_head(self->records, self->added_names, self->added_count, head);
}

span format_writer_separator(const format_writer *)
{
    return span_of_text("");
}

void format_writer_trailer(const format_writer *, buffer *)
{
}

status format_writer_encode(const format_writer *self, const added_column *columns, size_t count,
                            buffer *encoded, error *err)
{
    format_encode_added(self->records, columns, count, encoded);
    return buffer_status(encoded, err);
}

size_t format_writer_extra_bytes(const format_writer *self)
{
    return format_splice_extra_bytes(self->records);
}

uint8_t *format_writer_splice(const format_writer *self, span record, span encoded, uint8_t *to)
{
    return format_splice(self->records, record, encoded, to);
}

size_t format_writer_splice_rows(const format_writer *self, const row *rows, size_t count, span encoded,
                                 splice_room *room)
{
    return format_splice_rows(self->records, rows, count, encoded, room);
}
