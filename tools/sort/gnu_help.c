#include "tools/common/cli.h"
#include "tools/sort/gnu.h"

#include <stdio.h>
#include <stdlib.h>

static const char HELP[] =
    "Sorts the lines of all FILEs together. With no FILE, or with -, it reads standard\n"
    "input. This is numasort, which under this name takes the options of GNU sort.\n"
    "The order is the locale's; set LC_ALL=C to order by bytes.\n"
    "\nOrders, for whole lines or as the letters of a key:\n"
    "  -b, --ignore-leading-blanks   skip blanks that lead a key\n"
    "  -d, --dictionary-order        only blanks, letters and digits count\n"
    "  -f, --ignore-case             take small letters as capitals\n"
    "  -g, --general-numeric-sort    as floating-point numbers\n"
    "  -h, --human-numeric-sort      as sizes such as 2K and 1G\n"
    "  -i, --ignore-nonprinting      only printable characters count\n"
    "  -M, --month-sort              as the locale's short month names\n"
    "  -n, --numeric-sort            as decimal numbers\n"
    "  -R, --random-sort             shuffled, with equal keys together\n"
    "      --random-source=FILE      its first 16 bytes decide the shuffle\n"
    "  -r, --reverse                 descending\n"
    "      --sort=WORD               general-numeric, human-numeric, month, numeric,\n"
    "                                random or version\n"
    "  -V, --version-sort            as version numbers\n"
    "\nKeys:\n"
    "  -k, --key=KEYDEF              F[.C][LETTERS][,F[.C][LETTERS]]: from one field and\n"
    "                                character to another, or to the end of the line\n"
    "  -t, --field-separator=SEP     the byte between fields; by default blanks lead each\n"
    "  -s, --stable                  do not break ties by the whole line\n"
    "  -u, --unique                  keep the first line of each key\n"
    "      --debug                   underline each line's keys, and advise on the options\n"
    "\nInput and output:\n"
    "  -c, --check                   only check the order, and name the first line out of it\n"
    "  -C, --check=quiet             the same without a message\n"
    "  -m, --merge                   merge inputs that are sorted already\n"
    "  -o, --output=FILE             write there; it may be an input\n"
    "      --files0-from=FILE        read input names, each ended by NUL\n"
    "  -z, --zero-terminated         lines end in NUL\n"
    "\nResources:\n"
    "  -S, --buffer-size=SIZE        peak size of the process, at least 32M: in KiB, or with\n"
    "                                one of % b K M G T P E Z Y R Q\n"
    "  -T, --temporary-directory=DIR for temporary files; repeatable\n"
    "      --parallel=N              the most threads that sort\n"
    "      --batch-size=N            merge at most N files or runs at once\n"
    "      --compress-program=PROG   pass what exceeds -S through PROG and PROG -d\n"
    "\n      --help                    show this text\n"
    "      --version                 show the version\n"
    "\nExit status: 0 done, 1 out of order, 2 any error.\n";

void gnu_print_help(const char *program)
{
    printf("Usage: %s [OPTION]... [FILE]...\n  or:  %s [OPTION]... --files0-from=FILE\n%s", program, program,
           HELP);
    cli_flush_output();
    exit(EXIT_SUCCESS);
}

void gnu_fail_usage(const char *program, int exit_status)
{
    fprintf(stderr, "Try '%s --help' for more information.\n", program);
    exit(exit_status);
}
