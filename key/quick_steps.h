/* The fast path of each kind of step, to be inlined into the loops over rows and columns. */
#ifndef KEY_QUICK_STEPS_H
#define KEY_QUICK_STEPS_H

#include "key/binary.h"
#include "key/encoder.h"
#include "key/quick.h"

/* These two are out of line, and return the sink's new count, or 0. One takes a date with a time, and the
 * other sizes, durations and addresses. */
size_t quick_date_and_rest(const key_step *step, key_sink sink, span rest, int year, int month, int day);
size_t quick_units(const key_step *step, key_sink sink, span cell);

/* `bytes` of the cell were read as `time`. */
ALWAYS_INLINE bool put_date(const key_step *step, key_sink *sink, span cell, size_t bytes,
                            const civil_time *time)
{
    if (UNLIKELY(!bytes))
        return false;
    if (bytes < cell.bytes) {
        size_t end = quick_date_and_rest(step, *sink, (span){cell.data + bytes, cell.bytes - bytes},
                                         time->year, time->month, time->day);
        sink->bytes = end ? end : sink->bytes;
        return end != 0;
    }
    if (step->puts_group) {
        const group_rule *rule = &step->coder->spec->rule;
        uint64_t rank = rank_base(rule->rank_bytes) + group_date_rank(rule, time);
        store64_big(sink->data + sink->bytes, rank << (64 - 8 * rule->rank_bytes) ^ step->flip);
        sink->bytes += rule->rank_bytes;
        return true;
    }
    if (step->with_spelling && (bytes != ISO_DATE_BYTES || cell.data[4] != '-'))
        return false;
    uint64_t midnight = (uint64_t)(DATE_DAY_ZERO + calendar_days(time->year, time->month, time->day)) << 1;
    store64_big(sink->data + sink->bytes,
                (midnight << 32 | text_usual_spelling(ISO_DATE_BYTES) << 24) ^ step->flip);
    sink->bytes += 4 + (size_t)step->with_spelling;
    return true;
}

typedef struct read_date {
    const uint8_t *cell;
    day_order order;
    size_t bytes; /* If 0, the rest is not set. */
    civil_time time;
} read_date;

/* Several steps of one row may read the same date: each of its parts, and then its value. */
ALWAYS_INLINE bool try_date(const key_step *step, key_sink *sink, span cell, read_date *last)
{
    if (!last->bytes || last->cell != cell.data || last->order != step->order) {
        last->cell = cell.data;
        last->order = step->order;
        last->bytes = quick_date(cell, step->order, &last->time);
    }
    return last->bytes <= cell.bytes && put_date(step, sink, cell, last->bytes, &last->time);
}

ALWAYS_INLINE bool try_binary(const key_step *step, key_sink *sink, span cell)
{
    binary_type type = step->coder->spec->binary;
    if (UNLIKELY(cell.bytes != type.bytes || binary_is_nan(type, cell)))
        return false;
    store64_big(sink->data + sink->bytes, binary_ordered(type, cell) ^ step->flip);
    sink->bytes += type.bytes;
    return true;
}

ALWAYS_INLINE bool try_collated(const key_step *step, key_sink *sink, span cell)
{
    span known = memo_find(&step->coder->tools->collated, step->coder->collation_owner, cell);
    return known.bytes && quick_copy(sink, known, step->flip);
}

/* `kind` is the step's, and may be a constant. The cell is not empty, and the sink has not overflowed. */
ALWAYS_INLINE bool quick_step(vector_path path, step_kind kind, const key_step *step, key_sink *sink,
                              span cell, read_date *date)
{
    switch (kind) {
    case STEP_TEXT:
    case STEP_GNU_TEXT:
        return quick_text(path, sink, cell, CASE_KEPT, step->flip);
    case STEP_NOCASE:
        return quick_text(path, sink, cell, CASE_LOWER, step->flip);
    case STEP_GNU_FOLDED:
        return quick_text(path, sink, cell, CASE_UPPER, step->flip);
    case STEP_NATURAL:
        return quick_natural(sink, cell, CASE_KEPT, step->flip);
    case STEP_NATURAL_NOCASE:
        return quick_natural(sink, cell, CASE_LOWER, step->flip);
    case STEP_COLLATED:
        return try_collated(step, sink, cell);
    case STEP_BYTES:
        return quick_copy(sink, cell, step->flip);
    case STEP_BINARY:
        return try_binary(step, sink, cell);
    case STEP_GNU_NUMBER:
        return quick_gnu_number(path, sink, cell, step->flip);
    case STEP_NUMBER:
        return quick_number(path, sink, cell, step->mark, false, step->flip);
    case STEP_SPELLED_NUMBER:
        return quick_number(path, sink, cell, step->mark, true, step->flip);
    case STEP_DATE:
    case STEP_DATE_PART:
        return try_date(step, sink, cell, date);
    case STEP_SIZE:
    case STEP_DURATION:
    case STEP_ADDRESS: {
        size_t end = quick_units(step, *sink, cell);
        sink->bytes = end ? end : sink->bytes;
        return end != 0;
    }
    default:
        return false;
    }
}

#endif
