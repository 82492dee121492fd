/* The fast paths give the general path's bytes and refusals, on seeded values, on every vector path. */
#include "key/address.h"
#include "key/encoder.h"
#include "tests/unit/key_rig.h"

#include <arpa/inet.h>
#include <time.h>

constexpr int ROUNDS = 3000;
constexpr uint64_t SEED = 20;

static unsigned draw(uint64_t *seed, size_t below)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (unsigned)((*seed >> 33) % below);
}

/* In a shape, 9 is any digit, 2 a digit up to 2, a any letter and ? any byte. Some shapes are cut short, and
 * the rest stays behind the cell. */
static span fill_shape(const char *shape, uint64_t *seed, uint8_t *text)
{
    size_t bytes = strlen(shape);
    for (size_t i = 0; i < bytes; i++) {
        unsigned byte = (uint8_t)shape[i];
        if (byte == '?' || draw(seed, 100) == 0)
            byte = draw(seed, 256);
        else if (byte == '9' || byte == '2')
            byte = '0' + (draw(seed, 3) ? draw(seed, byte - '0' + 1) : 0);
        else if (byte == 'a')
            byte = (draw(seed, 2) ? 'a' : 'A') + draw(seed, 26);
        text[i] = (uint8_t)byte;
    }
    return (span){text, draw(seed, 2) ? bytes : draw(seed, bytes + 1)};
}

static void assert_paths_agree(const char *by, const char *const *shapes, size_t shape_count)
{
    for (vector_path path = 0; path < VECTOR_PATH_COUNT && vector_is_supported(path); path++) {
        key_rig rig;
        uint64_t seed = SEED + path;
        assert_int_equal(rig_open(&rig, by, shapes[0], (key_style){.path = path, .cache_bytes = 8 * KIB}),
                         STATUS_OK);
        for (int round = 0; round < ROUNDS; round++) {
            span cell = fill_shape(shapes[draw(&seed, shape_count)], &seed, (uint8_t *)rig.text);
            key_batch batch = {rig.rows, &cell, 1, 1, 0, rig.room, rig.room + KIB, 0, 0};
            key_sink general = {rig.room + 2 * KIB, 0, KIB};
            status quick_result = key_encode(rig.encoder, &batch, &rig.err);
            status result = STATUS_OK;
            for (size_t i = 0; result == STATUS_OK && i < rig.encoder->step_count; i++)
                result = encoder_run_step(&rig.encoder->steps[i], &general, cell, &rig.err);
            if (result != quick_result ||
                (result == STATUS_OK &&
                 !span_equal((span){rig.room, rig.rows[0].key_bytes}, (span){general.data, general.bytes})))
                fail_msg("%s: the paths differ on %.*s", by, (int)cell.bytes, (const char *)cell.data);
        }
        rig_close(&rig);
    }
}

/* A batch is mostly of cells that the fast paths take, so that whole columns of slips are made. */
static void assert_batch_agrees(key_rig *rig, const char *const *shapes, size_t shape_count, uint64_t *seed)
{
    enum { MOST_ROWS = 150, CELL_BYTES = 24 };
    uint8_t text[MOST_ROWS * RIG_KEYS * CELL_BYTES + SLACK_BYTES] = {}, wanted[KIB + SLACK_BYTES];
    span cells[MOST_ROWS * RIG_KEYS];
    row rows[MOST_ROWS] = {};
    size_t count = 1 + draw(seed, MOST_ROWS);
    for (size_t i = 0; i < count * RIG_KEYS; i++) {
        const char *shape = shapes[draw(seed, shape_count)];
        uint8_t *cell = text + i * CELL_BYTES;
        cells[i] = fill_shape(shape, seed, cell);
        if (!draw(seed, 200))
            continue;
        cells[i].bytes = strlen(shape);
        for (size_t at = 0; at < cells[i].bytes; at++)
            cell[at] = shape[at] == '9' && ascii_is_digit(cell[at]) ? cell[at] : (uint8_t)shape[at];
    }
    key_batch batch = {rows, cells, RIG_KEYS, count, 0, rig->room, rig->room + RIG_ROOM_BYTES, 0, 0};
    status quick_result = key_encode(rig->encoder, &batch, &rig->err);
    assert_true(batch.done == count || quick_result != STATUS_OK);
    for (size_t i = 0; i < size_min(batch.done + 1, count); i++) {
        key_sink general = {wanted, 0, KIB};
        status result = STATUS_OK;
        for (const key_step *step = rig->encoder->steps;
             result == STATUS_OK && step < rig->encoder->steps + rig->encoder->step_count; step++)
            result = encoder_run_step(step, &general, cells[i * RIG_KEYS + step->cell], &rig->err);
        assert_int_equal(result, i < batch.done ? STATUS_OK : quick_result);
        assert_true(i == batch.done ||
                    span_equal((span){rows[i].key, rows[i].key_bytes}, (span){wanted, general.bytes}));
    }
}

static void assert_batches_agree(const char *by, const char *const *shapes, size_t shape_count)
{
    for (vector_path path = 0; path < VECTOR_PATH_COUNT && vector_is_supported(path); path++) {
        key_rig rig;
        uint64_t seed = SEED + path;
        assert_int_equal(rig_open(&rig, by, shapes[0], (key_style){.path = path}), STATUS_OK);
        assert_true(rig.encoder->is_short);
        for (int round = 0; round < ROUNDS / 30; round++)
            assert_batch_agrees(&rig, shapes, shape_count, &seed);
        rig_close(&rig);
    }
}

static void batches_agree(void **state)
{
    (void)state;
    static const char *const NUMBERS[] = {"9.9",
                                          "0",
                                          "-0.0",
                                          "9",
                                          "-999",
                                          "9.",
                                          "0.00000009",
                                          "00000000099",
                                          "9999999.9",
                                          "99999999.99",
                                          "-9999999999999999",
                                          "9.99999999999999",
                                          "999999999999999."};
    static const char *const NUMBER_KEYS[] = {"a num", "-nr", "a text, b num desc",
                                              "a num, b text desc, c num",
                                              "a num desc, b num, c text, d num"};
    static const char *const DATES[] = {"2019-02-19", "1999-12-01T19:09:59Z", "19.01.2999"};
    for (size_t i = 0; i < COUNT_OF(NUMBER_KEYS); i++)
        assert_batches_agree(NUMBER_KEYS[i], NUMBERS, COUNT_OF(NUMBERS));
    assert_batches_agree("a date desc, b text, c date", DATES, COUNT_OF(DATES));
}

/* Six times and a note of six levels are together longer than the slack. */
static void a_key_that_lacks_room_stays_within_the_slack(void **state)
{
    (void)state;
    enum { KEYS = 6, UNTOUCHED = 0xA5 };
    key_rig rig;
    key_style style = {.groups = true, .ties = true, .counts = true};
    assert_int_equal(
        rig_open(&rig, "a date group, b date group, c date group, d date group, e date group, f date group",
                 "", style),
        STATUS_OK);
    assert_true(rig.encoder->is_short);
    uint8_t text[SLACK_BYTES] = "2020-01-02T03:04:05.6";
    span cells[KEYS];
    for (size_t i = 0; i < KEYS; i++)
        cells[i] = span_of_text((const char *)text);
    for (size_t room_bytes = 0; room_bytes < SLACK_BYTES; room_bytes++) {
        memset(rig.room, UNTOUCHED, KIB);
        key_batch batch = {rig.rows, cells, KEYS, 1, 0, rig.room, rig.room + room_bytes, 0, 0};
        assert_int_equal(key_encode(rig.encoder, &batch, &rig.err), STATUS_OK);
        assert_int_equal(batch.done, 0);
        for (size_t at = room_bytes + SLACK_BYTES; at < KIB; at++)
            assert_int_equal(rig.room[at], UNTOUCHED);
    }
    rig_close(&rig);
}

static void numbers_agree(void **state)
{
    (void)state;
    static const char *const SHAPES[] = {"9,9",
                                         "999999999999999999",
                                         "-99999999999999999",
                                         "9.999999999999999",
                                         "-999.999",
                                         "999,999",
                                         "-9.9",
                                         ".99",
                                         "99.9.9",
                                         "  -99",
                                         "99999999999999.9"};
    static const char *const KEYS[] = {"x num desc", "x num(comma)", "x group", "x group desc", "-n", "-nr"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        assert_paths_agree(KEYS[i], SHAPES, COUNT_OF(SHAPES));
        assert_paths_agree(KEYS[i], SHAPES + 1, COUNT_OF(SHAPES) - 1);
    }
}

static void dates_agree(void **state)
{
    (void)state;
    static const char *const SHAPES[] = {"2029-02-22",
                                         "9999-09-29T29:29:99Z",
                                         "2999-22-29 22:29:29.999+09:00",
                                         "29.09.2999",
                                         "9.9.9999 22:29:29",
                                         "09/29/2999",
                                         "9/29/2999",
                                         "29-9-2999"};
    static const char *const KEYS[] = {"x date", "x date(dmy) desc", "x date(mdy)", "x group",
                                       "x desc group iso-week"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        assert_paths_agree(KEYS[i], SHAPES, COUNT_OF(SHAPES));
}

static void units_agree(void **state)
{
    (void)state;
    static const char *const SIZES[] = {"9.9K",          "999 MB", "9,9 GiB",  "999999999.999999999 TiB",
                                        "99999999999kB", "9.99 a", "99.999aB", "9.9 bytes",
                                        "999999999Ei",   "9.B"};
    static const char *const DURATIONS[] = {
        "99:29:29.999", "9:99",   "999999999:22:22.999999999", "9d99h99m9.9s", "999.9ms",
        "9a9a",         "9.9h9m", "999999999d9.999999999s"};
    static const char *const ADDRESSES[] = {"19.2.29.9",  "229.229.229.229", "9.9.9.9.9",
                                            "2.2222.2.2", "9.9.9.9/29",      "1..9.9"};
    static const char *const SIZE_KEYS[] = {"x", "x size desc", "x size(comma)", "x group", "x group desc"};
    static const char *const ADDRESS_KEYS[] = {"x ip", "x desc", "x group", "x group desc"};
    for (size_t i = 0; i < COUNT_OF(SIZE_KEYS); i++)
        assert_paths_agree(SIZE_KEYS[i], SIZES, COUNT_OF(SIZES));
    for (size_t i = 0; i < COUNT_OF(ADDRESS_KEYS); i++)
        assert_paths_agree(ADDRESS_KEYS[i], ADDRESSES, COUNT_OF(ADDRESSES));
    assert_paths_agree("x duration", DURATIONS, COUNT_OF(DURATIONS));
    assert_paths_agree("x duration desc", DURATIONS, COUNT_OF(DURATIONS));
}

/* The values that are read at all must be those that inet_pton reads, with the same bytes. */
static void addresses_agree_with_the_c_library(void **state)
{
    (void)state;
    static const char *const PIECES[] = {
        ":", ":", "::", "0:", "ffff:", "1:", "2aB:", "c:", "12345", "7", "1.2.3.4", "g"};
    uint64_t seed = SEED;
    int read_count = 0;
    for (int round = 0; round < 30 * ROUNDS; round++) {
        SCOPED_BUFFER text = {};
        buffer_append_text(&text, draw(&seed, 4) ? "a:" : "::");
        for (unsigned count = draw(&seed, 9); count > 0; count--)
            buffer_append_text(&text, PIECES[draw(&seed, COUNT_OF(PIECES))]);
        uint8_t known[IPV6_BYTES];
        ip_address read;
        bool is_read = address_read(buffer_span(&text), &read);
        if (is_read != (inet_pton(AF_INET6, buffer_text(&text), known) == 1) ||
            (is_read && memcmp(known, read.octets, sizeof known) != 0))
            fail_msg("%s", buffer_text(&text));
        read_count += is_read;
    }
    assert_true(read_count > ROUNDS);
}

static void texts_agree(void **state)
{
    (void)state;
    static const char *const SHAPES[] = {
        "aa", "???", "a99 2222a?999aaaaaaa9aaaaa2999999999", "9a9a9a9a9a9a9a9a9a9a9a9a9a9a9a99",
        "aaaaaaaaaaaaaaa?aaaaaaaaaaaaaaaaaaaa aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa99"};
    static const char *const KEYS[] = {
        "x text", "x desc", "x nocase", "x natural", "x natural nocase desc", "x locale(de) desc",
        "-f",     "-r"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        assert_paths_agree(KEYS[i], SHAPES, COUNT_OF(SHAPES));
}

static void calendar_agrees_with_the_c_library(void **state)
{
    (void)state;
    for (int days = calendar_days(-YEAR_LIMIT, 1, 1); days <= calendar_days(YEAR_LIMIT, 12, 31); days += 37) {
        time_t instant = (time_t)days * DAY_SECONDS;
        struct tm known;
        civil_time time;
        gmtime_r(&instant, &known);
        calendar_set_days(&time, days);
        assert_true(time.year == known.tm_year + 1900 && time.month == known.tm_mon + 1 &&
                    time.day == known.tm_mday);
        assert_int_equal(calendar_weekday(days), (known.tm_wday + 6) % 7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_agree),
        cmocka_unit_test(batches_agree),
        cmocka_unit_test(a_key_that_lacks_room_stays_within_the_slack),
        cmocka_unit_test(dates_agree),
        cmocka_unit_test(units_agree),
        cmocka_unit_test(addresses_agree_with_the_c_library),
        cmocka_unit_test(texts_agree),
        cmocka_unit_test(calendar_agrees_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
