#include "engine/plan/file_uses.h"

#include "engine/checkpoint/files.h"
#include "engine/plan/part_names.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

static const struct {
    bool is_written;
    const char *words;
} ROLES[] = {
    [ROLE_INPUT] = {false, "an input"},
    [ROLE_INPUT_LIST] = {false, "the list of inputs"},
    [ROLE_KEY_LIST] = {false, "a key's list"},
    [ROLE_JOB_FILE] = {false, "the job file"},
    [ROLE_DATABASE_LOG] = {false, "a file that SQLite keeps beside the database"},
    [ROLE_OUTPUT] = {true, "an output"},
    [ROLE_REJECTS] = {true, "the --reject file"},
    [ROLE_REJECT_LOG] = {true, "the --reject-log file"},
    [ROLE_STATS] = {true, "the --stats file"},
    [ROLE_CHECKPOINT] = {true, "part of the checkpoint"},
};

bool file_role_is_written(file_role role)
{
    return ROLES[role].is_written;
}

const char *file_role_words(file_role role)
{
    return ROLES[role].words;
}

/* Identities. */

static fingerprint identity_of(const struct stat *facts)
{
    return (fingerprint){facts->st_ino, facts->st_dev};
}

/* Walks up from a missing file to the nearest directory that exists, through links that dangle. */
static status identify_missing(const char *path, fingerprint *identity, error *err)
{
    SCOPED_BUFFER place = {}, target = {}, names = {};
    buffer_append_text(&place, path);
    struct stat facts;
    for (bool exists = false; !exists;) {
        TRY(buffer_status(&place, err));
        TRY(path_follow_links(buffer_text(&place), &target, err));
        while (target.bytes > 1 && target.data[target.bytes - 1] == '/')
            target.bytes--;
        const char *text = buffer_text(&target), *leaf = text + path_directory_bytes(text);
        /* Where .. leads from a missing directory would change when that is made. */
        if (!*text || strcmp(leaf, "..") == 0 || strcmp(text, ".") == 0)
            return error_system(err, ENOENT, "cannot create %s", path);
        if (strcmp(leaf, ".") != 0)
            buffer_append(&names, leaf, strlen(leaf) + 1);
        place.bytes = 0;
        buffer_append(&place, leaf == text ? "." : text, size_max((size_t)(leaf - text), 1));
        while (place.bytes > 1 && place.data[place.bytes - 1] == '/')
            place.bytes--;
        TRY(buffer_status(&place, err));
        exists = stat(buffer_text(&place), &facts) == 0;
        if (!exists && errno != ENOENT)
            return error_system(err, errno, "cannot create %s", path);
    }
    *identity = identity_of(&facts);
    buffer_append(&names, identity, sizeof *identity);
    *identity = hash_fingerprint(buffer_span(&names));
    return buffer_status(&names, err);
}

/* Sets the empty `target` to where the path's links lead. */
static status identify(file_use *use, const char *path, const glance *known, buffer *target,
                       struct stat *facts, error *err)
{
    use->state = FILE_EXEMPT;
    *facts = (struct stat){};
    bool is_known = glance_recall(known, facts);
    if (is_known)
        buffer_append_text(target, path);
    TRY(is_known ? buffer_status(target, err) : path_follow_links(path, target, err));
    int fd = path_descriptor(buffer_text(target));
    if (is_known || (fd >= 0 ? fstat(fd, facts) : stat(path, facts)) == 0) {
        if (S_ISREG(facts->st_mode))
            use->state = fd >= 0 ? FILE_INHERITED : FILE_NAMED;
        use->identity = identity_of(facts);
        use->is_empty = facts->st_size == 0;
        return STATUS_OK;
    }
    if (errno != ENOENT && errno != EBADF)
        return error_system(err, errno, "cannot open %s", path);
    /* A missing input is reported when it is opened. */
    if (errno == EBADF || use->role == ROLE_INPUT)
        return STATUS_OK;
    use->state = FILE_MISSING;
    use->is_empty = true;
    return identify_missing(path, &use->identity, err);
}

status file_use_identify(file_use *use, const char *path, error *err)
{
    SCOPED_BUFFER target = {};
    struct stat facts;
    return identify(use, path, nullptr, &target, &facts, err);
}

/* The files that the options name. */

typedef struct walk {
    file_visitor *visit;
    void *visitor;
    uint32_t input;
} walk;

static status visit_named(walk self, const char *name, file_role role, error *err)
{
    if (!name)
        return STATUS_OK;
    file_use use = {.name = name, .input = self.input, .role = role};
    bool takes_dash = role != ROLE_KEY_LIST && role != ROLE_JOB_FILE, is_written = file_role_is_written(role);
    if (!takes_dash || strcmp(name, "-") != 0)
        return self.visit(self.visitor, name, use, err);
    use.name = is_written ? "standard output" : "standard input";
    return self.visit(self.visitor, is_written ? "/dev/fd/1" : "/dev/fd/0", use, err);
}

static status visit_output(walk self, const plan *wanted, size_t index, error *err)
{
    const char *pattern = plan_output(wanted, index)->path;
    if (!part_names_are_numbered(pattern))
        return visit_named(self, pattern ? pattern : "-", ROLE_OUTPUT, err);
    SCOPED_BUFFER path = {};
    for (uint32_t part = 0; part < wanted->parts; part++) {
        TRY(part_names_make(pattern, part, &path, err));
        file_use use = {.name = pattern, .output = (uint32_t)index, .part = part, .role = ROLE_OUTPUT};
        TRY(self.visit(self.visitor, buffer_text(&path), use, err));
    }
    return STATUS_OK;
}

status file_uses_visit(const plan *wanted, const plan_context *context, file_visitor *visit, void *visitor,
                       error *err)
{
    static const struct {
        option_id option;
        file_role role;
    } NAMED[] = {{OPTION_FILES0_FROM, ROLE_INPUT_LIST},
                 {OPTION_JOB, ROLE_JOB_FILE},
                 {OPTION_REJECT, ROLE_REJECTS},
                 {OPTION_REJECT_LOG, ROLE_REJECT_LOG},
                 {OPTION_STATS, ROLE_STATS}};
    walk self = {visit, visitor, 0};
    for (uint32_t i = 0; !context->given_source && i < plan_input_count(wanted); i++)
        TRY(visit_named((walk){visit, visitor, i}, plan_paths(wanted)[i], ROLE_INPUT, err));
    const key_list *lists[] = {wanted->keys, wanted->hashed_keys};
    for (size_t i = 0; i < COUNT_OF(lists) && lists[i]; i++)
        for (size_t key = 0; key < key_list_count(lists[i]); key++)
            TRY(visit_named(self, key_list_file(lists[i], key), ROLE_KEY_LIST, err));
    for (size_t i = 0; i < COUNT_OF(NAMED); i++)
        TRY(visit_named(self, settings_value(wanted->given, NAMED[i].option), NAMED[i].role, err));
    for (size_t i = 0; plan_writes_records(wanted, context) && i < plan_output_count(wanted); i++)
        TRY(visit_output(self, wanted, i, err));
    return STATUS_OK;
}

/* The list. */

typedef struct lister {
    const plan *wanted;
    buffer *uses;
    const char *checkpoint;
    bool reads_database;
} lister;

static status add(lister *self, file_use use, const char *path, error *err)
{
    TRY(file_use_identify(&use, path, err));
    if (use.state != FILE_EXEMPT)
        buffer_append(self->uses, &use, sizeof use);
    return buffer_status(self->uses, err);
}

static status add_if_of_checkpoint(lister *self, const char *leaf, error *err)
{
    static const char RUNS[] = "runs-";
    const char *rest = strncmp(leaf, RUNS, strlen(RUNS)) == 0 ? leaf + strlen(RUNS) : "";
    bool is_of_runs = *rest && (!rest[strspn(rest, "0123456789.")] || strcmp(rest, "rejected") == 0);
    if (!self->checkpoint ||
        (!is_of_runs && strcmp(leaf, MANIFEST_FILE) != 0 && strcmp(leaf, LOCK_FILE) != 0))
        return STATUS_OK;
    SCOPED_BUFFER path = {};
    buffer_printf(&path, "%s/%s", self->checkpoint, leaf);
    TRY(buffer_status(&path, err));
    return add(self, (file_use){.name = self->checkpoint, .role = ROLE_CHECKPOINT}, buffer_text(&path), err);
}

static status add_checkpoint(lister *self, error *err)
{
    TRY(add(self, (file_use){.name = self->checkpoint, .role = ROLE_CHECKPOINT}, self->checkpoint, err));
    /* One that cannot be opened is reported when the job takes it. */
    DIR *listing = opendir(self->checkpoint);
    status result = STATUS_OK;
    for (const struct dirent *entry; listing && result == STATUS_OK && (entry = readdir(listing));)
        result = add_if_of_checkpoint(self, entry->d_name, err);
    if (listing)
        closedir(listing);
    return result;
}

static status add_database_logs(lister *self, const char *name, const char *target, error *err)
{
    static const char *const ENDINGS[] = {"-wal", "-shm", "-journal"};
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        SCOPED_BUFFER path = {};
        buffer_printf(&path, "%s%s", target, ENDINGS[i]);
        TRY(buffer_status(&path, err));
        if (path.bytes - path_directory_bytes(target) <= NAME_MAX)
            TRY(add(self, (file_use){.name = name, .role = ROLE_DATABASE_LOG}, buffer_text(&path), err));
    }
    return STATUS_OK;
}

static status add_named(void *context, const char *path, file_use use, error *err)
{
    lister *self = context;
    SCOPED_BUFFER followed = {};
    struct stat facts;
    TRY(identify(&use, path, use.role == ROLE_INPUT ? plan_glance(self->wanted, use.input) : nullptr,
                 &followed, &facts, err));
    const char *target = buffer_text(&followed);
    if (file_role_is_written(use.role) && S_ISDIR(facts.st_mode))
        return error_system(err, EISDIR, "cannot write %s", path);
    if (use.state == FILE_EXEMPT)
        return STATUS_OK;
    if (file_role_is_written(use.role) && use.state == FILE_NAMED)
        TRY(staged_file_check_target(path, target, err));
    if (use.role == ROLE_INPUT && self->reads_database)
        TRY(add_database_logs(self, use.name, target, err));
    /* The checkpoint may yet make a file of this name. */
    if (use.state == FILE_MISSING)
        TRY(add_if_of_checkpoint(self, target + path_directory_bytes(target), err));
    buffer_append(self->uses, &use, sizeof use);
    return buffer_status(self->uses, err);
}

static int compare_identities(const void *a, const void *b)
{
    return fingerprint_compare(((const file_use *)a)->identity, ((const file_use *)b)->identity);
}

/* Of one file's uses, those that write it come first. */
static int compare_uses(const void *a, const void *b)
{
    const file_use *one = a, *other = b;
    int order = compare_identities(one, other);
    return order ? order : file_role_is_written(other->role) - file_role_is_written(one->role);
}

status file_uses_list(const plan *wanted, const plan_context *context, buffer *uses, error *err)
{
    lister self = {wanted, uses, settings_value(wanted->given, OPTION_CHECKPOINT),
                   wanted->reading.sql_table || wanted->reading.sql_query};
    TRY(file_uses_visit(wanted, context, add_named, &self, err));
    if (self.checkpoint)
        TRY(add_checkpoint(&self, err));
    if (uses->bytes)
        qsort(uses->data, BUFFER_COUNT(uses, file_use), sizeof(file_use), compare_uses);
    return STATUS_OK;
}

const file_use *file_uses_find(const buffer *uses, fingerprint identity)
{
    if (!uses->bytes)
        return nullptr;
    file_use wanted = {.identity = identity, .role = ROLE_OUTPUT};
    size_t count = BUFFER_COUNT(uses, file_use);
    const file_use *written = bsearch(&wanted, uses->data, count, sizeof wanted, compare_uses);
    return written ? written : bsearch(&wanted, uses->data, count, sizeof wanted, compare_identities);
}
