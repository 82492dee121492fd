#include "format/xml_heap.h"

#include "base/show.h"

#include <stdlib.h>

/* Stands before each of expat's allocations. */
typedef struct allocation {
    alignas(max_align_t) xml_heap *heap;
    size_t counted_bytes;
} allocation;

/* Expat passes its allocator no context. This is set during each call into it. */
static thread_local xml_heap *calling_heap;

static bool take(xml_heap *self, size_t bytes)
{
    if (bytes > self->limit_bytes - self->used_bytes) {
        self->is_exhausted = true;
        return false;
    }
    self->used_bytes += bytes;
    return true;
}

status xml_heap_refuse(const xml_heap *self, error *err)
{
    if (!self->is_exhausted)
        return error_no_memory(err);
    return error_set(err, STATUS_BAD_INPUT,
                     "the XML has too many different names, or too long a tag or record, for the parser's "
                     "limit of %s; raise --memory",
                     show_size(self->limit_bytes).text);
}

status xml_heap_take(xml_heap *self, size_t bytes, error *err)
{
    return take(self, bytes) ? STATUS_OK : xml_heap_refuse(self, err);
}

status xml_heap_grow(xml_heap *self, xml_buffer *to, size_t bytes, error *err)
{
    size_t total = to->data.bytes + bytes;
    if (total > to->counted_bytes) {
        TRY(xml_heap_take(self, total - to->counted_bytes, err));
        to->counted_bytes = total;
    }
    return buffer_reserve(&to->data, bytes) ? STATUS_OK : error_no_memory(err);
}

static void *reallocate(void *data, size_t bytes)
{
    allocation *old = data ? (allocation *)data - 1 : nullptr;
    xml_heap *heap = old ? old->heap : calling_heap;
    size_t old_bytes = old ? old->counted_bytes : 0;
    /* Allocators round small sizes up, and the pages of a large one count only once they are touched. */
    size_t counted_bytes = size_min(bytes, SIZE_MAX / 2) + 2 * sizeof(allocation);
    /* The old and the new may both exist for a moment. */
    if (!take(heap, counted_bytes))
        return nullptr;
    allocation *made = realloc(old, sizeof *made + bytes);
    heap->used_bytes -= made ? old_bytes : counted_bytes;
    if (!made)
        return nullptr;
    *made = (allocation){heap, counted_bytes};
    return made + 1;
}

static void *allocate(size_t bytes)
{
    return reallocate(nullptr, bytes);
}

static void release(void *data)
{
    if (!data)
        return;
    allocation *old = (allocation *)data - 1;
    old->heap->used_bytes -= old->counted_bytes;
    free(old);
}

XML_Parser xml_heap_create_parser(xml_heap *self, const char *encoding)
{
    calling_heap = self;
    XML_Parser expat =
        XML_ParserCreate_MM(encoding, &(XML_Memory_Handling_Suite){allocate, reallocate, release}, nullptr);
    calling_heap = nullptr;
    return expat;
}

bool xml_heap_parse(xml_heap *self, XML_Parser expat, span text, bool is_last)
{
    calling_heap = self;
    bool is_sound = XML_Parse(expat, (const char *)text.data, (int)text.bytes, is_last) == XML_STATUS_OK;
    calling_heap = nullptr;
    return is_sound;
}
