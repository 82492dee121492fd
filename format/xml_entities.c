#include "format/xml_entities.h"

#include "base/show.h"
#include "format/state.h"

#include <search.h>

/* A node of the tree, and what an allocator adds to it and to the entity. */
constexpr size_t NODE_BYTES = 64;

typedef struct entity {
    span name;
    span unchecked; /* Its value, until the references in that have been looked up. */
    uint8_t text[];
} entity;

static int compare_entities(const void *left, const void *right)
{
    span a = ((const entity *)left)->name, b = ((const entity *)right)->name;
    return a.bytes != b.bytes ? (a.bytes > b.bytes) - (a.bytes < b.bytes) : memcmp(a.data, b.data, a.bytes);
}

status xml_entities_declare(xml_entities *self, span name, span value, bool is_parameter, error *err)
{
    if (!value.data)
        return STATUS_OK;
    if (!memchr(value.data, '&', value.bytes))
        value.bytes = 0;
    /* Expat bounds how much entities may expand, but not how deep, and it recurses. */
    if (value.bytes && ++self->nested_count > NESTING_LIMIT)
        return error_set(err, STATUS_BAD_INPUT,
                         "more than the limit of 1,000 entities refer to other entities");
    if (is_parameter)
        return STATUS_OK;
    size_t bytes = sizeof(entity) + name.bytes + value.bytes;
    TRY(xml_heap_take(self->heap, bytes + NODE_BYTES, err));
    entity *made = malloc(bytes);
    if (!made)
        return error_no_memory(err);
    made->name = (span){memcpy(made->text, name.data, name.bytes), name.bytes};
    made->unchecked = (span){memcpy(made->text + name.bytes, value.data, value.bytes), value.bytes};
    entity *const *kept = (entity *const *)tsearch(made, &self->tree, compare_entities);
    if (!kept || *kept != made)
        free(made);
    return kept ? STATUS_OK : error_no_memory(err);
}

static bool is_predefined(span name)
{
    static const char *const NAMES[] = {"amp", "lt", "gt", "quot", "apos"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (span_equal(name, span_of_text(NAMES[i])))
            return true;
    }
    return !name.bytes || name.data[0] == '#';
}

span xml_entities_find_unread(xml_entities *self, span text)
{
    const uint8_t *end = text.data + text.bytes;
    for (const uint8_t *at = text.data; (at = find_byte(at, end, '&')) < end;) {
        span name = span_between(at + 1, find_byte(at, end, ';'));
        at = name.data + name.bytes;
        if (at == end || is_predefined(name))
            continue;
        entity *const *found = (entity *const *)tfind(&(entity){.name = name}, &self->tree, compare_entities);
        if (!found)
            return name;
        span value = (*found)->unchecked;
        (*found)->unchecked.bytes = 0;
        name = xml_entities_find_unread(self, value);
        if (name.bytes)
            return name;
    }
    return span_of_text("");
}

status xml_entities_refuse(span name, const char *what_it_may_hold, error *err)
{
    return error_set(
        err, STATUS_BAD_INPUT,
        "the entity %s may hold %s, but its value is in a DTD or a file that is not read; expand "
        "entities first, as xmllint --noent --loaddtd does",
        show_value(name).text, what_it_may_hold);
}

void xml_entities_free(xml_entities *self)
{
    tdestroy(self->tree, free);
}
