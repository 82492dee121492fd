/* Inputs, outputs and modes, and the options that cannot go together. */
#include "engine/plan/plan.h"

#include "base/show.h"

#include <inttypes.h>

/* Workers and the survey hold several copies of a label. */
enum { LABELS_IN_MEMORY = 512 };
enum { MOST_PARTS = 1 << 20, PREVIEW_ROWS = 10, MOST_PREVIEW_ROWS = 10000 };

typedef struct conflict {
    option_id one, other;
} conflict;

static const conflict CONFLICTS[] = {
    {OPTION_HEADER, OPTION_NO_HEADER},  {OPTION_INPUT, OPTION_FILES0_FROM}, {OPTION_EXPLAIN, OPTION_PREVIEW},
    {OPTION_CHECK, OPTION_OUTPUT},      {OPTION_CHECK, OPTION_TOP},         {OPTION_CHECK, OPTION_BOTTOM},
    {OPTION_CHECK, OPTION_COUNT},       {OPTION_CHECK, OPTION_PARTITIONS},  {OPTION_CHECK, OPTION_WINDOW},
    {OPTION_CHECK, OPTION_CHECKPOINT},  {OPTION_CHECK, OPTION_PREVIEW},     {OPTION_WINDOW, OPTION_MERGE},
    {OPTION_WINDOW, OPTION_PARTITIONS}, {OPTION_WINDOW, OPTION_CHECKPOINT},
};

static status refuse_conflicts(const plan *self, error *err)
{
    const settings *given = self->given;
    for (const conflict *pair = CONFLICTS; pair < CONFLICTS + COUNT_OF(CONFLICTS); pair++)
        if (settings_has(given, pair->one) && settings_has(given, pair->other))
            return error_set(err, STATUS_USAGE, "%s%s cannot go with --%s",
                             pair->one == OPTION_INPUT ? "an " : "--", option_name(pair->one),
                             option_name(pair->other));

    static const option_id SINGLE[] = {OPTION_DELIMITER, OPTION_OUTPUT, OPTION_CHECK};
    for (size_t i = 0; i < COUNT_OF(SINGLE); i++)
        if (settings_disagree(given, SINGLE[i]))
            return error_set(err, STATUS_USAGE, "--%s is given twice, differently", option_name(SINGLE[i]));

    static const option_id SPILLING[] = {OPTION_RUN_ROWS, OPTION_CHECKPOINT};
    for (size_t i = 0; i < COUNT_OF(SPILLING); i++)
        if (self->limits.spill == SPILL_NEVER && settings_has(given, SPILLING[i]))
            return error_set(err, STATUS_USAGE, "--%s cannot go with --spill never",
                             option_name(SPILLING[i]));

    static const option_id KEYED[] = {OPTION_BY,        OPTION_REVERSE,    OPTION_NULL,      OPTION_COUNT,
                                      OPTION_WITH_TIES, OPTION_PARTITIONS, OPTION_CHECKPOINT};
    for (size_t i = 0; i < COUNT_OF(KEYED); i++)
        if (self->function.compute && settings_has(given, KEYED[i]))
            return error_set(err, STATUS_USAGE, "--%s cannot go with a key function", option_name(KEYED[i]));
    return STATUS_OK;
}

static status read_listed_names(plan *self, const char *list_path, error *err)
{
    TRY(system_read_file(strcmp(list_path, "-") == 0 ? "/dev/stdin" : list_path, &self->listed_names, err));
    const char *names = buffer_text(&self->listed_names);
    for (const char *name = names; name < names + self->listed_names.bytes; name += strlen(name) + 1) {
        if (!*name)
            return error_set(err, STATUS_USAGE, "%s holds an empty file name", list_path);
        buffer_append(&self->paths, &name, sizeof name);
    }
    return self->listed_names.bytes ? STATUS_OK
                                    : error_set(err, STATUS_USAGE, "%s names no input", list_path);
}

static status read_inputs(plan *self, const char *given_source, error *err)
{
    const char *list_path = settings_value(self->given, OPTION_FILES0_FROM);
    if (list_path)
        TRY(read_listed_names(self, list_path, err));
    settings_collect(self->given, OPTION_INPUT, &self->paths);
    if (given_source && self->paths.bytes)
        return error_set(err, STATUS_USAGE, "a job that is given its records takes no input file");
    const char *only = given_source ? given_source : "-";
    if (!self->paths.bytes)
        buffer_append(&self->paths, &only, sizeof only);
    return buffer_status(&self->paths, err);
}

static status read_parts(plan *self, error *err)
{
    const settings *given = self->given;
    int departition = DEPARTITION_MERGE,
        deal = settings_has(given, OPTION_PARTITION_BY) ? DEAL_HASH : DEAL_NONE;
    uint64_t parts = 1;
    TRY(settings_choice(given, OPTION_DEPARTITION, "merge|concat|none", &departition, err));
    TRY(settings_choice(given, OPTION_PARTITION, "range|hash|round-robin", &deal, err));
    TRY(settings_number(given, OPTION_PARTITIONS, 0, 1, MOST_PARTS, &parts, err));
    self->departition = (departition_mode)departition;
    self->deal = (dealing)deal;
    self->parts = parts;

    for (option_id id = OPTION_PARTITIONS; departition == DEPARTITION_MERGE && id <= OPTION_PARTITION_BY;
         id++)
        if (settings_has(given, id))
            return error_set(
                err, STATUS_USAGE,
                "--%s needs --departition concat or none; with merge, blocks go to whichever worker is free",
                option_name(id));
    if (departition != DEPARTITION_MERGE && !settings_has(given, OPTION_PARTITIONS))
        return error_set(err, STATUS_USAGE, "--departition %s needs --partitions N",
                         settings_value(given, OPTION_DEPARTITION));
    if (deal != DEAL_HASH && settings_has(given, OPTION_PARTITION_BY))
        return error_set(err, STATUS_USAGE, "--partition-by needs --partition hash");
    return STATUS_OK;
}

static status read_modes(plan *self, error *err)
{
    const settings *given = self->given;
    enum { FIRST, LAST, RECORD };
    int unique = FIRST, check = 0;
    TRY(settings_choice(given, OPTION_UNIQUE, "first|last|record", &unique, err));
    TRY(settings_choice(given, OPTION_CHECK, "quiet|silent|diagnose-first", &check, err));
    self->unique = !settings_has(given, OPTION_UNIQUE) ? UNIQUE_NONE
                   : unique == LAST                    ? UNIQUE_LAST
                                                       : UNIQUE_FIRST;
    self->style.tail = unique == RECORD ? TAIL_RECORD : TAIL_NONE;
    self->count_name = settings_value(given, OPTION_COUNT);
    if (self->count_name && self->unique == UNIQUE_NONE)
        return error_set(err, STATUS_USAGE, "--count needs --unique");
    if (unique == RECORD && self->function.compute)
        return error_set(err, STATUS_USAGE, "--unique=record cannot go with a key function");

    self->check = settings_has(given, OPTION_CHECK)   ? CHECK_WHOLE
                  : settings_has(given, OPTION_MERGE) ? CHECK_EACH_INPUT
                                                      : CHECK_NONE;
    self->preview_rows = settings_has(given, OPTION_PREVIEW) ? PREVIEW_ROWS : 0;
    TRY(settings_number(given, OPTION_PREVIEW, 0, 1, MOST_PREVIEW_ROWS, &self->preview_rows, err));
    TRY(settings_number(given, OPTION_WINDOW, 0, 1, INT64_MAX, &self->window_rows, err));
    return read_parts(self, err);
}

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
    for (option_id id = OPTION_LEVEL; !top && !bottom && id <= OPTION_WITH_TIES; id++)
        if (settings_find(given, id, section))
            return error_set(err, STATUS_USAGE, "--%s needs --top or --bottom", option_name(id));
    wanted->level = level;
    wanted->with_ties = settings_find(given, OPTION_WITH_TIES, section) != nullptr;
    return STATUS_OK;
}

static status read_output(plan *self, size_t section, error *err)
{
    const setting *path = settings_find(self->given, OPTION_OUTPUT, section);
    planned_output added = {.path = path ? path->value : nullptr};
    TRY(read_extraction(self, section, &added.wanted, err));
    if (section && (!path || self->check == CHECK_WHOLE))
        return error_set(err, STATUS_USAGE,
                         path ? "a section cannot go with --check" : "a section needs an output");
    bool is_numbered = added.path && strstr(added.path, PARTITION_PLACEHOLDER);
    if (is_numbered != (self->departition == DEPARTITION_NONE) && (is_numbered || !self->preview_rows))
        return error_set(err, STATUS_USAGE,
                         "--departition none goes with an output name that holds " PARTITION_PLACEHOLDER
                         ", as in -o 'part-" PARTITION_PLACEHOLDER ".csv'");
    const char *reject_path = settings_value(self->given, OPTION_REJECT);
    for (size_t i = 0; added.path && i <= plan_output_count(self); i++) {
        const char *other = i < plan_output_count(self) ? plan_output(self, i)->path : reject_path;
        if (other && strcmp(other, added.path) == 0 && strncmp(other, "/dev/", strlen("/dev/")) != 0)
            return error_set(err, STATUS_USAGE, "%s is named for two outputs", other);
    }
    buffer_append(&self->outputs, &added, sizeof added);
    return buffer_status(&self->outputs, err);
}

static status read_outputs(plan *self, error *err)
{
    const settings *given = self->given;
    bool has_sections = settings_find(given, OPTION_NAME, 1) != nullptr;
    if (!has_sections || settings_has(given, OPTION_OUTPUT) || settings_has(given, OPTION_TOP) ||
        settings_has(given, OPTION_BOTTOM))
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
    return STATUS_OK;
}

static status refuse_misfits(const plan *self, error *err)
{
    if (self->unique != UNIQUE_NONE && key_list_has_unordered(self->keys))
        return error_set(
            err, STATUS_USAGE,
            "--unique cannot go with a key of direction none, which does not bring equal values together; "
            "for the first of each stretch, use `none group` with --top 1");
    static const option_id FLAT[] = {OPTION_PARTITIONS, OPTION_WINDOW, OPTION_MERGE};
    for (size_t i = 0; i < COUNT_OF(FLAT) && self->reading.kind == FORMAT_XML; i++)
        if (settings_has(self->given, FLAT[i]))
            return error_set(err, STATUS_USAGE, "--%s cannot go with XML, which is one document",
                             option_name(FLAT[i]));
    if (self->is_gnu && self->check == CHECK_WHOLE && plan_input_count(self) > 1)
        return error_set(err, STATUS_USAGE, "-c checks one file of lines, so %s is one too many",
                         plan_paths(self)[1]);
    if (self->reading.kind == FORMAT_SQLITE && settings_has(self->given, OPTION_CHECKPOINT))
        return error_set(err, STATUS_USAGE,
                         "--checkpoint needs input files; export the database's rows first");
    return STATUS_OK;
}

status plan_make(const settings *given, const plan_context *context, plan *made, error *err)
{
    *made = (plan){.given = given, .function = context->function, .reading.source.stop = context->stop};
    TRY(plan_limits_read(given, context->host_sharers, &made->limits, err));
    TRY(refuse_conflicts(made, err));
    TRY(read_modes(made, err));
    TRY(read_inputs(made, context->given_source, err));
    TRY(plan_read_order(made, err));
    TRY(read_outputs(made, err));
    return refuse_misfits(made, err);
}

static void settle_style(plan *self, const format *records)
{
    key_style *style = &self->style;
    bool by_range = self->parts > 1 && self->deal == DEAL_NONE;
    style->path = self->reading.path;
    style->prefix_bytes = format_has_scopes(records) ? SCOPE_BYTES
                          : self->deal != DEAL_NONE  ? PART_PREFIX_BYTES
                                                     : 0;
    style->line_ends = self->reading.kind != FORMAT_FIXED && self->reading.kind != FORMAT_XML;
    style->label_limit_bytes = self->limits.memory_bytes / LABELS_IN_MEMORY;
    style->unique = self->unique != UNIQUE_NONE;
    style->counts = self->count_name || (style->unique && by_range);
    style->groups = BUFFER_COUNT(&self->added_names, char *) > (self->count_name != nullptr);
    for (size_t i = 0; i < plan_output_count(self); i++) {
        const extraction *wanted = &plan_output(self, i)->wanted;
        style->groups |= extraction_is_set(wanted) && key_list_level_count(self->keys);
        style->ties |= wanted->with_ties;
    }
    if (style->tail == TAIL_LINE && (style->counts || style->ties))
        style->tail = TAIL_RECORD;
    self->key_is_line = style->tail == TAIL_LINE && !key_list_count(self->keys) && !style->prefix_bytes;
}

status plan_settle(plan *self, format *records, error *err)
{
    for (size_t level = 0; level < key_list_level_count(self->keys); level++) {
        const char *name = key_list_level(self->keys, level).label;
        if (name)
            buffer_append(&self->added_names, &name, sizeof name);
    }
    if (self->count_name)
        buffer_append(&self->added_names, &self->count_name, sizeof self->count_name);
    TRY(buffer_status(&self->added_names, err));
    if (self->added_names.bytes)
        TRY(format_expect_added(records, BUFFER_ITEMS(&self->added_names, const char *),
                                BUFFER_COUNT(&self->added_names, char *), err));
    settle_style(self, records);

    /* A preview needs only the start of the output. */
    extraction *first = &BUFFER_ITEMS(&self->outputs, planned_output)->wanted;
    if (self->preview_rows && !extraction_is_set(first) && self->parts == 1)
        *first = (extraction){.top = {AMOUNT_ROWS, self->preview_rows, 1}};

    grouping groups = grouping_make(self->keys, &self->style, format_has_scopes(records));
    bool sees_all = plan_output_count(self) > 1 || (self->parts > 1 && self->deal == DEAL_NONE);
    self->prune = pruning_plan(&groups, self->unique, sees_all ? nullptr : first);
    return STATUS_OK;
}

void plan_free(plan *self)
{
    key_list_destroy(self->keys);
    key_list_destroy(self->hashed_keys);
    buffer_free(&self->paths);
    buffer_free(&self->listed_names);
    buffer_free(&self->fields);
    buffer_free(&self->outputs);
    buffer_free(&self->added_names);
}
