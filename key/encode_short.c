/* Row loops for the commonest keys: up to two steps of text or numbers. Each shape is compiled by itself,
 * with its steps in registers, and stops at the first row that its fast paths decline. */
#include "key/encoder.h"
#include "key/quick.h"
#include "key/summary_plan.h"

typedef struct short_step {
    size_t cell;
    uint64_t flip;
    uint8_t mark;
} short_step;

ALWAYS_INLINE short_step short_step_of(const key_step *step)
{
    return (short_step){step->cell, step->flip, step->mark};
}

ALWAYS_INLINE bool try_short_step(vector_path path, step_kind kind, short_step step, key_sink *sink,
                                  const span *cells)
{
    if (kind == STEP_GENERAL)
        return true;
    span cell = cells[step.cell];
    if (UNLIKELY(!cell.bytes))
        return false;
    if (kind == STEP_TEXT)
        return quick_text(sink, cell, CASE_KEPT, step.flip);
    if (kind == STEP_GNU_NUMBER)
        return quick_gnu_number(path, sink, cell, step.flip);
    return quick_number(path, sink, cell, step.mark, kind == STEP_SPELLED_NUMBER, step.flip);
}

/* `ends` has the end of the prefix, and then of each step. The note is all head, and fits in the slack. */
ALWAYS_INLINE void put_short_note(const key_encoder *self, key_sink *sink, const size_t *ends)
{
    uint8_t *note = sink->data + sink->bytes;
    store32(note, (uint32_t)self->note_head_bytes);
    store64(note + NOTE_COUNT_AT, 1);
    uint8_t *piece = note + self->layout.levels_at;
    for (const level_plan *level = self->levels, *end = level + self->level_count; level < end; level++) {
        size_t from = ends[level->first_step];
        store64(piece, from | (uint64_t)(ends[level->first_step + level->steps] - from) << 32);
        piece += NOTE_PIECE_BYTES;
    }
    if (self->style.ties)
        store64(note + self->layout.ties_at, (uint64_t)ends[2] << 32);
    sink->bytes += self->note_head_bytes;
}

/* A step of STEP_GENERAL is none. `is_bare` promises that only room for a state follows the steps. */
ALWAYS_INLINE void encode_shape(vector_path path, step_kind first, step_kind second, bool is_bare,
                                const key_encoder *self, key_batch *batch)
{
    const short_step steps[] = {short_step_of(self->steps),
                                short_step_of(self->steps + (second != STEP_GENERAL))};
    const shuffler random = self->random;
    const bool shuffles = !is_bare && self->style.shuffles;
    const size_t stride = batch->cell_stride, prefix_bytes = self->style.prefix_bytes;
    const size_t state_bytes = self->shape.least_bytes;
    const bool has_note = !is_bare && self->layout.present,
               has_line = !is_bare && self->style.tail == TAIL_LINE;
    key_sink sink = {batch->room, 0, size_min((size_t)(batch->room_end - batch->room), KEY_LIMIT_BYTES)};
    const span *cells = batch->cells + batch->done * stride;
    row *next = batch->rows + batch->done, *const end = batch->rows + batch->count;
    for (; next < end; next++, cells += stride) {
        size_t ends[3] = {sink.bytes = prefix_bytes};
        if (UNLIKELY(!try_short_step(path, first, steps[0], &sink, cells)))
            break;
        ends[1] = sink.bytes;
        if (UNLIKELY(!try_short_step(path, second, steps[1], &sink, cells)))
            break;
        ends[2] = sink.bytes;
        if (shuffles)
            sink_big(&sink, shuffler_word(&random, next->record), sizeof(uint64_t));
        size_t key_bytes = sink.bytes;
        if (has_note)
            put_short_note(self, &sink, ends);
        sink.bytes += has_line ? next->record_bytes : state_bytes;
        if (UNLIKELY(!sink_fits(&sink, 0)))
            break;
        if (has_line) {
            lanes_copy(sink.data + key_bytes, next->record, next->record_bytes);
            next->record = sink.data + key_bytes;
            key_bytes = sink.bytes - 1;
        }
        next->key = sink.data;
        next->key_bytes = (uint32_t)key_bytes;
        sink.data += sink.bytes;
        sink.capacity -= sink.bytes;
    }
    batch->room = sink.data;
    batch->done = (size_t)(next - batch->rows);
}

/* Puts a state of the rows and totals alone behind each key from row `first` on, where room was left for it.
 * Returns the first row that it declines. */
ALWAYS_INLINE size_t put_short_states(vector_path path, const key_encoder *self, const key_batch *batch,
                                      size_t first)
{
    const size_t bytes = self->shape.least_bytes,
                 front_bytes = self->layout.present ? self->note_head_bytes : 0;
    const size_t stride = batch->cell_stride;
    row *const rows = batch->rows;
    size_t end = batch->done;
    for (size_t total = 0; total < self->shape.totals; total++) {
        const short_step step = short_step_of(&self->part_steps[total]);
        const size_t offset = front_bytes + sizeof(uint64_t) + total * TOTAL_BYTES;
        const span *cell = batch->cells + first * stride + step.cell;
        for (size_t i = first; i < end; i++, cell += stride) {
            uint8_t *to = (uint8_t *)note_of(&rows[i]) + offset;
            if (UNLIKELY(!cell->bytes))
                memset(to, 0, TOTAL_BYTES);
            else if (UNLIKELY(!quick_total(path, to, *cell, step.mark)))
                end = i;
        }
    }
    for (row *next = rows + first; next < rows + end; next++) {
        uint8_t *state = (uint8_t *)note_of(next) + front_bytes;
        store64(state, 1);
        next->record = state;
        next->record_bytes = (uint32_t)bytes;
    }
    return end;
}

ALWAYS_INLINE void encode_steps(vector_path path, step_kind first, step_kind second, const key_encoder *self,
                                key_batch *batch)
{
    if (!self->layout.present && self->style.tail == TAIL_NONE && !self->style.shuffles)
        encode_shape(path, first, second, true, self, batch);
    else
        encode_shape(path, first, second, false, self, batch);
}

static bool is_text(const key_step *step)
{
    return step->kind == STEP_TEXT || step->kind == STEP_GNU_TEXT;
}

ALWAYS_INLINE void encode_keys(vector_path path, const key_encoder *self, key_batch *batch)
{
    const key_step *last = &self->steps[self->step_count == 2];
    if (!self->step_count)
        encode_shape(path, STEP_GENERAL, STEP_GENERAL, false, self, batch);
    else if (self->step_count == 2 && is_text(last))
        encode_steps(path, STEP_TEXT, STEP_TEXT, self, batch);
    else if (self->step_count == 2)
        encode_steps(path, STEP_TEXT, STEP_NUMBER, self, batch);
    else if (is_text(last))
        encode_steps(path, STEP_TEXT, STEP_GENERAL, self, batch);
    else if (last->kind == STEP_NUMBER)
        encode_steps(path, STEP_NUMBER, STEP_GENERAL, self, batch);
    else if (last->kind == STEP_SPELLED_NUMBER)
        encode_steps(path, STEP_SPELLED_NUMBER, STEP_GENERAL, self, batch);
    else
        encode_steps(path, STEP_GNU_NUMBER, STEP_GENERAL, self, batch);
}

ALWAYS_INLINE void encode_short(vector_path path, const key_encoder *self, key_batch *batch)
{
    size_t first = batch->done;
    encode_keys(path, self, batch);
    size_t end = self->style.summary ? put_short_states(path, self, batch, first) : batch->done;
    if (end < batch->done)
        batch->room = (uint8_t *)batch->rows[end].key;
    batch->done = end;
}
VECTOR_VARIANTS(void, , encode_short, (const key_encoder *self, key_batch *batch), self, batch);

void encoder_run_short(const key_encoder *self, key_batch *batch)
{
    encode_short_variants[self->style.path](self, batch);
}

static bool has_short_states(const key_encoder *self)
{
    for (size_t i = 0; i < self->shape.totals; i++)
        if (self->part_steps[i].kind != STEP_NUMBER)
            return false;
    return self->style.summary->folds_early && self->key_steps == self->step_count &&
           self->shape.words == 1 && !self->shape.picks;
}

bool encoder_is_short(const key_encoder *self)
{
    if (self->style.summary && !has_short_states(self))
        return false;
    for (const level_plan *level = self->levels; level < self->levels + self->level_count; level++)
        if (level->kind != LEVEL_ORDERED || rule_stores_label(&level->step.coder->spec->rule))
            return false;
    if (self->has_null_texts || (self->style.tail != TAIL_NONE && self->style.tail != TAIL_LINE))
        return false;
    const key_step *first = self->steps, *second = first + 1;
    if (!self->step_count)
        return true;
    if (self->step_count == 2)
        return is_text(first) && (is_text(second) || second->kind == STEP_NUMBER);
    return self->step_count == 1 && (is_text(first) || first->kind == STEP_NUMBER ||
                                     first->kind == STEP_SPELLED_NUMBER || first->kind == STEP_GNU_NUMBER);
}
