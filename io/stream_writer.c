#include "io/stream_writer.h"

#include "base/system.h"
#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t FLUSH_STEP_BYTES = 8 * MIB;
enum { READER_POLL_MILLISECONDS = 5, OPEN_FLAGS = O_WRONLY | O_NOCTTY };

static status cannot_write(const stream_writer *self, int code, error *err)
{
    return error_system(err, code, "cannot write %s", self->file.name);
}

static status adapt_to_file(stream_writer *self, error *err)
{
    struct stat facts;
    int fd = self->file.fd;
    if (fd < 0 || fstat(fd, &facts) != 0)
        return cannot_write(self, errno, err);
    bool is_pipe = S_ISFIFO(facts.st_mode);
    if (is_pipe)
        descriptor_grow_pipe(fd);
    self->file.sync &= S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode);
    self->may_block = self->stop && (is_pipe || S_ISSOCK(facts.st_mode) || isatty(fd)) &&
                      !(fcntl(fd, F_GETFL) & O_NONBLOCK);
    return STATUS_OK;
}

status stream_writer_open_descriptor(stream_writer *self, int inherited, error *err)
{
    struct stat facts;
    if (fstat(inherited, &facts) != 0)
        return cannot_write(self, errno, err);
    if ((fcntl(inherited, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return cannot_write(self, EBADF, err);
    /* A pipe that is opened anew has flags of its own. */
    if (S_ISFIFO(facts.st_mode) && self->stop)
        self->file.fd =
            system_open(descriptor_path_of(inherited).text, OPEN_FLAGS | O_NONBLOCK, 0, self->stop);
    if (self->file.fd < 0)
        self->file.fd = fcntl(inherited, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return adapt_to_file(self, err);
}

status stream_writer_open_path(stream_writer *self, bool is_fifo, error *err)
{
    self->awaits_reader = is_fifo;
    if (is_fifo)
        return faccessat(AT_FDCWD, self->file.name, W_OK, AT_EACCESS) == 0 ? STATUS_OK
                                                                           : cannot_write(self, errno, err);
    self->file.fd = system_open(self->file.name, OPEN_FLAGS, 0, self->stop);
    return adapt_to_file(self, err);
}

static status await_reader(stream_writer *self, error *err)
{
    if (!self->awaits_reader)
        return STATUS_OK;
    while ((self->file.fd = system_open(self->file.name, OPEN_FLAGS | O_NONBLOCK, 0, nullptr)) < 0 &&
           errno == ENXIO) {
        if (stop_is_set(self->stop))
            return error_stopped(err);
        poll(nullptr, 0, READER_POLL_MILLISECONDS);
    }
    self->awaits_reader = self->file.fd < 0;
    return adapt_to_file(self, err);
}

/* A descriptor that polls as writable takes PIPE_BUF bytes without blocking. */
static status write_in_pieces(const stream_writer *self, span data, error *err)
{
    for (size_t done = 0; done < data.bytes;) {
        if (stop_is_set(self->stop))
            return error_stopped(err);
        int ready = poll(&(struct pollfd){.fd = self->file.fd, .events = POLLOUT}, 1, STOP_POLL_MILLISECONDS);
        if (ready == 0 || (ready < 0 && errno == EINTR))
            continue;
        size_t bytes = size_min(data.bytes - done, PIPE_BUF);
        TRY(system_write(self->file.fd, self->file.name, data.data + done, bytes, self->stop, err));
        done += bytes;
    }
    return STATUS_OK;
}

status stream_writer_write(stream_writer *self, span data, error *err)
{
    TRY(await_reader(self, err));
    if (self->may_block)
        return write_in_pieces(self, data, err);
    TRY(system_write(self->file.fd, self->file.name, data.data, data.bytes, self->stop, err));

    self->unflushed_bytes += data.bytes;
    if (self->file.sync && self->unflushed_bytes >= FLUSH_STEP_BYTES) {
        off_t end = lseek(self->file.fd, 0, SEEK_CUR);
        if (end >= (off_t)self->unflushed_bytes)
            file_writer_start_flush(&self->file, (uint64_t)end - self->unflushed_bytes,
                                    self->unflushed_bytes);
        self->unflushed_bytes = 0;
    }
    return STATUS_OK;
}

status stream_writer_finish(stream_writer *self, error *err)
{
    TRY(await_reader(self, err));
    TRY(file_writer_finish(&self->file, err));
    return descriptor_close_written(&self->file.fd, self->file.name, err);
}

void stream_writer_discard(stream_writer *self)
{
    if (self->file.fd >= 0)
        close(self->file.fd);
}
