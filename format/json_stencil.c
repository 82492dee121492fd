#include "format/json_stencil.h"

#include "format/json.h"
#include "format/json_bare.h"

static const uint8_t *pass_sound_string(const uint8_t *at)
{
    for (at++; *at != '"'; at++)
        at += *at == '\\';
    return at + 1;
}

/* Behind the value that starts here, or null if none does. `at` moves past anything else. */
static const uint8_t *find_value_end(const uint8_t **at)
{
    if (**at <= ' ' || strchr("{}[],:", **at)) {
        ++*at;
        return nullptr;
    }
    if (**at != '"')
        return json_pass_bare(*at, &(const uint8_t *){});
    const uint8_t *end = pass_sound_string(*at);
    if (*json_skip_space(end, false) != ':')
        return end;
    *at = end;
    return nullptr;
}

/* Returns the last step that the text takes, or null if there are too few. */
static stencil_step *add_text(json_stencil *self, span text)
{
    while (self->step_count < STENCIL_STEPS) {
        stencil_step *step = &self->steps[self->step_count++];
        *step = (stencil_step){.text_bytes = (uint8_t)size_min(text.bytes, sizeof step->text)};
        memcpy(step->text, text.data, step->text_bytes);
        text = (span){text.data + step->text_bytes, text.bytes - step->text_bytes};
        if (!text.bytes)
            return step;
    }
    return nullptr;
}

static bool add_steps(json_stencil *self, span line, const span *cells, size_t cell_count)
{
    const uint8_t *text = line.data, *line_end = line.data + line.bytes;
    for (const uint8_t *at = text; at < line_end;) {
        const uint8_t *end = find_value_end(&at);
        if (!end)
            continue;
        stencil_step *step = add_text(self, span_between(text, at));
        /* A missing value's cell lies at the line's start. */
        if (!step || at == line.data)
            return false;
        step->has_value = true;
        for (size_t i = 0; i < cell_count; i++)
            step->cells |= (uint32_t)(cells[i].data == json_cell_of(at, end).data) << i;
        text = at = end;
    }
    return add_text(self, span_between(text, line_end)) != nullptr;
}

void json_stencil_cut(json_stencil *self, span line, const span *cells, size_t cell_count)
{
    self->step_count = 0;
    self->line_bytes = line.bytes;
    if (cell_count > STENCIL_CELLS || !add_steps(self, line, cells, cell_count))
        self->step_count = 0;
}

/* Null if it has an escape or a control character. */
ALWAYS_INLINE const uint8_t *pass_plain_string(vector_path path, const uint8_t *at)
{
    for (at++;; at += sizeof(bytes32)) {
        uint32_t specials = lanes_either_or_below(path, at, '"', '\\', ' ');
        if (LIKELY(specials)) {
            at += __builtin_ctz(specials);
            return LIKELY(*at == '"') ? at + 1 : nullptr;
        }
    }
}

/* A line that has fitted so far. */
typedef struct candidate {
    const uint8_t *at;
    size_t number;
} candidate;

/* Returns how many candidates are left. `has_cells` is a constant. */
ALWAYS_INLINE size_t take_step(vector_path path, const stencil_step *shared, bool has_cells, candidate *left,
                               size_t count, span *cells, size_t cell_count)
{
    const stencil_step step = *shared;
    const uint32_t text_mask = (uint32_t)first_bits(step.text_bytes);
    candidate *end = left + count;
    for (candidate *own = left; own < end;) {
        const uint8_t *value = own->at + step.text_bytes, *behind = value, *fault_at;
        if (UNLIKELY(lanes_differ(path, own->at, step.text) & text_mask))
            behind = nullptr;
        else if (LIKELY(step.has_value))
            behind =
                LIKELY(*value == '"') ? pass_plain_string(path, value) : json_pass_bare(value, &fault_at);
        if (UNLIKELY(!behind)) {
            *own = *--end;
            continue;
        }
        for (uint32_t filled = step.cells; has_cells && filled; filled &= filled - 1)
            cells[own->number * cell_count + bits_lowest(path, filled)] = json_cell_of(value, behind);
        own++->at = behind;
    }
    return (size_t)(end - left);
}

ALWAYS_INLINE void try_lines(vector_path path, const json_stencil *self, const row *lines, size_t count,
                             span *cells, size_t cell_count, bool *fits)
{
    candidate left[STENCIL_LINES];
    for (size_t i = 0; i < count; i++) {
        left[i] = (candidate){lines[i].record, i};
        fits[i] = false;
        for (size_t cell = 0; cell < cell_count; cell++)
            cells[i * cell_count + cell] = (span){lines[i].record, 0};
    }
    for (const stencil_step *step = self->steps; step < self->steps + self->step_count; step++)
        count = step->cells ? take_step(path, step, true, left, count, cells, cell_count)
                            : take_step(path, step, false, left, count, cells, cell_count);
    for (size_t i = 0; self->step_count && i < count; i++)
        fits[left[i].number] = true;
}
VECTOR_VARIANTS(void, , try_lines,
                (const json_stencil *self, const row *lines, size_t count, span *cells, size_t cell_count,
                 bool *fits),
                self, lines, count, cells, cell_count, fits);

void json_stencil_try(const json_stencil *self, vector_path path, const row *lines, size_t count, span *cells,
                      size_t cell_count, bool *fits)
{
    try_lines_variants[path](self, lines, count, cells, cell_count, fits);
}
