/* One byte chooses a numeric key, and each line is a value. Two plain numbers must also order as the C
 * library reads them. */
#include "encoding.h"
#include "fuzz.h"
#include "key/number.h"

constexpr size_t KEY_ROOM_BYTES = 256;

typedef struct number_readings {
    double rounded;
    size_t key_bytes;
    uint8_t key[KEY_ROOM_BYTES + SLACK_BYTES];
} number_readings;

static bool read_both_ways(span text, number_readings *read)
{
    char *copy = (char *)copy_with_slack(text, 0), *end;
    read->rounded = strtod(copy, &end);
    bool is_plain = text.bytes && text.bytes < KEY_ROOM_BYTES / 2 && end == copy + text.bytes &&
                    strspn(copy, "0123456789+-.eE") == text.bytes;
    if (is_plain) {
        decimal value;
        key_sink sink = {read->key, 0, KEY_ROOM_BYTES};
        REQUIRE(number_read((span){(uint8_t *)copy, text.bytes}, MARK_POINT, &value) == READING_DONE);
        number_put(&sink, &value);
        read->key_bytes = sink.bytes;
    }
    free(copy);
    return is_plain;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const char *const KEYS[] = {"x",
                                       "x num desc",
                                       "x num(comma)",
                                       "x num(point) group as g",
                                       "x group step(-1.5,0.25,10; 10,7,100) as g",
                                       "x num group range(<0:a, =1e3:b, else:c) as g",
                                       "x natural",
                                       "-1n",
                                       "-1g",
                                       "-1h",
                                       "-1V"};
    span input = {data, bytes};
    const char *by = KEYS[take_choice(&input, COUNT_OF(KEYS))];
    require_same_encoding(by, input, bytes % 2);

    number_readings a, b;
    if (read_both_ways(take_line(&input), &a) && read_both_ways(take_line(&input), &b) &&
        a.rounded != b.rounded) {
        int order = memcmp(a.key, b.key, size_min(a.key_bytes, b.key_bytes));
        REQUIRE(a.rounded < b.rounded ? order < 0 : order > 0);
    }
    return 0;
}
