#include "key/slips.h"

#include "key/quick_lanes.h"
#include "key/quick_steps.h"

bool slips_suit(const key_step *step)
{
    return step->kind == STEP_NUMBER || step->kind == STEP_SPELLED_NUMBER || step->kind == STEP_GNU_NUMBER ||
           step->kind == STEP_DATE || step->kind == STEP_DATE_PART || step->kind == STEP_BINARY;
}

/* `kind` is a constant. */
ALWAYS_INLINE size_t make_singly(vector_path path, step_kind kind, const key_step *shared, const span *cells,
                                 size_t stride, size_t count, slips *made)
{
    const key_step step = *shared;
    size_t done = 0;
    for (; done < count; done++, cells += stride) {
        key_sink sink = {(uint8_t *)&made->values[done], 0, sizeof *made->values};
        if (UNLIKELY(!cells->bytes || !quick_step(path, kind, &step, &sink, *cells, &(read_date){})))
            break;
        made->bytes[done] = (uint8_t)sink.bytes;
    }
    return done;
}

ALWAYS_INLINE size_t make(vector_path path, const key_step *step, const span *cells, size_t stride,
                          size_t count, slips *made)
{
    if (step->kind == STEP_BINARY)
        return make_singly(path, STEP_BINARY, step, cells, stride, count, made);
    if (step->kind == STEP_DATE || step->kind == STEP_DATE_PART)
        return make_singly(path, STEP_DATE, step, cells, stride, count, made);
    if (step->kind == STEP_SPELLED_NUMBER)
        return make_singly(path, STEP_SPELLED_NUMBER, step, cells, stride, count, made);
    size_t done = quick_numbers(path, step, cells, stride, count, made);
    return done                        ? done
           : step->kind == STEP_NUMBER ? make_singly(path, STEP_NUMBER, step, cells, stride, count, made)
                                       : make_singly(path, STEP_GNU_NUMBER, step, cells, stride, count, made);
}
VECTOR_VARIANTS(size_t, return, make,
                (const key_step *step, const span *cells, size_t stride, size_t count, slips *made), step,
                cells, stride, count, made);

size_t slips_make(vector_path path, const key_step *step, const span *cells, size_t stride, size_t count,
                  slips *made)
{
    return make_variants[path](step, cells, stride, count, made);
}
