/* -R orders by the MD5 (RFC 1321) of a seed and the key, so that a --random-source gives the shuffle that it
 * gives with GNU sort. None of the libraries that we link has MD5. */
#include "base/hash.h"
#include "key/gnu_locale.h"
#include "key/gnu_order.h"

#include <endian.h>
#include <math.h>
#include <pthread.h>

constexpr size_t MD5_BLOCK_BYTES = 64;
constexpr unsigned MD5_STEPS = 64;

typedef struct md5 {
    uint32_t state[4];
    uint64_t bytes;
    uint8_t block[MD5_BLOCK_BYTES];
} md5;

static uint32_t sines[MD5_STEPS];

static void compute_sines(void)
{
    for (unsigned step = 0; step < MD5_STEPS; step++)
        sines[step] = (uint32_t)(fabs(sin(step + 1.0)) * 0x1p32);
}

static void md5_mix_block(md5 *self)
{
    static const uint8_t TURNS[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t FIRST_WORDS[4] = {0, 1, 5, 0}, STRIDES[4] = {1, 5, 3, 7};
    uint32_t a = self->state[0], b = self->state[1], c = self->state[2], d = self->state[3];
#pragma GCC unroll 64
    for (unsigned step = 0; step < MD5_STEPS; step++) {
        unsigned round = step / 16, turn = TURNS[round][step % 4];
        size_t word = (FIRST_WORDS[round] + STRIDES[round] * step) % 16;
        const uint32_t mixes[4] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
        uint32_t sum = a + mixes[round] + sines[step] + le32toh(load32(self->block + 4 * word));
        a = d;
        d = c;
        c = b;
        b += sum << turn | sum >> (32 - turn);
    }
    self->state[0] += a;
    self->state[1] += b;
    self->state[2] += c;
    self->state[3] += d;
}

static void md5_add(md5 *self, span data)
{
    while (data.bytes) {
        size_t held = self->bytes % MD5_BLOCK_BYTES, taken = size_min(data.bytes, MD5_BLOCK_BYTES - held);
        memcpy(self->block + held, data.data, taken);
        self->bytes += taken;
        data = (span){data.data + taken, data.bytes - taken};
        if (held + taken == MD5_BLOCK_BYTES)
            md5_mix_block(self);
    }
}

static void md5_put(md5 *self, key_sink *sink)
{
    static const uint8_t PADDING[MD5_BLOCK_BYTES] = {0x80};
    uint64_t bits = htole64(self->bytes * 8);
    md5_add(self, (span){PADDING, MD5_BLOCK_BYTES - (self->bytes + sizeof bits) % MD5_BLOCK_BYTES});
    md5_add(self, (span){(const uint8_t *)&bits, sizeof bits});
    for (size_t i = 0; i < COUNT_OF(self->state); i++)
        sink_big(sink, __builtin_bswap32(self->state[i]), sizeof(uint32_t));
}

void gnu_put_random(const gnu_locale *locale, key_sink *sink, span text, buffer *scratch)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_sines);
    md5 sum = {.state = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476}};
    md5_add(&sum, (span){locale->seed, sizeof locale->seed});
    /* Texts can be made to share an MD5, so a second hash keeps them apart. */
    uint64_t second = 0;
    for (text_reader in = reader_of(text); in.at < in.end;) {
        span part = text;
        if (locale->is_named)
            part = gnu_collation_transform(&locale->collation, gnu_take_stretch(&in), scratch);
        else
            in.at = in.end;
        md5_add(&sum, part);
        second = hash_bytes(part, second);
    }
    md5_put(&sum, sink);
    sink_big(sink, second, sizeof(uint32_t));
}
