/* Sizes, durations, addresses, and the rarer spellings of numbers and dates. */
#include "tests/unit/key_rig.h"

static void sizes_order_by_bytes(void **state)
{
    (void)state;
    assert_order("x", "-1K|0=0B=0 KiB|12 bytes=12B=12|1 kB=1KB=1000=1e3|1K=1k=1Ki=1 KiB=1024|900 MB|1 GB|"
                      "1 GiB=1G=1024M=1073741824|1.5G=1536 MiB|1TB|1 EB|1E=1152921504606846976|1 QB|1Q|NA=");
    assert_order("x desc", "2,5 GB|1.200,5 MB|900 MB|");
    assert_order("x size(point)", "1.234 KB|1,234 KB");
    assert_refused("x", "1,234 KB|5 KB", STATUS_BAD_INPUT, "'x size(point)' or --by 'x size(comma)'");
    assert_refused("x", "900M|800M|1.2B", STATUS_BAD_RECORD, "'1.2B' is not a size");
    assert_refused("x size", "$5K", STATUS_BAD_RECORD, "is not a size");
    assert_order("x", "10m|12B|2m|3B");
}

static void durations_order_by_length(void **state)
{
    (void)state;
    assert_order("x duration",
                 "-1h30m=-1:30:00=-PT90M|-1=-1 day, 23:59:59=-1 days +23:59:59|0=0s=0:00|1ns|1.5us=1.5µs|"
                 "20ms=.02s=0:00.02=0:00,02|9:45=585=9m45s=9 min 45 sec|1:02:03=62:03|2h30m=2.5h=PT2H30M|"
                 "1d=1 day=24:00:00=1-00:00=P1D|37:05:24=1-13:05:24=1 day 13:05:24|1w=P1W=7 days|inf|NA");
    static const char *const MISFITS[] = {"1:60",    "1:2",     "1m1h",       "P1M",
                                          "1 month", "1,500ms", "1:00:00:00", "PT",
                                          "5 EUR",   "1.5:00",  "1h 2:00",    "99999999999999999999w"};
    for (size_t i = 0; i < COUNT_OF(MISFITS); i++)
        assert_refused("x duration", MISFITS[i], STATUS_BAD_RECORD, "is not a duration");
}

static void addresses_order_four_before_six(void **state)
{
    (void)state;
    assert_order("x",
                 "0.0.0.0|9.9.9.9|10.0.0.0/8|10.0.0.0/16|10.0.0.0=10.0.0.0/32=010.000.000.000|10.0.0.0:0|"
                 "10.0.0.0:80|10.0.0.0:443|10.0.0.9|10.0.0.10|192.168.100.200|::|::1=[::1]|[::1]:80|"
                 "::ffff:1.2.3.4=::FFFF:102:304|2001:db8::1=2001:0DB8:0:0:0:0:0:1|fe80::1|fe80::1%eth0|-");
    assert_order("x", "192.168.100.200|192.168.101.100|~=");
    assert_order_in_style("x", "1.2.3.4=1.2.3.4|001.002.003.004|0::1|::1", (key_style){.unique = true});
    static const char *const MISFITS[] = {"1.2.3",         "1.2.3.256", "1.2.3.4/33",
                                          "1.2.3.4:65536", ":::",       "[1.2.3.4]"};
    for (size_t i = 0; i < COUNT_OF(MISFITS); i++)
        assert_refused("x ip", MISFITS[i], STATUS_BAD_RECORD, "is not an IP address");
}

static void numbers_take_codes_and_hexadecimal(void **state)
{
    (void)state;
    assert_order("x", "-0x10=-16|0x0=0|0xA=0Xa=10|0x1F|0x100|0x10000000000000000=18446744073709551616");
    assert_order("x", "EUR -7=(7,00 EUR)|5EUR=5,00 EUR=EUR 5=5|10,50 EUR");
    assert_order("x num", "5 USD|7 JPY");
    assert_order("x", "ABC 10|ABC 9");
    assert_refused("x", "5 USD|7 JPY", STATUS_BAD_INPUT, "'7 JPY' is in another currency");
}

static void dates_take_rarer_spellings(void **state)
{
    (void)state;
    assert_order("x", "-infinity|4713-01-01 BC|0044-03-15 BC=March 15, 0044 BC|0001-02-29 BC|0001-01-01 AD|"
                      "1893-01-01 00:00:00+00:53:28=1892-12-31 23:06:32|infinity=Infinity=+infinity");
    assert_order("x desc", "infinity=infinity=infinity|2024-01-01|-infinity");
    assert_order("x",
                 "[31/Mar/2024:23:00:00 +0100]|[01/Apr/2024:00:30:00 +0200]|[Mon Apr 01 00:00:00.5 2024]");
    assert_order("x", "Jan-99|12/2023|01/2024=1-2024=Jan '24=2024-01|2/2024");
    assert_order("x date('%a')", "Mon|Tue|Wed=Wednesday|Thu|Fri|Sat|Sun");
    assert_order("x date('%a %H:%M')", "Mon 23:00|Tue 01:00");
    assert_order("x date(%b-%y)", "Feb-23|Dec-23|Jan-24");
    assert_refused("x", "Jan-24|Dec-23", STATUS_BAD_INPUT, "'x date(%b-%y)' or --by 'x date(%b-%d)'");
    assert_refused("x", "[01/Apr/2024:00:30:00", STATUS_BAD_INPUT, "--by 4-5");
    assert_refused("x group year", "0044-03-15 BC", STATUS_BAD_RECORD, "before the first year");
    assert_refused("x group month", "infinity", STATUS_BAD_RECORD, "does not tell its month");
}

static void centuries_are_not_guessed(void **state)
{
    (void)state;
    assert_order("x", "15/03/50|15/03/65|15/03/68");
    assert_order("x date(dmy, 1930)", "1/1/30|15/03/65|20/04/72|25/01/01|1/1/29|1/1/2030");
    assert_order("x date(1900)", "25/01/01|15/03/65");
    assert_order("x date('%y%m', 1950)", "5001|9912|4912");
    assert_refused("x", "15/03/65|20/04/72", STATUS_BAD_INPUT, "'15/03/65' has a year");
    assert_refused("x date(dmy)", "1/1/2024|~|1/1/50", STATUS_BAD_INPUT, "date(dmy, 1930)");
    assert_refused("x", "15/03/65|~|15/03/2024", STATUS_BAD_INPUT, "follows years from 50 to 68");
    assert_refused("x date('%y')", "68|69", STATUS_BAD_INPUT, "either century");
    assert_refused("x group year", "15/03/65", STATUS_BAD_INPUT, "either century");
    assert_refused("x date(dmy, 1900)", "29/02/00", STATUS_BAD_RECORD, "does not exist");
    assert_refused("x date(dmy, 30)", "", STATUS_USAGE, "such as 1930");
}

static void collations_are_checked(void **state)
{
    (void)state;
    assert_order("x locale(de)", "Muf|Müller");
    assert_order("x locale(de_DE.UTF-8@euro)", "Muf|Müller");
    assert_order("x locale(de@collation=phonebook)", "Müller|Muf");
    assert_order("x locale(de-DE-u-co-phonebk-ca-gregory)", "Müller|Muf");
    assert_order("x locale(en@colStrength=primary;colNumeric=yes)", "e2=É2|e10");
    assert_refused("x locale(de-u-co-phonebok)", "", STATUS_USAGE, "phonebook");
    static const char *const MISTYPED[] = {
        "x locale(de@collation=phonebok)", "x locale(de@colation=phonebook)",
        "x locale(de@phonebook)",          "x locale(de-phonebk)",
        "x locale(de-u-oc-phonebk)",       "x locale(en-u-co-phonebk)",
        "x locale(en-u-ks-level9)"};
    for (size_t i = 0; i < COUNT_OF(MISTYPED); i++)
        assert_refused(MISTYPED[i], "", STATUS_USAGE, "locale");
}

static void folding_and_collation_need_utf8(void **state)
{
    (void)state;
    static const char *const KEYS[] = {"x locale(de)", "x nocase", "x natural nocase", "x nocase list(a)",
                                       "x locale(de) group substring(0,2)"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        assert_refused(KEYS[i], "M\xFCller", STATUS_BAD_RECORD, "--encoding");
        assert_refused(KEYS[i], "\xED\xA0\x80", STATUS_BAD_RECORD, "--encoding");
    }
    assert_order("x natural", "M\xF6ller|M\xFCller");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_order_by_bytes),
        cmocka_unit_test(durations_order_by_length),
        cmocka_unit_test(addresses_order_four_before_six),
        cmocka_unit_test(numbers_take_codes_and_hexadecimal),
        cmocka_unit_test(dates_take_rarer_spellings),
        cmocka_unit_test(centuries_are_not_guessed),
        cmocka_unit_test(collations_are_checked),
        cmocka_unit_test(folding_and_collation_need_utf8),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
