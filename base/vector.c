#include "base/vector.h"

#include <stdlib.h>

bool vector_is_supported(vector_path path)
{
#if defined(__x86_64__)
    bool avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
    if (path == VECTOR_AVX2)
        return avx2;
    if (path == VECTOR_AVX512)
        return avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
#endif
    return path == VECTOR_PORTABLE;
}

const char *vector_name(vector_path path)
{
    static const char *const NAMES[VECTOR_PATH_COUNT] = {"portable", "avx2", "avx512"};
    return NAMES[path];
}

status vector_choose(vector_path *path, error *err)
{
    const char *wanted = getenv("NUMASORT_VECTOR");
    for (int candidate = VECTOR_PATH_COUNT - 1; candidate >= 0; candidate--) {
        *path = (vector_path)candidate;
        if (vector_is_supported(*path) && (!wanted || !*wanted || strcmp(wanted, vector_name(*path)) == 0))
            return STATUS_OK;
    }
    return error_set(err, STATUS_USAGE,
                     "NUMASORT_VECTOR=%s is not a path that this CPU runs; unset it, or try avx512, avx2 or "
                     "portable",
                     wanted);
}
