/* Folding states. */
#include "base/order.h"
#include "key/summary_plan.h"

__extension__ typedef unsigned __int128 product;

state_shape summary_shape(const summary *self)
{
    return self->shape;
}

span summary_state_of(const summary *self, const row *encoded)
{
    if (!self->keeps_records)
        return row_record(encoded);
    const uint8_t *end = note_of(encoded) + load32(note_of(encoded)) - sizeof(uint32_t);
    return (span){end - load32(end), load32(end)};
}

static span order_of(const uint8_t *pick)
{
    return (span){pick + PICK_HEAD_BYTES, load32(pick) >> 1};
}

static size_t text_bytes(const uint8_t *pick)
{
    return load32(pick + sizeof(uint32_t));
}

static size_t pick_bytes(const uint8_t *pick)
{
    return PICK_HEAD_BYTES + order_of(pick).bytes + text_bytes(pick);
}

/* With no text, the bit that marks a literal tells empty text from a null. */
summary_value pick_value(span pick)
{
    size_t bytes = text_bytes(pick.data);
    return (summary_value){{pick.data + pick.bytes - bytes, bytes}, (bytes == 0) != (load32(pick.data) & 1)};
}

const uint8_t *state_total(const state_shape *shape, const uint8_t *state, size_t index)
{
    const uint8_t *at = state + shape->words * sizeof(uint64_t);
    while (index--)
        at += total_bytes(at);
    return at;
}

span state_pick(const state_shape *shape, const uint8_t *state, size_t index)
{
    const uint8_t *at = state_total(shape, state, shape->totals);
    while (index--)
        at += pick_bytes(at);
    return (span){at, pick_bytes(at)};
}

static const uint8_t *better_pick(const uint8_t *a, const uint8_t *b)
{
    if (!load64(a) || !load64(b))
        return load64(a) ? a : b;
    return order_compare(VECTOR_PORTABLE, order_of(b), order_of(a)) < 0 ? b : a;
}

void state_fold(const state_shape *shape, span a, span b, buffer *folded)
{
    uint8_t *start = buffer_reserve(folded, a.bytes + b.bytes + shape->totals * TOTAL_GROWTH_BYTES),
            *to = start;
    if (!to)
        return;
    const uint8_t *x = a.data, *y = b.data;
    for (size_t i = 0; i < shape->words; i++, x += 8, y += 8, to += 8)
        store64(to, load64(x) + load64(y));
    for (size_t i = 0; i < shape->totals; i++, x += total_bytes(x), y += total_bytes(y))
        to += total_add(x, y, to);
    for (size_t i = 0; i < shape->picks; i++, x += pick_bytes(x), y += pick_bytes(y)) {
        const uint8_t *better = better_pick(x, y);
        lanes_copy(to, better, pick_bytes(better));
        to += pick_bytes(better);
    }
    folded->bytes += (size_t)(to - start);
}

/* A failure stays with `self`. */
static void take_spare(buffer *self, buffer *spare)
{
    buffer old = *self;
    *self = *spare;
    self->failed |= old.failed;
    *spare = old;
}

void state_absorb(const state_shape *shape, buffer *self, span added, buffer *spare)
{
    if (!self->bytes) {
        buffer_append(self, added.data, added.bytes);
    } else if (added.bytes && !state_add_quickly(shape, self->data, self->bytes, added)) {
        spare->bytes = 0;
        state_fold(shape, buffer_span(self), added, spare);
        take_spare(self, spare);
    }
}

void state_append_empty(const state_shape *shape, buffer *state)
{
    for (size_t i = 0; i < shape->least_bytes; i++)
        buffer_append_byte(state, 0);
}

/* Whether at least that share of `all` is at most `count`. */
static bool covers(proportion share, uint64_t count, uint64_t all)
{
    return count && (product)count * share.divisor >= (product)all * share.value;
}

static void replace_pick(const summary *self, size_t index, span pick, buffer *state, buffer *spare)
{
    span old = state_pick(&self->shape, state->data, index);
    size_t before = (size_t)(old.data - state->data);
    spare->bytes = 0;
    buffer_append(spare, state->data, before);
    buffer_append(spare, pick.data, pick.bytes);
    buffer_append(spare, old.data + old.bytes, state->bytes - before - old.bytes);
    take_spare(state, spare);
}

void summary_note_values(const summary *self, const value_stretch *stretch, buffer *state, buffer *spare)
{
    if (self->distinct_tally != NO_KEY && stretch->starts_value && !state->failed) {
        uint8_t *tally = state->data + (1 + self->distinct_tally) * sizeof(uint64_t);
        store64(tally, load64(tally) + 1);
    }
    bool descends = key_list_spec(self->keys, self->ordering_key)->descending;
    uint64_t all = stretch->group_values,
             below = descends ? all - stretch->first - stretch->count : stretch->first;
    for (size_t i = 0; i < self->shape.picks && !state->failed; i++) {
        const state_part *part = &parts_of(&self->picks)[i];
        if (part->kind != PART_QUANTILE || covers(part->share, below, all) ||
            !covers(part->share, below + stretch->count, all))
            continue;
        uint64_t needed =
            (uint64_t)(((product)all * part->share.value + part->share.divisor - 1) / part->share.divisor);
        size_t place = size_max(needed, 1) - 1 - below;
        span own = summary_state_of(self, &stretch->rows[descends ? stretch->count - 1 - place : place]);
        replace_pick(self, i, state_pick(&self->shape, own.data, self->spelling_pick), state, spare);
    }
}
