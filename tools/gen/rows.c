/* The order shapes one 64-bit key for each row, and each kind spells that key in a way that keeps its order.
 * Text is put together by fixed-size copies, because printf would be many times slower than a disk. */
#include "tools/gen/rows.h"

#include "tools/common/cli.h"

#include <string.h>

constexpr size_t RECORD_BYTES = 100;
constexpr size_t RECORD_KEY_BYTES = 10;
constexpr size_t LINE_KEY_LETTERS = 14;
constexpr size_t FEW_KEYS = 5;
constexpr size_t SKEW_OCTAVES = 24;

typedef struct word {
    char text[15];
    uint8_t bytes;
} word;

/* clang-format off */
#define W(text) {text, sizeof(text) - 1}
static const word given_names[] = {
    W("Ada"), W("Bruno"), W("Chen"), W("Dara"), W("Elif"), W("Farid"), W("Greta"), W("Hiro"),
    W("Imani"), W("Jonas"), W("Kavya"), W("Lucia"), W("Mateo"), W("Noor"), W("Olga"), W("Pavel")};
static const word family_names[] = {
    W("Abara"), W("Berg"), W("Costa"), W("Dubois"), W("Eriksen"), W("Fischer"), W("Garcia"), W("Haddad"),
    W("Ito"), W("Jansen"), W("Kowalski"), W("Lee"), W("Mensah"), W("Novak"), W("Okafor"), W("Patel")};
static const word cities[] = {
    W("Accra"), W("Berlin"), W("Buenos Aires"), W("Cairo"), W("Denver"), W("Hanoi"), W("Lagos"), W("Lima"),
    W("Lisbon"), W("Mumbai"), W("Nairobi"), W("Osaka"), W("Oslo"), W("Perth"), W("Seoul"), W("Toronto")};
static const word words[] = {
    W("boxed"), W("bulk"), W("checked"), W("delayed"), W("express"), W("fragile"), W("gift"), W("heavy"),
    W("insured"), W("paid"), W("prepaid"), W("repeat"), W("returned"), W("sample"), W("signed"), W("urgent")};
/* clang-format on */

static const uint64_t golden_step = 0x9e3779b97f4a7c15;

/* SplitMix64's finaliser. */
static inline uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* Reads `fraction` as a number from 0 to 1 and takes off its first digit in base `choices`. */
static inline uint64_t take(uint64_t *fraction, uint64_t choices)
{
    unsigned __int128 product = (unsigned __int128)*fraction * choices;
    *fraction = (uint64_t)product;
    return (uint64_t)(product >> 64);
}

#define PUT_ANY(at, list, fraction) put_word(at, &(list)[take(fraction, CLI_COUNT_OF(list))])

static inline char *put_word(char *at, const word *chosen)
{
    memcpy(at, chosen, sizeof *chosen);
    return at + chosen->bytes;
}

/* Eight decimal digits, the first in the lowest byte: halves, then pairs, then digits, in all lanes at once.
 */
static inline uint64_t spread_digits(uint64_t value)
{
    uint64_t halves = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (halves - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
    return tens | (pairs - tens * 10) << 8;
}

static inline char *put_digits(char *at, uint64_t digits, int count)
{
    digits = (digits | 0x3030303030303030) >> 8 * (8 - count);
    memcpy(at, &digits, sizeof digits);
    return at + count;
}

/* Below 10^8, with no leading zeros. */
static inline char *put_short_number(char *at, uint64_t value)
{
    uint64_t digits = spread_digits(value);
    return put_digits(at, digits, 8 - __builtin_ctzll(digits | (uint64_t)1 << 56) / 8);
}

static inline char *put_number(char *at, uint64_t value)
{
    const uint64_t split = 100000000;
    if (value < split)
        return put_short_number(at, value);
    return put_digits(put_short_number(at, value / split), spread_digits(value % split), 8);
}

static inline char *put_pair(char *at, char before, uint64_t value)
{
    at[0] = before;
    at[1] = (char)('0' + value / 10);
    at[2] = (char)('0' + value % 10);
    return at + 3;
}

/* A note is quoted only when it must be, so tools that parse and rewrite CSV give the same bytes back. */
static inline char *put_note(char *at, uint64_t random)
{
    bool is_quoted = take(&random, 8) == 0;
    *at = '"';
    at = PUT_ANY(at + is_quoted, words, &random);
    *at = ',';
    at += is_quoted;
    *at++ = ' ';
    at = PUT_ANY(at, words, &random);
    *at = '"';
    return at + is_quoted;
}

static inline char *put_table_row(char *at, uint64_t key, uint64_t random)
{
    uint64_t more = mix(random);
    at = put_number(at, take(&key, 1000000000000));
    *at++ = ',';
    at = PUT_ANY(at, given_names, &random);
    *at++ = ' ';
    at = PUT_ANY(at, family_names, &random);
    *at++ = ',';
    at = PUT_ANY(at, cities, &random);
    at = put_pair(at, ',', 20);
    at = put_digits(at, spread_digits(15 + take(&random, 10)), 2);
    at = put_pair(at, '-', 1 + take(&random, 12));
    at = put_pair(at, '-', 1 + take(&random, 28));
    *at++ = ',';
    at = put_short_number(at, take(&more, 10000));
    at = put_pair(at, '.', take(&more, 100));
    *at++ = ',';
    at = put_note(at, more);
    *at++ = '\n';
    return at;
}

/* The whole line is the key, so its words follow from the key too. */
static inline char *put_line(char *at, uint64_t key)
{
    uint64_t random = mix(key);
    for (size_t i = 0; i < LINE_KEY_LETTERS; i++)
        *at++ = (char)('a' + take(&key, 26));
    for (uint64_t left = 2 + take(&random, 7); left; left--) {
        *at++ = ' ';
        at = PUT_ANY(at, words, &random);
    }
    *at++ = '\n';
    return at;
}

/* The Sort Benchmark's layout: the key, the record's number in 32 hex digits and filler, with fixed breaks.
 */
static inline char *put_record(char *at, uint64_t key, uint64_t random, uint64_t number, bool is_ascii)
{
    static const char hex[] = "0123456789ABCDEF";
    static const uint8_t binary_breaks[] = {0x00, 0x11, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};
    memset(at + 12, '0', 16);
    for (int i = 0; i < 16; i++)
        at[43 - i] = hex[number >> 4 * i & 15];
    for (int i = 0; i < 13; i++)
        memset(at + (is_ascii ? 46 : 48) + 4 * i, hex[random >> 4 * i & 15], 4);
    if (is_ascii) {
        for (size_t i = 0; i < RECORD_KEY_BYTES; i++)
            at[i] = (char)(' ' + take(&key, '~' - ' ' + 1));
        at[10] = at[11] = at[44] = at[45] = ' ';
        at[98] = '\r';
        at[99] = '\n';
    } else {
        uint64_t halves[] = {__builtin_bswap64(key), mix(key)};
        memcpy(at, halves, RECORD_KEY_BYTES);
        memcpy(at + 10, binary_breaks, 2);
        memcpy(at + 44, binary_breaks + 2, 4);
        memcpy(at + 96, binary_breaks + 6, 4);
    }
    return at + RECORD_BYTES;
}

static inline uint64_t shape_key(const recipe *self, uint64_t number, uint64_t random, uint64_t salt)
{
    switch (self->order) {
    case DATA_SKEWED: {
        /* Each doubling of the rank is equally likely, which is close to Zipf's law. */
        uint64_t octave = (uint64_t)1 << take(&random, SKEW_OCTAVES);
        return mix(salt - octave - take(&random, octave));
    }
    case DATA_SORTED:
    case DATA_REVERSED: {
        uint64_t gap = UINT64_MAX / self->rows;
        uint64_t key = number * gap + take(&random, gap);
        return self->order == DATA_SORTED ? key : ~key;
    }
    case DATA_FEW:
        return mix(salt - 1 - take(&random, FEW_KEYS));
    default:
        return random;
    }
}

void rows_write(const recipe *self, uint64_t first, size_t count, char *text, uint32_t *ends)
{
    const recipe own = *self; /* A copy, which the stores to `text` cannot alias. */
    uint64_t salt = mix(own.seed + golden_step);
    char *at = text;
    ends[0] = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = first + i, state = salt + 2 * number * golden_step;
        uint64_t key = shape_key(&own, number, mix(state), salt), random = mix(state + golden_step);
        if (own.kind == DATA_TABLE)
            at = put_table_row(at, key, random);
        else if (own.kind == DATA_LINES)
            at = put_line(at, key);
        else
            at = put_record(at, key, random, number, own.is_ascii);
        ends[i + 1] = (uint32_t)(at - text);
    }
}

const char *rows_header(data_kind kind)
{
    return kind == DATA_TABLE ? "id,name,city,day,amount,note\n" : "";
}

size_t rows_least_bytes(data_kind kind)
{
    if (kind == DATA_TABLE)
        return strlen("0,Ada Ito,Lima,2015-01-01,0.00,bulk bulk\n");
    return kind == DATA_LINES ? LINE_KEY_LETTERS + strlen(" bulk bulk\n") : RECORD_BYTES;
}
