/* Commits of several files: killed at every system call, failing midway, and overtaken by a writer. */
#include "tests/unit/io_support.h"

#include "io/commit.h"
#include "io/journal.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

typedef struct layout {
    const char *names[6]; /* The first is a side file. */
    size_t count;
    size_t old_count; /* So many of them exist before. */
} layout;

static const layout PARTS = {{"bad", "p0", "p1", "sub/p2", "p3"}, 5, 4};
static const layout ONE_OUTPUT = {{"bad", "out"}, 2, 2};

typedef struct job {
    staged_file files[6];
    staged_file *pointers[6];
    size_t count;
} job;

static void stage(staged_file *file, const char *name, staging how)
{
    struct stat facts;
    *file = (staged_file){.name = name, .how = how, .fd = -1, .replaced_fd = -1};
    assert_ok(staged_file_open(file, name, stat(name, &facts) == 0 ? &facts : nullptr, &err));
    assert_ok(system_write(file->fd, name, "new", 3, nullptr, &err));
}

static void stage_all(job *self, const layout *chosen)
{
    for (self->count = 0; self->count < chosen->count; self->count++) {
        self->pointers[self->count] = &self->files[self->count];
        stage(&self->files[self->count], chosen->names[self->count], (staging){});
    }
}

static void discard_all(job *self)
{
    while (self->count)
        staged_file_discard(&self->files[--self->count]);
}

static void write_old(const layout *chosen)
{
    mkdir("sub", 0700);
    for (size_t i = 0; i < chosen->count; i++) {
        unlink(chosen->names[i]);
        if (i < chosen->old_count)
            write_file(chosen->names[i], BYTES("old"));
    }
}

/* 'o' for old, 'n' for new, '-' for none. */
static char state_of(const char *name)
{
    char text[4] = "-";
    int fd = open(name, O_RDONLY);
    if (fd >= 0) {
        assert_int_equal(read(fd, text, sizeof text), 3);
        close(fd);
    }
    return text[0];
}

static void assert_not_mixed(const layout *chosen)
{
    char seen = '-';
    for (size_t i = 1; i < chosen->count; i++) {
        char state = state_of(chosen->names[i]);
        /* Any part that has its name comes with the first. */
        assert_true(state == '-' ? chosen->count > 2 : i == 1 || state == seen);
        seen = i == 1 ? state : seen;
    }
    assert_int_not_equal(state_of(chosen->names[0]), '-');
}

/* Whether all are new; if not, all are as before. Either way nothing else is left. */
static bool assert_settled(const layout *chosen)
{
    bool is_new = state_of(chosen->names[0]) == 'n';
    for (size_t i = 0; i < chosen->count; i++)
        assert_int_equal(state_of(chosen->names[i]), is_new ? 'n' : i < chosen->old_count ? 'o' : '-');
    assert_int_equal(count_entries(".") - 1 + count_entries("sub"),
                     is_new ? chosen->count : chosen->old_count);
    return is_new;
}

static void pause_for_tracer(void)
{
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0 || raise(SIGSTOP) != 0)
        _exit(1);
}

static status commit_traced(const layout *chosen)
{
    job staged;
    stage_all(&staged, chosen);
    pause_for_tracer();
    return commit_files(staged.pointers, staged.count, &(commit_options){.side_files = 1}, &err);
}

static status recover_traced(const layout *chosen)
{
    pause_for_tracer();
    return journal_recover(chosen->names[1], &(recovery){}, &err);
}

/* Runs `step` in a child up to the start of its system call number `call`. Returns 0 if it ended sooner. */
static pid_t run_until(status (*step)(const layout *), const layout *chosen, size_t call)
{
    pid_t child = fork();
    if (child == 0)
        _exit(step(chosen) != STATUS_OK);
    int state = 0;
    waitpid(child, &state, 0);
    if (!WIFSTOPPED(state))
        skip();
    for (size_t stops = 0; stops <= 2 * call; stops++) {
        assert_int_equal(ptrace(PTRACE_SYSCALL, child, nullptr, nullptr), 0);
        waitpid(child, &state, 0);
        if (WIFEXITED(state)) {
            assert_int_equal(WEXITSTATUS(state), 0);
            return 0;
        }
    }
    return child;
}

static bool end_child(pid_t child)
{
    if (child) {
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);
    }
    return child;
}

static void sweep_kills(const layout *chosen)
{
    size_t undone = 0, completed = 0;
    for (bool was_killed = true; was_killed;) {
        write_old(chosen);
        was_killed = end_child(run_until(commit_traced, chosen, undone + completed));
        assert_not_mixed(chosen);
        assert_ok(journal_recover(chosen->names[1], &(recovery){}, &err));
        ++*(assert_settled(chosen) ? &completed : &undone);
    }
    assert_true(undone > 2 * chosen->count && completed > 2);
}

static void a_kill_at_any_call_mixes_and_loses_nothing(void **)
{
    sweep_kills(&PARTS);
}

static void a_lone_output_never_lacks_its_name(void **)
{
    sweep_kills(&ONE_OUTPUT);
}

/* Leaves a commit stopped with its first two parts in place. */
static pid_t stop_midway(void)
{
    static size_t call;
    for (;; call++) {
        write_old(&PARTS);
        pid_t child = run_until(commit_traced, &PARTS, call);
        if (state_of("p1") == 'n')
            return child;
        end_child(child);
        assert_ok(journal_recover("p0", &(recovery){}, &err));
    }
}

static void recovery_may_itself_be_killed(void **)
{
    for (size_t call = 0, was_killed = true; was_killed; call++) {
        end_child(stop_midway());
        was_killed = end_child(run_until(recover_traced, &PARTS, call));
        assert_not_mixed(&PARTS);
        assert_ok(journal_recover("p0", &(recovery){}, &err));
        assert_false(assert_settled(&PARTS));
    }
}

static void recovery_spares_a_running_commit_and_later_edits(void **)
{
    recovery done;
    pid_t child = stop_midway();
    assert_refused(journal_recover("p0", &done, &err), STATUS_USAGE, "another job");
    end_child(child);

    write_file("p1", BYTES("edited"));
    assert_refused(journal_recover("p0", &done, &err), STATUS_BAD_INPUT, "p1 has changed");
    assert_file_holds("p1", BYTES("edited"));
    unlink("p1");
    assert_int_equal(chdir("sub"), 0);
    assert_ok(journal_recover("../p0", &done, &err));
    assert_int_equal(chdir(".."), 0);
    assert_true(done.restored_parts);
    assert_false(assert_settled(&PARTS));
}

static void a_failed_rename_is_rolled_back(void **)
{
    for (size_t failing = 0; failing < PARTS.count; failing++) {
        job staged;
        write_old(&PARTS);
        stage_all(&staged, &PARTS);
        /* It can be examined through its descriptor, but not renamed. */
        assert_ok(staged_file_name(&staged.files[failing], &err));
        unlink(buffer_text(&staged.files[failing].hidden));
        assert_refused(commit_files(staged.pointers, staged.count, &(commit_options){.side_files = 1}, &err),
                       STATUS_SYSTEM, PARTS.names[failing]);
        discard_all(&staged);
        assert_false(assert_settled(&PARTS));
    }
}

static void an_input_that_changed_is_not_replaced(void **)
{
    char name[] = "p1";
    job staged;
    struct stat facts;
    write_old(&PARTS);
    assert_int_equal(stat(name, &facts), 0);
    watched_file watched = {name, file_mark_of(&facts), facts.st_ctim};
    stage_all(&staged, &PARTS);
    write_file(name, BYTES("old and more"));
    assert_refused(
        commit_files(staged.pointers, staged.count, &(commit_options){true, 1, &watched, 1, {}}, &err),
        STATUS_BAD_INPUT, "p1 changed");
    discard_all(&staged);
    assert_file_holds(name, BYTES("old and more"));
    write_file(name, BYTES("old"));
    assert_false(assert_settled(&PARTS));
}

static void many_parts_need_few_descriptors(void **)
{
    constexpr size_t COUNT = 1500;
    static staged_file files[COUNT], *pointers[COUNT];
    static char names[COUNT][16];
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, before.rlim_max});
    for (size_t i = 0; i < COUNT; i++) {
        snprintf(names[i], sizeof names[i], "d%zu/p%zu", i % 3, i);
        stage(pointers[i] = &files[i], names[i], (staging){.makes_directories = true});
        assert_ok(staged_file_park(&files[i], &err));
    }
    assert_ok(commit_files(pointers, COUNT, &(commit_options){.sync = true}, &err));
    for (size_t i = COUNT; i--;)
        staged_file_discard(&files[i]);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(count_entries("d0") + count_entries("d1") + count_entries("d2"), COUNT);
    assert_file_holds("d2/p1499", BYTES("new"));
}

static void a_token_finds_what_a_killed_job_left(void **)
{
    staged_file killed, again, *pointer = &again;
    stage(&killed, "out", (staging){.token = 7});
    assert_ok(staged_file_park(&killed, &err));
    stage(&again, "out", (staging){.token = 7});
    assert_ok(commit_files(&pointer, 1, &(commit_options){}, &err));
    assert_int_equal(count_entries("."), 1);
    assert_file_holds("out", BYTES("new"));
    staged_file_discard(&again);
    staged_file_discard(&killed);
}

static void directories_go_with_a_discarded_file(void **)
{
    staged_file first, second, *pointer = &second;
    stage(&first, "a//b/./c/p0", (staging){.makes_directories = true});
    staged_file_discard(&first);
    assert_int_equal(count_entries("."), 0);

    stage(&first, "a/b/p0", (staging){.makes_directories = true});
    stage(&second, "a/b/q0", (staging){.makes_directories = true});
    staged_file_discard(&first);
    assert_ok(commit_files(&pointer, 1, &(commit_options){.sync = true}, &err));
    staged_file_discard(&second);
    assert_file_holds("a/b/q0", BYTES("new"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IO_TEST(a_kill_at_any_call_mixes_and_loses_nothing),
        IO_TEST(a_lone_output_never_lacks_its_name),
        IO_TEST(recovery_may_itself_be_killed),
        IO_TEST(recovery_spares_a_running_commit_and_later_edits),
        IO_TEST(a_failed_rename_is_rolled_back),
        IO_TEST(an_input_that_changed_is_not_replaced),
        IO_TEST(many_parts_need_few_descriptors),
        IO_TEST(a_token_finds_what_a_killed_job_left),
        IO_TEST(directories_go_with_a_discarded_file),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
