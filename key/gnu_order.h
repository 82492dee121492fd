/* One of GNU sort's keys as this folder sees it. */
#ifndef KEY_GNU_ORDER_H
#define KEY_GNU_ORDER_H

#include "base/buffer.h"
#include "key/ascii.h"
#include "key/sink.h"

typedef struct gnu_locale gnu_locale;

typedef struct gnu_order {
    char method;  /* One of g h M n R V, or 0 for text. */
    char ignores; /* d, i or 0. */
    bool folds;
    bool is_localized;     /* The locale orders it otherwise than C does. */
    bool is_first_release; /* -h knows neither R nor Q, and -V takes all of .a for an extension. */
    bool is_last_resort;
    bool is_old_form; /* +POS1 -POS2 */
    unsigned flags;   /* Its letters, its own or inherited, as gnu_flag gives them. */
    const gnu_locale *locale;
} gnu_order;

/* The ordering letters, in the order in which messages list them. */
#define GNU_FLAGS "bdfghiMnRrV"

static inline unsigned gnu_flag(int letter)
{
    const char *letters = GNU_FLAGS, *found = letter ? strchr(letters, letter) : nullptr;
    return found ? 1U << (found - letters) : 0;
}

typedef struct gnu_letters {
    char text[sizeof GNU_FLAGS];
} gnu_letters;

gnu_letters gnu_letters_of(unsigned flags);
/* -d overrides -i. */
unsigned gnu_flags_of(const char *letters);

ALWAYS_INLINE bool gnu_is_blank(unsigned byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n';
}

status gnu_put(const gnu_order *order, key_sink *sink, span cell, buffer *scratch, error *err);
/* -R: a hash of the text, the same as GNU sort's for the same seed. */
void gnu_put_random(const gnu_locale *locale, key_sink *sink, span text, buffer *scratch);
/* The part of a cell that its method reads. */
span gnu_part_read(const gnu_order *order, span cell, buffer *scratch);
/* What key_list_fingerprint says of it. */
void gnu_append_fingerprint(const gnu_order *order, buffer *text);

#endif
