/* What GNU sort's keys take from a locale of the C library. It is immutable once the keys are read. */
#ifndef KEY_GNU_LOCALE_H
#define KEY_GNU_LOCALE_H

#include "key/gnu.h"
#include "key/gnu_collation.h"

constexpr int GNU_NO_SEPARATOR = -1;
constexpr size_t GNU_MONTH_BYTES = 64;

typedef struct gnu_locale {
    locale_t handle;
    bool is_from_environment;
    bool is_missing; /* The environment names a locale that is not installed, so this is C. */
    bool is_named;   /* LC_COLLATE is neither C nor POSIX. */
    uint8_t radix;
    int separator; /* Of thousands. */
    bool has_wide_separator;
    bool folds_as_ascii;
    uint8_t upper[256];
    bool in_dictionary[256], is_printable[256];
    char months[12][GNU_MONTH_BYTES]; /* In upper case, without blanks. */
    uint8_t seed[GNU_SEED_BYTES];     /* Of -R. */
    gnu_collation collation;
} gnu_locale;

/* The locale that the environment names, or C. */
status gnu_locale_create(bool from_environment, gnu_locale **created, error *err);
void gnu_locale_destroy(gnu_locale *self);
const char *gnu_locale_name(const gnu_locale *self, int category);

/* The two %s around quoted text in a message. */
const char *gnu_locale_opening_quote(const gnu_locale *self);
const char *gnu_locale_closing_quote(const gnu_locale *self);
#define GNU_QUOTED(locale, text) gnu_locale_opening_quote(locale), (text), gnu_locale_closing_quote(locale)

#endif
