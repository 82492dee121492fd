#include "io/transcoder.h"

#include "base/show.h"

#include <inttypes.h>
#include <unicode/ucnv.h>

constexpr size_t PIVOT_UNITS = 4096;

struct transcoder {
    UConverter *foreign;
    UConverter *utf8;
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
    if (!self)
        return;
    ucnv_close(self->foreign);
    ucnv_close(self->utf8);
    free(self);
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

static status read_decoded(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    transcoder *self = context;
    lookahead_pace(self->input, capacity);
    for (*got = 0; *got == 0 && !self->flushed;) {
        if (self->drained)
            TRY(lookahead_want(self->input, 1, err));
        span ahead = lookahead_ahead(self->input), rest = ahead;
        bool is_last = self->input->ended && ahead.bytes == 0;
        UErrorCode code = convert(self, self->foreign, self->utf8, &rest, is_last, data, capacity, got);
        lookahead_drop(self->input, ahead.bytes - rest.bytes);
        self->drained = code != U_BUFFER_OVERFLOW_ERROR;
        if (self->drained && U_FAILURE(code))
            return invalid_input(self, err);
        self->flushed = self->drained && is_last;
    }
    return STATUS_OK;
}

source_producer transcoder_decode(transcoder *self, lookahead *input, const char *name)
{
    self->input = input;
    self->name = name;
    return (source_producer){.context = self, .read = read_decoded};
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
