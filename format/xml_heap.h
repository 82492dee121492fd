/* One allowance for all that parsing a document allocates, expat's tables and buffers included. */
#ifndef FORMAT_XML_HEAP_H
#define FORMAT_XML_HEAP_H

#include "base/buffer.h"

#include <expat.h>

typedef struct xml_heap {
    size_t limit_bytes, used_bytes;
    bool is_exhausted;
} xml_heap;

/* Counts `bytes` for good. */
status xml_heap_take(xml_heap *self, size_t bytes, error *err);
/* Words why an allocation failed. */
status xml_heap_refuse(const xml_heap *self, error *err);

/* A buffer whose largest size so far is counted. */
typedef struct xml_buffer {
    buffer data;
    size_t counted_bytes;
} xml_buffer;

status xml_heap_grow(xml_heap *self, xml_buffer *to, size_t bytes, error *err);

/* As buffer_reserve. */
ALWAYS_INLINE status xml_heap_reserve(xml_heap *self, xml_buffer *to, size_t bytes, uint8_t **room,
                                      error *err)
{
    if (UNLIKELY(to->data.bytes + bytes >= size_min(to->counted_bytes, to->data.capacity)))
        TRY(xml_heap_grow(self, to, bytes, err));
    *room = to->data.data + to->data.bytes;
    return STATUS_OK;
}

static inline status xml_heap_append(xml_heap *self, xml_buffer *to, span text, error *err)
{
    uint8_t *room;
    TRY(xml_heap_reserve(self, to, text.bytes, &room, err));
    memcpy(room, text.data, text.bytes);
    to->data.bytes += text.bytes;
    return STATUS_OK;
}

/* XML_ParserCreate and XML_Parse, within the allowance. The heap must outlive the parser. */
XML_Parser xml_heap_create_parser(xml_heap *self, const char *encoding);
bool xml_heap_parse(xml_heap *self, XML_Parser expat, span text, bool is_last);

#endif
