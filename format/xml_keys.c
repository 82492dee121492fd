/* The first element that a path reaches gives the value, or failing that the first attribute. An element's
 * value is all the text inside it, so nested keys share one buffer. */
#include "format/xml_keys.h"

#include <stdlib.h>

constexpr size_t MOST_IDLE_BYTES = MIB;

status xml_keys_init(xml_keys *self, const format *owner, xml_heap *heap, error *err)
{
    self->heap = heap;
    self->owner = owner;
    for (size_t i = 0; i < owner->cell_count; i++)
        self->has_forced |= strchr(owner->options.fields[i].name, '@') != nullptr;
    self->values = calloc(owner->cell_count + 1, sizeof *self->values);
    return self->values ? STATUS_OK : error_no_memory(err);
}

void xml_keys_free(xml_keys *self)
{
    free(self->values);
    buffer_free(&self->attributes.data);
    buffer_free(&self->text.data);
    buffer_free(&self->name.data);
    buffer_free(&self->unread.data);
    buffer_free(&self->taken);
}

static status offer_attribute(xml_keys *self, uint32_t element, span name, const char *value, size_t number,
                              error *err)
{
    const path_tree *paths = &self->owner->paths;
    uint32_t cell = path_tree_node(paths, path_tree_follow(paths, element, name))->cell;
    if (cell == PATH_NO_CELL || self->values[cell].origin != XML_VALUE_NONE)
        return STATUS_OK;
    span text = span_of_text(value);
    self->values[cell] = (xml_value){XML_VALUE_ATTRIBUTE, self->attributes.data.bytes, text.bytes};
    buffer_append(&self->taken, &number, sizeof number);
    TRY(buffer_status(&self->taken, err));
    return xml_heap_append(self->heap, &self->attributes, text, err);
}

static status offer_attributes(xml_keys *self, uint32_t element, const char *const *attributes, error *err)
{
    for (size_t number = 0; *attributes; attributes += 2, number++) {
        span name = span_of_text(attributes[0]);
        TRY(offer_attribute(self, element, name, attributes[1], number, err));
        if (!self->has_forced)
            continue;
        self->name.data.bytes = 0;
        TRY(xml_heap_append(self->heap, &self->name, span_of_text("@"), err));
        TRY(xml_heap_append(self->heap, &self->name, name, err));
        TRY(offer_attribute(self, element, buffer_span(&self->name.data), attributes[1], number, err));
    }
    return STATUS_OK;
}

status xml_keys_enter(xml_keys *self, const char *name, const char *const *attributes, error *err)
{
    const path_tree *paths = &self->owner->paths;
    uint32_t node = self->depth ? self->open[self->depth].node : PATH_ROOT;
    if (!self->depth) {
        memset(self->values, 0, self->owner->cell_count * sizeof *self->values);
        self->attributes.data.bytes = self->text.data.bytes = self->unread.data.bytes = 0;
    } else if (node != PATH_NONE) {
        node = path_tree_follow(paths, node, span_of_text(name));
    }
    uint32_t cell = path_tree_node(paths, node)->cell;
    if (cell != PATH_NO_CELL && self->values[cell].origin != XML_VALUE_ELEMENT) {
        self->values[cell] = (xml_value){XML_VALUE_ELEMENT, self->text.data.bytes, 0};
        self->wanted_count++;
    } else {
        cell = PATH_NO_CELL;
    }
    self->open[++self->depth].node = node;
    self->open[self->depth].cell = cell;

    self->taken.bytes = 0;
    return *attributes && path_tree_node(paths, node)->first_edge
               ? offer_attributes(self, node, attributes, err)
               : STATUS_OK;
}

status xml_keys_check_tag(const xml_keys *self, span tag, xml_entities *entities, error *err)
{
    const size_t *taken = BUFFER_ITEMS(&self->taken, const size_t),
                 *taken_end = taken + BUFFER_COUNT(&self->taken, size_t);
    const uint8_t *end = tag.data + tag.bytes;
    size_t number = 0;
    for (const uint8_t *at = tag.data; at < end && taken < taken_end; at++) {
        if (*at != '"' && *at != '\'')
            continue;
        span value = span_between(at, find_byte(at + 1, end, *at));
        at += value.bytes;
        for (; taken < taken_end && *taken == number; taken++) {
            span name = xml_entities_find_unread(entities, value);
            if (name.bytes)
                return xml_entities_refuse(name, "part of a key", err);
        }
        number++;
    }
    return STATUS_OK;
}

status xml_keys_add_text(xml_keys *self, span text, error *err)
{
    if (self->text.data.bytes + text.bytes > self->owner->options.record_limit_bytes)
        return format_refuse_long_record(self->owner, &(cutter){}, err);
    return xml_heap_append(self->heap, &self->text, text, err);
}

status xml_keys_miss_entity(xml_keys *self, span name, error *err)
{
    if (self->wanted_count)
        return xml_entities_refuse(name, "part of a key", err);
    if (self->unread.data.bytes ||
        !path_tree_node(&self->owner->paths, self->open[self->depth].node)->first_edge)
        return STATUS_OK;
    return xml_heap_append(self->heap, &self->unread, name, err);
}

bool xml_keys_may_want(const xml_keys *self, const char *attribute)
{
    size_t bytes = strlen(attribute);
    for (size_t i = 0; i < self->owner->cell_count; i++) {
        const char *path = self->owner->options.fields[i].name;
        size_t start = strlen(path) - size_min(bytes, strlen(path));
        if (strcmp(path + start, attribute) == 0 &&
            (!start || path[start - 1] == '.' || path[start - 1] == '@'))
            return true;
    }
    return false;
}

void xml_keys_leave(xml_keys *self)
{
    uint32_t cell = self->open[self->depth--].cell;
    if (cell != PATH_NO_CELL) {
        self->values[cell].bytes = self->text.data.bytes - self->values[cell].start;
        self->wanted_count--;
    }
}

/* Space at either end that holds a line break is indentation, not part of the value. */
static span trim_indentation(span text)
{
    size_t start = 0, end = text.bytes;
    while (start < end && text.data[start] <= ' ')
        start++;
    while (end > start && text.data[end - 1] <= ' ')
        end--;
    if (start && !memchr(text.data, '\n', start))
        start = 0;
    if (end < text.bytes && !memchr(text.data + end, '\n', text.bytes - end))
        end = text.bytes;
    return (span){text.data + start, end - start};
}

status xml_keys_write(xml_keys *self, xml_frames *frames, error *err)
{
    size_t total = 0;
    for (size_t i = 0; i < self->owner->cell_count; i++) {
        const xml_value *value = &self->values[BUFFER_ITEMS(&self->owner->paths.twins, const uint32_t)[i]];
        if (value->origin == XML_VALUE_NONE && self->unread.data.bytes)
            return xml_entities_refuse(buffer_span(&self->unread.data), "a key", err);
        span text = value->origin == XML_VALUE_NONE ? (span){} : span_of_text("");
        if (value->bytes && value->origin == XML_VALUE_ATTRIBUTE)
            text = (span){self->attributes.data.data + value->start, value->bytes};
        else if (value->bytes)
            text = trim_indentation((span){self->text.data.data + value->start, value->bytes});
        total += text.bytes;
        if (total > self->owner->options.record_limit_bytes)
            return format_refuse_long_record(self->owner, &(cutter){}, err);
        TRY(xml_frames_add_field(frames, text, err));
    }
    /* The room for a long key is given back while its record is sorted. */
    if (self->text.data.capacity > MOST_IDLE_BYTES)
        buffer_free(&self->text.data);
    return STATUS_OK;
}
