/* GNU sort's -k, F[.C][FLAGS][,F[.C][FLAGS]], with its rules: a key with no flag of its own takes all the
 * global ones, and a key with any takes none. */
#include "base/show.h"
#include "key/spec.h"

static const char FLAGS[] = "bdfghiMnrV";

static unsigned flag_bit(int letter)
{
    const char *found = letter ? strchr(FLAGS, letter) : nullptr;
    return found ? 1U << (found - FLAGS) : 0;
}

static unsigned take_flags(text_reader *in)
{
    unsigned flags = 0;
    while (flag_bit(reader_peek(in)))
        flags |= flag_bit(*in->at++);
    return flags;
}

/* Returns the fault, or null. */
static const char *take_position(text_reader *in, gnu_position *position, unsigned *flags)
{
    const size_t beyond_any_line = SIZE_MAX / 4;
    span digits = reader_digits(in);
    if (!digits.bytes)
        return "a field number is missing";
    position->field = size_min(digits_value(digits), beyond_any_line);
    if (!position->field)
        return "fields are counted from 1";
    if (reader_take(in, '.')) {
        digits = reader_digits(in);
        if (!digits.bytes)
            return "a character number is missing after the dot";
        position->character = size_min(digits_value(digits), beyond_any_line);
    }
    unsigned own = take_flags(in);
    position->skips_blanks = own & flag_bit('b');
    *flags |= own;
    return nullptr;
}

static const char *read_positions(const char *text, key_field *field, unsigned *flags)
{
    text_reader in = reader_of(span_of_text(text));
    const char *fault = take_position(&in, &field->start, flags);
    if (!fault && !field->start.character)
        return "characters are counted from 1";
    if (!fault && reader_take(&in, ','))
        fault = take_position(&in, &field->end, flags);
    if (!fault && in.at < in.end)
        return "only the letters b d f g h i M n r V may follow a position";
    return fault;
}

static status choose_order(unsigned flags, gnu_order *order, error *err)
{
    order->folds = flags & flag_bit('f');
    order->ignores = (char)(flags & flag_bit('d') ? 'd' : flags & flag_bit('i') ? 'i' : 0);
    for (const char *method = "ghMnV"; *method; method++) {
        if (!(flags & flag_bit(*method)))
            continue;
        int rival = order->method ? order->method : *method != 'V' ? order->ignores : 0;
        if (rival)
            return error_set(err, STATUS_USAGE, "options '-%c%c' are incompatible", rival, *method);
        order->method = *method;
    }
    return STATUS_OK;
}

status key_list_parse_gnu(key_list *self, const char *text, const char *global_flags, error *err)
{
    key_field field = {.kind = FIELD_GNU, .start = {.field = 1, .character = 1}};
    unsigned flags = 0;
    const char *fault = text ? read_positions(text, &field, &flags) : nullptr;
    if (fault)
        return error_set(err, STATUS_USAGE,
                         "invalid key -k %s: %s; a key looks like -k2,2n, and --by takes names",
                         show_value(span_of_text(text)).text, fault);
    bool inherits = !flags && global_flags;
    if (inherits) {
        text_reader in = reader_of(span_of_text(global_flags));
        flags = take_flags(&in);
        field.start.skips_blanks = field.end.skips_blanks = flags & flag_bit('b');
    }

    key_spec spec = {.type = TYPE_GNU, .declared = true, .descending = flags & flag_bit('r')};
    TRY(choose_order(flags, &spec.gnu, err));
    spec.name = strdup(text ? text : "line");
    buffer_printf(&spec.written, "-k%s%s%s", text ? text : "1", inherits && flags ? " -" : "",
                  inherits ? global_flags : "");
    return key_list_append(self, &spec, field, err);
}
