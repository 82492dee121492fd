#include "format/convention.h"

#include "base/show.h"
#include "format/state.h"
#include "key/ascii.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__ __VA_OPT__(, ) nullptr})

static const convention CONVENTIONS[] = {
    {
        .name = "bed",
        .extensions = LIST("bed"),
        .prefixes = LIST("#", "track ", "browser "),
        .synonyms = LIST("start", "chromStart", "end", "chromEnd", "chrom", "chr"),
        .columns =
            "chrom start end name score strand thickStart thickEnd itemRgb blockCount blockSizes blockStarts",
        .has_comments = true,
    },
    {
        .name = "sam",
        .extensions = LIST("sam"),
        .prefixes = LIST("@"),
        .synonyms = LIST(),
        .columns = "QNAME FLAG RNAME POS MAPQ CIGAR RNEXT PNEXT TLEN SEQ QUAL",
        .is_ragged = true,
    },
    {
        .name = "gff",
        .extensions = LIST("gff", "gff3"),
        .prefixes = LIST("#", "track ", "browser "),
        .synonyms = LIST("seqid", "seqname", "type", "feature", "phase", "frame", "attributes", "attribute"),
        .columns = "seqid source type start end score strand phase attributes",
        .footer_mark = "##FASTA",
        .has_comments = true,
    },
    {
        .name = "gtf",
        .extensions = LIST("gtf"),
        .prefixes = LIST("#", "track ", "browser "),
        .synonyms = LIST("seqid", "seqname", "type", "feature", "phase", "frame", "attributes", "attribute"),
        .columns = "seqname source feature start end score strand frame attribute",
        .has_comments = true,
    },
    {
        .name = "vcf",
        .extensions = LIST("vcf"),
        .prefixes = LIST("#"),
        .synonyms = LIST(),
        .columns = "CHROM POS ID REF ALT QUAL FILTER INFO FORMAT",
    },
    {
        .name = "pairs",
        .extensions = LIST("pairs", "pairsam"),
        .prefixes = LIST("#"),
        .synonyms = LIST("chr1", "chrom1", "chr2", "chrom2"),
        .columns = "readID chr1 pos1 chr2 pos2 strand1 strand2",
        .columns_mark = "#columns:",
    },
};

const convention *convention_named(span name)
{
    for (const convention *next = CONVENTIONS; next < CONVENTIONS + COUNT_OF(CONVENTIONS); next++) {
        for (const char *const *extension = next->extensions; *extension; extension++) {
            if (ascii_is_word(name, *extension))
                return next;
        }
    }
    return nullptr;
}

const char *convention_synonym(const convention *self, span name)
{
    for (size_t i = 0; self->synonyms[i]; i++) {
        if (ascii_is_word(name, self->synonyms[i]))
            return self->synonyms[i ^ 1];
    }
    return nullptr;
}

bool convention_heads(const convention *self, span line)
{
    for (const char *const *prefix = self->prefixes; *prefix; prefix++) {
        if (span_starts_with(line, *prefix))
            return true;
    }
    return false;
}

bool convention_starts_footer(const convention *self, span line)
{
    return self->footer_mark && span_starts_with(line, self->footer_mark);
}

status convention_check_inner_line(const convention *self, span line, error *err)
{
    if (self->footer_mark && span_starts_with(line, self->footer_mark))
        return error_set(
            err, STATUS_BAD_INPUT,
            "%s must be followed by nothing but sequences; give joined files as separate inputs, or "
            "hold the last lines with --keep-footer N",
            self->footer_mark);
    if (self->has_comments && line.data[0] == '#')
        return STATUS_OK;
    return error_set(err, STATUS_BAD_RECORD,
                     "the header line %s stands among the records; give joined files as separate inputs",
                     show_value(line).text);
}
