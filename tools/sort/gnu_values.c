/* The numbers and words that GNU sort's options take. */
#include "tools/common/cli.h"
#include "tools/sort/gnu.h"

#include <errno.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

constexpr uint64_t STANDARD_STREAMS = 3;

typedef struct number {
    uint64_t value;
    bool is_too_large;
    const char *suffix;
} number;

static number read_number(const char *option, const char *text)
{
    char *end;
    errno = 0;
    uint64_t value = strtoumax(text, &end, 10);
    if (end == text || memchr(text, '-', (size_t)(end - text)))
        cli_fail("invalid %s argument '%s'", option, text);
    return (number){value, errno == ERANGE, end};
}

[[noreturn]] static void fail_suffix(const char *option, const char *text)
{
    cli_fail("invalid suffix in %s argument '%s'", option, text);
}

/* How many times a unit multiplies by 1,024; negative if it is none. */
static int power_of_unit(char letter)
{
    static const char UNITS[] = "bKMGTPEZYRQ", SMALL_UNITS[] = "bkmgt";
    const char *unit = strchr(UNITS, letter), *small = strchr(SMALL_UNITS, letter);
    return !letter ? 1 : unit ? (int)(unit - UNITS) : small ? (int)(small - SMALL_UNITS) : -1;
}

uint64_t gnu_parse_buffer_size(const char *option, const char *text)
{
    bool is_bare_unit = *text && power_of_unit(*text) > 0;
    number size = is_bare_unit ? (number){1, false, text} : read_number(option, text);
    if (strcmp(size.suffix, "%") == 0) {
        uint64_t host_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
        size.is_too_large |= ckd_mul(&size.value, size.value, host_bytes / 100);
    } else {
        int power = power_of_unit(*size.suffix);
        if (power < 0 || strlen(size.suffix) > 1)
            fail_suffix(option, text);
        while (power--)
            size.is_too_large |= ckd_mul(&size.value, size.value, 1024);
    }
    if (size.is_too_large)
        cli_fail("%s argument '%s' too large", option, text);
    return size.value;
}

static uint64_t read_count(const char *option, const char *text)
{
    number count = read_number(option, text);
    if (*count.suffix)
        fail_suffix(option, text);
    return count.value;
}

uint64_t gnu_parse_batch_size(const char *text)
{
    uint64_t count = read_count("--batch-size", text), most = UINT32_MAX;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur - STANDARD_STREAMS < most)
        most = files.rlim_cur - STANDARD_STREAMS;
    if (count < 2) {
        cli_warn("invalid --batch-size argument %s", gnu_quote(text));
        cli_fail("minimum --batch-size argument is %s", gnu_quote("2"));
    }
    if (count > most) {
        cli_warn("--batch-size argument %s too large", gnu_quote(text));
        cli_fail("maximum --batch-size argument with current rlimit is %" PRIu64, most);
    }
    return count;
}

uint64_t gnu_parse_threads(const char *text)
{
    uint64_t count = read_count("--parallel", text);
    if (!count)
        cli_fail("number in parallel must be nonzero");
    return count < CLI_MOST_THREADS ? count : CLI_MOST_THREADS;
}

char gnu_parse_word(const char *program, const char *option, const char *text, const gnu_word *words)
{
    char letter = 0;
    bool is_ambiguous = false;
    for (const gnu_word *next = words; next->word; next++) {
        if (strncmp(next->word, text, strlen(text)) == 0) {
            is_ambiguous |= letter && letter != next->letter;
            letter = next->letter;
        }
    }
    if (letter && !is_ambiguous)
        return letter;
    cli_warn("%s argument %s for %s", letter ? "ambiguous" : "invalid", gnu_quote(text), gnu_quote(option));
    fputs("Valid arguments are:", stderr);
    for (const gnu_word *next = words; next->word; next++)
        fprintf(stderr, next > words && next->letter == next[-1].letter ? ", %s" : "\n  - %s",
                gnu_quote(next->word));
    fputc('\n', stderr);
    gnu_fail_usage(program, EXIT_FAILURE); /* GNU sort's status for this one fault. */
}
