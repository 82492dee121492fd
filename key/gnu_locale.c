#include "key/gnu_locale.h"

#include "key/gnu_order.h"

#include <ctype.h>
#include <langinfo.h>
#include <stdlib.h>

const char *gnu_locale_name(const gnu_locale *self, int category)
{
    return nl_langinfo_l(_NL_LOCALE_NAME(category), self->handle);
}

/* GNU sort takes text byte by byte, so in UTF-8 only ASCII has a case or a class. */
static void read_classes(gnu_locale *self)
{
    self->folds_as_ascii = true;
    for (int byte = 0; byte < 256; byte++) {
        self->upper[byte] = (uint8_t)toupper_l(byte, self->handle);
        self->in_dictionary[byte] = isalnum_l(byte, self->handle) || gnu_is_blank((unsigned)byte);
        self->is_printable[byte] = isprint_l(byte, self->handle);
        self->folds_as_ascii &= self->upper[byte] == ascii_upper((unsigned)byte);
    }
}

/* A mark of several bytes counts as none. */
static void read_marks(gnu_locale *self)
{
    span radix = span_of_text(nl_langinfo_l(RADIXCHAR, self->handle));
    span separator = span_of_text(nl_langinfo_l(THOUSEP, self->handle));
    self->radix = radix.bytes == 1 ? radix.data[0] : '.';
    self->separator = separator.bytes == 1 ? separator.data[0] : GNU_NO_SEPARATOR;
    self->has_wide_separator = separator.bytes > 1;
}

static void read_months(gnu_locale *self)
{
    for (size_t month = 0; month < COUNT_OF(self->months); month++) {
        span name = span_of_text(nl_langinfo_l(ABMON_1 + (nl_item)month, self->handle));
        for (size_t i = 0, kept = 0; i < name.bytes && kept + 1 < GNU_MONTH_BYTES; i++)
            if (!gnu_is_blank(name.data[i]))
                self->months[month][kept++] = (char)self->upper[name.data[i]];
    }
}

status gnu_locale_create(bool from_environment, gnu_locale **created, error *err)
{
    gnu_locale *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->is_from_environment = from_environment;
    self->handle = from_environment ? newlocale(LC_ALL_MASK, "", nullptr) : nullptr;
    self->is_missing = from_environment && !self->handle;
    if (!self->handle)
        self->handle = newlocale(LC_ALL_MASK, "C", nullptr);
    if (!self->handle) {
        free(self);
        return error_no_memory(err);
    }
    const char *name = gnu_locale_name(self, LC_COLLATE);
    self->is_named = strcmp(name, "C") != 0 && strcmp(name, "POSIX") != 0;
    read_classes(self);
    read_marks(self);
    read_months(self);
    gnu_collation_open(&self->collation, self->handle);
    *created = self;
    return STATUS_OK;
}

void gnu_locale_destroy(gnu_locale *self)
{
    if (self)
        freelocale(self->handle);
    free(self);
}

static bool is_utf8(const gnu_locale *self)
{
    return strcmp(nl_langinfo_l(CODESET, self->handle), "UTF-8") == 0;
}

const char *gnu_locale_opening_quote(const gnu_locale *self)
{
    return is_utf8(self) ? "‘" : "'";
}

const char *gnu_locale_closing_quote(const gnu_locale *self)
{
    return is_utf8(self) ? "’" : "'";
}
