/* Opening a file through the module, and reading a stretch of its rows. */
#include "format/columnar/files.h"

#include "base/system.h"
#include "io/scratch_places.h"

#include <errno.h>
#include <fcntl.h>

static status check_unchanged(const table_input *input, const struct stat *now, error *err)
{
    const struct stat *first = &input->first_seen;
    if (now->st_ino == first->st_ino && now->st_size == first->st_size &&
        now->st_mtim.tv_sec == first->st_mtim.tv_sec && now->st_mtim.tv_nsec == first->st_mtim.tv_nsec)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_INPUT, "%s changed while it was read; run the job again", input->path);
}

void open_table_release(open_table *self)
{
    if (!self || --self->holders)
        return;
    if (self->file)
        self->calls->close(self->file);
    free(self);
}

static status examine_input(table_input *input, int fd, error *err)
{
    struct stat facts;
    if (fstat(fd, &facts) != 0)
        return error_system(err, errno, "cannot open %s", input->path);
    if (!input->first_seen.st_mode)
        input->first_seen = facts;
    return check_unchanged(input, &facts, err);
}

static status open_input(const format *owner, open_table *self, error *err)
{
    table_input *input = self->input;
    int fd = system_open(input->path, O_RDONLY | O_NONBLOCK, 0, owner->options.source.stop);
    if (fd < 0)
        return error_system(err, errno, "cannot open %s", input->path);
    status result = examine_input(input, fd, err);
    if (result != STATUS_OK) {
        close(fd);
        return result;
    }
    module_fault fault;
    self->file = self->calls->open(fd, module_container_of(owner->options.kind),
                                   owner->options.source.memory_bytes, &self->facts, &fault);
    return self->file ? STATUS_OK : module_word_fault(&fault, input->path, err);
}

status table_files_open(const format *owner, size_t index, error *err)
{
    table_files *self = owner->columnar->files;
    if (self->latest && self->latest->input == &self->inputs[index])
        return STATUS_OK;
    open_table_release(self->latest);
    if (self->first && self->first->input == &self->inputs[index]) {
        self->latest = self->first;
        self->first->holders++;
        return STATUS_OK;
    }
    self->latest = malloc(sizeof *self->latest);
    if (!self->latest)
        return error_no_memory(err);
    *self->latest = (open_table){.calls = self->calls, .input = &self->inputs[index], .holders = 1};
    return open_input(owner, self->latest, err);
}

typedef struct file_supply {
    const format *owner;
    open_table *table;
    uint64_t start, end;
    size_t next_group;
    uint64_t row, group_end; /* Where the reader stands, and where its group ends. */
    module_reader *reader;
    error *failure; /* During a call. */
} file_supply;

static int open_temp(void *context)
{
    const file_supply *self = context;
    SCOPED_BUFFER place = {};
    int fd = -1;
    status result = scratch_places_open_nameless(self->owner->options.temp_directory, "columns", &place, &fd,
                                                 self->failure);
    return result == STATUS_OK ? fd : -1;
}

static void end_group(file_supply *self)
{
    if (self->reader)
        self->table->calls->end_reading(self->reader);
    self->reader = nullptr;
}

/* A change is the likelier cause of any damage. */
static status conclude(const file_supply *self, const module_fault *fault, error *err)
{
    const table_input *input = self->table->input;
    struct stat facts;
    if (stat(input->path, &facts) == 0 && facts.st_ino == input->first_seen.st_ino)
        TRY(check_unchanged(input, &facts, err));
    return fault ? module_word_fault(fault, input->path, err) : STATUS_OK;
}

/* Leaves no reader if no rows are left. */
static status start_group(file_supply *self, error *err)
{
    const open_table *table = self->table;
    const table_files *files = self->owner->columnar->files;
    while (self->next_group < table->facts.groups && self->group_end < self->end) {
        self->row = self->group_end;
        self->group_end += table->calls->group_rows(table->file, self->next_group++);
        if (self->group_end <= size_max(self->start, self->row))
            continue;
        module_fault fault;
        module_reading reading = {self->next_group - 1,
                                  size_min(self->end, self->group_end) - self->row,
                                  files->reader_bytes,
                                  files->most_reader_bytes,
                                  self,
                                  open_temp};
        self->reader = table->calls->start_reading(table->file, &reading, &fault);
        return self->reader ? STATUS_OK : conclude(self, &fault, err);
    }
    return conclude(self, nullptr, err);
}

/* Leaves it only the rows of the stretch, and releases it if there are none. */
static void trim_batch(file_supply *self, arrow_array *batch)
{
    uint64_t first = self->row, end = self->row += (uint64_t)batch->length;
    uint64_t from = size_clamp(self->start, first, end), to = size_clamp(self->end, from, end);
    batch->offset += (int64_t)(from - first);
    batch->length = (int64_t)(to - from);
    if (from == to)
        array_release(batch);
}

static status read_batch(void *context, arrow_array *batch, error *err)
{
    file_supply *self = context;
    self->failure = err;
    for (*batch = (arrow_array){}; !batch->release;) {
        if (self->row >= size_min(self->end, self->group_end)) {
            end_group(self);
            TRY(start_group(self, err));
        }
        if (!self->reader)
            return STATUS_OK;
        if (stop_is_set(self->owner->options.source.stop))
            return error_stopped(err);
        module_fault fault;
        if (!self->table->calls->read(self->reader, batch, &fault))
            return conclude(self, &fault, err);
        trim_batch(self, batch);
    }
    return STATUS_OK;
}

static void select_rows(void *context, uint64_t start, uint64_t end)
{
    file_supply *self = context;
    end_group(self);
    self->start = start;
    self->end = end;
    self->row = self->group_end = self->next_group = 0;
}

static void destroy_supply(void *context)
{
    file_supply *self = context;
    end_group(self);
    open_table_release(self->table);
    free(self);
}

status table_files_supply(const format *owner, size_t index, batch_supply *supply, error *err)
{
    TRY(table_files_open(owner, index, err));
    file_supply *self = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (file_supply){.owner = owner, .table = owner->columnar->files->latest, .end = UINT64_MAX};
    self->table->holders++;
    *supply = (batch_supply){self, read_batch, select_rows, destroy_supply};
    return STATUS_OK;
}
