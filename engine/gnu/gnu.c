#include "engine/gnu/gnu.h"

#include "base/order.h"
#include "engine/gnu/merge.h"
#include "numasort.h"

#include <inttypes.h>

bool gnu_takes_job(const settings *given)
{
    return settings_has(given, OPTION_GNU) &&
           (settings_has(given, OPTION_MERGE) || settings_has(given, OPTION_CHECK) ||
            settings_has(given, OPTION_GNU_DEBUG));
}

/* Only a sort has counts, runs and groups for these to work on. */
static status refuse_sort_options(const settings *given, error *err)
{
    static const option_id OF_SORTS[] = {
        OPTION_STATS,  OPTION_CHECKPOINT, OPTION_EXPLAIN,     OPTION_PREVIEW,       OPTION_TOP,
        OPTION_BOTTOM, OPTION_COUNT,      OPTION_WINDOW,      OPTION_PARTITIONS,    OPTION_REJECT,
        OPTION_NAME,   OPTION_ENCODING,   OPTION_KEEP_HEADER, OPTION_KEEP_COMMENTS, OPTION_KEEP_FOOTER};
    for (size_t i = 0; i < COUNT_OF(OF_SORTS); i++)
        if (settings_has(given, OF_SORTS[i]))
            return error_set(err, STATUS_USAGE, "with --gnu, --%s cannot go with -m, -c or --debug",
                             option_name(OF_SORTS[i]));
    return STATUS_OK;
}

static status check_order(line_tools *tools, buffer *report, error *err)
{
    const line_input input = {.path = plan_paths(tools->wanted)[0]};
    [[gnu::cleanup(line_reader_close)]] line_reader reader = {};
    SCOPED_BUFFER last_key = {};
    int least_order = tools->wanted->unique != UNIQUE_NONE;
    uint64_t number = 1;
    TRY(line_reader_open(&reader, tools, &input, err));
    for (; reader.line; number++) {
        span key = row_key(reader.line);
        if (number > 1 && order_compare(VECTOR_PORTABLE, key, buffer_span(&last_key)) < least_order)
            break;
        TRY(line_key_keep(&last_key, key, err));
        TRY(line_reader_advance(&reader, err));
    }
    if (!reader.line)
        return STATUS_OK;
    buffer_printf(report, "%" PRIu64 ": disorder: ", number);
    for (size_t i = 0; i + 1 < reader.line->record_bytes; i++)
        buffer_append_byte(report, reader.line->record[i] ? reader.line->record[i] : '\n');
    TRY(buffer_status(report, err));
    return error_set(err, STATUS_DISORDER, "%s, line %" PRIu64 " is out of order", input.path, number);
}

static void destroy_job(numasort_job **job)
{
    numasort_destroy(*job);
}

/* The same job without --debug sorts, and its result is annotated. */
static status annotate_sorted(line_tools *tools, error *err)
{
    const settings *given = tools->wanted->given;
    [[gnu::cleanup(line_writer_close)]] line_writer writer = {};
    TRY(line_writer_open(&writer, tools, err));
    [[gnu::cleanup(destroy_job)]] numasort_job *sort = numasort_create();
    if (!sort)
        return error_no_memory(err);
    for (size_t i = 0; i < settings_count(given); i++) {
        const setting *next = settings_at(given, i);
        if (next->id != OPTION_GNU_DEBUG && next->id != OPTION_OUTPUT && next->id != OPTION_JOB)
            numasort_set(sort, option_name(next->id), next->value);
    }
    if (!settings_has(given, OPTION_INPUT) && !settings_has(given, OPTION_FILES0_FROM))
        numasort_set(sort, "input", "-");
    for (SCOPED_BUFFER line = {};; line.bytes = 0) {
        const void *record;
        size_t bytes;
        if (numasort_pull(sort, &record, &bytes) != NUMASORT_OK)
            return error_set(err, STATUS_BAD_INPUT, "%s", numasort_message(sort));
        if (!record)
            return line_writer_commit(&writer, err);
        buffer_append(&line, record, bytes);
        TRY(buffer_status(&line, err));
        TRY(line_writer_add(&writer, buffer_span(&line), err));
    }
}

status gnu_run(const settings *given, const stop_latch *stop, buffer *report, error *err)
{
    static const choice DEBUG_WORDS[] = {{"advice", true}, {"keys", false}, {}};
    int only_advises = false;
    TRY(settings_choice(given, OPTION_GNU_DEBUG, DEBUG_WORDS, &only_advises, err));
    TRY(refuse_sort_options(given, err));
    [[gnu::cleanup(plan_free)]] plan wanted = {};
    TRY(plan_make(given, &(plan_context){.host_sharers = 1, .stop = stop}, &wanted, err));
    [[gnu::cleanup(line_tools_close)]] line_tools tools = {};
    TRY(line_tools_open(&tools, &wanted, stop, err));
    if (only_advises) {
        gnu_keys_advise(wanted.keys, &tools.usage, report);
        return buffer_status(report, err);
    }
    return wanted.check == CHECK_WHOLE        ? check_order(&tools, report, err)
           : wanted.check == CHECK_EACH_INPUT ? gnu_merge(&tools, err)
                                              : annotate_sorted(&tools, err);
}
