/* The order of every type, as tables of values. */
#include "tests/unit/key_rig.h"

static void text_orders_by_bytes(void **state)
{
    (void)state;
    assert_order("x text", "\x01|\x02|\x03| a|10|9|A|a|a\x01|a |ab|é|\xFD|\xFE|\xFF|\xFF\xFF|");
    assert_order("x text desc", "\xFF|b|ab|a\x01|a|\x01|");
    assert_order("x desc nulls first", "|b|NA");
    assert_order("x nocase", "A=a|b=B|STRASSE=Straße|Éa=éA");
    assert_order("x natural", "1|chr|chr2=chr02|chr2_b|chr10|chr99999999999999999999999|chrX");
    assert_order("x natural nocase", "a2=A2|A10|b");
    assert_order("x list(low, 'a, b', High, low)", "low|a, b|High|a|high|");
    assert_order("x nocase list(z, É) desc", "b|a|é|Z=z|");
}

static void locales_collate(void **state)
{
    (void)state;
    assert_order("x locale(de)", "adam=adam|Ofen|Öl=Öl|Zoe|\xEF\xBF\xBF|");
    assert_order("x locale(sv_SE.UTF-8) desc", "Öl|Zoe=Zoe|Ofen|adam|\x01|");
    assert_order("x locale(en-u-ks-level1) nulls first", "|\x01|e=É|f");
    assert_order("x locale(en) natural nocase", "a2=A2|a10|á10");
    assert_order_in_style("x locale(de)", "a=a|b", (key_style){.cache_bytes = 0});
}

static void numbers_order_exactly(void **state)
{
    (void)state;
    assert_order("x",
                 "-inf|-1e500|-12.5=(12.50)=($12.5)|-$3.00|-1e-500|0=-0=0.0=0e9|1e-500|2e-400|5E-8|.5=0.50|"
                 "+5= 5 =5%=5.|1,234.5=1'234.5=1 234.5=€1234.5|12,34,567|9007199254740992|9007199254740993|"
                 "1e30|1000000000000000000000000000001|1e61|1e62|inf|NA=nan=-=.=\\N=");
    assert_order(
        "x",
        "1e-100000000000000000000=.1e-99999999999999999999|1e-4000000000000000000|1e-99|1e99|"
        "1e999999999999999998|1e999999999999999999|10e3999999999999999999=1e4000000000000000000|"
        "1e99999999999999999997=.001e100000000000000000000|1e99999999999999999999=.1e100000000000000000000");
    assert_order("x desc", "10|2=2.0|-1|NULL");
    assert_order("x", "1,234|99,15|99,9|1.200,5=1 200,50 €=1\u202F200,5|1.234");
    assert_order("x num(point)", "999|1,234");
    assert_order("x", "1.234|2");
}

static void dates_order_by_instant(void **state)
{
    (void)state;
    assert_order(
        "x", "0000-01-01|1492-10-12|1969-12-31T23:59:59.5|1970-01-01|2024-02-29T23:00:00-01:00=2024-03-01="
             "2024/03/01=1.3.2024=1 Mar 2024=01-Mar-24=March 1, 2024=2024-061=2024-W09-5=20240301T000000Z="
             "Fri, 01 Mar 2024 01:00:00 +0100=Fri Mar  1 00:00:00 UTC 2024=2024-02-29T24:00|"
             "2024-03-01 00:00:00.000000001|2024-03-01T00:00:01Z|9999-12-31|N/A");
    assert_order("x", "1/1/69|23/12/2023|02/01/2024|01/02/2024|1/1/49");
    assert_order("x", "12/23/2023 9:00 AM|2/1/2024 12:30 AM|2/1/2024 1:05 PM|1.3.2024");
    assert_order("x", "Feb 29 23:00:00|Mar  1 12:00:01|Mar 10 01:00:00");
    assert_order("x", "12:05 am|9:30|1 PM=13:00:00");
    assert_order("x date('%d/%b/%Y:%H:%M:%S %z')", "01/Mar/2024:10:00:00 +0200|01/Mar/2024:09:00:00 +0000");
    assert_order("x date('%s')", "-1|0|86400");
}

static void binary_fields_order_by_value(void **state)
{
    (void)state;
    assert_order("@0:i16be", "\x80\x01|\xFF\xFF|\x01\x01|\x01\x02");
    assert_order("@0:u16le desc", "\x01\xFF|\x01\x02|\x02\x01");
    assert_order("@0:f32be",
                 "\xC1\x01\x01\x01|\xBF\x01\x01\x01|\x3F\x01\x01\x01|\xFF\xFF\x01\x01=\x7F\xFF\x01\x01");
    assert_order("@0:2", "\x01\xFF|NA|\xFF\x01");
}

static void gnu_keys_order_as_gnu_sort(void **state)
{
    (void)state;
    assert_order("-n", "-3.5|-.5|=x=-0=+5|1=1e9= 1,000|09|10");
    assert_order("-g", "x=|nan|-nan|-inf|-2|-0=0|0x10=16|1e2|1e4000|inf");
    assert_order("-h", "-1M|-2K|-5|0G=0|900|1k=1K|2K|1M");
    assert_order("-M", "=x=ja| jan=JANUARY|Feb|dec");
    assert_order("-V", "|.|..|.a|1|a|v1.9~rc|v1.9=v1.09|v1.9.tar|v1.10|v_");
    assert_order("-df", "=_|a b|A-b=ab");
    assert_order("-ir", "b|a=\ta|");
}

static void inferred_types_keep_spellings_apart(void **state)
{
    (void)state;
    assert_order_in_style("x", "-0|0|0.0|1.1|1.10|+7|007|7=7|7 |7.|7.0|7.0 |7.00|7e0|8||",
                          (key_style){.unique = true});
    assert_order_in_style("x num", "7=007", (key_style){.unique = true});
    assert_order("x group", "1 Mar 2024|2024-03-01=2024-03-01|2024-03-01T00:00:00|2024/03/01");
    assert_order("x group num", "1.1=1.10");
}

static void tails_break_ties(void **state)
{
    (void)state;
    assert_order_in_style("-n", "01|1|1x|2", (key_style){.tail = TAIL_LINE});
    assert_order_in_style("-n", "1x|1|01|2", (key_style){.tail = TAIL_LINE_REVERSED});
}

static void misfits_are_refused(void **state)
{
    (void)state;
    assert_refused("x", "1,234|999", STATUS_BAD_INPUT, "'x num(point)' or --by 'x num(comma)'");
    assert_refused("x", "02/01/2024", STATUS_BAD_INPUT, "'x date(dmy)' or --by 'x date(mdy)'");
    assert_refused("x", "1|2|1O", STATUS_BAD_RECORD, "'1O' is not a number; the type num was inferred");
    assert_refused("x", "1.5|2.5|1,5", STATUS_BAD_INPUT, "decimal point");
    assert_refused("x date", "2023-02-29", STATUS_BAD_RECORD, "does not exist");
    assert_refused("x date(dmy)", "12/23/2023", STATUS_BAD_RECORD, "day first");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_orders_by_bytes),
        cmocka_unit_test(locales_collate),
        cmocka_unit_test(numbers_order_exactly),
        cmocka_unit_test(dates_order_by_instant),
        cmocka_unit_test(binary_fields_order_by_value),
        cmocka_unit_test(gnu_keys_order_as_gnu_sort),
        cmocka_unit_test(inferred_types_keep_spellings_apart),
        cmocka_unit_test(tails_break_ties),
        cmocka_unit_test(misfits_are_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
