/* Included ahead of every source by -DNUMASORT_EMULATE_AVX512=ON, so that a CPU with only AVX2 can test the
 * AVX-512 path's logic. The compiler splits generic vectors by itself; the intrinsics are done lane by lane.
 */
#ifndef TESTS_EMULATE_AVX512_H
#define TESTS_EMULATE_AVX512_H

#if defined(__x86_64__)
#include "base/vector.h"

static inline unsigned long long emulated_compare(const unsigned char *lanes, char byte, int is_below)
{
    unsigned long long mask = 0;
    for (int i = 0; i < 64; i++)
        if (is_below ? lanes[i] < (unsigned char)byte : lanes[i] == (unsigned char)byte)
            mask |= 1ULL << i;
    return mask;
}

static inline unsigned long long emulated_above(const unsigned char *a, const unsigned char *b)
{
    unsigned long long mask = 0;
    for (int i = 0; i < 64; i++)
        mask |= (unsigned long long)(a[i] > b[i]) << i;
    return mask;
}

#undef _mm512_cmpgt_epu8_mask
#undef _mm512_cmpeq_epi8_mask
#undef _mm512_cmplt_epu8_mask
#define _mm512_loadu_si512(data) (data)
#define _mm512_set1_epi8(byte) (byte)
#define _mm512_cmpgt_epu8_mask(a, b) emulated_above(a, b)
#define _mm512_cmpeq_epi8_mask(lanes, byte) emulated_compare(lanes, byte, 0)
#define _mm512_cmplt_epu8_mask(lanes, byte) emulated_compare(lanes, byte, 1)

#undef TARGET_AVX512
#define TARGET_AVX512 TARGET_AVX2
#define __builtin_cpu_supports(name) \
    (__builtin_strncmp(name, "avx512", 6) == 0 || __builtin_cpu_supports(name))
#endif

#endif
