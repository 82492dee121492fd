/* The orders of GNU sort in the C locale, as bytes. Where GNU sort compares two values, each function here
 * writes what that comparison looks at, in the sequence in which it looks. */
#include "key/text.h"
#include "key/value.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static bool is_ignored(gnu_order order, unsigned byte)
{
    if (order.ignores == 'd')
        return !ascii_is_digit(byte) && !ascii_is_letter(byte) && !gnu_is_blank(byte);
    return order.ignores == 'i' && (byte < ' ' || byte > '~');
}

static void put_bytes(key_sink *sink, gnu_order order, span cell)
{
    key_sink out = *sink;
    for (size_t i = 0; i < cell.bytes; i++)
        if (!is_ignored(order, cell.data[i]))
            text_put_byte(&out, order.folds ? ascii_upper(cell.data[i]) : cell.data[i]);
    sink_byte(&out, TEXT_END);
    *sink = out;
}

static text_reader after_blanks(span cell)
{
    text_reader in = reader_of(cell);
    while (gnu_is_blank(reader_peek(&in)))
        in.at++;
    return in;
}

/* -n, and -h, where the unit comes before the number. */
static void put_numeric(key_sink *sink, gnu_order order, span cell)
{
    static const char UNITS[] = "KMGTPEZY";
    text_reader in = after_blanks(cell);
    bool negative = reader_take(&in, '-');
    const uint8_t *start = in.at;
    size_t whole = reader_digits(&in).bytes;
    if (reader_take(&in, '.'))
        reader_digits(&in);
    decimal value = number_of_digits(reader_since(&in, start), whole, negative);
    if (order.method == 'h') {
        uint8_t letter = reader_peek(&in);
        const char *unit =
            memchr(UNITS, order.folds || letter == 'k' ? ascii_upper(letter) : letter, sizeof UNITS - 1);
        int power = unit && value.digits.bytes ? (int)(unit - UNITS) + 1 : 0;
        sink_byte(sink, (unsigned)(NUMBER_TAG_ZERO + (negative ? -power : power)));
    }
    number_put(sink, &value);
}

static void put_month(key_sink *sink, span cell)
{
    text_reader in = after_blanks(cell);
    in.end = in.at + size_min(reader_rest(&in).bytes, 3);
    sink_byte(sink, (unsigned)date_take_name(&in, CALENDAR_MONTHS, 12));
}

enum { FLOAT_NONE, FLOAT_NAN, FLOAT_NEGATIVE, FLOAT_ZERO, FLOAT_POSITIVE };
/* x87's long double has padding after its ten bytes. */
enum { FLOAT_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double) };

static void put_float(key_sink *sink, long double value)
{
    uint8_t bytes[sizeof value];
    long double size = isnan(value) ? value : fabsl(value);
    memcpy(bytes, &size, sizeof bytes);
    if (isnan(value)) {
        sink_byte(sink, FLOAT_NAN);
        sink_span(sink, (span){bytes, FLOAT_BYTES}); /* GNU sort orders NaNs as they lie in memory. */
        return;
    }
    sink_byte(sink, value < 0 ? FLOAT_NEGATIVE : value > 0 ? FLOAT_POSITIVE : FLOAT_ZERO);
    for (size_t i = FLOAT_BYTES; i--;)
        sink_byte(sink, value < 0 ? ~(unsigned)bytes[i] : bytes[i]);
}

static status put_general(value_tools *tools, key_sink *sink, span cell, error *err)
{
    TRY(value_tools_need_c_locale(tools, err));
    text_reader in = reader_of(cell);
    while (ascii_is_space(reader_peek(&in)))
        in.at++;
    const uint8_t *start = in.at;
    while (reader_peek(&in) > ' ' && *in.at != ',' && *in.at <= 'z')
        in.at++;
    tools->scratch.bytes = 0;
    buffer_append(&tools->scratch, start, reader_since(&in, start).bytes);
    const char *text = buffer_text(&tools->scratch);
    TRY(buffer_status(&tools->scratch, err));

    char *end;
    long double value = strtold_l(text, &end, tools->c_locale);
    if (end == text)
        sink_byte(sink, FLOAT_NONE);
    else
        put_float(sink, value);
    return STATUS_OK;
}

/* Stretches of other characters and of digits take turns. A tilde is below the end of a stretch, and letters
 * are below the other characters. */
static void put_version_parts(key_sink *sink, span name)
{
    enum { TILDE = 1, STRETCH_END = 2, OTHERS = 0x80, HIGH_OTHERS = 0xFF };
    text_reader in = reader_of(name);
    do {
        for (; in.at < in.end && !ascii_is_digit(*in.at); in.at++) {
            unsigned byte = *in.at;
            if (OTHERS + byte >= HIGH_OTHERS)
                sink_big(sink, HIGH_OTHERS << 8 | byte, 2);
            else
                sink_byte(sink, byte == '~' ? TILDE : ascii_is_letter(byte) ? byte : OTHERS + byte);
        }
        sink_byte(sink, STRETCH_END);
        text_put_digits(sink, reader_digits(&in));
    } while (in.at < in.end);
    sink_byte(sink, STRETCH_END);
}

/* The name less its extensions, each of which is a dot, a letter or tilde, then letters, digits and tildes.
 */
static span version_stem(span name)
{
    span stem = name;
    for (size_t at = name.bytes; at--;) {
        uint8_t byte = name.data[at];
        if (byte == '.' && at + 1 < stem.bytes && !ascii_is_digit(name.data[at + 1]))
            stem.bytes = at;
        else if (!ascii_is_letter(byte) && !ascii_is_digit(byte) && byte != '~')
            break;
    }
    return stem;
}

static void put_version(key_sink *sink, span name)
{
    enum { HIDDEN = 3, VISIBLE = 4 };
    if (name.bytes <= 2 && ascii_abbreviates(name, "..")) {
        sink_byte(sink, (unsigned)name.bytes);
        return;
    }
    sink_byte(sink, name.data[0] == '.' ? HIDDEN : VISIBLE);
    span stem = version_stem(name);
    put_version_parts(sink, stem);
    sink_byte(sink, stem.bytes < name.bytes);
    if (stem.bytes < name.bytes)
        put_version_parts(sink, name);
}

static status filter_cell(value_tools *tools, gnu_order order, span *cell, error *err)
{
    tools->scratch.bytes = 0;
    uint8_t *kept = buffer_reserve(&tools->scratch, cell->bytes);
    if (!kept)
        return error_no_memory(err);
    size_t bytes = 0;
    for (size_t i = 0; i < cell->bytes; i++)
        if (!is_ignored(order, cell->data[i]))
            kept[bytes++] = order.folds ? ascii_upper(cell->data[i]) : cell->data[i];
    *cell = (span){kept, bytes};
    return STATUS_OK;
}

status gnu_put(value_tools *tools, key_sink *sink, gnu_order order, span cell, error *err)
{
    if (!cell.bytes)
        cell = span_of_text("");
    switch (order.method) {
    case 'g':
        return put_general(tools, sink, cell, err);
    case 'h':
    case 'n':
        put_numeric(sink, order, cell);
        break;
    case 'M':
        put_month(sink, cell);
        break;
    case 'V':
        if (order.folds || order.ignores)
            TRY(filter_cell(tools, order, &cell, err));
        put_version(sink, cell);
        break;
    default:
        put_bytes(sink, order, cell);
    }
    return STATUS_OK;
}
