/* Takes up a checkpoint's batches in order, until one is damaged or of no use. Reading goes on from there. */
#include "engine/checkpoint/salvage.h"
#include "engine/checkpoint/state.h"
#include "key/gnu.h"
#include "run/recover.h"

/* What follows the lines of the files, if those are unchanged; else nothing. */
static span behind_files(const checkpoint *self)
{
    span rest = self->owner.rest;
    return self->owner.version && manifest_take_text(&rest, &self->files) ? rest : (span){};
}

void checkpoint_saved_types(const checkpoint *self, const format *records, buffer *types)
{
    keying last = keying_find_last(behind_files(self));
    if (keying_reads_alike(&last, records))
        buffer_append(types, last.types.data, last.types.bytes);
}

key_style checkpoint_key_style(const checkpoint *self, key_style style)
{
    style.hashes_as_declared = self->hashes_as_declared;
    style.hashed_levels = self->hashes_as_declared ? 0 : style.hashed_levels;
    return style;
}

static status choose_keying(checkpoint *self, bool first_hash_rule, bool first_gnu_orders, error *err)
{
    gnu_keys_use_first_orders(self->wanted->keys, first_gnu_orders);
    self->hashes_as_declared = first_hash_rule;
    self->own_keying.bytes = 0;
    TRY(keying_write(self->wanted, self->means.records, self->means.context->layout,
                     self->wanted->deal == DEAL_HASH && !first_hash_rule, &self->own_keying, err));
    keying_take(&(span){self->own_keying.data, self->own_keying.bytes}, &self->present);
    return STATUS_OK;
}

/* A job of format 1 keeps its order of -h and -V and its rule of hashing, if its batches then serve as they
 * are. That rule must not be kept where it sent plain lines to one part, or split groups. */
static status match_keying(checkpoint *self, error *err)
{
    const plan *wanted = self->wanted;
    keying last = keying_find_last(behind_files(self));
    bool first_hash_rule =
        wanted->deal == DEAL_HASH && !last.has_hash_rule &&
        (wanted->hashed_keys || (key_list_count(wanted->keys) && !wanted->style.hashed_levels));
    for (int first_gnu_orders = 0; first_gnu_orders < 2; first_gnu_orders++) {
        TRY(choose_keying(self, first_hash_rule, first_gnu_orders, err));
        if (!span_equal(last.lines, self->present.lines))
            continue;
        self->fitting_lines =
            self->owner.version == 1 && salvage_suspects_format_1(wanted) ? nullptr : last.lines.data;
        return STATUS_OK;
    }
    return choose_keying(self, false, false, err);
}

status checkpoint_resume(checkpoint *self, const checkpoint_means *means, error *err)
{
    self->means = *means;
    self->reached = calloc(1, sizeof *self->reached + means->finding_count * sizeof(uint64_t));
    if (!self->reached)
        return error_no_memory(err);
    TRY(match_keying(self, err));
    self->unread = behind_files(self);

    if (keying_take(&self->unread, &self->stored))
        return STATUS_OK;
    self->unread.bytes = 0;
    if (self->found.bytes)
        buffer_printf(
            self->notices,
            "the inputs have changed since the checkpoint %s, or it is damaged, so the sort starts afresh\n",
            self->directory);
    return STATUS_OK;
}

static status recover_runs(const checkpoint *self, const run_context *context, const manifest_batch *batch,
                           run_list *recovered, error *err)
{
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

static bool is_first(const checkpoint *self, const keying *keyed)
{
    return keyed->lines.data == behind_files(self).data;
}

/* A try that dropped header lines has left them out of the counts in its own batches. */
static void mark_end(const checkpoint *self, const keying *keyed, const manifest_batch *batch,
                     input_mark *end)
{
    end->input = batch->input;
    end->offset = batch->offset;
    end->lines = batch->lines;
    end->blocks = batch->blocks;
    end->records = batch->records - (is_first(self, keyed) ? self->dropped_records : 0);
    end->rejected_records = batch->rejected_records;
    end->finding_count = self->means.finding_count;
}

/* `salvaged` is null if the batch served as it was. */
static void move_past(checkpoint *self, const manifest_batch *batch, const resort_result *salvaged)
{
    size_t count = self->means.finding_count, fields = self->wanted->reading.field_count;
    uint64_t *findings = self->reached->findings, dropped = salvaged ? salvaged->dropped_rows : 0;
    mark_end(self, &self->stored, batch, self->reached);
    self->reached->records -= dropped;
    self->dropped_records += dropped;
    self->lacks_findings = BUFFER_COUNT(&batch->findings, uint64_t) != count - fields;
    for (size_t i = 0; i < fields; i++)
        findings[i] = i < batch->seen.bytes && batch->seen.data[i] == '1';
    for (size_t i = fields; i < count; i++)
        findings[i] = self->lacks_findings ? 0
                      : salvaged           ? findings[i] + salvaged->findings[i - fields]
                                           : BUFFER_ITEMS(&batch->findings, uint64_t)[i - fields];
    self->batches++;
}

/* In format 1, nothing had checked the order of -m across the end of the last batch. */
static bool is_unchecked(const checkpoint *self, const manifest_batch *batch, span later)
{
    span value;
    return self->owner.version == 1 && self->wanted->check != CHECK_NONE && batch->offset &&
           !manifest_take_line(&later, "batch", &value) && !manifest_take_line(&later, "output", &value);
}

/* A batch that cannot be read back whole is no error: its input is read again. */
static status read_back(const checkpoint *self, const run_context *context, const manifest_batch *batch,
                        run_list *runs, bool *found, error *err)
{
    status result = recover_runs(self, context, batch, runs, err);
    *found = result == STATUS_OK;
    return result == STATUS_NO_MEMORY ? result : STATUS_OK;
}

static status salvage(checkpoint *self, const keying *keyed, const manifest_batch *batch,
                      resort_result *salvaged, bool *found, error *err)
{
    run_context context = *self->means.context;
    context.layout = keyed->layout;
    [[gnu::cleanup(run_list_clear)]] run_list stored = {};
    TRY(read_back(self, &context, batch, &stored, found, err));
    if (!*found)
        return STATUS_OK;
    input_mark end = {};
    mark_end(self, keyed, batch, &end);
    salvage_options options = {
        self->wanted,  &self->means, checkpoint_key_style(self, self->wanted->style), *keyed, self->present,
        self->reached, &end,         is_first(self, keyed) && !keyed->is_headed};
    status result = salvage_batch(&options, &stored, salvaged, err);
    *found = result == STATUS_OK;
    if (result != STATUS_BAD_INPUT)
        return result;
    buffer_printf(self->notices,
                  "the checkpoint %s was keyed otherwise, and %s of the input is read again: %s\n",
                  self->directory, self->batches ? "more" : "all", err->message);
    self->unread.bytes = 0;
    return STATUS_OK;
}

static status take_batch(checkpoint *self, run_list *runs, bool *found, error *err)
{
    [[gnu::cleanup(manifest_batch_free)]] manifest_batch batch = {};
    keying keyed = self->stored;
    while (keying_take(&self->unread, &keyed)) {
    }
    span rest = self->unread, value;
    *found = manifest_take_line(&rest, "batch", &value) && manifest_parse_batch(value, &batch) &&
             batch.input < plan_input_count(self->wanted) && batch.input >= self->reached->input;
    TRY(manifest_batch_status(&batch, err));
    if (*found && is_unchecked(self, &batch, rest)) {
        self->unread.bytes = 0;
        *found = false;
    }
    if (!*found)
        return STATUS_OK;

    bool fits = keyed.lines.data == self->fitting_lines;
    SCOPED_HEAP uint64_t *findings = calloc(self->means.finding_count + 1, sizeof *findings);
    if (!findings)
        return error_no_memory(err);
    resort_result salvaged = {.runs = runs, .findings = findings};
    TRY(fits ? read_back(self, self->means.context, &batch, runs, found, err)
             : salvage(self, &keyed, &batch, &salvaged, found, err));
    if (*found)
        TRY(saved_rejects_replay(&self->rejected,
                                 (saved_rejects_end){batch.rejected_bytes, batch.rejected_checksum},
                                 self->wanted->limits.memory_bytes / 4, self->means.refused, found, err));
    if (!*found)
        return STATUS_OK;
    self->manifest.bytes = self->found.bytes - rest.bytes;
    self->unread = rest;
    self->stored = keyed;
    move_past(self, &batch, fits ? nullptr : &salvaged);
    return STATUS_OK;
}

/* The rest of a manifest of format 1 is valid in the present one, and its heading has the same length. */
static status migrate(checkpoint *self, error *err)
{
    SCOPED_BUFFER heading = {};
    manifest_add_heading(&heading);
    TRY(buffer_status(&heading, err));
    TRY(checkpoint_write_manifest(self, err));
    return system_write_at(self->manifest.fd, self->manifest.path.text, heading.data, heading.bytes, 0, err);
}

/* Prepares the lines that must stand before this try's first batch. */
static status continue_manifest(checkpoint *self, error *err)
{
    if (!self->batches) {
        unlink(self->manifest.path.text);
        manifest_add_heading(&self->unwritten);
        buffer_append(&self->unwritten, self->job.data, self->job.bytes);
        buffer_append(&self->unwritten, self->files.data, self->files.bytes);
    }
    if (!self->batches || self->stored.lines.data != self->fitting_lines)
        buffer_append(&self->unwritten, self->own_keying.data, self->own_keying.bytes);
    TRY(buffer_status(&self->unwritten, err));
    return self->batches && self->owner.version == 1 ? migrate(self, err) : STATUS_OK;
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
    TRY(checkpoint_remove_files(self->directory, self->batches, nullptr, err));
    TRY(continue_manifest(self, err));
    self->unread = self->owner.rest = (span){};
    buffer_free(&self->found);
    return STATUS_OK;
}

const input_mark *checkpoint_reached(const checkpoint *self)
{
    return self->batches ? self->reached : nullptr;
}

bool checkpoint_has_findings(const checkpoint *self)
{
    return !self->lacks_findings;
}
