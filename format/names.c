#include "format/names.h"

#include "base/show.h"
#include "format/columnar/columnar.h"
#include "format/convention.h"
#include "format/state.h"
#include "io/codec.h"
#include "key/ascii.h"

static const format_kind KINDS[] = {&KIND_CSV,   &KIND_TSV, &KIND_LINES,  &KIND_FIXED,   &KIND_JSON,
                                    &KIND_JSONL, &KIND_XML, &KIND_SQLITE, &KIND_PARQUET, &KIND_ARROW};

typedef struct known_extension {
    const char *text;
    format_kind kind;
    bool needs_by; /* Without --by such a file is read as lines. */
} known_extension;

static const known_extension EXTENSIONS[] = {
    {"csv", &KIND_CSV, false},         {"tsv", &KIND_TSV, false},      {"jsonl", &KIND_JSONL, false},
    {"json", &KIND_JSON, false},       {"ndjson", &KIND_JSONL, false}, {"xml", &KIND_XML, false},
    {"parquet", &KIND_PARQUET, false}, {"arrow", &KIND_ARROW, false},  {"feather", &KIND_ARROW, false},
};

/* Formats that are never written. */
static const char *const FOREIGN_EXTENSIONS[] = {
    "xlsx",    "xlsm",   "xlsb", "xls",      "ods", "docx", "pdf",  "orc", "avro", "db",  "sqlite",
    "sqlite3", "duckdb", "mdb",  "accdb",    "dbf", "h5",   "hdf5", "npy", "npz",  "pkl", "pickle",
    "rds",     "dta",    "sav",  "sas7bdat", "bam", "bcf",  "cram", "zip", "tar",  "tgz", "7z",
    "rar",     "png",    "jpg",  "jpeg",     "gif", "html", "yaml", "yml",
};

format_kind format_kind_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (ascii_is_word(span_of_text(name), KINDS[i]->name))
            return KINDS[i];
    }
    return nullptr;
}

/* Without its dot, and before that of any compression; empty if there is none. */
static span extension_of(const char *path)
{
    size_t bytes = strlen(path);
    (void)codec_of_path(path, &bytes);
    const uint8_t *start = (const uint8_t *)path, *dot = memrchr(start, '.', bytes);
    return dot && !memchr(dot, '/', (size_t)(start + bytes - dot)) ? span_between(dot + 1, start + bytes)
                                                                   : span_of_text("");
}

static const known_extension *find_extension(span extension)
{
    static const known_extension CONVENTIONAL = {"", &KIND_TSV, true};
    if (convention_named(extension))
        return &CONVENTIONAL;
    for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++) {
        if (ascii_is_word(extension, EXTENSIONS[i].text))
            return &EXTENSIONS[i];
    }
    return nullptr;
}

static status choose_by_paths(format_request request, format_options *options, error *err)
{
    const char *deciding_path = nullptr;
    options->kind = request.has_by ? &KIND_CSV : &KIND_LINES;
    options->is_guess = request.has_by;
    for (size_t i = 0; i < options->path_count; i++) {
        const char *path = options->paths[i];
        const known_extension *named = find_extension(extension_of(path));
        if (!named || (named->needs_by && !request.has_by))
            continue;
        if (request.has_gnu_keys && named->kind->keyless == KEYLESS_COLUMNS && !named->kind->is_columnar)
            return error_set(
                err, STATUS_USAGE,
                "GNU sort's key options would sort %s as plain lines, header and quotes included; name "
                "its columns with --by, or add --format lines if that is what you want",
                path);
        if (request.has_gnu_keys && !named->kind->is_columnar)
            continue;
        /* A .json file may hold lines too, so nothing that lines allow is refused before it is opened. */
        format_kind kind = named->kind == &KIND_JSON ? &KIND_JSONL : named->kind;
        options->is_guess = kind != named->kind && (options->is_guess || !deciding_path);
        if (deciding_path && kind != options->kind)
            return error_set(err, STATUS_USAGE,
                             "%s is named as %s, but %s as %s; give --format if they are alike",
                             deciding_path, options->kind->name, path, named->kind->name);
        options->kind = kind;
        deciding_path = path;
    }
    return STATUS_OK;
}

/* The convention that the inputs' names agree on, where any has one. */
static status choose_convention(format_options *options, error *err)
{
    for (size_t i = 0; i < options->path_count; i++) {
        const convention *named = convention_named(extension_of(options->paths[i]));
        if (named && options->convention && named != options->convention)
            return error_set(err, STATUS_USAGE,
                             "%s is named as %s, but an earlier input as %s; give --format if they are alike",
                             options->paths[i], named->name, options->convention->name);
        options->convention = named ? named : options->convention;
    }
    return STATUS_OK;
}

status format_choose(format_request request, format_options *options, error *err)
{
    options->convention = request.name ? convention_named(span_of_text(request.name)) : nullptr;
    if (options->stream && request.name)
        return error_set(err, STATUS_USAGE, "--format does not apply to a stream of Arrow batches");
    if (options->stream) {
        options->kind = &KIND_BATCHES;
    } else if (options->convention) {
        options->kind = request.has_by ? &KIND_TSV : &KIND_LINES;
    } else if (request.name) {
        options->kind = format_kind_named(request.name);
        if (!options->kind)
            return error_set(err, STATUS_USAGE,
                             "--format takes csv|tsv|lines|json|jsonl|xml|sqlite|parquet|arrow, or "
                             "bed|sam|gff|gtf|vcf|pairs, not %s",
                             show_value(span_of_text(request.name)).text);
    } else if (options->fixed_bytes) {
        options->kind = &KIND_FIXED;
    } else if (options->sql_table || options->sql_query) {
        options->kind = &KIND_SQLITE;
    } else if (options->zero_terminated && !request.has_gnu_keys) {
        options->kind = &KIND_LINES;
    } else {
        TRY(choose_by_paths(request, options, err));
        if (!options->zero_terminated && options->kind->uses & USES_LINE_OPTIONS)
            TRY(choose_convention(options, err));
    }
    if (request.has_gnu_keys && options->kind->keyless != KEYLESS_GNU)
        return error_set(err, STATUS_USAGE, "GNU sort's key options need --format lines; for %s, use --by",
                         options->kind->name);
    options->ignores_names = request.name && !options->convention && options->kind == &KIND_LINES;
    options->source.any_bytes = options->ignores_names || options->zero_terminated;
    options->source.binary = options->kind == &KIND_FIXED;
    return STATUS_OK;
}

static bool is_foreign(span extension)
{
    for (size_t i = 0; i < COUNT_OF(FOREIGN_EXTENSIONS); i++) {
        if (ascii_is_word(extension, FOREIGN_EXTENSIONS[i]))
            return true;
    }
    return false;
}

static bool is_extension_of_input(const format_options *options, span extension)
{
    for (size_t i = 0; i < options->path_count; i++) {
        span other = extension_of(options->paths[i]);
        size_t same = 0;
        while (same < size_min(other.bytes, extension.bytes) &&
               ascii_lower(other.data[same]) == ascii_lower(extension.data[same]))
            same++;
        if (same == other.bytes && same == extension.bytes)
            return true;
    }
    return false;
}

/* Whether the output could be read as a file of the kind `named`. */
static bool passes_for(const format_options *options, const format *settled, format_kind named)
{
    format_kind written = options->kind->written_as;
    int delimiter = settled ? format_delimiter(settled) : options->delimiter;
    if (named == written || (named == &KIND_JSON && written == &KIND_JSONL))
        return true;
    if (!settled && (options->is_guess || written == &KIND_JSON) &&
        (named == &KIND_JSON || named == &KIND_JSONL))
        return true;
    /* Nothing is known of what plain lines or fixed records hold. */
    if (written == &KIND_LINES || written == &KIND_FIXED)
        return named->has_line_ends || named == &KIND_JSON;
    if (written == &KIND_CSV && named == &KIND_TSV)
        return delimiter == DELIMITER_UNSET || delimiter == '\t';
    if (written == &KIND_TSV && named == &KIND_CSV)
        return delimiter != DELIMITER_UNSET && delimiter != '\t';
    return false;
}

status format_check_output_name(const format_options *options, const format *settled, const char *path,
                                error *err)
{
    span extension = extension_of(path);
    const known_extension *named = find_extension(extension);
    bool misleads = named ? !passes_for(options, settled, named->kind) : is_foreign(extension);
    if (!misleads || options->ignores_names || options->kind->is_columnar ||
        (format_is_written_as_read(options->kind) && is_extension_of_input(options, extension)))
        return STATUS_OK;
    return error_set(err, STATUS_USAGE,
                     "%s is named as .%.*s, but the output is %s and is not converted; give it a name that "
                     "fits, or a neutral one such as .txt",
                     path, (int)extension.bytes, (const char *)extension.data,
                     options->kind->written_as->title);
}

status format_choose_conversion(const format_options *options, const char *path, format_kind *kind,
                                error *err)
{
    span extension = extension_of(path);
    const known_extension *named = find_extension(extension);
    *kind = named ? named->kind : options->kind;
    if ((*kind)->is_columnar && codec_of_path(path, nullptr) != CODEC_NONE)
        return error_set(err, STATUS_USAGE,
                         "%s would be a compressed %s file, which has a codec of its own; leave out the last "
                         "extension, or write .csv or .jsonl",
                         path, (*kind)->title);
    if (((*kind)->is_columnar || *kind == &KIND_CSV || *kind == &KIND_JSONL) && !is_foreign(extension))
        return STATUS_OK;
    return error_set(
        err, STATUS_USAGE,
        "%s is named as .%.*s, but %s is written only as .parquet, .arrow, .feather, .csv or .jsonl", path,
        (int)extension.bytes, (const char *)extension.data, options->kind->title);
}
