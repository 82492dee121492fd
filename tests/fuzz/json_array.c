/* One JSON array. One byte chooses the size of the cuts, and whether the kind must be found from the text. */
#include "fuzz.h"
#include "reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const key_field FIELDS[] = {{.kind = FIELD_NAME, .name = "k"},
                                       {.kind = FIELD_NAME, .name = "t.1"},
                                       {.kind = FIELD_NAME, .name = "."}};
    span input = {data, bytes};
    size_t choice = take_choice(&input, 256);
    format_options options = {.kind = format_kind_named(choice % 4 ? "json" : "csv"),
                              .is_guess = true,
                              .delimiter = DELIMITER_UNSET,
                              .fields = FIELDS,
                              .field_count = COUNT_OF(FIELDS)};
    require_same_reading(options, input, 1 + choice / 2);
    return 0;
}
