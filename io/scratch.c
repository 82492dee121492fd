/* A nameless file cannot be closed and opened again, so descriptors are shared out in advance: each -T gets
 * the same number of slots, of one file each, and neighbouring workers share a slot when there are too few.
 * Extents number those files first, and the kept files after them. */
#include "io/scratch.h"

#include "base/show.h"
#include "base/system.h"
#include "io/job_mark.h"
#include "io/kept_files.h"
#include "io/scratch_places.h"
#include "io/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

typedef struct scratch_slot {
    temp_file file;
    _Atomic uint64_t full_in_epoch;
} scratch_slot;

struct scratch {
    scratch_places places;
    job_mark mark;
    pthread_mutex_t opening;
    scratch_slot *slots;
    size_t slots_per_choice;
    uint32_t slot_count;
    _Atomic uint64_t
        epoch; /* Goes up whenever space is released, which makes full slots worth another try. */
    _Atomic uint64_t held_bytes;

    kept_files *kept;
    uint32_t first_keeping, keeping_count;
    _Atomic uint64_t kept_ends[MOST_KEPT_SET_FILES];
};

static status divide_descriptors(scratch *self, size_t most_files, error *err)
{
    size_t choices = self->places.choices;
    if (choices > most_files)
        return error_set(
            err, STATUS_USAGE,
            "the limit on open files leaves room for %zu temp directories, not %zu; raise ulimit -n",
            most_files, choices);
    size_t kept_files_part = size_divide_up(most_files, 4);
    self->slots_per_choice = size_clamp((most_files - kept_files_part) / choices, 1, self->places.workers);
    self->slots = calloc(self->slots_per_choice * choices, sizeof *self->slots);
    if (!self->slots)
        return error_no_memory(err);
    self->slot_count = (uint32_t)(self->slots_per_choice * choices);
    for (size_t i = 0; i < self->slot_count; i++)
        atomic_init(&self->slots[i].file.fd, -1);
    return kept_files_create(most_files - self->slot_count, &self->kept, err);
}

status scratch_create(const scratch_options *options, scratch **created, error *err)
{
    scratch *self = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (scratch){.mark = job_mark_create(), .opening = PTHREAD_MUTEX_INITIALIZER, .epoch = 1};
    status result = scratch_places_find(&self->places, options, err);
    if (result == STATUS_OK)
        result = divide_descriptors(self, options->most_files, err);
    if (result == STATUS_OK)
        *created = self;
    else
        scratch_destroy(self);
    return result;
}

status scratch_check(const scratch_options *options, error *err)
{
    [[gnu::cleanup(scratch_places_clear)]] scratch_places places = {};
    return scratch_places_find(&places, options, err);
}

void scratch_destroy(scratch *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->slot_count; i++)
        temp_file_close(&self->slots[i].file);
    free(self->slots);
    kept_files_destroy(self->kept);
    scratch_places_clear(&self->places);
    pthread_mutex_destroy(&self->opening);
    free(self);
}

void scratch_sweep(scratch *self)
{
    for (size_t i = 0; i < self->places.place_count; i++)
        job_mark_sweep(&self->mark, self->places.places[i].path);
}

static void append_private_directory(const scratch *self, size_t choice, size_t worker, buffer *path)
{
    const char *place = scratch_places_path(&self->places, choice, worker);
    buffer_printf(path, "%s%s", place, place[strlen(place) - 1] == '/' ? "" : "/");
    job_mark_append_name(&self->mark, choice, worker, path);
}

static status open_slot(scratch *self, scratch_slot *slot, size_t choice, size_t worker, error *err)
{
    buffer path = {};
    append_private_directory(self, choice, worker, &path);
    int code = path.failed ? ENOMEM : 0;
    pthread_mutex_lock(&self->opening);
    if (code == 0 && slot->file.fd < 0) {
        code = temp_file_open(&slot->file, buffer_text(&path));
        if (code == ENOENT) {
            code = scratch_places_make(&self->places, choice, worker);
            code = code ? code : temp_file_open(&slot->file, buffer_text(&path));
        }
    }
    pthread_mutex_unlock(&self->opening);
    buffer_free(&path);
    if (code == 0)
        return STATUS_OK;
    if (code == ENOMEM)
        return error_no_memory(err);
    error_word_system(err, code, "cannot create a temp file in %s (from %s)",
                      scratch_places_path(&self->places, choice, worker), self->places.chosen_by);
    error_append(err, "; name another directory with -T");
    return STATUS_SYSTEM;
}

static bool means_full(status result, const error *err)
{
    return result == STATUS_SYSTEM &&
           (err->system_code == ENOSPC || err->system_code == EDQUOT || err->system_code == EFBIG);
}

static status all_full(const scratch *self, size_t worker, error *err)
{
    char text[128];
    const char *cause =
        err->system_code == ENOSPC ? nullptr : strerror_r(err->system_code, text, sizeof text);
    error_word(err, STATUS_SYSTEM, "no space left for temp files, after %s, in ",
               show_size(self->held_bytes).text);
    for (size_t choice = 0; choice < self->places.choices; choice++)
        error_append(err, "%s%s", choice ? ", " : "", scratch_places_path(&self->places, choice, worker));
    if (cause)
        error_append(err, " (%s)", cause);
    error_append(err, "; add a directory with -T");
    err->system_code = ENOSPC;
    return STATUS_SYSTEM;
}

/* The first round passes over slots that were full. The second tries all, for others may have made room. */
static status append_nameless(scratch *self, size_t worker, const span *parts, size_t part_count,
                              scratch_extent *extent, error *err)
{
    size_t choices = self->places.choices;
    size_t slot_in_choice = worker * self->slots_per_choice / self->places.workers;
    size_t first_choice = worker % choices;
    for (size_t attempt = 0; attempt < 2 * choices; attempt++) {
        size_t choice = (first_choice + attempt) % choices;
        extent->file = (uint32_t)(choice * self->slots_per_choice + slot_in_choice);
        scratch_slot *slot = &self->slots[extent->file];
        uint64_t epoch = self->epoch;
        if (attempt < choices && slot->full_in_epoch == epoch)
            continue;
        status result = slot->file.fd < 0 ? open_slot(self, slot, choice, worker, err) : STATUS_OK;
        if (result == STATUS_OK)
            result = temp_file_append(&slot->file, parts, part_count, extent, err);
        if (!means_full(result, err))
            return result;
        slot->full_in_epoch = epoch;
    }
    return all_full(self, worker, err);
}

static uint64_t occupied_bytes(scratch_extent extent)
{
    return size_round_up(extent.bytes, TEMP_BLOCK_BYTES);
}

static scratch_extent extent_for(const span *parts, size_t part_count)
{
    scratch_extent extent = {};
    for (size_t i = 0; i < part_count; i++)
        extent.bytes += parts[i].bytes;
    return extent;
}

status scratch_append_kept(scratch *self, size_t worker, const span *parts, size_t part_count,
                           scratch_extent *written, error *err)
{
    uint32_t member = (uint32_t)(worker % self->keeping_count);
    kept_loan loan;
    TRY(kept_files_borrow(self->kept, self->first_keeping + member, &loan, err));
    *written = extent_for(parts, part_count);
    written->file = self->slot_count + self->first_keeping + member;
    written->offset = atomic_fetch_add(&self->kept_ends[member], written->bytes);
    status result = temp_write_parts(loan.fd, loan.path, parts, part_count, written->offset, err);
    kept_files_return(self->kept, loan);
    return result;
}

status scratch_append(scratch *self, size_t worker, const span *parts, size_t part_count,
                      scratch_extent *written, error *err)
{
    scratch_extent extent = extent_for(parts, part_count);
    TRY(append_nameless(self, worker, parts, part_count, &extent, err));
    self->held_bytes += occupied_bytes(extent);
    *written = extent;
    return STATUS_OK;
}

static status borrow_file(scratch *self, uint32_t file, kept_loan *loan, error *err)
{
    if (file >= self->slot_count)
        return kept_files_borrow(self->kept, file - self->slot_count, loan, err);
    *loan = (kept_loan){.fd = self->slots[file].file.fd, .path = self->slots[file].file.directory};
    return STATUS_OK;
}

static void return_file(scratch *self, uint32_t file, kept_loan loan)
{
    if (file >= self->slot_count)
        kept_files_return(self->kept, loan);
}

status scratch_read(scratch *self, scratch_extent extent, uint8_t *data, error *err)
{
    kept_loan loan;
    size_t got;
    TRY(borrow_file(self, extent.file, &loan, err));
    status result = system_read_at(loan.fd, loan.path, data, extent.bytes, extent.offset, &got, err);
    if (result == STATUS_OK && got < extent.bytes)
        result = error_set(err, STATUS_BAD_INPUT, "the temp data in %s is cut short", loan.path);
    return_file(self, extent.file, loan);
    return result;
}

void scratch_prefetch(scratch *self, scratch_extent extent)
{
    kept_loan loan;
    error ignored;
    if (extent.bytes == 0 || borrow_file(self, extent.file, &loan, &ignored) != STATUS_OK)
        return;
    posix_fadvise(loan.fd, (off_t)extent.offset, (off_t)extent.bytes, POSIX_FADV_WILLNEED);
    return_file(self, extent.file, loan);
}

bool scratch_join(scratch_extent *first, scratch_extent next)
{
    if (first->file != next.file || first->offset + occupied_bytes(*first) != next.offset)
        return false;
    first->bytes = occupied_bytes(*first) + next.bytes;
    return true;
}

void scratch_release(scratch *self, scratch_extent extent)
{
    if (extent.file < self->slot_count && temp_file_release(&self->slots[extent.file].file, extent)) {
        atomic_fetch_sub(&self->held_bytes, occupied_bytes(extent));
        atomic_fetch_add(&self->epoch, 1);
    }
}

void scratch_release_part(scratch *self, scratch_extent part)
{
    uint64_t start = size_round_up(part.offset, TEMP_BLOCK_BYTES);
    uint64_t end = (part.offset + part.bytes) / TEMP_BLOCK_BYTES * TEMP_BLOCK_BYTES;
    if (part.file < self->slot_count && start < end &&
        temp_file_release(&self->slots[part.file].file, (scratch_extent){start, end - start, part.file}))
        atomic_fetch_add(&self->epoch, 1);
}

status scratch_keep_add(scratch *self, const char *path, uint32_t *file, error *err)
{
    TRY(kept_files_add(self->kept, path, true, file, err));
    if (!self->keeping_count)
        self->first_keeping = *file;
    self->kept_ends[self->keeping_count++] = 0;
    *file += self->slot_count;
    return STATUS_OK;
}

status scratch_keep_end(scratch *self, error *err)
{
    while (self->keeping_count)
        TRY(kept_files_seal(self->kept, self->first_keeping + --self->keeping_count, err));
    return STATUS_OK;
}

void scratch_close_kept(scratch *self)
{
    kept_files_close(self->kept);
}

status scratch_adopt(scratch *self, const char *path, uint32_t *file, error *err)
{
    TRY(kept_files_add(self->kept, path, false, file, err));
    *file += self->slot_count;
    return STATUS_OK;
}

void scratch_worker_directory(const scratch *self, size_t worker, buffer *path)
{
    append_private_directory(self, worker % self->places.choices, worker, path);
}

void scratch_describe(const scratch *self, buffer *text)
{
    scratch_places_describe(&self->places, text);
}

uint64_t scratch_free_bytes(const scratch *self)
{
    return scratch_places_free_bytes(&self->places);
}
