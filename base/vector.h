/* The vector paths. A hot loop is one ALWAYS_INLINE body that takes the path as a constant; VECTOR_VARIANTS
 * compiles it once for each path, and the caller picks a variant at run time. */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include "base/bytes.h"
#include "base/error.h"

typedef enum vector_path { VECTOR_PORTABLE, VECTOR_AVX2, VECTOR_AVX512, VECTOR_PATH_COUNT } vector_path;

bool vector_is_supported(vector_path path);
const char *vector_name(vector_path path);
/* The widest path that this CPU runs, or the one that NUMASORT_VECTOR names. */
status vector_choose(vector_path *path, error *err);

#if defined(__x86_64__)
#include <immintrin.h>
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")))
#define TARGET_AVX512 \
    __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul,avx512f,avx512bw,avx512dq,avx512vl")))
#else
#define TARGET_AVX2
#define TARGET_AVX512
#endif

/* Defines the table `name`_variants[vector_path] from `name`(path, arguments...). `parameters` is the
 * parenthesised parameter list; `result` is `return`, or nothing for a void body. */
#define VECTOR_VARIANTS(type, result, name, parameters, ...)                                     \
    __attribute__((flatten)) static type name##_portable parameters                              \
    {                                                                                            \
        result name(VECTOR_PORTABLE, __VA_ARGS__);                                               \
    }                                                                                            \
    __attribute__((flatten)) TARGET_AVX2 static type name##_avx2 parameters                      \
    {                                                                                            \
        result name(VECTOR_AVX2, __VA_ARGS__);                                                   \
    }                                                                                            \
    __attribute__((flatten)) TARGET_AVX512 static type name##_avx512 parameters                  \
    {                                                                                            \
        result name(VECTOR_AVX512, __VA_ARGS__);                                                 \
    }                                                                                            \
    static typeof(name##_portable) *const name##_variants[VECTOR_PATH_COUNT] = {name##_portable, \
                                                                                name##_avx2, name##_avx512}

#endif
