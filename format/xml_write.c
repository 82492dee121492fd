/* Added attributes in XML. Each record has names of its own, so they are checked as it is scanned. */
#include "base/show.h"
#include "format/xml.h"

static bool is_xml_name(const format *, const char *name)
{
    for (const char *at = name; *at; at++) {
        bool may_start = (uint8_t)*at >= 0x80 || *at == '_' || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z');
        if (!may_start && (at == name || !strchr("0123456789-.:", *at)))
            return false;
    }
    return *name != '\0';
}

/* Unless the document is in UTF-8, all but ASCII is written as references, which any encoding can hold. */
static void append_xml_value(const format *self, span value, buffer *to)
{
    for (size_t i = 0; i < value.bytes; i++) {
        unsigned code = value.data[i];
        if (code >= 0xC0 && self->is_narrow) {
            code &= code >= 0xF0 ? 0x07 : code >= 0xE0 ? 0x0F : 0x1F;
            while (i + 1 < value.bytes && (value.data[i + 1] & 0xC0) == 0x80)
                code = code << 6 | (value.data[++i] & 0x3F);
            buffer_printf(to, "&#%u;", code);
        } else if (code == '\t' || code == '\n' || code == '\r') {
            buffer_printf(to, "&#%u;", code);
        } else if (code == '&' || code == '<' || code == '>' || code == '"') {
            buffer_append_text(to, code == '&'   ? "&amp;"
                                   : code == '<' ? "&lt;"
                                   : code == '>' ? "&gt;"
                                                 : "&quot;");
        } else {
            buffer_append_byte(to, (uint8_t)code);
        }
    }
}

static status encode_xml(const format *self, const added_column *column, buffer *encoded, error *err)
{
    for (size_t i = 0; i < column->value.bytes; i++) {
        uint8_t byte = column->value.data[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r')
            return error_set(err, STATUS_BAD_INPUT,
                             "the label %s has a control character, which XML cannot hold",
                             show_value(column->value).text);
    }
    buffer_printf(encoded, " %s=\"", column->name);
    append_xml_value(self, column->value, encoded);
    buffer_append_byte(encoded, '"');
    return STATUS_OK;
}

/* The record's own tag, which comments may precede, up to the end of its attributes; empty if it has none. */
static span start_tag(span record)
{
    const uint8_t *at = record.data, *end = at + record.bytes;
    while ((at = find_byte(at, end, '<')) < end && span_starts_with(span_between(at, end), "<!--")) {
        at = memmem(at + 4, (size_t)(end - at) - 4, "-->", 3);
        if (!at)
            return (span){end, 0};
    }
    for (const uint8_t *start = at; at < end; at++) {
        if (*at == '/' || *at == '>')
            return span_between(start, at);
        if (*at == '"' || *at == '\'')
            at = find_byte(at + 1, end, *at);
        if (at == end)
            break;
    }
    return (span){end, 0};
}

static uint8_t *splice_xml(const format *, span record, span encoded, uint8_t *to)
{
    span tag = start_tag(record);
    return tag.bytes ? put_spliced(to, record, tag.data + tag.bytes, encoded) : put(to, record);
}

/* An empty element with the name of the record, and its indent. */
static span enclose_xml(const format *, span like, buffer *encoded)
{
    span tag = start_tag(like);
    const uint8_t *start = tag.data, *end = tag.data;
    while (start > like.data && start[-1] <= ' ')
        start--;
    while (end < tag.data + tag.bytes && *end > ' ')
        end++;
    span lead = span_between(start, end);
    if (!buffer_reserve(encoded, lead.bytes))
        return (span){};
    memmove(encoded->data + lead.bytes, encoded->data, encoded->bytes);
    memcpy(encoded->data, lead.data, lead.bytes);
    encoded->bytes += lead.bytes;
    buffer_append_text(encoded, "/>");
    return buffer_span(encoded);
}

const writing_methods XML_WRITING = {
    .can_name = is_xml_name, .encode = encode_xml, .splice = splice_xml, .enclose = enclose_xml};

static bool has_attribute(span tag, span name)
{
    for (const uint8_t *at = tag.data, *end = at + tag.bytes; at < end; at++) {
        if (*at == '"' || *at == '\'') {
            at = find_byte(at + 1, end, *at);
        } else if (*at <= ' ' && (size_t)(end - at) > name.bytes + 1 &&
                   span_equal((span){at + 1, name.bytes}, name)) {
            if (at[name.bytes + 1] == '=' || at[name.bytes + 1] <= ' ')
                return true;
        }
    }
    return false;
}

status xml_check_room(const format *self, span record, error *err)
{
    bool is_record = xml_frame_of(record.data).scope[SCOPE_BYTES - 1];
    for (size_t i = 0; is_record && i < self->added_count; i++) {
        span name = span_of_text(self->added_names[i]);
        if (has_attribute(start_tag(record), name))
            return error_set(err, STATUS_BAD_INPUT,
                             "the record already has an attribute %s; give the added one another name",
                             show_value(name).text);
    }
    return STATUS_OK;
}
