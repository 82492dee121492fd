#include "io/transcoder.h"

#include "base/show.h"

#include <inttypes.h>
#include <unicode/ucnv.h>

constexpr size_t PIVOT_UNITS = 4096;
/* Input that is checked is converted in steps of this size, and the way back lags by less than two. */
constexpr size_t CHECKED_STEP_BYTES = 8 * KIB;
constexpr size_t MOST_UNCHECKED_BYTES = 3 * CHECKED_STEP_BYTES;

struct transcoder {
    UConverter *foreign;
    UConverter *utf8;
    transcoder *checker; /* Converts the text back. Null if the encoding has one spelling for each text. */
    buffer unchecked;    /* The input that the checker has not yet arrived at. */
    lookahead *input;
    const char *name;
    bool drained; /* The converters hold no output back. */
    bool flushed;
    UChar *pivot_read;
    UChar *pivot_write;
    UChar pivot[PIVOT_UNITS];
    char encoding[];
};

typedef struct byte_order_mark {
    const char *encoding;
    UConverterType family;
    UConverterType type;
    size_t bytes;
    uint8_t mark[4];
} byte_order_mark;

/* UTF-32 is first because its mark begins with UTF-16's. Little-endian is first as the default. */
static const byte_order_mark marks[] = {
    {"UTF-32LE", UCNV_UTF32, UCNV_UTF32_LittleEndian, 4, {0xff, 0xfe, 0, 0}},
    {"UTF-32BE", UCNV_UTF32, UCNV_UTF32_BigEndian, 4, {0, 0, 0xfe, 0xff}},
    {"UTF-16LE", UCNV_UTF16, UCNV_UTF16_LittleEndian, 2, {0xff, 0xfe}},
    {"UTF-16BE", UCNV_UTF16, UCNV_UTF16_BigEndian, 2, {0xfe, 0xff}},
};

static status open_converter(const char *encoding, UConverter **opened, error *err)
{
    UErrorCode code = U_ZERO_ERROR;
    *opened = *encoding ? ucnv_open(encoding, &code) : nullptr;
    if (code == U_MEMORY_ALLOCATION_ERROR)
        return error_no_memory(err);
    if (!*opened)
        return error_set(
            err, STATUS_USAGE,
            "unknown encoding %s; --encoding takes names such as windows-1252, latin1 or utf-16le",
            show_value(span_of_text(encoding)).text);
    ucnv_setToUCallBack(*opened, UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &code);
    ucnv_setFromUCallBack(*opened, UCNV_FROM_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &code);
    return STATUS_OK;
}

/* Waits for no byte past the first that differs. */
static status starts_with(lookahead *input, const byte_order_mark *known, bool *found, error *err)
{
    *found = true;
    for (size_t i = 0; *found && i < known->bytes; i++) {
        TRY(lookahead_want(input, i + 1, err));
        span ahead = lookahead_ahead(input);
        *found = i < ahead.bytes && ahead.data[i] == known->mark[i];
    }
    return STATUS_OK;
}

status transcoder_choose(lookahead *input, const char *asked, const char **chosen, error *err)
{
    const byte_order_mark *named = nullptr;
    *chosen = nullptr;
    if (asked) {
        UConverter *converter;
        TRY(open_converter(asked, &converter, err));
        UConverterType type = ucnv_getType(converter);
        ucnv_close(converter);
        for (size_t i = 0; !named && i < COUNT_OF(marks); i++)
            if (type == marks[i].family || type == marks[i].type)
                named = &marks[i];
        *chosen = named ? named->encoding : type == UCNV_UTF8 ? nullptr : asked;
        if (!named)
            return STATUS_OK;
    }
    bool found = false;
    for (size_t i = 0; !found && i < COUNT_OF(marks); i++) {
        if (!named || named->family == marks[i].family)
            TRY(starts_with(input, &marks[i], &found, err));
        if (found)
            *chosen = marks[i].encoding;
    }
    return STATUS_OK;
}

status transcoder_create(const char *encoding, transcoder **created, error *err)
{
    size_t name_bytes = strlen(encoding) + 1;
    SCOPED(transcoder) *self = calloc(1, sizeof *self + name_bytes);
    if (!self)
        return error_no_memory(err);
    memcpy(self->encoding, encoding, name_bytes);
    self->pivot_read = self->pivot_write = self->pivot;
    self->drained = true;

    TRY(open_converter(encoding, &self->foreign, err));
    TRY(open_converter("UTF-8", &self->utf8, err));
    *created = self;
    self = nullptr;
    return STATUS_OK;
}

void transcoder_destroy(transcoder *self)
{
    for (transcoder *checker; self; self = checker) {
        checker = self->checker;
        ucnv_close(self->foreign);
        ucnv_close(self->utf8);
        buffer_free(&self->unchecked);
        free(self);
    }
}

const char *transcoder_encoding(const transcoder *self)
{
    return self->encoding;
}

/* Advances `input`. ICU takes less than 2 GiB at a time. */
static UErrorCode convert(transcoder *self, UConverter *from, UConverter *to, span *input, bool is_last,
                          uint8_t *data, size_t capacity, size_t *got)
{
    UErrorCode code = U_ZERO_ERROR;
    size_t bytes = size_min(input->bytes, GIB);
    const char *start = bytes ? (const char *)input->data : "", *read = start;
    char *write = (char *)data;
    ucnv_convertEx(to, from, &write, write + size_min(capacity, GIB), &read, start + bytes, self->pivot,
                   &self->pivot_read, &self->pivot_write, self->pivot + PIVOT_UNITS, false,
                   (UBool)(is_last && bytes == input->bytes), &code);
    *input = (span){(const uint8_t *)read, input->bytes - (size_t)(read - start)};
    *got = (size_t)(write - (char *)data);
    return code;
}

static status invalid_input(const transcoder *self, error *err)
{
    char invalid[32];
    int8_t bytes = sizeof invalid;
    UErrorCode code = U_ZERO_ERROR;
    ucnv_getInvalidChars(self->foreign, invalid, &bytes, &code);
    return error_set(err, STATUS_BAD_INPUT,
                     "%s: the bytes at offset %" PRIu64
                     " are not valid %s; name the right encoding with --encoding",
                     self->name, self->input->position - (uint8_t)bytes, self->encoding);
}

static status refuse_change(const transcoder *self, size_t matched_bytes, error *err)
{
    return error_set(err, STATUS_BAD_INPUT,
                     "%s: the bytes at offset %" PRIu64
                     " would change, because %s has another way to write the same text; convert the input to "
                     "UTF-8 first, as iconv does, or leave out --encoding to compare its bytes",
                     self->name, self->input->position - self->unchecked.bytes + matched_bytes,
                     self->encoding);
}

/* Converts `text` back, and matches that with the input, of which `taken` is the latest. */
static status check_way_back(transcoder *self, span taken, span text, error *err)
{
    transcoder *back = self->checker;
    buffer *unchecked = &self->unchecked;
    buffer_append(unchecked, taken.data, taken.bytes);
    TRY(buffer_status(unchecked, err));
    size_t matched = 0;
    for (UErrorCode code = U_BUFFER_OVERFLOW_ERROR; code == U_BUFFER_OVERFLOW_ERROR;) {
        uint8_t again[2 * KIB];
        size_t got, same = 0;
        code = convert(back, back->utf8, back->foreign, &text, self->flushed, again, sizeof again, &got);
        size_t comparable = size_min(got, unchecked->bytes - matched);
        if (memcmp(again, unchecked->data + matched, comparable) == 0)
            same = comparable;
        while (same < comparable && memcmp(again + same, unchecked->data + matched + same, 1) == 0)
            same++;
        matched += same;
        if (same < got || (U_FAILURE(code) && code != U_BUFFER_OVERFLOW_ERROR))
            return refuse_change(self, matched, err);
    }
    size_t left = unchecked->bytes - matched;
    if (left > (self->flushed ? 0 : MOST_UNCHECKED_BYTES - CHECKED_STEP_BYTES))
        return refuse_change(self, matched, err);
    memmove(unchecked->data, unchecked->data + matched, left);
    unchecked->bytes = left;
    return STATUS_OK;
}

static status read_decoded(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    transcoder *self = context;
    lookahead_pace(self->input, capacity);
    for (*got = 0; *got == 0 && !self->flushed;) {
        if (self->drained)
            TRY(lookahead_want(self->input, 1, err));
        span ahead = lookahead_ahead(self->input);
        if (self->checker)
            ahead.bytes = size_min(ahead.bytes, CHECKED_STEP_BYTES);
        span rest = ahead;
        bool is_last = self->input->ended && ahead.bytes == 0;
        UErrorCode code = convert(self, self->foreign, self->utf8, &rest, is_last, data, capacity, got);
        lookahead_drop(self->input, ahead.bytes - rest.bytes);
        self->drained = code != U_BUFFER_OVERFLOW_ERROR;
        if (self->drained && U_FAILURE(code))
            return invalid_input(self, err);
        self->flushed = self->drained && is_last;
        if (self->checker)
            TRY(check_way_back(self, (span){ahead.data, ahead.bytes - rest.bytes}, (span){data, *got}, err));
    }
    return STATUS_OK;
}

/* Unicode's own forms always convert back, and so does a code of single bytes if each of them does. */
static bool always_converts_back(UConverter *foreign)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (ucnv_getType(foreign) == marks[i].type)
            return true;
    bool is_same = ucnv_getMaxCharSize(foreign) == 1;
    for (int value = 0; is_same && value <= UINT8_MAX; value++) {
        UErrorCode code = U_ZERO_ERROR;
        UChar units[4];
        char byte = (char)value, again[4];
        int32_t count = ucnv_toUChars(foreign, units, COUNT_OF(units), &byte, 1, &code);
        is_same =
            U_FAILURE(code) ||
            (ucnv_fromUChars(foreign, again, sizeof again, units, count, &code) == 1 && again[0] == byte);
    }
    ucnv_reset(foreign);
    return is_same;
}

status transcoder_decode(transcoder *self, lookahead *input, const char *name, source_producer *decoded,
                         error *err)
{
    self->input = input;
    self->name = name;
    *decoded = (source_producer){.context = self, .read = read_decoded};
    if (always_converts_back(self->foreign))
        return STATUS_OK;
    TRY(transcoder_create(self->encoding, &self->checker, err));
    return buffer_reserve(&self->unchecked, MOST_UNCHECKED_BYTES) ? STATUS_OK : error_no_memory(err);
}

static status unconvertible(const transcoder *self, span text, size_t used, error *err)
{
    constexpr size_t CONTEXT_BYTES = 40;
    size_t start = used - size_min(used, CONTEXT_BYTES);
    UChar units[32];
    int8_t count = COUNT_OF(units);
    UErrorCode code = U_ZERO_ERROR;
    ucnv_getInvalidUChars(self->foreign, units, &count, &code);
    if (count == 0)
        return error_set(err, STATUS_BAD_INPUT, "cannot write %s in %s, for it is not valid UTF-8",
                         show_value((span){text.data + start, used - start}).text, self->encoding);
    unsigned character = count > 1 ? (unsigned)U16_GET_SUPPLEMENTARY(units[0], units[1]) : units[0];
    return error_set(err, STATUS_BAD_INPUT, "cannot write the character U+%04X, which %s lacks", character,
                     self->encoding);
}

status transcoder_encode(transcoder *self, span text, buffer *encoded, error *err)
{
    constexpr size_t SHIFT_BYTES = 16;
    UErrorCode code;
    span rest = text;
    ucnv_reset(self->foreign);
    ucnv_reset(self->utf8);
    self->pivot_read = self->pivot_write = self->pivot;
    do {
        size_t capacity = rest.bytes + SHIFT_BYTES, got;
        uint8_t *end = buffer_reserve(encoded, capacity);
        if (!end)
            return error_no_memory(err);
        code = convert(self, self->utf8, self->foreign, &rest, true, end, encoded->capacity - encoded->bytes,
                       &got);
        encoded->bytes += got;
    } while (code == U_BUFFER_OVERFLOW_ERROR || (U_SUCCESS(code) && rest.bytes));
    return U_SUCCESS(code) ? STATUS_OK : unconvertible(self, text, text.bytes - rest.bytes, err);
}
