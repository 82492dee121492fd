#include "run/ranking.h"

constexpr size_t CELLS_PER_EDGE = 16;
/* Every search takes the steps from this one down. */
constexpr size_t LAST_STEPS_FROM = 2;
constexpr size_t BATCH_WORDS = 64;

size_t ranking_bytes(size_t count)
{
    return LAST_STEPS_FROM * sizeof(uint64_t) +
           count * (2 * sizeof(uint64_t) + CELLS_PER_EDGE * sizeof(uint16_t));
}

ranking ranking_at(void *memory, size_t count)
{
    uint64_t *edges = memory;
    edges[0] = 0;
    memset(edges + count, 0xFF, (count + LAST_STEPS_FROM) * sizeof *edges);
    return (ranking){
        .edges = edges, .cells = (uint16_t *)(edges + 2 * count + LAST_STEPS_FROM), .count = count};
}

ALWAYS_INLINE size_t cell_of(const ranking *self, uint64_t word)
{
    return size_min((word - size_min(word, self->least)) >> self->shift, CELLS_PER_EDGE * self->count - 1);
}

/* A cell starts from the last edge of the cells before it, and its own edges are left to the search. */
void ranking_complete(ranking *self)
{
    self->least = self->edges[1];
    while ((self->edges[self->count - 1] - self->least) >> self->shift >= CELLS_PER_EDGE * self->count)
        self->shift++;
    size_t edge = 0, most_edges = 0;
    for (size_t cell = 0; cell < CELLS_PER_EDGE * self->count; cell++) {
        self->cells[cell] = (uint16_t)edge;
        while (edge + 1 < self->count && cell_of(self, self->edges[edge + 1]) == cell)
            edge++;
        most_edges = size_max(most_edges, edge - self->cells[cell]);
    }
    self->first_step = bit_floor(most_edges);
}

ALWAYS_INLINE size_t step_from(const ranking *self, size_t place, size_t step, uint64_t word)
{
    return place + (step & -(size_t)(self->edges[place + step] <= word));
}

ALWAYS_INLINE uint16_t take_last_steps(const ranking *self, size_t place, uint64_t word)
{
#pragma GCC unroll 4
    for (size_t step = LAST_STEPS_FROM; step; step /= 2)
        place = step_from(self, place, step, word);
    return (uint16_t)size_min(place, self->count - 1);
}

/* A long search goes a step at a time for many words, as each step waits for the one before. */
ALWAYS_INLINE void find(vector_path, const ranking *shared, const uint64_t *words, size_t count,
                        uint16_t *found)
{
    const ranking self = *shared;
    for (size_t first = 0; first < count; first += BATCH_WORDS, words += BATCH_WORDS, found += BATCH_WORDS) {
        size_t taken = size_min(count - first, BATCH_WORDS), places[BATCH_WORDS];
        for (size_t i = 0; i < taken; i++)
            places[i] = self.cells[cell_of(&self, words[i])];
        for (size_t step = self.first_step; step > LAST_STEPS_FROM; step /= 2) {
#pragma GCC unroll 4
            for (size_t i = 0; i < taken; i++)
                places[i] = step_from(&self, places[i], step, words[i]);
        }
#pragma GCC unroll 2
        for (size_t i = 0; i < taken; i++)
            found[i] = take_last_steps(&self, places[i], words[i]);
    }
}
VECTOR_VARIANTS(void, , find, (const ranking *self, const uint64_t *words, size_t count, uint16_t *found),
                self, words, count, found);

void ranking_find(const ranking *self, vector_path path, const uint64_t *words, size_t count, uint16_t *found)
{
    find_variants[path](self, words, count, found);
}
