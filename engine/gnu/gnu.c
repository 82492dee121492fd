#include "engine/gnu/gnu.h"

#include "base/order.h"
#include "engine/gnu/merge.h"
#include "engine/gnu/sort.h"

#include <inttypes.h>

bool gnu_takes_job(const settings *given)
{
    return settings_has(given, OPTION_GNU) &&
           (settings_has(given, OPTION_MERGE) || settings_has(given, OPTION_CHECK) ||
            settings_has(given, OPTION_GNU_DEBUG) || settings_has(given, OPTION_GNU_COMPRESSOR));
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
            return error_set(err, STATUS_USAGE,
                             "with --gnu, --%s cannot go with -m, -c, --debug or --compress-program",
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
    TRY(line_reader_advance(&reader, err));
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

status gnu_run(const settings *given, const stop_latch *stop, buffer *report, error *err)
{
    static const choice DEBUG_WORDS[] = {{"advice", true}, {"keys", false}, {}};
    int only_advises = false;
    TRY(settings_choice(given, OPTION_GNU_DEBUG, DEBUG_WORDS, &only_advises, err));
    TRY(refuse_sort_options(given, err));
    [[gnu::cleanup(plan_free)]] plan wanted = {};
    TRY(plan_make(given, &(plan_context){.host_sharers = 1, .stop = stop}, &wanted, err));
    [[gnu::cleanup(line_tools_close)]] line_tools tools = {};
    TRY(line_tools_open(&tools, &wanted, stop, report, err));
    if (only_advises) {
        gnu_keys_advise(wanted.keys, &tools.usage, report);
        return buffer_status(report, err);
    }
    return wanted.check == CHECK_WHOLE        ? check_order(&tools, report, err)
           : wanted.check == CHECK_EACH_INPUT ? gnu_merge(&tools, err)
                                              : gnu_sort(&tools, err);
}
