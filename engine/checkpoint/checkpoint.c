#include "engine/checkpoint/checkpoint.h"

#include "base/hash.h"
#include "engine/checkpoint/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Not a name that a user would give to --reject, in the same directory. */
#define REJECTS_NAME "runs-rejected"
/* A kill loses at most one batch: a part of the input, up to what a worker sorts in a few seconds. */
constexpr size_t MOST_BATCH_BYTES_PER_WORKER = GIB;
enum {
    BATCHES = 8,
    LEAST_BATCH_BLOCKS = 4,
    FORCED_BATCH_BLOCKS = 64,
    PRIVATE_FILE = 0600,
    PRIVATE_DIRECTORY = 0700
};

struct checkpoint {
    session *owner;
    const char *directory;
    int lock_fd, manifest_fd, rejects_fd;
    buffer found;      /* The manifest as it was, until resuming. */
    buffer job, state; /* The lines that it must have: to be this job's, and to be of use. */
    buffer unwritten;  /* The manifest's next lines. */
    uint64_t manifest_bytes, rejected_bytes, rejected_checksum;
    size_t batches, committed_runs;
    bool seen[2 * KEY_LIMIT];
};

typedef struct file_path {
    char text[PATH_MAX + 32];
} file_path;

static file_path path_of(const checkpoint *self, const char *name)
{
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", self->directory, name);
    return path;
}

static file_path path_of_batch(const checkpoint *self, size_t batch)
{
    char name[32];
    snprintf(name, sizeof name, "runs-%zu", batch);
    return path_of(self, name);
}

static status make_directories(const char *directory, error *err)
{
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/", directory);
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(path.text, F_OK) != 0 && mkdir(path.text, slash[1] ? 0777 : PRIVATE_DIRECTORY) != 0 &&
            errno != EEXIST)
            return error_system(err, errno, "cannot make the checkpoint directory %s", path.text);
    }
    return STATUS_OK;
}

static status lock_directory(checkpoint *self, error *err)
{
    TRY(make_directories(self->directory, err));
    self->lock_fd = system_open(self->directory, O_RDONLY | O_DIRECTORY, 0, nullptr);
    if (self->lock_fd < 0 || access(self->directory, W_OK) != 0)
        return error_system(err, errno, "cannot use the checkpoint directory %s", self->directory);
    /* A file system without locks is used without one. */
    if (flock(self->lock_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(err, STATUS_USAGE, "another job is using the checkpoint %s", self->directory);
    return STATUS_OK;
}

/* Writes at `*end`, cutting off whatever a killed job left behind it when it first opens the file. */
static status append_to(const checkpoint *self, const char *name, int *fd, uint64_t *end, span data,
                        error *err)
{
    file_path path = path_of(self, name);
    if (*fd < 0) {
        *fd = system_open(path.text, O_WRONLY | O_CREAT | O_NOFOLLOW, PRIVATE_FILE, nullptr);
        while (*fd < 0 || ftruncate(*fd, (off_t)*end) != 0)
            if (*fd < 0 || errno != EINTR)
                return error_system(err, errno, "cannot write %s", path.text);
    }
    TRY(system_write_at(*fd, path.text, data.data, data.bytes, *end, err));
    *end += data.bytes;
    return STATUS_OK;
}

/* The last first, so that a kill on the way leaves no gap. */
static void remove_batches_from(const checkpoint *self, size_t first)
{
    size_t end = first;
    while (end < self->batches || access(path_of_batch(self, end).text, F_OK) == 0)
        end++;
    while (end > first)
        unlink(path_of_batch(self, --end).text);
}

/* Rejects are stored in pieces, each behind its length as a u64. */
static status replay_rejects(checkpoint *self, const manifest_batch *batch, bool writes, error *err)
{
    file_path path = path_of(self, REJECTS_NAME);
    int fd = system_open(path.text, O_RDONLY | O_NOFOLLOW, 0, nullptr);
    status result = fd < 0 ? error_system(err, errno, "cannot read %s", path.text) : STATUS_OK;
    uint64_t checksum = self->rejected_checksum;
    buffer piece = {};
    for (uint64_t at = self->rejected_bytes, bytes = 0; result == STATUS_OK && at < batch->rejected_bytes;
         at += sizeof bytes + bytes) {
        size_t got = 0;
        result = system_read_at(fd, path.text, &bytes, sizeof bytes, at, &got, err);
        if (result != STATUS_OK || got < sizeof bytes ||
            bytes > size_min(batch->rejected_bytes - at, self->owner->wanted.limits.memory_bytes / 4))
            break;
        result = buffer_reserve(&piece, bytes)
                     ? system_read_at(fd, path.text, piece.data, bytes, at + sizeof bytes, &got, err)
                     : error_no_memory(err);
        if (result == STATUS_OK)
            checksum = hash_bytes((span){piece.data, got}, checksum);
        if (result == STATUS_OK && writes)
            result = session_write_rejects(self->owner, (span){piece.data, got}, err);
    }
    if (fd >= 0)
        close(fd);
    buffer_free(&piece);
    if (result == STATUS_OK && checksum != batch->rejected_checksum)
        return error_set(err, STATUS_BAD_INPUT, "%s is damaged", path.text);
    return result;
}

static status recover_runs(checkpoint *self, const manifest_batch *batch, run_list *recovered, error *err)
{
    uint32_t file = 0;
    TRY(scratch_adopt(self->owner->temp, path_of_batch(self, self->batches).text, &file, err));
    const uint64_t *numbers = BUFFER_ITEMS(&batch->extents, uint64_t);
    buffer extents = {};
    status result = STATUS_OK;
    for (size_t i = 0; result == STATUS_OK && i < BUFFER_COUNT(&batch->extents, uint64_t); i += 2) {
        if (numbers[i + 1]) {
            buffer_append(&extents, &(scratch_extent){numbers[i], numbers[i + 1], file},
                          sizeof(scratch_extent));
            continue;
        }
        run *next = nullptr;
        result = extents.failed
                     ? error_no_memory(err)
                     : run_recover(&self->owner->runs.context, BUFFER_ITEMS(&extents, scratch_extent),
                                   BUFFER_COUNT(&extents, scratch_extent), &next, err);
        if (result == STATUS_OK)
            result = run_list_add(recovered, next, err);
        extents.bytes = 0;
    }
    buffer_free(&extents);
    return result;
}

static void move_past(checkpoint *self, const manifest_batch *batch)
{
    session *owner = self->owner;
    ledger_state *state = ledger_position(owner->entries);
    for (; state->input < batch->input; state->input++)
        feed_set_share(owner->inputs, state->input, (input_share){0, 0});
    feed_set_share(owner->inputs, batch->input, (input_share){batch->offset, UINT64_MAX});
    state->offset = batch->offset;
    state->lines[batch->input] = batch->lines;
    state->blocks = batch->blocks;

    tally *counts = &owner->job->counts;
    counts->records_in = counts->records_resumed = owner->runs.spilled_records = batch->records;
    counts->records_rejected = batch->rejected_records;
    for (size_t i = 0; i < size_min(batch->seen.bytes, COUNT_OF(self->seen)); i++)
        self->seen[i] = batch->seen.data[i] == '1';
    self->rejected_bytes = batch->rejected_bytes;
    self->rejected_checksum = batch->rejected_checksum;
    self->batches++;
}

/* A batch that cannot be read back whole is no error: its input is read again. */
static status resume_batch(checkpoint *self, const manifest_batch *batch, bool *is_good, error *err)
{
    store *runs = &self->owner->runs;
    bool has_rejects = batch->rejected_bytes > self->rejected_bytes;
    run_list recovered = {};
    status result = batch->seen.failed || batch->extents.failed ? error_no_memory(err)
                                                                : recover_runs(self, batch, &recovered, err);
    if (result == STATUS_OK && has_rejects)
        result = replay_rejects(self, batch, false, err);
    *is_good = result == STATUS_OK;
    if (*is_good)
        result = run_list_take(&runs->runs, &recovered, err);
    run_list_clear(&recovered);
    if (result == STATUS_NO_MEMORY || !*is_good)
        return result == STATUS_NO_MEMORY ? result : STATUS_OK;
    if (has_rejects)
        TRY(replay_rejects(self, batch, true, err));
    move_past(self, batch);
    return store_tidy(runs, err);
}

static status resume_batches(checkpoint *self, span whole, span rest, error *err)
{
    status result = STATUS_OK;
    bool is_good = true;
    for (span value; result == STATUS_OK && is_good;) {
        self->manifest_bytes = whole.bytes - rest.bytes;
        manifest_batch batch = {};
        is_good = manifest_take_line(&rest, "batch", &value) && manifest_parse_batch(value, &batch) &&
                  batch.input < plan_input_count(&self->owner->wanted) &&
                  batch.input >= ledger_position(self->owner->entries)->input;
        if (is_good)
            result = stop_is_set(&self->owner->job->stop) ? error_stopped(err)
                                                          : resume_batch(self, &batch, &is_good, err);
        manifest_batch_free(&batch);
    }
    span unused = {whole.data + self->manifest_bytes, whole.bytes - self->manifest_bytes};
    if (unused.bytes && !manifest_take_line(&unused, "output", &rest))
        buffer_printf(
            &self->owner->job->notices,
            "the end of the checkpoint %s is cut short or damaged, so that part of the input is read again\n",
            self->directory);
    self->committed_runs = run_list_count(&self->owner->runs.runs);
    return result;
}

static status resume(checkpoint *self, error *err)
{
    span whole = buffer_span(&self->found), rest = whole, version;
    const buffer *job = &self->job, *state = &self->state;
    if (manifest_take_line(&rest, MANIFEST_NAME, &version) && manifest_take_text(&rest, job) &&
        manifest_take_text(&rest, state))
        return resume_batches(self, whole, rest, err);

    if (whole.bytes)
        buffer_printf(&self->owner->job->notices,
                      "the inputs or the keys' encoding have changed since the checkpoint %s, or it is "
                      "damaged, so the sort starts afresh\n",
                      self->directory);
    unlink(path_of(self, "manifest").text);
    manifest_add_line(&self->unwritten, MANIFEST_NAME, span_of_text(MANIFEST_VERSION));
    buffer_append(&self->unwritten, job->data, job->bytes);
    buffer_append(&self->unwritten, state->data, state->bytes);
    return STATUS_OK;
}

static uint64_t batch_bytes(const session *owner)
{
    size_t block_bytes = owner->sizes.partition.block_bytes, workers = owner->sizes.workers;
    uint64_t most_bytes = owner->wanted.limits.forced_block_bytes ? FORCED_BATCH_BLOCKS * block_bytes
                                                                  : workers * MOST_BATCH_BYTES_PER_WORKER;
    return size_min(size_max(owner->input_bytes / BATCHES, LEAST_BATCH_BLOCKS * workers * block_bytes),
                    most_bytes);
}

status checkpoint_open(session *owner, checkpoint **opened, error *err)
{
    checkpoint *self = *opened = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (checkpoint){.owner = owner,
                         .directory = settings_value(owner->wanted.given, OPTION_CHECKPOINT),
                         .lock_fd = -1,
                         .manifest_fd = -1,
                         .rejects_fd = -1};
    TRY(checkpoint_describe_job(&owner->wanted, &self->job, &self->state, err));
    TRY(lock_directory(self, err));
    status result = system_read_file(path_of(self, "manifest").text, &self->found, err);
    TRY(result == STATUS_SYSTEM && err->system_code == ENOENT ? STATUS_OK : result);
    return checkpoint_check_owner(owner, buffer_span(&self->found), &self->job, err);
}

status checkpoint_resume(checkpoint *self, error *err)
{
    session *owner = self->owner;
    owner->runs.batch_bytes = batch_bytes(owner);
    owner->runs.compaction_bytes = SIZE_MAX;
    TRY(checkpoint_describe_keys(owner, &self->state, err));
    TRY(resume(self, err));
    remove_batches_from(self, self->batches);
    buffer_free(&self->found);
    return STATUS_OK;
}

status checkpoint_add_rejects(checkpoint *self, span records, error *err)
{
    uint64_t bytes = records.bytes;
    self->rejected_checksum = hash_bytes(records, self->rejected_checksum);
    TRY(append_to(self, REJECTS_NAME, &self->rejects_fd, &self->rejected_bytes,
                  (span){(const uint8_t *)&bytes, sizeof bytes}, err));
    return append_to(self, REJECTS_NAME, &self->rejects_fd, &self->rejected_bytes, records, err);
}

static void describe_batch(checkpoint *self, manifest_batch *batch)
{
    const session *owner = self->owner;
    const ledger_state *state = ledger_position(owner->entries);
    const tally *counts = &owner->job->counts;
    *batch = (manifest_batch){.input = state->input,
                              .offset = state->offset,
                              .lines = state->lines[state->input],
                              .blocks = state->blocks,
                              .records = counts->records_in,
                              .rejected_records = counts->records_rejected,
                              .rejected_bytes = self->rejected_bytes,
                              .rejected_checksum = self->rejected_checksum};
    partitioner_mark_seen(owner->reading, self->seen);
    for (size_t i = 0; i < owner->wanted.reading.field_count; i++)
        buffer_append_byte(&batch->seen, self->seen[i] ? '1' : '0');
    for (size_t i = self->committed_runs; i < run_list_count(&owner->runs.runs); i++) {
        const run *kept = run_list_runs(&owner->runs.runs)[i];
        for (size_t k = 0; k <= run_stretch_count(kept); k++) {
            scratch_extent extent =
                k < run_stretch_count(kept) ? run_stretch(kept, k)->extent : (scratch_extent){};
            buffer_append(&batch->extents, (uint64_t[]){extent.offset, extent.bytes}, 2 * sizeof(uint64_t));
        }
    }
}

static status write_manifest(checkpoint *self, error *err)
{
    TRY(buffer_status(&self->unwritten, err));
    span lines = buffer_span(&self->unwritten);
    self->unwritten.bytes = 0;
    return append_to(self, "manifest", &self->manifest_fd, &self->manifest_bytes, lines, err);
}

status checkpoint_note_output(checkpoint *self, output *last, error *err)
{
    if (!self->manifest_bytes && !self->unwritten.bytes) /* The inputs are empty. */
        return STATUS_OK;
    TRY(checkpoint_describe_output(last, &self->unwritten, err));
    return write_manifest(self, err);
}

status checkpoint_commit(checkpoint *self, error *err)
{
    session *owner = self->owner;
    TRY(scratch_keep_begin(owner->temp, path_of_batch(self, self->batches).text, err));
    TRY(store_spill_from(&owner->runs, self->committed_runs, err));
    TRY(scratch_keep_end(owner->temp, err));

    manifest_batch batch;
    describe_batch(self, &batch);
    manifest_add_batch(&self->unwritten, &batch);
    manifest_batch_free(&batch);
    TRY(write_manifest(self, err));
    self->batches++;

    TRY(store_tidy(&owner->runs, err));
    self->committed_runs = run_list_count(&owner->runs.runs);
    return STATUS_OK;
}

void checkpoint_mark_seen(const checkpoint *self, bool *seen)
{
    for (size_t i = 0; self && i < COUNT_OF(self->seen); i++)
        seen[i] |= self->seen[i];
}

void checkpoint_remove(checkpoint *self)
{
    if (!self)
        return;
    remove_batches_from(self, 0);
    unlink(path_of(self, REJECTS_NAME).text);
    /* Last, for it tells a job that follows a kill that the work is done. */
    unlink(path_of(self, "manifest").text);
    rmdir(self->directory);
}

void checkpoint_destroy(checkpoint *self)
{
    if (!self)
        return;
    const int descriptors[] = {self->manifest_fd, self->rejects_fd, self->lock_fd};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    buffer_free(&self->found);
    buffer_free(&self->job);
    buffer_free(&self->state);
    buffer_free(&self->unwritten);
    free(self);
}
