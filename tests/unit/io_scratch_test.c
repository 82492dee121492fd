/* Temp space: privacy, few descriptors, overflow, and cleaning up after killed jobs. */
#include "tests/unit/io_support.h"

#include "io/scratch.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { WORKERS = 128, MOST_FILES = 4, THREADS = 8 };

static status try_create(const char *const *directories, size_t count, scratch **created)
{
    static const int nodes[WORKERS] = {0, 7};
    scratch_options options = {directories, count, WORKERS, nodes, MOST_FILES};
    return scratch_create(&options, created, &err);
}

static scratch *create(const char *first, const char *second)
{
    scratch *space;
    assert_ok(try_create((const char *[]){first, second}, second ? 2 : first != nullptr, &space));
    return space;
}

static scratch_extent append(scratch *space, size_t worker, span data)
{
    scratch_extent extent;
    assert_ok(scratch_append(space, worker, &data, 1, &extent, &err));
    return extent;
}

static bool holds(scratch *space, scratch_extent extent, span expected)
{
    error failure;
    uint8_t *data = malloc(extent.bytes);
    bool same = scratch_read(space, extent, data, &failure) == STATUS_OK &&
                span_equal((span){data, extent.bytes}, expected);
    free(data);
    return same;
}

static void directories_are_private_and_made_late(void **state)
{
    (void)state;
    scratch *space = create("a/{node}/{thread}", nullptr);
    assert_true(scratch_free_bytes(space) > 0);
    assert_int_equal(count_entries("."), 0);
    scratch_extent extent = append(space, 1, BYTES("abc"));

    buffer path = {};
    struct stat facts;
    scratch_worker_directory(space, 1, &path);
    assert_memory_equal(buffer_text(&path), "a/7/1/", 6);
    assert_int_equal(stat(buffer_text(&path), &facts), 0);
    assert_int_equal(facts.st_mode & ALLPERMS, 0700);
    assert_int_equal(rmdir(buffer_text(&path)), 0);
    assert_true(holds(space, extent, BYTES("abc")));
    assert_true(holds(space, append(space, 1, BYTES("def")), BYTES("def")));
    scratch_destroy(space);
    buffer_free(&path);
}

static void only_a_named_directory_is_checked_early(void **state)
{
    (void)state;
    scratch *space;
    scratch_extent extent;
    write_file("file", BYTES(""));
    assert_refused(try_create((const char *[]){"file/sub"}, 1, &space), STATUS_SYSTEM, "file/sub");
    assert_refused(try_create((const char *[]){"a", "b", "c", "d", "e"}, 5, &space), STATUS_USAGE, "ulimit");
    setenv("SLURM_TMPDIR", "missing", 1);
    space = create(nullptr, nullptr);
    unsetenv("SLURM_TMPDIR");
    assert_refused(scratch_append(space, 0, &BYTES("x"), 1, &extent, &err), STATUS_SYSTEM, "SLURM_TMPDIR");
    scratch_destroy(space);
}

/* Returns null if anything went wrong. */
static void *use_every_worker(void *space)
{
    error failure;
    for (size_t worker = 0; worker < WORKERS; worker++) {
        const void *contents[] = {&failure, (uint8_t *)contents + worker % 8};
        span whole = {(const uint8_t *)contents, sizeof contents};
        span parts[] = {{whole.data, 5}, {whole.data + 5, whole.bytes - 5}};
        scratch_extent extent;
        if (scratch_append(space, worker, parts, 2, &extent, &failure) != STATUS_OK)
            return nullptr;
        scratch_prefetch(space, extent);
        if (!holds(space, extent, whole))
            return nullptr;
        scratch_release(space, extent);
    }
    return space;
}

static void use_from_threads(scratch *space)
{
    pthread_t threads[THREADS];
    size_t successes = 0;
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], nullptr, use_every_worker, space);
    for (size_t i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        successes += result != nullptr;
    }
    assert_int_equal(successes, THREADS);
}

static void many_workers_and_kept_files_share_few_descriptors(void **state)
{
    (void)state;
    char names[6][8];
    scratch_extent kept[COUNT_OF(names)];
    size_t descriptors = count_entries("/proc/self/fd");
    scratch *space = create("a", "b");
    use_from_threads(space);
    assert_true(count_entries("a") > 0 && count_entries("b") > 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        snprintf(names[i], sizeof *names, "kept%zu", i);
        uint32_t file = 0;
        span name = span_of_text(names[i]);
        assert_ok(scratch_keep_add(space, names[i], &file, &err));
        assert_ok(scratch_append_kept(space, i, &name, 1, &kept[i], &err));
        assert_int_equal(kept[i].file, file);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_true(holds(space, kept[earlier], span_of_text(names[earlier])));
        use_from_threads(space);
        assert_ok(scratch_keep_end(space, &err));
        scratch_release(space, kept[i]);
    }
    assert_true(count_entries("/proc/self/fd") <= descriptors + MOST_FILES);
    scratch_destroy(space);
    assert_int_equal(count_entries("a") + count_entries("b"), 0);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);

    space = create("a", nullptr);
    assert_ok(scratch_adopt(space, names[3], &kept[3].file, &err));
    assert_true(holds(space, kept[3], span_of_text(names[3])));
    scratch_destroy(space);
}

static void a_full_directory_overflows(void **state)
{
    (void)state;
    struct rlimit before;
    scratch_extent extents[4];
    status results[4];
    buffer data = make_bytes(60 * KIB, 256);
    span part = buffer_span(&data);
    scratch *space = create("first", "second");
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100 * KIB, before.rlim_max});
    for (size_t i = 0; i < 3; i++)
        results[i] = scratch_append(space, 0, &part, 1, &extents[i], &err);
    setrlimit(RLIMIT_FSIZE, &before);

    assert_true(results[0] == STATUS_OK && results[1] == STATUS_OK && extents[0].file != extents[1].file);
    assert_refused(results[2], STATUS_SYSTEM, "first, second");
    assert_int_equal(err.system_code, ENOSPC);
    assert_true(holds(space, extents[0], part) && holds(space, extents[1], part));
    scratch_release(space, extents[0]);
    assert_int_equal(append(space, 0, part).file, extents[0].file);

    scratch_destroy(space);
    buffer_free(&data);
}

static void the_sweep_removes_only_what_dead_jobs_left(void **state)
{
    (void)state;
    scratch *live = create("shared", nullptr);
    append(live, 0, BYTES("live"));
    pid_t child = fork();
    if (child == 0) {
        append(create("shared", nullptr), 0, BYTES("dead"));
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(child, nullptr, WUNTRACED);
    assert_int_equal(mkdir("shared/numasort-1-7ffffff0-1-1-0-0", 0700), 0); /* Another host's. */

    scratch *next = create("shared", nullptr);
    scratch_sweep(next);
    size_t while_alive = count_entries("shared");
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    assert_int_equal(while_alive, 3);
    scratch_sweep(next);
    assert_int_equal(count_entries("shared"), 2);
    scratch_destroy(next);
    scratch_destroy(live);
    assert_int_equal(count_entries("shared"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IO_TEST(directories_are_private_and_made_late),
        IO_TEST(only_a_named_directory_is_checked_early),
        IO_TEST(many_workers_and_kept_files_share_few_descriptors),
        IO_TEST(a_full_directory_overflows),
        IO_TEST(the_sweep_removes_only_what_dead_jobs_left),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
