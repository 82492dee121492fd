#include "merge/group_files.h"

constexpr size_t PAGE_BYTES = 4096;
/* A guess, which only decides how the file is written. */
constexpr size_t RECORD_BYTES_PER_STORED_BYTE = 2;

/* The note's own bytes follow. */
typedef struct kept_note {
    uint64_t offset, bytes;
} kept_note;

typedef struct group_file {
    destination *where;
    uint64_t end; /* Of what has been placed, or counted. */
    buffer notes;
    bool is_open;
    atomic_size_t unwritten; /* Groups, and one more until the last is placed. */
} group_file;

struct group_files {
    const departition_options *options;
    const conversion *converter;
    write_forecast coming;
    bool only_counts;
    buffer head;
    size_t count;
    group_file files[];
};

status group_files_create(const departition_options *options, const departition_output *target,
                          const merge_pass *pass, group_files **created, error *err)
{
    size_t count = departition_file_count(options);
    group_files *self = *created = calloc(1, sizeof *self + count * sizeof *self->files);
    if (!self)
        return error_no_memory(err);
    self->options = options;
    self->converter = target->converter;
    self->coming = (write_forecast){.end = merge_range_size(&pass->tasks.range).record_bytes /
                                           RECORD_BYTES_PER_STORED_BYTE / count,
                                    .writers = pass->workers};
    self->count = count;
    for (size_t i = 0; i < count; i++)
        self->files[i] = (group_file){.where = &target->files[i], .unwritten = 1};
    return conversion_head(self->converter, &self->head, err);
}

void group_files_destroy(group_files *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++)
        buffer_free(&self->files[i].notes);
    buffer_free(&self->head);
    free(self);
}

status group_files_start(group_files *self, bool only_counts, error *err)
{
    self->only_counts = only_counts;
    for (size_t i = 0; !only_counts && i < self->count; i++) {
        rank_sums others;
        TRY(ranks_sum_others(self->options->peers, self->files[i].end, &others, err));
        self->files[i].end = self->head.bytes + others.before;
    }
    return STATUS_OK;
}

static bool is_shared(const group_files *self)
{
    return ranks_are_several(self->options->peers);
}

static status open_file(const group_files *self, group_file *file, error *err)
{
    if (file->is_open)
        return STATUS_OK;
    file->is_open = true;
    TRY(destination_open(file->where, err));
    output *target = destination_output(file->where);
    if (!is_shared(self))
        TRY(output_expect(target, self->coming, err));
    return ranks_is_first(self->options->peers) ? output_write(target, 0, buffer_span(&self->head), err)
                                                : STATUS_OK;
}

static status append_to_file(void *context, span data, error *err)
{
    group_file *file = context;
    file->end += data.bytes;
    return output_write(destination_output(file->where), file->end - data.bytes, data, err);
}

static status write_tail(const group_files *self, group_file *file, span notes, error *err)
{
    SCOPED_BUFFER groups = {};
    for (size_t at = 0; at < notes.bytes;) {
        kept_note kept;
        memcpy(&kept, notes.data + at, sizeof kept);
        buffer_append(&groups, &(module_placed){kept.offset, notes.data + at + sizeof kept, kept.bytes},
                      sizeof(module_placed));
        at += sizeof kept + kept.bytes;
    }
    TRY(buffer_status(&groups, err));
    TRY(open_file(self, file, err));
    TRY(conversion_tail(self->converter, BUFFER_ITEMS(&groups, module_placed),
                        BUFFER_COUNT(&groups, module_placed), file->end, (file_sink){file, append_to_file},
                        err));
    buffer_free(&file->notes);
    return STATUS_OK;
}

status group_files_place(group_files *self, encoded_group *group, error *err)
{
    group_file *file = &self->files[group->file];
    group->offset = file->end;
    file->end += group->body.bytes;
    if (self->only_counts)
        return STATUS_OK;
    file->unwritten += !group->ends_file;
    if (!group->body.bytes)
        return STATUS_OK;
    TRY(open_file(self, file, err));
    buffer_append(&file->notes, &(kept_note){group->offset, group->note.bytes}, sizeof(kept_note));
    buffer_append(&file->notes, group->note.data, group->note.bytes);
    TRY(buffer_status(&file->notes, err));
    output *target = destination_output(file->where);
    if (output_is_positional(target))
        return STATUS_OK;
    span body = buffer_span(&group->body);
    group->body.bytes = 0;
    return output_write(target, group->offset, body, err);
}

/* A direct write needs the body to lie in its pages as it will in the file's. */
static status write_body(output *target, encoded_group *group, error *err)
{
    buffer *body = &group->body;
    if (output_takes_a_lock(target))
        return output_write(target, group->offset, buffer_span(body), err);
    if (!buffer_reserve(body, PAGE_BYTES))
        return error_no_memory(err);
    size_t shift = (output_file_offset(target, group->offset) - (uintptr_t)body->data) % PAGE_BYTES;
    return output_write(target, group->offset,
                        (span){memmove(body->data + shift, body->data, body->bytes), body->bytes}, err);
}

status group_files_write(group_files *self, encoded_group *group, error *err)
{
    const departition_options *options = self->options;
    group_file *file = &self->files[group->file];
    if (self->only_counts)
        return STATUS_OK;
    if (group->body.bytes)
        TRY(write_body(destination_output(file->where), group, err));
    if (--file->unwritten || is_shared(self))
        return STATUS_OK;
    TRY(write_tail(self, file, buffer_span(&file->notes), err));
    bool closes =
        options->has_part_files && (options->parks || !output_takes_a_lock(destination_output(file->where)));
    return closes ? destination_close(file->where, options->parks, err) : STATUS_OK;
}

status group_files_finish(group_files *self, error *err)
{
    ranks *peers = self->options->peers;
    for (group_file *file = self->files; is_shared(self) && file < self->files + self->count; file++) {
        SCOPED_BUFFER notes = {};
        TRY(ranks_most(peers, &file->end, err));
        TRY(ranks_gather(peers, buffer_span(&file->notes), &notes, err));
        if (ranks_is_first(peers))
            TRY(write_tail(self, file, buffer_span(&notes), err));
    }
    return STATUS_OK;
}
