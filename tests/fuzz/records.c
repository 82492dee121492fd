/* csv, tsv and lines: the head, the cutter and the scanner. Five bytes choose the options. */
#include "fuzz.h"
#include "reading.h"

#include "format/convention.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const key_field FIELDS[] = {
        {.kind = FIELD_NAME, .name = "k"},
        {.kind = FIELD_NAME, .name = "v"},
        {.kind = FIELD_NUMBER, .name = "3", .number = 3},
        {.kind = FIELD_NUMBER, .name = "1", .number = 1},
        {.kind = FIELD_NAME, .name = "line"},
        {.kind = FIELD_GNU, .name = "2.2b,3.1", .start = {2, 2, true}, .end = {3, 1, false}},
    };
    static const int DELIMITERS[] = {DELIMITER_UNSET, ',', ' ', '\t'};
    span input = {data, bytes};
    size_t shape = take_choice(&input, 256), keys = take_choice(&input, 256), head = take_choice(&input, 256);
    size_t first = keys % COUNT_OF(FIELDS);
    format_options options = {
        .kind = format_kind_named((const char *[]){"csv", "tsv", "lines"}[shape % 3]),
        .delimiter = DELIMITERS[shape / 4 % 4],
        .zero_terminated = shape >= 224,
        .fields = FIELDS + first,
        .field_count = size_min(keys / 8 % 4, COUNT_OF(FIELDS) - first),
        .header = (header_mode)(head % 3),
        .header_line = head / 4 % 4 == 3 ? 2 : 0,
        .keep_header_lines = head / 64 == 3 ? 2 : 0,
        .keep_comments = {head / 64 == 2 ? "#" : nullptr, "//"},
    };
    size_t stretch_bytes = 16 + take_choice(&input, 256);
    static const char *const CONVENTIONS[] = {"bed", "sam", "gff", "vcf", "pairs", "", "", ""};
    size_t extras = take_choice(&input, 256);
    if (shape % 3 == 0)
        options.escape = extras % 2 ? '\\' : 0;
    else
        options.convention = convention_named(span_of_text(CONVENTIONS[extras % 8]));
    options.keep_footer_lines = extras >= 192 ? extras / 8 % 4 : 0;
    require_same_reading(options, input, stretch_bytes);
    return 0;
}
