#include "io/job_mark.h"

#include "base/hash.h"
#include "base/system.h"
#include "io/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_PREFIX "numasort"

typedef struct process_facts {
    uint64_t id;
    uint64_t start_ticks;
    bool has_ended; /* Its parent has yet to collect it. */
} process_facts;

/* The fields are in proc(5). The second is the program's name, which may hold anything. */
static bool read_process(const char *path, process_facts *facts)
{
    constexpr int STATE_FIELD = 3;
    constexpr int THREADS_FIELD = 20;
    constexpr int START_FIELD = 22;
    buffer contents = {};
    error ignored;
    bool is_read = system_read_file(path, &contents, &ignored) == STATUS_OK;
    const char *text = buffer_text(&contents), *space = is_read ? strrchr(text, ')') : nullptr;
    *facts = (process_facts){.id = strtoull(text, nullptr, 10)};
    for (int field = STATE_FIELD; field <= START_FIELD && space && (space = strchr(space + 1, ' '));
         field++) {
        uint64_t number = strtoull(space, nullptr, 10);
        if (field == STATE_FIELD)
            facts->has_ended = space[1] == 'Z';
        else if (field == THREADS_FIELD)
            facts->has_ended &= number <= 1;
        else if (field == START_FIELD)
            facts->start_ticks = number;
    }
    bool is_whole = space != nullptr;
    buffer_free(&contents);
    return is_whole;
}

static uint64_t find_realm(void)
{
    buffer identity = {};
    error ignored;
    struct stat processes, clock = {};
    uint64_t realm = 0;
    if (system_read_file("/proc/sys/kernel/random/boot_id", &identity, &ignored) == STATUS_OK &&
        stat("/proc/self/ns/pid", &processes) == 0 &&
        (stat("/proc/self/ns/time", &clock) == 0 || errno == ENOENT)) {
        buffer_append(&identity, &processes.st_ino, sizeof processes.st_ino);
        buffer_append(&identity, &clock.st_ino, sizeof clock.st_ino);
        realm = identity.failed ? 0 : hash_bytes(buffer_span(&identity), 0);
    }
    buffer_free(&identity);
    return realm;
}

job_mark job_mark_create(void)
{
    job_mark self = {.process = (uint64_t)getpid(), .token = unique_name_token()};
    process_facts facts;
    /* The ids differ if /proc belongs to another namespace, and then it says nothing about our neighbours. */
    if (read_process("/proc/self/stat", &facts) && facts.id == self.process) {
        self.start_ticks = facts.start_ticks;
        self.realm = find_realm();
    }
    return self;
}

void job_mark_append_name(const job_mark *self, size_t choice, size_t worker, buffer *path)
{
    buffer_printf(path, NAME_PREFIX "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%zu-%zu", self->realm,
                  self->process, self->start_ticks, self->token, choice, worker);
}

static bool parse_name(const char *name, job_mark *owner)
{
    uint64_t choice, worker;
    uint64_t *const numbers[] = {&owner->realm, &owner->process, &owner->start_ticks,
                                 &owner->token, &choice,         &worker};
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
        return false;
    name += strlen(NAME_PREFIX);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (*name != '-')
            return false;
        char *end;
        *numbers[i] = strtoull(name + 1, &end, 16);
        name = end;
    }
    return *name == '\0' && owner->process > 0 && owner->process <= INT32_MAX;
}

static bool is_dead(const job_mark *owner)
{
    char path[64];
    process_facts facts;
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/stat", owner->process);
    if (read_process(path, &facts))
        return facts.has_ended || facts.start_ticks != owner->start_ticks;
    /* /proc may hide other users' processes. */
    return kill((pid_t)owner->process, 0) != 0 && errno == ESRCH;
}

void job_mark_sweep(const job_mark *self, const char *parent)
{
    DIR *listing = self->realm ? opendir(parent) : nullptr;
    if (!listing)
        return;
    job_mark owner, judged = {};
    bool judged_dead = false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!parse_name(entry->d_name, &owner) || owner.realm != self->realm)
            continue;
        if (owner.process != judged.process || owner.start_ticks != judged.start_ticks) {
            judged = owner;
            judged_dead = is_dead(&owner);
        }
        /* This removes nothing but an empty directory, and follows no symlink. */
        int home = dirfd(listing);
        if (judged_dead && home >= 0)
            unlinkat(home, entry->d_name, AT_REMOVEDIR);
    }
    closedir(listing);
}
