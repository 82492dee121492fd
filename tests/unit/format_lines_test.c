/* Lines and fixed records. */
#include "format_rig.h"

#include "format/names.h"

static const char *chosen_for(const char *path, bool has_by)
{
    format_options options = {.paths = &path, .path_count = 1};
    assert_int_equal(format_choose((format_request){.has_by = has_by}, &options, &(error){}), STATUS_OK);
    return options.kind->name;
}

#define LINES(...) OPTIONS(.kind = format_kind_named("lines"), __VA_ARGS__)
#define GNU(...) {.kind = FIELD_GNU, .name = "-k", __VA_ARGS__}
#define BYTES(from, count) {.kind = FIELD_BYTES, .name = "@", .offset = (from), .length = (count)}
#define TWENTY "x x x x x x x x x x x x x x x x x x x x "

static void cuts_as_gnu_sort_does(void **state)
{
    (void)state;
    expect_cells(LINES(KEYS(GNU(.start = {1, 1, false}))), "\xEF\xBB\xBFz\r\n\nb", "[\xEF\xBB\xBFz\r][][b]");
    expect_cells(LINES(KEYS(GNU(.start = {2, 1, false}, .end = {2, 0, false}), GNU(.start = {2, 2, true}))),
                 " a  bc\td\na\n", "[  bc|c\td][|]");
    expect_cells(LINES(KEYS(GNU(.start = {2, 2, false}, .end = {3, 1, false}),
                            GNU(.start = {3, 1, false}, .end = {1, 0, false}),
                            GNU(.start = {1, 3, false}, .end = {1, 4, false})),
                       .delimiter = ':'),
                 "a:bc:de\n:\n", "[c:d||bc][||]");
    expect_cells(LINES(KEYS(GNU(.start = {41, 1, false}, .end = {41, 0, false}),
                            GNU(.start = {33, 1, false}, .end = {33, 0, false}))),
                 TWENTY TWENTY "y z\n" TWENTY "\n", "[ y| x][|]");
    expect_cells(LINES(KEYS(GNU(.start = {2, 1, false})), .zero_terminated = true), "a\nb", "[\nb]");
}

static void splits_for_by(void **state)
{
    (void)state;
    expect_cells(LINES(KEYS(NUMBERED(2), NAMED("line"))), "\xEF\xBB\xBF a  b\r\nc\r\n",
                 "\xEF\xBB\xBF[b| a  b][|c]");
    expect_both(LINES(KEYS(NUMBERED(1)), .keep_header_lines = 1, .keep_comments = {"#"}), "h\n#a\n1\n#2\n",
                "h\n#b\n3", "h\n#a\n#b\n[1][#2][3]");
    expect_fault(LINES(KEYS(NAMED("city"))), "a\n", "--format csv");
    expect_fault(LINES(.record_limit_bytes = 4), "abc\nabcd\n", "<2: a record is longer");
}

static void reads_fixed_records(void **state)
{
    (void)state;
    format_options options = OPTIONS(.kind = format_kind_named("fixed"), .fixed_bytes = 3, KEYS(BYTES(1, 2)));
    expect_cells(options, "abc\n\"f", "[bc][\"f]");
    expect_fault(options, "abcd", "only 1 of 3 bytes");
    expect_fault(OPTIONS(.kind = format_kind_named("fixed"), .fixed_bytes = 3, KEYS(BYTES(2, 2))), "abc",
                 "ends past");

    rig run = {};
    rig_run(&run, options, "abc", nullptr);
    cutter position = {};
    const size_t wanted[] = {0, 1, 2, 0};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        assert_int_equal(format_cut(run.format, &position, &(cut_probe){}, span_of_text("ab")), wanted[i]);
    rig_free(&run);
}

static void tells_formats_by_extension(void **state)
{
    (void)state;
    assert_string_equal(chosen_for("a.NDJSON.Gz", false), "jsonl");
    assert_string_equal(chosen_for("a.bed", true), "tsv");
    assert_string_equal(chosen_for("a.bed", false), "lines");
    assert_string_equal(chosen_for("a.csv/b", false), "lines");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cuts_as_gnu_sort_does),
                                       cmocka_unit_test(splits_for_by), cmocka_unit_test(reads_fixed_records),
                                       cmocka_unit_test(tells_formats_by_extension)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
