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
constexpr int READER_POLL_MILLISECONDS = 5;
constexpr int OPEN_FLAGS = O_WRONLY | O_NOCTTY;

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

/* Only the end of a file that nothing else seems to write: appending, and a file that takes the messages too,
 * are for logs. */
static bool ends_own_file(int fd, off_t position)
{
    struct stat file, messages;
    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && position == file.st_size &&
           !(fcntl(fd, F_GETFL) & O_APPEND) &&
           (fstat(STDERR_FILENO, &messages) != 0 || messages.st_dev != file.st_dev ||
            messages.st_ino != file.st_ino);
}

/* A small output keeps to plain writes, which other processes that hold the descriptor can follow. */
static status become_positional(stream_writer *self, uint64_t sure_bytes, error *err)
{
    write_forecast coming = self->coming;
    if (coming.writers < 2 || !write_forecast_is_large((write_forecast){sure_bytes, true, coming.writers}))
        return STATUS_OK;
    self->coming = (write_forecast){};
    off_t position = lseek(self->file.fd, 0, SEEK_CUR);
    if (position < (off_t)self->written_bytes || !ends_own_file(self->file.fd, position))
        return STATUS_OK;
    self->base = (uint64_t)position - self->written_bytes;
    self->is_positional = true;
    coming.end = self->base + size_max(coming.end, sure_bytes);
    return file_writer_expect(&self->file, coming, err);
}

status stream_writer_expect(stream_writer *self, write_forecast coming, error *err)
{
    self->coming = coming;
    return become_positional(self, coming.is_exact ? coming.end : 0, err);
}

status stream_writer_write(stream_writer *self, uint64_t offset, span data, error *err)
{
    if (!self->is_positional)
        TRY(become_positional(self, self->written_bytes, err));
    self->written_bytes += data.bytes;
    if (self->is_positional)
        return file_writer_write(&self->file, self->base + offset, data, err);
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
    /* Whoever writes to the descriptor next must find it behind the output. */
    if (self->is_positional && lseek(self->file.fd, (off_t)(self->base + self->written_bytes), SEEK_SET) < 0)
        return cannot_write(self, errno, err);
    return descriptor_close_written(&self->file.fd, self->file.name, err);
}

void stream_writer_discard(stream_writer *self)
{
    file_writer_close(&self->file);
    /* An unfinished file would have holes, and might look whole. */
    while (self->file.fd >= 0 && self->is_positional && ftruncate(self->file.fd, (off_t)self->base) != 0 &&
           errno == EINTR) {
    }

    if (self->file.fd >= 0)
        close(self->file.fd);
}
