/* The summaries that a job's outputs ask for. */
#include "engine/plan/plan.h"

bool plan_summary_has_fields(const settings *given)
{
    for (size_t i = 0; i < settings_count(given); i++)
        if (settings_at(given, i)->id == OPTION_AGGREGATE &&
            summary_text_has_fields(settings_at(given, i)->value))
            return true;
    return false;
}

status plan_read_summary(plan *self, error *err)
{
    const settings *given = self->given;
    if (!settings_have_anywhere(given, OPTION_AGGREGATE) || self->is_gnu)
        return STATUS_OK;
    TRY(summary_create(self->keys, &self->totals, err));
    for (size_t i = 0; i < settings_count(given); i++) {
        const setting *next = settings_at(given, i);
        if (next->id == OPTION_AGGREGATE)
            TRY(summary_parse(self->totals, next->section, next->value, format_names_columns(&self->reading),
                              err));
    }
    return STATUS_OK;
}

bool plan_has_record_output(const plan *self)
{
    for (size_t i = 0; i < plan_output_count(self); i++)
        if (!plan_output(self, i)->wanted.summarizes)
            return true;
    return false;
}

status plan_check_summary(const plan *self, error *err)
{
    static const option_id OF_RECORDS[] = {OPTION_COUNT, OPTION_RANK, OPTION_SHUFFLE};
    if (!self->totals)
        return STATUS_OK;
    bool has_records = plan_has_record_output(self);
    for (size_t i = 0; !has_records && i < COUNT_OF(OF_RECORDS); i++)
        if (settings_has(self->given, OF_RECORDS[i]))
            return error_set(err, STATUS_USAGE,
                             "--%s cannot go with --aggregate, which writes none of the records",
                             option_name(OF_RECORDS[i]));
    if (has_records && self->reading.needs_no_key && !self->style.shuffles)
        return error_set(
            err, STATUS_USAGE,
            "a job with both sorted records and --aggregate needs --by; level 0 summarizes all records");
    return STATUS_OK;
}

/* Keys that do not say `group` are levels only for summaries: other outputs have their levels already. */
static void group_by_all_keys(plan *self)
{
    key_list_group_all(self->keys);
    for (size_t i = 0; i < plan_output_count(self); i++) {
        planned_output *next = &BUFFER_ITEMS(&self->outputs, planned_output)[i];
        if (next->wanted.summarizes && !settings_find(self->given, OPTION_LEVEL, next->section))
            next->wanted.level = key_list_level_count(self->keys);
    }
}

status plan_settle_summary(plan *self, const format *records, error *err)
{
    if (!self->totals)
        return STATUS_OK;
    if (!key_list_level_count(self->keys))
        group_by_all_keys(self);
    SCOPED_BUFFER requests = {};
    SCOPED_BUFFER names = {};
    for (size_t i = 0; i < plan_output_count(self); i++) {
        planned_output *next = &BUFFER_ITEMS(&self->outputs, planned_output)[i];
        if (!next->wanted.summarizes)
            continue;
        if (!next->wanted.level && self->parts > 1 && self->deal != DEAL_ROUND_ROBIN)
            return error_set(err, STATUS_USAGE,
                             "--aggregate of all records makes one record, which cannot be partitioned; give "
                             "--by, or use --partition round-robin");
        next->view = BUFFER_COUNT(&requests, summary_request);
        buffer_append(&requests, &(summary_request){next->section, next->wanted.level},
                      sizeof(summary_request));
    }
    for (size_t i = 0; i < key_list_count(self->keys); i++) {
        span name = format_field_name(records, i);
        buffer_append(&names, &name, sizeof name);
    }
    if (requests.failed || names.failed)
        return error_no_memory(err);
    bool has_records = plan_has_record_output(self), is_checked = self->check != CHECK_NONE;
    summary_options options = {.requests = BUFFER_ITEMS(&requests, summary_request),
                               .request_count = BUFFER_COUNT(&requests, summary_request),
                               .field_names = BUFFER_ITEMS(&names, span),
                               .keeps_order = has_records || is_checked || self->unique != UNIQUE_NONE,
                               /* The check and the hash may find fault with a record that has been keyed. */
                               .keeps_records = has_records || is_checked || self->hashed_keys ||
                                                format_has_scopes(records),
                               .has_literals = self->reading.kind->has_literals,
                               .has_plain_names = format_has_scopes(records)};
    self->style.summary = self->totals;
    return summary_settle(self->totals, &options, err);
}
