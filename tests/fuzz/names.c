/* The first line is a --by, and the rest a table whose header settles its names. */
#include "fuzz.h"
#include "reading.h"

#include "key/naming.h"

static void try_names(key_list *keys, span table)
{
    format_options options = {.kind = format_kind_named("csv"),
                              .delimiter = DELIMITER_UNSET,
                              .fields = key_list_fields(keys),
                              .field_count = key_list_count(keys)};
    require_same_reading(options, table, 64);
    /* Every longer name that is offered leaves a key that can be read. */
    for (size_t i = 0; i < key_list_count(keys); i++) {
        size_t last = key_field_choices(&key_list_fields(keys)[i]) - 1;
        if (last)
            REQUIRE(key_list_choose_name(keys, i, last, false, &(error){}) == STATUS_OK);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    span input = {data, bytes}, line = take_line(&input);
    char *by = strndup((const char *)line.data, line.bytes);
    key_list *keys = nullptr;
    error err;
    REQUIRE(by && key_list_create(&keys, &err) == STATUS_OK);
    /* list(@FILE) would open whatever path the fuzzer made up. */
    if ((!strchr(by, '@') || !strcasestr(by, "list")) &&
        key_list_parse_for_header(keys, by, &err) == STATUS_OK)
        try_names(keys, input);
    key_list_destroy(keys);
    free(by);
    return 0;
}
