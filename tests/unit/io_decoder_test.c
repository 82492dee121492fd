/* What decoders and packers say they take, against what the allocator has handed out. */
#include "tests/unit/io_reading.h"

#include <malloc.h>
#include <sys/inotify.h>

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Reads to the end, and gives the most heap that was in use between claims. */
static status read_all(source *input, size_t capacity, size_t *total_bytes, size_t *most_heap_bytes)
{
    static uint8_t data[MIB];
    SCOPED(source_reader) *reader = nullptr;
    *total_bytes = *most_heap_bytes = 0;
    for (size_t bytes = 1; bytes; *total_bytes += bytes) {
        TRY(source_reader_create(&reader, &err));
        TRY(source_claim(input, reader, data, capacity, &bytes, &err));
        TRY(source_fill(reader, &err));
        source_reader_destroy(reader);
        reader = nullptr;
        *most_heap_bytes = size_max(*most_heap_bytes, heap_bytes());
    }
    return STATUS_OK;
}

static void assert_stated_need_holds(size_t plain_bytes, size_t least_bytes, size_t capacity)
{
    size_t probed_bytes, total_bytes, most_heap_bytes, before = heap_bytes();
    assert_ok(source_probe_decoder("in", nullptr, &probed_bytes, &err));
    assert_in_range(probed_bytes, least_bytes, least_bytes + 2 * MIB);
    SCOPED(source) *input = open_source("in", (source_options){.memory_bytes = GIB});
    assert_int_equal(source_decoder_bytes(input), probed_bytes);
    source_limit_decoder(input, probed_bytes);
    assert_ok(read_all(input, capacity, &total_bytes, &most_heap_bytes));
    assert_int_equal(total_bytes, plain_bytes);
    assert_in_range(most_heap_bytes, 0, before + probed_bytes);
}

static void the_stated_need_bounds_the_heap(void **)
{
    const struct {
        const char *command;
        size_t window_bytes;
    } cases[] = {{"gzip -1", 0},
                 {"zstd -1 --long=28", 256 * MIB},
                 {"zstd -1 --zstd=wlog=21", 2 * MIB},
                 {"lz4 -B7 -BD", 8 * MIB},
                 {"lz4 -B4", 0},
                 {"xz --lzma2=preset=0,dict=12M", 12 * MIB},
                 {"bzip2 -9", 3'600'000}};
    SCOPED_BUFFER plain = make_bytes(5 * MIB, 1);
    write_file("plain", buffer_span(&plain));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_program(cases[i].command, "<plain >in");
        assert_stated_need_holds(plain.bytes, cases[i].window_bytes, MIB);

        size_t total_bytes, most_heap_bytes;
        SCOPED(source) *input = open_source("in", (source_options){.memory_bytes = GIB});
        source_limit_decoder(input, cases[i].window_bytes);
        assert_refused(read_all(input, MIB, &total_bytes, &most_heap_bytes), STATUS_BAD_INPUT, "--memory");
    }
}

static void the_first_header_covers_our_own_files(void **)
{
    SCOPED_BUFFER plain = make_bytes(700 * KIB, 64);
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        SCOPED_BUFFER stored = pack(codecs[i].kind, nullptr, BYTES("header\n"), MIB);
        SCOPED_BUFFER body = pack(codecs[i].kind, nullptr, buffer_span(&plain), MIB);
        buffer_append(&stored, body.data, body.bytes);
        write_file("in", buffer_span(&stored));
        assert_stated_need_holds(plain.bytes + 7, 0, MIB);
        assert_stated_need_holds(plain.bytes + 7, 0, 64 * KIB);
    }
}

static void a_later_member_is_held_to_the_limit(void **)
{
    const char *const commands[] = {"xz --lzma2=preset=0,dict=4M", "zstd --long=22", "lz4 -B7", "bzip2 -9"};
    SCOPED_BUFFER plain = make_bytes(5 * MIB, 1);
    write_file("plain", buffer_span(&plain));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        run_program("gzip -1", "<plain >in");
        run_program(commands[i], "<plain >>in");
        size_t total_bytes, most_heap_bytes;
        SCOPED(source) *input = open_source("in", defaults);
        source_limit_decoder(input, 3 * MIB);
        assert_refused(read_all(input, MIB, &total_bytes, &most_heap_bytes), STATUS_BAD_INPUT, "--memory");
        assert_in_range(total_bytes, 4 * MIB, plain.bytes);
    }
}

static void plain_input_needs_no_decoder(void **)
{
    size_t bytes;
    write_file("in", BYTES("a\n"));
    assert_ok(source_probe_decoder("in", nullptr, &bytes, &err));
    SCOPED(source) *input = open_source("in", defaults);
    assert_int_equal(bytes + source_decoder_bytes(input), 0);
}

static void a_header_behind_a_long_skipped_frame_is_found(void **)
{
    static const uint8_t SKIPPED[8 + 8192] = {0x50, 0x2a, 0x4d, 0x18, 0, 0x20};
    SCOPED_BUFFER packed = pack(CODEC_ZSTD, nullptr, BYTES("a\n"), MIB), later = {};
    buffer_append(&later, SKIPPED, sizeof SKIPPED);
    buffer_append(&later, packed.data, packed.bytes);
    write_file("in", buffer_span(&packed));
    write_file("later", buffer_span(&later));
    size_t bytes, later_bytes;
    assert_ok(source_probe_decoder("in", nullptr, &bytes, &err));
    assert_ok(source_probe_decoder("later", nullptr, &later_bytes, &err));
    assert_int_equal(later_bytes, bytes);
}

static void probing_opens_nothing(void **)
{
    uint64_t bytes;
    char events[256];
    write_file("in", BYTES("abc"));
    SCOPED_FD notices = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(notices, "in", IN_OPEN) >= 0);
    assert_ok(source_probe("in", &bytes, &err));
    assert_int_equal(bytes, 3);
    assert_int_equal(read(notices, events, sizeof events), -1);
    assert_ok(source_probe("/proc/sys/kernel/ostype", &bytes, &err));
    assert_true(bytes == SOURCE_SIZE_UNKNOWN);
}

static void raw_input_is_left_as_it_is(void **)
{
    SCOPED_BUFFER packed = pack(CODEC_XZ, nullptr, BYTES("a\n"), MIB);
    const span contents[] = {buffer_span(&packed), BYTES("\xff\xfek\0"), BYTES("PK\3\4")};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        write_file("in.xz", contents[i]);
        assert_rest(open_source("in.xz", (source_options){.raw = true}), 9, contents[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IO_TEST(the_stated_need_bounds_the_heap),
        IO_TEST(the_first_header_covers_our_own_files),
        IO_TEST(a_later_member_is_held_to_the_limit),
        IO_TEST(plain_input_needs_no_decoder),
        IO_TEST(a_header_behind_a_long_skipped_frame_is_found),
        IO_TEST(probing_opens_nothing),
        IO_TEST(raw_input_is_left_as_it_is),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
