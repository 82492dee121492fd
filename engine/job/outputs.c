#include "engine/job/outputs.h"

#include <inttypes.h>

/* A part's cut, its tasks and its survey; and if it is a file, that file's state, to which its paths add. */
constexpr size_t PART_BYTES = 768;
constexpr size_t PART_FILE_BYTES = 2 * KIB;
constexpr size_t PATHS_PER_FILE = 6;
constexpr size_t PARTS_IN_MEMORY = 4;

static size_t file_count(const outputs *self)
{
    return self->files ? self->output_count * self->files_per_output : 0;
}

status outputs_part_bytes(const plan *wanted, size_t count, bool are_files, size_t *bytes, error *err)
{
    size_t each_bytes = 0, most_bytes = wanted->limits.memory_bytes / PARTS_IN_MEMORY;
    for (size_t i = 0; i < plan_output_count(wanted); i++) {
        const char *path = plan_output(wanted, i)->path;
        each_bytes += are_files && path ? PART_FILE_BYTES + PATHS_PER_FILE * strlen(path) : PART_BYTES;
    }
    *bytes = (count - 1) * each_bytes;
    if (*bytes <= most_bytes)
        return STATUS_OK;
    return error_set(
        err, STATUS_USAGE,
        "%zu partitions take about %s, more than a quarter of the memory limit; raise -S, or use at most %zu",
        count, show_size(*bytes).text, most_bytes / each_bytes + 1);
}

static status open_sides(outputs *self, error *err)
{
    static const option_id NAMES[SIDE_FILES] = {
        [SIDE_REJECTS] = OPTION_REJECT, [SIDE_REJECT_LOG] = OPTION_REJECT_LOG, [SIDE_STATS] = OPTION_STATS};
    const plan *wanted = self->wanted;
    for (size_t i = 0; i < SIDE_FILES && !wanted->preview_rows; i++) {
        const char *path = settings_value(wanted->given, NAMES[i]);
        if (!path)
            continue;
        TRY(destination_name(&self->sides[i], path,
                             i == SIDE_STATS ? &self->stats_options : &self->side_options, err));
        TRY(destination_create(&self->sides[i], self->peers, err));
    }
    return wanted->keeps_rejects ? destination_keep_contents(&self->sides[SIDE_REJECTS], err) : STATUS_OK;
}

static status name_files(outputs *self, error *err)
{
    SCOPED_BUFFER path = {};
    for (size_t i = 0; i < file_count(self); i++) {
        size_t part = i % self->files_per_output;
        TRY(plan_part_path(self->wanted, i / self->files_per_output, part, &path, err));
        TRY(destination_name(&self->files[i], buffer_text(&path), &self->record_options, err));
        if (part)
            continue;
        TRY(destination_create(&self->files[i], self->peers, err));
        const output *created = destination_output(&self->files[i]);
        if (self->peers->transport->ranks && created && !output_is_positional(created))
            return error_set(err, STATUS_USAGE,
                             "ranks write a regular file together, not a pipe or a device; give -o FILE");
    }
    return STATUS_OK;
}

status outputs_open(outputs *self, const outputs_options *options, error *err)
{
    SCOPED(output) *given = options->given;
    const plan *wanted = options->wanted;
    bool has_part_files = wanted->departition == DEPARTITION_NONE && !given;
    output_options usual = {.sync = !settings_has(wanted->given, OPTION_NO_SYNC),
                            .stop = options->stop,
                            .how.token = options->token,
                            .is_raw = wanted->reading.source.raw};
    *self = (outputs){.wanted = wanted,
                      .peers = options->peers,
                      .side_options = usual,
                      .stats_options = usual,
                      .record_options = usual,
                      .output_count = given ? 1 : plan_output_count(wanted),
                      .files_per_output = has_part_files ? wanted->parts : 1};
    self->stats_options.sync = false;
    self->record_options.how.makes_directories = has_part_files;
    TRY(outputs_part_bytes(wanted, self->files_per_output, true, &(size_t){}, err));
    TRY(open_sides(self, err));
    if (!options->has_records)
        return STATUS_OK;
    self->files = calloc(self->output_count * self->files_per_output, sizeof *self->files);
    if (!self->files)
        return error_no_memory(err);
    if (!given)
        return name_files(self, err);
    outputs_redirect(self, given);
    given = nullptr;
    return STATUS_OK;
}

/* Backwards, so that the directories made for the parts are empty when the first one goes. */
void outputs_close(outputs *self)
{
    for (size_t i = file_count(self); i--;)
        destination_clear(&self->files[i]);
    free(self->files);
    self->files = nullptr;
    for (size_t i = 0; i < SIDE_FILES; i++)
        destination_clear(&self->sides[i]);
}

destination *outputs_side(outputs *self, side_file which)
{
    return self->sides[which].path ? &self->sides[which] : nullptr;
}

void outputs_redirect(outputs *self, output *given)
{
    destination_clear(self->files);
    destination_adopt(self->files, given);
}

bool outputs_must_park(const outputs *self)
{
    return file_count(self) > self->wanted->limits.host.descriptors / 4;
}

static status write_whole(const outputs *self, destination *file, span text, error *err)
{
    if (!file || !ranks_is_first(self->peers))
        return STATUS_OK;
    SCOPED_BUFFER stored = {};
    TRY(destination_open(file, err));
    TRY(destination_pack(destination_codec(file), nullptr, text, true, &stored, err));
    TRY(destination_append(file, buffer_span(&stored), err));
    return destination_close(file, outputs_must_park(self), err);
}

status outputs_write_empty(outputs *self, error *err)
{
    for (size_t i = 0; i < file_count(self); i++)
        TRY(write_whole(self, &self->files[i], (span){}, err));
    TRY(write_whole(self, outputs_side(self, SIDE_REJECTS), (span){}, err));
    return write_whole(self, outputs_side(self, SIDE_REJECT_LOG), (span){}, err);
}

status outputs_finish(outputs *self, spreader workers, error *err)
{
    TRY(destinations_finish(self->files, file_count(self), self->peers, workers, err));
    TRY(destinations_finish(&self->sides[SIDE_REJECTS], 1, self->peers, workers, err));
    return destinations_finish(&self->sides[SIDE_REJECT_LOG], 1, self->peers, workers, err);
}

status outputs_write_stats(outputs *self, span text, error *err)
{
    return write_whole(self, outputs_side(self, SIDE_STATS), text, err);
}

output *outputs_last(const outputs *self)
{
    for (size_t i = file_count(self); i--;)
        if (self->files[i].owned && output_staged(self->files[i].owned))
            return self->files[i].owned;
    return nullptr;
}

static void list_staged(const destination *files, size_t count, buffer *list)
{
    for (size_t i = 0; i < count; i++) {
        staged_file *staged = files[i].owned ? output_staged(files[i].owned) : nullptr;
        if (staged)
            buffer_append(list, &staged, sizeof staged);
    }
}

status outputs_commit(outputs *self, spreader workers, error *err)
{
    SCOPED_BUFFER list = {};
    list_staged(self->sides, SIDE_FILES, &list);
    commit_options how = plan_commit_options(self->wanted, BUFFER_COUNT(&list, staged_file *));
    how.removers = workers;
    list_staged(self->files, file_count(self), &list);
    TRY(buffer_status(&list, err));
    return list.bytes ? commit_files(BUFFER_ITEMS(&list, staged_file *), BUFFER_COUNT(&list, staged_file *),
                                     &how, err)
                      : STATUS_OK;
}
