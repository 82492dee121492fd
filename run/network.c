/* Words are compared as doubles, since AVX2 has no minimum of 64-bit integers. A bias makes each an ordinary
 * positive number, whatever the floating-point modes.
 *
 * A *bundle* of eight vectors is sorted in registers. Each later round merges pairs of sorted stretches: it
 * compares one with the other's mirror image, and then halves the distance stage by stage, three stages to
 * a pass. The words are padded with infinities, which never move, so what lies wholly in those is skipped. */
#include "run/network.h"

#include <math.h>

#if defined(__x86_64__)

typedef double quad __attribute__((vector_size(32), may_alias));
typedef uint64_t quad_words __attribute__((vector_size(32), aligned(8), may_alias));

constexpr size_t LANES = 4;
constexpr unsigned PASS_STAGES = 3;
constexpr size_t BUNDLE_QUADS = 1 << PASS_STAGES;
constexpr uint64_t BIAS = (uint64_t)1 << 52;

#define STEP TARGET_AVX2 ALWAYS_INLINE

static_assert(NETWORK_BUNDLE_WORDS == BUNDLE_QUADS * LANES && NETWORK_ALIGNMENT_BYTES == sizeof(quad));

STEP void exchange(quad *low, quad *high)
{
    quad least = _mm256_min_pd(*low, *high);
    *high = _mm256_max_pd(*low, *high);
    *low = least;
}

STEP void cross_halves(quad *a, quad *b)
{
    quad lows = __builtin_shufflevector(*a, *b, 0, 1, 4, 5);
    *b = __builtin_shufflevector(*a, *b, 2, 3, 6, 7);
    *a = lows;
}

STEP void cross_neighbours(quad *a, quad *b)
{
    quad evens = __builtin_shufflevector(*a, *b, 0, 4, 2, 6);
    *b = __builtin_shufflevector(*a, *b, 1, 5, 3, 7);
    *a = evens;
}

/* The first stages of a round, on each `size` of `count` vectors. Later stages do not mind that a mirrored
 * vector's lanes stay reversed. */
STEP void run_stages(quad *held, size_t count, size_t size, bool mirrors)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        if (mirrors && i & size / 2)
            held[i] = __builtin_shufflevector(held[i], held[i], 3, 2, 1, 0);
#pragma GCC unroll 8
    for (size_t distance = size / 2; distance; distance /= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            if (!(i & distance))
                exchange(&held[i], &held[i ^ (mirrors && distance == size / 2 ? size - 1 : distance)]);
    }
}

/* The last two stages of a round, which lie within each vector. */
STEP void run_lane_stages(quad *bundle)
{
#pragma GCC unroll 8
    for (quad *a = bundle; a < bundle + BUNDLE_QUADS; a += 2) {
        cross_halves(a, a + 1);
        exchange(a, a + 1);
        cross_neighbours(a, a + 1);
        exchange(a, a + 1);
        cross_neighbours(a, a + 1);
        cross_halves(a, a + 1);
    }
}

STEP void sort_bundle(quad *bundle)
{
    /* Sorted columns, transposed, are sorted vectors. */
#pragma GCC unroll 8
    for (quad *rows = bundle; rows < bundle + BUNDLE_QUADS; rows += LANES) {
        run_stages(rows, LANES, LANES, false);
        exchange(rows + 1, rows + 2);
        cross_neighbours(rows, rows + 1);
        cross_neighbours(rows + 2, rows + 3);
        cross_halves(rows, rows + 2);
        cross_halves(rows + 1, rows + 3);
    }
#pragma GCC unroll 8
    for (size_t size = 2; size <= BUNDLE_QUADS; size *= 2) {
        run_stages(bundle, BUNDLE_QUADS, size, true);
        run_lane_stages(bundle);
    }
}

/* Takes `size` vectors at a time, evenly from each stretch of `reach`. */
STEP void run_pass(quad *all, size_t count, size_t reach, size_t size, bool mirrors)
{
    const size_t stride = reach / size;
    for (quad *stretch = all; stretch + (mirrors ? reach / 2 : 0) < all + count; stretch += reach)
#pragma GCC unroll 2
        for (size_t first = 0; first < stride; first++) {
            quad held[BUNDLE_QUADS];
            quad *starts[] = {stretch + first, stretch + (mirrors ? stride - 1 - first : first)};
#pragma GCC unroll 8
            for (size_t i = 0; i < size; i++)
                held[i] = starts[i >= size / 2][i * stride];
            run_stages(held, size, size, mirrors);
#pragma GCC unroll 8
            for (size_t i = 0; i < size; i++)
                starts[i >= size / 2][i * stride] = held[i];
        }
}

STEP void finish_bundles(quad *all, size_t count)
{
    for (quad *bundle = all; bundle < all + count; bundle += BUNDLE_QUADS) {
        quad held[BUNDLE_QUADS];
#pragma GCC unroll 8
        for (size_t i = 0; i < BUNDLE_QUADS; i++)
            held[i] = bundle[i];
        run_stages(held, BUNDLE_QUADS, BUNDLE_QUADS, false);
        run_lane_stages(held);
#pragma GCC unroll 8
        for (size_t i = 0; i < BUNDLE_QUADS; i++)
            bundle[i] = held[i];
    }
}

/* Merges the halves of each stretch of `reach` vectors. */
STEP void run_round(quad *all, size_t count, size_t reach)
{
    /* A last stretch that has only one half is sorted already. */
    count -= count % reach <= reach / 2 ? count % reach : 0;
    unsigned first_stages = (bit_length(reach) - 2) % PASS_STAGES + 1;
    if (first_stages == 1)
        run_pass(all, count, reach, 2, true);
    else if (first_stages == 2)
        run_pass(all, count, reach, 4, true);
    else
        run_pass(all, count, reach, BUNDLE_QUADS, true);
    for (reach >>= first_stages; reach > BUNDLE_QUADS; reach /= BUNDLE_QUADS)
        run_pass(all, count, reach, BUNDLE_QUADS, false);
    finish_bundles(all, count);
}

/* Loads a bundle, of which `left` or all are words. */
STEP void load_bundle(const uint64_t *from, size_t left, quad *bundle)
{
    typedef int64_t quad_places __attribute__((vector_size(32)));
#pragma GCC unroll 8
    for (size_t i = 0; i < BUNDLE_QUADS; i++)
        bundle[i] = (quad)(((const quad_words *)from)[i] + BIAS);
    if (left >= NETWORK_BUNDLE_WORDS)
        return;
#pragma GCC unroll 8
    for (size_t i = 0; i < BUNDLE_QUADS; i++) {
        quad_places is_word = (quad_places){0, 1, 2, 3} + (int64_t)(i * LANES) < (int64_t)left;
        bundle[i] = _mm256_blendv_pd(_mm256_set1_pd(INFINITY), bundle[i], (quad)is_word);
    }
}

TARGET_AVX2 void network_sort(const uint64_t *from, uint64_t *to, size_t count, void *room)
{
    quad *all = room;
    const size_t quads = size_round_up(count, NETWORK_BUNDLE_WORDS) / LANES,
                 padded_quads = 2 * bit_floor(quads - 1);
    for (size_t at = 0; at < quads; at += BUNDLE_QUADS) {
        quad held[BUNDLE_QUADS];
        load_bundle(from + at * LANES, count - at * LANES, held);
        sort_bundle(held);
#pragma GCC unroll 8
        for (size_t i = 0; i < BUNDLE_QUADS; i++)
            all[at + i] = held[i];
    }
    for (size_t at = quads; at < padded_quads; at++)
        all[at] = _mm256_set1_pd(INFINITY);
    for (size_t reach = 2 * BUNDLE_QUADS; reach <= padded_quads; reach *= 2)
        run_round(all, quads, reach);
#pragma GCC unroll 8
    for (size_t at = 0; at < count / LANES; at++)
        ((quad_words *)to)[at] = (quad_words)all[at] - BIAS;
    for (size_t i = count / LANES * LANES; i < count; i++)
        to[i] = load64((const uint64_t *)room + i) - BIAS;
}
#endif
