/* Tables as people save them. */
#include "format_rig.h"

#define CSV(...) OPTIONS(.kind = format_kind_named("csv"), __VA_ARGS__)
#define BY_K CSV(KEYS(NAMED("k")))

static void reads_quotes_and_line_ends(void **state)
{
    (void)state;
    expect_cells(BY_K, "v,k\n\"a\nb\",\"x,\"\"y\"\"\"\n12\" pipe,z", "v,k\n[x,\"y\"][z]");
    expect_cells(BY_K, "\xEF\xBB\xBFv,\"k\"\r\n1,\"a\"\r\n\r\n2\r\n3,b,,", "\xEF\xBB\xBFv,\"k\"\r\n[a][][b]");
    expect_records(BY_K, "v,k\r\n1,a\r\n2,b", nullptr, "1,a\r\n2,b\r\n");
    expect_cells(BY_K, "k,v\rb,\"1\n2\"\ra,2\r", "k,v\r[b][a]");
    expect_cells(BY_K, "k\na\n\nx;y\n", "k\n[a][][x;y]");
    expect_cells(BY_K, "k,v", "k,v\n");
    expect_cells(BY_K, "\n\n", "[][]");
    expect_cells(OPTIONS(.kind = format_kind_named("tsv"), KEYS(NAMED("k"))),
                 "v\tk\n\"open\t\"a\"\n1\t\"a\" \"b\"\n", "v\tk\n[a][\"a\" \"b\"]");
}

static void finds_header_and_delimiter(void **state)
{
    (void)state;
    expect_cells(BY_K, "Sales;\n\n# it's \"so\n V ; K \n1,5;2\n", "Sales;\n\n# it's \"so\n V ; K \n[2]");
    expect_cells(BY_K, "sep=:\nv:k\n1:2\n", "sep=:\nv:k\n[2]");
    expect_cells(BY_K, "##a\n#k\tv\n1\t2\n", "##a\n#k\tv\n[1]");
    expect_cells(BY_K, "K|k\n1|2\n", "K|k\n[2]");
    expect_cells(CSV(KEYS(NAMED("état"))), "v,ÉTAT\n1,2\n", "v,ÉTAT\n[2]");
    expect_cells(CSV(KEYS(NAMED("k")), .header_line = 2), "a,b\nv,k\n1,2\n", "a,b\nv,k\n[2]");
    expect_cells(CSV(KEYS(NAMED("k")), .keep_header_lines = 2), "v,k\nm,s\n1,2\n", "v,k\nm,s\n[2]");
    expect_cells(CSV(KEYS(NUMBERED(2)), .header = HEADER_ABSENT, .keep_comments = {"#"}), "#x\na;1\n",
                 "#x\n[1]");
    expect_cells(CSV(.header = HEADER_AUTO), "a,b\n1,2\n", "a,b\n[1|2]");
}

static void refuses_what_is_unclear(void **state)
{
    (void)state;
    expect_fault(BY_K, "Title\na;b\n1;2\n", "line 2: no column is named 'k'; the columns are 'a', 'b'");
    expect_fault(BY_K, "a,b\n1,k\n", "--header-line 2");
    expect_fault(BY_K, "k,k\n", "2 columns share it");
    expect_fault(CSV(KEYS(NUMBERED(2))), "a,b\n", "--no-header");
    expect_fault(CSV(KEYS(NUMBERED(3)), .header = HEADER_PRESENT), "a,b\n", "no column 3");
    expect_fault(CSV(.header = HEADER_AUTO), "a,1 Mar 2024\n", "--no-header");
    expect_fault(CSV(.header = HEADER_AUTO), "a,b;c\n", "name it with -t");
    expect_fault(CSV(.zero_terminated = true), "a\n", "-z does not apply");
}

static void words_bad_records_and_goes_on(void **state)
{
    (void)state;
    expect_fault(BY_K, "k,v\n1,2,3\n4,5\n", "<2: column 3: '3' is an extra field");
    expect_fault(BY_K, "k,v\n1,\"2\"x\n", "<2: column 'v': '\"2\"x' has text after");
    expect_fault(BY_K, "k,v\n1,2\n3,\"4\n5,6\n", "<3: column 'v': '\"4\\n5,6\\n");
    expect_fault(BY_K, "k,v\n\xEF\xBB\xBFk,v\r\n1,2\n", "separate inputs>[1]");
    expect_fault(OPTIONS(.kind = format_kind_named("tsv"), KEYS(NAMED("k"))), "k\tv\tw\n1\t\"a\n",
                 "--format csv -t '\\t'");
    expect_fault(CSV(KEYS(NAMED("k")), .record_limit_bytes = 8), "k,v\n1,2\n123456,78\n",
                 "[1]<3: a record is longer");
}

static void joins_inputs(void **state)
{
    (void)state;
    expect_both(BY_K, "#a\nk,v\n1,2", "#b\r\n#a\r\nk,v\r\n3,4\r\n", "#a\n#b\r\nk,v\n[1][3]");
    expect_both(BY_K, "", "k;v\n3;4\n", "k;v\n[3]");
    expect_both(
        BY_K, "k,v\n", "v,k\n",
        "<in, line 1: inputs must have the same columns, but this has 'v', 'k' and the first has 'k', 'v'>");
    rig run = {};
    rig_run(&run, BY_K, "k\n", "#b\nk\n");
    assert_int_equal(rig_read(&run, 1, "#b\nk\n", false), STATUS_OK);
    SCOPED(format_writer) *writer = rig_writer(&run);
    format_writer_head(writer, &run.records);
    assert_string_equal(buffer_text(&run.records), "#b\nk\n");
    rig_free(&run);
}

static void adds_columns(void **state)
{
    (void)state;
    expect_records(BY_K, "k,v\r\n1,\"a,b\"\r\n2\r\n3,4,,\r\n5\",6\r\n", "x,\"",
                   "1,\"a,b\",\"x,\"\"\"\r\n2,,\"x,\"\"\"\r\n3,4,\"x,\"\"\",,\r\n5\",6,\"x,\"\"\"\r\n");
}

static status read_once(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    span *left = context;
    if (!left->bytes)
        return error_set(err, STATUS_SYSTEM, "this read would wait for ever");
    *got = size_min(capacity, left->bytes);
    memcpy(data, left->data, *got);
    *left = (span){left->data + *got, left->bytes - *got};
    return STATUS_OK;
}

static void waits_for_no_more_than_the_header(void **state)
{
    (void)state;
    rig run = {};
    span stream = span_of_text("k\n");
    format_options options = CSV(KEYS(NAMED("k")), .source.eager = true);
    source *given;
    format_input input;
    assert_int_equal(rig_create(&run, options), STATUS_OK);
    assert_int_equal(source_open_producer("in", (source_producer){&stream, read_once, nullptr},
                                          &options.source, &given, &run.err),
                     STATUS_OK);
    assert_int_equal(format_open(run.format, 0, "in", given, &input, &run.err), STATUS_OK);
    assert_int_equal(input.lines_above, 1);
    source_destroy(input.source);
    rig_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_quotes_and_line_ends),
        cmocka_unit_test(finds_header_and_delimiter),
        cmocka_unit_test(refuses_what_is_unclear),
        cmocka_unit_test(words_bad_records_and_goes_on),
        cmocka_unit_test(joins_inputs),
        cmocka_unit_test(adds_columns),
        cmocka_unit_test(waits_for_no_more_than_the_header),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
