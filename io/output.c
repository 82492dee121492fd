/* Finds out what a path leads to, and passes each call to the writer for that kind of output. */
#include "io/output.h"

#include "base/system.h"
#include "io/descriptor.h"
#include "io/staged_file.h"
#include "io/stream_writer.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum output_kind {
    OUTPUT_STAGED,
    OUTPUT_JOINED, /* Another process's staged file. */
    OUTPUT_MEMORY,
    OUTPUT_STREAM,
    OUTPUT_CONSUMER,
} output_kind;

struct output {
    output_kind kind;
    bool finished;
    const stop_latch *stop;
    staged_file staged; /* Holds the descriptor of a joined file too. */
    file_writer file;
    stream_writer stream;
    output_consumer consumer;
    uint8_t *memory;
    size_t capacity;
    char name[];
};

static status output_create(output_kind kind, const char *name, const output_options *options,
                            output **created, error *err)
{
    size_t name_bytes = strlen(name) + 1;
    output *self = calloc(1, sizeof *self + name_bytes);
    if (!self)
        return error_no_memory(err);
    memcpy(self->name, name, name_bytes);
    self->kind = kind;
    self->stop = options->stop;
    self->staged = (staged_file){.name = self->name, .how = options->how, .fd = -1, .replaced_fd = -1};
    self->file = (file_writer){.fd = -1, .name = self->name, .sync = options->sync};
    self->stream = (stream_writer){.file = self->file, .stop = options->stop};
    *created = self;
    return STATUS_OK;
}

static status hand_over(output *self, status result, output **opened)
{
    self->file.fd = self->staged.fd;
    if (result == STATUS_OK)
        *opened = self;
    else
        output_destroy(self);
    return result;
}

static status open_target(output *self, const char *target, error *err)
{
    int inherited = path_descriptor(target);
    if (inherited >= 0)
        return stream_writer_open_descriptor(&self->stream, inherited, err);

    /* By the path as given, so that the kernel's rules on following other users' symlinks apply. */
    struct stat facts;
    bool exists = stat(self->name, &facts) == 0;
    if (!exists && errno != ENOENT)
        return error_system(err, errno, "cannot write %s", self->name);
    if (exists && !S_ISREG(facts.st_mode))
        return stream_writer_open_path(&self->stream, S_ISFIFO(facts.st_mode), err);
    self->kind = OUTPUT_STAGED;
    return staged_file_open(&self->staged, target, exists ? &facts : nullptr, err);
}

status output_open(const char *path, const output_options *options, output **opened, error *err)
{
    bool is_standard = !path || strcmp(path, "-") == 0;
    output *self;
    TRY(output_create(OUTPUT_STREAM, is_standard ? "standard output" : path, options, &self, err));
    if (is_standard)
        return hand_over(self, stream_writer_open_descriptor(&self->stream, STDOUT_FILENO, err), opened);

    SCOPED_BUFFER target = {};
    status result = path_follow_links(path, &target, err);
    if (result == STATUS_OK)
        result = open_target(self, buffer_text(&target), err);

    return hand_over(self, result, opened);
}

status output_open_consumer(output_consumer consumer, output **opened, error *err)
{
    TRY(output_create(OUTPUT_CONSUMER, "the output", &(output_options){}, opened, err));
    (*opened)->consumer = consumer;
    return STATUS_OK;
}

status output_open_memory(uint8_t *data, size_t capacity, output **opened, error *err)
{
    TRY(output_create(OUTPUT_MEMORY, "the output", &(output_options){}, opened, err));
    (*opened)->memory = data;
    (*opened)->capacity = capacity;
    return STATUS_OK;
}

status output_join(const char *joined_path, size_t writer, const output_options *options, output **opened,
                   error *err)
{
    output *self;
    TRY(output_create(OUTPUT_JOINED, joined_path, options, &self, err));
    self->file.fd = self->staged.fd = system_open(joined_path, O_WRONLY | O_NOFOLLOW, 0, options->stop);
    status result =
        self->staged.fd >= 0
            ? file_writer_join(&self->file, writer, err)
            : error_system(err, errno, "cannot open %s, which must be on a file system that all ranks share",
                           joined_path);
    return hand_over(self, result, opened);
}

void output_destroy(output *self)
{
    if (!self)
        return;
    file_writer_close(&self->file);
    staged_file_discard(&self->staged);
    stream_writer_discard(&self->stream);
    free(self);
}

static bool is_file(const output *self)
{
    return self->kind == OUTPUT_STAGED || self->kind == OUTPUT_JOINED;
}

bool output_is_positional(const output *self)
{
    return is_file(self) || self->kind == OUTPUT_MEMORY || self->stream.is_positional;
}

uint64_t output_file_offset(const output *self, uint64_t offset)
{
    return self->stream.is_positional ? self->stream.base + offset : offset;
}

bool output_takes_a_lock(const output *self)
{
    return self->kind != OUTPUT_MEMORY &&
           !file_writer_is_direct(is_file(self) ? &self->file : &self->stream.file);
}

static status check_room(const output *self, uint64_t offset, uint64_t bytes, error *err)
{
    if (offset > self->capacity || bytes > self->capacity - offset)
        return error_set(err, STATUS_USAGE, "the output does not fit the %zu bytes given for it",
                         self->capacity);
    return STATUS_OK;
}

status output_expect(output *self, write_forecast coming, error *err)
{
    if (!is_file(self) && self->kind != OUTPUT_STREAM)
        return STATUS_OK;
    sigset_t held = write_signals_hold();
    return write_signals_release(&held, is_file(self) ? file_writer_expect(&self->file, coming, err)
                                                      : stream_writer_expect(&self->stream, coming, err));
}

status output_write(output *self, uint64_t offset, span data, error *err)
{
    assert(!self->finished);
    if (stop_is_set(self->stop))
        return error_stopped(err);
    if (data.bytes == 0)
        return STATUS_OK;
    if (self->kind == OUTPUT_CONSUMER)
        return self->consumer.write(self->consumer.context, data, err);
    if (self->kind == OUTPUT_MEMORY) {
        TRY(check_room(self, offset, data.bytes, err));
        memcpy(self->memory + offset, data.data, data.bytes);
        return STATUS_OK;
    }
    sigset_t held = write_signals_hold();
    return write_signals_release(&held, is_file(self)
                                            ? file_writer_write(&self->file, offset, data, err)
                                            : stream_writer_write(&self->stream, offset, data, err));
}

static status finish_file(output *self, error *err)
{
    if (self->staged.fd < 0) { /* It was published. */
        self->file.fd = self->staged.fd =
            system_open(buffer_text(&self->staged.hidden), O_WRONLY | O_NOFOLLOW, 0, nullptr);
        if (self->staged.fd < 0)
            return error_system(err, errno, "cannot write %s", self->name);
    }
    TRY(file_writer_drain(&self->file, err));
    TRY(staged_file_inherit(&self->staged, err));
    TRY(file_writer_finish(&self->file, err));
    /* A nameless file lives only by its descriptor. */
    if (self->kind == OUTPUT_STAGED && !self->staged.has_hidden_name)
        return STATUS_OK;
    return descriptor_close_written(&self->staged.fd, self->name, err);
}

status output_finish(output *self, error *err)
{
    if (self->finished)
        return STATUS_OK;
    if (is_file(self))
        TRY(finish_file(self, err));
    else if (self->kind == OUTPUT_STREAM)
        TRY(stream_writer_finish(&self->stream, err));
    self->finished = true;
    return STATUS_OK;
}

status output_park(output *self, error *err)
{
    assert(self->finished);
    return self->kind == OUTPUT_STAGED ? staged_file_park(&self->staged, err) : STATUS_OK;
}

status output_examine(output *self, struct stat *facts, error *err)
{
    *facts = (struct stat){};
    return self->kind == OUTPUT_STAGED ? staged_file_examine(&self->staged, facts, err) : STATUS_OK;
}

staged_file *output_staged(output *self)
{
    return self->kind == OUTPUT_STAGED ? &self->staged : nullptr;
}

status output_publish(output *self, const char **joined_path, error *err)
{
    if (self->kind != OUTPUT_STAGED)
        return error_set(err, STATUS_USAGE, "several ranks cannot write %s; name a regular file with -o",
                         self->name);
    TRY(staged_file_park(&self->staged, err));
    *joined_path = buffer_text(&self->staged.hidden);
    return STATUS_OK;
}
