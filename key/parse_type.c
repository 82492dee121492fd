/* The TYPE of a key, with what its brackets hold. */
#include "base/show.h"
#include "base/system.h"
#include "key/syntax.h"
#include "key/text.h"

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
        return syntax_fault(self, syntax_place(self), "the decimal mark is num(point) or num(comma)");
    spec->mark_declared = true;
    return syntax_expect(self, ')');
}

static status parse_date_form(key_syntax *self, key_spec *spec)
{
    const uint8_t *place = syntax_place(self);
    if (syntax_take_word(self, "dmy")) {
        spec->order = ORDER_DAY_FIRST;
    } else if (syntax_take_word(self, "mdy")) {
        spec->order = ORDER_MONTH_DECLARED;
    } else {
        buffer text = {};
        TRY(syntax_keep(self, syntax_value(self, ")", &text), &text, &spec->pattern));
        if (!strchr(spec->pattern, '%'))
            return syntax_fault(self, place, "expected dmy, mdy or a pattern such as '%%d/%%m/%%Y'");
        const char *fault = date_pattern_fault(spec->pattern);
        if (fault)
            return syntax_fault(self, place + (*place == '"' || *place == '\'') + (fault - spec->pattern),
                                "a date pattern has no directive %s",
                                show_value((span){(const uint8_t *)fault, strnlen(fault, 2)}).text);
    }
    spec->order_declared = true;
    return syntax_expect(self, ')');
}

/* A field in double quotes, or what comes before a tab, comma or semicolon. */
static void append_first_field(span line, buffer *items)
{
    text_reader in = reader_of(line);
    size_t before = items->bytes;
    if (reader_take(&in, '"')) {
        while (reader_peek(&in) && (!reader_take(&in, '"') || reader_peek(&in) == '"'))
            buffer_append_byte(items, *in.at++);
    } else {
        bool has_tab = memchr(line.data, '\t', line.bytes);
        while (!strchr(has_tab ? "\t" : ",;", reader_peek(&in)))
            in.at++;
        span field = ascii_trim(reader_since(&in, line.data));
        buffer_append(items, field.data, field.bytes);
    }
    if (items->bytes > before)
        buffer_append_byte(items, 0);
}

static status read_list_file(key_syntax *self, const char *path, buffer *items)
{
    buffer contents = {};
    status result = system_read_file(path, &contents, self->err);
    text_reader in = reader_of(buffer_span(&contents));
    if (result == STATUS_OK && contents.bytes && memchr(contents.data, 0, contents.bytes))
        result = error_set(self->err, STATUS_USAGE, "the list %s holds zero bytes; save it as UTF-8 text",
                           show_value(span_of_text(path)).text);
    if (contents.bytes)
        reader_take_text(&in, "\xEF\xBB\xBF");
    while (result == STATUS_OK && in.at < in.end) {
        const uint8_t *start = in.at;
        while (in.at < in.end && *in.at != '\n' && *in.at != '\r')
            in.at++;
        append_first_field(reader_since(&in, start), items);
        in.at += in.at < in.end;
    }
    if (result == STATUS_OK && !items->bytes && !items->failed)
        result =
            error_set(self->err, STATUS_USAGE, "the list %s is empty", show_value(span_of_text(path)).text);
    buffer_free(&contents);
    return result;
}

static status parse_list(key_syntax *self, key_spec *spec)
{
    TRY(syntax_expect(self, '('));
    if (syntax_take(self, '@')) {
        buffer path = {};
        status result = syntax_value(self, ")", &path);
        if (result == STATUS_OK)
            result = read_list_file(self, buffer_text(&path), &spec->items);
        buffer_free(&path);
        TRY(result);
    } else {
        do {
            TRY(syntax_value(self, ",)", &spec->items));
            buffer_append_byte(&spec->items, 0);
        } while (syntax_take(self, ','));
    }
    TRY(buffer_status(&spec->items, self->err));
    return syntax_expect(self, ')');
}

/* An item that comes twice keeps its first place. */
static status index_item(key_spec *spec, span item, span rank, buffer *encoded, error *err)
{
    key_sink sink = {};
    text_put_as(&sink, item, spec->nocase, false);
    sink = (key_sink){buffer_reserve(encoded, sink.bytes), 0, sink.bytes};
    if (!sink.data)
        return error_no_memory(err);
    text_put_as(&sink, item, spec->nocase, false);
    span text = {sink.data, sink.bytes};
    memo_outcome outcome =
        memo_find(&spec->places, 0, text).bytes ? MEMO_ADDED : memo_add(&spec->places, 0, text, rank);
    if (outcome == MEMO_TOO_LONG)
        return error_set(err, STATUS_USAGE, "the list item %s is longer than 64 KiB", show_value(item).text);
    return outcome == MEMO_ADDED ? STATUS_OK : error_no_memory(err);
}

status syntax_index_list(key_spec *spec, error *err)
{
    uint64_t count = 0;
    for (size_t at = 0; at < spec->items.bytes; at++)
        count += !spec->items.data[at];
    size_t width = rank_width(count);
    spec->places.limit_bytes = SIZE_MAX;

    buffer encoded = {};
    status result = STATUS_OK;
    for (size_t at = 0, rank = 0; result == STATUS_OK && rank < count; rank++) {
        span item = span_of_text((const char *)spec->items.data + at);
        uint8_t word[sizeof(uint64_t)];
        sink_rank(&(key_sink){word, 0, sizeof word}, rank, width);
        result = index_item(spec, item, (span){word, width}, &encoded, err);
        at += item.bytes + 1;
    }
    buffer_free(&encoded);
    return result;
}

status syntax_type(key_syntax *self, span word, key_spec *spec, bool *known)
{
    static const char *const WORDS[] = {[TYPE_TEXT] = "text",
                                        [TYPE_NUMBER] = "num",
                                        [TYPE_DATE] = "date",
                                        [TYPE_NATURAL] = "natural",
                                        [TYPE_LIST] = "list"};
    key_type type = TYPE_TEXT;
    while (type < TYPE_BINARY && !ascii_is_word(word, WORDS[type]))
        type++;
    *known = type < TYPE_BINARY || syntax_is_binary_type(word, &spec->binary);
    if (!*known)
        return STATUS_OK;
    if (spec->declared)
        return syntax_fault(self, word.data, "the key has a type already");
    spec->type = type;
    spec->declared = true;
    if (type == TYPE_NUMBER && syntax_take(self, '('))
        TRY(parse_mark(self, spec));
    else if (type == TYPE_DATE && syntax_take(self, '('))
        TRY(parse_date_form(self, spec));
    else if (type == TYPE_LIST)
        TRY(parse_list(self, spec));
    buffer_append(&spec->written, word.data, reader_since(&self->in, word.data).bytes);
    return STATUS_OK;
}
