/* What is built on expat's events: records, keys and the place of a label. One byte chooses the records. */
#include "fuzz.h"
#include "reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const key_field FIELDS[] = {{.kind = FIELD_NAME, .name = "k"},
                                       {.kind = FIELD_NAME, .name = "a.b"},
                                       {.kind = FIELD_NAME, .name = "@k"}};
    static const char *const RECORDS[] = {nullptr, "r/i", "*/*/i"};
    span input = {data, bytes};
    format_options options = {.kind = format_kind_named("xml"),
                              .delimiter = DELIMITER_UNSET,
                              .fields = FIELDS,
                              .field_count = COUNT_OF(FIELDS),
                              .xml_record = RECORDS[take_choice(&input, COUNT_OF(RECORDS))]};
    require_same_reading(options, input, GIB);
    return 0;
}
