/* Files that change while a source reads them. */
#include "tests/unit/io_reading.h"

constexpr size_t FILE_BYTES = 900 * KIB;
constexpr size_t CLAIM_BYTES = 64 * KIB;

typedef enum change {
    OVERWRITE,
    OVERWRITE_AND_APPEND,
    OVERWRITE_KEEPING_TIME,
    TRUNCATE,
    CHANGE_COUNT
} change;

/* With an old time, so that the next write moves it however coarse the clock is. */
static void make_old(void)
{
    assert_int_equal(utimensat(AT_FDCWD, "in", (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}, 0), 0);
}

static void append(span more)
{
    SCOPED_FD fd = open("in", O_WRONLY | O_APPEND);
    assert_ok(system_write(fd, "in", more.data, more.bytes, nullptr, &err));
}

/* Overwriting touches one byte, far from both ends. */
static void apply(change how)
{
    SCOPED_FD fd = open("in", O_WRONLY);
    if (how == TRUNCATE)
        assert_int_equal(ftruncate(fd, 100 * KIB), 0);
    else
        assert_ok(system_write_at(fd, "in", "!", 1, 20 * KIB, &err));
    if (how == OVERWRITE_AND_APPEND)
        append(BYTES("more\n"));
    if (how == OVERWRITE_KEEPING_TIME)
        make_old();
}

static buffer write_input(codec kind)
{
    buffer plain = make_bytes(FILE_BYTES, 26);
    SCOPED_BUFFER stored = pack(kind, nullptr, buffer_span(&plain), CLAIM_BYTES);
    write_file("in", buffer_span(&stored));
    make_old();
    return plain;
}

static void read_first_claims(source *input)
{
    static uint8_t data[CLAIM_BYTES];
    SCOPED(source_reader) *reader = nullptr;
    assert_ok(source_reader_create(&reader, &err));
    for (size_t bytes; source_position(input) < 2 * CLAIM_BYTES;) {
        assert_ok(source_claim(input, reader, data, sizeof data, &bytes, &err));
        assert_ok(source_fill(reader, &err));
    }
}

static void a_change_under_way_stops_the_reading(void **)
{
    const struct {
        const char *path;
        codec kind;
    } inputs[] = {{"in", CODEC_NONE}, {"-", CODEC_NONE}, {"in", CODEC_ZSTD}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        for (change how = OVERWRITE; how < CHANGE_COUNT; how++) {
            SCOPED_BUFFER plain = write_input(inputs[i].kind);
            assert_non_null(freopen("in", "r", stdin));
            SCOPED(source) *input = open_source(inputs[i].path, defaults);
            read_first_claims(input);
            apply(how);
            size_t deferred = 0;
            assert_refused(drain(input, CLAIM_BYTES, &plain, &deferred), STATUS_BAD_INPUT, "changed");
        }
    }
}

static void the_last_fill_checks_when_the_end_is_claimed_first(void **)
{
    static uint8_t data[FILE_BYTES];
    SCOPED_BUFFER plain = write_input(CODEC_NONE);
    SCOPED(source) *input = open_source("in", defaults);
    read_first_claims(input);
    SCOPED(source_reader) *slow = nullptr;
    SCOPED(source_reader) *quick = nullptr;
    assert_ok(source_reader_create(&slow, &err));
    assert_ok(source_reader_create(&quick, &err));
    size_t bytes;
    assert_ok(source_claim(input, slow, data, sizeof data, &bytes, &err));
    assert_ok(source_claim(input, quick, data, sizeof data, &bytes, &err));
    assert_int_equal(bytes, 0);
    apply(OVERWRITE_AND_APPEND);
    assert_refused(source_fill(slow, &err), STATUS_BAD_INPUT, "changed");
}

static void growth_and_new_names_do_no_harm(void **)
{
    for (codec kind = CODEC_NONE; kind < CODEC_COUNT; kind++) {
        SCOPED_BUFFER plain = write_input(kind);
        source *input = open_source("in", defaults);
        append(BYTES("more\n"));
        assert_int_equal(chmod("in", 0600) | rename("in", "rotated"), 0);
        assert_rest(input, CLAIM_BYTES, buffer_span(&plain));
    }
}

static void a_half_written_line_is_told(void **)
{
    const span additions[] = {BYTES(""), BYTES("\nnext\n"), BYTES("lf\n")};
    for (size_t i = 0; i < COUNT_OF(additions); i++) {
        write_watched_file("in", BYTES("whole\nha"));
        SCOPED(source) *input = open_source("in", defaults);
        append(additions[i]);
        SCOPED_BUFFER all = {};
        size_t deferred = 0;
        assert_ok(drain(input, 5, &all, &deferred));
        assert_int_equal(source_cuts_last_record(input), i == 2);
    }
}

static void a_second_opening_is_held_to_the_first(void **)
{
    const struct {
        const char *command;
        bool is_growth;
    } cases[] = {{"true", true},       {"echo c >>in", true}, {"printf 'x\\ny\\n' >in", false},
                 {"seq 9 >in", false}, {"echo b >in", false}, {"(cat in; echo c) >new; mv new in", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        source_options options = {};
        assert_ok(first_seen_create(&options.seen, &err));
        write_file("in", BYTES("b\na\n"));
        make_old();
        source_destroy(open_source("in", options));
        run_program(cases[i].command, "");
        source *input;
        if (cases[i].is_growth)
            assert_rest(open_source("in", options), 3, BYTES("b\na\n"));
        else
            assert_refused(source_open("in", &options, &input, &err), STATUS_BAD_INPUT, "changed");
        first_seen_destroy(options.seen);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IO_TEST(a_change_under_way_stops_the_reading),
        IO_TEST(the_last_fill_checks_when_the_end_is_claimed_first),
        IO_TEST(growth_and_new_names_do_no_harm),
        IO_TEST(a_half_written_line_is_told),
        IO_TEST(a_second_opening_is_held_to_the_first),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
