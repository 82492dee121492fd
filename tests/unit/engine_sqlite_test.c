/* A host program's own use of SQLite is not disturbed by a job that reads the same database. */
#include <fcntl.h>
#include <numasort.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* A process does not see its own locks, so a child looks. */
static bool is_locked_for_writing(const char *path)
{
    pid_t child = fork();
    if (!child) {
        struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
        _exit(fcntl(open(path, O_RDONLY), F_GETLK, &lock) == 0 && lock.l_type == F_WRLCK);
    }
    int result = 0;
    assert_int_equal(waitpid(child, &result, 0), child);
    return WIFEXITED(result) && WEXITSTATUS(result);
}

static bool sorts(const char *path, const char *option, const char *value)
{
    numasort_job *job = numasort_create();
    const char *const options[][2] = {{"input", path}, {option, value}, {"by", "k"}, {"output", "/dev/null"}};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        assert_int_equal(numasort_set(job, options[i][0], options[i][1]), NUMASORT_OK);
    bool is_done = numasort_run(job) == NUMASORT_OK;
    numasort_destroy(job);
    return is_done;
}

static int first_free_descriptor(void)
{
    int fd = dup(STDERR_FILENO);
    assert_int_equal(close(fd), 0);
    return fd;
}

static void a_job_leaves_locks_and_settings_alone(void **)
{
    char path[] = "engine_sqlite_XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    sqlite3 *host;
    assert_int_equal(sqlite3_open(path, &host), SQLITE_OK);
    const char *sql =
        "create table t(k); insert into t values (2), (1); begin immediate; insert into t values (0)";
    assert_int_equal(sqlite3_exec(host, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    assert_true(is_locked_for_writing(path));
    const sqlite3_vfs *usual = sqlite3_vfs_find(nullptr);

    assert_true(sorts(path, "table", "t"));
    assert_false(sorts(path, "format", "csv"));
    int free_before = first_free_descriptor();
    for (int i = 0; i < 10; i++)
        assert_false(sorts(path, "format", "csv"));
    assert_int_equal(first_free_descriptor(), free_before);

    assert_true(is_locked_for_writing(path));
    assert_ptr_equal(sqlite3_vfs_find(nullptr), usual);
    assert_null(sqlite3_temp_directory);
    assert_int_equal(sqlite3_hard_heap_limit64(-1), 0);
    assert_int_equal(sqlite3_exec(host, "commit", nullptr, nullptr, nullptr), SQLITE_OK);
    assert_false(is_locked_for_writing(path));
    assert_int_equal(sqlite3_close(host), SQLITE_OK);
    assert_int_equal(unlink(path), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_job_leaves_locks_and_settings_alone)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
