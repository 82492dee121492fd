/* A host may mix the versions, so each controller is resolved on its own: /proc/self/cgroup says which
 * hierarchy has it, and mountinfo says where that hierarchy, or a part of it, can be seen. */
#include "numa/cgroup.h"

#include <stdio.h>

static const char *const controller_names[CGROUP_CONTROLLERS] = {"memory", "cpu", "cpuset", "pids"};

typedef struct membership {
    char path[PATH_MAX]; /* From the hierarchy's top. */
    bool is_located;
} membership;

typedef struct mount_entry {
    char *top; /* The part of the hierarchy that is mounted. */
    char *point;
    const char *type;
    const char *options;
} mount_entry;

static bool list_holds(const char *list, const char *word)
{
    for (size_t bytes; *list; list += bytes + (list[bytes] == ',')) {
        bytes = strcspn(list, ",");
        if (span_equal((span){(const uint8_t *)list, bytes}, span_of_text(word)))
            return true;
    }
    return false;
}

static void read_memberships(const char *root, cgroup *groups, membership *members, kernel_fault *fault)
{
    SCOPED_KERNEL_FILE file;
    kernel_file_open(&file, root, "proc/self/cgroup", fault);
    for (char *path; (path = kernel_file_line(&file));) {
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        for (size_t i = 0; path && i < CGROUP_CONTROLLERS; i++) {
            bool is_v1 = list_holds(controllers, controller_names[i]);
            if (is_v1 || (!*controllers && !groups[i].is_v1)) {
                snprintf(members[i].path, sizeof members[i].path, "%s", path);
                groups[i].is_v1 = is_v1;
            }
        }
    }
}

/* mountinfo writes blanks and backslashes as three octal digits. */
static void unescape_path(char *path)
{
    for (char *at = path; (at = strchr(at, '\\')) && strspn(at + 1, "01234567") >= 3; at++) {
        *at = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
}

static bool parse_cgroup_mount(char *line, mount_entry *mount)
{
    char *tail = strstr(line, " - cgroup");
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    mount->top = strsep(&line, " ");
    mount->point = strsep(&line, " ");
    mount->type = strsep(&tail, " ");
    strsep(&tail, " ");
    mount->options = tail;
    if (!mount->top || !mount->point || !mount->options)
        return false;
    unescape_path(mount->top);
    unescape_path(mount->point);
    return true;
}

/* What is left of `path` under `top`, or null if it lies elsewhere. */
static const char *path_below(const char *path, const char *top)
{
    size_t bytes = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(path, top, bytes) != 0 || (path[bytes] && path[bytes] != '/'))
        return nullptr;
    const char *rest = path + bytes;
    if (strncmp(rest, "/../", 4) == 0 || strcmp(rest, "/..") == 0)
        return nullptr;
    return strcmp(rest, "/") == 0 ? "" : rest;
}

/* In a container the paths may not line up. Its mount is then its own group, unless a better one follows. */
static void locate_group(cgroup *self, membership *member, const char *root, const mount_entry *mount)
{
    const char *rest = path_below(member->path, mount->top);
    if (!rest && self->directory[0])
        return;
    int bytes =
        snprintf(self->directory, sizeof self->directory, "%s%s%s", root, mount->point, rest ? rest : "");
    if ((size_t)bytes >= sizeof self->directory)
        self->directory[0] = '\0';
    self->mount_bytes = strlen(root) + strlen(mount->point);
    member->is_located = rest != nullptr;
}

void cgroups_find(const char *root, cgroup groups[CGROUP_CONTROLLERS], kernel_fault *fault)
{
    membership members[CGROUP_CONTROLLERS];
    for (size_t i = 0; i < CGROUP_CONTROLLERS; i++) {
        groups[i].directory[0] = members[i].path[0] = '\0';
        groups[i].is_v1 = members[i].is_located = false;
    }
    read_memberships(root, groups, members, fault);

    SCOPED_KERNEL_FILE file;
    kernel_file_open(&file, root, "proc/self/mountinfo", fault);
    size_t located = 0;
    for (char *line; located < CGROUP_CONTROLLERS && (line = kernel_file_line(&file));) {
        mount_entry mount;
        if (!parse_cgroup_mount(line, &mount))
            continue;
        bool is_v2 = strcmp(mount.type, "cgroup2") == 0;
        for (size_t i = 0; i < CGROUP_CONTROLLERS; i++) {
            bool serves = groups[i].is_v1 ? !is_v2 && list_holds(mount.options, controller_names[i]) : is_v2;
            if (serves && !members[i].is_located) {
                locate_group(&groups[i], &members[i], root, &mount);
                located += members[i].is_located;
            }
        }
    }
}

static void climb_to_parent(cgroup *self)
{
    char *slash = strrchr(self->directory + self->mount_bytes, '/');
    *(slash ? slash : self->directory) = '\0';
}

/* The file lists count as reclaimable. They leave out tmpfs, which is charged as cache but cannot be dropped.
 */
static memory_room measure_room(const cgroup *self, uint64_t limit, const char *usage_name,
                                uint64_t reclaimable, kernel_fault *fault)
{
    uint64_t charged = kernel_read_number(self->directory, usage_name, 0, fault);
    return (memory_room){limit, limit_less(limit, limit_less(charged, reclaimable))};
}

/* Version 1 tells the least limit of all ancestors, hidden ones too, so a group with none ends the climb. */
static memory_room read_v1_memory(cgroup *self, uint64_t host_bytes, kernel_fault *fault)
{
    static const char *const labels[] = {"hierarchical_memory_limit", "total_active_file",
                                         "total_inactive_file"};
    uint64_t values[] = {0, 0, 0};
    kernel_read_labelled(self->directory, "memory.stat", labels, values, COUNT_OF(labels), fault);
    uint64_t limit =
        values[0] ? values[0] : kernel_read_number(self->directory, "memory.limit_in_bytes", NO_LIMIT, fault);
    if (limit < host_bytes)
        return measure_room(self, limit, "memory.usage_in_bytes", values[1] + values[2], fault);
    if (values[0])
        self->directory[self->mount_bytes] = '\0';
    return (memory_room){NO_LIMIT, NO_LIMIT};
}

static memory_room read_v2_memory(const cgroup *self, uint64_t host_bytes, kernel_fault *fault)
{
    uint64_t limit = limit_min(kernel_read_number(self->directory, "memory.max", NO_LIMIT, fault),
                               kernel_read_number(self->directory, "memory.high", NO_LIMIT, fault));
    if (limit >= host_bytes)
        return (memory_room){NO_LIMIT, NO_LIMIT};
    static const char *const labels[] = {"active_file", "inactive_file", "slab_reclaimable"};
    uint64_t values[] = {0, 0, 0};
    kernel_read_labelled(self->directory, "memory.stat", labels, values, COUNT_OF(labels), fault);
    return measure_room(self, limit, "memory.current", values[0] + values[1] + values[2], fault);
}

memory_room cgroup_memory(cgroup *self, uint64_t host_bytes, kernel_fault *fault)
{
    memory_room least = {NO_LIMIT, NO_LIMIT};
    for (; self->directory[0]; climb_to_parent(self)) {
        memory_room level =
            self->is_v1 ? read_v1_memory(self, host_bytes, fault) : read_v2_memory(self, host_bytes, fault);
        least.total_bytes = limit_min(least.total_bytes, level.total_bytes);
        least.free_bytes = limit_min(least.free_bytes, level.free_bytes);
    }
    return least;
}

static uint64_t read_quota_level(const cgroup *self)
{
    SCOPED_KERNEL_FILE file;
    kernel_file_open(&file, self->directory, self->is_v1 ? "cpu.cfs_quota_us" : "cpu.max", nullptr);
    const char *line = kernel_file_line(&file);
    uint64_t quota = line ? kernel_parse_number(&line, NO_LIMIT) : NO_LIMIT;
    uint64_t period = line ? kernel_parse_number(&line, 0) : 0;
    if (quota != NO_LIMIT && self->is_v1)
        period = kernel_read_number(self->directory, "cpu.cfs_period_us", 0, nullptr);
    return quota == NO_LIMIT || !period ? NO_LIMIT : size_divide_up(quota, period);
}

uint64_t cgroup_quota_cpus(cgroup *self)
{
    uint64_t least = NO_LIMIT;
    for (; self->directory[0]; climb_to_parent(self))
        least = limit_min(least, read_quota_level(self));
    return least;
}

uint64_t cgroup_spare_tasks(cgroup *self, kernel_fault *fault)
{
    uint64_t least = NO_LIMIT;
    bool is_root = true;
    for (; self->directory[0]; climb_to_parent(self)) {
        uint64_t tasks = kernel_read_number(self->directory, "pids.current", NO_LIMIT, fault);
        is_root = tasks == NO_LIMIT; /* The hierarchy's true root has no such file. */
        if (!is_root)
            least = limit_min(
                least, limit_less(kernel_read_number(self->directory, "pids.max", NO_LIMIT, fault), tasks));
    }
    return is_root ? least : 0;
}

size_t cgroup_cpuset_cpus(const cgroup *self)
{
    if (!self->directory[0])
        return 0;
    return kernel_count_list(self->directory,
                             self->is_v1 ? "cpuset.effective_cpus" : "cpuset.cpus.effective");
}
