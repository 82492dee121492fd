/* JSON Lines. One byte chooses the size of the cuts. */
#include "fuzz.h"
#include "reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const key_field FIELDS[] = {{.kind = FIELD_NAME, .name = "k"},
                                       {.kind = FIELD_NAME, .name = "a.b"},
                                       {.kind = FIELD_NAME, .name = "t.1"},
                                       {.kind = FIELD_NAME, .name = "k"}};
    span input = {data, bytes};
    format_options options = {.kind = format_kind_named("jsonl"),
                              .delimiter = DELIMITER_UNSET,
                              .fields = FIELDS,
                              .field_count = COUNT_OF(FIELDS)};
    size_t stretch_bytes = 16 + take_choice(&input, 256);
    require_same_reading(options, input, stretch_bytes);
    return 0;
}
