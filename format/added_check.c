/* Whether records can take the added columns. A table's header answers for all of its records. A document's
 * records each have names of their own, so they are checked as they are scanned, when they are known to be
 * well formed; most are passed by one search for the name. */
#include "base/show.h"
#include "format/json.h"
#include "format/xml.h"

#include <stdlib.h>

static bool is_xml_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        bool may_start = (uint8_t)*at >= 0x80 || *at == '_' || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z');
        if (!may_start && (at == name || !strchr("0123456789-.:", *at)))
            return false;
    }
    return *name != '\0';
}

static bool has_column(const format *self, const char *name)
{
    for (size_t i = 0; i < BUFFER_COUNT(&self->names, span); i++) {
        if (span_equal(format_column_name(self, i), span_of_text(name)))
            return true;
    }
    return false;
}

status format_expect_added(format *self, const char *const *names, size_t count, error *err)
{
    format_kind kind = self->options.kind;
    if (count && kind == FORMAT_FIXED)
        return error_set(err, STATUS_USAGE,
                         "fixed records have no room for the column that 'as' or --count adds");
    for (size_t i = 0; i < count; i++) {
        shown name = show_value(span_of_text(names[i]));
        bool taken = has_column(self, names[i]);
        for (size_t j = 0; j < i; j++)
            taken |= strcmp(names[i], names[j]) == 0;
        if (taken)
            return error_set(err, STATUS_USAGE,
                             "there is already a column %s; give the added one another name", name.text);
        if ((kind == FORMAT_XML && !is_xml_name(names[i])) ||
            (kind == FORMAT_TSV && strpbrk(names[i], "\t\r\n")))
            return error_set(err, STATUS_USAGE,
                             "%s cannot be a name in %s; give the added column a plain one", name.text,
                             format_kind_name(kind));
    }
    self->added_names = names;
    self->added_count = kind == FORMAT_JSONL || kind == FORMAT_XML ? count : 0;
    return STATUS_OK;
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
    uint8_t *room = malloc(spelling.bytes);
    if (!room)
        return error_no_memory(err);
    *is_same = span_equal(json_unescape(spelling, room), name);
    free(room);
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
        if (depth == 1 && *json_skip_space(at + 1) == ':')
            TRY(is_spelt(span_between(start, at), name, found, err));
    }
    return STATUS_OK;
}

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

status format_check_room(const format *self, span record, error *err)
{
    bool is_xml = self->options.kind == FORMAT_XML;
    if (is_xml && !xml_frame_of(record.data).scope[SCOPE_BYTES - 1])
        return STATUS_OK;
    uint8_t first = *json_skip_space(record.data);
    if (!is_xml && first != '{' && first != '[')
        return error_set(
            err, STATUS_BAD_INPUT,
            "%s is not an object, so it has no place for an added member; remove the line, or add none",
            show_value(line_body(record, '\n')).text);
    for (size_t i = 0; i < self->added_count; i++) {
        span name = span_of_text(self->added_names[i]);
        bool taken = is_xml && has_attribute(xml_start_tag(record), name);
        if (!is_xml)
            TRY(find_member(record, name, &taken, err));
        if (taken)
            return error_set(err, STATUS_BAD_INPUT,
                             "the record already has %s %s; give the added one another name",
                             is_xml ? "an attribute" : "a member", show_value(name).text);
    }
    return STATUS_OK;
}
