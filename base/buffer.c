#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

uint8_t *buffer_grow(buffer *self, size_t bytes)
{
    size_t capacity = size_max(self->bytes + bytes, self->capacity + self->capacity / 2);
    uint8_t *grown = self->failed ? nullptr : realloc(self->data, capacity + SLACK_BYTES);
    if (!grown) {
        self->failed = true;
        return nullptr;
    }
    self->data = grown;
    self->capacity = capacity;
    return self->data + self->bytes;
}

void buffer_append(buffer *self, const void *data, size_t bytes)
{
    uint8_t *end = buffer_reserve(self, bytes);
    if (end && bytes) {
        memcpy(end, data, bytes);
        self->bytes += bytes;
    }
}

void buffer_append_byte(buffer *self, uint8_t byte)
{
    buffer_append(self, &byte, 1);
}

void buffer_append_text(buffer *self, const char *text)
{
    buffer_append(self, text, strlen(text));
}

void buffer_printf(buffer *self, const char *text, ...)
{
    va_list values;
    va_start(values, text);
    size_t bytes = (size_t)vsnprintf(nullptr, 0, text, values);
    va_end(values);

    uint8_t *end = buffer_reserve(self, bytes);
    if (!end)
        return;
    va_start(values, text);
    vsnprintf((char *)end, bytes + 1, text, values);
    va_end(values);
    self->bytes += bytes;
}

const char *buffer_text(buffer *self)
{
    uint8_t *end = buffer_reserve(self, 0);
    if (!end)
        return "";
    *end = '\0';
    return (const char *)self->data;
}

void buffer_shrink(buffer *self)
{
    uint8_t *shrunk = self->data ? realloc(self->data, self->bytes + SLACK_BYTES) : nullptr;
    if (shrunk) {
        self->data = shrunk;
        self->capacity = self->bytes;
    }
}

status buffer_status(const buffer *self, error *err)
{
    return self->failed ? error_no_memory(err) : STATUS_OK;
}

void buffer_free(buffer *self)
{
    free(self->data);
    *self = (buffer){};
}
