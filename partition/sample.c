#include "partition/sample.h"

#include "base/scoped.h"

constexpr size_t FIRST_STEP_BYTES = 32 * KIB;

typedef struct sampler {
    const format *records;
    sample_visitor visitor;
    scanner *scanning;
    span *cells;
    size_t left_bytes;
    bool wants_more;
} sampler;

static status visit_block(sampler *self, span data, error *err)
{
    scanner_start(self->scanning, data);
    while (self->wants_more) {
        row found[2];
        size_t count = 0;
        status result = scanner_next(self->scanning, found, self->cells, 1, &count, err);
        if (result == STATUS_NO_MEMORY)
            return result;
        if (result != STATUS_OK && result != STATUS_BAD_RECORD)
            self->wants_more = false;
        if (result == STATUS_OK && !count)
            break;
        size_t scope_cell = format_cell_count(self->records) - 1;
        if (count && (!format_has_scopes(self->records) || self->cells[scope_cell].data[SCOPE_BYTES - 1]))
            self->wants_more = self->visitor.visit(self->visitor.context, found, self->cells);
    }
    return STATUS_OK;
}

static status visit_last_record(sampler *self, span rest, const format_input *input, error *err)
{
    SCOPED_BUFFER ended = {};
    buffer_append(&ended, rest.data, rest.bytes);
    buffer_append(&ended, input->line_end, input->line_end_bytes);
    TRY(buffer_status(&ended, err));
    return visit_block(self, buffer_span(&ended), err);
}

/* What is visited depends on the bytes alone, never on how a pipe happened to deliver them. */
static status visit_input(sampler *self, const format_input *input, size_t *peeked_bytes, error *err)
{
    cutter position = {};
    size_t seen = 0, visited = 0;
    while (self->wants_more && seen < self->left_bytes) {
        size_t step = self->visitor.is_eager ? 1 : size_max(FIRST_STEP_BYTES, seen / 2);
        size_t wanted = size_min(seen + step, self->left_bytes);
        span ahead;
        TRY(source_peek(input->source, wanted + !self->visitor.is_eager, &ahead, err));
        *peeked_bytes = ahead.bytes;
        span fresh = {ahead.data + seen, size_min(ahead.bytes, self->left_bytes) - seen};
        if (fresh.bytes) {
            cut_probe probe = format_probe(self->records, fresh);
            size_t whole_bytes = format_cut(self->records, &position, &probe, fresh);
            if (whole_bytes) {
                TRY(visit_block(self, (span){ahead.data + visited, seen + whole_bytes - visited}, err));
                visited = seen + whole_bytes;
            }
            seen += fresh.bytes;
        }
        if (ahead.bytes < wanted + !self->visitor.is_eager) {
            self->left_bytes -= seen;
            return visited < seen
                       ? visit_last_record(self, (span){ahead.data + visited, seen - visited}, input, err)
                       : STATUS_OK;
        }
    }
    self->wants_more = false;
    return STATUS_OK;
}

static status visit_inputs(sampler *self, feed *inputs, size_t first_input, size_t input_count,
                           size_t *held_bytes, error *err)
{
    for (size_t i = first_input; self->wants_more && i < input_count; i++) {
        const format_input *input = nullptr;
        size_t peeked_bytes = 0;
        TRY(feed_open(inputs, i, &input, err));
        TRY(visit_input(self, input, &peeked_bytes, err));
        if (!source_can_reopen(input->source))
            *held_bytes += peeked_bytes;
        else if (i > first_input || peeked_bytes > MIB)
            feed_put_aside(inputs, i);
    }
    return STATUS_OK;
}

status sample_inputs(feed *inputs, const format *records, size_t first_input, size_t input_count,
                     sample_visitor visitor, sample_result *result, error *err)
{
    *result = (sample_result){};
    SCOPED_HEAP span *cells = calloc(2 * format_cell_count(records) + 1, sizeof *cells);
    if (!cells)
        return error_no_memory(err);
    sampler self = {records, visitor, nullptr, cells, SAMPLE_LIMIT_BYTES, true};
    TRY(scanner_create(records, &self.scanning, err));
    status outcome = visit_inputs(&self, inputs, first_input, input_count, &result->held_bytes, err);
    scanner_destroy(self.scanning);
    result->input_goes_on = !self.wants_more;
    return outcome;
}
