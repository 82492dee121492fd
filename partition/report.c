#include "partition/report.h"

void block_report_free(block_report *self)
{
    run_list_clear(&self->runs);
    rejected_free(&self->bad);
    buffer_free(&self->findings);
    buffer_free(&self->order.first_key);
    buffer_free(&self->order.last_key);
    free(self->fault);
    *self = (block_report){};
}

status block_report_fault(block_report *self, const error *fault, uint64_t line, error *err)
{
    if (self->fault && self->fault_line <= line)
        return STATUS_OK;
    if (!self->fault)
        self->fault = malloc(sizeof *self->fault);
    if (!self->fault)
        return error_no_memory(err);
    *self->fault = *fault;
    self->fault_line = line;
    return STATUS_OK;
}

status block_report_disorder(block_report *self, bool is_strict, const shown *record, uint64_t line,
                             error *err)
{
    error fault;
    error_word(&fault, STATUS_DISORDER, "%s is out of order%s", record->text,
               is_strict ? ", or a duplicate" : "");
    return block_report_fault(self, &fault, line, err);
}
