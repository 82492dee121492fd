/* The entities that a document declares itself. Expat passes over any other without an error, if an external
 * DTD might declare it, and in an attribute it does not even report that. */
#ifndef FORMAT_XML_ENTITIES_H
#define FORMAT_XML_ENTITIES_H

#include "format/xml_heap.h"

typedef struct xml_entities {
    xml_heap *heap;
    void *tree; /* Of tsearch. */
    size_t nested_count;
} xml_entities;

/* `value` has no data if the entity is in another file. */
status xml_entities_declare(xml_entities *self, span name, span value, bool is_parameter, error *err);
/* The name of the first entity with no known value that `text` refers to, however indirectly; else empty. */
span xml_entities_find_unread(xml_entities *self, span text);
status xml_entities_refuse(span name, const char *what_it_may_hold, error *err);
void xml_entities_free(xml_entities *self);

#endif
