/* Frames that are made and not yet read. A long record is not copied here: it is read from where it lies. */
#ifndef FORMAT_XML_FRAMES_H
#define FORMAT_XML_FRAMES_H

#include "format/xml.h"
#include "format/xml_heap.h"

typedef struct xml_frames {
    xml_heap *heap;
    xml_buffer copied;
    size_t copied_taken;
    buffer borrowed; /* The long records, each with its place in `copied`. */
    size_t borrowed_taken;
    span record;         /* Of the frame being made. */
    size_t start, bytes; /* Its place in `copied`, and its size so far. */
    size_t spared_bytes; /* By its fields that refer to the record. */
} xml_frames;

/* Starts a frame. `record` must stay where it is until all frames have been read. */
status xml_frames_begin(xml_frames *self, span record, error *err);
/* Adds a field; one with no data is missing. */
status xml_frames_add_field(xml_frames *self, span value, error *err);
/* Ends the frame with this header, whose sizes are filled in here. */
status xml_frames_end(xml_frames *self, xml_frame header, error *err);

/* Returns the bytes that it gave, which are 0 once there are none left. */
size_t xml_frames_read(xml_frames *self, uint8_t *data, size_t capacity);
void xml_frames_free(xml_frames *self);

#endif
