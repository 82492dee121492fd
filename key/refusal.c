#include "key/refusal.h"

#include "base/show.h"
#include "key/figure.h"
#include "key/sense.h"

status refusal_start(const key_spec *spec, span cell, status code, const char *fault, error *err)
{
    return error_set(err, code, "column %s: %s %s", show_value(span_of_text(spec->name)).text,
                     show_value(cell).text, fault);
}

void refusal_offer_types(const key_spec *spec, const char *type, const char *other_type, error *err)
{
    const char *quote = strpbrk(spec->name, " ,;()") ? "\"" : "";
    shown name = show_value(span_of_text(spec->name));
    name.text[strlen(name.text) - 1] = '\0';
    const char *types[] = {type, other_type};
    for (size_t i = 0; i < COUNT_OF(types) && types[i]; i++)
        error_append(err, spec->is_operand ? "%s (%s%s%s %s)" : "%s --by '%s%s%s %s'", i ? " or" : "write",
                     quote, name.text + 1, quote, types[i]);
    if (spec->is_operand)
        error_append(err, " in --aggregate");
}

status refusal_of_doubt(const key_spec *spec, span cell, const char *fault, const char *type,
                        const char *other_type, error *err)
{
    status code = refusal_start(spec, cell, STATUS_BAD_INPUT, fault, err);
    error_append(err, "; ");
    refusal_offer_types(spec, type, other_type, err);
    return code;
}

/* A type that reads both this value and those that chose the key's own; text if there is no better one. */
static key_type fitting_type(const key_spec *spec, span cell)
{
    value_senses senses = sense_value(cell);
    figure read;
    bool is_duration = figure_read_duration(cell, &read) == READING_DONE && !read.is_weak;
    if (spec->type == TYPE_DATE)
        return is_duration && spec->detail == DETAIL_NO_DAY ? TYPE_DURATION : TYPE_TEXT;
    if (spec->type == TYPE_NUMBER && senses.address)
        return TYPE_ADDRESS;
    if (spec->type == TYPE_NUMBER && is_duration)
        return TYPE_DURATION;
    if (spec->type == TYPE_NUMBER && senses.date && !senses.like_version)
        return TYPE_DATE;
    return TYPE_NATURAL;
}

status refusal_of_misfit(const key_spec *spec, span cell, const char *fault, error *err)
{
    status code = refusal_start(spec, cell, STATUS_BAD_RECORD, fault, err);
    if (spec->voted) {
        key_type fitting = fitting_type(spec, cell);
        error_append(err, "; the type %s was inferred from the first values: to sort this one too, ",
                     key_type_word(spec->type));
        refusal_offer_types(spec, key_type_word(fitting), fitting == TYPE_TEXT ? nullptr : "text", err);
    }
    error_append(err, "; --null TEXT marks a missing value");
    return code;
}
