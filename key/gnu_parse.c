/* GNU sort's -k, F[.C][FLAGS][,F[.C][FLAGS]], and its old form, +F[.C][FLAGS][ -F[.C][FLAGS]], which counts
 * from 0. A key with no flag of its own takes all the global ones, and a key with any takes none. */
#include "key/gnu_locale.h"
#include "key/spec.h"

constexpr size_t BEYOND_ANY_LINE = SIZE_MAX / 4;
/* -k +1 is field 1, so the old form is given behind this mark, as in "old +1 -2". */
static const char OLD_KEY_MARK[] = "old ";

static unsigned take_flags(text_reader *in)
{
    unsigned flags = 0;
    while (gnu_flag(reader_peek(in)))
        flags |= gnu_flag(*in->at++);
    return flags;
}

static unsigned without_overridden(unsigned flags)
{
    return flags & gnu_flag('d') ? flags & ~gnu_flag('i') : flags;
}

unsigned gnu_flags_of(const char *letters)
{
    text_reader in = reader_of(span_of_text(letters));
    return without_overridden(take_flags(&in));
}

gnu_letters gnu_letters_of(unsigned flags)
{
    gnu_letters letters = {};
    char *to = letters.text;
    for (const char *letter = GNU_FLAGS; *letter; letter++)
        if (flags & gnu_flag(*letter))
            *to++ = *letter;
    return letters;
}

typedef struct key_parser {
    const gnu_locale *locale;
    const char *text; /* What a message quotes. */
    text_reader in;
    unsigned flags;
} key_parser;

static status refuse(const key_parser *self, const char *fault, error *err)
{
    return error_set(err, STATUS_USAGE, "%s: invalid field specification %s%s%s", fault,
                     GNU_QUOTED(self->locale, self->text));
}

/* As strtoul, it lets white space and a plus sign go before the digits. */
static status take_count(key_parser *self, const char *place, size_t *count, error *err)
{
    const char *start = (const char *)self->in.at;
    while (ascii_is_space(reader_peek(&self->in)))
        self->in.at++;
    reader_take(&self->in, '+');
    span digits = reader_digits(&self->in);
    if (!digits.bytes)
        return error_set(err, STATUS_USAGE, "invalid number %s: invalid count at start of %s%s%s", place,
                         GNU_QUOTED(self->locale, start));
    *count = size_min(digits_value(digits), BEYOND_ANY_LINE);
    return STATUS_OK;
}

static status take_position(key_parser *self, const char *place, size_t first_field, gnu_position *position,
                            error *err)
{
    TRY(take_count(self, place, &position->field, err));
    if (position->field < first_field)
        return refuse(self, "field number is zero", err);
    if (reader_take(&self->in, '.'))
        TRY(take_count(self, "after '.'", &position->character, err));
    unsigned own = take_flags(&self->in);
    position->skips_blanks = own & gnu_flag('b');
    self->flags |= own;
    return STATUS_OK;
}

static status take_key(key_parser *self, key_field *field, error *err)
{
    TRY(take_position(self, "at field start", 1, &field->start, err));
    if (!field->start.character)
        return refuse(self, "character offset is zero", err);
    return reader_take(&self->in, ',') ? take_position(self, "after ','", 1, &field->end, err) : STATUS_OK;
}

static status take_old_key(key_parser *self, key_field *field, error *err)
{
    field->start.character = 0;
    TRY(take_position(self, "at field start", 0, &field->start, err));
    field->start.field++;
    field->start.character++;
    if (!reader_take_text(&self->in, " -"))
        return STATUS_OK;
    self->text = (const char *)self->in.at - 1;
    TRY(take_position(self, "after '-'", 0, &field->end, err));
    field->end.field += field->end.character || !field->end.field;
    return STATUS_OK;
}

static status read_positions(key_parser *self, bool is_old_form, key_field *field, error *err)
{
    self->in = reader_of(span_of_text(self->text));
    TRY(is_old_form ? take_old_key(self, field, err) : take_key(self, field, err));
    return self->in.at < self->in.end ? refuse(self, "stray character in field spec", err) : STATUS_OK;
}

static bool is_localized(const gnu_order *order)
{
    const gnu_locale *locale = order->locale;
    if (order->method == 'n')
        return locale->radix != '.';
    return !gnu_collation_is_by_bytes(&locale->collation) || (order->folds && !locale->folds_as_ascii);
}

static status choose_order(unsigned flags, gnu_order *order, error *err)
{
    order->flags = flags = without_overridden(flags);
    order->folds = flags & gnu_flag('f');
    order->ignores = (char)(flags & gnu_flag('d') ? 'd' : flags & gnu_flag('i') ? 'i' : 0);
    /* -R overrides -V, and both go with -d and -i. */
    unsigned rivals = order->ignores || flags & gnu_flags_of("RV");
    for (const char *method = "VRghMn"; *method; method++) {
        if (flags & gnu_flag(*method)) {
            order->method = *method;
            rivals += *method != 'V' && *method != 'R';
        }
    }
    order->is_localized = is_localized(order);
    return rivals <= 1 ? STATUS_OK
                       : error_set(err, STATUS_USAGE, "options '-%s' are incompatible",
                                   gnu_letters_of(flags & ~gnu_flags_of("br")).text);
}

status key_list_parse_gnu(key_list *self, const char *text, const char *global_flags, error *err)
{
    if (!self->gnu_locale)
        TRY(gnu_locale_create(false, &self->gnu_locale, err));
    key_field field = {.kind = FIELD_GNU, .start = {.field = 1, .character = 1}};
    key_spec spec = {.type = TYPE_GNU, .declared = true, .gnu.locale = self->gnu_locale};
    key_parser parser = {.locale = self->gnu_locale, .text = text};
    spec.gnu.is_old_form = text && strncmp(text, OLD_KEY_MARK, strlen(OLD_KEY_MARK)) == 0;
    if (spec.gnu.is_old_form)
        parser.text += strlen(OLD_KEY_MARK);
    if (text && read_positions(&parser, spec.gnu.is_old_form, &field, err) != STATUS_OK) {
        if (!self->gnu_locale->is_from_environment)
            error_append(err, "; a key looks like -k2,2n, and --by takes names");
        return STATUS_USAGE;
    }
    bool inherits = !parser.flags && global_flags;
    if (inherits) {
        parser.flags = gnu_flags_of(global_flags);
        field.start.skips_blanks = field.end.skips_blanks = parser.flags & gnu_flag('b');
    }
    spec.descending = parser.flags & gnu_flag('r');
    TRY(choose_order(parser.flags, &spec.gnu, err));
    spec.name = strdup(text ? text : "line");
    buffer_printf(&spec.written, "-k%s%s%s", text ? text : "1", inherits && parser.flags ? " -" : "",
                  inherits ? global_flags : "");
    return key_list_append(self, &spec, field, err);
}

status gnu_keys_use_environment(key_list *self, error *err)
{
    return gnu_locale_create(true, &self->gnu_locale, err);
}

bool gnu_keys_are_whole_line(const key_list *self)
{
    if (key_list_count(self) != 1)
        return false;
    const key_spec *spec = key_list_spec(self, 0);
    const key_field *field = key_list_fields(self);
    return spec->type == TYPE_GNU && !(spec->gnu.flags & ~gnu_flag('r')) && !spec->gnu.is_localized &&
           field->start.field == 1 && field->start.character == 1 && !field->start.skips_blanks &&
           !field->end.field;
}

bool gnu_keys_collate(const key_list *self)
{
    return self->gnu_locale && !gnu_collation_is_by_bytes(&self->gnu_locale->collation);
}

status gnu_keys_add_last_resort(key_list *self, bool descending, error *err)
{
    TRY(key_list_parse_gnu(self, nullptr, descending ? "r" : "", err));
    key_list_spec(self, key_list_count(self) - 1)->gnu.is_last_resort = true;
    return STATUS_OK;
}

bool gnu_keys_use_first_orders(key_list *self, bool is_chosen)
{
    bool has_any = false;
    for (size_t i = 0; i < key_list_count(self); i++) {
        gnu_order *order = &key_list_spec(self, i)->gnu;
        order->is_first_release = is_chosen;
        has_any |= order->method == 'h' || order->method == 'V';
    }
    return has_any;
}

bool gnu_keys_are_random(const key_list *self)
{
    for (size_t i = 0; i < key_list_count(self); i++)
        if (key_list_spec(self, i)->gnu.method == 'R')
            return true;
    return false;
}

void gnu_keys_seed(key_list *self, const uint8_t seed[GNU_SEED_BYTES])
{
    memcpy(self->gnu_locale->seed, seed, GNU_SEED_BYTES);
}
