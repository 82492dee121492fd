/* A stretch starts inside a string or outside, at a depth that is not yet known. Each bracket and comma is
 * outside strings in just one of the two cases, so one pass serves both. For each it finds how the depth
 * changes, and the last of the shallowest commas: if any comma in the stretch ends an element, that one does.
 */
#include "format/json_cut.h"

constexpr int64_t NO_COMMA = INT64_MAX / 2;

/* Whether leading backslashes and the next byte are escaped depends on the stretch before, so they are left
 * to the cut. */
static size_t lead_bytes(span stretch)
{
    size_t at = 0;
    while (at < stretch.bytes && stretch.data[at] == '\\')
        at++;
    return size_min(at + 1, stretch.bytes);
}

/* The bytes that a backslash escapes. `carry` tells whether the first is, and then whether the next 64's is.
 */
ALWAYS_INLINE uint64_t find_escaped(uint64_t backslashes, uint64_t *carry)
{
    uint64_t escaped = *carry;
    *carry = 0;
    for (backslashes &= ~escaped; backslashes;) {
        uint64_t first = backslashes & -backslashes;
        escaped |= first << 1;
        *carry = first >> 63;
        backslashes &= ~(first | first << 1);
    }
    return escaped;
}

typedef struct punctuation {
    uint64_t opening, closing, commas;
} punctuation;

/* What is known so far in one of the two cases. */
typedef struct nesting {
    int64_t depth, comma_depth;
    size_t comma_end;
} nesting;

/* Follows the marks under `counted` in the 64 bytes at `offset`. */
ALWAYS_INLINE void follow_marks(nesting *self, punctuation marks, uint64_t counted, size_t offset)
{
    uint64_t brackets = (marks.opening | marks.closing) & counted, commas = marks.commas & counted;
    for (;; brackets &= brackets - 1) {
        uint64_t next = brackets & -brackets, before = commas & (next - 1);
        if (self->depth <= self->comma_depth && before) {
            self->comma_depth = self->depth;
            self->comma_end = offset + 64 - (size_t)__builtin_clzll(before);
        }
        if (!next)
            return;
        commas ^= before;
        self->depth += marks.opening & next ? 1 : -1;
    }
}

ALWAYS_INLINE cut_probe probe_marks(vector_path path, span stretch)
{
    nesting outside = {.comma_depth = NO_COMMA}, inside = outside;
    uint64_t in_string = 0, carry = 0, ends_escaped = 0;
    for (size_t offset = lead_bytes(stretch); offset < stretch.bytes; offset += 64) {
        const uint8_t *at = stretch.data + offset;
        size_t left = stretch.bytes - offset;
        uint64_t plain = first_bits(left), backslashes = lanes_equal(path, at, '\\') & plain;
        ends_escaped = backslashes | carry;
        if (UNLIKELY(ends_escaped)) {
            uint64_t escaped = find_escaped(backslashes, &carry);
            ends_escaped = left < 64 ? escaped >> left & 1 : carry;
            plain &= ~escaped;
        }
        uint64_t quoted = bits_prefix_xor(path, lanes_equal(path, at, '"') & plain) ^ -in_string;
        in_string = quoted >> 63;
        punctuation marks = {lanes_equal(path, at, '{') | lanes_equal(path, at, '['),
                             lanes_equal(path, at, '}') | lanes_equal(path, at, ']'),
                             lanes_equal(path, at, ',')};
        follow_marks(&outside, marks, plain & ~quoted, offset);
        follow_marks(&inside, marks, plain & quoted, offset);
    }
    uint8_t state = (uint8_t)(in_string * JSON_IN_STRING | ends_escaped * JSON_ESCAPED);
    return (cut_probe){.end = {outside.comma_end, inside.comma_end},
                       .state = {state, state ^ JSON_IN_STRING},
                       .depth = {outside.depth, inside.depth},
                       .end_depth = {outside.comma_depth, inside.comma_depth}};
}
VECTOR_VARIANTS(cut_probe, return, probe_marks, (span stretch), stretch);

static cut_probe probe_elements(const format *self, span stretch)
{
    return probe_marks_variants[self->options.path](stretch);
}

static size_t cut_first_element(const format *, cutter *position, span stretch)
{
    for (size_t at = 0; at < stretch.bytes; at++) {
        if (json_step(position, stretch.data[at]))
            return at + 1;
    }
    return 0;
}

static size_t cut_elements(const format *self, cutter *position, const cut_probe *probe, span stretch)
{
    size_t lead = lead_bytes(stretch), end = cut_first_element(self, position, (span){stretch.data, lead});
    if (lead == stretch.bytes)
        return end;
    size_t way = position->state & JSON_IN_STRING;
    if (position->depth + probe->end_depth[way] <= 0) {
        position->depth = -probe->end_depth[way];
        end = probe->end[way];
    }
    position->depth += probe->depth[way];
    position->state = probe->state[way];
    return end;
}

static const char *left_open(const cutter *position)
{
    return position->depth > 0                ? "a bracket or a quote"
           : position->state & JSON_IN_STRING ? "a quote"
                                              : nullptr;
}

const cutting_methods JSON_CUTTING = {probe_elements, cut_elements, cut_first_element, left_open};
