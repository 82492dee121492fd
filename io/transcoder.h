/* Converts between UTF-8 and another encoding, with ICU. Nothing is ever replaced, and a BOM is a character
 * like any other, so text converts back to the bytes that it came from. */
#ifndef IO_TRANSCODER_H
#define IO_TRANSCODER_H

#include "base/scoped.h"
#include "io/lookahead.h"

typedef struct transcoder transcoder;

/* The most heap that one takes. */
constexpr size_t TRANSCODER_BYTES = 64 * KIB;

/* Settles the input's encoding from `asked`, which may be null, and from a BOM. `chosen` is `asked` or a
 * constant, or null if there is nothing to convert. */
status transcoder_choose(lookahead *input, const char *asked, const char **chosen, error *err);

status transcoder_create(const char *encoding, transcoder **created, error *err);
void transcoder_destroy(transcoder *self);
DEFINE_SCOPED(transcoder)
const char *transcoder_encoding(const transcoder *self);

/* Delivers `input` as UTF-8. Text that would not convert back to the same bytes is refused. The arguments
 * outlive the producer. */
status transcoder_decode(transcoder *self, lookahead *input, const char *name, source_producer *decoded,
                         error *err);
/* Appends UTF-8 `text` in the encoding, ending in its initial shift state. */
status transcoder_encode(transcoder *self, span text, buffer *encoded, error *err);

#endif
