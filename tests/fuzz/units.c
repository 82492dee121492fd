/* One byte chooses a key of sizes, durations or addresses, and each line is a value. */
#include "encoding.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const char *const KEYS[] = {"x",
                                       "x size desc",
                                       "x size(comma) group as g",
                                       "x size group step(0, 1.5K, 1GiB) as g",
                                       "x duration",
                                       "x duration desc group step(-1h, 0.5s, 1d) as g",
                                       "x ip",
                                       "x ip group step(10.0.0.0, 256, 11.0.0.0) as g",
                                       "x ip desc group range(<10.0.0.0/8:a, <'fe80::':b, else:c) as g"};
    span input = {data, bytes};
    const char *by = KEYS[take_choice(&input, COUNT_OF(KEYS))];
    require_same_encoding(by, input, bytes % 2);
    return 0;
}
