/* A magic number that text could begin with never decides alone: the bytes behind it must confirm it. */
#include "io/foreign.h"

#include "io/codec_magic.h"
#include "io/member.h"

#include <unicode/utf8.h>

/* What is judged: a tar header's worth if that is plain text, else more. */
constexpr size_t TEXT_HEAD_BYTES = 512;
constexpr size_t HEAD_BYTES = 4 * KIB;

static span first_bytes(span head, size_t bytes)
{
    return (span){head.data, size_min(head.bytes, bytes)};
}

static bool has_byte(span head, uint8_t byte)
{
    return memchr(head.data, byte, head.bytes) != nullptr;
}

static bool has_text(span head, const char *text)
{
    return memmem(head.data, head.bytes, text, strlen(text)) != nullptr;
}

/* Text has no use for these. White space, colour escapes and the usual field separators are not among them.
 */
static bool is_control(uint8_t byte)
{
    return byte < 0x1b && byte != 0x01 && (byte < '\t' || byte > '\r');
}

static size_t count_controls(span head)
{
    size_t count = 0;
    for (size_t i = 0; i < head.bytes; i++)
        count += is_control(head.data[i]);
    return count;
}

/* A full head may end within a character. */
static bool is_utf8(span head)
{
    size_t checked_bytes = size_min(head.bytes, HEAD_BYTES - U8_MAX_LENGTH);
    UChar32 character = 0;
    for (size_t at = 0; at < checked_bytes && character >= 0;)
        // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): within ICU's macro.
        U8_NEXT(head.data, at, head.bytes, character);
    return character >= 0;
}

static bool is_plain_text(span head)
{
    return count_controls(head) == 0 && is_utf8(head);
}

/* A binary header has small numbers in it. */
static bool has_binary_fields(span head)
{
    return count_controls(first_bytes(head, 32)) >= 3;
}

/* The header's checksum tells all the kinds of tar, also those without "ustar". */
static bool is_tar(span head)
{
    constexpr size_t HEADER_BYTES = 512;
    constexpr size_t SUM_OFFSET = 148;
    constexpr size_t SUM_BYTES = 8;
    if (head.bytes < HEADER_BYTES || !has_byte(first_bytes(head, SUM_OFFSET + SUM_BYTES), 0))
        return false;
    char stated[SUM_BYTES + 1] = {};
    memcpy(stated, head.data + SUM_OFFSET, SUM_BYTES);
    unsigned long sum = SUM_BYTES * ' ';
    for (size_t i = 0; i < HEADER_BYTES; i++)
        if (i < SUM_OFFSET || i >= SUM_OFFSET + SUM_BYTES)
            sum += head.data[i];
    return strtoul(stated, nullptr, 8) == sum;
}

static bool is_cpio(span head)
{
    constexpr size_t LEAST_HEADER_BYTES = 76;
    size_t digits = 0;
    while (digits < head.bytes && head.data[digits] && strchr("0123456789ABCDEFabcdef", head.data[digits]))
        digits++;
    const uint8_t *name_end = memchr(head.data, 0, head.bytes);
    return digits >= LEAST_HEADER_BYTES && name_end &&
           !has_byte(first_bytes(head, (size_t)(name_end - head.data)), '\n');
}

static bool is_ar(span head)
{
    return has_text(first_bytes(head, 68), " `\n");
}

/* A version ends the first line. Then comes a comment of high bytes, or an object. */
static bool is_pdf(span head)
{
    span start = first_bytes(head, sizeof "%PDF-1.7 \r");
    return (has_byte(start, '\n') || has_byte(start, '\r')) && (has_text(head, " 0 obj") || !is_utf8(head));
}

static bool is_avro(span head)
{
    return has_text(head, "\x16"
                          "avro.schema") ||
           has_text(head, "\x14"
                          "avro.codec") ||
           has_binary_fields(head);
}

/* The magic number, a version, and then a small number. */
static bool has_early_nul(span head)
{
    return has_byte(first_bytes(head, 8), 0);
}

static bool is_workbook(span head)
{
    return has_text(head, "xl/") || has_text(head, "opendocument.spreadsheet");
}

typedef struct foreign_kind {
    size_t offset;
    span magic;
    bool (*confirm)(span head); /* Null if the magic number is proof. */
    const char *what;
    const char *cure;
} foreign_kind;

static const char UNPACK[] = "unpack it, and sort the files inside";
static const char EXPORT[] = "export its rows as CSV or JSON Lines";
static const char NO_RECORDS[] = "it has no records to sort";

#define MAGIC(literal) {(const uint8_t *)(literal), sizeof(literal) - 1}

/* The first that fits is taken. */
static const foreign_kind kinds[] = {
    {0, MAGIC(""), is_tar, "a tar archive", "unpack it, or pipe one of its files through tar -xO"},
    {0, MAGIC("PK\3\4"), is_workbook, "a workbook (xlsx or ods, a zip archive)", "save it as CSV"},
    {0, MAGIC("PK\3\4"), nullptr, "a zip archive or an Office file such as xlsx",
     "unpack it, or save it as CSV"},
    {0, MAGIC("PK\5\6"), nullptr, "a zip archive", UNPACK},
    {0, MAGIC("PK\7\10"), nullptr, "a zip archive", UNPACK},
    {0, MAGIC("7z\xbc\xaf\x27\x1c"), nullptr, "a 7z archive", UNPACK},
    {0, MAGIC("Rar!\x1a\7"), nullptr, "a rar archive", UNPACK},
    {0, MAGIC("07070"), is_cpio, "a cpio archive", UNPACK},
    {0, MAGIC("!<arch>\n"), is_ar, "an ar archive", UNPACK},
    {0, MAGIC("\x1f\x9d"), nullptr, "compress (.Z) data", "pipe it through gzip -dc"},
    {0, MAGIC("LZIP\1"), has_early_nul, "lzip data", "pipe it through lzip -dc"},
    {0, MAGIC("\x5d\0\0"), has_binary_fields, "lzma data", "pipe it through xz -dc"},
    {0, MAGIC("\x89LZO\0"), nullptr, "lzop data", "pipe it through lzop -dc"},
    {0, MAGIC("\xff\6\0\0sNaPpY"), nullptr, "snappy data", "decompress it first"},

    {0, MAGIC("SQLite format 3\0"), nullptr, "a SQLite database",
     "name it as a plain file, and give --table or --query"},
    {8, MAGIC("DUCK"), has_binary_fields, "a DuckDB database", EXPORT},
    {0, MAGIC("PAR1"), has_binary_fields, "a Parquet file",
     "read it as a plain file named .parquet, or with --format parquet"},
    {0, MAGIC("ARROW1\0\0"), nullptr, "an Arrow (Feather) file",
     "read it as a plain file named .arrow, or with --format arrow"},
    {0, MAGIC("FEA1"), has_binary_fields, "an Arrow (Feather) file", EXPORT},
    {0, MAGIC("\xff\xff\xff\xff"), has_early_nul, "an Arrow stream or other binary data", EXPORT},
    {0, MAGIC("ORC"), has_binary_fields, "an ORC file", EXPORT},
    {0, MAGIC("Obj\1"), is_avro, "an Avro file", EXPORT},
    {0, MAGIC("\x89HDF\r\n\x1a\n"), nullptr, "an HDF5 file", EXPORT},
    {0, MAGIC("CDF"), has_binary_fields, "a netCDF file", EXPORT},
    {0, MAGIC("\x93NUMPY"), has_early_nul, "a NumPy array",
     "save it as text, or as fixed records with tofile"},
    {0, MAGIC("BAM\1"), has_early_nul, "a BAM file", "use samtools sort, or pipe it through samtools view"},
    {0, MAGIC("CRAM"), has_binary_fields, "a CRAM file",
     "use samtools sort, or pipe it through samtools view"},
    {0, MAGIC("BCF\2"), nullptr, "a BCF file", "use bcftools sort, or pipe it through bcftools view"},
    {0, MAGIC("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), nullptr, "an old Office file, such as xls",
     "save it as CSV"},

    {0, MAGIC("%PDF-"), is_pdf, "a PDF document", "extract its text first"},
    {0, MAGIC("\x89PNG\r\n\x1a\n"), nullptr, "a PNG picture", NO_RECORDS},
    {0, MAGIC("\xff\xd8\xff"), nullptr, "a JPEG picture", NO_RECORDS},
    {0, MAGIC("GIF87a"), has_binary_fields, "a GIF picture", NO_RECORDS},
    {0, MAGIC("GIF89a"), has_binary_fields, "a GIF picture", NO_RECORDS},
    {0, MAGIC("II*\0"), has_binary_fields, "a TIFF picture", NO_RECORDS},
    {0, MAGIC("MM\0*"), has_binary_fields, "a TIFF picture", NO_RECORDS},
    {0, MAGIC("BM"), has_binary_fields, "a BMP picture", NO_RECORDS},
    {0, MAGIC("\0\0\1\0"), has_binary_fields, "an ICO picture or other binary data", NO_RECORDS},
    {8, MAGIC("WEBPVP8"), has_binary_fields, "a WebP picture", NO_RECORDS},
    {8, MAGIC("WAVE"), has_binary_fields, "WAV sound", NO_RECORDS},
    {8, MAGIC("AIFF"), has_binary_fields, "AIFF sound", NO_RECORDS},
    {0, MAGIC("ID3"), has_binary_fields, "MP3 sound", NO_RECORDS},
    {0, MAGIC("\xff\xfb"), has_binary_fields, "MP3 sound", NO_RECORDS},
    {0, MAGIC("fLaC"), has_binary_fields, "FLAC sound", NO_RECORDS},
    {0, MAGIC("OggS\0"), has_binary_fields, "Ogg sound or video", NO_RECORDS},
    {8, MAGIC("AVI "), has_binary_fields, "an AVI video", NO_RECORDS},
    {4, MAGIC("ftyp"), has_binary_fields, "an MP4 or QuickTime video, or a HEIF picture", NO_RECORDS},
    {0, MAGIC("\x1a\x45\xdf\xa3"), nullptr, "a Matroska or WebM video", NO_RECORDS},
    {0, MAGIC("\0\0\1\xba"), nullptr, "an MPEG video", NO_RECORDS},
    {0, MAGIC("\177ELF"), has_binary_fields, "an ELF program or library", NO_RECORDS},
};

/* Whether the magic number agrees with as much of it as the head holds. */
static bool agrees(const foreign_kind *kind, span head)
{
    size_t same = 0;
    while (same < kind->magic.bytes && kind->offset + same < head.bytes &&
           head.data[kind->offset + same] == kind->magic.data[same])
        same++;
    return head.bytes > kind->offset && same == size_min(kind->magic.bytes, head.bytes - kind->offset);
}

static const foreign_kind *find_kind(span head)
{
    for (const foreign_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (head.bytes >= kind->offset + kind->magic.bytes && agrees(kind, head) &&
            (!kind->confirm || kind->confirm(head)))
            return kind;
    return nullptr;
}

/* A line of text is a record, which must not be held up. An unfinished line with binary bytes, as a tar
 * header begins with, holds up nothing. Anything else waits only while it could be a magic number. */
static bool is_worth_waiting(span head)
{
    bool has_line = has_byte(head, '\n'), is_text = is_plain_text(head);
    if (has_line && is_text)
        return false;
    if (head.bytes == 0 || (!has_line && !is_text))
        return true;
    for (const foreign_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (head.bytes < kind->offset + kind->magic.bytes && agrees(kind, head))
            return true;
    return false;
}

static status read_head(lookahead *input, bool is_eager, span *head, error *err)
{
    for (;;) {
        *head = first_bytes(lookahead_ahead(input), TEXT_HEAD_BYTES);
        size_t wanted_bytes = is_plain_text(*head) ? TEXT_HEAD_BYTES : HEAD_BYTES;
        *head = first_bytes(lookahead_ahead(input), wanted_bytes);
        if (head->bytes == wanted_bytes || input->ended ||
            (is_eager && (find_kind(*head) || !is_worth_waiting(*head))))
            return STATUS_OK;
        TRY(lookahead_want(input, is_eager ? head->bytes + 1 : wanted_bytes, err));
    }
}

/* Every other byte is NUL in UTF-16 that holds Latin letters. */
static bool is_unmarked_utf16(span head)
{
    constexpr size_t LEAST_UNITS = 4;
    size_t units = head.bytes / 2, nuls[2] = {};
    for (size_t i = 0; i < 2 * units; i++)
        nuls[i % 2] += head.data[i] == 0;
    return units >= LEAST_UNITS && size_min(nuls[0], nuls[1]) == 0 &&
           size_max(nuls[0], nuls[1]) >= units - units / 8;
}

/* A table may have binary values, and text may be in any 8-bit encoding. So this asks for all of: a first
 * line that is not text, bytes that are not UTF-8, and many control bytes of many kinds. */
static bool is_binary(span head)
{
    constexpr int LEAST_CONTROL_KINDS = 12;
    const uint8_t *line_end = memchr(head.data, '\n', head.bytes);
    span line = {head.data, line_end ? (size_t)(line_end - head.data) : head.bytes};
    if (line.bytes > 2 && is_plain_text(line))
        return false;
    uint32_t seen = 0;
    for (size_t i = 0; i < head.bytes; i++)
        if (is_control(head.data[i]))
            seen |= 1U << head.data[i];
    return __builtin_popcount(seen) >= LEAST_CONTROL_KINDS && count_controls(head) >= head.bytes / 32 &&
           !is_utf8(head);
}

static bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot && codec_extension_is(dot, extension);
}

static status refuse(foreign_input about, const char *what, const char *cure, error *err)
{
    return error_set(err, STATUS_BAD_INPUT, "%s %s %s; %s (--format lines takes any bytes)", about.name,
                     about.is_decompressed ? "is compressed, and holds" : "is", what, cure);
}

status foreign_refuse(lookahead *input, foreign_input about, error *err)
{
    span head;
    TRY(read_head(input, about.is_eager, &head, err));
    const foreign_kind *kind = find_kind(head);
    if (kind)
        return refuse(about, kind->what, kind->cure, err);
    member_magic inner = magic_find(head);
    if (inner.is_sure)
        return refuse(about, member_format_of(inner.kind)->name,
                      "that is compressed twice, so decompress it once first", err);
    if (about.is_converted)
        return STATUS_OK;
    /* These have no magic number to rely on. A list of Brazilian domains may be named .br too. */
    if (has_extension(about.name, ".br") && !is_plain_text(head))
        return refuse(about, "brotli data", "pipe it through brotli -dc", err);
    if (has_extension(about.name, ".lzma") && has_binary_fields(head))
        return refuse(about, "lzma data", "pipe it through xz -dc", err);
    if (is_unmarked_utf16(head))
        return refuse(about, "UTF-16 without a BOM",
                      head.data[0] ? "give --encoding utf-16le" : "give --encoding utf-16be", err);
    if (is_binary(head))
        return refuse(about, "binary data of no known kind", "give --record-size if it has fixed records",
                      err);
    return STATUS_OK;
}

status foreign_refuse_misnamed(const lookahead *input, const char *name, error *err)
{
    span head = first_bytes(lookahead_ahead(input), HEAD_BYTES);
    if (!has_binary_fields(head) || is_utf8(head))
        return STATUS_OK;
    return error_set(
        err, STATUS_BAD_INPUT,
        "%s is damaged, or not compressed as its name says; rename it if it is to be sorted as it is", name);
}
