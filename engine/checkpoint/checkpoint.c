#include "base/hash.h"
#include "engine/checkpoint/state.h"

#include <errno.h>
#include <fcntl.h>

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

status checkpoint_write_manifest(checkpoint *self, error *err)
{
    TRY(buffer_status(&self->unwritten, err));
    span lines = buffer_span(&self->unwritten);
    self->unwritten.bytes = 0;
    return growing_file_append(&self->manifest, lines, err);
}

status checkpoint_begin_batch(checkpoint *self, size_t writers, error *err)
{
    /* Files of runs are known for ours only by the manifest beside them. */
    TRY(checkpoint_write_manifest(self, err));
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
    return checkpoint_write_manifest(self, err);
}

status checkpoint_note_output(checkpoint *self, output *last, error *err)
{
    if (!self->manifest.bytes && !self->unwritten.bytes) /* The inputs are empty. */
        return STATUS_OK;
    TRY(identity_of_output(last, &self->unwritten, err));
    return checkpoint_write_manifest(self, err);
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
    buffer_free(&self->own_keying);
    buffer_free(&self->job);
    buffer_free(&self->files);
    buffer_free(&self->unwritten);
    free(self->reached);
    free(self);
}
