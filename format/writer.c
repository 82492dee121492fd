/* Writing by the methods of the output's kind. */
#include "format/writer.h"

#include "base/order.h"
#include "base/show.h"
#include "format/state.h"

struct format_writer {
    const format *records;
    const writing_methods *methods;
    const char *const *added_names;
    size_t added_count;
    bool is_summary;
};

static bool has_column(const format *self, const char *name)
{
    for (size_t i = 0; i < BUFFER_COUNT(&self->names, span); i++) {
        if (span_equal(format_column_name(self, i), span_of_text(name)))
            return true;
    }
    return false;
}

static status check_names(const format *self, const char *const *names, size_t count, bool are_added,
                          error *err)
{
    format_kind kind = self->options.kind->written_as;
    for (size_t i = 0; i < count; i++) {
        shown name = show_value(span_of_text(names[i]));
        bool taken = are_added && has_column(self, names[i]);
        for (size_t j = 0; j < i; j++)
            taken |= strcmp(names[i], names[j]) == 0;
        if (taken)
            return error_set(err, STATUS_USAGE, "there is already a column %s; give the %s", name.text,
                             are_added ? "added one another name" : "other one a name of its own with as");
        if (kind->writing->can_name && !kind->writing->can_name(self, names[i]))
            return error_set(err, STATUS_USAGE, "%s cannot be a name in %s; give the %s", name.text,
                             kind->name,
                             are_added ? "added column a plain one" : "column a plain one with as");
    }
    return STATUS_OK;
}

status format_expect_added(format *self, const char *const *names, size_t count, error *err)
{
    format_kind kind = self->options.kind->written_as;
    if (count && !kind->writing->encode)
        return error_set(err, STATUS_USAGE,
                         "%s have no room for the column that 'as', --count or --rank adds", kind->title);
    TRY(check_names(self, names, count, true, err));
    self->added_names = names;
    self->added_count = self->methods->check_room ? count : 0;
    return STATUS_OK;
}

status format_check_summary(const format *self, const char *const *names, size_t count, error *err)
{
    format_kind kind = self->options.kind->written_as;
    if (!kind->writing->enclose)
        return error_set(err, STATUS_USAGE, "%s have no room for the columns of --aggregate", kind->title);
    bool writes_names = self->paths.nodes.bytes || (self->names.bytes && !self->has_implied_names);
    return writes_names ? check_names(self, names, count, false, err) : STATUS_OK;
}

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
    **created = (format_writer){records, kind->writing, added_names, added_count, false};
    return STATUS_OK;
}

status format_writer_create_summary(const format *records, const char *const *names, size_t count,
                                    format_writer **created, error *err)
{
    TRY(format_writer_create(records, records->options.kind->written_as, names, count, created, err));
    (*created)->is_summary = true;
    return STATUS_OK;
}

void format_writer_destroy(format_writer *self)
{
    free(self);
}

void format_writer_head(const format_writer *self, buffer *head)
{
    if (self->records->has_bom)
        buffer_append_text(head, UTF8_BOM);
    typeof(self->methods->head) write = self->is_summary ? self->methods->summary_head : self->methods->head;
    if (write)
        write(self->records, self->added_names, self->added_count, head);
}

span format_writer_separator(const format_writer *self)
{
    return self->methods->separator ? self->methods->separator(self->records) : span_of_text("");
}

void format_writer_trailer(const format_writer *self, bool is_last_file, buffer *trailer)
{
    if (is_last_file && !self->is_summary)
        footers_write(&self->records->footers, trailer);
    if (self->methods->trailer)
        self->methods->trailer(self->records, trailer);
}

status format_writer_encode(const format_writer *self, const added_column *columns, size_t count,
                            buffer *encoded, error *err)
{
    for (size_t i = 0; i < count; i++)
        TRY(self->methods->encode(self->records, &columns[i], encoded, err));
    return buffer_status(encoded, err);
}

span format_end_line(const format *self, buffer *encoded)
{
    uint8_t *to = buffer_reserve(encoded, sizeof self->line_end);
    if (!to)
        return (span){};
    to[0] = self->line_end[0] ? (uint8_t)self->line_end[0] : self->dialect.terminator;
    to[1] = (uint8_t)self->line_end[1];
    encoded->bytes += to[1] ? 2 : 1;
    return (span){encoded->data + 1, encoded->bytes - 1};
}

span format_writer_enclose(const format_writer *self, span like, buffer *encoded)
{
    return self->methods->enclose(self->records, like, encoded);
}

size_t format_writer_extra_bytes(const format_writer *self)
{
    return self->records->column_count + 2;
}

uint8_t *format_writer_splice(const format_writer *self, span record, span encoded, uint8_t *to)
{
    return encoded.bytes ? self->methods->splice(self->records, record, encoded, to) : put(to, record);
}

size_t format_writer_splice_rows(const format_writer *self, const row *rows, size_t count, span encoded,
                                 splice_room *room)
{
    if (encoded.bytes && self->methods->splice_rows)
        return self->methods->splice_rows(self->records, rows, count, encoded, room);
    size_t done = 0;
    for (; done < count && room->at < room->full && rows[done].record_bytes <= room->most_record_bytes;
         done++) {
        row_prefetch_record(rows, done, count);
        room->at = format_writer_splice(self, row_record(&rows[done]), encoded, room->at);
    }
    return done;
}
