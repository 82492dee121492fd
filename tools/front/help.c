#include "tools/front/front.h"

#include <stdio.h>
#include <string.h>

constexpr int HELP_COLUMN = 32;

static const char KEYS[] =
    "\nA key is FIELD [TYPE] [asc|desc|none] [nocase] [locale(TAG)] [nulls first|last]\n"
    "         [group [RULE] [as NAME]]\n"
    "  FIELD  a column's name or number, a path such as user.id, or @OFFSET:LENGTH\n"
    "  TYPE   text, num, date, size, duration, ip, natural or list(a, b); inferred\n"
    "         if left out\n"
    "  RULE   substring(S, E), range(<10:low, else:high), step(0, 10, 100), all,\n"
    "         count(N), or a date part such as year, quarter, day-name or hour(6)\n"
    "\nA call of --aggregate is count or FUNCTION(FIELD [TYPE]), then [as NAME]\n"
    "  FUNCTION  count, distinct, sum, mean, min, max, first, last, median, or\n"
    "            quantile(FIELD, 0.99)\n";

static void print_option(const numasort_option *option)
{
    int width = option->letter ? printf("  -%c, --%s", option->letter, option->name)
                               : printf("      --%s", option->name);
    if (option->value)
        width += printf(option->value_is_optional ? "[=%s]" : " %s", option->value);
    if (width >= HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    for (const char *line = option->help; *line; width = 0) {
        size_t bytes = strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - width, "", (int)bytes, line);
        line += bytes + (line[bytes] != '\0');
    }
}

void front_print_help(const front *self)
{
    printf("%s\nExamples:\n%s%s", self->usage, self->examples, KEYS);
    const char *section = "";
    const numasort_option *option = nullptr;
    for (size_t i = 0; (option = numasort_option_at(i)); i++) {
        if (!option->section) {
            printf("      --%s %s\n", option->name, option->value);
            continue;
        }
        if (strcmp(section, option->section) != 0)
            printf("\n%s:\n", section = option->section);
        print_option(option);
    }
    puts("\n      --help, --version\n\nExit status: 0 done, 1 out of order, 2 any error.");
}
