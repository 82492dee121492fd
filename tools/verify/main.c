#include "tools/common/cli.h"
#include "tools/front/front.h"

#include <inttypes.h>
#include <stdio.h>

static void print_digest(const char *name, const numasort_digest *digest)
{
    printf("%-7s %" PRIu64 " records, checksum ", name, digest->records);
    if (digest->checksum_high)
        printf("%" PRIx64 "%016" PRIx64 "\n", digest->checksum_high, digest->checksum_low);
    else
        printf("%" PRIx64 "\n", digest->checksum_low);
}

int main(int argc, char **argv)
{
    front program = {
        .usage = "Usage: numasort-verify [OPTION]... INPUT... OUTPUT\n"
                 "Checks that OUTPUT is the inputs sorted: in order, under the types inferred from\n"
                 "the inputs, with as many records and the same sum of their CRC-32. It takes\n"
                 "numasort's options for keys and formats.\n",
        .examples = "  numasort-verify orders.csv sorted.csv --by 'city, amount desc'\n"
                    "  numasort-verify in.dat out.dat --record-size 100 --by @0:10\n",
    };
    front_hold_signals();
    front_request request = front_open(&program, argc, argv);
    if (request != FRONT_RUN)
        return request == FRONT_DONE ? 0 : CLI_EXIT_ERROR;
    if (program.operand_count < 2)
        cli_fail("give the input and then the sorted output; try --help");
    static const char *const CHANGING[] = {"unique", "top",    "bottom", "reject",  "partitions",
                                           "window", "output", "merge",  "preview", "checkpoint"};
    for (size_t i = 0; i < CLI_COUNT_OF(CHANGING); i++)
        if (numasort_get(program.job, CHANGING[i]))
            cli_fail("only a plain sort can be verified, so --%s has no place here", CHANGING[i]);
    front_add_inputs(&program, program.operand_count - 1);
    front_watch(&program);

    numasort_digest input, sorted;
    numasort_status outcome =
        numasort_verify(program.job, program.operands[program.operand_count - 1], &input, &sorted);
    int exit_status = front_close(&program, outcome);
    if (outcome != NUMASORT_OK)
        return exit_status;
    print_digest("input:", &input);
    print_digest("output:", &sorted);
    bool is_same = input.records == sorted.records && input.checksum_high == sorted.checksum_high &&
                   input.checksum_low == sorted.checksum_low;
    puts(is_same ? "the output is the input, in order"
                 : "the output is in order, but its records are not the input's");
    cli_flush_output();
    return !is_same;
}
