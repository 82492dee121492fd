/* Fails the Nth allocation or system call for every N, once and for good, over jobs of every kind. An
 * argument picks tests by a pattern, as in "csv*". */
#include "tests/fault/trial.h"

#include "io/watch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TABLE .head = "k,v\n", .record = "#,\"a\n#\"\n", .tail = ""
#define LINES .head = "", .record = "# line #\n", .tail = ""
#define WITH_REJECTS .head = "k,v\n", .record = "#,a\nx#,b\n", .tail = "", .outputs = "out;bad"

static const subject SUBJECTS[] = {
    {"csv", TABLE, "by=k", .only_sorts = true},
    {"csv on a file system without nameless files", TABLE, "by=k", .lacks_nameless_files = true},
    {"tsv by locale", "k\tv\n", "n#\t1.3.20#\n", "", "format=tsv;by=k locale(de), v", .only_sorts = true},
    {"lines within the host's limits", LINES, "key=1,1n", .only_sorts = true, .has_host = true},
    {"fixed records", LINES, "record-size=11;by=@0:2;compress-temp=lz4", .only_sorts = true},
    {"jsonl", "", "{\"a\":{\"k\":\"\\u00e9#\"}}\n", "", "format=jsonl;by=a.k", .only_sorts = true},
    {"xml", "<r>", "\n<i><k>#</k></i>", "</r>", "format=xml;by=k", .only_sorts = true},
    {"sqlite", "begin; create table t(k, v);", "insert into t values(#, 'a,#');", "commit", "table=t;by=k",
     .way = BY_DATABASE},
    {"gzip to zstd", LINES, "compress-temp=zstd", "in.gz", "out.zst", .only_sorts = true},
    {"zstd to lz4", LINES, "", "in.zst", "out.lz4", .only_sorts = true},
    {"lz4 to gzip", LINES, "", "in.lz4", "out.gz", .only_sorts = true},
    {"another encoding", "k\n", "\xe9#\n", "", "by=k;encoding=latin1", .only_sorts = true},
    {"groups", TABLE, "by=k group step(0,8,40) as g, v;top=2;bottom=25%"},
    {"unique", "k\n", "#\n#\n", "", "by=k list(12, 11);unique;count=n"},
    {"hashed parts", TABLE,
     "by=k;partitions=2;partition=hash;partition-by=v;departition=none;output=p{partition}",
     .outputs = "p0;p1"},
    {"range parts", TABLE, "by=k;partitions=3;departition=concat", .only_sorts = true},
    {"packed range parts", TABLE, "by=k group;top=1;partitions=2;output=p{partition}.gz",
     .outputs = "p0.gz;p1.gz"},
    {"several packed inputs", TABLE, "by=k;input=in.gz;input=in.gz;unique=last", "in.gz"},
    {"logged rejects", "k,v\n", "#,a\nx#,b\n", "", "by=k num;input=in.gz;reject=bad;reject-log=log", "in.gz",
     "out;bad;log"},
    {"rejects", WITH_REJECTS, .options = "by=k num;reject=bad"},
    {"checkpoint", WITH_REJECTS, .options = "by=k num;reject=bad;checkpoint=saved"},
    {"resuming", WITH_REJECTS, .options = "by=k num;reject=bad;checkpoint=saved", .way = BY_RESUMING},
    {"keying again", TABLE, "by=k, v locale;checkpoint=saved", .way = BY_RESUMING, .earlier_locale = "sv"},
    {"pipes in windows", TABLE, "by=k;window=20", .way = BY_PIPES},
    {"push and pull", TABLE, "by=k", .only_sorts = true, .way = BY_PUSH_AND_PULL},
    {"array", LINES, "by=@0:2", .only_sorts = true, .way = BY_ARRAY},
    {"array's top", LINES, "by=@0:2;top=20", .way = BY_ARRAY},
    {"array's unique items", LINES, "by=@0:1;unique", .way = BY_ARRAY},
};
constexpr size_t SUBJECT_COUNT = sizeof SUBJECTS / sizeof *SUBJECTS;

static size_t faulted_jobs, injected_faults;

static outcome run_counted(bool spills, fault planned)
{
    outcome result = trial_run(spills, planned);
    faulted_jobs += result.injected != 0;
    injected_faults += result.injected;
    return result;
}

/* Moves the fault from call to call until the job ends before it. Returns how many jobs it stopped. */
static size_t sweep(bool spills, fault planned, numasort_status expected, const char *words)
{
    for (size_t stopped = 0;; planned.first++) {
        outcome result = run_counted(spills, planned);
        if (planned.kind == FAULT_SHRINK)
            trial_write_input();
        if (result.status != NUMASORT_OK &&
            (!result.injected || result.status != expected || !strstr(result.message, words)))
            fail_msg("fault %d at call %zu gives status %d, '%s'", planned.kind, planned.first, result.status,
                     result.message);
        stopped += result.status != NUMASORT_OK;
        if (!result.injected && !planned.first)
            fail_msg("fault %d was never injected", planned.kind);
        if (!result.injected)
            return stopped;
    }
}

static void every_call_fails(void **state)
{
    const subject *chosen = *state;
    trial_prepare(chosen);
    /* A job this small commits nothing in memory, so there would be no more to resume. */
    for (int spills = chosen->way == BY_RESUMING; spills <= 1; spills++) {
        for (int lasts = 0; lasts <= 1; lasts++) {
            assert_true(sweep(spills, (fault){.kind = FAULT_ALLOCATION, .lasts = lasts}, NUMASORT_NO_MEMORY,
                              "out of memory"));
            sweep(spills, (fault){.kind = FAULT_SYSTEM_CALL, .lasts = lasts}, NUMASORT_SYSTEM, strerror(EIO));
        }
        outcome stuttered = run_counted(spills, (fault){.kind = FAULT_STUTTER, .lasts = true});
        assert_string_equal(stuttered.message, "");
        bool touches_no_file = !spills && (chosen->way == BY_PUSH_AND_PULL || chosen->way == BY_ARRAY);
        assert_true(stuttered.injected || touches_no_file);
    }
}

static void flipped_bit_in_a_run_is_caught(void **)
{
    const subject packed = {"", TABLE, "by=k;compress-temp=zstd"};
    for (int is_packed = 0; is_packed <= 1; is_packed++) {
        trial_prepare(is_packed ? &packed : SUBJECTS);
        assert_true(sweep(true, (fault){.kind = FAULT_FLIP, .place = "/temp/"}, NUMASORT_SYSTEM, "damaged"));
    }
}

static void shrinking_input_is_an_error(void **)
{
    /* A smaller file is copied when it is opened, unless it has only just been written. */
    char head[WATCH_EDGES_BYTES + 1];
    snprintf(head, sizeof head, "k,%0*d\n", (int)WATCH_EDGES_BYTES - 3, 0);
    trial_prepare(&(subject){"", head, "#,\"a\n#\"\n", "", "by=k;header", "shrinks"});
    for (int spills = 0; spills <= 1; spills++)
        assert_true(
            sweep(spills, (fault){.kind = FAULT_SHRINK, .place = "shrinks"}, NUMASORT_BAD_INPUT, "shrank"));
}

static void full_directory_overflows(void **)
{
    /* Either worker may do all the writing. With it named twice, both start in the full one. */
    trial_prepare(&(subject){"", TABLE, "by=k;temporary-directory=temp/a", .only_sorts = true});
    fault planned = {.kind = FAULT_FULL, .lasts = true, .place = "/temp/a/"};
    assert_true(run_counted(true, planned).injected);
    assert_int_equal(sweep(true, planned, NUMASORT_OK, ""), 0);
}

static void all_directories_full(void **)
{
    trial_prepare(SUBJECTS);
    fault planned = {.kind = FAULT_FULL, .lasts = true, .place = "/temp/"};
    assert_true(sweep(true, planned, NUMASORT_SYSTEM,
                      "in temp/a, temp/b; add a directory with -T; this job needs about"));
}

int main(int argc, char **argv)
{
    /* A disk's journal would take most of the time. */
    char in_memory[] = "/dev/shm/fault-test-XXXXXX", on_disk[] = "/tmp/fault-test-XXXXXX";
    char *folder = access("/dev/shm", W_OK) == 0 ? in_memory : on_disk;
    if (!mkdtemp(folder) || chdir(folder) != 0) {
        perror(folder);
        return EXIT_FAILURE;
    }
    setenv("TMPDIR", "temp", 1);
    struct CMUnitTest tests[SUBJECT_COUNT + 4] = {
        [SUBJECT_COUNT] = cmocka_unit_test(flipped_bit_in_a_run_is_caught),
        cmocka_unit_test(shrinking_input_is_an_error),
        cmocka_unit_test(full_directory_overflows),
        cmocka_unit_test(all_directories_full),
    };
    for (size_t i = 0; i < SUBJECT_COUNT; i++)
        tests[i] =
            (struct CMUnitTest){SUBJECTS[i].name, every_call_fails, nullptr, nullptr, (void *)&SUBJECTS[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
    printf("%zu faults injected into %zu jobs\n", injected_faults, faulted_jobs);
    trial_clear();
    rmdir(folder);
    /* A pattern may have matched no test. */
    return failed || !injected_faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
