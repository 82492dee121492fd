/* Looking at all files, and dividing the memory that Arrow gets. One share serves in turn for decoding the
 * inputs and for encoding the outputs. */
#include "format/columnar/files.h"

#include "base/show.h"
#include "format/columnar/builder.h"

#include <inttypes.h>

/* Small groups are read together, so that blocks are full. */
constexpr uint64_t LEAST_STRETCH_BYTES = 2 * MIB;
/* What a thread can use, if the limit allows. */
constexpr size_t WORK_BYTES_PER_THREAD = 128 * MIB;
/* Of Arrow's code and tables, what is first touched after the limit has been divided. */
constexpr size_t LIBRARY_GROWTH_BYTES = 8 * MIB;

constexpr uint64_t SAMPLED_ROWS = 1024;
constexpr uint64_t SAMPLED_BYTES = 64 * KIB;

constexpr uint64_t GROUP_ROWS = 131072;
constexpr size_t MOST_GROUP_BYTES = 128 * MIB;
/* A group is held as columns, with their spare room, and then encoded. */
constexpr size_t GROUP_COPIES = 3;
constexpr size_t PIECE_BYTES = MIB;
constexpr size_t PIECE_BYTES_PER_LEAF = 4 * KIB;
/* What the tail must know of one column of one group, and of one page. */
constexpr size_t NOTE_BYTES_PER_CHUNK = 200;
constexpr size_t PAGES_BYTES_PER_NOTE_BYTE = 1000;

typedef struct survey {
    module_facts largest;
    uint64_t rows, plain_bytes, seed_bytes;
    uint64_t sampled_rows, sampled_bytes;
} survey;

static status check_regular(const format *owner, const char *path, error *err)
{
    uint64_t bytes = SOURCE_SIZE_UNKNOWN;
    if (strcmp(path, "-") != 0 && !owner->options.has_given_source)
        TRY(source_probe(path, &bytes, err));
    if (bytes != SOURCE_SIZE_UNKNOWN)
        return STATUS_OK;
    return error_set(err, STATUS_USAGE,
                     "%s is read from its end, so it must be a named file, and not standard input or a pipe",
                     owner->options.kind->title);
}

static status count_rows(const open_table *table, error *err)
{
    table_input *input = table->input;
    for (size_t group = 0; group < table->facts.groups; group++)
        input->rows += table->calls->group_rows(table->file, group);
    uint64_t least_rows = input->rows / (table->facts.plain_bytes / LEAST_STRETCH_BYTES + 1);
    for (uint64_t group = 0, at = 0, last = 0; group < table->facts.groups; group++) {
        if (at > last && at - last >= least_rows && at < input->rows) {
            buffer_append(&input->splits, &at, sizeof at);
            last = at;
        }
        at += table->calls->group_rows(table->file, group);
    }
    return buffer_status(&input->splits, err);
}

static status survey_input(format *owner, size_t index, survey *found, error *err)
{
    table_files *self = owner->columnar->files;
    TRY(table_files_open(owner, index, err));
    open_table *table = self->latest;
    module_fault fault;
    arrow_schema schema;
    if (index ? !self->calls->is_like(table->file, self->first->file, &fault)
              : !self->calls->get_schema(table->file, &schema, &fault))
        return module_word_fault(&fault, table->input->path, err);
    if (!index)
        TRY(columnar_set_schema(owner, &schema, err));
    TRY(count_rows(table, err));
    if (!index || (!found->rows && table->input->rows)) {
        open_table_release(self->first);
        self->first = table;
        table->holders++;
    }
    found->rows += table->input->rows;
    found->plain_bytes += table->facts.plain_bytes;
    found->largest.leaves = table->facts.leaves;
    found->largest.footer_bytes = size_max(found->largest.footer_bytes, table->facts.footer_bytes);
    found->largest.reader_bytes = size_max(found->largest.reader_bytes, table->facts.reader_bytes);
    return STATUS_OK;
}

static bool has_dictionary(const column_type *type)
{
    for (size_t i = 0; i < type->child_count; i++)
        if (has_dictionary(&type->children[i]))
            return true;
    return type->shape == SHAPE_DICTIONARY;
}

static status sample_batches(format *owner, batch_supply supply, bool takes_all, survey *found, error *err)
{
    row_layout *layout = &owner->columnar->layout;
    if (!takes_all)
        supply.select(supply.context, 0, SAMPLED_ROWS);
    do {
        [[gnu::cleanup(array_release)]] arrow_array batch = {};
        TRY(supply.next(supply.context, &batch, err));
        if (!batch.release)
            break;
        uint64_t bytes = rows_measure(layout, (batch_rows){&batch, 0, (size_t)batch.length});
        found->sampled_bytes += bytes < ITEMS_DAMAGED_BYTES ? bytes : 0;
        found->sampled_rows += (uint64_t)batch.length;
        TRY(vocabulary_gather(&layout->table, &batch, &found->seed_bytes, err));
        if (found->seed_bytes > owner->options.source.memory_bytes)
            return error_set(err, STATUS_BAD_INPUT, "the dictionaries take more than %s; raise -S",
                             show_size(owner->options.source.memory_bytes).text);
    } while (takes_all || found->sampled_bytes < SAMPLED_BYTES);
    return STATUS_OK;
}

/* The first rows show the size of a record, and start the dictionaries. An Arrow file has one dictionary
 * for all its batches, so to write one, every dictionary must be known first. */
static status sample_inputs(format *owner, survey *found, error *err)
{
    bool needs_all = owner->options.writes_arrow && has_dictionary(&owner->columnar->layout.table);
    for (size_t i = 0; i < owner->options.path_count && (needs_all || !found->sampled_rows); i++) {
        batch_supply supply;
        TRY(table_files_supply(owner, i, &supply, err));
        status result =
            sample_batches(owner, supply, needs_all && owner->options.kind != &KIND_ARROW, found, err);
        supply.destroy(supply.context);
        TRY(result);
    }
    return STATUS_OK;
}

static size_t size_readers(format *owner, const survey *found)
{
    table_files *self = owner->columnar->files;
    size_t quarter_bytes = owner->options.source.memory_bytes, threads = owner->options.threads;
    size_t footer_bytes = self->count > 1 ? found->largest.footer_bytes : 0;
    size_t each_bytes = found->largest.reader_bytes + footer_bytes;
    size_t work_bytes = size_min(quarter_bytes, threads * size_max(2 * each_bytes, WORK_BYTES_PER_THREAD));
    self->kept_bytes = work_bytes / 4;
    size_t usable_bytes = work_bytes - self->kept_bytes;
    size_t tracks = owner->columnar->most_tracks = size_clamp(usable_bytes / (each_bytes + 1), 1, threads);
    self->reader_bytes = usable_bytes / tracks - size_min(footer_bytes, usable_bytes / tracks / 2);
    self->most_reader_bytes = quarter_bytes;
    self->calls->keep_memory(self->kept_bytes);
    return work_bytes;
}

/* `work_bytes` grows if the groups need it. */
static status size_writers(format *owner, const survey *found, size_t *work_bytes, error *err)
{
    columnar *table = owner->columnar;
    size_t quarter_bytes = owner->options.source.memory_bytes, kept_bytes = table->files->kept_bytes;
    uint64_t row_bytes = table->record_bytes / size_max(found->rows, 1) + 1,
             rows = owner->options.row_group_rows;
    size_t piece_bytes = size_max(PIECE_BYTES, found->largest.leaves * PIECE_BYTES_PER_LEAF);
    size_t flight_bytes = (*work_bytes - kept_bytes) / GROUP_COPIES;
    size_t group_bytes =
        size_clamp(flight_bytes / 2, size_min(4 * piece_bytes, flight_bytes), MOST_GROUP_BYTES);
    if (rows) {
        uint64_t wanted_bytes = size_min(rows, found->rows) * row_bytes;
        size_t most_bytes = (2 * quarter_bytes - kept_bytes) / GROUP_COPIES;
        if (wanted_bytes > most_bytes)
            return error_set(err, STATUS_USAGE,
                             "a row group of %" PRIu64 " rows takes about %s to write, which is too much of "
                             "the memory limit; raise -S, or use at most --row-group %" PRIu64,
                             rows, show_size(GROUP_COPIES * wanted_bytes).text, most_bytes / row_bytes);
        flight_bytes = size_clamp(2 * owner->options.threads * wanted_bytes, flight_bytes, most_bytes);
        group_bytes = flight_bytes;
        *work_bytes = kept_bytes + GROUP_COPIES * flight_bytes;
    }
    table->sizes = (batch_sizes){rows ? rows : GROUP_ROWS, group_bytes, piece_bytes, flight_bytes};

    uint64_t groups =
        size_max(found->rows / table->sizes.group_rows, table->record_bytes / size_max(group_bytes, 1)) + 1;
    uint64_t note_bytes = groups * found->largest.leaves * NOTE_BYTES_PER_CHUNK +
                          table->record_bytes / PAGES_BYTES_PER_NOTE_BYTE;
    *work_bytes += note_bytes;
    if (note_bytes <= quarter_bytes)
        return STATUS_OK;
    return error_set(
        err, STATUS_USAGE,
        "the output's footer would take about %s, more than a quarter of the memory limit; raise "
        "-S%s",
        show_size(note_bytes).text, rows ? " or --row-group" : "");
}

status table_files_survey(format *owner, error *err)
{
    const format_options *options = &owner->options;
    columnar *table = owner->columnar;
    table_files *self = table->files = calloc(1, sizeof *self + options->path_count * sizeof *self->inputs);
    if (!self)
        return error_no_memory(err);
    self->count = options->path_count;
    for (size_t i = 0; i < self->count; i++) {
        self->inputs[i].path = options->paths[i];
        TRY(check_regular(owner, options->paths[i], err));
    }
    TRY(module_load(options->paths[0], options->source.owns_process, &self->calls, err));
    survey found = {};
    for (size_t i = 0; i < self->count; i++)
        TRY(stop_is_set(options->source.stop) ? error_stopped(err) : survey_input(owner, i, &found, err));
    size_t work_bytes = size_readers(owner, &found);
    TRY(sample_inputs(owner, &found, err));
    self->calls->keep_memory(0);
    self->calls->keep_memory(self->kept_bytes);
    table->record_bytes = size_max(
        found.plain_bytes, found.rows * size_divide_up(found.sampled_bytes, size_max(found.sampled_rows, 1)));
    if (options->writes_groups)
        TRY(size_writers(owner, &found, &work_bytes, err));
    /* A process that is held to the limit as a whole has counted what is resident already. */
    table->reserved_bytes =
        work_bytes + LIBRARY_GROWTH_BYTES +
        (options->source.owns_process ? 0 : found.largest.footer_bytes + found.seed_bytes);
    return STATUS_OK;
}

void table_files_destroy(table_files *self)
{
    if (!self)
        return;
    open_table_release(self->first);
    open_table_release(self->latest);
    for (size_t i = 0; i < self->count; i++)
        buffer_free(&self->inputs[i].splits);
    if (self->calls)
        self->calls->keep_memory(0);
    free(self);
}

uint64_t columnar_input_rows(const format *self, size_t input)
{
    const table_files *files = self->columnar->files;
    return files ? files->inputs[input].rows : SOURCE_SIZE_UNKNOWN;
}

const uint64_t *columnar_splits(const format *self, size_t input, size_t *count)
{
    const table_files *files = self->columnar->files;
    *count = files ? BUFFER_COUNT(&files->inputs[input].splits, uint64_t) : 0;
    return files ? BUFFER_ITEMS(&files->inputs[input].splits, uint64_t) : nullptr;
}
