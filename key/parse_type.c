/* The TYPE of a key, with what its brackets hold. */
#include "base/show.h"
#include "key/listed.h"
#include "key/syntax.h"

bool syntax_is_binary_type(span word, binary_type *type)
{
    text_reader in = reader_of(word);
    uint8_t kind = ascii_lower(reader_peek(&in));
    if (kind != 'u' && kind != 'i' && kind != 'f')
        return false;
    in.at++;
    uint64_t bits = digits_value(reader_digits(&in));
    bool big_endian = reader_take_text(&in, "be");
    bool has_order = big_endian || reader_take_text(&in, "le");
    bool has_width = bits == 32 || bits == 64 || (kind != 'f' && (bits == 8 || bits == 16));
    if (in.at < in.end || !has_width || (!has_order && bits > 8))
        return false;
    *type = (binary_type){(char)kind, (uint8_t)(bits / 8), big_endian};
    return true;
}

static status parse_mark(key_syntax *self, key_spec *spec)
{
    if (syntax_take_word(self, "point"))
        spec->mark = MARK_POINT;
    else if (syntax_take_word(self, "comma"))
        spec->mark = MARK_COMMA;
    else
        return syntax_fault(self, syntax_place(self), "the decimal mark is %s(point) or %s(comma)",
                            key_type_word(spec->type), key_type_word(spec->type));
    spec->mark_declared = true;
    return syntax_expect(self, ')');
}

static status parse_pattern(key_syntax *self, key_spec *spec)
{
    const uint8_t *place = syntax_place(self);
    buffer text = {};
    TRY(syntax_keep(self, syntax_value(self, ")", &text), &text, &spec->pattern));
    if (!strchr(spec->pattern, '%'))
        return syntax_fault(self, place, "expected dmy, mdy, a year, or a pattern such as '%%d/%%m/%%Y'");
    const char *fault = date_pattern_fault(spec->pattern);
    if (fault)
        return syntax_fault(self, place + (*place == '"' || *place == '\'') + (fault - spec->pattern),
                            "a date pattern has no directive %s",
                            show_value((span){(const uint8_t *)fault, strnlen(fault, 2)}).text);
    return STATUS_OK;
}

static status parse_first_year(key_syntax *self, key_spec *spec)
{
    constexpr uint64_t LEAST = 100;
    constexpr uint64_t MOST = YEAR_LIMIT - 99;
    const uint8_t *place = syntax_place(self);
    uint64_t year = digits_value(reader_digits(&self->in));
    if (year < LEAST || year > MOST)
        return syntax_fault(self, place,
                            "expected the first of the hundred years that two digits name, such as 1930");
    spec->first_year = (int)year;
    return STATUS_OK;
}

/* An order or a pattern, a first year, or both. */
static status parse_date_form(key_syntax *self, key_spec *spec)
{
    const char *place = (const char *)syntax_place(self);
    spec->order_declared = !ascii_is_digit((uint8_t)*place) || place[strcspn(place, "%)")] == '%';
    if (syntax_take_word(self, "dmy"))
        spec->order = ORDER_DAY_FIRST;
    else if (syntax_take_word(self, "mdy"))
        spec->order = ORDER_MONTH_DECLARED;
    else if (spec->order_declared)
        TRY(parse_pattern(self, spec));
    if (!spec->order_declared || syntax_take(self, ','))
        TRY(parse_first_year(self, spec));
    return syntax_expect(self, ')');
}

static status parse_list(key_syntax *self, key_spec *spec)
{
    TRY(syntax_expect(self, '('));
    if (syntax_take(self, '@')) {
        buffer path = {};
        TRY(syntax_keep(self, syntax_value(self, ")", &path), &path, &spec->list_path));
        TRY(listed_read_file(self->list, spec, self->err));
    } else {
        do {
            TRY(syntax_value(self, ",)", &spec->items));
            buffer_append_byte(&spec->items, 0);
        } while (syntax_take(self, ','));
    }
    TRY(buffer_status(&spec->items, self->err));
    return syntax_expect(self, ')');
}

static bool find_type(span word, key_spec *spec, key_type *type)
{
    for (*type = 0; *type < KEY_TYPE_COUNT; (*type)++)
        if (key_type_word(*type) && ascii_is_word(word, key_type_word(*type)))
            return true;
    *type = TYPE_BINARY;
    return syntax_is_binary_type(word, &spec->binary);
}

status syntax_type(key_syntax *self, span word, key_spec *spec, bool *known)
{
    key_type type;
    *known = find_type(word, spec, &type);
    if (!*known)
        return STATUS_OK;
    if (spec->declared)
        return syntax_fault(self, word.data, "the key has a type already");
    spec->type = type;
    spec->declared = true;
    if ((type == TYPE_NUMBER || type == TYPE_SIZE) && syntax_take(self, '('))
        TRY(parse_mark(self, spec));
    else if (type == TYPE_DATE && syntax_take(self, '('))
        TRY(parse_date_form(self, spec));
    else if (type == TYPE_LIST)
        TRY(parse_list(self, spec));
    buffer_append(&spec->written, word.data, reader_since(&self->in, word.data).bytes);
    return STATUS_OK;
}
