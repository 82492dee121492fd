/* A recursive descent over RFC 8259 that never looks at the text of a string: a bitmap of quotes, backslashes
 * and control characters, made with vectors, gives each one's end. The byte that ends a block fits no rule
 * there, so no step needs a bound. Each step returns the place behind what it took, or null. */
#include "format/json.h"

#include "base/digits.h"
#include "base/show.h"
#include "format/json_bare.h"

/* A member's name that is longer than this and has escapes matches no path. */
constexpr size_t ESCAPED_NAME_BYTES = 4 * KIB;

ALWAYS_INLINE void mark_specials(vector_path path, span text, uint64_t *bitmap)
{
    for (const uint8_t *at = text.data; at < text.data + text.bytes; at += 64)
        *bitmap++ = lanes_equal(path, at, '"') | lanes_equal(path, at, '\\') | lanes_below(path, at, ' ');
    *bitmap = 0;
}
VECTOR_VARIANTS(void, , mark_specials, (span text, uint64_t *bitmap), text, bitmap);

[[gnu::noinline]] static const uint8_t *find_far_special(scanner *scan, const uint8_t *at)
{
    for (;;) {
        size_t offset = (size_t)(at - scan->tile);
        if (offset >= scan->tile_bytes) {
            scan->tile = at;
            scan->tile_bytes = size_min((size_t)(scan->end - at), TILE_BYTES);
            mark_specials_variants[scan->owner->options.path]((span){at, scan->tile_bytes}, scan->bitmap);
            offset = 0;
        }
        uint64_t bits = scan->bitmap[offset / 64] >> offset % 64;
        if (bits)
            return at + __builtin_ctzll(bits);
        at += 64 - offset % 64;
    }
}

ALWAYS_INLINE const uint8_t *find_special(scanner *scan, const uint8_t *at)
{
    size_t offset = (size_t)(at - scan->tile);
    if (LIKELY(offset < scan->tile_bytes)) {
        uint64_t bits = load64((const uint8_t *)scan->bitmap + offset / 8) >> offset % 8;
        if (LIKELY(bits))
            return at + __builtin_ctzll(bits);
    }
    return find_far_special(scan, at);
}

ALWAYS_INLINE const uint8_t *skip_space(const json_parse *self, const uint8_t *at)
{
    return LIKELY(*at > ' ') ? at : json_skip_space(at, self->spans_lines);
}

static const uint8_t *fail(json_parse *self, const uint8_t *at)
{
    self->fault_at = at;
    return nullptr;
}

/* The value of four hex digits, or -1. */
static int read_hex4(const uint8_t *at)
{
    int value = 0;
    for (int i = 0; i < 4; i++) {
        int letter = at[i] | 0x20;
        if (at[i] >= '0' && at[i] <= '9')
            value = value << 4 | (at[i] - '0');
        else if (letter >= 'a' && letter <= 'f')
            value = value << 4 | (letter - 'a' + 10);
        else
            return -1;
    }
    return value;
}

static const uint8_t ESCAPED[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                     ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

static uint8_t *put_utf8(uint8_t *to, unsigned code)
{
    static const uint8_t LEADS[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (uint8_t)(LEADS[more] | code >> (6 * more));
    while (more--)
        *to++ = (uint8_t)(0x80 | (code >> (6 * more) & 0x3F));
    return to;
}

span json_unescape(span text, uint8_t *room)
{
    uint8_t *to = room;
    for (const uint8_t *at = text.data, *end = at + text.bytes; at < end;) {
        if (*at != '\\') {
            *to++ = *at++;
        } else if (at[1] != 'u') {
            *to++ = ESCAPED[at[1]];
            at += 2;
        } else {
            unsigned code = (unsigned)read_hex4(at + 2);
            at += 6;
            unsigned low = at < end && at[0] == '\\' && at[1] == 'u' ? (unsigned)read_hex4(at + 2) : 0;
            if (code >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
                code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
                at += 6;
            }
            to = put_utf8(to, code);
        }
    }
    return span_between(room, to);
}

/* From a string's first special byte that is no quote, to its closing quote. */
[[gnu::noinline]] static const uint8_t *pass_escapes(json_parse *self, const uint8_t *at)
{
    while (*at != '"') {
        if (*at != '\\' || !(ESCAPED[at[1]] || (at[1] == 'u' && read_hex4(at + 2) >= 0)))
            return fail(self, at);
        at = find_special(self->scan, at + 2);
    }
    return at;
}

static const uint8_t *parse_object(json_parse *self, const uint8_t *at, uint32_t node, unsigned depth);
static const uint8_t *parse_array(json_parse *self, const uint8_t *at, uint32_t node, unsigned depth);

ALWAYS_INLINE const uint8_t *parse_value(json_parse *self, const uint8_t *at, uint32_t node, unsigned depth)
{
    uint32_t cell = node == PATH_NONE ? PATH_NO_CELL : path_tree_node(self->paths, node)->cell;
    const uint8_t *start = at;
    if (*at == '"') {
        const uint8_t *end = find_special(self->scan, at + 1);
        if (UNLIKELY(*end != '"')) {
            self->has_escapes |= cell != PATH_NO_CELL;
            end = pass_escapes(self, end);
            if (!end)
                return nullptr;
        }
        at = end + 1;
    } else if (*at == '{' || *at == '[') {
        if (cell != PATH_NO_CELL) {
            self->container_cell = cell;
            self->container = at;
            self->scan->seen[cell] = true;
        }
        if (depth == NESTING_LIMIT) {
            self->fault = JSON_TOO_DEEP;
            return fail(self, at);
        }
        return (*at == '{' ? parse_object : parse_array)(self, skip_space(self, at + 1), node, depth + 1);
    } else {
        at = json_pass_bare(at, &self->fault_at);
        if (!at)
            return nullptr;
    }
    if (cell != PATH_NO_CELL) {
        self->cells[cell] = json_cell_of(start, at);
        self->scan->seen[cell] = true;
    }
    return at;
}

/* Not inlined, so that its room is not part of every level of the descent. */
[[gnu::noinline]] static uint32_t follow_escaped(const json_parse *self, uint32_t node, span name)
{
    uint8_t room[ESCAPED_NAME_BYTES];
    return name.bytes > sizeof room ? PATH_NONE
                                    : path_tree_follow(self->paths, node, json_unescape(name, room));
}

/* Whether `byte` is next, after any space; if so it is passed. */
ALWAYS_INLINE bool take(const json_parse *self, const uint8_t **at, uint8_t byte)
{
    if (UNLIKELY(**at != byte)) {
        *at = skip_space(self, *at);
        if (**at != byte)
            return false;
    }
    ++*at;
    return true;
}

/* Takes a member's name and its colon, and notes them for the next record. */
[[gnu::noinline]] static const uint8_t *parse_name(json_parse *self, const uint8_t *start, uint32_t node,
                                                   json_member *noted)
{
    const uint8_t *at = start;
    if (!take(self, &at, '"'))
        return fail(self, at);
    const uint8_t *end = find_special(self->scan, at);
    bool is_escaped = *end != '"';
    if (is_escaped) {
        end = pass_escapes(self, end);
        if (!end)
            return nullptr;
    }
    span name = span_between(at, end);
    noted->child = is_escaped ? follow_escaped(self, node, name) : path_tree_follow(self->paths, node, name);
    noted->bytes = 0;
    at = end + 1;
    if (!take(self, &at, ':'))
        return fail(self, at);
    at = skip_space(self, at);
    if ((size_t)(at - start) <= sizeof noted->text) {
        memcpy(noted->text, start, sizeof noted->text);
        noted->bytes = (uint32_t)(at - start);
        noted->parent = node;
    }
    return at;
}

/* Records mostly have the same members in the same order. One comparison then stands for checking a name and
 * following it, and the next value's place does not wait for any search. */
static const uint8_t *parse_object(json_parse *self, const uint8_t *at, uint32_t node, unsigned depth)
{
    if (*at == '}')
        return at + 1;
    do {
        json_member *noted = &self->scan->members[self->members++ % JSON_MEMBERS];
        uint64_t differing = lanes_differ(VECTOR_PORTABLE, at, noted->text) | (uint64_t)1 << 32;
        if (LIKELY(noted->bytes - 1 < (uint32_t)__builtin_ctzll(differing) && noted->parent == node)) {
            at = skip_space(self, at + noted->bytes);
        } else {
            at = parse_name(self, at, node, noted);
            if (!at)
                return nullptr;
        }
        at = parse_value(self, at, noted->child, depth);
        if (!at)
            return nullptr;
    } while (take(self, &at, ','));
    return *at == '}' ? at + 1 : fail(self, at);
}

static uint32_t follow_index(const json_parse *self, uint32_t node, uint32_t index)
{
    uint8_t digits[DECIMAL_MOST_BYTES];
    return path_tree_follow(self->paths, node, decimal_write(index, digits + sizeof digits));
}

static const uint8_t *parse_array(json_parse *self, const uint8_t *at, uint32_t node, unsigned depth)
{
    if (*at == ']')
        return at + 1;
    uint32_t index = 0;
    do {
        uint32_t child = node == PATH_NONE ? node : follow_index(self, node, index++);
        at = parse_value(self, skip_space(self, at), child, depth);
        if (!at)
            return nullptr;
    } while (take(self, &at, ','));
    return *at == ']' ? at + 1 : fail(self, at);
}

/* The path "." is a record that is neither an object nor an array. */
[[gnu::noinline]] static const uint8_t *parse_other_record(json_parse *self, const uint8_t *at)
{
    return parse_value(
        self, at, *at == '[' ? PATH_ROOT : path_tree_follow(self->paths, PATH_ROOT, span_of_text(".")), 0);
}

const uint8_t *json_parse_value(json_parse *self, const uint8_t *at)
{
    return LIKELY(*at == '{') ? parse_object(self, skip_space(self, at + 1), PATH_ROOT, 1)
                              : parse_other_record(self, at);
}

status json_unescape_cells(const json_parse *self, const scan_batch *batch, const uint8_t *end, bool *fits,
                           error *err)
{
    TRY(scanner_fit_shadow(self->scan, batch, end, fits, err));
    for (span *cell = self->cells; *fits && cell < self->cells + self->scan->owner->cell_count; cell++)
        *cell = json_unescape(*cell, self->scan->shadow.data + (cell->data - batch->start));
    return STATUS_OK;
}

status json_refuse_depth(error *err)
{
    return error_set(err, STATUS_BAD_INPUT, "the JSON is nested deeper than the limit of 1,000 levels");
}

status json_refuse_container(const json_parse *self, const uint8_t *end, error *err)
{
    return error_set(
        err, STATUS_BAD_RECORD,
        "%s is an object or an array, %s, which has no order; extend the path to a value inside it",
        show_value(span_of_text(self->scan->owner->options.fields[self->container_cell].name)).text,
        show_value(span_between(self->container, end)).text);
}
