/* Lines pass through a fixed buffer, because mountinfo on a container host can run to megabytes. */
#include "numa/kernel_file.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void note_fault(const kernel_file *self, int code)
{
    if (!self->fault || self->fault->code)
        return;
    self->fault->code = code;
    snprintf(self->fault->name, sizeof self->fault->name, "%s", self->name);
}

void kernel_file_open(kernel_file *self, const char *directory, const char *name, kernel_fault *fault)
{
    char path[PATH_MAX];
    bool fits = (size_t)snprintf(path, sizeof path, "%s/%s", directory, name) < sizeof path;
    self->fd = fits ? system_open(path, O_RDONLY, 0, nullptr) : -1;
    self->name = name;
    self->fault = fault;
    self->start = self->end = 0;
    if (fits && self->fd < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != EPERM)
        note_fault(self, errno);
}

void kernel_file_close(kernel_file *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

/* The kernel ends every line, so a rest with no line end was cut by a failed read and is dropped. */
char *kernel_file_line(kernel_file *self)
{
    bool is_overlong = false;
    while (self->fd >= 0) {
        char *line = self->text + self->start;
        size_t held = self->end - self->start;
        char *line_end = held ? memchr(line, '\n', held) : nullptr;
        if (line_end) {
            *line_end = '\0';
            self->start += (size_t)(line_end - line) + 1;
            if (!is_overlong)
                return line;
            is_overlong = false;
            continue;
        }
        if (held == sizeof self->text) {
            is_overlong = true;
            held = 0;
        }
        memmove(self->text, line, held);
        size_t got = 0;
        error err;
        if (system_read_some(self->fd, self->name, self->text + held, sizeof self->text - held, &got, nullptr,
                             &err) != STATUS_OK) {
            note_fault(self, err.system_code ? err.system_code : ENOMEM);
            got = 0;
        }
        self->start = 0;
        self->end = held + got;
        if (!got)
            kernel_file_close(self);
    }
    return nullptr;
}

uint64_t kernel_parse_number(const char **text, uint64_t absent)
{
    const char *digits = *text + strspn(*text, " \t");
    if (*digits < '0' || *digits > '9')
        return absent;
    char *end;
    uint64_t value = strtoull(digits, &end, 10);
    *text = end;
    return value;
}

uint64_t kernel_read_number(const char *directory, const char *name, uint64_t absent, kernel_fault *fault)
{
    SCOPED_KERNEL_FILE file;
    kernel_file_open(&file, directory, name, fault);
    const char *line = kernel_file_line(&file);
    return line ? kernel_parse_number(&line, absent) : absent;
}

void kernel_read_labelled(const char *directory, const char *name, const char *const *labels,
                          uint64_t *values, size_t count, kernel_fault *fault)
{
    SCOPED_KERNEL_FILE file;
    kernel_file_open(&file, directory, name, fault);
    size_t found = 0;
    for (const char *line; found < count && (line = kernel_file_line(&file));) {
        span label = {(const uint8_t *)line, strcspn(line, ": \t")};
        const char *number = line + label.bytes + (line[label.bytes] == ':');
        for (size_t i = 0; i < count; i++) {
            if (span_equal(label, span_of_text(labels[i]))) {
                values[i] = kernel_parse_number(&number, values[i]);
                found++;
            }
        }
    }
}

size_t kernel_count_list(const char *directory, const char *name)
{
    SCOPED_KERNEL_FILE file;
    kernel_file_open(&file, directory, name, nullptr);
    const char *text = kernel_file_line(&file);
    size_t count = 0;
    for (uint64_t first; text && (first = kernel_parse_number(&text, NO_LIMIT)) != NO_LIMIT;) {
        text += *text == '-';
        count += kernel_parse_number(&text, first) - first + 1;
        text += *text == ',';
    }
    return count;
}
