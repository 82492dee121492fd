/* Refuses, before any work, a job that would destroy a file, or leave old parts among its new ones. */
#include "base/scoped.h"
#include "engine/plan/file_uses.h"
#include "engine/plan/part_names.h"
#include "io/journal.h"

#include <errno.h>
#include <stdio.h>

/* Undoing what a killed job left. */

/* After so many files in a row, their directory is listed: a name costs far less there than a look for its
 * journal. The listings together may be this many times as long as that of the inputs. */
constexpr size_t LEAST_LISTED_FILES = 64;
constexpr size_t LISTED_NAMES_PER_INPUT = 3;

typedef struct cleanup {
    uid_t user;
    glance *glances;
    bool has_changed_files;
    /* Parts have come back that a glob in this job's command may have missed. */
    bool may_lack_inputs;
    bool has_missing_input;
    span directory; /* Of the last inputs. */
    size_t files_in_directory, names_left;
    bool is_directory_clear;
} cleanup;

static bool is_in_clear_directory(cleanup *self, const char *input)
{
    span directory = {(const uint8_t *)input, path_directory_bytes(input)};
    if (!self->files_in_directory || !span_equal(directory, self->directory)) {
        self->directory = directory;
        self->files_in_directory = 0;
        self->is_directory_clear = false;
    }
    if (++self->files_in_directory == LEAST_LISTED_FILES) {
        char name[PATH_MAX + 1];
        snprintf(name, sizeof name, "%.*s.", (int)directory.bytes, input);
        self->is_directory_clear = journal_none_in(name, &self->names_left);
    }
    return self->is_directory_clear;
}

static status recover_beside(void *context, const char *path, file_use use, error *err)
{
    cleanup *self = context;
    SCOPED_BUFFER target = {};
    if (use.role == ROLE_INPUT)
        self->glances[use.input] = glance_at(path, self->user);
    if (use.role != ROLE_INPUT || !glance_tells(&self->glances[use.input])) {
        TRY(path_follow_links(path, &target, err));
        path = buffer_text(&target);
    } else if (is_in_clear_directory(self, path)) {
        return STATUS_OK;
    }
    if (path_descriptor(path) >= 0)
        return STATUS_OK;
    recovery done;
    TRY(journal_recover(path, &done, err));
    self->has_changed_files |= done.has_settled;
    self->may_lack_inputs |= done.restored_parts && (done.replaced_input || use.role == ROLE_INPUT);
    return STATUS_OK;
}

/* The look that tells whether an input is a symlink is kept for the later steps, unless files have moved
 * since. */
static status recover_all(plan *self, const plan_context *context, cleanup *cleaned, error *err)
{
    size_t count = plan_input_count(self);
    self->reading.glances = self->glances = cleaned->glances = calloc(count + 1, sizeof(glance));
    if (!self->glances)
        return error_no_memory(err);
    cleaned->names_left = LISTED_NAMES_PER_INPUT * count;
    TRY(file_uses_visit(self, context, recover_beside, cleaned, err));
    if (cleaned->has_changed_files)
        memset(self->glances, 0, count * sizeof(glance));
    return STATUS_OK;
}

static status note_missing_input(void *context, const char *path, file_use use, error *)
{
    cleanup *self = context;
    struct stat facts;
    self->has_missing_input |= use.role == ROLE_INPUT && stat(path, &facts) != 0;
    return STATUS_OK;
}

static status refuse_after_recovery(error *err)
{
    return error_set(
        err, STATUS_BAD_INPUT,
        "an earlier job was killed while it replaced these files, so this one may have been given "
        "only some of them; all are now back as they were before that job, so run the command again");
}

/* Files with two uses. */

/* What the files of one planned output do to those that exist. */
typedef struct overlap {
    bool replaces_input;
    const file_use *unread; /* One that replaces records which the job does not read. */
} overlap;

static status spell_name(const file_use *use, buffer *name, error *err)
{
    if (use->role == ROLE_OUTPUT)
        return part_names_make(use->name, use->part, name, err);
    buffer_append_text(name, use->name);
    return buffer_status(name, err);
}

static bool may_share(const plan *self, const file_use *written, const file_use *other)
{
    if (written->role == ROLE_CHECKPOINT)
        return other->role == ROLE_CHECKPOINT;
    /* GNU sort reads all of a file before it writes any, whichever way it was opened. */
    return written->role == ROLE_OUTPUT &&
           (written->state == FILE_NAMED || settings_has(self->given, OPTION_GNU)) &&
           other->role == ROLE_INPUT && format_is_written_as_read(self->reading.kind);
}

static status refuse_shared(const plan *self, const file_use *written, const file_use *other, error *err)
{
    SCOPED_BUFFER name = {}, other_name = {};
    TRY(spell_name(written, &name, err));
    TRY(spell_name(other, &other_name, err));
    error_word(err, STATUS_USAGE, "%s (%s) is the same file as %s (%s)", file_role_words(written->role),
               buffer_text(&name), file_role_words(other->role), buffer_text(&other_name));
    if (written->role == ROLE_CHECKPOINT || other->role == ROLE_CHECKPOINT)
        error_append(err, "; give --checkpoint a directory of its own");
    else if (file_role_is_written(other->role))
        error_append(err, "; give the two outputs different files");
    else if (written->role != ROLE_OUTPUT || other->role != ROLE_INPUT)
        error_append(err, ", which it would destroy; give it another name");
    else if (format_is_written_as_read(self->reading.kind))
        error_append(err, "; to sort a file in place, name it with -o");
    else
        error_append(err, ", and would replace %s input with %s; give it another name",
                     self->reading.kind->title, self->reading.kind->written_as->title);
    return STATUS_USAGE;
}

static status watch(plan *self, const file_use *use, error *err)
{
    SCOPED_BUFFER path = {};
    TRY(spell_name(use, &path, err));
    struct stat facts;
    if (stat(buffer_text(&path), &facts) != 0)
        return error_system(err, errno, "cannot open %s", buffer_text(&path));
    if (!buffer_reserve(&self->watched, sizeof(watched_file)))
        return error_no_memory(err);
    watched_file added = {strdup(buffer_text(&path)), file_mark_of(&facts), facts.st_ctim};
    if (!added.path)
        return error_no_memory(err);
    buffer_append(&self->watched, &added, sizeof added);
    return STATUS_OK;
}

/* All `count` uses are of one file. */
static status check_uses_of_file(plan *self, const file_use *uses, size_t count, overlap *overlaps,
                                 error *err)
{
    const file_use *written = uses;
    if (!file_role_is_written(written->role))
        return STATUS_OK;
    for (const file_use *other = uses + 1; other < uses + count; other++)
        if (!may_share(self, written, other))
            return refuse_shared(self, written, other, err);
    if (written->role != ROLE_OUTPUT ||
        (written->state != FILE_NAMED && settings_has(self->given, OPTION_GNU)))
        return STATUS_OK;

    overlap *found = &overlaps[written->output];
    if (count > 1) {
        self->replaces_input = found->replaces_input = true;
        return watch(self, written, err);
    }
    if (written->state == FILE_NAMED && !written->is_empty &&
        (!found->unread || written->part < found->unread->part))
        found->unread = written;
    return STATUS_OK;
}

static status check_uses(plan *self, const buffer *list, overlap *overlaps, error *err)
{
    const file_use *uses = BUFFER_ITEMS(list, const file_use);
    size_t count = BUFFER_COUNT(list, file_use);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && fingerprint_equal(uses[end].identity, uses[first].identity))
            end++;
        TRY(check_uses_of_file(self, uses + first, end - first, overlaps, err));
    }
    /* The job that replaced the input before may have left the only copy of its bad records there. */
    for (size_t i = 0; self->replaces_input && i < count; i++) {
        if (uses[i].role == ROLE_REJECTS && uses[i].state == FILE_NAMED && !uses[i].is_empty) {
            self->keeps_rejects = true;
            TRY(watch(self, &uses[i], err));
        }
    }
    return STATUS_OK;
}

/* Parts of an earlier run. */

typedef struct stale_search {
    const plan *wanted;
    const buffer *uses;
    const char *pattern;
    bool replaces_input;
} stale_search;

static status refuse_if_stale(void *context, const char *path, size_t part, error *err)
{
    const stale_search *self = context;
    file_use found = {.role = ROLE_INPUT};
    if (access(path, F_OK) != 0)
        return STATUS_OK;
    TRY(file_use_identify(&found, path, err));
    if (found.state != FILE_NAMED)
        return STATUS_OK;
    const file_use *known = file_uses_find(self->uses, found.identity);
    if (!known)
        return error_set(
            err, STATUS_USAGE,
            "%s looks like a part from an earlier run, and would stay beside this job's %zu; remove "
            "the earlier parts, or change the name %s",
            path, self->wanted->parts, self->pattern);
    /* An input such as sales2024 is no part of sales{partition} unless the numbers lead up to it. */
    if (file_role_is_written(known->role) || (part > self->wanted->parts && !self->replaces_input))
        return STATUS_OK;
    return error_set(
        err, STATUS_USAGE,
        "the input %s would stay beside this job's %zu parts, and its records be there twice; write "
        "the parts under a name other than %s, and remove the earlier ones afterwards",
        path, self->wanted->parts, self->pattern);
}

static status check_parts(const plan *self, const buffer *uses, size_t index, overlap found, error *err)
{
    stale_search search = {self, uses, plan_output(self, index)->path, found.replaces_input};
    SCOPED_BUFFER path = {};
    if (found.replaces_input && found.unread) {
        TRY(spell_name(found.unread, &path, err));
        return error_set(
            err, STATUS_USAGE,
            "some parts replace inputs, but %s is not an input, so its records would be lost; add it "
            "to the inputs, or remove it",
            buffer_text(&path));
    }
    /* This one is found even in a directory that cannot be listed. */
    TRY(part_names_make(search.pattern, self->parts, &path, err));
    TRY(refuse_if_stale(&search, buffer_text(&path), self->parts, err));
    return part_names_find(search.pattern, refuse_if_stale, &search, err);
}

status plan_check_files(plan *self, const plan_context *context, error *err)
{
    cleanup cleaned = {.user = geteuid()};
    if (!context->is_later_rank && !settings_has(self->given, OPTION_EXPLAIN))
        TRY(recover_all(self, context, &cleaned, err));
    if (cleaned.may_lack_inputs)
        TRY(file_uses_visit(self, context, note_missing_input, &cleaned, err));

    SCOPED_BUFFER uses = {};
    SCOPED_HEAP overlap *overlaps = calloc(plan_output_count(self), sizeof *overlaps);
    if (!overlaps)
        return error_no_memory(err);
    TRY(file_uses_list(self, context, &uses, err));
    TRY(check_uses(self, &uses, overlaps, err));

    /* A job that reads every file that it replaces has missed none of those that came back. */
    bool reads_all = self->replaces_input && !cleaned.has_missing_input;
    for (size_t i = 0; i < plan_output_count(self); i++)
        reads_all &= !overlaps[i].unread;
    if (cleaned.may_lack_inputs && !reads_all)
        return refuse_after_recovery(err);

    for (size_t i = 0; plan_writes_records(self, context) && i < plan_output_count(self); i++)
        if (part_names_are_numbered(plan_output(self, i)->path))
            TRY(check_parts(self, &uses, i, overlaps[i], err));
    return STATUS_OK;
}
