#include "merge/batching.h"

#include "base/turn.h"
#include "format/columnar/rows.h"
#include "merge/group_files.h"

/* Before its turn a worker notes where every so many records start, so that in turn it hardly reads any. */
constexpr size_t STRIDE_ROWS = 64;

typedef struct row_group row_group;

/* With no rows, it only closes its group. */
typedef struct piece {
    struct piece *next;     /* Of its group. */
    struct piece *next_own; /* Of the worker that cut it. */
    row_group *group;
    span records;
    size_t count;
    uint64_t end_bytes; /* Of all records up to its last. */
    batch_piece *columns;
} piece;

struct row_group {
    row_group *next;
    piece *pieces, **last_piece;
    uint64_t rows, bytes;
    atomic_size_t unfilled;  /* Its pieces, and one more while it is open. */
    bool is_taken, is_ready; /* To be encoded; to be placed. */
    encoded_group encoded;
};

struct batching {
    const departition_options *options;
    const conversion *converter;
    const schedule *tasks;
    team *workers;
    const stop_latch *stop;
    tally *counts;
    batch_sizes sizes;
    group_files *files; /* Null for a program's stream. */

    /* These belong to the holder of the turn. */
    waiting_room room;
    turn order;
    row_group *open;
    uint64_t cut_bytes;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    row_group *queue, **queue_end; /* All that have no place yet, in order. */
    /* Memory is taken from these only once there is room, and so there is no more of it than can be in use.
     */
    buffer spare_columns, spare_bodies;
    uint64_t written_bytes;
    bool is_placing;
};

status batching_create(const departition_options *options, const departition_output *target,
                       const merge_pass *pass, const merger_options *settings, batching **created, error *err)
{
    batching *self = *created = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (batching){.options = options,
                       .converter = target->converter,
                       .tasks = &pass->tasks,
                       .workers = settings->workers,
                       .stop = settings->stop,
                       .counts = settings->context->counts,
                       .sizes = conversion_sizes(target->converter),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER,
                       .queue_end = &self->queue};
    waiting_room_init(&self->room);
    return options->batches ? STATUS_OK : group_files_create(options, target, pass, &self->files, err);
}

static void free_group(row_group *self)
{
    for (piece *first = self->pieces, *next; first; first = next) {
        next = first->next;
        batch_piece_destroy(first->columns);
        free(first);
    }
    buffer_free(&self->encoded.body);
    buffer_free(&self->encoded.note);
    free(self);
}

/* Both expect the lock. They move something of that size, and leave it alone if there is no other or no room.
 */

static void take_spare(buffer *spares, void *taken, size_t bytes)
{
    if (spares->bytes)
        memcpy(taken, spares->data + (spares->bytes -= bytes), bytes);
}

static void keep_spare(buffer *spares, void *kept, size_t bytes)
{
    buffer_append(spares, kept, bytes);
    if (!spares->failed)
        memset(kept, 0, bytes);
}

static void free_spares(batching *self)
{
    for (bool has_more = true; has_more;) {
        batch_piece *columns = nullptr;
        buffer body = {};
        pthread_mutex_lock(&self->lock);
        take_spare(&self->spare_columns, &columns, sizeof(void *));
        take_spare(&self->spare_bodies, &body, sizeof body);
        pthread_mutex_unlock(&self->lock);
        has_more = columns || body.data;
        batch_piece_destroy(columns);
        buffer_free(&body);
    }
}

static status free_share(void *context, size_t, error *)
{
    batching *self = context;
    free_spares(self);
    conversion_keep_memory(self->converter, false);
    return STATUS_OK;
}

/* It comes in many small blocks, which would keep one thread long. */
static status free_unused_memory(batching *self, error *err)
{
    status result = team_run(self->workers, team_size(self->workers), free_share, self, err);
    conversion_keep_memory(self->converter, true);
    return result;
}

void batching_destroy(batching *self)
{
    if (!self)
        return;
    for (row_group *first = self->queue, *next; first; first = next) {
        next = first->next;
        free_group(first);
    }
    free_spares(self);
    buffer_free(&self->spare_columns);
    buffer_free(&self->spare_bodies);
    group_files_destroy(self->files);
    waiting_room_destroy(&self->room);
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->changed);
    free(self);
}

status batching_start(batching *self, bool only_counts, error *err)
{
    self->order = (turn){&self->room, 0};
    /* What the readers left is of other sizes than the writers need. */
    TRY(free_unused_memory(self, err));
    return self->files ? group_files_start(self->files, only_counts, err) : STATUS_OK;
}

status batching_finish(batching *self, error *err)
{
    TRY(free_unused_memory(self, err));
    return self->files ? group_files_finish(self->files, err) : STATUS_OK;
}

/* Cutting, in turn. */

typedef struct cutting {
    size_t file;
    piece *first, **last;
    buffer strides; /* The end of each. */
    size_t row;     /* The next to be cut. */
} cutting;

static status note_strides(cutting *own, span records, error *err)
{
    size_t rows = 0;
    for (const uint8_t *at = records.data; at < records.data + records.bytes;) {
        __builtin_prefetch(at + KIB);
        at += row_bytes(at);
        if (++rows % STRIDE_ROWS == 0)
            buffer_append(&own->strides, &at, sizeof at);
    }
    return buffer_status(&own->strides, err);
}

/* Passes one record, and then those that end by `limit`, up to `most` in all. Returns how many. */
static size_t pass_records(cutting *own, const uint8_t **at, const uint8_t *limit, size_t most)
{
    const uint8_t *const *ends = BUFFER_ITEMS(&own->strides, const uint8_t *);
    size_t first = own->row;
    do {
        size_t stride = own->row / STRIDE_ROWS;
        bool leaps = own->row % STRIDE_ROWS == 0 && stride < BUFFER_COUNT(&own->strides, void *) &&
                     ends[stride] <= limit && own->row - first + STRIDE_ROWS <= most;
        *at = leaps ? ends[stride] : *at + row_bytes(*at);
        own->row += leaps ? STRIDE_ROWS : 1;
    } while (own->row - first < most && *at < limit && *at + row_bytes(*at) <= limit);
    return own->row - first;
}

static status open_group(batching *self, size_t file, error *err)
{
    row_group *group = self->open = malloc(sizeof *group);
    if (!group)
        return error_no_memory(err);
    *group = (row_group){.last_piece = &group->pieces, .unfilled = 1, .encoded.file = file};
    pthread_mutex_lock(&self->lock);
    *self->queue_end = group;
    self->queue_end = &group->next;
    pthread_mutex_unlock(&self->lock);
    return STATUS_OK;
}

static status add_piece(batching *self, cutting *own, span records, size_t count, error *err)
{
    if (!self->open)
        TRY(open_group(self, own->file, err));
    piece *added = malloc(sizeof *added);
    if (!added)
        return error_no_memory(err);
    row_group *group = self->open;
    self->cut_bytes += records.bytes;
    *added = (piece){nullptr, nullptr, group, records, count, self->cut_bytes, nullptr};
    *group->last_piece = *own->last = added;
    group->last_piece = &added->next;
    own->last = &added->next_own;
    group->rows += count;
    group->bytes += records.bytes;
    group->unfilled += count != 0;
    self->open = count ? group : nullptr;
    return STATUS_OK;
}

static status close_group(batching *self, cutting *own, error *err)
{
    return add_piece(self, own, (span){}, 0, err);
}

static status cut_records(batching *self, cutting *own, span records, error *err)
{
    for (const uint8_t *at = records.data, *end = at + records.bytes; at < end;) {
        uint64_t rows = self->open ? self->open->rows : 0, bytes = self->open ? self->open->bytes : 0;
        size_t room_bytes = self->sizes.group_bytes - size_min(bytes, self->sizes.group_bytes);
        if (rows && row_bytes(at) > room_bytes) {
            TRY(close_group(self, own, err));
            continue;
        }
        const uint8_t *start = at, *limit = at + size_min(size_min(room_bytes, self->sizes.piece_bytes),
                                                          (size_t)(end - at));
        size_t most = self->sizes.group_rows - rows, count = pass_records(own, &at, limit, most);
        TRY(add_piece(self, own, (span){start, (size_t)(at - start)}, count, err));
        if (count == most || !self->files)
            TRY(close_group(self, own, err));
    }
    return STATUS_OK;
}

static status cut_in_turn(batching *self, size_t task, span records, bool ends_task, cutting *own, error *err)
{
    bool has_parts = self->options->has_part_files;
    own->file = has_parts ? schedule_part_of(self->tasks, task) : 0;
    size_t end_task =
        has_parts ? schedule_first_task(self->tasks, own->file + 1) : schedule_task_count(self->tasks);
    TRY(note_strides(own, records, err));
    TRY(turn_wait(&self->order, task, self->stop, err));
    double started = tally_start(records.bytes);
    TRY(cut_records(self, own, records, err));
    if (ends_task && task + 1 == end_task) {
        piece **closer = own->last;
        TRY(close_group(self, own, err));
        (*closer)->group->encoded.ends_file = true;
    }
    tally_cpu_since(&self->counts->serial_nanoseconds, started);
    if (ends_task)
        turn_pass(&self->order);
    return STATUS_OK;
}

/* Filling, encoding and writing, side by side. */

/* Expects the lock. */
static void spare_columns(batching *self, row_group *group)
{
    for (piece *done = group->pieces; done && done->columns; done = done->next)
        keep_spare(&self->spare_columns, &done->columns, sizeof(void *));
}

static status encode_group(const batching *self, row_group *group, error *err)
{
    group->encoded.body.bytes = 0;
    SCOPED_BUFFER columns = {};
    for (const piece *next = group->pieces; next->count; next = next->next)
        buffer_append(&columns, &next->columns, sizeof(void *));
    TRY(buffer_status(&columns, err));
    return conversion_encode(self->converter, BUFFER_ITEMS(&columns, batch_piece *),
                             BUFFER_COUNT(&columns, void *), &group->encoded.body, &group->encoded.note, err);
}

static status place_group(const batching *self, row_group *group, error *err)
{
    if (self->files)
        return group_files_place(self->files, &group->encoded, err);
    if (!group->rows)
        return STATUS_OK;
    struct ArrowArray batch;
    TRY(batch_piece_give(group->pieces->columns, &batch, err));
    return self->options->batches->take(self->options->batches->context, &batch, err);
}

/* Expects the lock, and lets go of it for what takes time. Another thread may be placing, and will then come
 * to this one's group. */
static status write_ready(batching *self, error *err)
{
    status result = STATUS_OK;
    while (result == STATUS_OK && !self->is_placing && self->queue && self->queue->is_ready) {
        row_group *group = self->queue;
        self->is_placing = true;
        pthread_mutex_unlock(&self->lock);
        result = place_group(self, group, err);
        pthread_mutex_lock(&self->lock);
        TRY(result);
        self->is_placing = false;
        self->queue = group->next;
        self->queue_end = self->queue ? self->queue_end : &self->queue;
        pthread_mutex_unlock(&self->lock);
        result = self->files ? group_files_write(self->files, &group->encoded, err) : STATUS_OK;
        pthread_mutex_lock(&self->lock);
        self->written_bytes += group->bytes;
        spare_columns(self, group);
        if (group->encoded.body.data)
            keep_spare(&self->spare_bodies, &group->encoded.body, sizeof(buffer));
        free_group(group);
        pthread_cond_broadcast(&self->changed);
    }
    return result;
}

/* Expects the lock, and lets go of it for what takes time. */
static status complete_groups(batching *self, error *err)
{
    for (;;) {
        row_group *group = self->queue;
        while (group && (group->is_taken || group->unfilled))
            group = group->next;
        if (!group)
            return STATUS_OK;
        group->is_taken = true;
        if (self->files && group->rows) {
            take_spare(&self->spare_bodies, &group->encoded.body, sizeof(buffer));
            pthread_mutex_unlock(&self->lock);
            status result = encode_group(self, group, err);
            pthread_mutex_lock(&self->lock);
            TRY(result);
            spare_columns(self, group);
        }
        group->is_ready = true;
        TRY(write_ready(self, err));
    }
}

/* Expects the lock. The oldest group may always go on, so the wait ends. */
static status await_room(batching *self, const piece *next, error *err)
{
    for (bool has_helped = false;
         next->end_bytes - self->written_bytes > self->sizes.flight_bytes && next->group != self->queue;
         has_helped = !has_helped) {
        if (stop_is_set(self->stop))
            return error_stopped(err);
        if (has_helped)
            system_wait(&self->changed, &self->lock);
        else
            TRY(complete_groups(self, err));
    }
    return STATUS_OK;
}

static status fill_piece(batching *self, piece *own, error *err)
{
    pthread_mutex_lock(&self->lock);
    status result = await_room(self, own, err);
    take_spare(&self->spare_columns, &own->columns, sizeof(void *));
    pthread_mutex_unlock(&self->lock);
    TRY(result);
    return conversion_fill(self->converter, own->records, own->count, &own->columns, err);
}

status batching_take(batching *self, size_t task, span records, bool ends_task, error *err)
{
    cutting own = {.last = &own.first};
    status result = cut_in_turn(self, task, records, ends_task, &own, err);
    buffer_free(&own.strides);
    TRY(result);
    for (piece *next = own.first, *later; next; next = later) {
        later = next->next_own;
        row_group *group = next->group;
        if (next->count)
            TRY(fill_piece(self, next, err));
        if (!--group->unfilled)
            pthread_cond_broadcast(&self->changed);
    }
    /* Until its task ends a worker holds the turn, and all others would wait while it encodes. */
    if (!ends_task && self->files)
        return STATUS_OK;
    pthread_mutex_lock(&self->lock);
    result = complete_groups(self, err);
    pthread_mutex_unlock(&self->lock);
    return result;
}
