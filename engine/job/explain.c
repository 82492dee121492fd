#include "engine/job/explain.h"

#include "base/show.h"

#include <inttypes.h>

static void explain_inputs(const explain_options *self, buffer *text)
{
    const plan *wanted = self->wanted;
    const char *name = settings_value(wanted->given, OPTION_NAME), *first = plan_paths(wanted)[0];
    const char *description = settings_value(wanted->given, OPTION_DESCRIPTION);
    if (name || description)
        buffer_printf(text, "job:      %s%s%s\n", name ? name : "", name && description ? ": " : "",
                      description ? description : "");
    buffer_printf(text, "input:    %s", strcmp(first, "-") == 0 ? "standard input" : first);
    if (plan_input_count(wanted) > 1)
        buffer_printf(text, " and %zu more", plan_input_count(wanted) - 1);
    buffer_printf(text, ", %s\nformat:   ",
                  self->load->inputs->input_bytes == SOURCE_SIZE_UNKNOWN
                      ? "size unknown"
                      : show_size(self->load->inputs->input_bytes).text);
    if (format_is_settled(self->load->inputs->records))
        format_describe(self->load->inputs->records, text);
    else
        buffer_printf(text, "%s, empty", wanted->reading.kind->name);

    buffer_append_text(text, "\nkeys:\n");
    for (size_t i = 0; i < key_list_order_count(wanted->keys); i++) {
        buffer_printf(text, "  %zu. ", i + 1);
        key_list_describe(wanted->keys, i, text);
        buffer_append_byte(text, '\n');
    }
    key_tail tail = wanted->style.tail;
    buffer_printf(text, "  %s%s\n", key_list_order_count(wanted->keys) ? "then " : "",
                  wanted->style.shuffles       ? "random order"
                  : tail == TAIL_NONE          ? "input order"
                  : tail == TAIL_LINE_REVERSED ? "the whole record by its bytes, descending"
                                               : "the whole record by its bytes");
    for (size_t i = key_list_order_count(wanted->keys); i < key_list_count(wanted->keys); i++) {
        buffer_append_text(text, "operand:  ");
        key_list_describe(wanted->keys, i, text);
        buffer_append_byte(text, '\n');
    }
}

static void explain_outputs(const plan *wanted, buffer *text)
{
    static const char *const DEALINGS[] = {
        [DEAL_NONE] = "range", [DEAL_HASH] = "hash", [DEAL_ROUND_ROBIN] = "round robin"};
    if (wanted->check == CHECK_WHOLE)
        buffer_append_text(text, "output:   none; the order is checked\n");
    for (size_t i = 0; wanted->check != CHECK_WHOLE && i < plan_output_count(wanted); i++) {
        const planned_output *next = plan_output(wanted, i);
        buffer_printf(text, "output:   %s",
                      next->path                      ? next->path
                      : wanted->context.takes_records ? "the program"
                                                      : "standard output");
        if (next->converted_to)
            buffer_printf(text, ", as %s", next->converted_to->name);
        if (wanted->departition != DEPARTITION_MERGE)
            buffer_printf(text, ", %zu parts by %s", wanted->parts, DEALINGS[wanted->deal]);
        if (wanted->unique != UNIQUE_NONE)
            buffer_append_text(text, ", unique");
        if (extraction_is_set(&next->wanted))
            buffer_printf(text, ", extracted at level %zu%s", next->wanted.level,
                          wanted->prune.trims ? " and pruned by the workers" : "");
        if (next->wanted.summarizes)
            buffer_printf(text, ", summarized at level %zu%s", next->wanted.level,
                          wanted->prune.states.words ? " as the workers read"
                                                     : " once all records are sorted");
        if (next->rank_name)
            buffer_printf(text, ", ranked at level %zu", next->wanted.level);
        buffer_append_byte(text, '\n');
    }
}

static void explain_limits(const explain_options *self, buffer *text)
{
    const plan_limits *limits = &self->wanted->limits;
    const sizing *sizes = &self->means->sizes;
    if (ranks_are_several(self->peers))
        buffer_printf(text, "ranks:    %zu; what follows is the first one's\n", ranks_count(self->peers));
    buffer_printf(text, "threads:  %zu, from %s", sizes->workers, limits->threads_from);
    if (sizes->workers < limits->threads)
        buffer_printf(text, "; fewer than its %zu, which the memory limit cannot feed", limits->threads);
    buffer_printf(text, "%s\nvectors:  %s\n", sizes->is_small ? "; an input this small needs only one" : "",
                  vector_name(self->wanted->reading.path));
    buffer_printf(text, "memory:   %s, from %s\n", show_size(limits->memory_bytes).text, limits->memory_from);
    buffer_printf(text, "  %s for runs, %s for each worker, blocks of %s, records up to %s\n",
                  show_size(sizes->pool_bytes).text, show_size(sizes->worker_bytes).text,
                  show_size(sizes->partition.block_bytes).text,
                  show_size(self->wanted->reading.record_limit_bytes).text);

    buffer_append_text(text, "scratch:  ");
    scratch_describe(self->means->temp, text);
    uint64_t peak_bytes = store_expected_scratch_bytes(self->runs);
    buffer_printf(text, "\n  %s free; expected peak ", show_size(scratch_free_bytes(self->means->temp)).text);
    if (peak_bytes)
        buffer_printf(text, "%s\n", show_size(peak_bytes).text);
    else if (self->load->bytes == SOURCE_SIZE_UNKNOWN && limits->spill != SPILL_NEVER)
        buffer_append_text(text, "a little more than the input, if that does not fit in memory\n");
    else
        buffer_append_text(text, "0 B: nothing should spill\n");
    buffer_append_text(text, "placement:\n");
    team_describe(self->means->workers, text);
}

status explain_job(const explain_options *self, buffer *text, error *err)
{
    explain_inputs(self, text);
    explain_outputs(self->wanted, text);
    explain_limits(self, text);
    return buffer_status(text, err);
}
