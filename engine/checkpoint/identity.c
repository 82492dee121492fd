/* What a checkpoint must have in common with a job to serve it. */
#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

/* The other options change where and how fast runs are made, but not what they hold. */
static bool shapes_runs(option_id id)
{
    bool is_about_running = id >= OPTION_THREADS && id <= OPTION_STATS;
    return !is_about_running && id < OPTION_INPUT && id != OPTION_OUTPUT && id != OPTION_NO_SYNC &&
           id != OPTION_JOB && id != OPTION_FILES0_FROM;
}

static void add_line(buffer *text, const char *name, buffer *value)
{
    text->failed |= value->failed;
    manifest_add_line(text, name, buffer_span(value));
    value->bytes = 0;
}

static void describe_options(const settings *given, buffer *text, buffer *value)
{
    for (option_id id = OPTION_BY; id < OPTION_INPUT; id++) {
        for (size_t i = 0; shapes_runs(id) && i < settings_count(given); i++) {
            const setting *next = settings_at(given, i);
            if (next->id != id)
                continue;
            buffer_printf(value, "%zu %s=", next->section, option_name(id));
            manifest_escape(value, next->value && id != OPTION_REJECT ? next->value : "");
            add_line(text, "option", value);
        }
    }
}

static status describe_input(const char *path, buffer *job, buffer *state, buffer *value, error *err)
{
    struct stat file;
    bool is_named = strcmp(path, "-") != 0 && strcmp(path, "/dev/stdin") != 0;
    if (is_named && stat(path, &file) != 0)
        return error_system(err, errno, "cannot read %s", path);
    if (!is_named || !S_ISREG(file.st_mode))
        return error_set(err, STATUS_USAGE, "--checkpoint needs input files, and %s is a pipe or a device",
                         strcmp(path, "-") == 0 ? "standard input" : path);
    manifest_escape(value, path);
    add_line(job, "input", value);
    /* The change time tells of an edit even if the modification time was put back. */
    buffer_printf(value, "%jd %jd.%09ld %jd.%09ld", (intmax_t)file.st_size, (intmax_t)file.st_mtim.tv_sec,
                  file.st_mtim.tv_nsec, (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    add_line(state, "file", value);
    return STATUS_OK;
}

status checkpoint_describe_job(const plan *wanted, buffer *job, buffer *state, error *err)
{
    buffer value = {};
    status result = STATUS_OK;
    describe_options(wanted->given, job, &value);
    for (size_t i = 0; result == STATUS_OK && i < plan_input_count(wanted); i++)
        result = describe_input(plan_paths(wanted)[i], job, state, &value, err);
    buffer_free(&value);
    return result == STATUS_OK ? buffer_status(job, err) : result;
}

status checkpoint_describe_keys(const session *owner, buffer *state, error *err)
{
    const plan *wanted = &owner->wanted;
    buffer value = {}, plain = {};
    key_list_save_types(wanted->keys, &plain);
    manifest_escape(&value, buffer_text(&plain));
    add_line(state, "types", &value);
    plain.bytes = 0;
    key_list_fingerprint(wanted->keys, &plain);
    if (wanted->hashed_keys)
        key_list_fingerprint(wanted->hashed_keys, &plain);
    manifest_escape(&value, buffer_text(&plain));
    add_line(state, "keys", &value);
    entry_layout layout = owner->runs.context.layout;
    buffer_printf(&value, "%d %d", layout.overlap_mask != 0, layout.has_note);
    add_line(state, "layout", &value);

    state->failed |= plain.failed;
    buffer_free(&value);
    buffer_free(&plain);
    return buffer_status(state, err);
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

status checkpoint_describe_output(output *finished, buffer *manifest, error *err)
{
    struct stat file;
    TRY(output_examine(finished, &file, err));
    if (S_ISREG(file.st_mode))
        manifest_add_line(manifest, "output", span_of_text(mark_of(&file).text));
    return STATUS_OK;
}

/* Whether the manifest ends in an output's line, and that file is now one of the inputs. */
static bool has_replaced_input(const session *owner, span manifest)
{
    const uint8_t *end = manifest.bytes ? memrchr(manifest.data, '\n', manifest.bytes - 1) : nullptr;
    span noted;
    if (!end || !manifest_take_line(&(span){end + 1, manifest.bytes - (size_t)(end + 1 - manifest.data)},
                                    "output", &noted))
        return false;
    struct stat file;
    for (size_t i = 0; i < plan_input_count(&owner->wanted); i++)
        if (stat(plan_paths(&owner->wanted)[i], &file) == 0 &&
            span_equal(noted, span_of_text(mark_of(&file).text)))
            return true;
    return false;
}

/* Whether the lines that name a job are all there, undamaged. */
static bool names_a_job(span rest)
{
    span value;
    while (manifest_take_line(&rest, "option", &value) || manifest_take_line(&rest, "input", &value)) {
    }
    return manifest_take_line(&rest, "file", &value);
}

status checkpoint_check_owner(session *owner, span whole, const buffer *job, error *err)
{
    const char *directory = settings_value(owner->wanted.given, OPTION_CHECKPOINT);
    span rest = whole, version;
    bool is_manifest = manifest_take_line(&rest, MANIFEST_NAME, &version);
    if (is_manifest && !span_equal(version, span_of_text(MANIFEST_VERSION)))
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
    owner->was_done = is_ours && has_replaced_input(owner, rest);
    if (owner->was_done)
        buffer_printf(
            &owner->job->notices,
            "the job of the checkpoint %s had already replaced its input, so nothing is left to do\n",
            directory);
    return STATUS_OK;
}
