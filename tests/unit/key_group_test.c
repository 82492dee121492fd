/* Group rules: their order, their labels and their notes. */
#include "tests/unit/key_rig.h"

/* The labels of the last level. */
static void assert_labels(const char *by, const char *values, const char *labels)
{
    key_rig rig;
    if (rig_open(&rig, by, values, (key_style){.groups = true, .counts = true, .ties = true}) != STATUS_OK ||
        rig_encode(&rig) != STATUS_OK)
        fail_msg("%s: %s", by, rig.err.message);
    note_layout layout = key_note_layout(rig.list, &rig.style);
    for (size_t i = 0; i < rig.count; i++) {
        buffer_append_text(&rig.told, i ? "|" : "");
        key_label(rig.list, &layout, key_list_level_count(rig.list) - 1, &rig.rows[i], &rig.told);
        assert_int_equal(note_count(&rig.rows[i]), 1);
    }
    assert_string_equal(buffer_text(&rig.told), labels);
    rig_close(&rig);
}

static void values_have_labels(void **state)
{
    (void)state;
    assert_labels("x group as a, x num group as b", "1.50|NA", "1.50|");
    assert_labels("x group substring(1,3) as p", "zéa1|q|ab", "éa||b");
    assert_labels("x group all as p", "1|", "all|all");
    assert_labels("x, x desc group range(<10:low, <=99:mid, else:high) as b", "3|10|99|100|",
                  "low|mid|mid|high|");
    assert_labels("x none group range(=b:B, >m:'late, ish')", "a|b|z", "|B|late, ish");
    assert_labels("x group step(0, 1K, 2KiB) size", "900|1.5K|1 MB", "0..1024|1024..2048|>=2048");
    assert_labels("x duration group step(0, 0:30, 1m; 1m, 1h, 1d)", "45|2h|-1s", "30..60|3660..7260|<0");
    assert_labels("x ip group step(10.0.0.0, 256, 10.1.0.0)", "10.0.3.9|9.9.9.9|::1",
                  "10.0.3.0..10.0.4.0|<10.0.0.0|>=10.1.0.0");
    assert_labels("x group range(<1GiB:small, else:large)", "1 GB|1G", "small|large");
    assert_labels("x duration group range(<1:30:short, else:long)", "89s|1m30s", "short|long");
    assert_labels("x group range(<10.0.0.0:low, <'::':four, else:six)", "9.9.9.9|11.0.0.1|::1",
                  "low|four|six");
    assert_labels("x date('%a') group day-name", "Sun|mon", "Sunday|Monday");
    assert_labels("x date(1930) group year", "1 Mar 29|1 Mar 30", "2029|1930");
    assert_labels("x group range(<12:00:am, else:pm)", "9:30|12:00", "am|pm");
    assert_labels("x group step(0,10,25)", "-1|9.99|10|24.9|25|inf|", "<0|0..10|10..20|20..25|>=25|>=25|");
    assert_labels("x desc group step(-0.5,0.25,1; 1,1,1000)", "-0.51|-1e-30|0.3|999",
                  "<-0.5|-0.25..0|0.25..0.5|999..1000");
    assert_labels("@0:i8 group range(<0:minus, else:plus)", "\xFF|\x01", "minus|plus");
    assert_labels("@0:f32be group as v", "\x3E\xCC\xCC\xCD", "0.4");
}

static void date_parts_have_labels(void **state)
{
    (void)state;
    const char *days = "2024-01-07|2023-01-01|30 Dec 2024|";
    assert_labels("x group year", days, "2024|2023|2024|");
    assert_labels("x desc group year(10)", days, "2020-2029|2020-2029|2020-2029|");
    assert_labels("x group quarter", days, "1|1|4|");
    assert_labels("x group month-short(5)", days, "Jan-May|Jan-May|Nov-Dec|");
    assert_labels("x group day-name(2) nulls first", days, "Sunday|Sunday|Monday-Tuesday|");
    assert_labels("x group day-of-year", days, "7|1|365|");
    assert_labels("x group week-of-year", days, "1|1|53|");
    assert_labels("x group week-of-month", days, "1|1|6|");
    assert_labels("x group iso-year", days, "2024|2022|2025|");
    assert_labels("x group iso-week", days, "1|52|1|");
    assert_labels("x group hour(6)", "2024-03-01T23:00:00-08:00|1 Mar 2024 5:59", "18-23|0-5");
    assert_refused("x group year", "Mar 1 12:00:01", STATUS_BAD_RECORD, "does not tell its year");
}

static void groups_order_before_values(void **state)
{
    (void)state;
    assert_order("x group month", "2023-01-09|2024-01-03|2020-02-01|");
    assert_order("x group month, x desc", "2024-01-03|2023-01-09|2020-02-01|");
    assert_order("x group range(>5:big, >0:small)", "6|7|1|-1|");
    assert_order("x none group", "b=a=");
    assert_order("x desc group count(2)", "3|2|1");
}

static void pieces_tell_groups_and_ties(void **state)
{
    (void)state;
    key_rig rig;
    key_style style = {.groups = true, .ties = true};
    assert_int_equal(rig_open(&rig, "x group step(0,10,100), x none group", "11|12|21|11", style), STATUS_OK);
    assert_int_equal(rig_encode(&rig), STATUS_OK);
    note_layout layout = key_note_layout(rig.list, &style);
    const row *rows = rig.rows;
    assert_true(span_equal(note_level(&layout, &rows[0], 0), note_level(&layout, &rows[1], 0)));
    assert_false(span_equal(note_level(&layout, &rows[0], 0), note_level(&layout, &rows[2], 0)));
    assert_false(span_equal(note_level(&layout, &rows[0], 1), note_level(&layout, &rows[1], 1)));
    assert_true(span_equal(note_level(&layout, &rows[0], 1), note_level(&layout, &rows[3], 1)));
    assert_true(span_equal(note_ties(&layout, &rows[0]), note_ties(&layout, &rows[1])));
    assert_ptr_equal(note_of(&rows[0]) + load32(note_of(&rows[0])), rows[1].key);
    assert_int_equal(key_list_level(rig.list, 1).kind, LEVEL_NEIGHBOURS);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_labels),
        cmocka_unit_test(date_parts_have_labels),
        cmocka_unit_test(groups_order_before_values),
        cmocka_unit_test(pieces_tell_groups_and_ties),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
