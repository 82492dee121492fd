/* The first line is a --by, and the others are values for it. */
#include "encoding.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    span input = {data, bytes}, line = take_line(&input);
    char *by = strndup((const char *)line.data, line.bytes);
    REQUIRE(by);
    /* list(@FILE) would open whatever path the fuzzer made up. */
    if (!strchr(by, '@') || !strcasestr(by, "list"))
        require_same_encoding(by, input, bytes % 2);
    free(by);
    return 0;
}
