/* A growing byte string on the heap. It remembers a failed allocation, so callers check once, at the end. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/bytes.h"
#include "base/error.h"

/* All zero is an empty buffer. Once it holds anything, SLACK_BYTES follow its capacity. */
typedef struct buffer {
    uint8_t *data;
    size_t bytes;
    size_t capacity;
    bool failed;
} buffer;

/* The slow part of buffer_reserve. */
uint8_t *buffer_grow(buffer *self, size_t bytes);

/* Room for `bytes` more at data + bytes, which the caller then adds to `bytes`; null on failure. */
static inline uint8_t *buffer_reserve(buffer *self, size_t bytes)
{
    bool has_room = self->data && !self->failed && bytes <= self->capacity - self->bytes;
    return LIKELY(has_room) ? self->data + self->bytes : buffer_grow(self, bytes);
}

void buffer_append(buffer *self, const void *data, size_t bytes);
void buffer_append_byte(buffer *self, uint8_t byte);
void buffer_append_text(buffer *self, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(buffer *self, const char *text, ...);
/* The contents as a C string, valid until the next change. */
const char *buffer_text(buffer *self);
/* Gives back the capacity that is not in use, if it can. */
void buffer_shrink(buffer *self);
status buffer_status(const buffer *self, error *err);
void buffer_free(buffer *self);

/* For a local buffer that is freed on every way out of its block. */
#define SCOPED_BUFFER [[gnu::cleanup(buffer_free)]] buffer

static inline span buffer_span(const buffer *self)
{
    return (span){self->data, self->bytes};
}

/* A buffer that holds an array of `type`. */
#define BUFFER_ITEMS(self, type) ((type *)(void *)(self)->data)
#define BUFFER_COUNT(self, type) ((self)->bytes / sizeof(type))

#endif
