/* What the measuring programs' command lines share. A function that meets an error reports it and exits. */
#ifndef TOOLS_COMMON_CLI_H
#define TOOLS_COMMON_CLI_H

#include <getopt.h>
#include <stddef.h>
#include <stdint.h>

constexpr int CLI_EXIT_ERROR = 2;
constexpr size_t CLI_MOST_THREADS = 4096;

#define CLI_COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Both print the program's name first. */
[[gnu::format(printf, 1, 2)]] void cli_warn(const char *text, ...);
[[noreturn]] [[gnu::format(printf, 1, 2)]] void cli_fail(const char *text, ...);

/* As getopt_long. It deals with bad options, and with the codes 'h' (--help) and 'V' (--version). */
int cli_next_option(int argc, char **argv, const char *letters, const struct option *options,
                    const char *help);

/* `option` names the value's place in messages. */
uint64_t cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most);
uint64_t cli_parse_size(const char *option, const char *text);
/* The place of `text` in `choices`, which are written as "a|b|c". */
size_t cli_parse_choice(const char *option, const char *text, const char *choices);

/* The caller frees these. The first is zeroed. */
void *cli_allocate(size_t count, size_t item_bytes);
[[gnu::format(printf, 1, 2)]] char *cli_format(const char *text, ...);

void cli_flush_output(void);

#endif
