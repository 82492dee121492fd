/* Amounts, and the pruning of sorted rows whose first byte is their group. */
#include "extract/prune.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

constexpr size_t MOST_ROWS = 300;
constexpr size_t GROUPS = 5;
constexpr unsigned ROUNDS = 500;

static uint64_t rows_of(const char *text, uint64_t group_rows, uint64_t all_rows)
{
    amount parsed;
    error err;
    assert_int_equal(amount_parse("top", text, &parsed, &err), STATUS_OK);
    return amount_rows(parsed, group_rows, all_rows);
}

static void percentages_are_exact_and_round_up(void **)
{
    assert_int_equal(rows_of("3", 1, 1), 3);
    assert_int_equal(rows_of("7%", 100, 1000), 7); /* In doubles, 0.07 * 100 is above 7. */
    assert_int_equal(rows_of("7%", 101, 1000), 8);
    assert_int_equal(rows_of("2.5%all", 10, 1000), 25);
    assert_int_equal(rows_of("0.0000001%", 1, 1), 1);
    assert_int_equal(rows_of("100%", UINT64_MAX, 0), UINT64_MAX);
}

static void other_amounts_are_refused(void **)
{
    static const char *const TEXTS[] = {"",       "-1",  "1.5",   "%",
                                        "100.1%", "1%x", "1..2%", "18446744073709551617"};
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        error err;
        assert_int_equal(amount_parse("top", TEXTS[i], &(amount){}, &err), STATUS_USAGE);
    }
}

static uint8_t keys[MOST_ROWS + SLACK_BYTES][2];

/* Returns how many there are. A row is known by where its key lies. */
static size_t draw_rows(unsigned *seed, row *rows)
{
    size_t count = 0;
    for (size_t group = 0; group < GROUPS; group++) {
        size_t size = (size_t)rand_r(seed) % (rand_r(seed) % 2 ? 4 : MOST_ROWS / GROUPS);
        for (uint8_t value = 0; size--; count++) {
            value = (uint8_t)(value + rand_r(seed) % 2);
            keys[count][0] = (uint8_t)group;
            keys[count][1] = value;
            rows[count] = (row){.key = keys[count], .key_bytes = sizeof *keys, .record_bytes = 1};
        }
    }
    return count;
}

static bool is_distinct(unique_mode unique, size_t at, size_t count)
{
    size_t neighbour = unique == UNIQUE_FIRST ? at - 1 : at + 1;
    return unique == UNIQUE_NONE || neighbour >= count ||
           memcmp(keys[at], keys[neighbour], sizeof *keys) != 0;
}

static bool belongs(const pruning *rule, size_t at, size_t count)
{
    size_t before = 0, behind = 0;
    for (size_t i = 0; i < count; i++)
        if (i != at && keys[i][0] == keys[at][0] && is_distinct(rule->unique, i, count))
            ++*(i < at ? &before : &behind);
    return is_distinct(rule->unique, at, count) &&
           (!rule->trims || before < rule->top_rows || behind < rule->bottom_rows);
}

/* Stretches are pruned on their own first, as runs are. */
static void pruning_in_stages_keeps_just_the_answer(void **)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned seed = round;
        row rows[MOST_ROWS];
        size_t count = draw_rows(&seed, rows), cut = (size_t)rand_r(&seed) % (count + 1);
        extraction wanted = {.top = {round % 2 ? AMOUNT_ROWS : AMOUNT_NONE, round % 2 ? 1 + round % 7 : 0, 0},
                             .bottom = {round % 5 ? AMOUNT_ROWS : AMOUNT_NONE, round % 5, 0}};
        pruning rule = pruning_plan(&(grouping){.prefix_bytes = 1, .sorted_depths = SIZE_MAX},
                                    (unique_mode)(round % 3), &wanted);
        assert_int_equal(rule.trims, round % 10 != 0);

        size_t earlier = prune_rows(&rule, rows, cut, nullptr),
               later = prune_rows(&rule, rows + cut, count - cut, nullptr);
        memmove(rows + earlier, rows + cut, later * sizeof *rows);
        size_t kept = prune_rows(&rule, rows, earlier + later, nullptr), next = 0;
        for (size_t at = 0; at < count; at++) {
            if (!belongs(&rule, at, count))
                continue;
            if (next == kept || rows[next].key != keys[at])
                fail_msg("round %u lacks row %zu", round, at);
            next++;
        }
        assert_int_equal(kept, next);
    }
}

static void a_percentage_is_never_pruned_early(void **)
{
    extraction wanted = {.top = {AMOUNT_ROWS, 1, 1}, .bottom = {AMOUNT_OF_GROUP, 10, 100}};
    assert_false(pruning_plan(&(grouping){.sorted_depths = SIZE_MAX}, UNIQUE_NONE, &wanted).trims);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(percentages_are_exact_and_round_up),
                                       cmocka_unit_test(other_amounts_are_refused),
                                       cmocka_unit_test(pruning_in_stages_keeps_just_the_answer),
                                       cmocka_unit_test(a_percentage_is_never_pruned_early)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
