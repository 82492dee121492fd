#include "engine/job/verdict.h"

#include "io/origin.h"

#include <inttypes.h>

constexpr size_t MOST_DESCRIBED_KEYS = 8;

static void describe_order(const plan *wanted, error *err)
{
    SCOPED_BUFFER text = {};
    for (size_t i = 0;
         !wanted->is_gnu && i < size_min(key_list_order_count(wanted->keys), MOST_DESCRIBED_KEYS); i++) {
        buffer_append_text(&text, i ? ", " : " by ");
        key_list_describe(wanted->keys, i, &text);
    }
    error_append(err, "%s", buffer_text(&text));
}

/* `err` holds the fault. */
static status place_fault(const plan *wanted, size_t input, uint64_t lines_before, error *err)
{
    format_kind kind = wanted->reading.kind;
    error_prepend(err, "%s, %s %" PRIu64 ": ", origin_name_of_path(plan_paths(wanted)[input]),
                  kind->place_word, lines_before + 1);
    if (err->code == STATUS_DISORDER)
        describe_order(wanted, err);
    if (err->code == STATUS_DISORDER && wanted->check == CHECK_EACH_INPUT) {
        error_append(err, "; -m needs sorted inputs, so leave it out to sort them");
        err->code = STATUS_BAD_INPUT;
    }
    if (err->code == STATUS_BAD_RECORD && !strstr(err->message, "--reject") && kind->can_reject)
        error_append(err, " (--reject FILE sets bad records aside)");
    return err->code;
}

/* Sets `earlier` to the lines of each input that the ranks before this one read. */
static status count_earlier_lines(ranks *peers, const uint64_t *own, size_t inputs, uint64_t *earlier,
                                  error *err)
{
    SCOPED_BUFFER before = {};
    SCOPED_BUFFER after = {};
    TRY(ranks_gather_others(peers, (span){(const uint8_t *)own, inputs * sizeof *own}, &before, &after, err));
    for (size_t i = 0; i < BUFFER_COUNT(&before, uint64_t); i++)
        earlier[i % inputs] += BUFFER_ITEMS(&before, uint64_t)[i];
    return STATUS_OK;
}

static status check_findings(const verdict_options *options, error *err)
{
    const plan *wanted = options->wanted;
    const tally *counts = &options->job->counts;
    size_t fields = wanted->reading.field_count, count = fields + key_list_finding_count(wanted->keys);
    uint64_t records = counts->records_in - counts->records_rejected;
    TRY(ranks_total(options->peers, &records, err));
    SCOPED_BUFFER sums = {};
    buffer_append(&sums, ledger_findings(options->entries), count * sizeof(uint64_t));
    TRY(buffer_status(&sums, err));
    uint64_t *findings = BUFFER_ITEMS(&sums, uint64_t);
    TRY(ranks_total_each(options->peers, findings, count, err));
    bool seen[2 * KEY_LIMIT] = {};
    for (size_t i = 0; i < fields; i++)
        seen[i] = findings[i];
    if (records && fields)
        TRY(format_check_seen(options->records, seen, err));
    return options->has_findings ? key_list_check_findings(wanted->keys, findings + fields, err) : STATUS_OK;
}

static status conclude_rejects(const verdict_options *options, const uint64_t *earlier_lines, error *err)
{
    uint64_t count = options->job->counts.records_rejected;
    TRY(ranks_total(options->peers, &count, err));
    TRY(rejects_check_count(options->refused, count, options->wanted->most_rejects, err));
    TRY(rejects_finish(options->refused, earlier_lines, err));
    if (!count || options->wanted->preview_rows)
        return STATUS_OK;
    buffer_printf(&options->job->notices, "%" PRIu64 " bad record%s rejected, to %s\n", count,
                  count == 1 ? "" : "s", settings_value(options->wanted->given, OPTION_REJECT));
    return rejects_notice(options->refused, &options->job->notices, err);
}

status verdict_reach(const verdict_options *options, error *err)
{
    size_t inputs = plan_input_count(options->wanted), faulty = 0;
    SCOPED_HEAP uint64_t *lines = calloc(2 * inputs, sizeof *lines);
    if (!lines)
        return error_no_memory(err);
    uint64_t *earlier = lines + inputs;
    ledger_add_lines(options->entries, lines);
    TRY(count_earlier_lines(options->peers, lines, inputs, earlier, err));
    /* Of the ranks that have a fault, the first has the job's. */
    const error *fault = ledger_fault(options->entries, &faulty);
    if (fault) {
        *err = *fault;
        return place_fault(options->wanted, faulty, earlier[faulty] + lines[faulty], err);
    }
    TRY(check_findings(options, err));
    return options->refused ? conclude_rejects(options, earlier, err) : STATUS_OK;
}
