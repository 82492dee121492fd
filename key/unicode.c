/* ICU behind a few calls. It takes any locale name and falls back in silence, so names are checked here. */
#include "key/unicode.h"

#include "base/scoped.h"
#include "base/show.h"
#include "key/ascii.h"

#include <stdlib.h>
#include <unicode/uchar.h>
#include <unicode/ucol.h>
#include <unicode/uloc.h>
#include <unicode/ustring.h>

constexpr size_t SHORT_TEXT_UNITS = 512;
constexpr int32_t LOCALE_NAME_BYTES = 160;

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

bool unicode_is_valid(span text)
{
    for (size_t at = 0; at < text.bytes;) {
        uint8_t bytes = 1;
        if (text.data[at] >= 0x80 && decode_first((span){text.data + at, text.bytes - at}, &bytes) < 0)
            return false;
        at += bytes;
    }
    return true;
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

/* Writes the tag of a name. A POSIX name, such as de_DE.UTF-8@euro, loses what follows its region, and an ICU
 * ID, such as de@collation=phonebook, keeps its keywords. A modifier that is typed must not get lost. */
static bool tag_of_name(span given, bool is_typed, char *tag)
{
    char id[LOCALE_NAME_BYTES] = "";
    if (given.bytes >= sizeof id)
        return false;
    memcpy(id, given.data, given.bytes);
    char *modifier = strchr(id, '@');
    size_t bytes = strcspn(id, ".@");
    for (size_t i = 0; i < bytes; i++)
        tag[i] = id[i] == '_' ? '-' : id[i];
    tag[bytes] = '\0';
    span plain = span_of_text(tag);
    if (ascii_is_word(plain, "C") || ascii_is_word(plain, "POSIX") || ascii_is_word(plain, "root"))
        memcpy(tag, "und", sizeof "und");
    if (!modifier || !strchr(modifier, '='))
        return !modifier || !is_typed || strcmp(modifier, "@euro") == 0;

    char locale[LOCALE_NAME_BYTES];
    if (!locale_of_tag(tag, locale) || strchr(locale, '@') ||
        strlen(locale) + strlen(modifier) >= sizeof locale)
        return false;
    memcpy(locale + strlen(locale), modifier, strlen(modifier) + 1);
    UErrorCode code = U_ZERO_ERROR;
    uloc_toLanguageTag(locale, tag, LOCALE_NAME_BYTES, true, &code);
    return code == U_ZERO_ERROR;
}

static void close_enumeration(UEnumeration **names)
{
    uenum_close(*names);
}

/* ICU would fall back to the language's usual collation. */
static status check_collation(const char *locale, span given, error *err)
{
    char wanted[LOCALE_NAME_BYTES] = "";
    UErrorCode code = U_ZERO_ERROR;
    if (!uloc_getKeywordValue(locale, "collation", wanted, LOCALE_NAME_BYTES - 1, &code))
        return STATUS_OK;
    [[gnu::cleanup(close_enumeration)]] UEnumeration *names =
        ucol_getKeywordValuesForLocale("collation", locale, false, &code);
    SCOPED_BUFFER known = {};
    for (const char *name; (name = uenum_next(names, nullptr, &code));) {
        if (strcmp(name, wanted) == 0)
            return STATUS_OK;
        buffer_printf(&known, "%s%s", known.bytes ? ", " : "", name);
    }
    if (U_FAILURE(code) || known.failed)
        return error_no_memory(err);
    return error_set(err, STATUS_USAGE,
                     "the locale %s names a collation that its language lacks; after @collation= it takes %s",
                     show_value(given).text, buffer_text(&known));
}

/* ICU would pass over a keyword that it does not know, and over a variant, such as that of de-phonebk. */
static bool has_only_known_parts(const char *locale)
{
    char variant[LOCALE_NAME_BYTES] = "";
    UErrorCode code = U_ZERO_ERROR;
    uloc_getVariant(locale, variant, LOCALE_NAME_BYTES - 1, &code);
    if (ascii_is_letter((uint8_t)*variant) && strcmp(variant, "POSIX") != 0 &&
        strcmp(variant, "VALENCIA") != 0)
        return false;
    [[gnu::cleanup(close_enumeration)]] UEnumeration *keywords = uloc_openKeywords(locale, &code);
    /* A keyword that ICU knows has a long name, apart from these. */
    for (const char *name; keywords && (name = uenum_next(keywords, nullptr, &code));)
        if (strlen(name) <= 2 ? !strstr("kv cf em fw lb lw rg sd ss va", name) || !name[1]
                              : !uloc_toUnicodeLocaleKey(name))
            return false;
    return true;
}

status unicode_find_locale(span tag, char **found, error *err)
{
    span given = tag.bytes ? tag : environment_locale();
    const char *source = tag.bytes ? "" : "the environment's locale ";
    char name[LOCALE_NAME_BYTES] = "", locale[LOCALE_NAME_BYTES];
    if (!tag_of_name(given, tag.bytes != 0, name) || !locale_of_tag(name, locale) ||
        !is_known_language(locale))
        return error_set(
            err, STATUS_USAGE,
            "%s%s is no known language or collation; give a tag, as in locale(de), locale(en-US) "
            "or locale(de-u-co-phonebk)",
            source, show_value(given).text);
    if (!has_only_known_parts(locale))
        return error_set(err, STATUS_USAGE,
                         "%s%s has a part that is not known; write a collation as in locale(de-u-co-phonebk) "
                         "or locale(de@collation=phonebook)",
                         source, show_value(given).text);
    TRY(check_collation(locale, given, err));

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
    UChar short_text[SHORT_TEXT_UNITS];
    SCOPED_HEAP UChar *long_text =
        value.bytes > SHORT_TEXT_UNITS ? malloc(value.bytes * sizeof(UChar)) : nullptr;
    UChar *text = value.bytes > SHORT_TEXT_UNITS ? long_text : short_text;
    if (!text)
        return error_no_memory(err);
    int32_t units = 0;
    UErrorCode code = U_ZERO_ERROR;
    u_strFromUTF8(text, (int32_t)value.bytes, &units, (const char *)value.data, (int32_t)value.bytes, &code);
    bool written = U_SUCCESS(code) && put_sort_key((const UCollator *)self, sink, text, units);
    return written ? STATUS_OK : error_no_memory(err);
}

int unicode_take_columns(span *text)
{
    uint8_t taken;
    UChar32 character = decode_first(*text, &taken);
    *text = (span){text->data + taken, text->bytes - taken};
    if (character < 0 || u_charType(character) == U_CONTROL_CHAR)
        return -1;
    if (U_GET_GC_MASK(character) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK))
        return 0;
    int32_t width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
    return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}
