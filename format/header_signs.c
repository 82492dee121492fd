/* What the first records of a table show: whether the very first is a header, and whether fields are padded.
 * The answers depend on the bytes alone, never on how a pipe delivered them. */
#include "base/show.h"
#include "format/header_search.h"
#include "key/value.h"

constexpr size_t SIGN_BYTES = 64 * KIB;
constexpr size_t SIGN_RECORDS = 1000;

#define QUESTION "say with --header or --no-header whether it names the columns"

/* The text from `at` that is looked into, and whether the input goes on. Of an endless stream it is a line.
 */
static status look_ahead(header_search *self, size_t at, span *text, bool *goes_on, error *err)
{
    size_t end = at + SIGN_BYTES;
    if (self->head.options->source.eager) {
        TRY(head_line(&self->head, at, &end, err));
        *goes_on = false;
    } else {
        TRY(head_need(&self->head, end + 1, err));
        *goes_on = self->head.ahead.bytes > end;
    }
    *text = head_span(&self->head, at, size_min(end, self->head.ahead.bytes));
    return STATUS_OK;
}

/* Takes the first record off `text`. It is empty if there is no whole one. */
static span take_record(table_dialect dialect, span *text, bool goes_on)
{
    field_walk walk = field_walk_start(dialect, *text);
    while (!walk.done)
        field_walk_next(&walk);
    span record = span_between(text->data, goes_on && walk.at == walk.end ? text->data : walk.at);
    *text = span_between(walk.at, walk.end);
    return record;
}

typedef enum column_sign : uint8_t { SIGN_NONE_YET, SIGN_TYPED, SIGN_ALIKE } column_sign;

/* A header shows by a column in which it has the only value that is neither typed nor null. */
static status stands_out(header_search *self, extent first, bool *is_distinct, bool *is_alone, error *err)
{
    SCOPED_BUFFER signs = {};
    for (size_t i = 0; i < BUFFER_COUNT(&self->values, span); i++)
        buffer_append_byte(&signs, value_is_null_word(BUFFER_ITEMS(&self->values, span)[i]) ? SIGN_ALIKE
                                                                                            : SIGN_NONE_YET);
    TRY(buffer_status(&signs, err));
    span rest;
    bool goes_on;
    TRY(look_ahead(self, first.end, &rest, &goes_on, err));
    *is_alone = !rest.bytes;
    for (size_t count = 0; count < SIGN_RECORDS && rest.bytes; count++) {
        TRY(split_text(self, take_record(dialect_of(self, self->delimiters[0]), &rest, goes_on),
                       self->delimiters[0], err));
        /* The last lines may be a footer. */
        if (count && !rest.bytes && self->head.options->keep_footer_lines)
            break;
        for (size_t i = 0; i < size_min(BUFFER_COUNT(&self->values, span), signs.bytes); i++) {
            span value = BUFFER_ITEMS(&self->values, span)[i];
            if (signs.data[i] != SIGN_ALIKE && !value_is_null_word(value))
                signs.data[i] = value_is_typed(value) ? SIGN_TYPED : SIGN_ALIKE;
        }
    }
    *is_distinct = signs.data && memchr(signs.data, SIGN_TYPED, signs.bytes);
    return STATUS_OK;
}

status header_check_unnamed(header_search *self, extent record, error *err)
{
    const format_options *options = self->head.options;
    TRY(split(self, record, self->delimiters[0], err));
    /* A number past the last column, such as a year, can only be a name. */
    for (size_t i = 0; i < options->field_count; i++) {
        if (options->fields[i].number > BUFFER_COUNT(&self->values, span) &&
            column_is_named(self->owner, &self->values, &options->fields[i]))
            return STATUS_OK;
    }
    if (options->field_count)
        return error_set(err, STATUS_USAGE, "the keys are numbers, so this may be data; " QUESTION);
    const span *typed = typed_value(self);
    if (typed)
        return error_set(err, STATUS_USAGE, "the first record holds %s, so it may be data; " QUESTION,
                         show_value(*typed).text);
    bool is_distinct, is_alone;
    TRY(stands_out(self, record, &is_distinct, &is_alone, err));
    if (is_distinct || (is_alone && options->path_count <= 1))
        return STATUS_OK;
    return error_set(err, STATUS_USAGE, "nothing tells the first record apart from the data; " QUESTION);
}

/* Whether every delimiter of the first record, and at least one, has a space after it. */
static bool is_spaced(table_dialect dialect, span text)
{
    field_walk walk = field_walk_start(dialect, text);
    field_walk_next(&walk);
    bool spaced = !walk.done;
    while (spaced && !walk.done)
        spaced = span_starts_with(field_walk_next(&walk), " ");
    return spaced;
}

static bool has_space_before_quote(span text)
{
    const uint8_t *end = text.data + text.bytes, *at = text.data;
    while (at < end && (at = find_byte(at + 1, end, '"')) < end && at[-1] != ' ') {
    }
    return at < end;
}

/* Padding is skipped if some quoted field has it, and that reading breaks none. */
status header_find_padding(header_search *self, size_t at, error *err)
{
    table_dialect dialect = dialect_of(self, self->delimiters[0]);
    if (dialect.delimiter == ' ')
        return STATUS_OK;
    span rest;
    bool goes_on, is_seen = false, is_broken = false, spans_lines = false;
    TRY(look_ahead(self, at, &rest, &goes_on, err));
    dialect.padding = PADDING_SKIPPED;
    self->padding = is_spaced(dialect, rest) ? PADDING_KEPT : PADDING_NONE;
    if (!has_space_before_quote(rest))
        return STATUS_OK;
    for (field_walk walk = field_walk_start(dialect, rest); walk.at < walk.end && !is_broken;) {
        span field = field_walk_next(&walk);
        if (goes_on && walk.at == walk.end)
            break;
        is_seen |= walk.is_padded_quote;
        /* One that spans lines may have been closed by another field's opening quote, which breaks what
         * follows. */
        spans_lines |= walk.is_padded_quote && memchr(field.data, dialect.terminator, field.bytes);
        is_broken = (walk.is_padded_quote || spans_lines) && walk.fault != FIELD_SOUND;
    }
    if (is_seen && !is_broken)
        self->padding = PADDING_SKIPPED;
    return STATUS_OK;
}
