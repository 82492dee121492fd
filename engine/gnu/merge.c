#include "engine/gnu/merge.h"

#include "base/order.h"

#include <sys/stat.h>

/* For the temp file and the output. */
constexpr size_t SPARE_DESCRIPTORS = 2;
/* Each input of such a merge is a process. GNU sort runs as many. */
constexpr size_t COMPRESSED_WIDTH = 16;

typedef struct merger {
    line_reader *readers;
    line_reader **heap; /* Those that have a line, the least first. */
    size_t opened_count, heap_count;
    buffer last_key;
} merger;

static void merger_close(merger *self)
{
    for (size_t i = 0; i < self->opened_count; i++)
        line_reader_close(&self->readers[i]);
    free(self->readers);
    free((void *)self->heap);
    buffer_free(&self->last_key);
}

static bool goes_first(const line_reader *one, const line_reader *other)
{
    int order = order_compare(VECTOR_PORTABLE, row_key(one->line), row_key(other->line));
    return order ? order < 0 : one < other;
}

static void sift_down(merger *self, size_t at)
{
    line_reader **heap = self->heap, *moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < self->heap_count; at = child) {
        child += child + 1 < self->heap_count && goes_first(heap[child + 1], heap[child]);
        if (goes_first(moved, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static status merger_open(merger *self, line_tools *tools, const line_input *inputs, size_t count, error *err)
{
    self->readers = calloc(count + 1, sizeof *self->readers);
    self->heap = (line_reader **)calloc(count + 1, sizeof *self->heap);
    if (!self->readers || !self->heap)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        line_reader *reader = &self->readers[self->opened_count++];
        TRY(line_reader_open(reader, tools, &inputs[i], err));
        TRY(line_reader_advance(reader, err));
        if (reader->line)
            self->heap[self->heap_count++] = reader;
    }
    for (size_t at = self->heap_count / 2; at--;)
        sift_down(self, at);
    return STATUS_OK;
}

static status merge_inputs(const line_input *inputs, size_t count, line_writer *writer, error *err)
{
    [[gnu::cleanup(merger_close)]] merger self = {};
    TRY(merger_open(&self, writer->tools, inputs, count, err));
    bool is_unique = writer->tools->wanted->unique != UNIQUE_NONE;
    while (self.heap_count) {
        line_reader *least = self.heap[0];
        span key = row_key(least->line);
        if (!self.last_key.data || !span_equal(key, buffer_span(&self.last_key))) {
            TRY(line_writer_add(writer, row_record(least->line), err));
            if (is_unique)
                TRY(line_key_keep(&self.last_key, key, err));
        }
        TRY(line_reader_advance(least, err));
        if (!least->line)
            self.heap[0] = self.heap[--self.heap_count];
        sift_down(&self, 0);
    }
    return STATUS_OK;
}

/* Replaces each `width` neighbours by their merge. */
static status merge_pass(line_tools *tools, buffer *list, size_t width, error *err)
{
    [[gnu::cleanup(line_inputs_free)]] buffer earlier = *list;
    *list = (buffer){};
    size_t count = BUFFER_COUNT(&earlier, line_input);
    for (size_t first = 0; first < count; first += width) {
        [[gnu::cleanup(line_writer_close)]] line_writer writer = {};
        TRY(line_writer_open_temp(&writer, tools, list, err));
        TRY(merge_inputs(BUFFER_ITEMS(&earlier, line_input) + first, size_min(width, count - first), &writer,
                         err));
        TRY(line_writer_commit(&writer, err));
    }
    return STATUS_OK;
}

/* Whether standard output would overwrite an input that is still being read. A named output cannot. */
static bool writes_onto_input(const plan *wanted)
{
    struct stat target, input;
    if (plan_output(wanted, 0)->path || fstat(STDOUT_FILENO, &target) != 0 || !S_ISREG(target.st_mode))
        return false;
    for (size_t i = 0; i < plan_input_count(wanted); i++) {
        const char *path = plan_paths(wanted)[i];
        if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input)) == 0 &&
            input.st_dev == target.st_dev && input.st_ino == target.st_ino)
            return true;
    }
    return false;
}

static size_t choose_width(const line_tools *tools)
{
    const plan_limits *limits = &tools->wanted->limits;
    /* While a child starts, its file and both ends of its pipe are open. */
    size_t spare = SPARE_DESCRIPTORS + (tools->compressor ? 2 : 0);
    size_t files = limits->host.descriptors - size_min(limits->host.descriptors, spare);
    size_t width = size_min(files, limits->memory_bytes / 2 / LINE_READER_BYTES);
    size_t most = limits->most_merged_runs ? limits->most_merged_runs
                  : tools->compressor      ? COMPRESSED_WIDTH
                                           : width;
    return size_max(size_min(width, most), 2);
}

status gnu_merge_list(line_tools *tools, buffer *inputs, error *err)
{
    size_t width = choose_width(tools);
    while (BUFFER_COUNT(inputs, line_input) > width)
        TRY(merge_pass(tools, inputs, width, err));
    [[gnu::cleanup(line_writer_close)]] line_writer writer = {};
    TRY(line_writer_open(&writer, tools, err));
    TRY(merge_inputs(BUFFER_ITEMS(inputs, line_input), BUFFER_COUNT(inputs, line_input), &writer, err));
    return line_writer_commit(&writer, err);
}

status gnu_merge(line_tools *tools, error *err)
{
    const plan *wanted = tools->wanted;
    [[gnu::cleanup(line_inputs_free)]] buffer inputs = {};
    for (size_t i = 0; i < plan_input_count(wanted); i++)
        buffer_append(&inputs, &(line_input){.path = plan_paths(wanted)[i]}, sizeof(line_input));
    TRY(buffer_status(&inputs, err));
    if (writes_onto_input(wanted))
        TRY(merge_pass(tools, &inputs, choose_width(tools), err));
    return gnu_merge_list(tools, &inputs, err);
}
