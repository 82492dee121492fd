#include "key/listed.h"

#include "base/scoped.h"
#include "base/show.h"
#include "base/system.h"
#include "key/digest.h"
#include "key/text.h"

#include <errno.h>
#include <fcntl.h>

constexpr size_t READ_BYTES = 64 * KIB;

static status check_room(const key_list *list, const key_spec *spec, size_t bytes, error *err)
{
    if (!spec->list_path || !list->limit_bytes || key_list_bytes(list) + bytes <= list->limit_bytes)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_INPUT,
                     "the list %s takes more than the %s that lists may have, an eighth of the memory limit; "
                     "raise -S, or shorten the list",
                     show_value(span_of_text(spec->list_path)).text, show_size(list->limit_bytes).text);
}

/* A field in double quotes, or what comes before a tab, comma or semicolon. */
static void append_first_field(span line, buffer *items)
{
    text_reader in = reader_of(line);
    size_t before = items->bytes;
    if (reader_take(&in, '"')) {
        while (reader_peek(&in) && (!reader_take(&in, '"') || reader_peek(&in) == '"'))
            buffer_append_byte(items, *in.at++);
    } else {
        bool has_tab = memchr(line.data, '\t', line.bytes);
        while (!strchr(has_tab ? "\t" : ",;", reader_peek(&in)))
            in.at++;
        span field = ascii_trim(reader_since(&in, line.data));
        buffer_append(items, field.data, field.bytes);
    }
    if (items->bytes > before)
        buffer_append_byte(items, 0);
}

/* Takes the lines that end within the last `fresh_bytes`, and leaves the unfinished one. */
static void take_lines(buffer *text, size_t fresh_bytes, bool *is_first, buffer *items)
{
    size_t start = 0;
    for (size_t at = text->bytes - fresh_bytes; at < text->bytes; at++) {
        if (text->data[at] != '\n' && text->data[at] != '\r')
            continue;
        text_reader line = {text->data + start, text->data + at};
        if (*is_first)
            reader_take_text(&line, "\xEF\xBB\xBF");
        append_first_field(reader_rest(&line), items);
        *is_first = false;
        start = at + 1;
    }
    text->bytes -= start;
    if (start)
        memmove(text->data, text->data + start, text->bytes);
}

status listed_read_file(const key_list *list, key_spec *spec, error *err)
{
    const char *path = spec->list_path;
    SCOPED_FD fd = system_open(path, O_RDONLY, 0, nullptr);
    if (fd < 0)
        return error_system(err, errno, "cannot open %s", path);
    SCOPED_BUFFER text = {};
    for (bool is_first = true, has_ended = false; !has_ended;) {
        uint8_t *room = buffer_reserve(&text, READ_BYTES);
        if (!room)
            return error_no_memory(err);
        size_t got = 0;
        TRY(system_read_some(fd, path, room, READ_BYTES, &got, nullptr, err));
        if (memchr(room, 0, got))
            return error_set(err, STATUS_USAGE, "the list %s holds zero bytes; save it as UTF-8 text",
                             show_value(span_of_text(path)).text);
        has_ended = !got;
        if (has_ended)
            room[got++] = '\n';
        text.bytes += got;
        take_lines(&text, got, &is_first, &spec->items);
        TRY(buffer_status(&spec->items, err));
        TRY(check_room(list, spec, spec->items.bytes + 2 * text.bytes, err));
    }
    if (!spec->items.bytes)
        return error_set(err, STATUS_USAGE, "the list %s is empty", show_value(span_of_text(path)).text);
    return STATUS_OK;
}

static size_t encoded_bytes(const key_spec *spec, span item)
{
    key_sink counter = {};
    text_put_as(&counter, item, spec->nocase, false);
    return counter.bytes;
}

/* An item that comes twice keeps its first place. */
static status index_item(key_spec *spec, span item, span rank, buffer *encoded, error *err)
{
    size_t bytes = encoded_bytes(spec, item);
    if (bytes > MEMO_LONGEST_BYTES)
        return error_set(err, STATUS_USAGE, "the list item %s is longer than 64 KiB", show_value(item).text);
    key_sink sink = {buffer_reserve(encoded, bytes), 0, bytes};
    if (!sink.data)
        return error_no_memory(err);
    text_put_as(&sink, item, spec->nocase, false);
    span text = {sink.data, sink.bytes};
    bool is_indexed =
        memo_find(&spec->places, 0, text).bytes || memo_add(&spec->places, 0, text, rank) == MEMO_ADDED;
    return is_indexed ? STATUS_OK : error_no_memory(err);
}

static span item_at(const key_spec *spec, size_t offset)
{
    return span_of_text((const char *)spec->items.data + offset);
}

status listed_index(const key_list *list, key_spec *spec, error *err)
{
    size_t count = 0, text_bytes = 0;
    for (size_t at = 0; at < spec->items.bytes; at += item_at(spec, at).bytes + 1, count++)
        text_bytes += encoded_bytes(spec, item_at(spec, at));
    size_t width = rank_width(count), content_bytes = text_bytes + count * width;
    TRY(check_room(list, spec, spec->items.bytes + memo_bytes_for(count, content_bytes), err));
    if (!memo_reserve(&spec->places, count, content_bytes))
        return error_no_memory(err);

    SCOPED_BUFFER encoded = {};
    for (size_t at = 0, rank = 0; rank < count; at += item_at(spec, at).bytes + 1, rank++) {
        uint8_t word[sizeof(uint64_t)];
        sink_rank(&(key_sink){word, 0, sizeof word}, rank, width);
        TRY(index_item(spec, item_at(spec, at), (span){word, width}, &encoded, err));
    }
    spec->items_digest = digest_span(buffer_span(&spec->items), 0);
    buffer_free(&spec->items);
    return STATUS_OK;
}
