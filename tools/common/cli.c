/* These programs have nothing to undo but what atexit covers, so an error ends them on the spot. */
#include "tools/common/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <numasort.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

[[gnu::format(printf, 1, 0)]] static void print_message(const char *text, va_list values)
{
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, text, values);
    fputc('\n', stderr);
}

void cli_warn(const char *text, ...)
{
    va_list values;
    va_start(values, text);
    print_message(text, values);
    va_end(values);
}

void cli_fail(const char *text, ...)
{
    va_list values;
    va_start(values, text);
    print_message(text, values);
    va_end(values);
    exit(CLI_EXIT_ERROR);
}

void cli_flush_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        cli_fail("cannot write standard output: %s", strerror(errno));
}

int cli_next_option(int argc, char **argv, const char *letters, const struct option *options,
                    const char *help)
{
    argv[0] = program_invocation_short_name; /* getopt_long starts its messages with it. */
    int code = getopt_long(argc, argv, letters, options, nullptr);
    if (code == '?')
        cli_fail("--help lists the options");
    if (code != 'h' && code != 'V')
        return code;
    if (code == 'h')
        fputs(help, stdout);
    else
        printf("%s %s\n", program_invocation_short_name, numasort_version());
    cli_flush_output();
    exit(EXIT_SUCCESS);
}

uint64_t cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || value < least || value > most)
        cli_fail("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least, most,
                 text);
    return value;
}

uint64_t cli_parse_size(const char *option, const char *text)
{
    uint64_t bytes;
    if (!numasort_parse_size(text, &bytes))
        cli_fail("%s takes a size such as 512M or 8G, not '%s'", option, text);
    return bytes;
}

size_t cli_parse_choice(const char *option, const char *text, const char *choices)
{
    const char *choice = choices;
    for (size_t place = 0; *choice; place++) {
        size_t bytes = strcspn(choice, "|");
        if (strlen(text) == bytes && strncmp(text, choice, bytes) == 0)
            return place;
        choice += bytes + (choice[bytes] == '|');
    }
    cli_fail("%s is one of %s, not '%s'", option, choices, text);
}

void *cli_allocate(size_t count, size_t item_bytes)
{
    void *items = calloc(count, item_bytes);
    if (!items)
        cli_fail("out of memory");
    return items;
}

char *cli_format(const char *text, ...)
{
    char *formatted;
    va_list values;
    va_start(values, text);
    int bytes = vasprintf(&formatted, text, values);
    va_end(values);
    if (bytes < 0)
        cli_fail("out of memory");
    return formatted;
}
