/* Outputs: whole or untouched, and what becomes of links, modes, pipes and devices. */
#include "tests/unit/io_support.h"

#include "io/commit.h"
#include "io/output.h"

#include <sys/socket.h>

static const output_options durable = {.sync = true};

static output *open_output(const char *path, const output_options *options)
{
    output *out;
    assert_ok(output_open(path, options, &out, &err));
    return out;
}

static output *open_descriptor(int fd, const output_options *options)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    return open_output(path, options);
}

static void complete(output *out, span contents)
{
    assert_ok(output_write(out, 0, contents, &err));
    assert_ok(output_finish(out, &err));
    staged_file *staged = output_staged(out);
    if (staged)
        assert_ok(commit_files(&staged, 1, &(commit_options){.sync = true}, &err));
    output_destroy(out);
}

static mode_t mode_of(const char *path)
{
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts.st_mode;
}

static void a_file_is_whole_or_untouched(void **state)
{
    (void)state;
    write_file("out", BYTES("old"));
    chmod("out", 0640);
    output *out = open_output("out", &durable);
    assert_ok(output_write(out, 0, BYTES("lost"), &err));
    assert_ok(output_finish(out, &err));
    assert_ok(output_park(out, &err));
    assert_int_equal(count_entries("."), 2);
    output_destroy(out);
    assert_file_holds("out", BYTES("old"));

    out = open_output("out", &durable);
    assert_true(output_is_positional(out));
    assert_ok(output_expect(out, (write_forecast){5, true, 1}, &err));
    assert_ok(output_write(out, 3, BYTES("def"), &err));
    complete(out, BYTES("abc"));
    assert_file_holds("out", BYTES("abcdef"));
    assert_int_equal(mode_of("out"), S_IFREG | 0640);
    assert_int_equal(count_entries("."), 1);
}

static void symlinks_stay_even_when_they_dangle(void **state)
{
    (void)state;
    umask(027);
    assert_int_equal(mkdir("sub", 0700) | symlink("sub/second", "first") | symlink("target", "sub/second"),
                     0);
    complete(open_output("first", &durable), BYTES("new"));
    assert_int_equal(mode_of("sub/target"), S_IFREG | 0640);
    complete(open_output("first", &durable), BYTES("newer"));
    assert_file_holds("sub/target", BYTES("newer"));
    assert_true(S_ISLNK(mode_of("first")) && S_ISLNK(mode_of("sub/second")));
}

static void bad_targets_are_refused_at_open(void **state)
{
    (void)state;
    output *out;
    assert_int_equal(symlink("loop", "loop"), 0);
    const char *const paths[] = {".", "missing/out", "missing/", "loop", "/dev/fd/987", ""};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_refused(output_open(paths[i], &durable, &out, &err), STATUS_SYSTEM, paths[i]);
    write_file("protected", BYTES("old"));
    chmod("protected", 0444);
    if (geteuid() != 0)
        assert_refused(output_open("protected", &durable, &out, &err), STATUS_SYSTEM, "denied");
}

static void streams_are_written_as_they_are(void **state)
{
    (void)state;
    write_file("log", BYTES("old,"));
    int fd = open("log", O_WRONLY | O_APPEND);
    output *out = open_descriptor(fd, &durable);
    assert_false(output_is_positional(out));
    complete(out, BYTES("new"));
    assert_int_equal(close(fd), 0);
    assert_file_holds("log", BYTES("old,new"));

    char got[8];
    assert_int_equal(mkfifo("fifo", 0600), 0);
    out = open_output("fifo", &durable);
    fd = open("fifo", O_RDONLY | O_NONBLOCK);
    complete(out, BYTES("abc"));
    assert_int_equal(read(fd, got, sizeof got), 3);
    close(fd);

    out = open_output("/dev/full", &durable);
    assert_refused(output_write(out, 0, BYTES("x"), &err), STATUS_SYSTEM, "space");
    output_destroy(out);
}

static void *stop_soon(void *latch)
{
    usleep(20000);
    stop_set(latch);
    return nullptr;
}

static void a_stalled_or_lost_reader_ends_the_write(void **state)
{
    (void)state;
    buffer data = make_bytes(4 * MIB, 2);
    for (int is_socket = 0; is_socket < 2; is_socket++) {
        int ends[2];
        pthread_t thread;
        stop_latch stop = {false};
        assert_int_equal(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends), 0);
        output *out = open_descriptor(ends[1], &(output_options){.stop = &stop});
        pthread_create(&thread, nullptr, stop_soon, &stop);
        assert_int_equal(output_write(out, 0, buffer_span(&data), &err), STATUS_STOPPED);
        pthread_join(thread, nullptr);
        output_destroy(out);
        assert_false(fcntl(ends[1], F_GETFL) & O_NONBLOCK);

        close(ends[0]);
        out = open_descriptor(ends[1], &durable);
        assert_int_equal(output_write(out, 0, BYTES("x"), &err), STATUS_CLOSED_PIPE);
        output_destroy(out);
        close(ends[1]);
    }
    buffer_free(&data);
}

static void others_join_a_shared_file(void **state)
{
    (void)state;
    const char *shared;
    output *joined, *owner = open_output("out", &durable);
    assert_ok(output_publish(owner, &shared, &err));
    assert_int_equal(shared[0], '/');
    assert_ok(output_join(shared, 1, &durable, &joined, &err));
    assert_ok(output_write(joined, 2, BYTES("cd"), &err));
    assert_ok(output_write(joined, 0, BYTES("ab"), &err));
    assert_ok(output_finish(joined, &err));

    output_destroy(joined);
    complete(owner, BYTES(""));
    assert_file_holds("out", BYTES("abcd"));
    assert_int_equal(count_entries("."), 1);
}

static void memory_is_not_overrun(void **state)
{
    (void)state;
    uint8_t memory[4];
    output *out;
    assert_ok(output_open_memory(memory, sizeof memory, &out, &err));
    assert_refused(output_write(out, 2, BYTES("cde"), &err), STATUS_USAGE, "fit");
    assert_ok(output_write(out, 2, BYTES("cd"), &err));
    complete(out, BYTES("ab"));
    assert_memory_equal(memory, "abcd", 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IO_TEST(a_file_is_whole_or_untouched),
        IO_TEST(symlinks_stay_even_when_they_dangle),
        IO_TEST(bad_targets_are_refused_at_open),
        IO_TEST(streams_are_written_as_they_are),
        IO_TEST(a_stalled_or_lost_reader_ends_the_write),
        IO_TEST(others_join_a_shared_file),
        IO_TEST(memory_is_not_overrun),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
