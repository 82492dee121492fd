#include "tests/fault/trial.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OLD_OUTPUT "old\n"
#define SPILLING "spill=always;run-rows=8;threads=2;temporary-directory=temp/a;temporary-directory=temp/b"

constexpr int RECORDS = 30;
constexpr size_t MOST_OUTPUTS = 4;
constexpr int MOST_DESCRIPTORS = 64;
constexpr unsigned HANG_SECONDS = 60;
constexpr size_t NAME_BYTES = 64;

typedef struct text {
    size_t bytes;
    char data[1 << 14];
} text;

static subject current;
static text given, right[MOST_OUTPUTS], pulled;
static char outputs[MOST_OUTPUTS][NAME_BYTES];
static size_t output_count;
static int input_pipe[2], output_pipe[2];

static void append(text *to, const void *data, size_t bytes)
{
    if (to->bytes >= sizeof to->data || bytes >= sizeof to->data - to->bytes)
        abort();
    memcpy(to->data + to->bytes, data, bytes);
    to->data[to->bytes += bytes] = '\0';
}

static bool holds(const text *self, const void *data, size_t bytes)
{
    return self->bytes == bytes && memcmp(self->data, data, bytes) == 0;
}

static void compose(text *to, size_t stride)
{
    to->bytes = 0;
    append(to, current.head, strlen(current.head));
    for (size_t i = 0; i < RECORDS; i++) {
        char number[8];
        snprintf(number, sizeof number, "%zu", 10 + i * stride % RECORDS);
        for (const char *at = current.record; *at; at++)
            append(to, *at == '#' ? number : at, *at == '#' ? strlen(number) : 1);
    }
    append(to, current.tail, strlen(current.tail));
}

static void write_file(const char *path, const char *data, size_t bytes)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT, 0644);
    assert_int_equal(write(fd, data, bytes), bytes);
    close(fd);
}

static void read_and_close(int fd, text *to)
{
    ssize_t bytes = read(fd, to->data, sizeof to->data);
    to->bytes = bytes < 0 ? 0 : (size_t)bytes;
    close(fd);
}

static bool take_word(const char **list, char *word)
{
    size_t bytes = strcspn(*list, ";");
    snprintf(word, NAME_BYTES, "%.*s", (int)bytes, *list);
    *list += bytes + ((*list)[bytes] != '\0');
    return bytes;
}

static void set_options(numasort_job *job, const char *list)
{
    for (char word[NAME_BYTES]; take_word(&list, word);) {
        char *value = strchr(word, '=');
        if (value)
            *value++ = '\0';
        numasort_set(job, word, value);
    }
}

static bool is_compressed(const char *path)
{
    return strstr(path, ".gz") || strstr(path, ".zst") || strstr(path, ".lz4");
}

/* Windows of one line copy it, through the codecs that the names ask for. */
static void recode(const char *from, const char *to)
{
    numasort_job *job = numasort_create();
    set_options(job, "format=lines;window=1;threads=1");
    numasort_set(job, "input", from);
    numasort_set(job, "output", to);
    assert_int_equal(numasort_run(job), NUMASORT_OK);
    numasort_destroy(job);
}

/* False if it is untouched. */
static bool read_output(const char *path, text *to)
{
    read_and_close(open(path, O_RDONLY), to);
    if (holds(to, OLD_OUTPUT, strlen(OLD_OUTPUT)))
        return false;
    if (is_compressed(path)) {
        recode(path, "plain");
        read_and_close(open("plain", O_RDONLY), to);
        unlink("plain");
    }
    return true;
}

void trial_write_input(void)
{
    if (current.way == BY_DATABASE) {
        sqlite3 *database = nullptr;
        sqlite3_open(current.input, &database);
        assert_int_equal(sqlite3_exec(database, given.data, nullptr, nullptr, nullptr), SQLITE_OK);
        sqlite3_close(database);
        return;
    }
    write_file(is_compressed(current.input) ? "plain" : current.input, given.data, given.bytes);
    if (is_compressed(current.input))
        recode("plain", current.input);
    unlink("plain");
}

static void set_pipe(numasort_job *job, const char *option, int fd)
{
    char path[NAME_BYTES];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    numasort_set(job, option, path);
}

static numasort_status start_job(numasort_job *job)
{
    if (current.way == BY_ARRAY) {
        size_t count = RECORDS;
        numasort_status status = numasort_sort_array(job, pulled.data, &count, given.bytes / RECORDS);
        pulled.bytes = count * (given.bytes / RECORDS);
        return status;
    }
    if (current.way == BY_PUSH_AND_PULL) {
        numasort_status status = numasort_push(job, given.data, given.bytes);
        const void *record = nullptr;
        size_t bytes = 0;
        while (status == NUMASORT_OK && (status = numasort_pull(job, &record, &bytes)) == NUMASORT_OK &&
               record)
            append(&pulled, record, bytes);
        return status;
    }
    if (current.way == BY_PIPES) {
        set_pipe(job, "input", input_pipe[0]);
        set_pipe(job, "output", output_pipe[1]);
    } else {
        numasort_set(job, "input", current.input);
        if (!strstr(current.options, "output="))
            numasort_set(job, "output", outputs[0]);
    }
    return numasort_run(job);
}

static int count_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static outcome run_job(bool spills, fault planned)
{
    pulled = current.way == BY_ARRAY ? given : (text){};
    if (current.way == BY_PIPES) {
        assert_int_equal(pipe(input_pipe) | pipe(output_pipe), 0);
        assert_int_equal(write(input_pipe[1], given.data, given.bytes), given.bytes);
        close(input_pipe[1]);
    }
    setenv("NUMASORT_BLOCK_BYTES", spills ? "128" : "0", 1);
    planned.lacks_nameless_files = current.lacks_nameless_files;
    planned.has_host = current.has_host;
    int descriptors = count_descriptors();
    outcome result = {NUMASORT_NO_MEMORY, 0, "out of memory"};

    alarm(HANG_SECONDS);
    injector_arm(planned);
    numasort_job *job = numasort_create();
    if (job) {
        set_options(job, current.options);
        set_options(job, spills ? SPILLING : "");
        result.status = start_job(job);
        snprintf(result.message, sizeof result.message, "%s", numasort_message(job));
    }
    numasort_destroy(job);
    fault_account account = injector_disarm();
    alarm(0);

    result.injected = account.injected;
    if (account.leaked_blocks || account.leaked_mapped_bytes || count_descriptors() != descriptors)
        fail_msg("fault %d at call %zu leaks %zu blocks, %zu mapped bytes and %d descriptors", planned.kind,
                 planned.first, account.leaked_blocks, account.leaked_mapped_bytes,
                 count_descriptors() - descriptors);
    if (current.way == BY_PIPES) {
        close(input_pipe[0]);
        close(output_pipe[1]);
        read_and_close(output_pipe[0], &pulled);
    }
    return result;
}

static size_t count_entries(const char *directory)
{
    size_t count = 0;
    DIR *listing = opendir(directory);
    if (!listing)
        return 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count - 2;
}

static bool writes_files(void)
{
    return current.way == BY_FILES || current.way == BY_DATABASE || current.way == BY_RESUMING;
}

/* The items differ, so it is enough that each is there. */
static bool array_is_whole(void)
{
    size_t bytes = given.bytes / RECORDS, found = 0;
    for (size_t i = 0; i < given.bytes; i += bytes)
        found += memmem(pulled.data, pulled.bytes, given.data + i, bytes) != nullptr;
    return pulled.bytes == given.bytes && found == RECORDS;
}

static void check_outputs(const outcome *result, fault planned)
{
    static text got;
    bool is_done = result->status == NUMASORT_OK, is_right = true;
    for (size_t i = 0; writes_files() && i < output_count; i++)
        is_right &= read_output(outputs[i], &got) ? holds(&got, right[i].data, right[i].bytes) : !is_done;
    if (current.way == BY_ARRAY && !is_done)
        is_right = array_is_whole();
    else if (!writes_files())
        is_right = holds(&pulled, right->data, is_done ? right->bytes : pulled.bytes);
    size_t known = output_count + 2 + (!is_done && access("saved", F_OK) == 0);
    bool is_tidy = count_entries(".") == known && !count_entries("temp/a") && !count_entries("temp/b");
    if (!is_right || !is_tidy)
        fail_msg("fault %d at call %zu leaves %s, with '%s'", planned.kind, planned.first,
                 is_right ? "a stray file" : "a wrong output", result->message);
}

static void reset_outputs(void)
{
    static text got;
    for (size_t i = 0; i < output_count; i++) {
        read_and_close(open(outputs[i], O_RDONLY), &got);
        if (!holds(&got, OLD_OUTPUT, strlen(OLD_OUTPUT)))
            write_file(outputs[i], OLD_OUTPUT, strlen(OLD_OUTPUT));
    }
}

outcome trial_run(bool spills, fault planned)
{
    reset_outputs();
    if (current.earlier_locale)
        setenv("LC_ALL", current.earlier_locale, 1);
    if (current.way == BY_RESUMING)
        assert_int_equal(run_job(true, (fault){.kind = FAULT_NO_RENAME}).status, NUMASORT_SYSTEM);
    if (current.earlier_locale)
        setenv("LC_ALL", "C", 1);
    outcome result = run_job(spills, planned);
    check_outputs(&result, planned);
    if (access("saved", F_OK) == 0) {
        outcome resumed = run_job(spills, (fault){});
        assert_string_equal(resumed.message, "");
        check_outputs(&resumed, planned);
    }
    return result;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *place)
{
    return place->level ? remove(path) : 0;
}

void trial_clear(void)
{
    assert_int_equal(nftw(".", remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

void trial_prepare(const subject *chosen)
{
    current = *chosen;
    current.input = chosen->input ? chosen->input : "in";
    const char *list = chosen->outputs ? chosen->outputs : "out";
    for (output_count = 0; *list; output_count++)
        take_word(&list, outputs[output_count]);
    trial_clear();
    assert_int_equal(mkdir("temp", 0700), 0);
    compose(&given, 7);
    trial_write_input();

    assert_string_equal(run_job(false, (fault){}).message, "");
    right[0] = pulled;
    for (size_t i = 0; writes_files() && i < output_count; i++)
        assert_true(read_output(outputs[i], &right[i]) && right[i].bytes);
    compose(&pulled, 1);
    assert_true(!current.only_sorts || holds(&pulled, right->data, right->bytes));
}
