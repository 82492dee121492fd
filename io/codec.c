/* Picks a format and keeps its contexts. The formats themselves are in codec_*.c, one for each library. */
#include "io/member.h"

#include <stdlib.h>

const member_format *member_format_of(codec kind)
{
    static const member_format *const formats[CODEC_COUNT] = {
        [CODEC_LZ4] = &lz4_member_format,     [CODEC_ZSTD] = &zstd_member_format,
        [CODEC_GZIP] = &gzip_member_format,   [CODEC_XZ] = &xz_member_format,
        [CODEC_BZIP2] = &bzip2_member_format,
    };
    return formats[kind];
}

/* By hand, since strcasecmp follows the locale. */
bool codec_extension_is(const char *text, const char *lower)
{
    for (; *lower; text++, lower++)
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *lower)
            return false;
    return *text == '\0';
}

codec codec_of_path(const char *path, size_t *stem_bytes)
{
    static const struct {
        const char *text;
        codec kind;
    } extensions[] = {{".gz", CODEC_GZIP}, {".bgz", CODEC_GZIP}, {".zst", CODEC_ZSTD},
                      {".lz4", CODEC_LZ4}, {".xz", CODEC_XZ},    {".bz2", CODEC_BZIP2}};

    const char *dot = strrchr(path, '.');
    codec kind = CODEC_NONE;
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (codec_extension_is(dot, extensions[i].text))
            kind = extensions[i].kind;
    if (stem_bytes)
        *stem_bytes = kind == CODEC_NONE ? strlen(path) : (size_t)(dot - path);
    return kind;
}

status block_coder_create(block_coder **created, error *err)
{
    *created = calloc(1, sizeof **created);
    return *created ? STATUS_OK : error_no_memory(err);
}

void block_coder_clear(block_coder *self)
{
    for (size_t kind = 0; kind < CODEC_COUNT; kind++) {
        if (self->states[kind])
            member_format_of((codec)kind)->release(self->states[kind]);
        free(self->states[kind]);
        self->states[kind] = nullptr;
    }
}

void block_coder_destroy(block_coder *self)
{
    if (self)
        block_coder_clear(self);
    free(self);
}

status block_coder_state(block_coder *self, codec kind, void **state, error *err)
{
    if (!self->states[kind])
        self->states[kind] = calloc(1, member_format_of(kind)->state_bytes);
    *state = self->states[kind];
    return *state ? STATUS_OK : error_no_memory(err);
}

status block_compress(block_coder *self, codec kind, span plain, uint8_t *packed, size_t capacity,
                      size_t *packed_bytes, error *err)
{
    void *state;
    TRY(block_coder_state(self, kind, &state, err));
    return member_format_of(kind)->compress_block(state, plain, packed, capacity, packed_bytes, err);
}

status block_decompress(block_coder *self, codec kind, span packed, uint8_t *plain, size_t plain_bytes,
                        error *err)
{
    void *state;
    TRY(block_coder_state(self, kind, &state, err));
    return member_format_of(kind)->decompress_block(state, packed, plain, plain_bytes, err);
}
