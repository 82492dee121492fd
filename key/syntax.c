/* The smallest pieces of --by. There is no tokeniser, since what ends a value depends on where it stands. */
#include "key/syntax.h"

constexpr size_t SHOWN_AROUND_BYTES = 60;

static bool continues_character(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

status syntax_mark(const key_syntax *self, const uint8_t *place, status code)
{
    if (code != STATUS_USAGE)
        return code;
    const uint8_t *from = place - size_min((size_t)(place - self->start), SHOWN_AROUND_BYTES);
    const uint8_t *to = place + size_min((size_t)(self->in.end - place), SHOWN_AROUND_BYTES);
    while (from < place && continues_character(*from))
        from++;
    while (to > place && continues_character(*to))
        to--;

    int column = 0;
    error_prepend(self->err, "%s: ", self->list && self->list->has_operands ? "--aggregate" : "--by");
    error_append(self->err, "\n  ");
    for (const uint8_t *at = from; at < to; at++) {
        error_append(self->err, "%c", *at < ' ' || *at == 0x7F ? ' ' : *at);
        column += at < place && !continues_character(*at);
    }
    error_append(self->err, "\n  %*s^", column, "");
    return code;
}

const uint8_t *syntax_place(key_syntax *self)
{
    while (ascii_is_space(reader_peek(&self->in)))
        self->in.at++;
    return self->in.at;
}

bool syntax_take(key_syntax *self, char sign)
{
    text_reader before = self->in;
    syntax_place(self);
    if (reader_take(&self->in, (uint8_t)sign))
        return true;
    self->in = before;
    return false;
}

status syntax_expect(key_syntax *self, char sign)
{
    return syntax_take(self, sign) ? STATUS_OK
                                   : syntax_fault(self, syntax_place(self), "expected '%c'", sign);
}

span syntax_word(key_syntax *self)
{
    const uint8_t *start = syntax_place(self);
    while (reader_letters(&self->in).bytes || reader_digits(&self->in).bytes || reader_take(&self->in, '-') ||
           reader_take(&self->in, '_')) {
    }
    return reader_since(&self->in, start);
}

bool syntax_take_word(key_syntax *self, const char *word)
{
    text_reader before = self->in;
    if (ascii_is_word(syntax_word(self), word))
        return true;
    self->in = before;
    return false;
}

status syntax_whole_number(key_syntax *self, uint64_t least, uint64_t *number)
{
    const uint8_t *place = syntax_place(self);
    span digits = reader_digits(&self->in);
    *number = digits_value(digits);
    if (!digits.bytes || *number < least)
        return syntax_fault(self, place, "expected a whole number, %llu or more", (unsigned long long)least);
    if (*number > INT64_MAX / 2)
        return syntax_fault(self, place, "this number is too large");
    return STATUS_OK;
}

/* A doubled quote stands for one. */
static status take_quoted(key_syntax *self, buffer *text)
{
    text_reader *in = &self->in;
    const uint8_t *opening = in->at++;
    while (in->at < in->end) {
        uint8_t byte = *in->at++;
        if (byte == *opening && !reader_take(in, byte))
            return buffer_status(text, self->err);
        buffer_append_byte(text, byte);
    }
    return syntax_fault(self, opening, "this quote is never closed");
}

status syntax_value(key_syntax *self, const char *stops, buffer *text)
{
    const uint8_t *start = syntax_place(self);
    if (*start == '"' || *start == '\'')
        return take_quoted(self, text);
    self->in.at += strcspn((const char *)start, stops);
    span value = ascii_trim(reader_since(&self->in, start));
    if (!value.bytes)
        return syntax_fault(self, start, "a value is missing");
    buffer_append(text, value.data, value.bytes);
    return buffer_status(text, self->err);
}

status syntax_name(key_syntax *self, buffer *text)
{
    const uint8_t *start = syntax_place(self);
    for (uint8_t byte = *start; !ascii_is_space(byte) && !strchr(",;()", byte); byte = *self->in.at) {
        if (byte == '"')
            TRY(take_quoted(self, text));
        else
            buffer_append_byte(text, *self->in.at++);
    }
    if (self->in.at == start)
        return syntax_fault(self, start, "a name is missing");
    return buffer_status(text, self->err);
}

status syntax_keep(key_syntax *self, status result, buffer *text, char **kept)
{
    if (result == STATUS_OK) {
        const char *contents = buffer_text(text);
        *kept = text->failed ? nullptr : strdup(contents);
        result = *kept ? STATUS_OK : error_no_memory(self->err);
    }
    buffer_free(text);
    return result;
}

status syntax_label(key_syntax *self, char **label)
{
    buffer name = {};
    status result = *syntax_place(self) == '\'' ? syntax_value(self, "", &name) : syntax_name(self, &name);
    return syntax_keep(self, result, &name, label);
}
