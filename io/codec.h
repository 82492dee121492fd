/* Compression formats, and whole-buffer compression for temp files. */
#ifndef IO_CODEC_H
#define IO_CODEC_H

#include "base/bytes.h"
#include "base/error.h"

typedef enum codec {
    CODEC_NONE,
    CODEC_LZ4,
    CODEC_ZSTD,
    CODEC_GZIP,
    CODEC_XZ,
    CODEC_BZIP2,
    CODEC_COUNT
} codec;
static_assert(CODEC_NONE == 0 && CODEC_LZ4 == 1 && CODEC_ZSTD == 2, "checkpoints store these numbers");

/* Compares in any case. */
bool codec_extension_is(const char *text, const char *lower);
/* By extension, in any case. `stem_bytes`, if not null, is the length of the path without that extension. */
codec codec_of_path(const char *path, size_t *stem_bytes);

/* The CRC-32 of gzip and of the Sort Benchmark. */
uint32_t codec_crc32(span data);

/* One thread's contexts, made on first use. Together they take at most BLOCK_CODER_BYTES. */
typedef struct block_coder block_coder;
constexpr size_t BLOCK_CODER_BYTES = 768 * KIB;

status block_coder_create(block_coder **created, error *err);
void block_coder_destroy(block_coder *self);
/* CODEC_LZ4 or CODEC_ZSTD, at a fast level. `packed_bytes` is 0 if the result would not fit `capacity`. */
status block_compress(block_coder *self, codec kind, span plain, uint8_t *packed, size_t capacity,
                      size_t *packed_bytes, error *err);
/* It is an error unless exactly `plain_bytes` come out. */
status block_decompress(block_coder *self, codec kind, span packed, uint8_t *plain, size_t plain_bytes,
                        error *err);

#endif
