/* The row loop for the commonest keys: a few steps of text, bytes or slips. It stops at the first row that
 * their fast paths decline. */
#include "key/quick.h"
#include "key/slips.h"
#include "key/summary_plan.h"

constexpr size_t MOST_STEPS = 6;
/* Slips are copied without a look at the room, which is checked once the key is whole. */
static_assert(MOST_STEPS * sizeof(bytes16) <= SLACK_BYTES);

typedef struct short_step {
    const slips *made; /* Or else the step copies its cell. */
    size_t cell;
    uint64_t flip;
    bool is_text;
} short_step;

ALWAYS_INLINE bool try_short_step(vector_path path, const short_step *step, key_sink *sink, const span *cells,
                                  size_t slip)
{
    if (step->made) {
        *(bytes16 *)(sink->data + sink->bytes) = step->made->values[slip];
        sink->bytes += step->made->bytes[slip];
        return true;
    }
    span cell = cells[step->cell];
    if (UNLIKELY(!cell.bytes))
        return false;
    return LIKELY(step->is_text) ? quick_text(path, sink, cell, CASE_KEPT, step->flip)
                                 : quick_copy(sink, cell, step->flip);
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
        store64(note + self->layout.ties_at, (uint64_t)ends[self->leading_steps] << 32);
    sink->bytes += self->note_head_bytes;
}

/* Takes up to `count` rows. `is_bare` promises that only room for a state follows the steps. */
ALWAYS_INLINE void encode_shape(vector_path path, size_t step_count, bool is_bare, const key_encoder *self,
                                const short_step *restrict steps, size_t count, key_batch *batch)
{
    const shuffler random = self->random;
    const bool shuffles = !is_bare && self->style.shuffles;
    const size_t stride = batch->cell_stride, prefix_bytes = self->style.prefix_bytes;
    const size_t state_bytes = self->shape.least_bytes;
    const bool has_note = !is_bare && self->layout.present,
               has_line = !is_bare && self->style.tail == TAIL_LINE;
    key_sink sink = {batch->room, 0, size_min((size_t)(batch->room_end - batch->room), KEY_LIMIT_BYTES)};
    const span *cells = batch->cells + batch->done * stride;
    row *next = batch->rows + batch->done;
    for (size_t i = 0; i < count; i++, next++, cells += stride) {
        size_t ends[1 + MOST_STEPS], step = 0;
        ends[0] = sink.bytes = prefix_bytes;
#pragma GCC unroll 3
        for (; step < step_count && LIKELY(try_short_step(path, &steps[step], &sink, cells, i)); step++)
            ends[1 + step] = sink.bytes;
        if (UNLIKELY(step < step_count))
            break;
        if (shuffles)
            sink_big(&sink, shuffler_word(&random, next->record), sizeof(uint64_t));
        size_t key_bytes = sink.bytes;
        /* The slips may have used up most of the slack. */
        if (has_note && LIKELY(sink_fits(&sink, 0)))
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
        const key_step step = self->part_steps[total];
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

ALWAYS_INLINE void encode_steps(vector_path path, size_t step_count, const key_encoder *self,
                                const short_step *steps, size_t count, key_batch *batch)
{
    if (!self->layout.present && self->style.tail == TAIL_NONE && !self->style.shuffles)
        encode_shape(path, step_count, true, self, steps, count, batch);
    else
        encode_shape(path, step_count, false, self, steps, count, batch);
}

static bool is_text(const key_step *step)
{
    return step->kind == STEP_TEXT || step->kind == STEP_GNU_TEXT;
}

ALWAYS_INLINE void encode_keys(vector_path path, const key_encoder *self, key_batch *batch)
{
    slips made[MOST_STEPS];
    short_step steps[MOST_STEPS];
    bool has_slips = false;
    for (size_t i = 0; i < self->step_count; i++) {
        const key_step *step = &self->steps[i];
        steps[i] = (short_step){slips_suit(step) ? &made[i] : nullptr, step->cell, step->flip, is_text(step)};
        has_slips |= steps[i].made != nullptr;
    }
    for (size_t end = batch->done; batch->done == end && end < batch->count;) {
        size_t count = size_min(batch->count - end, has_slips ? SLIP_ROWS : SIZE_MAX);
        end += count;
        for (size_t i = 0; i < self->step_count; i++)
            if (steps[i].made)
                count = slips_make(path, &self->steps[i],
                                   batch->cells + batch->done * batch->cell_stride + steps[i].cell,
                                   batch->cell_stride, count, &made[i]);
        if (self->step_count == 1)
            encode_steps(path, 1, self, steps, count, batch);
        else if (self->step_count == 2)
            encode_steps(path, 2, self, steps, count, batch);
        else if (self->step_count == 3)
            encode_steps(path, 3, self, steps, count, batch);
        else
            encode_steps(path, self->step_count, self, steps, count, batch);
    }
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
    if (self->has_null_texts || self->layout.values_at ||
        (self->style.tail != TAIL_NONE && self->style.tail != TAIL_LINE))
        return false;
    for (const key_step *step = self->steps; step < self->steps + self->step_count; step++)
        if (!is_text(step) && step->kind != STEP_BYTES && !slips_suit(step))
            return false;
    return self->step_count <= MOST_STEPS;
}
