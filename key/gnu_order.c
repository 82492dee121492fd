/* The orders of GNU sort, as bytes. Where GNU sort compares two values, each function here writes what that
 * comparison looks at, in the sequence in which it looks. */
#include "key/gnu_order.h"

#include "key/gnu_locale.h"
#include "key/number.h"
#include "key/text.h"

#include <float.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <langinfo.h>
#include <math.h>
#include <stdlib.h>

static bool is_ignored(const gnu_order *order, uint8_t byte)
{
    return order->ignores == 'd' ? !order->locale->in_dictionary[byte]
                                 : order->ignores == 'i' && !order->locale->is_printable[byte];
}

static uint8_t folded(const gnu_order *order, uint8_t byte)
{
    return order->folds ? order->locale->upper[byte] : byte;
}

static void put_bytes(const gnu_order *order, key_sink *sink, span cell)
{
    key_sink out = *sink;
    for (size_t i = 0; i < cell.bytes; i++)
        if (!is_ignored(order, cell.data[i]))
            text_put_byte(&out, folded(order, cell.data[i]));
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

/* -n. Separators may stand anywhere before the radix. */
static decimal read_number(const gnu_locale *locale, text_reader in)
{
    bool negative = reader_take(&in, '-');
    const uint8_t *start = in.at;
    size_t whole = 0;
    do
        whole += reader_digits(&in).bytes;
    while (reader_take(&in, (unsigned)locale->separator));
    if (reader_take(&in, locale->radix))
        reader_digits(&in);
    return number_of_digits(reader_since(&in, start), whole, negative);
}

/* Takes a number as -h looks for its unit, where a separator counts only between digits. Returns the greatest
 * digit, or 0 if it has none. */
static uint8_t take_strict_number(const gnu_locale *locale, text_reader *in)
{
    reader_take(in, '-');
    const uint8_t *start = in->at;
    while (reader_digits(in).bytes && in->end - in->at > 1 && in->at[0] == locale->separator &&
           ascii_is_digit(in->at[1]))
        in->at++;
    if (reader_take(in, locale->radix))
        reader_digits(in);
    uint8_t greatest = 0;
    for (; start < in->at; start++)
        greatest = ascii_is_digit(*start) && *start > greatest ? *start : greatest;
    return greatest;
}

/* 1 for K, 2 for M and so on, or 0. */
static int power_of_unit(uint8_t letter)
{
    static const char UNITS[] = "KMGTPEZYRQ";
    const char *unit = memchr(UNITS, letter == 'k' ? 'K' : letter, sizeof UNITS - 1);
    return unit ? (int)(unit - UNITS) + 1 : 0;
}

/* -n, and -h, where the unit comes before the number. */
static void put_numeric(const gnu_order *order, key_sink *sink, span cell)
{
    text_reader in = after_blanks(cell);
    decimal value = read_number(order->locale, in);
    if (order->method == 'h') {
        bool is_zero = take_strict_number(order->locale, &in) <= '0';
        int power = is_zero ? 0 : power_of_unit(folded(order, reader_peek(&in)));
        if (order->is_first_release && power > power_of_unit('Y'))
            power = 0;
        sink_byte(sink, (unsigned)(NUMBER_TAG_ZERO + (value.negative ? -power : power)));
    }
    number_put(sink, &value);
}

/* Takes the longest name that fits, and returns its month from 1, or 0. */
static unsigned take_month(const gnu_locale *locale, text_reader *in)
{
    span rest = reader_rest(in);
    unsigned found = 0;
    for (unsigned month = 0; month < COUNT_OF(locale->months); month++) {
        const char *name = locale->months[month];
        size_t same = 0;
        while (name[same] && same < rest.bytes && locale->upper[rest.data[same]] == (uint8_t)name[same])
            same++;
        if (!name[same] && rest.data + same > in->at) {
            in->at = rest.data + same;
            found = month + 1;
        }
    }
    return found;
}

typedef enum float_class { FLOAT_NONE, FLOAT_NAN, FLOAT_NEGATIVE, FLOAT_ZERO, FLOAT_POSITIVE } float_class;
/* x87's long double has padding after its ten bytes. */
constexpr size_t FLOAT_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double);

/* Whether strtold finds a number. Only what could be part of one is copied for it. */
static bool take_float(const gnu_locale *locale, text_reader *in, long double *value, buffer *scratch)
{
    const char *radix = nl_langinfo_l(RADIXCHAR, locale->handle);
    text_reader ahead = *in;
    while (ascii_is_space(reader_peek(&ahead)))
        ahead.at++;
    const uint8_t *start = ahead.at;
    for (uint8_t byte;
         (byte = reader_peek(&ahead)) > ' ' && ((byte != ',' && byte <= 'z') || strchr(radix, byte));)
        ahead.at++;
    scratch->bytes = 0;
    buffer_append(scratch, start, reader_since(&ahead, start).bytes);
    const char *text = buffer_text(scratch);
    char *end;
    *value = strtold_l(text, &end, locale->handle);
    if (end != text)
        in->at = start + (end - text);
    return end != text;
}

static void put_general(const gnu_locale *locale, key_sink *sink, span cell, buffer *scratch)
{
    text_reader in = reader_of(cell);
    long double value;
    if (!take_float(locale, &in, &value, scratch)) {
        sink_byte(sink, FLOAT_NONE);
        return;
    }
    uint8_t bytes[sizeof value];
    long double size = isnan(value) ? value : fabsl(value);
    memcpy(bytes, &size, sizeof bytes);
    if (isnan(value)) {
        /* GNU sort now orders NaNs as they are printed. Checkpoints hold them as they lie in memory. */
        sink_byte(sink, FLOAT_NAN);
        if (locale->is_from_environment)
            sink_byte(sink, !signbit(value));
        else
            sink_span(sink, (span){bytes, FLOAT_BYTES});
        return;
    }
    sink_byte(sink, value < 0 ? FLOAT_NEGATIVE : value > 0 ? FLOAT_POSITIVE : FLOAT_ZERO);
    for (size_t i = FLOAT_BYTES; i--;)
        sink_byte(sink, value < 0 ? ~(unsigned)bytes[i] : bytes[i]);
}

constexpr unsigned TILDE = 1;
constexpr unsigned STRETCH_END = 2;
constexpr unsigned OTHERS = 0x80;
constexpr unsigned HIGH_OTHERS = 0xFF;
constexpr unsigned HIDDEN = 3;
constexpr unsigned VISIBLE = 4;

/* Stretches of other characters and of digits take turns. A tilde is below the end of a stretch, and letters
 * are below the other characters. */
static void put_version_parts(key_sink *sink, span name)
{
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
static span version_stem(span name, size_t least_bytes)
{
    span stem = name;
    for (size_t at = name.bytes; at-- > least_bytes;) {
        uint8_t byte = name.data[at];
        if (byte == '.' && at + 1 < stem.bytes && !ascii_is_digit(name.data[at + 1]))
            stem.bytes = at;
        else if (!ascii_is_letter(byte) && !ascii_is_digit(byte) && byte != '~')
            break;
    }
    return stem;
}

static void put_version(const gnu_order *order, key_sink *sink, span name)
{
    if (name.bytes <= 2 && memcmp(name.data, "..", name.bytes) == 0) {
        sink_byte(sink, (unsigned)name.bytes);
        return;
    }
    sink_byte(sink, name.data[0] == '.' ? HIDDEN : VISIBLE);
    span stem = version_stem(name, order->is_first_release ? 0 : 1);
    put_version_parts(sink, stem);
    sink_byte(sink, stem.bytes < name.bytes);
    if (stem.bytes < name.bytes)
        put_version_parts(sink, name);
}

/* `to` has room for the cell. */
static span filter(const gnu_order *order, span cell, uint8_t *to)
{
    size_t bytes = 0;
    for (size_t i = 0; i < cell.bytes; i++) {
        to[bytes] = folded(order, cell.data[i]);
        bytes += !is_ignored(order, cell.data[i]);
    }
    return (span){to, bytes};
}

/* The methods that take the text whole, less what -d and -i ignore. */
static status put_text(const gnu_order *order, key_sink *sink, span cell, buffer *scratch, error *err)
{
    uint8_t nearby[KIB + SLACK_BYTES];
    SCOPED_BUFFER copy = {};
    if (order->folds || order->ignores) {
        uint8_t *room = cell.bytes <= KIB ? nearby : buffer_reserve(&copy, cell.bytes);
        if (!room)
            return error_no_memory(err);
        cell = filter(order, cell, room);
    }
    if (order->method == 'V')
        put_version(order, sink, cell);
    else if (order->method == 'R')
        gnu_put_random(order->locale, sink, cell, scratch);
    else
        gnu_collation_put(&order->locale->collation, sink, cell, scratch);
    return STATUS_OK;
}

status gnu_put(const gnu_order *order, key_sink *sink, span cell, buffer *scratch, error *err)
{
    if (!cell.bytes)
        cell = span_of_text("");
    switch (order->method) {
    case 'g':
        put_general(order->locale, sink, cell, scratch);
        break;
    case 'h':
    case 'n':
        put_numeric(order, sink, cell);
        break;
    case 'M': {
        text_reader in = after_blanks(cell);
        sink_byte(sink, take_month(order->locale, &in));
        break;
    }
    default:
        if (order->method || !gnu_collation_is_by_bytes(&order->locale->collation))
            TRY(put_text(order, sink, cell, scratch, err));
        else
            put_bytes(order, sink, cell);
    }
    return buffer_status(scratch, err);
}

span gnu_part_read(const gnu_order *order, span cell, buffer *scratch)
{
    if (!order->method || order->method == 'R' || order->method == 'V')
        return cell;
    text_reader in = after_blanks(cell);
    const uint8_t *start = in.at;
    long double value;
    if (order->method == 'M')
        take_month(order->locale, &in);
    else if (order->method == 'g')
        take_float(order->locale, &in, &value, scratch);
    else if (!take_strict_number(order->locale, &in))
        in.at = start;
    else if (order->method == 'h' && power_of_unit(reader_peek(&in)))
        in.at++;
    return reader_since(&in, start);
}

void gnu_append_fingerprint(const gnu_order *order, buffer *text)
{
    static const int CATEGORIES[] = {LC_COLLATE, LC_CTYPE, LC_NUMERIC, LC_TIME};
    const gnu_locale *locale = order->locale;
    if (order->method == 'g')
        buffer_printf(text, " float %d", LDBL_MANT_DIG);
    if ((order->method == 'h' || order->method == 'V') && !order->is_first_release)
        buffer_append_text(text, " coreutils 9.11");
    if (order->method == 'R')
        buffer_printf(text, " seed %016" PRIx64 "%016" PRIx64, load64(locale->seed),
                      load64(locale->seed + 8));
    if (!locale->is_from_environment)
        return;
    buffer_printf(text, " glibc %s", gnu_get_libc_version());
    for (size_t i = 0; i < COUNT_OF(CATEGORIES); i++)
        buffer_printf(text, " %s", gnu_locale_name(locale, CATEGORIES[i]));
}
