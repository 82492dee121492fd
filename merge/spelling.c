#include "merge/spelling.h"

#include "base/digits.h"

constexpr size_t KNOWN_COUNTS = 64;
constexpr size_t KNOWN_COLUMN_BYTES = 64;

bool spelling_adds_columns(const grouping *groups, const departition_options *options,
                           const departition_output *target)
{
    for (size_t level = 0; level < groups->levels; level++)
        if (key_list_level(groups->keys, level).label)
            return true;
    return options->count_name || target->rank_name;
}

void speller_begin_task(speller *self)
{
    self->has_records = false;
}

void speller_free(speller *self)
{
    buffer_free(&self->columns);
    buffer_free(&self->encoded);
    buffer_free(&self->converted);
    buffer_free(&self->spliced);
}

static status encode_columns(speller *self, const kept_rows *kept, const uint64_t *count, error *err)
{
    const grouping *groups = self->groups;
    added_column *columns =
        (added_column *)(void *)buffer_reserve(&self->columns, (groups->levels + 2) * sizeof *columns);
    if (!columns)
        return error_no_memory(err);
    size_t added = 0;
    for (size_t level = 0; level < groups->levels; level++) {
        const char *name = key_list_level(groups->keys, level).label;
        if (name)
            columns[added++] = (added_column){.name = name, .value = buffer_span(&kept->labels[level])};
    }
    uint8_t digits[2 * DECIMAL_MOST_BYTES + SLACK_BYTES];
    if (count)
        columns[added++] = (added_column){self->options->count_name,
                                          decimal_write(*count, digits + DECIMAL_MOST_BYTES), true, true};
    if (self->target->rank_name)
        columns[added++] = (added_column){
            self->target->rank_name, decimal_write(kept->place, digits + 2 * DECIMAL_MOST_BYTES), true, true};
    self->encoded.bytes = 0;
    TRY(format_writer_encode(self->target->spelling, columns, added, &self->encoded, err));
    return buffer_status(&self->encoded, err);
}

static bool converts_to_text(const speller *self)
{
    return self->target->converted_to && !output_takes_batches(self->target);
}

static status put_as_text(speller *self, span record, bool adds_columns, error *err)
{
    buffer *text = &self->converted;
    if (adds_columns) {
        uint8_t *start = buffer_reserve(&self->spliced, record.bytes + self->encoded.bytes);
        if (!start)
            return error_no_memory(err);
        uint8_t *end =
            format_writer_splice(self->target->spelling, record, buffer_span(&self->encoded), start);
        record = (span){start, (size_t)(end - start)};
    }
    text->bytes = 0;
    buffer_append(text, &(uint32_t){}, self->options->frames ? sizeof(uint32_t) : 0);
    conversion_line(self->target->converter, record, text);
    TRY(buffer_status(text, err));
    if (self->options->frames)
        store32(text->data, (uint32_t)(text->bytes - sizeof(uint32_t)));
    TRY(outlet_put(self->out, buffer_span(text), 1, err));
    if (text->bytes > OUTLET_RECORD_BYTES) {
        buffer_free(text);
        buffer_free(&self->spliced);
    }
    return STATUS_OK;
}

/* Writes a record that is not just copied: behind its length or a separator, with added columns, or both. */
static status put_altered(speller *self, span record, span separator, bool adds_columns, error *err)
{
    const departition_options *options = self->options;
    if (converts_to_text(self))
        return put_as_text(self, record, adds_columns, err);
    size_t lead_bytes = options->frames ? sizeof(uint32_t) : self->has_records ? separator.bytes : 0;
    size_t most_bytes =
        lead_bytes + record.bytes +
        (adds_columns ? self->encoded.bytes + format_writer_extra_bytes(self->target->spelling) : 0);
    bool is_large = most_bytes > OUTLET_RECORD_BYTES;
    uint8_t *start = is_large ? buffer_reserve(&self->spliced, most_bytes) : outlet_room(self->out).at;
    if (!start)
        return error_no_memory(err);
    if (lead_bytes && !options->frames)
        memcpy(start, separator.data, lead_bytes);
    uint8_t *end = adds_columns ? format_writer_splice(self->target->spelling, record,
                                                       buffer_span(&self->encoded), start + lead_bytes)
                                : mempcpy(start + lead_bytes, record.data, record.bytes);
    if (options->frames)
        store32(start, (uint32_t)((size_t)(end - start) - lead_bytes));
    self->has_records = true;
    if (!is_large)
        return outlet_advance(self->out, end, 1, err);
    status result = outlet_put(self->out, (span){start, (size_t)(end - start)}, 1, err);
    buffer_free(&self->spliced);
    return result;
}

bool speller_only_copies(const speller *self)
{
    return !self->options->frames && !format_writer_separator(self->target->spelling).bytes &&
           !converts_to_text(self);
}

/* The outlet's room, for records that take columns of that size. */
static splice_room room_beside(const speller *self, size_t column_bytes)
{
    splice_room room = outlet_room(self->out);
    room.most_record_bytes -=
        size_min(column_bytes + format_writer_extra_bytes(self->target->spelling), room.most_record_bytes);
    return room;
}

/* Rows that take the same added columns. */
static status put_alike(speller *self, const row *rows, size_t count, span separator, bool adds_columns,
                        error *err)
{
    bool splices_batches = speller_only_copies(self);
    for (size_t done = 0; done < count;) {
        splice_room room = room_beside(self, self->encoded.bytes);
        size_t most = size_min(count - done, outlet_room_rows(self->out));
        size_t spliced = splices_batches ? format_writer_splice_rows(self->target->spelling, rows + done,
                                                                     most, buffer_span(&self->encoded), &room)
                                         : 0;
        row_prefetch_record(rows, done, count);
        TRY(spliced ? outlet_advance(self->out, room.at, spliced, err)
                    : put_altered(self, row_record(&rows[done]), separator, adds_columns, err));
        done += spliced ? spliced : 1;
    }
    return STATUS_OK;
}

/* The added columns for the small counts that have been met, as most are small. */
typedef struct known_counts {
    uint64_t met;
    uint16_t bytes[KNOWN_COUNTS];
    uint8_t encoded[KNOWN_COUNTS * KNOWN_COLUMN_BYTES + SLACK_BYTES];
} known_counts;

/* Splices rows in for as long as their columns are known and there is room. Returns how many. */
static size_t splice_known(const speller *self, const known_counts *known, const row *rows,
                           const uint64_t *counts, size_t most, splice_room *room)
{
    size_t done = 0;
    for (; done < most && room->at < room->full && rows[done].record_bytes <= room->most_record_bytes;
         done++) {
        uint64_t count = counts[done];
        if (UNLIKELY(count >= KNOWN_COUNTS || !(known->met >> count & 1)))
            break;
        row_prefetch_record(rows, done, most);
        span encoded = {known->encoded + count * KNOWN_COLUMN_BYTES, known->bytes[count]};
        room->at = format_writer_splice(self->target->spelling, row_record(&rows[done]), encoded, room->at);
    }
    return done;
}

static status put_counted(speller *self, const merge_slice *slice, const kept_rows *kept, span separator,
                          error *err)
{
    known_counts known;
    known.met = 0;
    for (size_t next = kept->first, end = next + kept->count; next < end;) {
        uint64_t count = slice->counts[next];
        TRY(encode_columns(self, kept, &count, err));
        if (speller_only_copies(self) && count < KNOWN_COUNTS && self->encoded.bytes <= KNOWN_COLUMN_BYTES) {
            memcpy(known.encoded + count * KNOWN_COLUMN_BYTES, self->encoded.data, self->encoded.bytes);
            known.bytes[count] = (uint16_t)self->encoded.bytes;
            known.met |= (uint64_t)1 << count;
        }
        size_t start = next;
        while (next < end && slice->counts[next] == count)
            next++;
        TRY(put_alike(self, slice->rows + start, next - start, separator, true, err));
        splice_room room = room_beside(self, KNOWN_COLUMN_BYTES);
        size_t spliced = splice_known(self, &known, slice->rows + next, slice->counts + next,
                                      size_min(end - next, outlet_room_rows(self->out)), &room);
        TRY(outlet_advance(self->out, room.at, spliced, err));
        next += spliced;
    }
    return STATUS_OK;
}

status speller_put(speller *self, const merge_slice *slice, const kept_rows *kept, error *err)
{
    const departition_options *options = self->options;
    span separator = format_writer_separator(self->target->spelling);
    if (!kept->labels && speller_only_copies(self))
        return outlet_put_records(self->out, slice, kept->first, kept->count, err);
    if (kept->labels && options->count_name && slice->counts)
        return put_counted(self, slice, kept, separator, err);
    if (kept->labels && kept->count)
        TRY(encode_columns(self, kept, nullptr, err));
    return put_alike(self, slice->rows + kept->first, kept->count, separator, kept->labels, err);
}

static added_column *name_columns(speller *self, size_t count)
{
    for (size_t i = BUFFER_COUNT(&self->columns, added_column); i < count; i++) {
        added_column named = {.name = summary_column_name(self->options->totals, self->target->view, i),
                              .has_slack = true};
        buffer_append(&self->columns, &named, sizeof named);
    }
    return self->columns.failed ? nullptr : BUFFER_ITEMS(&self->columns, added_column);
}

status speller_put_summary(speller *self, const summary_value *values, const row *like, error *err)
{
    const format_writer *writer = self->target->spelling;
    size_t count = summary_column_count(self->options->totals, self->target->view);
    added_column *columns = name_columns(self, count);
    if (!columns)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        columns[i].value = values[i].text;
        columns[i].is_number = values[i].is_literal;
    }
    self->encoded.bytes = 0;
    TRY(format_writer_encode(writer, columns, count, &self->encoded, err));
    span record = format_writer_enclose(writer, like ? row_record(like) : (span){}, &self->encoded);
    TRY(buffer_status(&self->encoded, err));
    return put_altered(self, record, format_writer_separator(writer), false, err);
}
