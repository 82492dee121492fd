/* What the first values settle is checked by the rest, and plays no part in a hash. */
#include "tests/unit/key_rig.h"

#include <stdio.h>

static void one_late_value_can_belie_a_guess(void **state)
{
    (void)state;
    assert_refused("x", "5000|~|1.100|2,5", STATUS_BAD_INPUT, "'2,5' needs a decimal comma");
    assert_refused("x num", "1.100|~|1.234.567", STATUS_BAD_INPUT, "'x num(comma)'");
    assert_refused("x", "2,5|~|2.5", STATUS_BAD_INPUT, "'2.5' needs a decimal point");
    assert_refused("x", "1.100 KB|~|2,5 KB", STATUS_BAD_INPUT, "'x size(comma)'");
    assert_refused("x", "512|~|4.0K", STATUS_BAD_INPUT, "'x size'");
    assert_refused("x", "23/12/2023|~|12/23/2023", STATUS_BAD_INPUT, "'x date(mdy)'");
    assert_refused("x date", "12/23/2023|~|23/12/2023", STATUS_BAD_INPUT, "'x date(dmy)'");
    assert_refused("x", "1.3.2024|~|12.23.2024", STATUS_BAD_INPUT, "'x date(mdy)'");
    assert_refused("x", "12.23.2024", STATUS_BAD_INPUT, "'x date(mdy)'");
    assert_refused("x num(point)", "1.5|2,5", STATUS_BAD_RECORD, "decimal point");
    assert_refused("x", "2024-01-01|~|Mar 1 12:00:01", STATUS_BAD_RECORD, "no year");
    assert_refused("x", "9:30|~|2024-01-01", STATUS_BAD_RECORD, "has a year");
    assert_refused("x", "1.2.10|1.10.12", STATUS_BAD_INPUT, "'x natural' or --by 'x date'");
}

static void misfits_are_told_their_type(void **state)
{
    (void)state;
    assert_refused("x", "10|2|X", STATUS_BAD_RECORD, "'x natural'");
    assert_refused("x", "1.9|1.10|1.10.2", STATUS_BAD_RECORD, "'x natural'");
    assert_refused("x", "45:10|59:59|1:02:03", STATUS_BAD_INPUT, "'x duration'");
    assert_refused("x", "45|50|1:30", STATUS_BAD_RECORD, "'x duration'");
    assert_refused("x", "9:45|1:02:03|37:05:24", STATUS_BAD_RECORD, "'x duration'");
    assert_refused("x", "20240101|20240102|2024-01-03", STATUS_BAD_RECORD, "'x date'");
    assert_refused("x", "2024-01-01|2024-01-02|soon", STATUS_BAD_RECORD, "write --by 'x text';");
}

/* Votes with the rig's first value, then encodes each of its values `counts[i]` times, passing over bad
 * records, and checks the findings. They are taken now and then, as workers do. */
static status check_findings(const char *by, const char *values, const size_t *counts, error *err)
{
    key_rig rig;
    assert_int_equal(rig_open(&rig, by, values, (key_style){}), STATUS_OK);
    uint64_t sums[16] = {};
    assert_in_range(key_list_finding_count(rig.list), 1, COUNT_OF(sums));
    for (size_t i = 0; i < rig.count; i++) {
        for (size_t left = counts[i]; left > 0;) {
            key_batch batch = {rig.rows,
                               rig.cells[i],
                               0,
                               size_min(left, RIG_ROWS),
                               0,
                               rig.room,
                               rig.room + RIG_ROOM_BYTES,
                               0,
                               0};
            status result = key_encode(rig.encoder, &batch, &rig.err);
            assert_true(result == STATUS_OK || result == STATUS_BAD_RECORD);
            left -= batch.done + (result != STATUS_OK);
        }
        key_encoder_take_findings(rig.encoder, sums);
    }
    status result = key_list_check_findings(rig.list, sums, err);
    rig_close(&rig);
    return result;
}

static void assert_findings(const char *by, const char *values, size_t first, size_t nulls, size_t late,
                            const char *words)
{
    error err = {};
    status result = check_findings(by, values, (size_t[]){first, nulls, late}, &err);
    if (words ? result != STATUS_BAD_INPUT || !strstr(err.message, words) : result != STATUS_OK)
        fail_msg("%s on %s, %zu and %zu: %s", by, values, first, late, err.message);
}

static void the_whole_input_checks_the_type(void **state)
{
    (void)state;
    assert_findings("x", "tbd|~|7", 1, 600'000, 5000, "'x num' or --by 'x text'");
    assert_findings("x", "tbd|~|7", 1, 600'000, 2, "fit num");
    assert_findings("x", "word|~|2024-01-01", 1000, 0, 1100, "fit date");
    assert_findings("x", "word|~|10.0.0.1", 100'000, 50, 110'000, "fit ip");
    assert_findings("x", "word|~|5 GB", 1000, 0, 1100, "fit size");
    assert_findings("x", "word|~|7", 1000, 5000, 1000, nullptr);
    assert_findings("x", "word|~|7", 100'000, 0, 99'000, nullptr);
    assert_findings("x", "7|~|word", 1000, 5000, 1100, "do not fit num");
    assert_findings("x", "7|~|word", 1000, 0, 900, nullptr);
}

static void lists_from_files_are_bounded_and_must_match(void **state)
{
    (void)state;
    char path[] = "/tmp/numasort-list-XXXXXX", by[64];
    int fd = mkstemp(path);
    FILE *file = fd < 0 ? nullptr : fdopen(fd, "w");
    if (!file)
        abort();
    for (int i = 0; i < 20000; i++)
        fprintf(file, "%sitem%d\t9%s", i ? "" : "\xEF\xBB\xBF", i, i < 19999 ? "\r\n" : "");
    assert_int_equal(fclose(file), 0);
    snprintf(by, sizeof by, "x list(@%s)", path);
    assert_order(by, "item0|item9|item10|item19999|a");
    assert_findings(by, "chr10|~|chr2", 5, 5, 5, "the values start with 'chr10'");
    assert_findings(by, "chr10|~|item7", 100'000, 5, 1, nullptr);
    assert_findings(by, "|~|", 5, 5, 5, nullptr);

    key_list *list;
    error err;
    assert_int_equal(key_list_create(&list, &err), STATUS_OK);
    key_list_limit_bytes(list, MIB);
    assert_int_equal(key_list_parse(list, by, &err), STATUS_OK);
    assert_in_range(key_list_bytes(list), 400 * KIB, MIB);
    assert_int_equal(key_list_parse(list, by, &err), STATUS_BAD_INPUT);
    assert_non_null(strstr(err.message, "raise -S"));
    key_list_destroy(list);
    assert_int_equal(unlink(path), 0);
}

static uint64_t hash_of_last(const char *by, const char *values, key_style style)
{
    key_rig rig;
    uint64_t hash = 0;
    if (rig_open(&rig, by, values, style) != STATUS_OK ||
        key_hash(rig.encoder, rig.cells[rig.count - 1], &hash, &rig.err) != STATUS_OK)
        fail_msg("%s on %s: %s", by, values, rig.err.message);
    rig_close(&rig);
    return hash;
}

static void hashes_ignore_what_was_inferred(void **state)
{
    (void)state;
    static const char *const VOTERS[] = {"word",       "1.5",  "1,5",     "23/12/2023",
                                         "12/23/2023", "1 GB", "10.0.0.1"};
    /* Each row's values are equal under some type, and no two rows' are. */
    static const char *const EQUALS[][6] = {
        {"42", "42.0", "+042", "4.2e1", "$42", "0x2A"},
        {"-42", "(42.00)"},
        {"1,234", "1234", "1.234", "1,2340", "1 234 B"},
        {"1K", "1024", "1 KiB"},
        {"2021-04-03", "03/04/2021", "04/03/2021", "20210403", "2.0210403e7", "2021-04-02T23:00-01:00"},
        {"2024-10-27T02:10:00+01:00", "27 Oct 2024 01:10", "2024-10-27T01:10:00.000Z"},
        {"192.168.100.200", "192168100200"},
        {"10.0.0.1", "010.000.000.001", "10.0.0.1/32"},
        {"2001:db8::1", "2001:0DB8:0:0:0:0:0:1"},
        {"inf", "Infinity"},
        {"NA", "", "null"},
        {"word"},
    };
    uint64_t hashes[COUNT_OF(EQUALS)];
    for (size_t i = 0; i < COUNT_OF(EQUALS); i++) {
        hashes[i] = hash_of_last("x", EQUALS[i][0], (key_style){});
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(hashes[earlier], hashes[i]);
        for (size_t j = 0; j < COUNT_OF(EQUALS[i]) && EQUALS[i][j]; j++) {
            for (size_t k = 0; k < COUNT_OF(VOTERS); k++) {
                char values[128];
                snprintf(values, sizeof values, "%s|~|%s", VOTERS[k], EQUALS[i][j]);
                if (hash_of_last("x", values, (key_style){}) != hashes[i])
                    fail_msg("%s", values);
            }
        }
    }
    assert_int_equal(hashes[0], 0x5C5950B57E8B0887);
    assert_int_equal(hashes[5], 0xD2E49173E3434A64);
    assert_int_equal(hash_of_last("x", "word", (key_style){}), hash_of_last("x text", "word", (key_style){}));
}

static void older_checkpoints_keep_their_hashes(void **state)
{
    (void)state;
    const key_style older = {.hashes_as_declared = true};
    assert_int_equal(hash_of_last("a, a nocase", "1e1", older), 0x0AA982C273B627F1);
    assert_int_equal(hash_of_last("x", "2024-01-01", older), hash_of_last("x date", "2024-01-01", older));
    assert_int_equal(hash_of_last("x", "10.0.0.1", older), hash_of_last("x text", "10.0.0.1", older));
    assert_int_equal(hash_of_last("x", "0x1F", older), hash_of_last("x text", "0x1F", older));
}

static bool hash_alike(const char *by, size_t levels, const char *a, const char *b)
{
    key_style style = {.hashed_levels = levels};
    return hash_of_last(by, a, style) == hash_of_last(by, b, style);
}

static void groups_hash_alike(void **state)
{
    (void)state;
    assert_true(hash_alike("x group year, x group month", 1, "2024-01-01", "2024-12-31"));
    assert_false(hash_alike("x group year, x group month", 1, "2024-01-01", "2023-01-01"));
    assert_false(hash_alike("x group year, x group month", 2, "2024-01-01", "2024-12-31"));
    assert_false(hash_alike("x group year", 0, "2024-01-01", "2024-12-31"));
    assert_true(hash_alike("x nocase group substring(0,2), x", 1, "ABc", "abd"));
    assert_true(hash_alike("x locale(en-u-ks-level1) group, x text", 1, "é", "E"));
    assert_true(hash_alike("x group range(<10:low), x", 1, "20", ""));
    assert_false(hash_alike("x, x group step(0,10,100)", 1, "1", "2"));
    assert_true(hash_alike("x group step(0,10,100), x group count(2), x group", 3, "1", "2"));
}

static bool keeps_together(const char *by, size_t levels, bool unique, const char *hashed_by)
{
    key_rig sorted, hashed;
    assert_int_equal(rig_open(&sorted, by, "7", (key_style){}), STATUS_OK);
    assert_int_equal(rig_open(&hashed, hashed_by, "7", (key_style){}), STATUS_OK);
    bool keeps = key_list_hash_keeps_together(sorted.list, levels, unique, hashed.list);
    rig_close(&sorted);
    rig_close(&hashed);
    return keeps;
}

static void hashed_keys_may_split_groups(void **state)
{
    (void)state;
    assert_true(keeps_together("a, b", 0, false, "c"));
    assert_true(keeps_together("a, b", 0, true, "b"));
    assert_false(keeps_together("a, b", 0, true, "c"));
    assert_true(keeps_together("a, b group, c", 1, false, "b, a"));
    assert_false(keeps_together("a, b group, c", 1, true, "c"));
    assert_true(keeps_together("a num group", 1, false, "a"));
    assert_false(keeps_together("a num group", 1, false, "a text"));
    assert_true(keeps_together("a text group", 1, false, "a nocase"));
    assert_false(keeps_together("a nocase group", 1, false, "a"));
    assert_false(keeps_together("a group step(0,10,100)", 1, false, "a"));
    assert_false(keeps_together("a group count(3)", 1, false, "a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_late_value_can_belie_a_guess),
        cmocka_unit_test(misfits_are_told_their_type),
        cmocka_unit_test(the_whole_input_checks_the_type),
        cmocka_unit_test(lists_from_files_are_bounded_and_must_match),
        cmocka_unit_test(hashes_ignore_what_was_inferred),
        cmocka_unit_test(older_checkpoints_keep_their_hashes),
        cmocka_unit_test(groups_hash_alike),
        cmocka_unit_test(hashed_keys_may_split_groups),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
