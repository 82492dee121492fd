/* Each way of making a collation key, against the C library. The locale is compiled for the test. */
#include "key/gnu_collation.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static char folder[] = "/tmp/collation-test-XXXXXX";
static locale_t english;

/* glibc's newlocale never frees its copy of LOCPATH. */
// NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage)
[[gnu::visibility("default")]] int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return 1;
}
// NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage)

static int run_on_folder(const char *before, const char *after)
{
    char command[128];
    snprintf(command, sizeof command, "%s %s%s", before, folder, after);
    return system(command); // NOLINT(cert-env33-c, bugprone-command-processor): the text is our own.
}

static int make_locale(void **)
{
    if (!mkdtemp(folder) || setenv("LOCPATH", folder, 1) != 0)
        return -1;
    if (run_on_folder("localedef -i en_US -f UTF-8", "/en_US.UTF-8") == 0)
        english = newlocale(LC_ALL_MASK, "en_US.UTF-8", nullptr);
    return 0;
}

static int remove_locale(void **)
{
    if (english)
        freelocale(english);
    return run_on_folder("rm -r", "");
}

typedef struct made_key {
    uint8_t data[256 + SLACK_BYTES];
    size_t bytes;
} made_key;

static made_key key_of(const gnu_collation *collation, const char *text)
{
    made_key key = {};
    SCOPED_BUFFER scratch = {};
    key_sink sink = {key.data, 0, sizeof key.data - SLACK_BYTES};
    gnu_collation_put(collation, &sink, span_of_text(text), &scratch);
    assert_true(sink_fits(&sink, 0));
    key.bytes = sink.bytes;
    return key;
}

static void expect_ascending(const gnu_collation *collation)
{
    static const char *const TEXTS[] = {"", "-", "10", "9", "a", "A", "á", "ab", "e", "École", "z", "я"};
    for (size_t i = 1; i < COUNT_OF(TEXTS); i++) {
        made_key lower = key_of(collation, TEXTS[i - 1]), higher = key_of(collation, TEXTS[i]);
        assert_true(strcoll_l(TEXTS[i - 1], TEXTS[i], english) < 0);
        assert_true(memcmp(lower.data, higher.data, size_min(lower.bytes, higher.bytes)) < 0);
    }
}

static void the_tables_give_short_keys(void **)
{
    if (!english)
        skip();
    gnu_collation collation;
    gnu_collation_open(&collation, english);
    assert_true(collation.reads_tables);
    expect_ascending(&collation);
    const char *url = "https://www.example.org/catalog?page=12";
    assert_in_range(key_of(&collation, url).bytes, 1, 2 * strlen(url) + 9);
}

static void strxfrm_stands_in_for_the_tables(void **)
{
    if (!english)
        skip();
    gnu_collation collation;
    gnu_collation_open(&collation, english);
    gnu_collation_distrust_tables(&collation);
    expect_ascending(&collation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_tables_give_short_keys),
                                       cmocka_unit_test(strxfrm_stands_in_for_the_tables)};
    return cmocka_run_group_tests(tests, make_locale, remove_locale);
}
