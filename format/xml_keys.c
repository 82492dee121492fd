/* The first element that a path reaches gives the value, or failing that the first attribute. An element's
 * value is all the text inside it, so nested keys share one buffer. */
#include "format/xml_keys.h"

#include <stdlib.h>

status xml_keys_init(xml_keys *self, const format *owner, error *err)
{
    self->owner = owner;
    for (size_t i = 0; i < owner->cell_count; i++)
        self->has_forced |= strchr(owner->options.fields[i].name, '@') != nullptr;
    self->values = calloc(owner->cell_count + 1, sizeof *self->values);
    return self->values ? STATUS_OK : error_no_memory(err);
}

void xml_keys_free(xml_keys *self)
{
    free(self->values);
    buffer_free(&self->attributes);
    buffer_free(&self->text);
    buffer_free(&self->name);
}

static void offer_attribute(xml_keys *self, uint32_t element, span name, const char *value)
{
    const path_tree *paths = &self->owner->paths;
    uint32_t cell = path_tree_node(paths, path_tree_follow(paths, element, name))->cell;
    if (cell != PATH_NO_CELL && self->values[cell].origin == XML_VALUE_NONE) {
        self->values[cell] = (xml_value){XML_VALUE_ATTRIBUTE, self->attributes.bytes, strlen(value)};
        buffer_append(&self->attributes, value, self->values[cell].bytes);
    }
}

void xml_keys_enter(xml_keys *self, const char *name, const char *const *attributes)
{
    const path_tree *paths = &self->owner->paths;
    uint32_t node = self->depth ? self->open[self->depth].node : PATH_ROOT;
    if (!self->depth) {
        memset(self->values, 0, self->owner->cell_count * sizeof *self->values);
        self->attributes.bytes = self->text.bytes = 0;
    } else if (node != PATH_NONE) {
        node = path_tree_follow(paths, node, span_of_text(name));
    }
    uint32_t cell = path_tree_node(paths, node)->cell;
    if (cell != PATH_NO_CELL && self->values[cell].origin != XML_VALUE_ELEMENT) {
        self->values[cell] = (xml_value){XML_VALUE_ELEMENT, self->text.bytes, 0};
        self->wanted_count++;
    } else {
        cell = PATH_NO_CELL;
    }
    self->open[++self->depth].node = node;
    self->open[self->depth].cell = cell;

    for (; *attributes && path_tree_node(paths, node)->first_edge; attributes += 2) {
        offer_attribute(self, node, span_of_text(attributes[0]), attributes[1]);
        if (self->has_forced) {
            self->name.bytes = 0;
            buffer_append_byte(&self->name, '@');
            buffer_append_text(&self->name, attributes[0]);
            offer_attribute(self, node, buffer_span(&self->name), attributes[1]);
        }
    }
}

void xml_keys_leave(xml_keys *self)
{
    uint32_t cell = self->open[self->depth--].cell;
    if (cell != PATH_NO_CELL) {
        self->values[cell].bytes = self->text.bytes - self->values[cell].start;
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

status xml_keys_write(const xml_keys *self, buffer *frames, error *err)
{
    if (self->attributes.failed || self->text.failed || self->name.failed)
        return error_no_memory(err);
    size_t total = 0;
    for (size_t i = 0; i < self->owner->cell_count; i++) {
        const xml_value *value = &self->values[BUFFER_ITEMS(&self->owner->paths.twins, const uint32_t)[i]];
        span text = span_of_text("");
        if (value->bytes && value->origin == XML_VALUE_ATTRIBUTE)
            text = (span){self->attributes.data + value->start, value->bytes};
        else if (value->bytes)
            text = trim_indentation((span){self->text.data + value->start, value->bytes});
        total += text.bytes;
        if (total > self->owner->options.record_limit_bytes)
            return format_refuse_long_record(self->owner, &(cutter){}, err);
        uint8_t *to = buffer_reserve(frames, sizeof(uint32_t) + text.bytes);
        if (!to)
            return error_no_memory(err);
        store32(to, value->origin == XML_VALUE_NONE ? XML_CELL_MISSING : (uint32_t)text.bytes);
        memcpy(to + sizeof(uint32_t), text.data, text.bytes);
        frames->bytes += sizeof(uint32_t) + text.bytes;
    }
    return STATUS_OK;
}
