/* ICU behind a few calls. ICU accepts any locale name and falls back in silence, so names are checked here.
 */
#include "key/unicode.h"

#include "base/show.h"
#include "key/ascii.h"

#include <stdlib.h>
#include <unicode/uchar.h>
#include <unicode/ucol.h>
#include <unicode/uloc.h>
#include <unicode/ustring.h>

enum { SHORT_TEXT_UNITS = 512 };

static UChar32 decode_first(span text, uint8_t *bytes)
{
    int32_t at = 0, length = (int32_t)size_min(text.bytes, U8_MAX_LENGTH);
    UChar32 character;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
    U8_NEXT(text.data, at, length, character); /* NOLINT: the findings are in ICU's macro. */
#pragma GCC diagnostic pop
    *bytes = character < 0 ? 1 : (uint8_t)at;
    return character;
}

size_t unicode_character_bytes(span text)
{
    uint8_t bytes;
    decode_first(text, &bytes);
    return bytes;
}

folded_character unicode_fold(span text)
{
    folded_character result;
    UChar32 character = decode_first(text, &result.source_bytes);
    result.bytes = result.source_bytes;
    memcpy(result.text, text.data, result.bytes);
    if (character < 0 || !u_hasBinaryProperty(character, UCHAR_CASE_SENSITIVE))
        return result;

    UChar source[2], folded[8];
    int32_t units, bytes;
    UErrorCode code = U_ZERO_ERROR;
    u_strFromUTF32(source, COUNT_OF(source), &units, &character, 1, &code);
    units = u_strFoldCase(folded, COUNT_OF(folded), source, units, U_FOLD_CASE_DEFAULT, &code);
    u_strToUTF8((char *)result.text, sizeof result.text, &bytes, folded, units, &code);
    if (U_SUCCESS(code))
        result.bytes = (uint8_t)bytes;
    return result;
}

static span environment_locale(void)
{
    static const char *const VARIABLES[] = {"LC_ALL", "LC_COLLATE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *value = getenv(VARIABLES[i]);
        if (value && *value)
            return span_of_text(value);
    }
    return span_of_text("C");
}

static bool is_known_language(const char *locale)
{
    char language[ULOC_LANG_CAPACITY] = "";
    UErrorCode code = U_ZERO_ERROR;
    uloc_getLanguage(locale, language, sizeof language - 1, &code);
    for (const char *const *known = uloc_getISOLanguages(); *known; known++)
        if (strcmp(*known, language) == 0)
            return true;
    return U_SUCCESS(code) && !*language;
}

static bool locale_of_tag(const char *tag, char *locale)
{
    UErrorCode code = U_ZERO_ERROR;
    int32_t parsed = 0;
    uloc_forLanguageTag(tag, locale, LOCALE_NAME_BYTES, &parsed, &code);
    return code == U_ZERO_ERROR && parsed > 0 && !tag[parsed];
}

status unicode_find_locale(span tag, char **found, error *err)
{
    span given = tag.bytes ? tag : environment_locale();
    char name[LOCALE_NAME_BYTES] = "", locale[LOCALE_NAME_BYTES];
    /* A POSIX name, such as de_DE.UTF-8, is taken as its tag. */
    for (size_t i = 0; i < size_min(given.bytes, sizeof name - 1) && !strchr(".@", given.data[i]); i++)
        name[i] = (char)(given.data[i] == '_' ? '-' : given.data[i]);
    span plain = span_of_text(name);
    if (ascii_is_word(plain, "C") || ascii_is_word(plain, "POSIX") || ascii_is_word(plain, "root"))
        memcpy(name, "und", sizeof "und");
    if (given.bytes >= sizeof name || !locale_of_tag(name, locale) || !is_known_language(locale))
        return error_set(err, STATUS_USAGE,
                         "%s%s is no known language; give a tag, as in locale(de) or locale(en-US)",
                         tag.bytes ? "" : "the environment's locale ", show_value(given).text);

    collator *trial;
    TRY(collator_open(name, false, false, &trial, err));
    collator_close(trial);
    *found = strdup(name);
    return *found ? STATUS_OK : error_no_memory(err);
}

static void append_version(const UVersionInfo version, buffer *text)
{
    char spelled[U_MAX_VERSION_STRING_LENGTH];
    u_versionToString(version, spelled);
    buffer_append_text(text, spelled);
}

void unicode_append_version(buffer *text)
{
    UVersionInfo version;
    u_getVersion(version);
    append_version(version, text);
}

void collator_append_version(const collator *self, buffer *text)
{
    UVersionInfo version;
    ucol_getVersion((const UCollator *)self, version);
    append_version(version, text);
}

status collator_open(const char *tag, bool nocase, bool natural, collator **opened, error *err)
{
    char locale[LOCALE_NAME_BYTES];
    if (!locale_of_tag(tag, locale))
        return error_no_memory(err); /* The tag has been checked, so nothing else can be wrong. */
    UErrorCode code = U_ZERO_ERROR;
    UCollator *rules = ucol_open(locale, &code);
    if (U_SUCCESS(code) && nocase && ucol_getStrength(rules) > UCOL_SECONDARY)
        ucol_setAttribute(rules, UCOL_STRENGTH, UCOL_SECONDARY, &code);
    if (natural)
        ucol_setAttribute(rules, UCOL_NUMERIC_COLLATION, UCOL_ON, &code);
    if (U_SUCCESS(code)) {
        *opened = (collator *)rules;
        return STATUS_OK;
    }
    ucol_close(rules);
    if (code == U_MEMORY_ALLOCATION_ERROR)
        return error_no_memory(err);
    return error_set(err, STATUS_USAGE, "the locale %s has a setting that is not valid (%s)",
                     show_value(span_of_text(tag)).text, u_errorName(code));
}

void collator_close(collator *self)
{
    if (self)
        ucol_close((UCollator *)self);
}

/* A sort key ends in its only zero byte. One that starts outside the range of values gets a byte in front. */
static bool put_sort_key(const UCollator *rules, key_sink *sink, const UChar *text, int32_t units)
{
    size_t room = sink_fits(sink, 1) ? size_min(sink->capacity - sink->bytes, INT32_MAX) : 0;
    uint8_t *key = room ? sink->data + sink->bytes : nullptr;
    size_t bytes = (size_t)ucol_getSortKey(rules, text, units, key, (int32_t)room);
    if (!key || bytes > room) {
        sink->bytes++;
    } else if (bytes && (key[0] <= LEAD_LOWEST || key[0] >= LEAD_HIGHEST)) {
        memmove(key + 1, key, bytes);
        key[0] = key[1] <= LEAD_LOWEST ? LEAD_LOWEST : LEAD_HIGHEST;
        sink->bytes++;
    }
    sink->bytes += bytes;
    return bytes > 0;
}

status collator_put(collator *self, key_sink *sink, span value, error *err)
{
    const UChar32 replacement = 0xFFFD;
    UChar short_text[SHORT_TEXT_UNITS];
    UChar *text = value.bytes <= SHORT_TEXT_UNITS ? short_text : malloc(value.bytes * sizeof *text);
    if (!text)
        return error_no_memory(err);
    int32_t units = 0;
    UErrorCode code = U_ZERO_ERROR;
    u_strFromUTF8WithSub(text, (int32_t)value.bytes, &units, (const char *)value.data, (int32_t)value.bytes,
                         replacement, nullptr, &code);
    bool written = U_SUCCESS(code) && put_sort_key((const UCollator *)self, sink, text, units);
    if (text != short_text)
        free(text);
    return written ? STATUS_OK : error_no_memory(err);
}

int unicode_take_columns(span *text)
{
    int32_t taken = 0, bytes = (int32_t)size_min(text->bytes, U8_MAX_LENGTH);
    UChar32 character = 0;
    U8_NEXT(text->data, taken, bytes, character);
    *text = (span){text->data + taken, text->bytes - (size_t)taken};
    if (character < 0 || u_charType(character) == U_CONTROL_CHAR)
        return -1;
    if (U_GET_GC_MASK(character) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK))
        return 0;
    int32_t width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
    return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}
