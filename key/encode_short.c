/* Row loops for the commonest keys: up to two steps of text or numbers. Each shape is compiled by itself,
 * with its steps in registers, and stops at the first row that its fast paths decline. */
#include "key/encoder.h"
#include "key/quick.h"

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

/* A step of STEP_GENERAL is none. `is_bare` promises that nothing follows the steps. */
ALWAYS_INLINE void encode_shape(vector_path path, step_kind first, step_kind second, bool is_bare,
                                const key_encoder *self, key_batch *batch)
{
    const short_step steps[] = {short_step_of(self->steps),
                                short_step_of(self->steps + (second != STEP_GENERAL))};
    const shuffler random = self->random;
    const bool shuffles = !is_bare && self->style.shuffles;
    const size_t stride = batch->cell_stride, prefix_bytes = self->style.prefix_bytes;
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
        if (has_line)
            sink.bytes += next->record_bytes;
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

ALWAYS_INLINE void encode_short(vector_path path, const key_encoder *self, key_batch *batch)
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
VECTOR_VARIANTS(void, , encode_short, (const key_encoder *self, key_batch *batch), self, batch);

void encoder_run_short(const key_encoder *self, key_batch *batch)
{
    encode_short_variants[self->style.path](self, batch);
}

bool encoder_is_short(const key_encoder *self)
{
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
