/* Threads fill blocks that fit their cache, and claim offsets in order. A file is then written in parallel,
 * and anything else by each thread in its turn. */
#include "tools/gen/stream.h"

#include "tools/common/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_ROWS = 8192, ROUND_BLOCKS = 64 };

typedef struct stream {
    const recipe *data;
    int fd;
    bool is_file;
    uint64_t claimed_bytes;
    atomic_bool is_done;
    atomic_int failure; /* An errno. */
} stream;

typedef struct block {
    char text[BLOCK_ROWS * ROW_MOST_BYTES];
    uint32_t ends[BLOCK_ROWS + 1];
} block;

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

static void write_blocks(stream *self, block *blocks, int threads, uint64_t first_row, uint64_t block_count)
{
#pragma omp parallel for ordered schedule(static, 1) num_threads(threads)
    for (uint64_t i = 0; i < block_count; i++) {
        block *own = &blocks[omp_get_thread_num()];
        uint64_t first = first_row + i * BLOCK_ROWS, left = self->data->rows - first, offset;
        size_t count = left < BLOCK_ROWS ? left : BLOCK_ROWS, bytes;
        if (!self->is_done)
            rows_write(self->data, first, count, own->text, own->ends);
#pragma omp ordered
        {
            offset = self->claimed_bytes;
            bytes = claim_rows(self, own, count);
            if (!self->is_file)
                put_bytes(self, own->text, bytes, offset);
        }
        if (self->is_file)
            put_bytes(self, own->text, bytes, offset);
    }
}

/* An OpenMP loop cannot be left early, so it runs in rounds. */
static void write_rows(stream *self, int threads)
{
    uint64_t block_count = (self->data->rows + BLOCK_ROWS - 1) / BLOCK_ROWS;
    if (!block_count)
        return;
    if (block_count < (uint64_t)threads)
        threads = (int)block_count;
    block *blocks = cli_allocate((size_t)threads, sizeof *blocks);
    uint64_t round = (uint64_t)threads * ROUND_BLOCKS;
    for (uint64_t first = 0; first < block_count && !self->is_done; first += round)
        write_blocks(self, blocks, threads, first * BLOCK_ROWS,
                     block_count - first < round ? block_count - first : round);
    free(blocks);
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
