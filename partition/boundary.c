/* In CSV, where records end depends on whether a place is inside quotes. So the bytes before it are cut under
 * both assumptions, further and further back, until they agree, one would need a record past the limit, or
 * the start of the file settles it. */
#include "partition/boundary.h"

constexpr size_t FIRST_LOOK_BYTES = 64 * KIB;
constexpr size_t STEP_BYTES = 256 * KIB;
constexpr size_t LOOK_GROWTH = 16;

typedef struct look_back {
    const format *records;
    source *from;
    source_reader *reader;
    uint8_t *data;
    uint64_t first_record, record_limit_bytes, most_look_bytes;
} look_back;

/* Sets ends[0] and ends[1] to the last record end in the stretch, if its first line end is outside quotes or
 * inside. */
static status cut_both_ways(const look_back *self, uint64_t start, uint64_t end, uint64_t *ends, error *err)
{
    static const uint8_t QUOTE[1 + SLACK_BYTES] = "\"";
    cutter positions[2] = {};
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
            size_t skipped = format_skip_to_line(self->records, rest);
            is_aligned = skipped != 0;
            rest = (span){rest.data + skipped, is_aligned ? rest.bytes - skipped : 0};
            if (is_aligned) {
                ends[0] = source_position(self->from) - rest.bytes;
                format_cut_first(self->records, &positions[1], (span){QUOTE, 1});
            }
        }
        cut_probe probe = rest.bytes ? format_probe(self->records, rest) : (cut_probe){};
        for (size_t way = 0; rest.bytes && way < 2; way++) {
            size_t whole_bytes = format_cut(self->records, &positions[way], &probe, rest);
            if (whole_bytes)
                ends[way] = source_position(self->from) - rest.bytes + whole_bytes;
        }
    }
    return STATUS_OK;
}

static status search_boundary(const look_back *self, uint64_t *offset, error *err)
{
    uint64_t longest_bytes = self->record_limit_bytes + FIRST_LOOK_BYTES;
    for (uint64_t look_bytes = size_min(FIRST_LOOK_BYTES, self->most_look_bytes);;) {
        uint64_t start = *offset - size_min(look_bytes, *offset - self->first_record), ends[2];
        TRY(cut_both_ways(self, start, *offset, ends, err));
        bool is_possible[] = {*offset - ends[0] <= longest_bytes, *offset - ends[1] <= longest_bytes};
        if (start == self->first_record || (ends[0] == ends[1] && ends[0] > start) || !is_possible[0] ||
            !is_possible[1] || look_bytes >= self->most_look_bytes) {
            *offset = ends[start > self->first_record && !is_possible[0] && is_possible[1]];
            return STATUS_OK;
        }
        look_bytes = look_bytes > longest_bytes ? look_bytes * LOOK_GROWTH
                                                : size_min(look_bytes * LOOK_GROWTH, longest_bytes + 1);
    }
}

static status search_input(const boundary_search *search, source *from, uint64_t *offset, error *err)
{
    uint64_t first_record = source_position(from);
    if (*offset > first_record && search->reading->fixed_bytes) {
        *offset -= (*offset - first_record) % search->reading->fixed_bytes;
    } else if (*offset > first_record) {
        SCOPED_HEAP uint8_t *data = malloc(STEP_BYTES + SLACK_BYTES);
        SCOPED(source_reader) *reader = nullptr;
        TRY(data ? source_reader_create(&reader, err) : error_no_memory(err));
        look_back look = {search->records,
                          from,
                          reader,
                          data,
                          first_record,
                          search->reading->record_limit_bytes,
                          search->most_look_bytes ? search->most_look_bytes : UINT64_MAX};
        TRY(search_boundary(&look, offset, err));
    }
    if (*offset <= first_record)
        *offset = 0;
    return STATUS_OK;
}

status boundary_find(const boundary_search *search, size_t input, uint64_t *offset, bool *is_whole,
                     error *err)
{
    const format_input *opened = nullptr;
    *is_whole = false;
    if (search->reading->kind->is_columnar)
        return STATUS_OK;
    /* Inputs are first opened in order. */
    for (size_t i = search->first_input; i < input; i++) {
        TRY(feed_open(search->inputs, i, &opened, err));
        feed_put_aside(search->inputs, i);
    }
    feed_put_aside(search->inputs, input);
    TRY(feed_open(search->inputs, input, &opened, err));
    *is_whole = source_size(opened->source) == SOURCE_SIZE_UNKNOWN || !source_can_reopen(opened->source);
    status result = *is_whole ? STATUS_OK : search_input(search, opened->source, offset, err);
    feed_put_aside(search->inputs, input);
    return result;
}
