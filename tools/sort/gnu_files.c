/* What GNU sort finds out about its files before it starts. */
#include "tools/common/cli.h"
#include "tools/sort/gnu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

[[noreturn]] static void fail_on_file(const char *what, const char *path, int code)
{
    cli_fail("%s: %s: %s", what, gnu_quote_name(path, false), strerror(code));
}

static void add_listed(gnu_request *request, const char *name)
{
    size_t count = request->input_count++;
    if (strcmp(name, "-") == 0)
        cli_fail("when reading file names from standard input, no file name of '-' allowed");
    if (!*name)
        cli_fail("%s:%zu: invalid zero-length file name", gnu_quote_name(request->input_list, false),
                 count + 1);
    /* The list doubles when it holds a power of two. */
    if ((count & (count - 1)) == 0)
        request->inputs = (const char **)reallocarray((void *)request->inputs, 2 * count + 1, sizeof name);
    if (!request->inputs)
        cli_fail("out of memory");
    request->inputs[count] = cli_format("%s", name);
}

void gnu_read_input_list(gnu_request *request)
{
    const char *path = request->input_list;
    if (request->input_count) {
        cli_warn("extra operand %s", gnu_quote_name(request->inputs[0], true));
        fputs("file operands cannot be combined with --files0-from\n", stderr);
        gnu_fail_usage(request->program, CLI_EXIT_ERROR);
    }
    bool is_named = strcmp(path, "-") != 0;
    FILE *list = is_named ? fopen(path, "re") : stdin;
    if (!list)
        fail_on_file("open failed", path, errno);
    char *name = nullptr;
    for (size_t capacity = 0; getdelim(&name, &capacity, '\0', list) >= 0;)
        add_listed(request, name);
    free(name);
    bool is_whole = feof(list);
    if ((is_named && fclose(list) != 0) || !is_whole)
        cli_fail("cannot read file names from %s", gnu_quote_name(path, true));
    if (!request->input_count)
        cli_fail("no input from %s", gnu_quote_name(path, true));
}

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool stat_input(const char *path, struct stat *facts)
{
    return (is_standard_input(path) ? fstat(STDIN_FILENO, facts) : stat(path, facts)) == 0;
}

void gnu_check_inputs(const gnu_request *request)
{
    for (size_t i = 0; i < request->input_count; i++)
        if (!is_standard_input(request->inputs[i]) && euidaccess(request->inputs[i], R_OK) != 0)
            fail_on_file(request->check ? "open failed" : "cannot read", request->inputs[i], errno);
    for (size_t i = 0; i < request->input_count; i++) {
        const char *path = request->inputs[i];
        struct stat facts;
        if (stat_input(path, &facts) && S_ISDIR(facts.st_mode))
            fail_on_file("read failed", path, EISDIR);
    }
}

bool gnu_inputs_fit(const gnu_request *request, uint64_t bytes)
{
    for (size_t i = 0; i < request->input_count; i++) {
        struct stat facts;
        if (!stat_input(request->inputs[i], &facts) || !S_ISREG(facts.st_mode) ||
            (uint64_t)facts.st_size > bytes)
            return false;
        bytes -= (uint64_t)facts.st_size;
    }
    return true;
}

const char *gnu_keep_seed(const char *source)
{
    uint8_t seed[16];
    size_t bytes = sizeof seed;
    if (source) {
        FILE *file = fopen(source, "re");
        if (!file)
            fail_on_file("open failed", source, errno);
        bytes = fread(seed, 1, bytes, file);
        if (fclose(file) != 0 || bytes < sizeof seed)
            cli_fail("%s: end of file", gnu_quote(source));
    } else {
        arc4random_buf(seed, bytes);
    }
    int kept = memfd_create("seed", MFD_CLOEXEC);
    if (kept < 0 || write(kept, seed, bytes) != (ssize_t)bytes)
        cli_fail("cannot keep the random seed: %s", strerror(errno));
    return cli_format("/proc/self/fd/%d", kept);
}

int gnu_directory_fault(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || (S_ISDIR(facts.st_mode) && euidaccess(path, W_OK | X_OK) != 0))
        return errno;
    return S_ISDIR(facts.st_mode) ? 0 : ENOTDIR;
}

/* Whether a new file under this name is as good as writing into the old one, and the name means nothing else
 * to a job. */
static bool can_replace(const char *path)
{
    const char *name = basename(path);
    char *directory = cli_format("%.*s.", (int)(name - path), path);
    bool can_create = gnu_directory_fault(directory) == 0;
    struct stat facts, parent;
    can_create &= stat(directory, &parent) == 0;
    free(directory);
    if (!can_create || !*name || strchr(path, '{') || strcmp(path, "-") == 0)
        return false;
    if (lstat(path, &facts) != 0)
        return errno == ENOENT;
    struct statx mount;
    bool is_mounted =
        statx(AT_FDCWD, path, 0, 0, &mount) == 0 && mount.stx_attributes & STATX_ATTR_MOUNT_ROOT;
    return S_ISREG(facts.st_mode) && facts.st_nlink == 1 && facts.st_uid == geteuid() && !is_mounted &&
           facts.st_dev == parent.st_dev && euidaccess(path, W_OK) == 0;
}

bool gnu_open_output(const char *path)
{
    if (can_replace(path))
        return true;
    /* It is not emptied, since it may be an input, or feed one through a pipe. */
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
        fail_on_file("open failed", path, errno);
    close(fd);
    return false;
}

void gnu_trim_output(const char *path)
{
    struct stat facts;
    if (fstat(STDOUT_FILENO, &facts) == 0 && S_ISREG(facts.st_mode) &&
        ftruncate(STDOUT_FILENO, lseek(STDOUT_FILENO, 0, SEEK_CUR)) != 0)
        fail_on_file("error truncating", path, errno);
}
