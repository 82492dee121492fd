/* JSON Lines, XML and SQLite. */
#include "format_rig.h"

#include <unistd.h>

#define JSONL(...) OPTIONS(.kind = format_kind_named("jsonl"), __VA_ARGS__)
#define XML(...) OPTIONS(.kind = format_kind_named("xml"), __VA_ARGS__)
#define QUERY(sql) OPTIONS(.kind = format_kind_named("sqlite"), .sql_query = (sql))
#define K KEYS(NAMED("k"))

static const char *repeat(buffer *text, const char *piece, size_t count)
{
    while (count--)
        buffer_append_text(text, piece);
    return buffer_text(text);
}

static void json_finds_paths(void **state)
{
    (void)state;
    expect_cells(
        JSONL(KEYS(NAMED("u.id"), NAMED("t.1"), NAMED("u.id"))),
        "{\"id\":1, \"u\" : {\"x\":\"}\\\"\",\"id\":-1.5e+3},\"t\":[[0],true]}\r\n \r\n{\"u.id\":\"a\"}\n"
        "{\"u\":{\"id\":null}}\n7",
        "[-1.5e+3|true|-1.5e+3][a||a][||][||]");
    expect_cells(JSONL(K), "\xEF\xBB\xBF{\"\\u006b\":\"\\t\\u00e9\\ud83d\\ude00\xFF\"}",
                 "\xEF\xBB\xBF[\té😀\xFF]");
    expect_cells(JSONL(KEYS(NAMED("0"))), "[1]\n[2]\n", "[1][2]");
    expect_records(JSONL(K), "{\"k\":1} \r\n{ }\n", "a\"",
                   "{\"k\":1,\"g\":\"a\\\"\"} \r\n{\"g\":\"a\\\"\" }\n");

    buffer text = {}, wanted = {};
    for (size_t bytes = 1; bytes < 200000; bytes *= 3) {
        repeat(&text, "{\"k\":\"\\\\", 1);
        repeat(&text, "x", bytes);
        repeat(&text, "\"}\n", 1);
        repeat(&wanted, "[\\", 1);
        repeat(&wanted, "x", bytes);
        repeat(&wanted, "]", 1);
    }
    expect_cells(JSONL(K), buffer_text(&text), buffer_text(&wanted));
    buffer_free(&text);
    buffer_free(&wanted);
}

static void json_refuses_faults(void **state)
{
    (void)state;
    static const char *const BAD[] = {
        "01",     "1.",   "-",       "1e",         "+1", "tru", "\"a", "\"\\x\"", "\"\\u12g4\"",
        "\"\t\"", "[1,]", "{\"a\"}", "{\"a\":1,}", "1}", "",    "Nan", "\"\\"};
    buffer text = {};
    for (size_t i = 0; i < COUNT_OF(BAD); i++, text.bytes = 0) {
        buffer_printf(&text, "{\"k\":1}\n{\"v\":%s}\n{\"k\":2}", BAD[i]);
        expect_fault(JSONL(K), buffer_text(&text), "[1]<2: malformed JSON");
        expect_fault(JSONL(K), buffer_text(&text), ">[2]");
    }
    repeat(&text, "{\"v\":", 1001);
    expect_fault(JSONL(K), buffer_text(&text), "1,000 levels");
    buffer_free(&text);
    expect_fault(JSONL(K), "{\"k\":[1]}", "an object or an array");
    expect_fault(JSONL(K), "{\"K\":1}", "no record has the path 'k'");
    expect_fault(JSONL(K), "[\n{\"k\":1}\n]\n", "one JSON array");
    expect_fault(JSONL(K), "[{\"k\":1}]\n", "one JSON array");
}

/* One of a few shapes, with values of any kind, and now and then a byte changed. */
static void draw_json_line(uint64_t *seed, size_t shape, size_t odd_share, buffer *line)
{
    static const char *const SHAPES[] = {
        "{\"k\":@,\"a\":{\"b\":@},\"z\":@}\n",
        " { \"a_name_that_is_longer_than_one_vector\": [@, @], \"k\" : @ }\r\n",
        "{\"k\":@,\"\\u006b\":@,\"a\":{\"b\":@},\"a\":@}\n", "[@,@]\n", "@\n"};
    static const char *const VALUES[] = {"\"\"",     "\"x\"",    "-0.5",
                                         "12",       "null",     "true",
                                         "false",    "1e+3",     "\"a string, {longer} than one vector: ü\"",
                                         "NaN",      "\"\\\"\"", "\"\\u00e9\"",
                                         "{}",       "[1]",      "01",
                                         "1.",       "nul",      "\"\t\"",
                                         "-Infinity"};
    static const char STRAYS[] = "\"\\,:{}] 0ek\n";
    static const size_t PLAIN_VALUES = 9;
    line->bytes = 0;
    for (const char *at = SHAPES[shape % COUNT_OF(SHAPES)]; *at; at++) {
        if (*at == '@')
            buffer_append_text(
                line,
                VALUES[rig_random(seed, rig_random(seed, odd_share) ? PLAIN_VALUES : COUNT_OF(VALUES))]);
        else
            buffer_append_byte(line, (uint8_t)*at);
    }
    if (!rig_random(seed, odd_share))
        line->data[rig_random(seed, line->bytes - 1)] = (uint8_t)STRAYS[rig_random(seed, sizeof STRAYS - 1)];
    if (!rig_random(seed, 4 * odd_share))
        buffer_append_text(line, " \n");
}

/* A scanner's first line is always parsed, and later ones may be taken by its stencil. */
static void json_lines_scan_together_as_they_do_alone(void **)
{
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        format_options options = JSONL(KEYS(NAMED("k"), NAMED("a.b"), NAMED("k"), NAMED("1"), NAMED("none")));
        options.path =
            vector_is_supported(round % VECTOR_PATH_COUNT) ? round % VECTOR_PATH_COUNT : VECTOR_PORTABLE;
        rig alone = {}, together = {};
        assert_int_equal(rig_create(&alone, options), STATUS_OK);
        assert_int_equal(rig_create(&together, options), STATUS_OK);
        assert_int_equal(rig_read(&alone, 0, "{}\n", false), STATUS_OK);
        assert_int_equal(rig_read(&together, 0, "{}\n", false), STATUS_OK);
        SCOPED_BUFFER block = {};
        SCOPED_BUFFER line = {};
        for (size_t i = 0, odd_share = 4U << rig_random(&seed, 6); i < 600; i++) {
            draw_json_line(&seed, round + i / 250, odd_share, &line);
            buffer_append(&block, line.data, line.bytes);
        }
        uint64_t lines = 0;
        for (const uint8_t *at = block.data, *end; at < block.data + block.bytes; at = end) {
            end = (const uint8_t *)rawmemchr(at, '\n') + 1;
            lines += rig_scan(&alone, (span){at, (size_t)(end - at)}, lines, 1, true);
        }
        assert_int_equal(rig_scan(&together, buffer_span(&block), 0, 1 + rig_random(&seed, 256), true),
                         lines);
        assert_string_equal(buffer_text(&together.cells), buffer_text(&alone.cells));
        assert_true(span_equal(buffer_span(&together.records), buffer_span(&alone.records)));
        assert_memory_equal(together.seen, alone.seen, sizeof alone.seen);
        rig_free(&alone);
        rig_free(&together);
    }
}

static void xml_scopes_records(void **state)
{
    (void)state;
    const char *nested =
        "<r><o><h/> <i k='1'/><x/>t <!--<i>--> <i k='2'></i></o><o><i k='&#122;'/></o></r>\n";
    expect_cells(XML(K, .xml_record = "r/o/i"), nested, "1 2[1]3 2[2]4 5[z]6 ");
    expect_records(XML(K, .xml_record = "r/o/i"), nested, nullptr, nested);
    expect_cells(XML(KEYS(NAMED("a.v"), NAMED("a.@v"))),
                 "<r><i><a v='1'><v>\n x<![CDATA[<]]>\n</v><v>3</v></a></i></r>", "1 2[x<|1]3 ");
    expect_cells(XML(K), "<?xml version='1.0' encoding='windows-1252'?><r><i k='\x80'/></r>", "1 2[€]3 ");
    expect_cells(XML(K), "<r/>", "1 2 ");
    expect_records(XML(K), "<r><!--'>--><i k='/>'/></r>", "<\"",
                   "<r><!--'>--><i k='/>' g=\"&lt;&quot;\"/></r>");

    buffer text = {};
    repeat(&text, "<r><![CDATA[", 1);
    repeat(&text, "<a> ", 50000);
    repeat(&text, "]]>", 1);
    repeat(&text, "\n <!-- c --><i><k>é</k></i>t", 9000);
    repeat(&text, "</r>", 1);
    expect_records(XML(K, .record_limit_bytes = 4096), buffer_text(&text), nullptr, buffer_text(&text));
    buffer_free(&text);
}

/* A stored checkpoint resumes at an offset in frames: 32 bytes, the text, and each key behind its length. */
static void xml_frames_count_a_long_key(void **)
{
    constexpr size_t KEY_BYTES = 2 * MIB + 12345;
    SCOPED_BUFFER text = {};
    repeat(&text, "<r><i><k>", 1);
    repeat(&text, "x", KEY_BYTES);
    repeat(&text, "</k></i></r>", 1);
    error err;
    SCOPED(format) *records = nullptr;
    source *document;
    format_input input;
    span frames;
    format_options options = XML(K, .delimiter = DELIMITER_UNSET);
    assert_int_equal(format_create(&options, &records, &err), STATUS_OK);
    assert_int_equal(source_open_memory("in", buffer_span(&text), &document, &err), STATUS_OK);
    assert_int_equal(format_open(records, 0, "in", document, &input, &err), STATUS_OK);
    assert_int_equal(source_peek(input.source, 3 * KEY_BYTES, &frames, &err), STATUS_OK);
    assert_int_equal(frames.bytes, 3 * 32 + text.bytes + 4 + KEY_BYTES);
    source_destroy(input.source);
}

static void xml_refuses_faults(void **state)
{
    (void)state;
    expect_fault(XML(K), "<r>\n<i k='1'>\n</r>", "in, line 3: malformed XML");
    expect_fault(XML(K), "<r><i/></r>", "no record has the path 'k'");
    expect_fault(XML(K, .xml_record = "o/i"), "<r><o><i/></o></r>", "no element has the path 'o/i'");
    buffer text = {};
    expect_fault(XML(K), repeat(&text, "<a>", 1001), "1,000 levels");
    text.bytes = 0;
    repeat(&text, "<!DOCTYPE r [<!ENTITY e0 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'>", 1);
    for (int i = 0; i < 40; i++)
        buffer_printf(&text, "<!ENTITY e%d '&e%d;&e%d;'>", i + 1, i, i);
    expect_fault(XML(K), repeat(&text, "]><r>&e40;</r>", 1), "amplification");
    buffer_free(&text);
}

static void xml_refuses_keys_with_unread_entities(void **)
{
#define DTD(rules) "<!DOCTYPE r SYSTEM 'r.dtd' [" rules "]>"
    static const char *const REFUSED[] = {
        DTD("") "<r><i><k>a&e;</k></i></r>",
        DTD("") "<r><i><k><b>&e;</b></k></i></r>",
        DTD("") "<r><i v='\"' k='a&e;'/></r>",
        DTD("") "<r><i k='1'/><i>&e;</i></r>",
        DTD("") "<r><i k='1'/>&e;</r>",
        DTD("<!ENTITY a '&b;'><!ENTITY b '&e;'>") "<r><i k='&a;'/></r>",
        DTD("<!ENTITY a '<k>&e;</k>'>") "<r><i>&a;</i></r>",
        DTD("<!ATTLIST i k CDATA 'a&e;'>") "<r><i/></r>",
        "<!DOCTYPE r [<!ENTITY e SYSTEM 'absent'>]><r><i><k>a&e;</k></i></r>",
        "<!DOCTYPE r [<!ENTITY e SYSTEM 'absent'>]><r>&e;</r>",
        "<!DOCTYPE r [<!ENTITY % p SYSTEM 'absent'>%p;<!ENTITY e 'late'>]><r><i k='&e;'/></r>",
        "<?xml version='1.0' encoding='ISO-8859-1'?>" DTD("") "<r><i k='\xE9&e;'/></r>",
    };
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++)
        expect_fault(XML(K), REFUSED[i], "the entity 'e'");
    expect_fault(XML(KEYS(NAMED("a.k"))), DTD("<!ENTITY a '<a k=\"&e;\"/>'>") "<r><i>&a;</i></r>",
                 "the entity 'e'");

    expect_cells(
        XML(K),
        DTD("<!ENTITY a 'x&b;'><!ENTITY b 'y'>") "<r><i v='&e;' k='&a;&amp;&#65;'>&e;<v>&e;</v></i></r>",
        "1 2[xy&A]3 ");
    expect_records(XML(K),
                   "<?xml version='1.0' encoding='ISO-8859-1'?>" DTD("") "<r><i k='\xE9'/><i k='2'></i></r>",
                   "x",
                   "<?xml version='1.0' encoding='ISO-8859-1'?>" DTD(
                       "") "<r><i k='\xE9' g=\"x\"/><i k='2' g=\"x\"></i></r>");
}

static void sqlite_writes_values_without_loss(void **state)
{
    (void)state;
    char path[] = "format_test_XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    expect_records(
        QUERY("select -9223372036854775807 - 1, 0, 10000, 0.1 + 0.2, -0.05, 5.0, 1e300, 9e999, x'00ff', "
              "null, '', 'a\"b'; -- done"),
        path, nullptr,
        "-9223372036854775808,0,10000,0.30000000000000004,-0.05,5.0,1e+300,Inf,\\x00ff,,\"\",\"a\"\"b\"\n");
    expect_cells(OPTIONS(.kind = format_kind_named("sqlite"), .sql_query = "select 1 \"a,b\", 'x,y' k", K),
                 path, "\"a,b\",k\n[x,y]");
    expect_cells(QUERY("select null k union all select 1"), path, "k\n]]");
    expect_fault(QUERY("select \"amont\" from (select 1 amount)"), path, "no such column: amont");
    expect_fault(QUERY("create table t(a)"), path, "read-only");
    expect_fault(QUERY("attach ':memory:' as b"), path, "read-only");
    expect_fault(QUERY("select 1; select 2"), path, "one statement");
    expect_fault(OPTIONS(.kind = format_kind_named("sqlite"), .sql_table = "a\" b"), path,
                 "no such table: a\" b");
    assert_int_equal(unlink(path), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(json_finds_paths),
                                       cmocka_unit_test(json_refuses_faults),
                                       cmocka_unit_test(json_lines_scan_together_as_they_do_alone),
                                       cmocka_unit_test(xml_scopes_records),
                                       cmocka_unit_test(xml_frames_count_a_long_key),
                                       cmocka_unit_test(xml_refuses_faults),
                                       cmocka_unit_test(xml_refuses_keys_with_unread_entities),
                                       cmocka_unit_test(sqlite_writes_values_without_loss)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
