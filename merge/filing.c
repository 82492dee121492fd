#include "merge/filing.h"

/* Files that are opened at the same time are neighbours, and so take different locks. */
constexpr size_t OPENING_LOCKS = 64;

/* For each task: UNBOOKED, then its bytes, then the size before them. One more ends the list. */
constexpr uint64_t UNBOOKED = UINT64_MAX;
typedef struct bookings {
    pthread_mutex_t lock;
    uint64_t *tasks;
} bookings;

struct filing {
    const departition_options *options;
    const format_writer *spelling;
    const conversion *converter;
    buffer head, joint, tail, last_tail; /* In their stored form. Only the last file's tail has the footer. */
    bool is_exact;
    uint64_t guessed_bytes; /* Of each file. */
    size_t workers;
    waiting_room room;
    bookings booked;
    pthread_mutex_t opening[OPENING_LOCKS];
    size_t count;
    filed files[];
};

typedef enum edge { EDGE_HEAD, EDGE_TAIL, EDGE_LAST_TAIL } edge;

static status pack_edge(const filing *self, edge which, buffer *stored, error *err)
{
    const departition_options *options = self->options;
    size_t frame_bytes = options->frames ? sizeof(uint32_t) : 0;
    SCOPED_BUFFER text = {};
    buffer_append(&text, &(uint32_t){}, frame_bytes);
    if (which == EDGE_HEAD && self->converter)
        conversion_head_line(self->converter, &text);
    else if (which == EDGE_HEAD)
        format_writer_head(self->spelling, &text);
    else
        format_writer_trailer(self->spelling, which == EDGE_LAST_TAIL, &text);
    TRY(buffer_status(&text, err));
    if (frame_bytes)
        store32(text.data, (uint32_t)(text.bytes - frame_bytes));
    if (which != EDGE_HEAD && text.bytes == frame_bytes)
        text.bytes = 0;
    return destination_pack(destination_codec(self->files->where), options->encoding, buffer_span(&text),
                            which != EDGE_HEAD, stored, err);
}

status filing_create(const departition_options *options, const departition_output *target, filing **created,
                     error *err)
{
    destination *files = target->files;
    size_t count = departition_file_count(options);
    filing *self = *created = calloc(1, sizeof *self + count * sizeof *self->files);
    if (!self)
        return error_no_memory(err);
    self->options = options;
    self->spelling = target->spelling;
    self->converter = target->converter;
    self->count = count;
    waiting_room_init(&self->room);
    pthread_mutex_init(&self->booked.lock, nullptr);
    for (size_t i = 0; i < OPENING_LOCKS; i++)
        pthread_mutex_init(&self->opening[i], nullptr);
    for (size_t i = 0; i < count; i++)
        self->files[i].where = &files[i];

    span separator = format_writer_separator(self->spelling);
    if (separator.bytes && !options->frames)
        TRY(destination_pack(destination_codec(files), options->encoding, separator, false, &self->joint,
                             err));
    if (options->is_first)
        TRY(pack_edge(self, EDGE_HEAD, &self->head, err));
    if (options->is_last && count > 1)
        TRY(pack_edge(self, EDGE_TAIL, &self->tail, err));
    return options->is_last ? pack_edge(self, EDGE_LAST_TAIL, &self->last_tail, err) : STATUS_OK;
}

void filing_destroy(filing *self)
{
    if (!self)
        return;
    waiting_room_destroy(&self->room);
    pthread_mutex_destroy(&self->booked.lock);
    free(self->booked.tasks);
    for (size_t i = 0; i < OPENING_LOCKS; i++)
        pthread_mutex_destroy(&self->opening[i]);
    buffer_free(&self->head);
    buffer_free(&self->joint);
    buffer_free(&self->tail);
    buffer_free(&self->last_tail);
    free(self);
}

size_t filing_file_count(const filing *self)
{
    return self->count;
}

size_t filing_joint_bytes(const filing *self)
{
    return self->joint.bytes;
}

static void assign_tasks(filing *self, const merge_pass *pass)
{
    const schedule *tasks = &pass->tasks;
    self->workers = pass->workers;
    for (size_t i = 0; i < self->count; i++) {
        size_t first = schedule_first_task(tasks, i);
        size_t end = i + 1 < self->count ? schedule_first_task(tasks, i + 1) : schedule_task_count(tasks);
        self->files[i].order = (turn){&self->room, first};
        self->files[i].tasks_left = end - first;
        self->files[i].joint = buffer_span(&self->joint);
    }
}

typedef struct file_size {
    uint64_t file, bytes;
} file_size;

status filing_place(filing *self, const merge_pass *pass, const uint64_t *own_bytes, error *err)
{
    assign_tasks(self, pass);
    self->is_exact = true;
    SCOPED_BUFFER own = {};
    SCOPED_BUFFER earlier = {};
    SCOPED_BUFFER later = {};
    for (size_t i = 0; i < self->count; i++) {
        self->files[i].own_bytes = own_bytes[i];
        if (own_bytes[i])
            buffer_append(&own, &(file_size){i, own_bytes[i]}, sizeof(file_size));
    }
    TRY(buffer_status(&own, err));
    TRY(ranks_gather_others(self->options->peers, buffer_span(&own), &earlier, &later, err));
    for (size_t i = 0; i < BUFFER_COUNT(&earlier, file_size); i++)
        self->files[BUFFER_ITEMS(&earlier, file_size)[i].file].earlier_bytes +=
            BUFFER_ITEMS(&earlier, file_size)[i].bytes;
    for (size_t i = 0; i < BUFFER_COUNT(&later, file_size); i++)
        self->files[BUFFER_ITEMS(&later, file_size)[i].file].later_bytes +=
            BUFFER_ITEMS(&later, file_size)[i].bytes;
    return STATUS_OK;
}

status filing_guess(filing *self, const merge_pass *pass, uint64_t all_bytes, error *err)
{
    assign_tasks(self, pass);
    self->guessed_bytes = all_bytes / self->count;
    /* A part is closed when its last task ends, so no bytes may be left to write then. */
    if (self->options->has_part_files)
        return STATUS_OK;
    size_t bytes = (schedule_task_count(&pass->tasks) + 1) * sizeof *self->booked.tasks;
    self->booked.tasks = malloc(bytes);
    if (!self->booked.tasks)
        return error_no_memory(err);
    memset(self->booked.tasks, UINT8_MAX, bytes);
    return STATUS_OK;
}

static uint64_t stored_body_bytes(const filed *file)
{
    uint64_t bytes = file->earlier_bytes + file->own_bytes + file->later_bytes;
    return bytes - size_min(bytes, file->joint.bytes);
}

/* The head and the tail are written by the first rank that has records for the file, or else the very first.
 */
static bool writes_edges(const filing *self, const filed *file)
{
    return !file->earlier_bytes &&
           (file->own_bytes || (!file->later_bytes && ranks_is_first(self->options->peers)));
}

static span tail_of(const filing *self, const filed *file)
{
    return buffer_span(file + 1 == self->files + self->count ? &self->last_tail : &self->tail);
}

static status open_file(filing *self, filed *file, error *err)
{
    const departition_options *options = self->options;
    TRY(destination_open(file->where, err));
    output *target = destination_output(file->where);
    uint64_t head_offset = destination_claim(file->where, self->head.bytes);
    file->lead_bytes = file->where->has_records ? file->joint.bytes : 0;
    file->body_offset = head_offset + self->head.bytes + file->lead_bytes;
    write_forecast coming = {
        .end = file->body_offset + (self->is_exact ? stored_body_bytes(file) : self->guessed_bytes) +
               tail_of(self, file).bytes,
        .is_exact = self->is_exact,
        .writers = size_min(self->workers, file->tasks_left) * ranks_count(options->peers)};
    /* A file that grows by several merges is read while it grows. */
    if (options->is_first && options->is_last)
        TRY(output_expect(target, coming, err));
    if (writes_edges(self, file))
        TRY(output_write(target, head_offset, buffer_span(&self->head), err));
    file->is_placed = self->is_exact && output_is_positional(target);
    if (!file->is_placed)
        file->own_bytes = 0;
    if (self->booked.tasks && output_is_positional(target))
        file->booked = &self->booked;
    file->is_open = true;
    return STATUS_OK;
}

status filing_enter(filing *self, size_t part, filed **file, error *err)
{
    size_t index = self->count > 1 ? part : 0;
    filed *own = &self->files[index];
    pthread_mutex_lock(&self->opening[index % OPENING_LOCKS]);
    bool opens = !own->is_open && (own->own_bytes || writes_edges(self, own));
    status result = opens ? open_file(self, own, err) : STATUS_OK;
    *file = own->is_open ? own : nullptr;
    pthread_mutex_unlock(&self->opening[index % OPENING_LOCKS]);
    return result;
}

status filing_leave(filing *self, size_t part, error *err)
{
    filed *own = &self->files[self->count > 1 ? part : 0];
    if (--own->tasks_left || !own->is_open)
        return STATUS_OK;
    uint64_t body_bytes = stored_body_bytes(own);
    destination_claim_records(own->where, body_bytes ? own->lead_bytes + body_bytes : 0);
    if (writes_edges(self, own))
        TRY(destination_append(own->where, tail_of(self, own), err));
    /* A flush would hold up this worker and the others' writes, so it waits for the end unless the
     * descriptors are needed. */
    const output *written = destination_output(own->where);
    bool closes = self->options->is_last && self->options->has_part_files &&
                  (self->options->parks || (written && !output_takes_a_lock(written)));
    return closes ? destination_close(own->where, self->options->parks, err) : STATUS_OK;
}

uint64_t filed_claim(filed *self, uint64_t bytes)
{
    self->own_bytes += bytes;
    return self->own_bytes - bytes;
}

void filed_book(filed *self, size_t task, uint64_t bytes)
{
    uint64_t *tasks = self->booked->tasks;
    pthread_mutex_lock(&self->booked->lock);
    tasks[task] = bytes;
    for (size_t next = task; tasks[next] != UNBOOKED && turn_has_come(&self->order, next); next++) {
        tasks[next] = filed_claim(self, tasks[next]);
        turn_pass(&self->order);
    }
    pthread_mutex_unlock(&self->booked->lock);
}

uint64_t filed_booked_place(const filed *self, size_t task)
{
    return self->booked->tasks[task];
}
