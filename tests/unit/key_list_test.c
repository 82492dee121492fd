/* Parsing keys, inferring their types and telling them back. */
#include "tests/unit/key_rig.h"

static void assert_described(const char *by, const char *values, const char *description)
{
    key_rig rig;
    if (rig_open(&rig, by, values, (key_style){}) != STATUS_OK)
        fail_msg("%s: %s", by, rig.err.message);
    key_list_describe(rig.list, key_list_count(rig.list) - 1, &rig.told);
    assert_string_equal(buffer_text(&rig.told), description);
    rig_close(&rig);
}

static void keys_are_described(void **state)
{
    (void)state;
    assert_described("ORDER BY a, b DESC;", "1|x|2", "b num (inferred) desc nulls last");
    assert_described("order", "1|x|NA", "order text (inferred) asc nulls last");
    assert_described("\"a \"\"b\" nulls first date", "23/1/2024",
                     "\"a \"\"b\" date(dmy) (inferred) asc nulls first");
    assert_described("2 as n group count(3) num(comma)", "",
                     "2 num(comma) asc nulls last group count(3) as n");
    assert_described("v", "1.2.10|1.10.2|0.9.1", "v text (inferred) asc nulls last");
}

static void faults_are_marked(void **state)
{
    (void)state;
    assert_refused("é, b dsc", "", STATUS_USAGE, "\n  é, b dsc\n       ^");
    assert_refused("a,", "", STATUS_USAGE, "a name is missing");
    assert_refused("\"a", "", STATUS_USAGE, "never closed");

    assert_refused("a num nocase", "", STATUS_USAGE, "applies to text");
    assert_refused("a u8", "", STATUS_USAGE, "fixed field");
    assert_refused("a locale(xx-YY)", "", STATUS_USAGE, "'xx-YY'");
    assert_refused("a date('%Y-%q')", "", STATUS_USAGE, "'%q'");
    assert_refused("a year", "", STATUS_USAGE, "needs the word group");
    assert_refused("a group step(0,0,5)", "", STATUS_USAGE, "more than 0");
    assert_refused("a group step(0,1,5; 6,1,9)", "", STATUS_USAGE, "must start where");
    assert_refused("a group substring(2,2)", "", STATUS_USAGE, "3 or more");
    assert_refused("a num group range(<x:low)", "", STATUS_USAGE, "bound 'x'");
    assert_refused("a group range(<x:low)", "1", STATUS_USAGE, "inferred");
    assert_refused("-ng", "", STATUS_USAGE, "'-gn' are incompatible");
    assert_refused("-dM", "", STATUS_USAGE, "'-dM' are incompatible");
}

static void gnu_keys_inherit_all_flags_or_none(void **state)
{
    (void)state;
    key_list *list;
    error err;
    assert_int_equal(key_list_create(&list, &err), STATUS_OK);
    assert_int_equal(key_list_parse_gnu(list, "2.3,4", "b", &err), STATUS_OK);
    assert_int_equal(key_list_parse_gnu(list, "2r", "bgn", &err), STATUS_OK);
    assert_int_equal(key_list_parse_gnu(list, "1.0", "", &err), STATUS_USAGE);
    assert_int_equal(key_list_parse_gnu(list, "1,2x", "", &err), STATUS_USAGE);
    const key_field *fields = key_list_fields(list);
    assert_true(fields[0].start.skips_blanks && fields[0].end.skips_blanks && !fields[1].start.skips_blanks);
    assert_true(fields[0].start.character == 3 && fields[0].end.field == 4 && fields[1].end.field == 0);
    key_list_destroy(list);
}

static void saved_types_stand_in_for_votes(void **state)
{
    (void)state;
    key_rig rig;
    key_list *list;
    assert_int_equal(rig_open(&rig, "a", "1,5", (key_style){}), STATUS_OK);
    key_list_save_types(rig.list, &rig.told);
    assert_int_equal(key_list_create(&list, &rig.err), STATUS_OK);
    assert_int_equal(key_list_parse(list, "a", &rig.err), STATUS_OK);
    assert_int_equal(key_list_load_types(list, "x", &rig.err), STATUS_BAD_INPUT);
    assert_int_equal(key_list_load_types(list, buffer_text(&rig.told), &rig.err), STATUS_OK);
    rig.told.bytes = 0;
    key_list_describe(list, 0, &rig.told);
    assert_string_equal(buffer_text(&rig.told), "a num(comma) (inferred) asc nulls last");
    key_list_destroy(list);
    rig_close(&rig);
}

static void hashes_never_change(void **state)
{
    (void)state;
    key_rig rig;
    uint64_t hashes[3];
    assert_int_equal(rig_open(&rig, "a num, a nocase", "1e1|1E1|11", (key_style){.unique = true}), STATUS_OK);
    for (size_t i = 0; i < COUNT_OF(hashes); i++)
        assert_int_equal(key_hash(rig.encoder, rig.cells[i], &hashes[i], &rig.err), STATUS_OK);
    assert_int_equal(hashes[0], 0x0AA982C273B627F1);
    assert_int_equal(hashes[0], hashes[1]);
    assert_int_not_equal(hashes[0], hashes[2]);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_described),
        cmocka_unit_test(faults_are_marked),
        cmocka_unit_test(gnu_keys_inherit_all_flags_or_none),
        cmocka_unit_test(saved_types_stand_in_for_votes),
        cmocka_unit_test(hashes_never_change),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
