#include "engine/checkpoint/checkpoint.h"

#include "base/hash.h"
#include "engine/checkpoint/identity.h"
#include "engine/checkpoint/lock.h"
#include "engine/checkpoint/manifest.h"
#include "engine/checkpoint/saved_rejects.h"
#include "key/gnu.h"
#include "run/recover.h"

#include <errno.h>
#include <fcntl.h>

/* The present rule of hashing. A manifest with no such line follows the first. */
#define HASH_RULE "2"

struct checkpoint {
    const plan *wanted;
    buffer *notices;
    const char *directory;
    checkpoint_lock *lock;
    uint64_t token;
    checkpoint_means means;

    buffer found;      /* The manifest as it was, until resuming has ended. */
    buffer job, files; /* The lines that it must have: to be this job's, and to be of use. */
    manifest_owner owner;
    span unread; /* Of `found`. */

    growing_file manifest;
    buffer unwritten; /* Its next lines. */
    saved_rejects rejected;
    size_t batches;
    uint32_t first_file; /* Of the batch being written, as scratch numbers it. */
    input_mark *reached;
    bool lacks_findings, hashes_as_declared;
};

static status refuse_foreign_files(const checkpoint *self, error *err)
{
    SCOPED_BUFFER names = {};
    TRY(checkpoint_list_files(self->directory, 0, &names, err));
    return names.bytes
               ? error_set(err, STATUS_USAGE,
                           "%s/%s is not part of a checkpoint, and would be overwritten; remove it, or give "
                           "--checkpoint a directory of its own",
                           self->directory, buffer_text(&names))
               : STATUS_OK;
}

status checkpoint_open(const plan *wanted, buffer *notices, checkpoint **opened, error *err)
{
    const char *directory = settings_value(wanted->given, OPTION_CHECKPOINT);
    checkpoint *self = *opened = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (checkpoint){.wanted = wanted,
                         .notices = notices,
                         .directory = directory,
                         .manifest = {.path = checkpoint_path_of(directory, MANIFEST_FILE), .fd = -1},
                         .rejected.file = {.path = checkpoint_path_of(directory, REJECTS_FILE), .fd = -1}};
    TRY(identity_of_job(wanted, &self->job, &self->files, err));
    TRY(checkpoint_lock_take(directory, &self->lock, err));
    SCOPED_HEAP char *whole_path = realpath(directory, nullptr);
    if (!whole_path)
        return errno == ENOMEM
                   ? error_no_memory(err)
                   : error_system(err, errno, "cannot use the checkpoint directory %s", directory);
    self->token = hash_bytes(span_of_text(whole_path), 0) | 1;

    status result = system_read_file(self->manifest.path.text, &self->found, err);
    bool is_new = result == STATUS_SYSTEM && err->system_code == ENOENT;
    TRY(is_new ? STATUS_OK : result);
    TRY(identity_check(wanted, buffer_span(&self->found), &self->job, &self->owner, err));
    if (self->owner.was_done)
        buffer_printf(
            notices,
            "the job of the checkpoint %s had already replaced its input, so nothing is left to do\n",
            directory);
    /* A host that crashed may have left the manifest empty. */
    return is_new ? refuse_foreign_files(self, err) : STATUS_OK;
}

bool checkpoint_was_done(const checkpoint *self)
{
    return self->owner.was_done;
}

uint64_t checkpoint_token(const checkpoint *self)
{
    return self->token;
}

/* What follows the lines of the files, if those are unchanged; else nothing. */
static span behind_files(const checkpoint *self)
{
    span rest = self->owner.rest;
    return self->owner.version && manifest_take_text(&rest, &self->files) ? rest : (span){};
}

void checkpoint_saved_types(const checkpoint *self, buffer *types)
{
    span rest = behind_files(self), value;
    if (manifest_take_line(&rest, "types", &value))
        buffer_append(types, value.data, value.bytes);
}

/* By the first rule, plain lines all went to one part and groups were split, so such runs are of no use. */
static bool follows_first_hash_rule(const checkpoint *self)
{
    const plan *wanted = self->wanted;
    span rest = behind_files(self), value;
    return wanted->deal == DEAL_HASH && manifest_take_line(&rest, "types", &value) &&
           manifest_take_line(&rest, "keys", &value) && manifest_take_line(&rest, "layout", &value) &&
           !manifest_take_line(&rest, "hash", &value) &&
           (wanted->hashed_keys || (key_list_count(wanted->keys) && !wanted->style.hashed_levels));
}

bool checkpoint_hashes_as_declared(const checkpoint *self)
{
    return self->hashes_as_declared;
}

/* Runs of format 1 may hold an older order of -h and -V, and then the rest of that job must too. */
static status match_gnu_orders(const checkpoint *self, error *err)
{
    if (!gnu_keys_use_first_orders(self->wanted->keys, true))
        return STATUS_OK;
    SCOPED_BUFFER first = {};
    TRY(identity_of_keys(self->wanted, self->means.records, self->means.context->layout, &first, err));
    span stored = behind_files(self);
    gnu_keys_use_first_orders(self->wanted->keys, manifest_take_text(&stored, &first));
    return STATUS_OK;
}

status checkpoint_resume(checkpoint *self, const checkpoint_means *means, error *err)
{
    self->means = *means;
    TRY(match_gnu_orders(self, err));
    SCOPED_BUFFER keys = {};
    TRY(identity_of_keys(self->wanted, means->records, means->context->layout, &keys, err));
    span rest = behind_files(self);
    self->hashes_as_declared =
        follows_first_hash_rule(self) && manifest_take_text(&(span){rest.data, rest.bytes}, &keys);
    if (self->wanted->deal == DEAL_HASH && !self->hashes_as_declared)
        manifest_add_line(&keys, "hash", span_of_text(HASH_RULE));
    TRY(buffer_status(&keys, err));
    if (manifest_take_text(&rest, &keys)) {
        self->unread = rest;
        self->manifest.bytes = self->found.bytes - rest.bytes;
        return STATUS_OK;
    }
    if (self->found.bytes)
        buffer_printf(
            self->notices,
            "the inputs or the keys' encoding have changed since the checkpoint %s, or it is damaged, so "
            "the sort starts afresh\n",
            self->directory);
    self->owner.version = 0;
    manifest_add_heading(&self->unwritten);
    buffer_append(&self->unwritten, self->job.data, self->job.bytes);
    buffer_append(&self->unwritten, self->files.data, self->files.bytes);
    buffer_append(&self->unwritten, keys.data, keys.bytes);
    return buffer_status(&self->unwritten, err);
}

static status recover_runs(const checkpoint *self, const manifest_batch *batch, run_list *recovered,
                           error *err)
{
    const run_context *context = self->means.context;
    uint32_t files[MOST_KEPT_SET_FILES];
    size_t adopted = 0;
    SCOPED_BUFFER extents = {};
    for (size_t i = 0; i < BUFFER_COUNT(&batch->extents, scratch_extent); i++) {
        scratch_extent next = BUFFER_ITEMS(&batch->extents, scratch_extent)[i];
        for (; adopted <= next.file; adopted++)
            TRY(scratch_adopt(context->temp,
                              checkpoint_path_of_runs(self->directory, self->batches, adopted).text,
                              &files[adopted], err));
        if (next.bytes) {
            next.file = files[next.file];
            buffer_append(&extents, &next, sizeof next);
            continue;
        }
        run *whole = nullptr;
        TRY(buffer_status(&extents, err));
        TRY(run_recover(context, BUFFER_ITEMS(&extents, scratch_extent),
                        BUFFER_COUNT(&extents, scratch_extent), &whole, err));
        TRY(run_list_add(recovered, whole, err));
        extents.bytes = 0;
    }
    return STATUS_OK;
}

static status move_past(checkpoint *self, const manifest_batch *batch, error *err)
{
    size_t count = self->means.finding_count, fields = self->wanted->reading.field_count;
    if (!self->reached)
        self->reached = malloc(sizeof *self->reached + count * sizeof(uint64_t));
    if (!self->reached)
        return error_no_memory(err);
    *self->reached = (input_mark){.input = batch->input,
                                  .offset = batch->offset,
                                  .lines = batch->lines,
                                  .blocks = batch->blocks,
                                  .records = batch->records,
                                  .rejected_records = batch->rejected_records,
                                  .finding_count = count};
    self->lacks_findings = BUFFER_COUNT(&batch->findings, uint64_t) != count - fields;
    for (size_t i = 0; i < count; i++)
        self->reached->findings[i] = i < fields ? i < batch->seen.bytes && batch->seen.data[i] == '1'
                                     : self->lacks_findings
                                         ? 0
                                         : BUFFER_ITEMS(&batch->findings, uint64_t)[i - fields];
    self->batches++;
    return STATUS_OK;
}

/* In format 1, nothing had checked the order of -m across the end of the last batch. */
static bool is_unchecked(const checkpoint *self, const manifest_batch *batch, span later)
{
    span value;
    return self->owner.version == 1 && self->wanted->check != CHECK_NONE && batch->offset &&
           !manifest_take_line(&later, "batch", &value) && !manifest_take_line(&later, "output", &value);
}

/* A batch that cannot be read back whole is no error: its input is read again. */
static status take_batch(checkpoint *self, run_list *runs, bool *found, error *err)
{
    [[gnu::cleanup(manifest_batch_free)]] manifest_batch batch = {};
    span rest = self->unread, value;
    *found = manifest_take_line(&rest, "batch", &value) && manifest_parse_batch(value, &batch) &&
             batch.input < plan_input_count(self->wanted) &&
             (!self->reached || batch.input >= self->reached->input);
    TRY(manifest_batch_status(&batch, err));
    if (*found && is_unchecked(self, &batch, rest)) {
        self->unread.bytes = 0;
        *found = false;
    }
    if (!*found)
        return STATUS_OK;
    status result = recover_runs(self, &batch, runs, err);
    *found = result == STATUS_OK;
    if (!*found)
        return result == STATUS_NO_MEMORY ? result : STATUS_OK;
    TRY(saved_rejects_replay(&self->rejected,
                             (saved_rejects_end){batch.rejected_bytes, batch.rejected_checksum},
                             self->wanted->limits.memory_bytes / 4, self->means.refused, found, err));
    if (!*found)
        return STATUS_OK;
    self->manifest.bytes += self->unread.bytes - rest.bytes;
    self->unread = rest;
    return move_past(self, &batch, err);
}

/* The rest of a manifest of format 1 is valid in the present one, and its heading has the same length. */
static status migrate(checkpoint *self, error *err)
{
    SCOPED_BUFFER heading = {};
    manifest_add_heading(&heading);
    TRY(buffer_status(&heading, err));
    TRY(growing_file_append(&self->manifest, span_of_text(""), err));
    return system_write_at(self->manifest.fd, self->manifest.path.text, heading.data, heading.bytes, 0, err);
}

status checkpoint_next_batch(checkpoint *self, run_list *runs, bool *found, error *err)
{
    TRY(take_batch(self, runs, found, err));
    if (*found)
        return STATUS_OK;
    run_list_clear(runs);
    span value;
    if (self->unread.bytes && !manifest_take_line(&self->unread, "output", &value))
        buffer_printf(
            self->notices,
            "the end of the checkpoint %s is cut short or damaged, so that part of the input is read again\n",
            self->directory);
    self->unread = self->owner.rest = (span){};
    buffer_free(&self->found);
    TRY(checkpoint_remove_files(self->directory, self->batches, nullptr, err));
    if (!self->owner.version)
        unlink(self->manifest.path.text);
    return self->owner.version == 1 ? migrate(self, err) : STATUS_OK;
}

const input_mark *checkpoint_reached(const checkpoint *self)
{
    return self->reached;
}

bool checkpoint_has_findings(const checkpoint *self)
{
    return !self->lacks_findings;
}

static status write_manifest(checkpoint *self, error *err)
{
    TRY(buffer_status(&self->unwritten, err));
    span lines = buffer_span(&self->unwritten);
    self->unwritten.bytes = 0;
    return growing_file_append(&self->manifest, lines, err);
}

status checkpoint_begin_batch(checkpoint *self, size_t writers, error *err)
{
    /* Files of runs are known for ours only by the manifest beside them. */
    TRY(write_manifest(self, err));
    for (size_t i = 0; i < size_min(writers, MOST_KEPT_SET_FILES); i++) {
        uint32_t file = 0;
        TRY(scratch_keep_add(self->means.context->temp,
                             checkpoint_path_of_runs(self->directory, self->batches, i).text, &file, err));
        self->first_file = file - (uint32_t)i;
    }
    return STATUS_OK;
}

status checkpoint_end_batch(checkpoint *self, const run *merged, const input_mark *reached, error *err)
{
    scratch *temp = self->means.context->temp;
    TRY(scratch_keep_end(temp, err));
    TRY(saved_rejects_copy(&self->rejected, self->means.refused, temp, reached->reject_pieces, err));
    [[gnu::cleanup(manifest_batch_free)]] manifest_batch batch = {
        .input = reached->input,
        .offset = reached->offset,
        .lines = reached->lines,
        .blocks = reached->blocks,
        .records = reached->records,
        .rejected_records = reached->rejected_records,
        .rejected_bytes = self->rejected.file.bytes,
        .rejected_checksum = self->rejected.checksum};
    size_t fields = self->wanted->reading.field_count;
    for (size_t i = 0; i < fields; i++)
        buffer_append_byte(&batch.seen, reached->findings[i] ? '1' : '0');
    if (!self->lacks_findings)
        buffer_append(&batch.findings, reached->findings + fields,
                      (reached->finding_count - fields) * sizeof(uint64_t));
    for (size_t i = 0; i < run_stretch_count(merged); i++) {
        scratch_extent extent = run_stretch(merged, i)->extent;
        extent.file -= self->first_file;
        buffer_append(&batch.extents, &extent, sizeof extent);
    }
    buffer_append(&batch.extents, &(scratch_extent){}, sizeof(scratch_extent));
    TRY(manifest_batch_status(&batch, err));
    manifest_add_batch(&self->unwritten, &batch);
    self->batches++;
    return write_manifest(self, err);
}

status checkpoint_note_output(checkpoint *self, output *last, error *err)
{
    if (!self->manifest.bytes && !self->unwritten.bytes) /* The inputs are empty. */
        return STATUS_OK;
    TRY(identity_of_output(last, &self->unwritten, err));
    return write_manifest(self, err);
}

static void let_go(checkpoint *self)
{
    growing_file_close(&self->manifest);
    growing_file_close(&self->rejected.file);
    checkpoint_lock_release(self->lock);
    self->lock = nullptr;
}

/* For when the directory cannot be listed. */
static void remove_known_files(const checkpoint *self)
{
    for (size_t batch = 0; batch < self->batches; batch++)
        for (size_t file = 0; unlink(checkpoint_path_of_runs(self->directory, batch, file).text) == 0;)
            file++;
    unlink(self->rejected.file.path.text);
}

void checkpoint_remove(checkpoint *self, team *workers)
{
    if (self->means.context)
        scratch_close_kept(self->means.context->temp);
    /* The job is done, whatever happens here. The manifest goes last, for it tells that to a job that follows
     * a kill. */
    error ignored;
    if (checkpoint_remove_files(self->directory, 0, workers, &ignored) != STATUS_OK)
        remove_known_files(self);
    let_go(self);
    unlink(self->manifest.path.text);
    rmdir(self->directory);
}

void checkpoint_destroy(checkpoint *self)
{
    if (!self)
        return;
    let_go(self);
    buffer_free(&self->found);
    buffer_free(&self->job);
    buffer_free(&self->files);
    buffer_free(&self->unwritten);
    free(self->reached);
    free(self);
}
