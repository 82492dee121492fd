#include "tools/front/front.h"

#include "tools/common/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

constexpr size_t MOST_OPTIONS = 96;
constexpr int CODE_HELP = 256;
constexpr int CODE_VERSION = 257;
constexpr int CODE_FIRST_OPTION = 258;
constexpr int EXIT_DISORDER = 1;

/* A letter never takes a value that its long name only may, so that -un and -cu read as they do for GNU sort.
 */
static void list_options(struct option *names, char *letters)
{
    size_t count = 0;
    letters = stpcpy(letters, "-C");
    for (const numasort_option *next; (next = numasort_option_at(count)); count++) {
        int value = !next->value              ? no_argument
                    : next->value_is_optional ? optional_argument
                                              : required_argument;
        names[count] = (struct option){next->name, value, nullptr, CODE_FIRST_OPTION + (int)count};
        if (next->letter)
            *letters++ = next->letter;
        if (next->letter && value == required_argument)
            *letters++ = ':';
    }
    *letters = '\0';
    names[count++] = (struct option){"help", no_argument, nullptr, CODE_HELP};
    names[count++] = (struct option){"version", no_argument, nullptr, CODE_VERSION};
    names[count] = (struct option){};
}

static const numasort_option *option_of_code(int code)
{
    if (code >= CODE_FIRST_OPTION)
        return numasort_option_at((size_t)(code - CODE_FIRST_OPTION));
    const numasort_option *next = nullptr;
    for (size_t i = 0; (next = numasort_option_at(i)) && next->letter != code; i++) {
    }
    return next;
}

static front_request take_option(front *self, int code)
{
    const numasort_option *option = option_of_code(code);
    if (code == 1) {
        self->operands[self->operand_count++] = optarg;
    } else if (code == 'C') {
        numasort_set(self->job, "check", "quiet");
    } else if (option) {
        numasort_set(self->job, option->name, option->value ? optarg : nullptr);
    } else {
        if (!self->is_silent && code == CODE_HELP)
            front_print_help(self);
        else if (!self->is_silent && code == CODE_VERSION)
            printf("%s %s\n", program_invocation_short_name, numasort_version());
        else if (!self->is_silent)
            cli_warn("try --help");
        cli_flush_output();
        return code == CODE_HELP || code == CODE_VERSION ? FRONT_DONE : FRONT_FAILED;
    }
    return FRONT_RUN;
}

static void prepare_descriptors(void)
{
    /* A file that took the number of a closed stream would get its messages. Using these still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    /* A part stays nameless, and so is gone after a kill, only while it is open. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

void front_create_job(front *self, int argc)
{
    prepare_descriptors();
    /* hwloc's plugins look for devices, which takes longer than a small sort. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    self->job = numasort_create();
    self->operands = cli_allocate((size_t)argc, sizeof *self->operands);
    if (!self->job)
        cli_fail("out of memory");
    numasort_limit_process(self->job);
    front_prepare_memory(self->job);
}

front_request front_open(front *self, int argc, char **argv)
{
    front_create_job(self, argc);
    struct option names[MOST_OPTIONS];
    char letters[2 * MOST_OPTIONS];
    list_options(names, letters);
    opterr = !self->is_silent;
    argv[0] = program_invocation_short_name;
    front_request request = FRONT_RUN;
    for (int code; request == FRONT_RUN &&
                   (optarg = nullptr, code = getopt_long(argc, argv, letters, names, nullptr)) != -1;)
        request = take_option(self, code);
    while (request == FRONT_RUN && optind < argc)
        self->operands[self->operand_count++] = argv[optind++];
    if (request != FRONT_RUN) {
        numasort_destroy(self->job);
        free(self->operands);
    }
    return request;
}

void front_add_inputs(const front *self, size_t count)
{
    for (size_t i = 0; i < count; i++)
        numasort_set(self->job, "input", self->operands[i]);
}

static void report(const front *self, numasort_status outcome)
{
    for (const char *line = numasort_notices(self->job); *line; line += strcspn(line, "\n") + 1)
        cli_warn("%.*s", (int)strcspn(line, "\n"), line);
    const char *check = outcome == NUMASORT_DISORDER ? numasort_get(self->job, "check") : nullptr;
    bool is_quiet = check && (strcmp(check, "quiet") == 0 || strcmp(check, "silent") == 0);
    if (outcome == NUMASORT_OK)
        fputs(numasort_report(self->job), stdout);
    else if (outcome != NUMASORT_CLOSED_PIPE && !is_quiet)
        cli_warn("%s", numasort_message(self->job));
}

int front_close(front *self, numasort_status outcome)
{
    int signal_number = front_stop_watching();
    /* The checkpoint is gone, so a scheduler must not be told to run the job again. */
    if (outcome == NUMASORT_OK && numasort_get(self->job, "checkpoint"))
        signal_number = 0;
    if (!self->is_silent && !signal_number)
        report(self, outcome);
    numasort_destroy(self->job);
    free(self->operands);
    if (signal_number)
        front_die_by(signal_number);
    /* As any filter does, unless its caller asked to ignore that signal. */
    if (outcome == NUMASORT_CLOSED_PIPE)
        raise(SIGPIPE);
    cli_flush_output();
    return outcome == NUMASORT_OK         ? EXIT_SUCCESS
           : outcome == NUMASORT_DISORDER ? EXIT_DISORDER
                                          : CLI_EXIT_ERROR;
}
