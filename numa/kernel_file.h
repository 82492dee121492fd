/* The text files of /proc and /sys. Nothing here allocates, so a host short of memory still shows its limits.
 */
#ifndef NUMA_KERNEL_FILE_H
#define NUMA_KERNEL_FILE_H

#include "base/bytes.h"

constexpr uint64_t NO_LIMIT = UINT64_MAX;
constexpr size_t KERNEL_LINE_BYTES = 8192;

/* The first file that exists but could not be read, so that a limit in it is unknown rather than absent. A
 * caller with only speed at stake passes null for it. */
typedef struct kernel_fault {
    int code; /* An errno, or 0. */
    char name[64];
} kernel_fault;

typedef struct kernel_file {
    int fd;
    const char *name;
    kernel_fault *fault;
    size_t start, end; /* The part of `text` that is not handed out yet. */
    char text[KERNEL_LINE_BYTES];
} kernel_file;

static inline uint64_t limit_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t limit_less(uint64_t limit, uint64_t taken)
{
    return limit == NO_LIMIT ? limit : limit - limit_min(limit, taken);
}

/* A file that is missing or forbidden reads as empty. */
void kernel_file_open(kernel_file *self, const char *directory, const char *name, kernel_fault *fault);
/* The next line without its end, valid until the next call; null after the last. Overlong lines are skipped.
 */
char *kernel_file_line(kernel_file *self);
void kernel_file_close(kernel_file *self);
#define SCOPED_KERNEL_FILE [[gnu::cleanup(kernel_file_close)]] kernel_file

/* Reads digits after any blanks, and moves past them. With no digits, as in "max" or "-1", gives `absent`. */
uint64_t kernel_parse_number(const char **text, uint64_t absent);
/* The number that a file starts with. */
uint64_t kernel_read_number(const char *directory, const char *name, uint64_t absent, kernel_fault *fault);
/* From lines of "label number". A value whose label is missing is left as it is. */
void kernel_read_labelled(const char *directory, const char *name, const char *const *labels,
                          uint64_t *values, size_t count, kernel_fault *fault);
/* The length of a list such as "0-3,8", or 0 if there is none. */
size_t kernel_count_list(const char *directory, const char *name);

#endif
