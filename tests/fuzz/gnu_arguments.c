/* Each line is an argument of GNU sort. */
#include "fuzz.h"
#include "tools/sort/gnu.h"

#include <getopt.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int MOST_ARGUMENTS = 32;

static jmp_buf refusal;
static bool is_parsing;

/* NOLINTBEGIN(misc-use-internal-linkage): the linker's names. */
[[noreturn]] void __real_exit(int code);
[[noreturn]] void __wrap_exit(int code);

void __wrap_exit(int code)
{
    if (is_parsing)
        longjmp(refusal, 1);
    __real_exit(code);
}
/* NOLINTEND(misc-use-internal-linkage) */

static void parse(int count, char **arguments)
{
    static gnu_request request;
    static FILE *nowhere;
    if (!nowhere)
        stdout = stderr = nowhere = fopen("/dev/null", "we");
    if (!nowhere)
        abort();
    /* Makes getopt forget the last command line. */
    optind = 0;
    REQUIRE(getopt(1, arguments, "-") == -1);
    /* What the parser formats is meant to last as long as the process. */
    __lsan_disable();
    is_parsing = true;
    if (setjmp(refusal) == 0) {
        gnu_read_arguments(count, arguments, &request);
        if (request.input_count + request.temp_directory_count >= (size_t)count)
            abort();
    }
    is_parsing = false;
    __lsan_enable();
    free(request.settings);
    free((void *)request.inputs);
    free((void *)request.temp_directories);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static char name[] = "sort";
    char *text = strndup((const char *)data, bytes), *arguments[MOST_ARGUMENTS + 1] = {name};
    int count = 1;
    for (char *rest = text; rest && count < MOST_ARGUMENTS;)
        arguments[count++] = strsep(&rest, "\n");
    parse(count, arguments);
    free(text);
    return 0;
}
