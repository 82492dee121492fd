/* What the io tests share: a directory of their own to work in, seeded bytes, and small files. */
#ifndef TESTS_UNIT_IO_SUPPORT_H
#define TESTS_UNIT_IO_SUPPORT_H

#include "base/buffer.h"
#include "base/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static error err;

static inline void assert_ok(status result)
{
    if (result != STATUS_OK) {
        fail_msg("%s", err.message);
        abort();
    }
}

static inline void assert_refused(status result, status expected, const char *words)
{
    assert_int_equal(result, expected);
    if (!strstr(err.message, words))
        fail_msg("no '%s' in: %s", words, err.message);
}

static inline int enter_new_directory(void **state)
{
    char path[] = "/tmp/io-test-XXXXXX";
    *state = mkdtemp(path) ? strdup(path) : nullptr;
    return *state ? chdir(path) : -1;
}

static inline int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static inline int remove_directory(void **state)
{
    int result = chdir("/") | nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

#define IO_TEST(name) cmocka_unit_test_setup_teardown(name, enter_new_directory, remove_directory)

static inline size_t count_entries(const char *directory)
{
    size_t count = 0;
    DIR *listing = opendir(directory);
    while (listing && readdir(listing))
        count++;
    assert_true(listing && closedir(listing) == 0);
    return count - 2;
}

static inline void write_file(const char *path, span contents)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    assert_ok(system_write(fd, path, contents.data, contents.bytes, nullptr, &err));
    close(fd);
}

static inline void assert_file_holds(const char *path, span expected)
{
    buffer contents = {};
    assert_ok(system_read_file(path, &contents, &err));
    assert_true(span_equal(buffer_span(&contents), expected));
    buffer_free(&contents);
}

/* Seeded bytes from an alphabet of this size: 256 does not compress. */
static inline buffer make_bytes(size_t bytes, unsigned alphabet)
{
    buffer made = {};
    uint8_t *data = buffer_reserve(&made, bytes);
    for (uint64_t state = bytes; data && made.bytes < bytes;) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        data[made.bytes++] = (uint8_t)('a' + (state >> 33) % alphabet);
    }
    return made;
}

#define BYTES(literal) ((span){(const uint8_t *)(literal), sizeof(literal) - 1})

#endif
