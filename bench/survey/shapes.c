/* Seeded inputs for the survey, in the shapes that are hard for a sort: shapes SHAPE BYTES > FILE. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t WORD_BYTES = 16;
constexpr int WIDE_COLUMNS = 300;
constexpr size_t PREFIX_BYTES = 200;
constexpr size_t HUGE_BYTES = 1000000;

static const char *shape;
static uint64_t state = 1;

static bool is(const char *name)
{
    return strcmp(shape, name) == 0;
}

static uint64_t scramble(uint64_t x)
{
    for (int round = 0; round < 2; round++)
        x = (x ^ x >> 32) * 0xD6E8FEB86659FD93U;
    return x ^ x >> 32;
}

static unsigned below(unsigned limit)
{
    return (unsigned)(scramble(state++) % limit);
}

/* One of `count` words; `mixes_case` changes its first letter at random. */
static const char *word(char *to, unsigned count, bool mixes_case)
{
    uint64_t bits = scramble(below(count) + 1);
    size_t bytes = 5 + bits % 7;
    for (size_t i = 0; i < bytes; i++)
        to[i] = (char)('a' + (bits /= 23) % 26);
    to[0] = (char)(to[0] - (!mixes_case || below(2) ? 'a' - 'A' : 0));
    to[bytes] = '\0';
    return to;
}

static uint64_t make_id(uint64_t row)
{
    const uint64_t range = 1000000000000;
    if (is("sorted") || is("reversed"))
        return is("sorted") ? row * 1000 : range - row * 1000;
    return is("equal") || (is("hot") && below(10)) ? range / 2 : scramble(state++) % range;
}

static int put_order(uint64_t row)
{
    static const char *const STATES[] = {"open", "paid", "packed", "sent", "returned"};
    char name[WORD_BYTES], city[WORD_BYTES], day[32], amount[32], file[32];
    unsigned year = 2000 + below(25), month = 1 + below(12), date = 1 + below(28);
    if (is("european"))
        snprintf(day, sizeof day, "%02u/%02u/%u", date, month, year);
    else
        snprintf(day, sizeof day, "%u-%02u-%02u", year, month, date);
    snprintf(amount, sizeof amount, "%u%c%02u", below(100000), is("european") ? ',' : '.', below(100));
    snprintf(file, sizeof file, "run%u_part%u.dat", below(3000), below(500));
    const char *status = STATES[below(5)];
    uint64_t id = make_id(row);
    word(name, 500000, true);
    word(city, 5000, false);

    if (is("jsonl"))
        return printf("{\"id\": %" PRIu64
                      ", \"user\": {\"name\": \"%s\", \"city\": \"%s\"}, \"file\": \"%s\", "
                      "\"day\": \"%s\", \"amount\": %s, \"tags\": [\"%s\", true]}\n",
                      id, name, city, file, day, amount, status);
    if (is("xml"))
        return printf("  <order id=\"%" PRIu64 "\"><user><name>%s</name><city>%s</city></user><file>%s</file>"
                      "<day>%s</day><amount>%s</amount></order>\n",
                      id, name, city, file, day, amount);
    const char *between = is("european") ? ";" : is("tsv") ? "\t" : is("quoted") ? "\",\"" : ",";
    const char *note = is("breaks") ? "\"left at the door,\nring twice\"" : "left at the door";
    const char *quote = is("quoted") ? "\"" : "";
    if (!row)
        printf("id%1$sname%1$scity%1$sfile%1$sday%1$samount%1$sstatus%1$snote\n", *quote ? "," : between);
    return printf("%2$s%3$" PRIu64 "%1$s%4$s%1$s%5$s%1$s%6$s%1$s%7$s%1$s%8$s%1$s%9$s%1$s%10$s%2$s\n", between,
                  quote, id, name, city, file, day, amount, status, note);
}

static int put_wide(uint64_t row)
{
    int bytes = 0;
    for (int column = 1; !row && column <= WIDE_COLUMNS; column++)
        printf("c%d%c", column, column < WIDE_COLUMNS ? ',' : '\n');
    for (int column = 1; column <= WIDE_COLUMNS; column++)
        bytes += printf("%u%c", below(column % 150 ? 1000 : 1000000000), column < WIDE_COLUMNS ? ',' : '\n');
    return bytes;
}

static int put_record(uint64_t row)
{
    char name[WORD_BYTES];
    if (is("bed")) {
        unsigned start = below(240000000);
        return printf("chr%u\t%u\t%u\tread%" PRIu64 "\t%u\t%c\n", 1 + below(22), start,
                      start + 50 + below(100), row, below(61), below(2) ? '+' : '-');
    }
    if (is("tiny"))
        return putchar_unlocked((int)('!' + below(90))) && putchar_unlocked('\n') ? 2 : 0;
    if (is("prefix"))
        return printf("%0*d%s%u\n", PREFIX_BYTES, 7, word(name, 500000, false), below(1000000));
    if (is("huge"))
        return printf("%-*s\n", HUGE_BYTES - 1, word(name, 500000, false));
    return is("wide") ? put_wide(row) : put_order(row);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return fputs("usage: shapes SHAPE BYTES\n", stderr) ? 2 : 1;
    shape = argv[1];
    /* Large writes let the page cache use large pages, as it does for a file that is copied or read. */
    static char room[1 << 21];
    setvbuf(stdout, room, _IOFBF, sizeof room);
    if (is("xml"))
        puts("<orders>");
    for (uint64_t row = 0, bytes = 0, wanted = strtoull(argv[2], nullptr, 10);
         bytes < wanted && !ferror(stdout); row++)
        bytes += (uint64_t)put_record(row);
    if (is("xml"))
        puts("</orders>");
    return fflush(stdout) != 0;
}
