#include "io/codec_magic.h"

constexpr size_t MOST_SIGNATURE_BYTES = 15;

/* A magic number, then those bits of the header that are fixed, which tell it from text that begins alike. */
typedef struct signature {
    uint8_t value[MOST_SIGNATURE_BYTES];
    uint8_t free_bits[MOST_SIGNATURE_BYTES];
    uint8_t magic_bytes;
    uint8_t sure_bytes; /* Text does not begin with this many of them. */
    uint8_t bytes;
    codec kind;
    member_role role;
} signature;

static const signature signatures[] = {
    {{0x1f, 0x8b, 0x08}, {[3] = 0x1f}, 2, 2, 4, CODEC_GZIP, MEMBER_DATA},
    {{0x28, 0xb5, 0x2f, 0xfd}, {[4] = 0xf7}, 4, 4, 5, CODEC_ZSTD, MEMBER_DATA},
    {{0x04, 0x22, 0x4d, 0x18, 0x40}, {[4] = 0x3d}, 4, 4, 5, CODEC_LZ4, MEMBER_DATA},
    {{0x50, 0x2a, 0x4d, 0x18}, {0x0f}, 4, 4, 4, CODEC_ZSTD, MEMBER_SKIPPABLE},
    {{0x02, 0x21, 0x4c, 0x18}, {}, 4, 4, 4, CODEC_LZ4, MEMBER_LEGACY},
    {{0xfd, '7', 'z', 'X', 'Z', 0}, {}, 6, 6, 6, CODEC_XZ, MEMBER_DATA},
    /* bzip2's magic is all letters. Past the first block's checksum comes a byte that text does not have. */
    {{'B', 'Z', 'h', '0', '1', 'A', 'Y', '&', 'S', 'Y'},
     {[3] = 0x0f, [10] = 0xff, 0xff, 0xff, 0xff, 0x87},
     10,
     15,
     15,
     CODEC_BZIP2,
     MEMBER_DATA},
    /* An empty member has the end marker in place of a block. */
    {{'B', 'Z', 'h', '0', 0x17, 0x72, 0x45, 0x38, 0x50, 0x90},
     {[3] = 0x0f},
     10,
     10,
     10,
     CODEC_BZIP2,
     MEMBER_DATA},
};

static size_t count_matching(const signature *known, span ahead)
{
    size_t count = 0;
    while (count < size_min(known->bytes, ahead.bytes) &&
           (ahead.data[count] & ~known->free_bits[count]) == known->value[count])
        count++;
    return count;
}

member_magic magic_find(span ahead)
{
    for (const signature *known = signatures; known < signatures + COUNT_OF(signatures); known++) {
        size_t count = count_matching(known, ahead);
        if (count >= known->magic_bytes)
            return (member_magic){known->kind, known->role,
                                  count >= size_clamp(ahead.bytes, known->sure_bytes, known->bytes)};
    }
    return (member_magic){};
}

status magic_await(lookahead *input, error *err)
{
    for (const signature *known = signatures; known < signatures + COUNT_OF(signatures); known++)
        for (size_t count = 0; count < known->bytes && count_matching(known, lookahead_ahead(input)) >= count;
             count++)
            TRY(lookahead_want(input, count + 1, err));
    return STATUS_OK;
}

bool magic_is_cut(span ahead, codec kind)
{
    for (const signature *known = signatures; known < signatures + COUNT_OF(signatures); known++)
        if (known->kind == kind && known->role == MEMBER_DATA && ahead.bytes &&
            count_matching(known, ahead) == ahead.bytes)
            return true;
    return false;
}
