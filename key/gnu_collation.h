/* Keys whose memcmp order is that of strcoll, which is what join, comm and GNU sort compare by. strxfrm would
 * not do: it is slow, its keys are long, and glibc's gives another order than its strcoll. */
#ifndef KEY_GNU_COLLATION_H
#define KEY_GNU_COLLATION_H

#include "base/buffer.h"
#include "key/gnu_weights.h"
#include "key/sink.h"

/* Locales with more are left to strxfrm. */
constexpr size_t GNU_LEVELS = 4;
/* Tab, CR and the printable ASCII characters. */
constexpr size_t GNU_MOST_ANCHORS = 97;

/* The weights of those characters at one level are its anchors, and each has a code of one byte. Any other
 * weight is the code of its gap between two anchors, and then its own bytes. */
typedef struct gnu_level {
    uint64_t anchors[GNU_MOST_ANCHORS];
    size_t anchor_count;
    uint8_t common;     /* The code whose runs are only counted, or 0. */
    uint8_t codes[256]; /* Of plain bytes; 0 for no weight. */
} gnu_level;

typedef struct gnu_collation {
    locale_t locale;
    gnu_weights tables;
    bool reads_tables; /* They gave the order of strcoll in a trial. If not, keys come from strxfrm. */
    gnu_level levels[GNU_LEVELS];
    uint8_t traits[256];
    gnu_element elements[256]; /* Of plain bytes. */
} gnu_collation;

/* Borrows the locale. */
void gnu_collation_open(gnu_collation *self, locale_t locale);
/* From here on, keys come from strxfrm. */
void gnu_collation_distrust_tables(gnu_collation *self);

static inline bool gnu_collation_is_by_bytes(const gnu_collation *self)
{
    return self->tables.levels == 0;
}

/* The stretches between NULs are compared one after another. `scratch` is overwritten, and shows a failure to
 * allocate. */
void gnu_collation_put(const gnu_collation *self, key_sink *sink, span text, buffer *scratch);
/* What strxfrm makes of text without a NUL, with the NUL that ends it. It lies in `scratch`. */
span gnu_collation_transform(const gnu_collation *self, span text, buffer *scratch);

/* Takes the bytes up to the next NUL, and that too. */
static inline span gnu_take_stretch(text_reader *in)
{
    span rest = reader_rest(in);
    const uint8_t *end = rest.bytes ? memchr(rest.data, 0, rest.bytes) : nullptr;
    in->at = end ? end + 1 : in->end;
    return (span){rest.data, end ? (size_t)(end - rest.data) : rest.bytes};
}

#endif
