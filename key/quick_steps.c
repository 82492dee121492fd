#include "key/quick_steps.h"

size_t quick_date_and_rest(const key_step *step, key_sink sink, span rest, int year, int month, int day)
{
    const group_rule *rule = &step->coder->spec->rule;
    civil_time time = {.year = year, .month = month, .day = day};
    if (step->with_spelling || (rest.bytes && !quick_time(rest, &time)))
        return 0;
    size_t start = sink.bytes;
    if (step->puts_group)
        sink_rank(&sink, group_date_rank(rule, &time), rule->rank_bytes);
    else
        date_put(&sink, &time);
    if (step->flip)
        sink_complement(&sink, start);
    return sink.bytes;
}

size_t quick_units(const key_step *step, key_sink sink, span cell)
{
    uint8_t *to = sink.data + sink.bytes;
    size_t bytes = step->kind == STEP_SIZE       ? quick_size(to, cell, step->mark)
                   : step->kind == STEP_DURATION ? quick_duration(to, cell)
                                                 : quick_address(to, cell, step->with_spelling);
    if (!bytes)
        return 0;
    bool spells_out = step->with_spelling && step->kind == STEP_SIZE;
    to[bytes] = SPELLING_OTHER;
    sink.bytes += bytes + spells_out;
    if (step->flip)
        *(words2 *)to ^= step->flip;
    return !spells_out || quick_text(VECTOR_PORTABLE, &sink, cell, CASE_KEPT, step->flip) ? sink.bytes : 0;
}
