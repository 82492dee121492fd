/* What the tests of sources share. The codecs' own programs stand for other people's files. */
#ifndef TESTS_UNIT_IO_READING_H
#define TESTS_UNIT_IO_READING_H

#include "tests/unit/io_support.h"

#include "io/packer.h"
#include "io/source.h"
#include "io/watch.h"

static const source_options defaults = {};
static const struct {
    codec kind;
    const char *program;
} codecs[] = {
    {CODEC_GZIP, "gzip"}, {CODEC_ZSTD, "zstd"}, {CODEC_LZ4, "lz4"}, {CODEC_XZ, "xz"}, {CODEC_BZIP2, "bzip2"}};

static inline void run_program(const char *program, const char *arguments)
{
    char command[256];
    snprintf(command, sizeof command, "%s %s", program, arguments);
    // NOLINTNEXTLINE(bugprone-command-processor): the tests' own commands use redirection.
    assert_int_equal(system(command), 0);
}

/* It ends with `tail`. A smaller file is copied when it is opened, unless it has only just been written. */
static inline void write_watched_file(const char *path, span tail)
{
    SCOPED_BUFFER contents = make_bytes(WATCH_EDGES_BYTES, 26);
    buffer_append(&contents, tail.data, tail.bytes);
    write_file(path, buffer_span(&contents));
}

static inline source *open_source(const char *path, source_options options)
{
    source *input;
    assert_ok(source_open(path, &options, &input, &err));
    return input;
}

/* `deferred` counts the claims whose last bytes came only with the fill. */
static inline status drain(source *input, size_t capacity, buffer *all, size_t *deferred)
{
    source_reader *reader;
    assert_ok(source_reader_create(&reader, &err));
    uint8_t *data = malloc(capacity);
    status result = STATUS_OK;
    for (size_t bytes = 1; result == STATUS_OK && bytes;) {
        memset(data, 0, capacity);
        result = source_claim(input, reader, data, capacity, &bytes, &err);
        *deferred += result == STATUS_OK && bytes && data[bytes - 1] == 0;
        if (result == STATUS_OK)
            result = source_fill(reader, &err);
        if (result == STATUS_OK)
            buffer_append(all, data, bytes);
    }
    free(data);
    source_reader_destroy(reader);
    return result;
}

/* Destroys the source, and returns the number of deferred claims. */
static inline size_t assert_rest(source *input, size_t capacity, span expected)
{
    buffer all = {};
    size_t deferred = 0;
    uint64_t start = source_position(input);
    assert_ok(drain(input, capacity, &all, &deferred));
    assert_true(span_equal(buffer_span(&all), expected));
    assert_int_equal(source_position(input) - start, expected.bytes);
    buffer_free(&all);
    source_destroy(input);
    return deferred;
}

static inline status try_reading(span stored, source_options options, buffer *all)
{
    source *input = nullptr;
    size_t deferred = 0;
    all->bytes = 0;
    write_file("in", stored);
    status result = source_open("in", &options, &input, &err);
    if (result == STATUS_OK)
        result = drain(input, 4 * KIB, all, &deferred);
    source_destroy(input);
    return result;
}

static inline buffer pack(codec kind, const char *encoding, span plain, size_t stretch_bytes)
{
    packer *writer;
    buffer packed = {};
    assert_ok(packer_create(kind, encoding, &writer, &err));
    for (size_t at = 0; at < plain.bytes; at += stretch_bytes)
        assert_ok(packer_pack(writer, (span){plain.data + at, size_min(stretch_bytes, plain.bytes - at)},
                              &packed, &err));
    assert_ok(packer_finish(writer, &packed, &err));
    packer_destroy(writer);
    return packed;
}

static inline source *open_pipe(span first, source_options options, int ends[2])
{
    char path[32];
    assert_int_equal(pipe(ends), 0);
    assert_ok(system_write(ends[1], "pipe", first.data, first.bytes, nullptr, &err));
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    return open_source(path, options);
}

#endif
