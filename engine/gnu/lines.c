#include "engine/gnu/lines.h"

#include "base/system.h"
#include "io/commit.h"

#include <errno.h>
#include <fcntl.h>
#include <lz4.h>

static const char TEMP_NAME[] = "a temporary file";

status line_tools_open(line_tools *self, plan *wanted, const stop_latch *stop, buffer *warnings, error *err)
{
    *self = (line_tools){.wanted = wanted,
                         .stop = stop,
                         .warnings = warnings,
                         .compressor = settings_value(wanted->given, OPTION_GNU_COMPRESSOR)};
    TRY(plan_read_gnu_flags(wanted->given, &self->flags, err));
    self->usage = (gnu_usage){.global_flags = self->flags.text,
                              .delimiter = wanted->reading.delimiter,
                              .has_keys = settings_has(wanted->given, OPTION_KEY),
                              .breaks_ties = !settings_has(wanted->given, OPTION_STABLE) &&
                                             wanted->unique == UNIQUE_NONE};
    TRY(format_create(&wanted->reading, &self->records, err));
    /* Plain lines have no head, so any line settles their format. */
    static const uint8_t ANY_LINE[2 + SLACK_BYTES] = "\n";
    source *sample = nullptr;
    TRY(source_open_memory("a line", (span){ANY_LINE, 2}, &sample, err));
    format_input input = {};
    status result = format_open(self->records, 0, "-", sample, &input, err);
    source_destroy(input.source);
    TRY(result);
    TRY(plan_settle(wanted, self->records, err));
    TRY(scanner_create(self->records, &self->splitter, err));
    TRY(key_encoder_create(wanted->keys, &wanted->style, &self->encoder, err));
    self->cells = calloc(LINE_BATCH_ROWS * format_cell_count(self->records) + 1, sizeof *self->cells);
    return self->cells ? STATUS_OK : error_no_memory(err);
}

void line_tools_close(line_tools *self)
{
    buffer_free(&self->packed);
    scratch_destroy(self->temp);
    free(self->cells);
    key_encoder_destroy(self->encoder);
    scanner_destroy(self->splitter);
    format_destroy(self->records);
}

void line_inputs_free(buffer *inputs)
{
    for (size_t i = 0; i < BUFFER_COUNT(inputs, line_input); i++) {
        line_input *input = &BUFFER_ITEMS(inputs, line_input)[i];
        if (input->temp_path.bytes)
            unlink((const char *)input->temp_path.data);
        buffer_free(&input->temp_path);
        buffer_free(&input->blocks);
    }
    buffer_free(inputs);
}

/* Reading. */

static status read_file(line_reader *self, size_t *got, error *err)
{
    uint8_t *room = buffer_reserve(&self->text, LINE_BLOCK_BYTES);
    if (!room)
        return error_no_memory(err);
    if (self->unpacker.is_open) {
        TRY(system_read_some(self->unpacker.fd, TEMP_NAME, room, LINE_BLOCK_BYTES, got, self->tools->stop,
                             err));
        return *got ? STATUS_OK : filter_finish(&self->unpacker, err);
    }
    return system_read_some(self->fd, self->input->path, room, LINE_BLOCK_BYTES, got, self->tools->stop, err);
}

static status read_stored(line_reader *self, size_t *got, error *err)
{
    line_tools *tools = self->tools;
    if (self->next_block == BUFFER_COUNT(&self->input->blocks, stored_block))
        return STATUS_OK;
    stored_block kept = BUFFER_ITEMS(&self->input->blocks, stored_block)[self->next_block++];
    bool is_packed = kept.extent.bytes < kept.bytes;
    uint8_t *room = buffer_reserve(&self->text, kept.bytes);
    uint8_t *stored = is_packed ? buffer_reserve(&tools->packed, kept.extent.bytes) : room;
    if (!room || !stored)
        return error_no_memory(err);
    TRY(scratch_read(tools->temp, kept.extent, stored, err));
    scratch_release(tools->temp, kept.extent);
    *got = kept.bytes;
    if (is_packed && LZ4_decompress_safe((const char *)stored, (char *)room, (int)kept.extent.bytes,
                                         (int)kept.bytes) != (int)kept.bytes)
        return error_set(err, STATUS_BAD_INPUT, "a temporary file is damaged");
    return STATUS_OK;
}

/* Reads until there is a whole line, or the input ends. */
static status read_lines(line_reader *self, error *err)
{
    buffer *text = &self->text;
    uint8_t terminator = line_tools_terminator(self->tools);
    text->bytes -= self->used_bytes;
    if (text->bytes)
        memmove(text->data, text->data + self->used_bytes, text->bytes);
    self->used_bytes = self->whole_bytes = 0;
    while (!self->whole_bytes && !self->has_ended) {
        if (stop_is_set(self->tools->stop))
            return error_stopped(err);
        if (text->bytes > self->tools->wanted->reading.record_limit_bytes)
            return format_refuse_long_record(self->tools->records, &(cutter){}, err);
        size_t got = 0;
        TRY(self->input->path || self->unpacker.is_open ? read_file(self, &got, err)
                                                        : read_stored(self, &got, err));
        const uint8_t *last = got ? memrchr(text->data + text->bytes, terminator, got) : nullptr;
        text->bytes += got;
        self->has_ended = !got;
        if (self->has_ended && text->bytes)
            buffer_append_byte(text, terminator);
        self->whole_bytes = last ? (size_t)(last - text->data) + 1 : got ? 0 : text->bytes;
    }
    return buffer_status(text, err);
}

/* Gives keys to the first `count` rows, or to as many as the room takes. */
static status encode(line_reader *self, size_t count, error *err)
{
    line_tools *tools = self->tools;
    self->row_count = tools->wanted->key_is_line ? count : 0;
    for (row *line = self->rows; line < self->rows + self->row_count; line++)
        *line = (row){line->record, line->record, line->record_bytes - 1, line->record_bytes};
    for (size_t wanted_bytes = LINE_BLOCK_BYTES; !self->row_count;) {
        uint8_t *room = buffer_reserve(&self->keys, wanted_bytes);
        if (!room)
            return error_no_memory(err);
        key_batch batch = {.rows = self->rows,
                           .cells = tools->cells,
                           .cell_stride = format_cell_count(tools->records),
                           .count = count,
                           .room = room,
                           .room_end = room + self->keys.capacity};
        TRY(key_encode(tools->encoder, &batch, err));
        self->row_count = batch.done;
        wanted_bytes = batch.wanted_bytes;
    }
    return STATUS_OK;
}

static status fill_rows(line_reader *self, error *err)
{
    line_tools *tools = self->tools;
    self->next_row = self->row_count = 0;
    if (self->used_bytes == self->whole_bytes)
        TRY(read_lines(self, err));
    if (!self->whole_bytes)
        return STATUS_OK;
    size_t count = 0;
    scanner_start(tools->splitter,
                  (span){self->text.data + self->used_bytes, self->whole_bytes - self->used_bytes});
    TRY(scanner_next(tools->splitter, self->rows, tools->cells, LINE_BATCH_ROWS, &count, err));
    TRY(encode(self, count, err));
    for (size_t i = 0; i < self->row_count; i++)
        self->used_bytes += self->rows[i].record_bytes;
    return STATUS_OK;
}

status line_reader_advance(line_reader *self, error *err)
{
    if (self->next_row == self->row_count)
        TRY(fill_rows(self, err));
    self->line = self->row_count ? &self->rows[self->next_row++] : nullptr;
    return STATUS_OK;
}

status line_reader_take_block(line_reader *self, span *lines, error *err)
{
    TRY(read_lines(self, err));
    *lines = (span){self->text.data, self->whole_bytes};
    self->used_bytes = self->whole_bytes;
    return STATUS_OK;
}

static status open_unpacker(line_reader *self, error *err)
{
    const char *path = (const char *)self->input->temp_path.data, *program = self->input->compressor;
    int file = system_open(path, O_RDONLY, 0, self->tools->stop);
    if (file < 0)
        return error_system(err, errno, "open failed: %s", path);
    unlink(path);
    int code = filter_open(&self->unpacker, program, true, file);
    return code ? error_system(err, code, "could not run compress program '%s' -d", program) : STATUS_OK;
}

status line_reader_open(line_reader *self, line_tools *tools, const line_input *input, error *err)
{
    *self = (line_reader){.tools = tools, .input = input, .fd = STDIN_FILENO};
    if (input->path && strcmp(input->path, "-") != 0)
        self->fd = system_open(input->path, O_RDONLY, 0, tools->stop);
    if (self->fd < 0)
        return error_system(err, errno, "open failed: %s", input->path);
    return input->temp_path.bytes ? open_unpacker(self, err) : STATUS_OK;
}

void line_reader_close(line_reader *self)
{
    if (self->fd > STDIN_FILENO)
        close(self->fd);
    filter_close(&self->unpacker);
    buffer_free(&self->text);
    buffer_free(&self->keys);
}

/* Writing. */

static status open_temp(line_tools *self, error *err)
{
    if (self->wanted->limits.spill == SPILL_NEVER)
        return error_set(err, STATUS_NO_MEMORY, "this merge needs a temporary file, and --spill is never");
    SCOPED_BUFFER directories = {};
    settings_collect(self->wanted->given, OPTION_TEMP, &directories);
    TRY(buffer_status(&directories, err));
    scratch_options options = {.directories = BUFFER_ITEMS(&directories, const char *),
                               .directory_count = BUFFER_COUNT(&directories, char *),
                               .workers = 1,
                               .worker_nodes = &(int){0},
                               .most_files = size_max(BUFFER_COUNT(&directories, char *), 1)};
    return scratch_create(&options, &self->temp, err);
}

static status store_block(line_tools *tools, span text, line_input *stored, error *err)
{
    stored_block kept = {.bytes = text.bytes};
    if (tools->wanted->limits.compression != CODEC_NONE) {
        uint8_t *room = buffer_reserve(&tools->packed, text.bytes);
        if (!room)
            return error_no_memory(err);
        int bytes =
            LZ4_compress_default((const char *)text.data, (char *)room, (int)text.bytes, (int)text.bytes - 1);
        text = bytes > 0 ? (span){room, (size_t)bytes} : text;
    }
    TRY(scratch_append(tools->temp, 0, &text, 1, &kept.extent, err));
    buffer_append(&stored->blocks, &kept, sizeof kept);
    return buffer_status(&stored->blocks, err);
}

/* The program needs a file of its own, and there may be more of those than descriptors, so it has a name. */
static status open_packer(line_writer *self, error *err)
{
    line_tools *tools = self->tools;
    SCOPED_BUFFER path = {};
    scratch_worker_directory(tools->temp, 0, &path);
    buffer_append(&path, "-XXXXXX", sizeof "-XXXXXX");
    TRY(buffer_status(&path, err));
    int file = mkostemp((char *)path.data, O_CLOEXEC);
    if (file < 0)
        return error_system(err, errno, "cannot create temporary file %s", (const char *)path.data);
    self->stored->temp_path = path;
    path = (buffer){};
    int code = filter_open(&self->packer, tools->compressor, false, file);
    if (code) {
        buffer_printf(tools->warnings, "could not run compress program '%s': %s\n", tools->compressor,
                      strerror(code));
        tools->compressor = nullptr;
    }
    self->stored->compressor = tools->compressor;
    return buffer_status(tools->warnings, err);
}

status line_writer_open_temp(line_writer *self, line_tools *tools, buffer *inputs, error *err)
{
    buffer_append(inputs, &(line_input){}, sizeof(line_input));
    TRY(buffer_status(inputs, err));
    *self = (line_writer){.tools = tools,
                          .stored = BUFFER_ITEMS(inputs, line_input) + BUFFER_COUNT(inputs, line_input) - 1};
    if (!tools->temp)
        TRY(open_temp(tools, err));
    return tools->compressor ? open_packer(self, err) : STATUS_OK;
}

/* A program that stops reading has failed, which is not the quiet end that a closed output is. */
static status write_packed(line_writer *self, span text, error *err)
{
    status result = system_write(self->packer.fd, TEMP_NAME, text.data, text.bytes, self->tools->stop, err);
    if (result == STATUS_OK || !self->packer.child || stop_is_set(self->tools->stop))
        return result;
    *err = (error){};
    return error_set(err, STATUS_BAD_INPUT, "'%s' [-d] terminated abnormally", self->packer.program);
}

static status line_writer_flush(line_writer *self, error *err)
{
    TRY(buffer_status(&self->pending, err));
    span text = buffer_span(&self->pending);
    if (self->packer.is_open)
        TRY(write_packed(self, text, err));
    else if (self->stored)
        TRY(text.bytes ? store_block(self->tools, text, self->stored, err) : STATUS_OK);
    else if (text.bytes)
        TRY(output_write(self->target, self->written_bytes, text, err));
    self->written_bytes += text.bytes;
    self->pending.bytes = 0;
    return STATUS_OK;
}

status line_writer_open(line_writer *self, line_tools *tools, error *err)
{
    const settings *given = tools->wanted->given;
    *self = (line_writer){.tools = tools, .annotates = settings_has(given, OPTION_GNU_DEBUG)};
    output_options options = {.sync = !settings_has(given, OPTION_NO_SYNC), .stop = tools->stop};
    return output_open(plan_output(tools->wanted, 0)->path, &options, &self->target, err);
}

static status annotate(line_writer *self, span record, error *err)
{
    line_tools *tools = self->tools;
    row line;
    size_t count;
    scanner_start(tools->splitter, record);
    TRY(scanner_next(tools->splitter, &line, tools->cells, 1, &count, err));
    gnu_keys_annotate(tools->wanted->keys, &tools->usage, (span){record.data, record.bytes - 1}, tools->cells,
                      &self->pending);
    return STATUS_OK;
}

status line_writer_add(line_writer *self, span record, error *err)
{
    if (self->annotates)
        TRY(annotate(self, record, err));
    else
        buffer_append(&self->pending, record.data, record.bytes);
    return self->pending.bytes >= LINE_BLOCK_BYTES ? line_writer_flush(self, err) : STATUS_OK;
}

status line_writer_commit(line_writer *self, error *err)
{
    TRY(line_writer_flush(self, err));
    if (self->stored)
        return self->packer.is_open ? filter_finish(&self->packer, err) : STATUS_OK;
    TRY(output_finish(self->target, err));
    staged_file *staged = output_staged(self->target);
    commit_options options = plan_commit_options(self->tools->wanted, 0);
    return staged ? commit_files(&staged, 1, &options, err) : STATUS_OK;
}

void line_writer_close(line_writer *self)
{
    filter_close(&self->packer);
    output_destroy(self->target);
    buffer_free(&self->pending);
}
