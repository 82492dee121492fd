/* What the option table says of checkpoints, whose manifests are stored. */
#include "engine/plan/options.h"
#include "numasort.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void append_line(void *text, size_t section, const char *name, const char *value)
{
    buffer_printf(text, "%zu%s=%s ", section, name, value);
}

static void append_name(void *text, size_t, const char *name, const char *)
{
    buffer_printf(text, "%s ", name);
}

static void the_stored_order_of_options_stays(void **)
{
    static const char STORED[] =
        "by reverse null format delimiter delimiter header no-header header-line keep-header keep-comments "
        "record-size record table query encoding reject merge check window top bottom level with-ties unique "
        "count departition partitions partition partition-by key stable zero-terminated sort "
        "ignore-leading-blanks dictionary-order ignore-case general-numeric-sort human-numeric-sort "
        "ignore-nonprinting month-sort numeric-sort version-sort keep-footer escape random-sort gnu shuffle "
        "rank aggregate ";
    error err;
    settings given = {};
    size_t shaping = 0, visited = 0;
    const numasort_option *option;
    for (size_t i = 0; (option = numasort_option_at(i)); i++) {
        assert_int_equal(settings_add_named(&given, option->name, option->value, &err), STATUS_OK);
        shaping += option_shapes_checkpoint(settings_at(&given, i)->id);
    }
    SCOPED_BUFFER names = {};
    settings_visit_checkpoint(&given, append_name, &names);
    settings_free(&given);
    assert_string_equal(buffer_text(&names), STORED);
    /* A gap in the table's numbers would leave the later options out. */
    for (size_t i = 0; i < names.bytes; i++)
        visited += names.data[i] == ' ';
    assert_int_equal(visited, shaping);
}

static void values_are_stored_but_for_the_reject_file(void **)
{
    const setting added[] = {{OPTION_TOP, nullptr, 2},
                             {OPTION_REJECT, nullptr, 0},
                             {OPTION_THREADS, nullptr, 0},
                             {OPTION_TOP, nullptr, 1},
                             {OPTION_BY, nullptr, 0}};
    error err;
    settings given = {};
    for (size_t i = 0; i < COUNT_OF(added); i++)
        assert_int_equal(settings_add(&given, added[i].id, "x", added[i].section, &err), STATUS_OK);
    SCOPED_BUFFER lines = {};
    settings_visit_checkpoint(&given, append_line, &lines);
    settings_free(&given);
    assert_string_equal(buffer_text(&lines), "0by=x 0reject= 2top=x 1top=x ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_order_of_options_stays),
        cmocka_unit_test(values_are_stored_but_for_the_reject_file),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
