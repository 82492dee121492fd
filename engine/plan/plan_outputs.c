/* A job's outputs: what each one keeps, and the columns that it adds. */
#include "engine/plan/plan.h"

#include "engine/plan/part_names.h"
#include "format/names.h"

#include <inttypes.h>

static status read_extraction(const plan *self, size_t section, extraction *wanted, error *err)
{
    const settings *given = self->given;
    const setting *top = settings_find(given, OPTION_TOP, section),
                  *bottom = settings_find(given, OPTION_BOTTOM, section);
    size_t levels = key_list_level_count(self->keys);
    uint64_t level = levels;
    if (top)
        TRY(amount_parse("top", top->value, &wanted->top, err));
    if (bottom)
        TRY(amount_parse("bottom", bottom->value, &wanted->bottom, err));
    TRY(settings_number(given, OPTION_LEVEL, section, 0, KEY_LIMIT, &level, err));
    if (level > levels)
        return error_set(err, STATUS_USAGE,
                         "there is no --level %" PRIu64
                         ": each key with `group` is a level, and --by has %zu",
                         level, levels);
    if (wanted->summarizes && (top || bottom || settings_find(given, OPTION_RANK, section)))
        return error_set(err, STATUS_USAGE,
                         "--%s cannot go with --aggregate; pipe one job's output into another",
                         top      ? "top"
                         : bottom ? "bottom"
                                  : "rank");
    if (!extraction_uses_level(wanted) && settings_find(given, OPTION_LEVEL, section))
        return error_set(err, STATUS_USAGE, "--level needs --top or --bottom, --rank or --aggregate");
    if (!extraction_is_set(wanted) && settings_find(given, OPTION_WITH_TIES, section))
        return error_set(err, STATUS_USAGE, "--with-ties needs --top or --bottom");
    wanted->level = level;
    wanted->with_ties = settings_find(given, OPTION_WITH_TIES, section) != nullptr;
    return STATUS_OK;
}

/* A preview shows the records themselves, and a program that pulls them gets csv. */
static status choose_conversion(plan *self, planned_output *added, error *err)
{
    format_options *reading = &self->reading;
    if (!reading->kind->is_columnar || self->preview_rows || self->check == CHECK_WHOLE)
        return STATUS_OK;
    if (self->context.takes_records) {
        added->converted_to = reading->stream ? reading->kind : format_kind_named("csv");
        return STATUS_OK;
    }
    const char *path = added->path ? added->path : "-";
    TRY(format_choose_conversion(reading, path, &added->converted_to, err));
    reading->writes_groups |= added->converted_to->is_columnar;
    reading->writes_arrow |= added->converted_to == format_kind_named("arrow");
    if (strcmp(path, "-") != 0 || !isatty(STDOUT_FILENO) || settings_has(self->given, OPTION_EXPLAIN))
        return STATUS_OK;
    return error_set(err, STATUS_USAGE,
                     "the output is %s, which a terminal cannot show; give -o FILE, or use --preview",
                     reading->kind->title);
}

static status read_output(plan *self, size_t section, error *err)
{
    const setting *path = settings_find(self->given, OPTION_OUTPUT, section);
    const setting *rank = settings_find(self->given, OPTION_RANK, section);
    planned_output added = {.path = path ? path->value : nullptr, .section = section};
    added.wanted.summarizes = settings_find(self->given, OPTION_AGGREGATE, section) != nullptr;
    if (!added.wanted.summarizes)
        added.rank_name = rank ? rank->value : settings_value(self->given, OPTION_RANK);
    added.wanted.ranks = added.rank_name != nullptr;
    TRY(read_extraction(self, section, &added.wanted, err));
    if (section && !path)
        return error_set(err, STATUS_USAGE, "a section needs an output");
    bool is_numbered = part_names_are_numbered(added.path);
    if (is_numbered && self->departition != DEPARTITION_NONE)
        return error_set(
            err, STATUS_USAGE,
            "{partition} in %s makes a file for each part, so it cannot go with --departition %s", added.path,
            settings_value(self->given, OPTION_DEPARTITION));
    if (!is_numbered && self->departition == DEPARTITION_NONE && !self->preview_rows)
        return error_set(err, STATUS_USAGE,
                         "with a file for each part (--departition none), every output's name must hold "
                         "{partition}, as in -o 'part-{partition}.csv'");
    if (is_numbered)
        TRY(part_names_check(added.path, err));
    TRY(choose_conversion(self, &added, err));
    buffer_append(&self->outputs, &added, sizeof added);
    return buffer_status(&self->outputs, err);
}

status plan_read_outputs(plan *self, error *err)
{
    const settings *given = self->given;
    self->outputs.bytes = 0;
    bool has_sections = settings_find(given, OPTION_NAME, 1) != nullptr;
    if (!has_sections || settings_has(given, OPTION_OUTPUT) || settings_has(given, OPTION_TOP) ||
        settings_has(given, OPTION_BOTTOM) || settings_has(given, OPTION_AGGREGATE))
        TRY(read_output(self, 0, err));
    for (size_t i = 0, section = 1; i < settings_count(given); i++) {
        const setting *heading = settings_at(given, i);
        if (heading->section != section)
            continue;
        status result = read_output(self, section++, err);
        if (result != STATUS_OK) {
            error_prepend(err, "%s, section %s: ", settings_value(given, OPTION_JOB), heading->value);
            return result;
        }
    }
    if (self->reading.row_group_rows && !self->reading.writes_groups && !self->reading.stream &&
        !self->preview_rows)
        return error_set(err, STATUS_USAGE, "--row-group needs an output of Parquet or Arrow");
    return plan_check_summary(self, err);
}

static void add_name(buffer *names, const char *name)
{
    if (name)
        buffer_append(names, &name, sizeof name);
}

/* Outputs may give their ranks one name. */
static bool is_new_rank(const plan *self, size_t index)
{
    const char *name = plan_output(self, index)->rank_name;
    for (size_t i = 0; name && i < index; i++)
        if (plan_output(self, i)->rank_name && strcmp(plan_output(self, i)->rank_name, name) == 0)
            return false;
    return true;
}

static void add_shared_names(const plan *self, buffer *names)
{
    for (size_t level = 0; level < key_list_level_count(self->keys); level++)
        add_name(names, key_list_level(self->keys, level).label);
    add_name(names, self->count_name);
}

static status name_summary(const plan *self, const format *records, planned_output *named, error *err)
{
    size_t count = summary_column_count(self->totals, named->view);
    for (size_t i = 0; i < count; i++)
        add_name(&named->added_names, summary_column_name(self->totals, named->view, i));
    TRY(buffer_status(&named->added_names, err));
    return format_check_summary(records, BUFFER_ITEMS(&named->added_names, const char *), count, err);
}

static void add_origin(buffer *origins, column_origin origin)
{
    buffer_append(origins, &origin, sizeof origin);
}

/* Labels come first, and counts and ranks last. */
static status list_origins(const plan *self, planned_output *named, error *err)
{
    buffer *origins = &named->added_origins;
    for (size_t level = 0; !named->wanted.summarizes && level < key_list_level_count(self->keys); level++)
        if (key_list_level(self->keys, level).label)
            add_origin(origins, key_list_label_origin(self->keys, level));
    for (size_t i = BUFFER_COUNT(origins, column_origin); i < BUFFER_COUNT(&named->added_names, char *); i++)
        add_origin(origins, named->wanted.summarizes ? summary_column_origin(self->totals, named->view, i)
                                                     : (column_origin){ORIGIN_COUNT, 0});
    return buffer_status(origins, err);
}

status plan_name_columns(plan *self, format *records, error *err)
{
    if (plan_has_record_output(self))
        add_shared_names(self, &self->added_names);
    for (size_t i = 0; i < plan_output_count(self); i++) {
        planned_output *next = &BUFFER_ITEMS(&self->outputs, planned_output)[i];
        if (next->wanted.summarizes) {
            TRY(name_summary(self, records, next, err));
            continue;
        }
        add_shared_names(self, &next->added_names);
        add_name(&next->added_names, next->rank_name);
        add_name(&self->added_names, is_new_rank(self, i) ? next->rank_name : nullptr);
        TRY(buffer_status(&next->added_names, err));
    }
    for (size_t i = 0; self->reading.kind->is_columnar && i < plan_output_count(self); i++)
        TRY(list_origins(self, &BUFFER_ITEMS(&self->outputs, planned_output)[i], err));
    TRY(buffer_status(&self->added_names, err));
    return self->added_names.bytes
               ? format_expect_added(records, BUFFER_ITEMS(&self->added_names, const char *),
                                     BUFFER_COUNT(&self->added_names, char *), err)
               : STATUS_OK;
}
