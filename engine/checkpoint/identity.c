#include "engine/checkpoint/identity.h"

#include "engine/checkpoint/manifest.h"

#include <errno.h>
#include <stdio.h>

static void add_line(buffer *text, const char *name, buffer *value)
{
    text->failed |= value->failed;
    manifest_add_line(text, name, buffer_span(value));
    value->bytes = 0;
}

static void describe_option(void *context, size_t section, const char *name, const char *text)
{
    SCOPED_BUFFER value = {};
    buffer_printf(&value, "%zu %s=", section, name);
    manifest_escape(&value, text);
    add_line(context, "option", &value);
}

status identity_of_job(const plan *wanted, buffer *job, buffer *files, error *err)
{
    SCOPED_BUFFER value = {};
    settings_visit_checkpoint(wanted->given, describe_option, job);
    for (size_t i = 0; i < plan_input_count(wanted); i++) {
        const char *path = plan_paths(wanted)[i];
        struct stat file;
        if (stat(path, &file) != 0)
            return error_system(err, errno, "cannot read %s", path);
        manifest_escape(&value, path);
        add_line(job, "input", &value);
        /* The change time tells of an edit even if the modification time was put back. */
        buffer_printf(&value, "%jd %jd.%09ld %jd.%09ld", (intmax_t)file.st_size,
                      (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec, (intmax_t)file.st_ctim.tv_sec,
                      file.st_ctim.tv_nsec);
        add_line(files, "file", &value);
    }
    return job->failed || files->failed ? error_no_memory(err) : STATUS_OK;
}

typedef struct output_mark {
    char text[96];
} output_mark;

/* What a rename leaves as it is. */
static output_mark mark_of(const struct stat *file)
{
    output_mark mark;
    snprintf(mark.text, sizeof mark.text, "%ju %jd %jd.%09ld", (uintmax_t)file->st_ino,
             (intmax_t)file->st_size, (intmax_t)file->st_mtim.tv_sec, file->st_mtim.tv_nsec);
    return mark;
}

status identity_of_output(output *finished, buffer *manifest, error *err)
{
    struct stat file;
    TRY(output_examine(finished, &file, err));
    if (S_ISREG(file.st_mode))
        manifest_add_line(manifest, "output", span_of_text(mark_of(&file).text));
    return STATUS_OK;
}

static bool has_mark(const char *path, span noted)
{
    struct stat file;
    return stat(path, &file) == 0 && span_equal(noted, span_of_text(mark_of(&file).text));
}

/* If the file in the manifest's last line is in place, so are all outputs. Sorting again is then wrong only
 * if one of them has replaced an input. */
static status check_replaced(const plan *wanted, span manifest, bool *was_done, error *err)
{
    const uint8_t *end = manifest.bytes ? memrchr(manifest.data, '\n', manifest.bytes - 1) : nullptr;
    span noted;
    if (!end || !manifest_take_line(&(span){end + 1, manifest.bytes - (size_t)(end + 1 - manifest.data)},
                                    "output", &noted))
        return STATUS_OK;
    SCOPED_BUFFER path = {};
    for (size_t i = 0; wanted->replaces_input && !*was_done && i < plan_output_count(wanted); i++) {
        TRY(plan_part_path(wanted, i, size_max(wanted->parts, 1) - 1, &path, err));
        *was_done = has_mark(buffer_text(&path), noted);
    }
    for (size_t i = 0; !*was_done && i < plan_input_count(wanted); i++)
        if (has_mark(plan_paths(wanted)[i], noted))
            return error_set(err, STATUS_USAGE,
                             "the job of the checkpoint %s has already put its result in %s; take it from "
                             "there, and remove the checkpoint",
                             settings_value(wanted->given, OPTION_CHECKPOINT), plan_paths(wanted)[i]);
    return STATUS_OK;
}

/* Whether the lines that name a job are all there, undamaged. */
static bool names_a_job(span rest)
{
    span value;
    while (manifest_take_line(&rest, "option", &value) || manifest_take_line(&rest, "input", &value)) {
    }
    return manifest_take_line(&rest, "file", &value);
}

status identity_check(const plan *wanted, span whole, const buffer *job, manifest_owner *found, error *err)
{
    const char *directory = settings_value(wanted->given, OPTION_CHECKPOINT);
    span rest = whole, version;
    bool is_manifest = manifest_take_line(&rest, MANIFEST_NAME, &version);
    unsigned number = is_manifest && version.bytes == 1 ? version.data[0] - (unsigned)'0' : 0;
    if (is_manifest && (!number || number > MANIFEST_VERSION))
        return error_set(err, STATUS_USAGE,
                         "the checkpoint %s is from a later release of numasort; use that, or remove it",
                         directory);
    if (!is_manifest && whole.bytes &&
        memcmp(whole.data, MANIFEST_NAME, size_min(whole.bytes, strlen(MANIFEST_NAME))) != 0)
        return error_set(
            err, STATUS_USAGE,
            "%s/manifest is not numasort's, or is damaged; give --checkpoint a directory of its own",
            directory);
    bool is_whole = is_manifest && names_a_job(rest), is_ours = is_whole && manifest_take_text(&rest, job);
    if (is_whole && (!is_ours || !manifest_take_line(&(span){rest.data, rest.bytes}, "file", &version)))
        return error_set(err, STATUS_USAGE,
                         "the checkpoint %s belongs to a job with other inputs, keys or options; remove it, "
                         "or give another directory",
                         directory);
    *found = (manifest_owner){is_ours ? number : 0, rest, false};
    return is_ours ? check_replaced(wanted, rest, &found->was_done, err) : STATUS_OK;
}
