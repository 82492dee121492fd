#include "engine/checkpoint/salvage.h"

#include "base/hash.h"
#include "format/convention.h"
#include "format/head.h"

/* The header lines of genomics files, which format 1 took for records. */
typedef struct header_lines {
    const convention *usual;
    buffer hashes; /* Sorted. One for each line of each input that starts in the batch. */
} header_lines;

static void header_lines_free(header_lines *self)
{
    buffer_free(&self->hashes);
}

static int compare_hashes(const void *left, const void *right)
{
    uint64_t a = load64(left), b = load64(right);
    return (a > b) - (a < b);
}

static uint64_t hash_line(span line)
{
    return hash_bytes(line_body(line, '\n'), 0);
}

static status add_header(const salvage_options *options, size_t index, header_lines *found, error *err)
{
    const format_options *reading = &options->wanted->reading;
    const format_input *input = nullptr;
    TRY(feed_open(options->means->inputs, index, &input, err));
    uint64_t lines = input->lines_above;
    feed_put_aside(options->means->inputs, index);

    SCOPED(source) *again = nullptr;
    TRY(source_open(plan_paths(options->wanted)[index], &reading->source, &again, err));
    head_reader head = {.options = reading, .source = again, .terminator = '\n'};
    for (size_t at = 0, end = 0; lines; lines--, at = end) {
        TRY(head_line(&head, at, &end, err));
        uint64_t hash = hash_line(head_span(&head, at, end));
        buffer_append(&found->hashes, &hash, sizeof hash);
    }
    return buffer_status(&found->hashes, err);
}

static status find_headers(const salvage_options *options, header_lines *found, error *err)
{
    found->usual = options->may_hold_headers ? options->wanted->reading.convention : nullptr;
    const input_mark *start = options->start, *end = options->end;
    for (size_t i = start->input + (start->offset != 0); found->usual && i < end->input + (end->offset != 0);
         i++)
        TRY(add_header(options, i, found, err));
    if (found->hashes.bytes)
        qsort(found->hashes.data, BUFFER_COUNT(&found->hashes, uint64_t), sizeof(uint64_t), compare_hashes);
    return STATUS_OK;
}

static status screen_record(const void *context, span record, bool *is_dropped, error *err)
{
    const header_lines *self = context;
    if (self->usual && convention_starts_footer(self->usual, record))
        return error_set(err, STATUS_BAD_INPUT, "what follows %s was sorted in among the records",
                         self->usual->footer_mark);
    *is_dropped = self->hashes.bytes &&
                  bsearch(&(uint64_t){hash_line(record)}, self->hashes.data,
                          BUFFER_COUNT(&self->hashes, uint64_t), sizeof(uint64_t), compare_hashes);
    return STATUS_OK;
}

bool salvage_suspects_format_1(const plan *wanted)
{
    const convention *usual = wanted->reading.convention;
    return usual && (usual->footer_mark || plan_input_count(wanted) > 1);
}

static bool reads_values_alike(const salvage_options *options)
{
    return span_equal(options->stored.types, options->present.types) &&
           options->stored.is_padded == options->present.is_padded;
}

static bool orders_alike(const salvage_options *options)
{
    return reads_values_alike(options) && span_equal(options->stored.order, options->present.order);
}

/* Whether the records that --unique, --top and --bottom dropped then would be dropped now. */
static bool prunes_alike(const salvage_options *options)
{
    const plan *wanted = options->wanted;
    if (options->style.counts && !options->stored.layout.has_note)
        return false;
    if (!wanted->prune.trims)
        return options->style.tail != TAIL_NONE || orders_alike(options);
    /* The ends of a group's pieces include its own ends, but those of one part of plain lines say nothing of
     * others. */
    bool deals_alike = options->stored.has_hash_rule == options->present.has_hash_rule ||
                       wanted->hashed_keys || key_list_count(wanted->keys);
    return deals_alike && orders_alike(options);
}

static bool lacks_records(const salvage_options *options, const run_list *stored)
{
    const input_mark *start = options->start, *end = options->end;
    uint64_t rows = 0;
    for (size_t i = 0; i < run_list_count(stored); i++)
        rows += run_list_runs(stored)[i]->size.rows;
    return rows != end->records - end->rejected_records - (start->records - start->rejected_records);
}

/* The reason that can be known before a record is read, or null. */
static const char *obstacle(const salvage_options *options, bool is_pruned, bool has_headers)
{
    const plan *wanted = options->wanted;
    if (!format_can_scan_again(format_kind_of(options->means->records)))
        return "a record cannot be read apart from its document";
    if (is_pruned && !prunes_alike(options))
        return "records were dropped that may now belong in the result";
    /* Format 1 kept the lines above a header that it found by itself. */
    bool may_reject_alike =
        reads_values_alike(options) && (!has_headers || wanted->reading.header == HEADER_AUTO);
    return options->end->rejected_records != options->start->rejected_records && !may_reject_alike
               ? "records were rejected that may now be good"
               : nullptr;
}

static void close_sinks(block_sink **chain)
{
    sink_destroy(*chain);
}

static status resort_runs(const salvage_options *options, const header_lines *headers, const run_list *stored,
                          resort_result *result, error *err)
{
    const plan *wanted = options->wanted;
    const checkpoint_means *means = options->means;
    [[gnu::cleanup(close_sinks)]] block_sink *sinks = nullptr;
    TRY(sink_push_runs(
        &sinks,
        &(run_sink_options){.writers = means->writers, .prune = &wanted->prune, .medium = MEDIUM_DISK}, err));
    hash_sink_options hashing = {wanted->parts, means->worker_count, wanted->keys, wanted->hashed_keys,
                                 options->style};
    if (wanted->deal == DEAL_HASH)
        TRY(sink_push_hash(&sinks, &hashing, err));
    block_place start = {.input = options->start->input, .start_offset = options->start->offset};
    resort_options resorting = {.workers = means->workers,
                                .worker_count = means->worker_count,
                                .sizes = means->sizes,
                                .stop = means->stop,
                                .records = means->records,
                                .keys = wanted->keys,
                                .style = options->style,
                                .key_is_line = wanted->key_is_line,
                                .sinks = sinks,
                                .first_serial = partition_first_serial(&start, plan_input_count(wanted)),
                                .may_join_ties = options->style.tail == TAIL_NONE &&
                                                 (!orders_alike(options) || options->may_hold_headers),
                                .screen = screen_record,
                                .context = headers};
    for (size_t i = 0; i < run_list_count(stored); i++) {
        TRY(resort_run(&resorting, run_list_runs(stored)[i], result, err));
        resorting.first_serial += run_list_runs(stored)[i]->size.rows;
    }
    return STATUS_OK;
}

status salvage_batch(const salvage_options *options, const run_list *stored, resort_result *result,
                     error *err)
{
    [[gnu::cleanup(header_lines_free)]] header_lines headers = {};
    TRY(find_headers(options, &headers, err));
    size_t header_count = BUFFER_COUNT(&headers.hashes, uint64_t);
    bool is_pruned = lacks_records(options, stored);
    const char *reason = obstacle(options, is_pruned, header_count);
    if (reason)
        return error_set(err, STATUS_BAD_INPUT, "%s", reason);
    TRY(resort_runs(options, &headers, stored, result, err));

    if (result->dropped_rows && result->dropped_rows != header_count)
        return error_set(err, STATUS_BAD_INPUT, "header lines cannot be told from records that repeat them");
    bool is_dealt_in_turn = options->wanted->deal == DEAL_ROUND_ROBIN;
    if (result->dropped_rows ? is_pruned || is_dealt_in_turn : header_count && is_pruned && is_dealt_in_turn)
        return error_set(err, STATUS_BAD_INPUT, "header lines may have taken the places of records");
    return STATUS_OK;
}
