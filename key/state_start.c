/* The state that one record gives. */
#include "key/encoder.h"
#include "key/quick.h"
#include "key/reading.h"
#include "key/refusal.h"
#include "key/summary_plan.h"

static void sink_little(key_sink *sink, uint64_t word)
{
    if (sink_fits(sink, sizeof word))
        store64(sink->data + sink->bytes, word);
    sink->bytes += sizeof word;
}

static status put_total(const key_step *step, key_sink *sink, span cell, error *err)
{
    const key_spec *spec = step->coder->spec;
    static const uint8_t NO_VALUES[TOTAL_BYTES];
    if (value_is_null(step->coder, cell)) {
        sink_span(sink, (span){NO_VALUES, sizeof NO_VALUES});
        return STATUS_OK;
    }
    if (spec->type == TYPE_NUMBER && sink_fits(sink, TOTAL_BYTES) &&
        quick_total(VECTOR_PORTABLE, sink->data + sink->bytes, cell, step->mark)) {
        sink->bytes += TOTAL_BYTES;
        return STATUS_OK;
    }
    figure read;
    TRY(reading_figure(spec, cell, &read, err));
    const decimal *value = &read.value;
    if (value->infinite)
        return refusal_of_misfit(spec, cell, "is infinite, so it has no exact sum", err);
    int64_t decimals = spec->type == TYPE_NUMBER ? value->written_decimals : number_decimals(value);
    int64_t most_digits = TOTAL_MOST_ZEROS + (int64_t)cell.bytes;
    if (decimals > most_digits || (value->digits.bytes && value->exponent > most_digits))
        return refusal_of_misfit(spec, cell, "has an exponent past 10,000, too far for an exact sum", err);
    total_put(sink, value, decimals > 0 ? (size_t)decimals : 0);
    return STATUS_OK;
}

/* A string lies behind its quote, or outside the record once it is unescaped. */
static bool is_literal(span record, span cell)
{
    size_t offset = (uintptr_t)cell.data - (uintptr_t)record.data;
    return offset < record.bytes && (!offset || cell.data[-1] != '"');
}

static status put_order(const state_part *part, const key_step *step, key_sink *sink,
                        const state_source *source, error *err)
{
    size_t start = sink->bytes;
    if (part->kind == PART_ANY_LABEL || part->kind == PART_SPELLING)
        return STATUS_OK;
    if (part->kind == PART_LEAST || part->kind == PART_GREATEST)
        TRY(encoder_put_step(step, sink, source->cells[part->key], err));
    if (part->kind == PART_GREATEST)
        sink_complement(sink, start);
    sink_span(sink, source->rest);
    sink_big(sink, source->serial, sizeof source->serial);
    if (part->kind == PART_LAST)
        sink_complement(sink, start);
    return STATUS_OK;
}

static status put_pick(const key_encoder *self, size_t index, key_sink *sink, const state_source *source,
                       error *err)
{
    const state_part *part = &parts_of(&self->style.summary->picks)[index];
    const key_step *step = &self->part_steps[self->shape.totals + index];
    const group_rule *rule = &step->coder->spec->rule;
    span text = source->cells[part->key];
    size_t head = sink->bytes;
    sink_little(sink, 0);
    if (part->kind == PART_QUANTILE || value_is_null(step->coder, text))
        return STATUS_OK;
    bool is_bare = self->style.summary->has_literals && is_literal(source->record, text);
    if (rule->kind == RULE_SUBSTRING) {
        text = text_characters(text, rule->from, rule->to);
        is_bare = false;
    }
    if (!text.bytes && text.data != KEY_EMPTY_TEXT)
        return STATUS_OK;
    TRY(put_order(part, step, sink, source, err));
    size_t order_bytes = sink->bytes - head - PICK_HEAD_BYTES;
    sink_span(sink, text);
    if (sink_fits(sink, 0))
        store64(sink->data + head, order_bytes << 1 | is_bare | !text.bytes | text.bytes << 32);
    return STATUS_OK;
}

status encoder_put_state(const key_encoder *self, key_sink *sink, const state_source *source, error *err)
{
    sink_little(sink, 1);
    for (size_t i = 0; i + 1 < self->shape.words; i++) {
        const state_part *part = &parts_of(&self->style.summary->tallies)[i];
        sink_little(sink, part->kind == PART_VALUES &&
                              !value_is_null(&self->coders[part->key], source->cells[part->key]));
    }
    for (const key_step *step = self->part_steps; step < self->part_steps + self->shape.totals; step++)
        TRY(put_total(step, sink, source->cells[step->cell], err));
    for (size_t i = 0; i < self->shape.picks; i++)
        TRY(put_pick(self, i, sink, source, err));
    return STATUS_OK;
}
