/* Added members in JSON. Each record has names of its own, so they are checked as it is scanned, when it is
 * known to be well formed; most records are passed by one search for the name. */
#include "base/show.h"
#include "format/json.h"

void json_append_string(span value, buffer *to)
{
    static const char HEX[] = "0123456789abcdef";
    constexpr size_t ESCAPE_BYTES = 6;
    size_t escapes = 0;
    for (size_t i = 0; i < value.bytes; i++)
        escapes += value.data[i] < ' ' || value.data[i] == '"' || value.data[i] == '\\';
    uint8_t *at = buffer_reserve(to, value.bytes + escapes * ESCAPE_BYTES + 2);
    if (!at)
        return;
    *at++ = '"';
    for (size_t i = 0; i < value.bytes; i++) {
        uint8_t byte = value.data[i];
        if (byte == '"' || byte == '\\')
            *at++ = '\\';
        if (byte < ' ') {
            at = mempcpy(at, "\\u00", strlen("\\u00"));
            *at++ = (uint8_t)HEX[byte >> 4];
            byte = (uint8_t)HEX[byte & 0xF];
        }
        *at++ = byte;
    }
    *at++ = '"';
    to->bytes = (size_t)(at - to->data);
}

status json_encode_member(const format *, const added_column *column, buffer *encoded, error *)
{
    buffer_append_byte(encoded, ',');
    json_append_string(span_of_text(column->name), encoded);
    buffer_append_byte(encoded, ':');
    if (!column->is_number)
        json_append_string(column->value, encoded);
    else if (column->value.bytes)
        buffer_append(encoded, column->value.data, column->value.bytes);
    else
        buffer_append_text(encoded, "null");
    return STATUS_OK;
}

span json_enclose_members(const format *self, span, buffer *encoded)
{
    buffer_append_byte(encoded, '}');
    if (self->options.kind->has_line_ends)
        format_end_line(self, encoded);
    if (!encoded->failed)
        encoded->data[0] = '{';
    return buffer_span(encoded);
}

static const uint8_t *before_space(const uint8_t *start, const uint8_t *at)
{
    while (at > start && at[-1] <= ' ')
        at--;
    return at;
}

/* An array takes the members as one more element. A lone value has no place for them. */
uint8_t *json_splice_members(const format *, span record, span encoded, uint8_t *to)
{
    const uint8_t *end = record.data + record.bytes, *last = before_space(record.data, end) - 1;
    if (*last != '}' && *last != ']')
        return put(to, record);
    const uint8_t *place = before_space(record.data, last);
    to = put(to, span_between(record.data, place));
    if (place[-1] != '{' && place[-1] != '[')
        *to++ = ',';
    if (*last == ']')
        *to++ = '{';
    to = put(to, (span){encoded.data + 1, encoded.bytes - 1});
    if (*last == ']')
        *to++ = '}';
    return put(to, span_between(place, end));
}

static bool contains(span text, span part)
{
    return memmem(text.data, text.bytes, part.data, part.bytes) != nullptr;
}

static status is_spelt(span spelling, span name, bool *is_same, error *err)
{
    *is_same = span_equal(spelling, name);
    if (!spelling.bytes || !memchr(spelling.data, '\\', spelling.bytes))
        return STATUS_OK;
    SCOPED_HEAP uint8_t *room = malloc(spelling.bytes);
    if (!room)
        return error_no_memory(err);
    *is_same = span_equal(json_unescape(spelling, room), name);
    return STATUS_OK;
}

static status find_member(span record, span name, bool *found, error *err)
{
    if (!contains(record, name) && !memchr(record.data, '\\', record.bytes))
        return STATUS_OK;
    size_t depth = 0;
    for (const uint8_t *at = record.data, *end = at + record.bytes; at < end && !*found; at++) {
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        if (*at != '"')
            continue;
        const uint8_t *start = ++at;
        while (*at != '"')
            at += *at == '\\' ? 2 : 1;
        if (depth == 1 && *json_skip_space(at + 1, true) == ':')
            TRY(is_spelt(span_between(start, at), name, found, err));
    }
    return STATUS_OK;
}

status json_check_room(const format *self, span record, error *err)
{
    uint8_t first = *json_skip_space(record.data, true);
    if (first != '{' && first != '[')
        return error_set(
            err, STATUS_BAD_INPUT,
            "%s is not an object, so it has no place for an added member; remove it, or add none",
            show_value(line_body(record, '\n')).text);
    for (size_t i = 0; i < self->added_count; i++) {
        span name = span_of_text(self->added_names[i]);
        bool taken = false;
        TRY(find_member(record, name, &taken, err));
        if (taken)
            return error_set(err, STATUS_BAD_INPUT,
                             "the record already has a member %s; give the added one another name",
                             show_value(name).text);
    }
    return STATUS_OK;
}
