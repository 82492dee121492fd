/* XML cannot be entered in the middle, so one thread parses it into frames, which any thread can then scan:
 *
 *   xml_frame, the record's bytes, and for each field a uint32_t length and that many bytes
 *
 * A frame of the text around records has no fields. */
#ifndef FORMAT_XML_H
#define FORMAT_XML_H

#include "format/state.h"

/* The length of a field that the record lacks. */
constexpr uint32_t XML_CELL_MISSING = UINT32_MAX;
/* Added to the length of a long field that the record spells as it is. A uint32_t offset into the record then
 * stands for its bytes. Frames of padding follow in their place, since stored checkpoints count them. */
constexpr uint32_t XML_CELL_IN_RECORD = 1U << 31;

typedef struct xml_frame {
    uint32_t frame_bytes; /* All of it. */
    uint32_t record_bytes;
    uint64_t lines_before;
    uint8_t scope[SCOPE_BYTES];
    bool ends_without_records; /* Then no path can be called a mistake. */
    bool is_padding;
    uint8_t unused[5];
} xml_frame;

static_assert(sizeof(xml_frame) == 32, "a checkpoint counts its place in frames' bytes");

/* All that the parser may take: a record, its keys, and expat's copy of a long tag. */
static inline size_t xml_parser_bytes(const format *self)
{
    return 2 * MIB + 3 * self->options.record_limit_bytes;
}

static inline xml_frame xml_frame_of(const uint8_t *record)
{
    xml_frame frame;
    memcpy(&frame, record - sizeof frame, sizeof frame);
    return frame;
}

/* The names from the root to the records, between slashes. A star stands for any name. */
static inline const char *xml_record_path(const format *self)
{
    const char *path = self->options.xml_record;
    return path ? path + (*path == '/') : "*/*";
}

status xml_check_room(const format *self, span record, error *err);
extern const writing_methods XML_WRITING;

/* Replaces `*document` by a source of its frames, which owns it. On failure what is left there is the
 * caller's. */
status xml_open_frames(const format *owner, source **document, error *err);

#endif
