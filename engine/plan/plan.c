/* A job's inputs and modes, and what follows from them for its rows. */
#include "engine/plan/plan.h"

#include "engine/plan/part_names.h"
#include "format/names.h"
#include "key/gnu.h"

#include <stdlib.h>

/* Workers and the survey hold several copies of a label. */
constexpr size_t LABELS_IN_MEMORY = 512;
constexpr uint64_t PREVIEW_ROWS = 10;
constexpr uint64_t MOST_PREVIEW_ROWS = 10000;

typedef enum kept_duplicate { KEEP_FIRST, KEEP_LAST, KEEP_EACH_RECORD } kept_duplicate;

static const choice DEPARTITIONS[] = {
    {"merge", DEPARTITION_MERGE}, {"concat", DEPARTITION_CONCAT}, {"none", DEPARTITION_NONE}, {}};
static const choice DEALINGS[] = {
    {"range", DEAL_NONE}, {"hash", DEAL_HASH}, {"round-robin", DEAL_ROUND_ROBIN}, {}};
static const choice DUPLICATES[] = {
    {"first", KEEP_FIRST}, {"last", KEEP_LAST}, {"record", KEEP_EACH_RECORD}, {}};
/* Only the programs act on these. */
static const choice CHECK_WORDS[] = {{"quiet", 0}, {"silent", 0}, {"diagnose-first", 0}, {}};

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
    const char *only = given_source ? given_source : "-";
    if (!self->paths.bytes)
        buffer_append(&self->paths, &only, sizeof only);
    return buffer_status(&self->paths, err);
}

static bool has_numbered_output(const settings *given)
{
    for (size_t i = 0; i < settings_count(given); i++)
        if (settings_at(given, i)->id == OPTION_OUTPUT &&
            part_names_are_numbered(settings_at(given, i)->value))
            return true;
    return false;
}

static status read_parts(plan *self, error *err)
{
    const settings *given = self->given;
    int departition = has_numbered_output(given) ? DEPARTITION_NONE : DEPARTITION_MERGE;
    int deal = settings_has(given, OPTION_PARTITION_BY) ? DEAL_HASH : DEAL_NONE;
    uint64_t parts = 1;
    TRY(settings_choice(given, OPTION_DEPARTITION, DEPARTITIONS, &departition, err));
    TRY(settings_choice(given, OPTION_PARTITION, DEALINGS, &deal, err));
    TRY(settings_number(given, OPTION_PARTITIONS, 0, 1, MOST_PARTS, &parts, err));
    self->departition = (departition_mode)departition;
    self->deal = (dealing)deal;
    self->parts = parts;
    return STATUS_OK;
}

static status read_modes(plan *self, error *err)
{
    const settings *given = self->given;
    int kept = KEEP_FIRST, check = 0;
    TRY(settings_choice(given, OPTION_UNIQUE, DUPLICATES, &kept, err));
    TRY(settings_choice(given, OPTION_CHECK, CHECK_WORDS, &check, err));
    if (settings_has(given, OPTION_UNIQUE))
        self->unique = kept == KEEP_LAST ? UNIQUE_LAST : UNIQUE_FIRST;
    self->style.tail = kept == KEEP_EACH_RECORD ? TAIL_RECORD : TAIL_NONE;
    self->style.shuffles = settings_has(given, OPTION_SHUFFLE);
    self->count_name = settings_value(given, OPTION_COUNT);
    self->most_rejects = UINT64_MAX;
    TRY(settings_number(given, OPTION_MAX_REJECTS, 0, 0, INT64_MAX, &self->most_rejects, err));

    self->check = settings_has(given, OPTION_CHECK)   ? CHECK_WHOLE
                  : settings_has(given, OPTION_MERGE) ? CHECK_EACH_INPUT
                                                      : CHECK_NONE;
    self->preview_rows = settings_has(given, OPTION_PREVIEW) ? PREVIEW_ROWS : 0;
    TRY(settings_number(given, OPTION_PREVIEW, 0, 1, MOST_PREVIEW_ROWS, &self->preview_rows, err));
    TRY(settings_number(given, OPTION_WINDOW, 0, 1, INT64_MAX, &self->window_rows, err));
    return read_parts(self, err);
}

/* `records` is null until the format is settled. */
static status check_output_names(const plan *self, const format *records, error *err)
{
    for (size_t i = 0; i < plan_output_count(self); i++)
        if (plan_output(self, i)->path)
            TRY(format_check_output_name(&self->reading, records, plan_output(self, i)->path, err));
    return STATUS_OK;
}

status plan_make(const settings *given, const plan_context *context, plan *made, error *err)
{
    *made = (plan){.given = given,
                   .context = *context,
                   .function = context->function,
                   .reading.source = {.stop = context->stop, .owns_process = context->owns_process},
                   .reading.is_over_ranks = context->is_over_ranks};
    TRY(plan_limits_read(given, context->host_sharers, &made->limits, err));
    TRY(read_modes(made, err));
    /* What the options alone show is refused before a list is waited for, and the rest once it is known. */
    TRY(plan_check_features(made, context, err));
    TRY(read_inputs(made, context->given_source, err));
    TRY(plan_read_order(made, err));
    TRY(plan_check_features(made, context, err));
    TRY(plan_read_outputs(made, err));
    TRY(plan_check_files(made, context, err));
    return check_output_names(made, nullptr, err);
}

status plan_part_path(const plan *self, size_t output_index, size_t part, buffer *path, error *err)
{
    const char *pattern = plan_output(self, output_index)->path;
    return part_names_make(pattern ? pattern : "-", part, path, err);
}

commit_options plan_commit_options(const plan *self, size_t side_files)
{
    return (commit_options){!settings_has(self->given, OPTION_NO_SYNC),
                            side_files,
                            BUFFER_ITEMS(&self->watched, const watched_file),
                            BUFFER_COUNT(&self->watched, watched_file),
                            {}};
}

static bool folds_early(const plan *self)
{
    return self->totals && summary_folds_early(self->totals);
}

static void settle_style(plan *self, const format *records)
{
    key_style *style = &self->style;
    bool by_range = self->parts > 1 && self->deal == DEAL_NONE;
    style->path = self->reading.path;
    style->prefix_bytes = format_has_scopes(records) ? SCOPE_BYTES
                          : self->deal != DEAL_NONE  ? PART_PREFIX_BYTES
                                                     : 0;
    style->line_ends = self->reading.kind->has_line_ends;
    style->label_limit_bytes = self->limits.memory_bytes / LABELS_IN_MEMORY;
    style->unique = self->unique != UNIQUE_NONE;
    style->counts = self->count_name || ((style->unique || folds_early(self)) && by_range);
    for (size_t level = 0; level < key_list_level_count(self->keys); level++)
        style->groups |= key_list_level(self->keys, level).label != nullptr;
    for (size_t i = 0; i < plan_output_count(self); i++) {
        const extraction *wanted = &plan_output(self, i)->wanted;
        style->groups |= extraction_uses_level(wanted) && key_list_level_count(self->keys);
        style->ties |= wanted->with_ties || wanted->ranks;
    }
    if (folds_early(self))
        style->groups = summary_reads_levels(self->totals);
    if (style->tail == TAIL_LINE && (style->counts || style->ties))
        style->tail = TAIL_RECORD;
    self->key_is_line = style->tail == TAIL_LINE && !key_list_count(self->keys) && !style->prefix_bytes;
}

/* The widest groups that an output extracts from, or 0. Level 0 is extracted from each part on its own. */
static size_t extracted_level(const plan *self)
{
    size_t least = 0;
    for (size_t i = 0; i < plan_output_count(self); i++) {
        const extraction *wanted = &plan_output(self, i)->wanted;
        if (extraction_uses_level(wanted) && wanted->level && (!least || wanted->level < least))
            least = wanted->level;
    }
    return least;
}

/* A group whose label comes from its first record would get two labels in two parts. */
static size_t parted_level(const plan *self)
{
    size_t extracted = extracted_level(self);
    for (size_t level = 1; level <= (extracted ? extracted : key_list_level_count(self->keys)); level++) {
        key_level groups = key_list_level(self->keys, level - 1);
        if (groups.label && groups.label_may_vary)
            return level;
    }
    return extracted;
}

static status check_hashed_keys(const plan *self, error *err)
{
    if (!self->hashed_keys || self->parts == 1)
        return STATUS_OK;
    if (!key_list_hash_keeps_together(self->keys, extracted_level(self), false, self->hashed_keys))
        return error_set(err, STATUS_USAGE,
                         "--partition-by would split the groups that --top, --bottom, --rank or --aggregate "
                         "work on; hash only "
                         "those groups' keys, or leave it out");
    /* Identical records hash alike by any fields. */
    if (self->unique != UNIQUE_NONE && self->style.tail == TAIL_NONE &&
        !key_list_hash_keeps_together(self->keys, 0, true, self->hashed_keys))
        return error_set(err, STATUS_USAGE,
                         "--partition-by would send records with equal keys to different parts, where "
                         "--unique cannot merge them; hash only keys of --by, or leave it out");
    return STATUS_OK;
}

status plan_settle(plan *self, format *records, error *err)
{
    /* The first input may have shown another kind than its name did. */
    if (self->reading.kind != format_kind_of(records)) {
        self->reading.kind = format_kind_of(records);
        TRY(plan_check_features(self, &self->context, err));
    }
    TRY(check_output_names(self, records, err));
    TRY(plan_settle_summary(self, records, err));
    TRY(check_hashed_keys(self, err));
    TRY(plan_name_columns(self, records, err));
    settle_style(self, records);
    self->style.hashed_levels = extracted_level(self);
    self->parted_level = folds_early(self) ? 0 : parted_level(self);

    /* A preview needs only the start of the output. */
    extraction *first = &BUFFER_ITEMS(&self->outputs, planned_output)->wanted;
    if (self->preview_rows && !extraction_uses_level(first) && self->parts == 1)
        *first = (extraction){.top = {AMOUNT_ROWS, self->preview_rows, 1}};

    grouping groups = grouping_make(self->keys, &self->style, format_has_scopes(records));
    bool sees_all = plan_output_count(self) > 1 || (self->parts > 1 && self->deal == DEAL_NONE);
    self->prune =
        pruning_plan(&groups, folds_early(self) ? UNIQUE_FIRST : self->unique, sees_all ? nullptr : first);
    if (folds_early(self))
        self->prune.states = summary_shape(self->totals);
    self->prune.keys_tell_records = gnu_keys_are_whole_line(self->keys);
    return self->function.compute ? STATUS_OK
                                  : key_packing_find(self->keys, &self->style, &self->packing, err);
}

void plan_free(plan *self)
{
    free(self->glances);
    summary_destroy(self->totals);
    key_list_destroy(self->keys);
    key_list_destroy(self->hashed_keys);
    buffer_free(&self->paths);
    buffer_free(&self->listed_names);
    buffer_free(&self->fields);
    for (size_t i = 0; i < plan_output_count(self); i++) {
        buffer_free(&BUFFER_ITEMS(&self->outputs, planned_output)[i].added_names);
        buffer_free(&BUFFER_ITEMS(&self->outputs, planned_output)[i].added_origins);
    }
    buffer_free(&self->outputs);
    buffer_free(&self->added_names);
    for (size_t i = 0; i < BUFFER_COUNT(&self->watched, watched_file); i++)
        free(BUFFER_ITEMS(&self->watched, watched_file)[i].path);
    buffer_free(&self->watched);
}
