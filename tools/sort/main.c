#include "tools/common/cli.h"
#include "tools/front/front.h"
#include "tools/sort/gnu.h"

int main(int argc, char **argv)
{
    if (gnu_is_asked_for(argc, argv))
        return gnu_main(argc, argv);
    front program = {
        .usage = "Usage: numasort [OPTION]... [FILE]...\n"
                 "Sorts CSV, TSV, lines, JSON, XML, Parquet, Arrow, SQLite rows or fixed records,\n"
                 "in parallel and within one memory limit. Records come out as they went in, and\n"
                 "ties keep their order. With no FILE, or with -, it reads standard input.\n",
        .examples = "  numasort orders.csv --by 'zip text, city, amount desc' -o sorted.csv\n"
                    "  numasort orders.csv --by 'region group, amount desc' --top 3\n"
                    "  numasort events.jsonl.zst --by 'user.id, time' -S 2G -o sorted.jsonl.zst\n"
                    "  numasort -k1,1 -k2,2n reads.bed > sorted.bed\n",
    };
    front_hold_signals();
    front_request request = front_open(&program, argc, argv);
    if (request != FRONT_RUN)
        return request == FRONT_DONE ? 0 : CLI_EXIT_ERROR;
    front_add_inputs(&program, program.operand_count);
    front_watch(&program);
    return front_close(&program, numasort_run(program.job));
}
