/* Threads fill blocks that fit their cache, and claim offsets in order. A file is then written in parallel,
 * and anything else by each thread in its turn. */
#include "tools/gen/stream.h"

#include "base/turn.h"
#include "numa/crew.h"
#include "tools/common/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t BLOCK_ROWS = 8192;

typedef struct block {
    char text[BLOCK_ROWS * ROW_MOST_BYTES];
    uint32_t ends[BLOCK_ROWS + 1];
} block;

typedef struct stream {
    const recipe *data;
    int fd;
    bool is_file;
    uint64_t block_count;
    _Atomic uint64_t next_block;
    waiting_room room;
    turn claiming;
    uint64_t claimed_bytes;
    atomic_bool is_done;
    atomic_int failure; /* An errno. */
} stream;

static void put_bytes(stream *self, const char *text, size_t bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes && !self->failure;) {
        ssize_t count = self->is_file ? pwrite(self->fd, text + done, bytes - done, (off_t)(offset + done))
                                      : write(self->fd, text + done, bytes - done);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno != EINTR) {
            self->failure = errno;
            self->is_done = true;
        }
    }
}

/* Takes the rows that still fit, and returns their bytes. */
static size_t claim_rows(stream *self, const block *made, size_t count)
{
    if (self->is_done)
        return 0;
    while (made->ends[count] > self->data->most_bytes - self->claimed_bytes) {
        count--;
        self->is_done = true;
    }
    self->claimed_bytes += made->ends[count];
    return made->ends[count];
}

static void write_block(stream *self, uint64_t number, block *own)
{
    uint64_t first = number * BLOCK_ROWS;
    size_t count = size_min(self->data->rows - first, BLOCK_ROWS);
    rows_write(self->data, first, count, own->text, own->ends);
    error err;
    (void)turn_wait(&self->claiming, number, nullptr, &err); /* With no latch it cannot fail. */
    uint64_t offset = self->claimed_bytes;
    size_t bytes = claim_rows(self, own, count);
    if (!self->is_file)
        put_bytes(self, own->text, bytes, offset);
    turn_pass(&self->claiming);
    if (self->is_file)
        put_bytes(self, own->text, bytes, offset);
}

/* A thread with no memory for a block leaves the work to the others. */
static void write_blocks(void *context, size_t, size_t)
{
    stream *self = context;
    block *own = malloc(sizeof *own);
    for (uint64_t number; own && !self->is_done && (number = self->next_block++) < self->block_count;)
        write_block(self, number, own);
    free(own);
}

static void write_rows(stream *self, int threads)
{
    self->block_count = size_divide_up(self->data->rows, BLOCK_ROWS);
    waiting_room_init(&self->room);
    self->claiming = (turn){&self->room, 0};
    crew writers;
    crew_init(&writers);
    crew_run(&writers, size_min(self->block_count, (size_t)threads), write_blocks, self);
    crew_free(&writers);
    waiting_room_destroy(&self->room);
    /* Stacks may have taken the last of the address space, and are gone now. */
    if (!self->next_block)
        write_blocks(self, 0, 1);
    if (!self->next_block && !self->is_done)
        self->failure = ENOMEM;
}

void stream_write(const recipe *data, const char *path, int threads)
{
    stream self = {.data = data, .fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666) : STDOUT_FILENO};
    if (path && self.fd < 0)
        cli_fail("cannot create %s: %s", path, strerror(errno));
    struct stat target;
    self.is_file = path && fstat(self.fd, &target) == 0 && S_ISREG(target.st_mode);

    const char *header = rows_header(data->kind);
    self.claimed_bytes = strlen(header);
    put_bytes(&self, header, self.claimed_bytes, 0);
    write_rows(&self, threads);

    /* Parallel writes may have left holes, which must not pass for data. */
    if (self.failure && self.is_file && ftruncate(self.fd, 0) != 0)
        cli_warn("%s is incomplete", path);
    if (close(self.fd) != 0 && !self.failure)
        self.failure = errno;
    if (self.failure)
        cli_fail("cannot write %s: %s", path ? path : "standard output", strerror(self.failure));
}
