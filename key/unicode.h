/* Case folding and collation: all that keys need from ICU. */
#ifndef KEY_UNICODE_H
#define KEY_UNICODE_H

#include "base/buffer.h"
#include "key/sink.h"

typedef struct folded_character {
    uint8_t text[14];
    uint8_t bytes, source_bytes;
} folded_character;

bool unicode_is_valid(span text);

/* These look at the first character of `text`, which is not empty. A byte that is not UTF-8 stands for
 * itself. */
folded_character unicode_fold(span text);
size_t unicode_character_bytes(span text);

/* Checks a BCP 47 tag or an ICU locale ID, or with an empty one the environment's, and returns its normal
 * form on the heap. */
status unicode_find_locale(span tag, char **found, error *err);
void unicode_append_version(buffer *text);

/* For one thread. */
typedef struct collator collator;

status collator_open(const char *tag, bool nocase, bool natural, collator **opened, error *err);
void collator_close(collator *self);
void collator_append_version(const collator *self, buffer *text);
/* The value is valid UTF-8. */
status collator_put(collator *self, key_sink *sink, span value, error *err);

/* Takes the first character off UTF-8 text, and returns the columns that it fills on a terminal, or -1 if it
 * is invalid or a control. */
int unicode_take_columns(span *text);

#endif
