/* Gathers one XML record's key values from the parser's events. */
#ifndef FORMAT_XML_KEYS_H
#define FORMAT_XML_KEYS_H

#include "format/xml_entities.h"
#include "format/xml_frames.h"

typedef struct xml_value {
    enum { XML_VALUE_NONE, XML_VALUE_ATTRIBUTE, XML_VALUE_ELEMENT } origin;
    size_t start, bytes;
} xml_value;

typedef struct xml_keys {
    const format *owner;
    xml_value *values; /* One for each field. */
    xml_heap *heap;
    xml_buffer attributes, text, name;
    buffer taken;        /* The numbers (size_t) of the last tag's attributes that are keys, in order. */
    xml_buffer unread;   /* An entity of unknown value that stood where a key could. */
    bool has_forced;     /* Some path has an '@'. */
    size_t wanted_count; /* The open elements whose text is a key. */
    size_t depth;        /* 1 in the record's own element. */
    struct {
        uint32_t node, cell;
    } open[NESTING_LIMIT + 1];
} xml_keys;

status xml_keys_init(xml_keys *self, const format *owner, xml_heap *heap, error *err);
void xml_keys_free(xml_keys *self);
/* An element starts; at depth 0 it is a new record. */
status xml_keys_enter(xml_keys *self, const char *name, const char *const *attributes, error *err);
/* Refuses the tag just entered, as it is spelt, if a key among its attributes refers to an unread entity. */
status xml_keys_check_tag(const xml_keys *self, span tag, xml_entities *entities, error *err);
/* Text inside an element that is a key. */
status xml_keys_add_text(xml_keys *self, span text, error *err);
/* An entity of unknown value stands here. Inside a key it is refused. */
status xml_keys_miss_entity(xml_keys *self, span name, error *err);
/* Whether an attribute of this name could be a key. */
bool xml_keys_may_want(const xml_keys *self, const char *attribute);
void xml_keys_leave(xml_keys *self);
/* Appends the finished record's fields, as a frame has them. */
status xml_keys_write(xml_keys *self, xml_frames *frames, error *err);

#endif
