/* The text of --debug. Scripts and manuals quote it, so it is worded as GNU sort words it. */
#include "key/gnu_locale.h"
#include "key/spec.h"

#include <wchar.h>
#include <wctype.h>

static size_t count_own_keys(const key_list *self)
{
    size_t count = key_list_count(self);
    return count - (count && key_list_spec(self, count - 1)->gnu.is_last_resort);
}

/* Advice. */

/* The flags of the keys that are numbers, and of those among them that reach into a further field. */
typedef struct numeric_keys {
    unsigned all, spanning;
} numeric_keys;

static void advise_on_old_form(const gnu_locale *locale, const key_field *field, buffer *text)
{
    SCOPED_BUFFER old = {}, modern = {};
    buffer_printf(&old, "+%zu", field->start.field - 1);
    buffer_printf(&modern, "-k %zu", field->start.field);
    if (field->end.field) {
        buffer_printf(&old, " -%zu", field->end.field);
        buffer_printf(&modern, ",%zu", field->end.field);
    }
    buffer_printf(text, "obsolescent key %s%s%s used; consider %s%s%s instead\n",
                  GNU_QUOTED(locale, buffer_text(&old)), GNU_QUOTED(locale, buffer_text(&modern)));
}

static bool counts_blanks(const gnu_order *order, gnu_position start, gnu_position end)
{
    bool is_offset_in_line = end.field == 1 && end.character;
    bool skips_anyway = order->flags & gnu_flags_of("ghMn");
    return !is_offset_in_line && ((!start.skips_blanks && (!skips_anyway || start.character > 1)) ||
                                  (!end.skips_blanks && end.character));
}

static void advise_on_key(const key_list *self, size_t index, const gnu_usage *usage, numeric_keys *numbers,
                          buffer *text)
{
    const gnu_order *order = &key_list_spec(self, index)->gnu;
    const key_field *field = &key_list_fields(self)[index];
    unsigned numeric = order->flags & gnu_flags_of("ghn");
    numbers->all |= numeric;
    if (!usage->has_keys)
        return;
    if (order->is_old_form)
        advise_on_old_form(order->locale, field, text);
    if (field->end.field && field->end.field < field->start.field)
        buffer_printf(text, "key %zu has zero width and will be ignored\n", index + 1);
    else if (usage->delimiter < 0 && counts_blanks(order, field->start, field->end))
        buffer_printf(text, "leading blanks are significant in key %zu; consider also specifying 'b'\n",
                      index + 1);
    if (numeric && (!field->end.field || field->start.field < field->end.field)) {
        buffer_printf(text, "key %zu is numeric and spans multiple fields\n", index + 1);
        numbers->spanning |= numeric;
    }
}

/* Returns whether the mark separates fields, and then says so. */
static bool advise_on_mark(const gnu_locale *locale, int delimiter, int mark, const char *role, buffer *text)
{
    if (mark < 0 || (delimiter < 0 ? !gnu_is_blank((unsigned)mark) : delimiter != mark))
        return false;
    const char spelled[] = {(char)mark, '\0'};
    buffer_printf(text, "field separator %s%s%s is treated as a %s in numbers\n", GNU_QUOTED(locale, spelled),
                  role);
    return true;
}

static void advise_on_numbers(const gnu_locale *locale, int delimiter, numeric_keys numbers, buffer *text)
{
    unsigned grouped = gnu_flags_of("hn");
    bool has_named_mark = numbers.spanning & grouped &&
                          advise_on_mark(locale, delimiter, locale->separator, "group separator", text);
    if (numbers.spanning) {
        has_named_mark |= advise_on_mark(locale, delimiter, locale->radix, "decimal point", text);
        advise_on_mark(locale, delimiter, '-', "minus sign", text);
    }
    if (numbers.spanning & gnu_flag('g'))
        advise_on_mark(locale, delimiter, '+', "plus sign", text);
    const char radix[] = {(char)locale->radix, '\0'};
    if (numbers.all && !has_named_mark)
        buffer_printf(text, "numbers use %s%s%s as a decimal point in this locale\n",
                      GNU_QUOTED(locale, radix));
    if (numbers.all & grouped && locale->has_wide_separator)
        buffer_append_text(text, "the multi-byte number group separator in this locale is not supported\n");
}

static void advise_on_unused(const key_list *self, const gnu_usage *usage, buffer *text)
{
    unsigned used = 0;
    bool skips_at_start = false, skips_at_end = false;
    for (size_t i = 0; i < count_own_keys(self); i++) {
        used |= key_list_spec(self, i)->gnu.flags & ~gnu_flag('b');
        skips_at_start |= key_list_fields(self)[i].start.skips_blanks;
        skips_at_end |= key_list_fields(self)[i].end.skips_blanks;
    }
    used |= skips_at_start && skips_at_end ? gnu_flag('b') : 0;
    unsigned unused = gnu_flags_of(usage->global_flags) & ~used;
    unsigned for_ties = usage->breaks_ties ? unused & gnu_flag('r') : 0;
    gnu_letters ignored = gnu_letters_of(unused & ~for_ties);
    if (ignored.text[0])
        buffer_printf(text, ignored.text[1] ? "options '-%s' are ignored\n" : "option '-%s' is ignored\n",
                      ignored.text);
    if (for_ties)
        buffer_append_text(text, "option '-r' only applies to last-resort comparison\n");
}

void gnu_keys_advise(const key_list *self, const gnu_usage *usage, buffer *text)
{
    const gnu_locale *locale = self->gnu_locale;
    if (locale->is_missing)
        buffer_append_text(text, "failed to set locale\n");
    if (locale->is_named)
        buffer_printf(text, "text ordering performed using %s%s%s sorting rules\n",
                      GNU_QUOTED(locale, gnu_locale_name(locale, LC_COLLATE)));
    else
        buffer_append_text(text, "text ordering performed using simple byte comparison\n");
    numeric_keys numbers = {};
    for (size_t i = 0; i < count_own_keys(self); i++)
        advise_on_key(self, i, usage, &numbers, text);
    advise_on_numbers(locale, usage->delimiter, numbers, text);
    if (usage->has_keys)
        advise_on_unused(self, usage, text);
}

/* Annotation. */

/* The columns that text takes in the thread's locale. A tab is shown as one, and so is a stray byte. */
static size_t count_columns(span text)
{
    size_t columns = 0;
    for (text_reader in = reader_of(text); in.at < in.end;) {
        wchar_t character = *in.at;
        size_t left = reader_rest(&in).bytes;
        size_t bytes = *in.at < 0x80 ? 1 : mbrtowc(&character, (const char *)in.at, left, &(mbstate_t){});
        int width = bytes > left || character == '\t' ? 1 : wcwidth(character);
        columns += width >= 0 ? (size_t)width : !iswcntrl((wint_t)character);
        in.at += bytes == (size_t)-2 ? left : bytes > left ? 1 : bytes;
    }
    return columns;
}

static void append_repeated(buffer *text, uint8_t byte, size_t count)
{
    while (count--)
        buffer_append_byte(text, byte);
}

static void mark_part(span line, span part, buffer *text)
{
    size_t columns = count_columns(part);
    append_repeated(text, ' ', count_columns((span){line.data, (size_t)(part.data - line.data)}));
    append_repeated(text, '_', columns);
    buffer_append_text(text, columns ? "\n" : "^ no match for key\n");
}

void gnu_keys_annotate(const key_list *self, const gnu_usage *usage, span line, const span *cells,
                       buffer *text)
{
    for (size_t i = 0; i < line.bytes; i++)
        buffer_append_byte(text, line.data[i] == '\t' ? '>' : line.data[i]);
    buffer_append_byte(text, '\n');

    SCOPED_BUFFER scratch = {};
    locale_t callers = uselocale(self->gnu_locale->handle);
    size_t keys = count_own_keys(self);
    for (size_t i = 0; i < keys; i++)
        mark_part(line, gnu_part_read(&key_list_spec(self, i)->gnu, cells[i], &scratch), text);
    if (!keys || usage->breaks_ties)
        mark_part(line, line, text);
    uselocale(callers);
}
