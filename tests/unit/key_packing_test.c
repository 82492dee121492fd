/* Packed items against the encoder: the same order, the same keys, and the records back. */
#include "base/order.h"
#include "key/packing.h"
#include "tests/unit/key_rig.h"

static const char PLAIN[] = "0|0.0|0.00|7|-7|10|1|1.5|1.50|-1.5|-1.50|0.05|-0.05|0.5|99|100|-100|12.25|"
                            "9999999999999999|-9999999999999999|1000000000000000|0.00000000000001|"
                            "12345678901234.5|";
static const char ODD[] = "007|-0|-0.0|+5|1.|.5|1e3| 5|5 |12345678901234567|1.2.3|-|--1|x||";

static key_packing open_rig(key_rig *rig, const char *by, const char *values, key_style style)
{
    assert_int_equal(rig_open(rig, by, values, style), STATUS_OK);
    rig->count--;
    for (char *at = rig->text; (at = strchr(at, '|'));)
        *at = '\n';
    key_packing packing;
    assert_int_equal(key_packing_find(rig->list, &style, &packing, &rig->err), STATUS_OK);
    return packing;
}

static size_t pack_one(key_rig *rig, const key_packing *packing, size_t index, uint64_t *item)
{
    key_batch batch = {.rows = &rig->rows[index], .cells = rig->cells[index], .count = 1};
    return key_pack(packing, rig->encoder, &batch, item);
}

static void check_plain(const char *by, key_style style)
{
    [[gnu::cleanup(rig_close)]] key_rig rig;
    key_packing packing = open_rig(&rig, by, PLAIN, style);
    assert_true(packing.is_possible);
    uint64_t items[RIG_ROWS];
    bool is_packed[RIG_ROWS] = {};
    for (size_t i = 0; i < rig.count; i++) {
        span cell = rig.cells[i][0];
        bool has_twin = memchr(cell.data, '.', cell.bytes) && cell.data[cell.bytes - 1] == '0';
        is_packed[i] = pack_one(&rig, &packing, i, &items[i]);
        assert_int_equal(is_packed[i], style.tail != TAIL_NONE || !has_twin);
    }
    assert_int_equal(rig_encode(&rig), STATUS_OK);
    for (size_t i = 0; i < rig.count; i++) {
        if (!is_packed[i])
            continue;
        uint8_t room[64 + SLACK_BYTES];
        row back;
        key_unpack_records(&packing, style.path, &items[i], 1, (packed_spacing){.has_leads = true}, &back,
                           room);
        key_unpack_keys(&packing, style.path, &back, 1);
        assert_true(span_equal(row_record(&back), row_record(&rig.rows[i])));
        assert_true(span_equal(row_key(&back), row_key(&rig.rows[i])));
        for (size_t k = 0; k < i; k++)
            assert_true(!is_packed[k] ||
                        (items[k] < items[i]) == (rig_compare(&rig.rows[k], &rig.rows[i]) < 0));
    }
}

static void plain_numbers_come_back_and_order_as_their_keys(void **)
{
    static const key_tail TAILS[] = {TAIL_NONE, TAIL_LINE, TAIL_LINE_REVERSED};
    static const char *const KEYS[] = {"-n", "-nr", "1 num", "1 num desc"};
    for (vector_path path = VECTOR_PORTABLE; path < VECTOR_PATH_COUNT && vector_is_supported(path); path++)
        for (size_t tail = 0; tail < COUNT_OF(TAILS); tail++)
            for (size_t key = 0; key < COUNT_OF(KEYS); key++)
                check_plain(KEYS[key], (key_style){.path = path, .tail = TAILS[tail]});
}

static void other_spellings_are_not_packed(void **)
{
    [[gnu::cleanup(rig_close)]] key_rig rig;
    key_packing packing = open_rig(&rig, "-n", ODD, (key_style){.tail = TAIL_LINE});
    for (size_t i = 0; i < rig.count; i++)
        assert_int_equal(pack_one(&rig, &packing, i, &(uint64_t){}), 0);
}

static void nor_are_other_keys(void **)
{
    static const char *const KEYS[] = {"-g", "-", "1 text", "1 num, 1 text", "1 num group"};
    for (size_t key = 0; key < COUNT_OF(KEYS); key++) {
        [[gnu::cleanup(rig_close)]] key_rig rig;
        assert_false(open_rig(&rig, KEYS[key], "1|2|", (key_style){.groups = true}).is_possible);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_numbers_come_back_and_order_as_their_keys),
        cmocka_unit_test(other_spellings_are_not_packed),
        cmocka_unit_test(nor_are_other_keys),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
