#include "format/columnar/types.h"

#include "base/show.h"
#include "format/columnar/builder.h"

#include <stdio.h>
#include <stdlib.h>

constexpr size_t MOST_DEPTH = 200;
constexpr size_t UNION_CODES = 128;
constexpr int MOST_SCALE = 1000;
constexpr int ANY_CHILDREN = -1;

/* A spelling that ends in a colon has parameters. */
typedef struct known_type {
    const char *spelling;
    column_shape shape;
    column_meaning meaning;
    uint8_t width, scale;
    int children;
} known_type;

// clang-format off
static const known_type KNOWN[] = {
    {"n",    SHAPE_NULL,  MEANING_NONE,      0, 0, 0},  {"b",    SHAPE_BITS,  MEANING_BOOLEAN,   1, 0, 0},
    {"c",    SHAPE_FIXED, MEANING_SIGNED,    1, 0, 0},  {"C",    SHAPE_FIXED, MEANING_UNSIGNED,  1, 0, 0},
    {"s",    SHAPE_FIXED, MEANING_SIGNED,    2, 0, 0},  {"S",    SHAPE_FIXED, MEANING_UNSIGNED,  2, 0, 0},
    {"i",    SHAPE_FIXED, MEANING_SIGNED,    4, 0, 0},  {"I",    SHAPE_FIXED, MEANING_UNSIGNED,  4, 0, 0},
    {"l",    SHAPE_FIXED, MEANING_SIGNED,    8, 0, 0},  {"L",    SHAPE_FIXED, MEANING_UNSIGNED,  8, 0, 0},
    {"e",    SHAPE_FIXED, MEANING_FLOAT,     2, 0, 0},  {"f",    SHAPE_FIXED, MEANING_FLOAT,     4, 0, 0},
    {"g",    SHAPE_FIXED, MEANING_FLOAT,     8, 0, 0},  {"d:",   SHAPE_FIXED, MEANING_DECIMAL,  16, 0, 0},
    {"z",    SHAPE_BYTES, MEANING_BINARY,    4, 0, 0},  {"Z",    SHAPE_BYTES, MEANING_BINARY,    8, 0, 0},
    {"u",    SHAPE_BYTES, MEANING_TEXT,      4, 0, 0},  {"U",    SHAPE_BYTES, MEANING_TEXT,      8, 0, 0},
    {"vz",   SHAPE_VIEWS, MEANING_BINARY,    0, 0, 0},  {"vu",   SHAPE_VIEWS, MEANING_TEXT,      0, 0, 0},
    {"w:",   SHAPE_FIXED, MEANING_BINARY,    0, 0, 0},
    {"tdD",  SHAPE_FIXED, MEANING_DATE,      4, 0, 0},  {"tdm",  SHAPE_FIXED, MEANING_DATE,      8, 3, 0},
    {"tts",  SHAPE_FIXED, MEANING_TIME,      4, 0, 0},  {"ttm",  SHAPE_FIXED, MEANING_TIME,      4, 3, 0},
    {"ttu",  SHAPE_FIXED, MEANING_TIME,      8, 6, 0},  {"ttn",  SHAPE_FIXED, MEANING_TIME,      8, 9, 0},
    {"tss:", SHAPE_FIXED, MEANING_TIMESTAMP, 8, 0, 0},  {"tsm:", SHAPE_FIXED, MEANING_TIMESTAMP, 8, 3, 0},
    {"tsu:", SHAPE_FIXED, MEANING_TIMESTAMP, 8, 6, 0},  {"tsn:", SHAPE_FIXED, MEANING_TIMESTAMP, 8, 9, 0},
    {"tDs",  SHAPE_FIXED, MEANING_DURATION,  8, 0, 0},  {"tDm",  SHAPE_FIXED, MEANING_DURATION,  8, 3, 0},
    {"tDu",  SHAPE_FIXED, MEANING_DURATION,  8, 6, 0},  {"tDn",  SHAPE_FIXED, MEANING_DURATION,  8, 9, 0},
    {"tiM",  SHAPE_FIXED, MEANING_INTERVAL,  4, 0, 0},  {"tiD",  SHAPE_FIXED, MEANING_INTERVAL,  8, 3, 0},
    {"tin",  SHAPE_FIXED, MEANING_INTERVAL, 16, 9, 0},
    {"+l",   SHAPE_LIST,         MEANING_NONE, 4, 0, 1},
    {"+L",   SHAPE_LIST,         MEANING_NONE, 8, 0, 1},
    {"+m",   SHAPE_LIST,         MEANING_MAP,  4, 0, 1},
    {"+vl",  SHAPE_LIST_VIEW,    MEANING_NONE, 4, 0, 1},
    {"+vL",  SHAPE_LIST_VIEW,    MEANING_NONE, 8, 0, 1},
    {"+w:",  SHAPE_FIXED_LIST,   MEANING_NONE, 0, 0, 1},
    {"+s",   SHAPE_STRUCT,       MEANING_NONE, 0, 0, ANY_CHILDREN},
    {"+us:", SHAPE_SPARSE_UNION, MEANING_NONE, 0, 0, ANY_CHILDREN},
    {"+ud:", SHAPE_DENSE_UNION,  MEANING_NONE, 4, 0, ANY_CHILDREN},
    {"+r",   SHAPE_RUNS,         MEANING_NONE, 0, 0, 2},
};
// clang-format on

static const known_type *find_known(const char *format)
{
    for (const known_type *known = KNOWN; known < KNOWN + COUNT_OF(KNOWN); known++) {
        size_t bytes = strlen(known->spelling);
        if (strncmp(format, known->spelling, bytes) == 0 &&
            (known->spelling[bytes - 1] == ':' || !format[bytes]))
            return known;
    }
    return nullptr;
}

/* Passes the number and any comma behind it. */
static long take_number(const char **text)
{
    char *end;
    long number = strtol(*text, &end, 10);
    *text = end + (*end == ',');
    return number;
}

static bool read_parameters(column_type *self, const char *text)
{
    if (self->meaning == MEANING_TIMESTAMP) {
        self->is_zoned = *text != '\0';
        return true;
    }
    if (self->meaning == MEANING_DECIMAL) {
        self->precision = (int)take_number(&text);
        long scale = take_number(&text), bits = *text ? take_number(&text) : 128;
        self->scale = (int)scale;
        self->width = (size_t)bits / 8;
        return labs(scale) <= MOST_SCALE && (bits == 32 || bits == 64 || bits == 128 || bits == 256);
    }
    for (size_t i = 0; self->child_of_code && i < self->child_count; i++)
        self->child_of_code[(size_t)take_number(&text) % UNION_CODES] = (uint8_t)i;
    if (*text && !self->child_of_code)
        self->width = (size_t)take_number(&text);
    return !*text && self->width <= INT32_MAX;
}

static status refuse_type(const column_type *self, error *err)
{
    return error_set(err, STATUS_BAD_INPUT, "the column %s has the Arrow type %s, which is not known here",
                     show_value(span_of_text(column_type_name(self))).text,
                     show_value(span_of_text(self->schema->format)).text);
}

static status parse_at(const arrow_schema *schema, size_t depth, column_type *self, error *err)
{
    *self = (column_type){.schema = schema, .is_nullable = schema->flags & ARROW_FLAG_NULLABLE};
    if (depth > MOST_DEPTH)
        return error_set(err, STATUS_BAD_INPUT, "columns are nested more than %zu deep", MOST_DEPTH);
    const known_type *known = find_known(schema->format);
    if (!known || (known->children != ANY_CHILDREN && known->children != schema->n_children))
        return refuse_type(self, err);
    self->shape = schema->dictionary ? SHAPE_DICTIONARY : known->shape;
    self->meaning = known->meaning;
    self->width = known->width;
    self->scale = known->scale;

    size_t count = schema->dictionary ? 1 : (size_t)schema->n_children;
    bool is_union = self->shape == SHAPE_SPARSE_UNION || self->shape == SHAPE_DENSE_UNION;
    self->children = count ? calloc(count, sizeof *self->children) : nullptr;
    self->child_of_code = is_union ? calloc(UNION_CODES, 1) : nullptr;
    if ((count && !self->children) || (is_union && !self->child_of_code))
        return error_no_memory(err);
    while (self->child_count < count) {
        size_t i = self->child_count++;
        TRY(parse_at(schema->dictionary ? schema->dictionary : schema->children[i], depth + 1,
                     &self->children[i], err));
    }
    return read_parameters(self, schema->format + strlen(known->spelling)) && (count || !is_union)
               ? STATUS_OK
               : refuse_type(self, err);
}

status column_type_parse(const arrow_schema *schema, column_type *parsed, error *err)
{
    return parse_at(schema, 0, parsed, err);
}

void column_type_free(column_type *self)
{
    vocabulary_release(self->seed);
    for (size_t i = 0; i < self->child_count; i++)
        column_type_free(&self->children[i]);
    free(self->children);
    free(self->child_of_code);
    *self = (column_type){};
}

static size_t metadata_bytes(const char *metadata)
{
    if (!metadata)
        return 0;
    size_t bytes = sizeof(int32_t);
    for (size_t texts = 2 * (size_t)load32(metadata); texts; texts--)
        bytes += sizeof(int32_t) + load32(metadata + bytes);
    return bytes;
}

static void release_copy(arrow_schema *self)
{
    for (int64_t i = 0; i < self->n_children; i++)
        schema_release(self->children[i]);
    if (self->dictionary)
        schema_release(self->dictionary);
    free(self->private_data);
    self->release = nullptr;
}

status schema_copy(const arrow_schema *from, arrow_schema *to, error *err)
{
    const char *name = from->name ? from->name : "";
    size_t count = (size_t)from->n_children, extra_bytes = metadata_bytes(from->metadata);
    arrow_schema *parts = calloc(1, (count + 1) * (sizeof *parts + sizeof(void *)) + extra_bytes +
                                        strlen(from->format) + strlen(name) + 2);
    *to = (arrow_schema){};
    if (!parts)
        return error_no_memory(err);
    arrow_schema **children = (arrow_schema **)(void *)(parts + count + 1);
    char *metadata = (char *)(children + count + 1), *format = metadata + extra_bytes;
    char *own_name = stpcpy(format, from->format) + 1;
    stpcpy(own_name, name);
    *to = (arrow_schema){.format = format,
                         .name = own_name,
                         .metadata = from->metadata ? memcpy(metadata, from->metadata, extra_bytes) : nullptr,
                         .flags = from->flags,
                         .n_children = from->n_children,
                         .children = children,
                         .dictionary = from->dictionary ? &parts[count] : nullptr,
                         .release = release_copy,
                         .private_data = parts};
    status result = from->dictionary ? schema_copy(from->dictionary, &parts[count], err) : STATUS_OK;
    for (size_t i = 0; i < count; i++) {
        children[i] = &parts[i];
        if (result == STATUS_OK)
            result = schema_copy(from->children[i], &parts[i], err);
    }
    if (result != STATUS_OK)
        release_copy(to);
    return result;
}
