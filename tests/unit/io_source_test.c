/* Sources and packers, as round trips. */
#include "tests/unit/io_reading.h"

#include <sys/ioctl.h>

static void files_and_memory_are_read_by_position(void **)
{
    span ahead, text = BYTES("0123456789");
    write_file("in", text);
    source *inputs[2] = {open_source("in", defaults)};
    assert_ok(source_open_memory("memory", text, &inputs[1], &err));
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        assert_int_equal(source_size(inputs[i]), 10);
        assert_int_equal(source_can_reopen(inputs[i]), i == 0);
        assert_ok(source_skip(inputs[i], 3, &err));
        assert_ok(source_peek(inputs[i], GIB, &ahead, &err));
        assert_true(span_equal(ahead, BYTES("3456789")));
        assert_refused(source_skip(inputs[i], 8, &err), STATUS_BAD_INPUT, "shorter");
        source_narrow(inputs[i], 2, 7);
        assert_int_equal(assert_rest(inputs[i], 2, BYTES("23456")), 3);
    }
}

static void odd_files_are_told_apart(void **)
{
    uint64_t bytes;
    source *input;
    assert_refused(source_open(".", &defaults, &input, &err), STATUS_SYSTEM, "directory");
    assert_refused(source_probe("missing", &bytes, &err), STATUS_SYSTEM, "missing");
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_ok(source_probe("fifo", &bytes, &err));
    assert_true(bytes == SOURCE_SIZE_UNKNOWN);
    stop_latch stop = {true};
    assert_int_equal(source_open("fifo", &(source_options){.stop = &stop}, &input, &err), STATUS_STOPPED);
    assert_rest(open_source("/proc/sys/kernel/ostype", defaults), 4, BYTES("Linux\n"));
    write_file("empty", BYTES(""));
    assert_ok(source_probe("empty", &bytes, &err));
    assert_int_equal(bytes, 0);

    write_watched_file("in", BYTES("abcdef"));
    input = open_source("in", defaults);
    write_file("in", BYTES("abc"));
    span ahead;
    assert_refused(source_peek(input, 6, &ahead, &err), STATUS_BAD_INPUT, "shrank");
    source_destroy(input);
}

static void a_fifo_may_replace_a_tiny_file(void **)
{
    const glance earlier = {.bytes = 4};
    assert_int_equal(mkfifo("replaced", 0600), 0);
    int writer = open("replaced", O_RDWR);
    assert_int_equal(write(writer, "a new text\n", 11), 11);
    source *input = open_source("replaced", (source_options){.known = &earlier, .raw = true});
    close(writer);
    assert_rest(input, 4, BYTES("a new text\n"));
}

static void standard_input_starts_where_it_stands(void **)
{
    write_file("in", BYTES("head\nrest\n"));
    assert_non_null(freopen("in", "r", stdin));
    lseek(STDIN_FILENO, 5, SEEK_SET);
    assert_int_equal(assert_rest(open_source("-", defaults), 64, BYTES("rest\n")), 1);
    assert_rest(open_source("-", defaults), 64, BYTES(""));
}

static void eager_streams_give_what_has_come(void **)
{
    buffer packed = pack(CODEC_ZSTD, nullptr, BYTES("("), 1);
    const span arrivals[] = {BYTES("(\n"), buffer_span(&packed)};
    for (size_t i = 0; i < COUNT_OF(arrivals); i++) {
        int ends[2];
        uint8_t data[64];
        size_t bytes;
        source_reader *reader;
        source *input = open_pipe(arrivals[i], (source_options){.eager = true}, ends);
        assert_ok(source_reader_create(&reader, &err));
        assert_ok(source_claim(input, reader, data, sizeof data, &bytes, &err));
        assert_true(bytes == 2 - i && data[0] == '(');
        source_reader_destroy(reader);
        close(ends[0]), close(ends[1]);
        assert_rest(input, 1, BYTES(""));
    }
    buffer_free(&packed);
}

static void eager_streams_wait_only_for_what_can_matter(void **)
{
    const span lines[] = {BYTES("PAR1\n"), BYTES("RIFF\n"), BYTES("x\0,1\n"), BYTES("\xfc\n"),
                          BYTES("BZh\n")};
    int ends[2];
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        source *input = open_pipe(lines[i], (source_options){.eager = true}, ends);
        close(ends[0]), close(ends[1]);
        assert_rest(input, 64, lines[i]);
    }
}

static void packed_output_is_standard_and_read_in_parallel(void **)
{
    const source_options any = {.any_bytes = true};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        const size_t sizes[] = {0, 3000, 1500 * KIB, 1500 * KIB};
        for (size_t s = 0; s < COUNT_OF(sizes); s++) {
            buffer plain = make_bytes(sizes[s], s == 3 ? 256 : 4);
            buffer packed = pack(codecs[i].kind, nullptr, buffer_span(&plain), s == 1 ? 700 : MIB);
            write_file("in", buffer_span(&packed));
            run_program(codecs[i].program, "-dc <in >out");
            assert_file_holds("out", buffer_span(&plain));
            assert_rest(open_source("in", any), s == 1 ? 1 : 5000, buffer_span(&plain));
            size_t deferred = assert_rest(open_source("in", any), MIB, buffer_span(&plain));
            assert_true(deferred > 0 || plain.bytes == 0 || codecs[i].kind == CODEC_XZ ||
                        codecs[i].kind == CODEC_BZIP2);
            buffer_free(&plain), buffer_free(&packed);
        }
    }
}

typedef struct drip {
    int fd;
    span data;
} drip;

static void *drip_bytes(void *context)
{
    const drip *self = context;
    for (size_t i = 0; i < self->data.bytes && write(self->fd, self->data.data + i, 1) == 1; i++)
        for (int unread = 1; unread && ioctl(self->fd, FIONREAD, &unread) == 0;)
            usleep(10);
    close(self->fd);
    return nullptr;
}

static void members_of_other_programs_arrive_in_any_pieces(void **)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        write_file("plain", BYTES("one line\n"));
        write_file("in", BYTES("\x5a\x2a\x4d\x18\x02\0\0\0xy"));
        run_program(codecs[i].program, "-c plain >>in");
        run_program(codecs[i].program, "-c </dev/null >>in");
        run_program(codecs[i].program, "-c <plain >>in");
        assert_rest(open_source("in", defaults), 1, BYTES("one line\none line\n"));

        buffer stored = {};
        int ends[2];
        char path[32];
        pthread_t thread;
        assert_ok(system_read_file("in", &stored, &err));
        assert_int_equal(pipe(ends), 0);
        drip writer = {ends[1], buffer_span(&stored)};
        pthread_create(&thread, nullptr, drip_bytes, &writer);
        snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
        assert_rest(open_source(path, defaults), 64, BYTES("one line\none line\n"));
        pthread_join(thread, nullptr);
        close(ends[0]);
        buffer_free(&stored);
    }
}

static void damage_never_passes(void **)
{
    buffer plain = make_bytes(300, 3), all = {};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        buffer packed = pack(codecs[i].kind, nullptr, buffer_span(&plain), 150);
        size_t clean_cuts = 0;
        for (size_t at = 15; at < packed.bytes; at++) {
            status result = try_reading((span){packed.data, at}, defaults, &all);
            if (result == STATUS_OK)
                clean_cuts++;
            else
                assert_refused(result, STATUS_BAD_INPUT, "in: ");
            for (unsigned bit = 1; bit < 256; bit *= 8) {
                packed.data[at] ^= (uint8_t)bit;
                result = try_reading(buffer_span(&packed), defaults, &all);
                assert_true(result == STATUS_BAD_INPUT ||
                            (result == STATUS_OK && span_equal(buffer_span(&all), buffer_span(&plain))));
                packed.data[at] ^= (uint8_t)bit;
            }
        }
        /* Only BGZF marks its end. The others are whole files after each of their two members. */
        assert_int_equal(clean_cuts, codecs[i].kind == CODEC_GZIP ? 0 : 2);
        buffer_append_text(&packed, "\n");
        assert_refused(try_reading(buffer_span(&packed), defaults, &all), STATUS_BAD_INPUT, "followed by");
        buffer_free(&packed);
    }
    buffer_free(&plain), buffer_free(&all);
}

static void magic_numbers_are_judged_with_care(void **)
{
    const span texts[] = {BYTES("\x1f\x8b and on"), BYTES("P*M"), BYTES("("), BYTES("\x28\xb5\x2f\xfd\n")};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        write_file("in", texts[i]);
        assert_rest(open_source("in", defaults), 3, texts[i]);
    }
    buffer packed = pack(CODEC_GZIP, nullptr, BYTES("\xff\xfe."), 9);
    write_file("in", buffer_span(&packed));
    write_file("in.GZ", buffer_span(&packed));
    assert_rest(open_source("in", (source_options){.binary = true}), 9, buffer_span(&packed));
    assert_rest(open_source("in.GZ", (source_options){.binary = true}), 9, BYTES("\xff\xfe."));

    const span wide_window = BYTES("\x28\xb5\x2f\xfd\x00\x70\x09\0\0x");
    assert_refused(try_reading(wide_window, defaults, &packed), STATUS_BAD_INPUT, "--memory");
    assert_ok(try_reading(wide_window, (source_options){.memory_bytes = 16 * MIB}, &packed));
    buffer_free(&packed);
}

static void encodings_convert_there_and_back(void **)
{
    const struct {
        const char *asked;
        span stored, text;
    } cases[] = {
        {nullptr, BYTES("\xff\xfe\xe9\0\x3d\xd8\x00\xde"), BYTES("\xef\xbb\xbfé😀")},
        {nullptr, BYTES("\xff\xfe\0\0k\0\0\0"), BYTES("\xef\xbb\xbfk")},
        {"utf-16", BYTES("\xfe\xff\0k"), BYTES("\xef\xbb\xbfk")},
        {"UTF16", BYTES("k\0"), BYTES("k")},
        {"cp1252", BYTES("\x80\xe9\x81"), BYTES("€é\xc2\x81")},
        {"latin-1", BYTES("\xff\xfe"), BYTES("ÿþ")},
        {"utf-8", BYTES("\xff\xfe\x80"), BYTES("\xff\xfe\x80")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (codec kind = CODEC_NONE; kind < CODEC_COUNT; kind++) {
            buffer stored = pack(kind, nullptr, cases[i].stored, MIB);
            write_file("in", buffer_span(&stored));
            source *input = open_source("in", (source_options){.encoding = cases[i].asked});
            buffer again = pack(kind, source_encoding(input), cases[i].text, MIB);
            assert_true(span_equal(buffer_span(&again), buffer_span(&stored)));
            assert_rest(input, 1 + kind, cases[i].text);
            buffer_free(&stored), buffer_free(&again);
        }
    }

    buffer text = {};
    buffer_append_text(&text, "\xef\xbb\xbf");
    while (text.bytes < 400 * KIB)
        buffer_append_text(&text, "€😀é.");
    buffer stored = pack(CODEC_LZ4, "UTF-16BE", buffer_span(&text), MIB);
    write_file("in", buffer_span(&stored));
    assert_rest(open_source("in", defaults), 10007, buffer_span(&text));
    buffer_free(&stored), buffer_free(&text);
}

static void nothing_is_replaced(void **)
{
    buffer all = {};
    assert_refused(try_reading(BYTES("\xff\xfek\0\0\xdck\0"), defaults, &all), STATUS_BAD_INPUT, "offset 4 ");
    assert_refused(try_reading(BYTES("\xff\xfek\0k"), defaults, &all), STATUS_BAD_INPUT, "offset 4 ");
    assert_refused(try_reading(BYTES("abc\xe9"), (source_options){.encoding = "ascii"}, &all),
                   STATUS_BAD_INPUT, "offset 3 ");
    assert_refused(try_reading(BYTES("a"), (source_options){.encoding = "klingon"}, &all), STATUS_USAGE,
                   "klingon");
    packer *writer;
    assert_ok(packer_create(CODEC_NONE, "latin1", &writer, &err));
    assert_refused(packer_pack(writer, BYTES("a€"), &all, &err), STATUS_BAD_INPUT, "U+20AC");
    assert_refused(packer_pack(writer, BYTES("a\xff."), &all, &err), STATUS_BAD_INPUT, "UTF-8");
    packer_destroy(writer);
    buffer_free(&all);
}

static void blocks_round_trip_or_do_not_fit(void **)
{
    uint8_t packed[4000], back[4001];
    size_t bytes;
    block_coder *coder;
    buffer plain = make_bytes(4000, 2);
    assert_ok(block_coder_create(&coder, &err));
    for (codec kind = CODEC_LZ4; kind <= CODEC_ZSTD; kind++) {
        assert_ok(block_compress(coder, kind, buffer_span(&plain), packed, 40, &bytes, &err));
        assert_int_equal(bytes, 0);
        assert_ok(block_compress(coder, kind, buffer_span(&plain), packed, sizeof packed, &bytes, &err));
        assert_int_equal(block_decompress(coder, kind, (span){packed, bytes}, back, 4001, &err),
                         STATUS_BAD_INPUT);
        assert_ok(block_decompress(coder, kind, (span){packed, bytes}, back, 4000, &err));
        assert_memory_equal(back, plain.data, 4000);
    }
    block_coder_destroy(coder);
    buffer_free(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IO_TEST(files_and_memory_are_read_by_position),
        IO_TEST(odd_files_are_told_apart),
        IO_TEST(a_fifo_may_replace_a_tiny_file),
        IO_TEST(standard_input_starts_where_it_stands),
        IO_TEST(eager_streams_give_what_has_come),
        IO_TEST(eager_streams_wait_only_for_what_can_matter),
        IO_TEST(packed_output_is_standard_and_read_in_parallel),
        IO_TEST(members_of_other_programs_arrive_in_any_pieces),
        IO_TEST(damage_never_passes),
        IO_TEST(magic_numbers_are_judged_with_care),
        IO_TEST(encodings_convert_there_and_back),
        IO_TEST(nothing_is_replaced),
        IO_TEST(blocks_round_trip_or_do_not_fit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
