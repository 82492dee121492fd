/* Gives each rank an unbroken stretch of the inputs, so that rank order is input order.
 *
 * A share ends at the last record end before its nominal end. In CSV that depends on whether the place is
 * inside quotes, so the bytes before it are cut under both assumptions, further and further back, until they
 * agree, one would need a record past the limit, or the start of the file settles it. */
#include "engine/job/session.h"

#include "base/hash.h"

#include <stdlib.h>

constexpr size_t FIRST_LOOK_BYTES = 64 * KIB;
constexpr size_t STEP_BYTES = 256 * KIB;
enum { LOOK_GROWTH = 16 };

status session_refuse_for_ranks(const session *self, error *err)
{
    static const option_id REFUSED[] = {OPTION_CHECK, OPTION_WINDOW, OPTION_CHECKPOINT, OPTION_PREVIEW};
    const plan *wanted = &self->wanted;
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++)
        if (session_has(self, REFUSED[i]))
            return error_set(err, STATUS_USAGE, "--%s does not work over ranks; use numasort",
                             option_name(REFUSED[i]));
    if (wanted->deal == DEAL_ROUND_ROBIN)
        return error_set(err, STATUS_USAGE,
                         "--partition round-robin does not work over ranks; use range or hash");
    if (wanted->reading.kind == FORMAT_XML || wanted->reading.kind == FORMAT_SQLITE)
        return error_set(err, STATUS_USAGE, "%s input cannot be shared among ranks; use numasort",
                         wanted->reading.kind == FORMAT_XML ? "XML" : "SQLite");
    for (size_t i = 0; i < plan_input_count(wanted); i++) {
        const char *path = plan_paths(wanted)[i];
        uint64_t bytes = SOURCE_SIZE_UNKNOWN;
        if (strcmp(path, "-") != 0)
            TRY(source_probe(path, &bytes, err));
        if (bytes == SOURCE_SIZE_UNKNOWN)
            return error_set(err, STATUS_USAGE,
                             "ranks read files on a shared file system, not a pipe such as %s",
                             strcmp(path, "-") == 0 ? "standard input" : path);
    }
    return STATUS_OK;
}

typedef struct boundary_search {
    const format *records;
    source *from;
    source_reader *reader;
    uint8_t *data;
    uint64_t first_record, record_limit_bytes;
} boundary_search;

/* Sets ends[0] and ends[1] to the last record end in the stretch, if its first line end is outside quotes or
 * inside. */
static status cut_both_ways(const boundary_search *self, uint64_t start, uint64_t end, uint64_t *ends,
                            error *err)
{
    static const uint8_t QUOTE[1 + SLACK_BYTES] = "\"";
    cutter positions[2] = {{0}, {0}};
    bool is_aligned = start == self->first_record;
    ends[0] = ends[1] = start;
    source_narrow(self->from, start, end);
    for (span next = {self->data, 1}; next.bytes;) {
        next.data = self->data;
        TRY(source_claim(self->from, self->reader, self->data, STEP_BYTES, &next.bytes, err));
        if (next.bytes)
            TRY(source_fill(self->reader, err));
        span rest = next;
        if (!is_aligned && rest.bytes) {
            size_t skipped = format_cut_first(self->records, &(cutter){}, rest);
            is_aligned = skipped != 0;
            rest = (span){rest.data + skipped, is_aligned ? rest.bytes - skipped : 0};
            if (is_aligned) {
                ends[0] = source_position(self->from) - rest.bytes;
                format_cut_first(self->records, &positions[1], (span){QUOTE, 1});
            }
        }
        cut_survey survey = rest.bytes ? format_survey(self->records, rest) : (cut_survey){};
        for (size_t way = 0; rest.bytes && way < 2; way++) {
            size_t whole_bytes = format_cut(self->records, &positions[way], &survey, rest);
            if (whole_bytes)
                ends[way] = source_position(self->from) - rest.bytes + whole_bytes;
        }
    }
    return STATUS_OK;
}

static status search_boundary(const boundary_search *self, uint64_t *offset, error *err)
{
    uint64_t longest_bytes = self->record_limit_bytes + FIRST_LOOK_BYTES;
    for (uint64_t look_bytes = FIRST_LOOK_BYTES;;) {
        uint64_t start = *offset - size_min(look_bytes, *offset - self->first_record), ends[2];
        TRY(cut_both_ways(self, start, *offset, ends, err));
        bool is_possible[] = {*offset - ends[0] <= longest_bytes, *offset - ends[1] <= longest_bytes};
        if (start == self->first_record || (ends[0] == ends[1] && ends[0] > start) || !is_possible[0] ||
            !is_possible[1]) {
            *offset = ends[start > self->first_record && !is_possible[0] && is_possible[1]];
            return STATUS_OK;
        }
        look_bytes = look_bytes > longest_bytes ? look_bytes * LOOK_GROWTH
                                                : size_min(look_bytes * LOOK_GROWTH, longest_bytes + 1);
    }
}

/* Moves an offset in one input to a record's end, or for an input that cannot be divided, to its nearer end.
 */
static status align_offset(session *self, size_t index, uint64_t stored_bytes, uint64_t *offset, error *err)
{
    const format_input *input = nullptr;
    for (size_t i = self->first_input; i <= index; i++) {
        feed_put_aside(self->inputs, i);
        TRY(feed_open(self->inputs, i, &input, err));
        if (i < index)
            feed_put_aside(self->inputs, i);
    }
    boundary_search search = {self->records,
                              input->source,
                              nullptr,
                              nullptr,
                              source_position(input->source),
                              self->wanted.reading.record_limit_bytes};
    status result = STATUS_OK;
    /* -m checks each input's order, which takes one reader. */
    if (source_size(input->source) == SOURCE_SIZE_UNKNOWN || self->wanted.check != CHECK_NONE) {
        *offset = *offset < stored_bytes / 2 ? 0 : stored_bytes;
    } else if (*offset > search.first_record && self->wanted.reading.kind == FORMAT_FIXED) {
        *offset -= (*offset - search.first_record) % self->wanted.reading.fixed_bytes;
    } else if (*offset > search.first_record) {
        search.data = malloc(STEP_BYTES + SLACK_BYTES);
        result = search.data ? source_reader_create(&search.reader, err) : error_no_memory(err);
        if (result == STATUS_OK)
            result = search_boundary(&search, offset, err);
        source_reader_destroy(search.reader);
        free(search.data);
    }
    if (*offset <= search.first_record && *offset < stored_bytes)
        *offset = 0;
    feed_put_aside(self->inputs, index);
    return result;
}

/* Offsets here count through all inputs, as they are stored. */
static status find_start(session *self, const uint64_t *sizes, uint64_t *start, error *err)
{
    size_t rank = self->job->transport.rank, count = ranks_count(&self->peers), index = 0;
    uint64_t nominal = self->input_bytes / count * rank + self->input_bytes % count * rank / count;
    for (*start = 0; index < plan_input_count(&self->wanted) && *start + sizes[index] <= nominal; index++)
        *start += sizes[index];
    uint64_t offset = nominal - *start;
    if (offset && index >= self->first_input)
        TRY(align_offset(self, index, sizes[index], &offset, err));
    *start += index >= self->first_input ? offset : 0;
    return STATUS_OK;
}

static status agree_on_keys(session *self, error *err)
{
    buffer text = {};
    key_list_fingerprint(self->wanted.keys, &text);
    key_list_save_types(self->wanted.keys, &text);
    uint64_t own = text.failed ? 0 : hash_bytes(buffer_span(&text), 0) / 2;
    status result = text.failed ? error_no_memory(err) : ranks_trade(&self->peers, own, err);
    buffer_free(&text);
    if (result == STATUS_OK && self->peers.numbers[0] != own)
        return error_set(
            err, STATUS_USAGE,
            "the ranks would order keys differently; give them the same numasort, ICU and locale");
    return result;
}

static status divide_inputs(session *self, uint64_t *sizes, error *err)
{
    size_t rank = self->job->transport.rank, count = ranks_count(&self->peers);
    for (size_t i = 0; i < plan_input_count(&self->wanted); i++)
        TRY(source_probe(plan_paths(&self->wanted)[i], &sizes[i], err));
    TRY(ranks_trade(&self->peers, self->input_bytes, err));
    if (self->peers.numbers[0] != self->input_bytes)
        return error_set(err, STATUS_BAD_INPUT,
                         "the ranks see different inputs; put them on a shared file system");
    TRY(agree_on_keys(self, err));
    uint64_t start = 0;
    TRY(find_start(self, sizes, &start, err));
    TRY(ranks_trade(&self->peers, start, err));
    /* Starts can be out of order only around a record past the limit, which an earlier rank will refuse. */
    for (size_t i = 0; i < rank; i++)
        start = size_max(start, self->peers.numbers[i]);
    uint64_t end = rank + 1 < count ? size_max(start, self->peers.numbers[rank + 1]) : self->input_bytes;

    self->share_bytes = end - start;
    uint64_t input_start = 0;
    for (size_t i = 0; i < plan_input_count(&self->wanted); input_start += sizes[i++]) {
        uint64_t from = size_clamp(start, input_start, input_start + sizes[i]) - input_start;
        uint64_t to = size_clamp(end, input_start, input_start + sizes[i]) - input_start;
        feed_set_share(self->inputs, i,
                       from == to ? (input_share){0, 0}
                                  : (input_share){from, to == sizes[i] ? UINT64_MAX : to});
    }
    return STATUS_OK;
}

status session_take_share(session *self, error *err)
{
    uint64_t *sizes = calloc(plan_input_count(&self->wanted) + 1, sizeof *sizes);
    status result = sizes ? divide_inputs(self, sizes, err) : error_no_memory(err);
    free(sizes);
    return result;
}
