/* Gathers one XML record's key values from the parser's events. */
#ifndef FORMAT_XML_KEYS_H
#define FORMAT_XML_KEYS_H

#include "format/xml.h"

typedef struct xml_value {
    enum { XML_VALUE_NONE, XML_VALUE_ATTRIBUTE, XML_VALUE_ELEMENT } origin;
    size_t start, bytes;
} xml_value;

typedef struct xml_keys {
    const format *owner;
    xml_value *values; /* One for each field. */
    buffer attributes, text, name;
    bool has_forced;     /* Some path has an '@'. */
    size_t wanted_count; /* The open elements whose text is a key. */
    size_t depth;        /* 1 in the record's own element. */
    struct {
        uint32_t node, cell;
    } open[NESTING_LIMIT + 1];
} xml_keys;

status xml_keys_init(xml_keys *self, const format *owner, error *err);
void xml_keys_free(xml_keys *self);
/* An element starts; at depth 0 it is a new record. */
void xml_keys_enter(xml_keys *self, const char *name, const char *const *attributes);
void xml_keys_leave(xml_keys *self);
/* Appends the finished record's fields, as a frame has them. */
status xml_keys_write(const xml_keys *self, buffer *frames, error *err);

#endif
