/* A key holds the text's weights level by level. Most lines are made of plain bytes, which never contract in
 * ASCII and have one weight or none at each level, and those are looked up byte by byte. Any other line is
 * split into elements first. Both ways write the same bytes. */
#include "key/gnu_collation.h"

constexpr uint8_t CODE_EMPTY = 0; /* Empty text is below text that has no weights. */
constexpr uint8_t CODE_END = 1;
constexpr uint8_t CODE_FIRST_GAP = 2;
constexpr uint8_t CODE_SKIPPED = 0xFD; /* A count of elements without a weight follows. */
constexpr uint8_t CODE_MORE = 0xFE;    /* The element has another weight. */
static_assert(CODE_FIRST_GAP + 2 * GNU_MOST_ANCHORS < CODE_SKIPPED);

constexpr size_t LONGEST_RUN = 126;

/* What a byte is. The first three speak of the second level. */
constexpr uint8_t TRAIT_WEIGHED = 1;
constexpr uint8_t TRAIT_BACKWARD = 2;
constexpr uint8_t TRAIT_WEIGHED_BACKWARD = 4;
constexpr uint8_t TRAIT_CAPITAL = 8; /* Its third weight is not the common one. */
constexpr uint8_t TRAIT_NOT_PLAIN = 16;

/* Codes. */

static uint64_t value_of_weight(span weight)
{
    uint64_t value = 0;
    for (size_t i = 0; i < weight.bytes; i++)
        value |= (uint64_t)weight.data[i] << (56 - 8 * i);
    return value;
}

static size_t anchors_below(const gnu_level *level, uint64_t value)
{
    size_t low = 0, count = size_min(level->anchor_count, GNU_MOST_ANCHORS);
    for (size_t step = 64; step; step /= 2)
        low += low + step <= count && level->anchors[low + step - 1] < value ? step : 0;
    return low;
}

/* Odd for an anchor, and even for a gap. */
static uint8_t code_of_weight(const gnu_level *level, span weight)
{
    uint64_t value = value_of_weight(weight);
    size_t below = anchors_below(level, value);
    return (uint8_t)(CODE_FIRST_GAP + 2 * below +
                     (below < level->anchor_count && level->anchors[below] == value));
}

/* A longer run is the greater if a lower code ends it, and the lesser if a higher one does. */
ALWAYS_INLINE void put_run(key_sink *sink, uint8_t common, size_t run, bool ends_lower)
{
    for (; run > LONGEST_RUN; run -= LONGEST_RUN)
        sink_big(sink, (unsigned)common << 8 | (LONGEST_RUN + 1), 2);
    if (run)
        sink_big(sink, (unsigned)common << 8 | (ends_lower ? run : UINT8_MAX - run), 2);
}

typedef struct level_writer {
    key_sink sink;
    const gnu_level *level;
    size_t run;
} level_writer;

ALWAYS_INLINE void put_code(level_writer *out, uint8_t code)
{
    uint8_t common = out->level->common;
    if (code == common) {
        out->run++;
        return;
    }
    put_run(&out->sink, common, out->run, code < common);
    out->run = 0;
    sink_byte(&out->sink, code);
}

/* Any text. */

typedef struct level_walk {
    const gnu_collation *owner;
    size_t number;
    bool counts_positions;
    uint64_t skipped;
    level_writer out;
} level_walk;

/* In a list of elements, a plain byte stands as its complement. */
ALWAYS_INLINE bool is_backward(const level_walk *walk, gnu_element element)
{
    const gnu_collation *owner = walk->owner;
    return gnu_weights_is_backward(&owner->tables, element < 0 ? owner->elements[~element] : element,
                                   walk->number);
}

ALWAYS_INLINE void put_position(level_walk *walk)
{
    if (walk->counts_positions && walk->skipped) {
        sink_byte(&walk->out.sink, CODE_SKIPPED);
        sink_big(&walk->out.sink, walk->skipped, sizeof(uint32_t));
    }
    walk->skipped = 0;
}

static void put_weights(level_walk *walk, text_reader weights)
{
    for (;;) {
        span weight = gnu_weights_take_one(&weights);
        uint8_t code = code_of_weight(walk->out.level, weight);
        put_code(&walk->out, code);
        for (size_t i = 0; code % 2 == 0 && i < weight.bytes; i++)
            sink_byte(&walk->out.sink, weight.data[i]);
        if (weights.at == weights.end)
            return;
        if (walk->counts_positions)
            sink_byte(&walk->out.sink, CODE_MORE);
    }
}

/* Returns whether the element has a weight. */
ALWAYS_INLINE bool put_element(level_walk *walk, gnu_element element)
{
    uint8_t code = element < 0 ? walk->out.level->codes[~element] : 0;
    text_reader weights = {};
    if (element >= 0)
        weights = gnu_weights_at(&walk->owner->tables, element, walk->number);
    if (!code && weights.at == weights.end) {
        walk->skipped++;
        return false;
    }
    put_position(walk);
    if (code)
        put_code(&walk->out, code);
    else
        put_weights(walk, weights);
    return true;
}

/* A stretch of backward elements is read from its end. Two slips of glibc's strcoll are part of the order: it
 * leaves out the last but one if a forward element follows, and it counts all but the last from the end of
 * the latest weight rather than from the start of the stretch. */
static void put_level(level_walk *walk, const gnu_element *elements, size_t count)
{
    for (size_t at = 0, settled = 0; at < count; at++) {
        size_t start = at;
        while (at < count && is_backward(walk, elements[at]))
            at++;
        if (at > start) {
            put_element(walk, elements[at - 1]);
            for (size_t left = at - start - size_min(at - start, at < count ? 2 : 1); left--;)
                put_element(walk, elements[settled + left]);
        }
        if ((at < count && put_element(walk, elements[at])) || at > start)
            settled = at + 1;
    }
    put_code(&walk->out, CODE_END);
}

static void put_elements(const gnu_collation *self, key_sink *sink, span text, buffer *scratch)
{
    scratch->bytes = 0;
    if (!buffer_reserve(scratch, text.bytes * sizeof(gnu_element)))
        return;
    gnu_element *elements = BUFFER_ITEMS(scratch, gnu_element);
    size_t count = 0;
    for (text_reader in = reader_of(text); in.at < in.end;) {
        size_t next = text.bytes - reader_rest(&in).bytes + 1;
        bool is_plain =
            !(self->traits[*in.at] & TRAIT_NOT_PLAIN) && (next >= text.bytes || text.data[next] < 0x80);
        elements[count++] = is_plain ? ~(gnu_element)*in.at++ : gnu_weights_take(&self->tables, &in);
    }
    for (size_t number = 0; number < self->tables.levels; number++) {
        level_walk walk = {.owner = self,
                           .number = number,
                           .counts_positions = gnu_weights_counts_positions(&self->tables, number),
                           .out = {*sink, &self->levels[number], 0}};
        put_level(&walk, elements, count);
        *sink = walk.out.sink;
    }
}

/* Plain text. */

/* How many second weights put_level would leave out. */
static size_t count_left_out(const uint8_t *traits, span text)
{
    size_t count = 0;
    for (size_t i = 0; i + 2 < text.bytes; i++)
        if (traits[text.data[i]] & TRAIT_WEIGHED_BACKWARD)
            count += (traits[text.data[i + 1]] & ~traits[text.data[i + 2]] & TRAIT_BACKWARD) != 0;
    return count;
}

/* Returns false, with the sink as it was, if the text is not plain or the room may be short. */
static bool put_plain(const gnu_collation *self, key_sink *sink, span text)
{
    const gnu_level *levels = self->levels;
    if (!sink_fits(sink, text.bytes))
        return false;
    uint8_t *restrict to = sink->data + sink->bytes;
    size_t weighed = 0;
    unsigned traits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < text.bytes; i++) {
        unsigned own = self->traits[text.data[i]];
        to[weighed] = levels[0].codes[text.data[i]];
        weighed += own & TRAIT_WEIGHED;
        traits |= own;
    }
    if (traits & TRAIT_NOT_PLAIN)
        return false;

    level_writer out = {{sink->data, sink->bytes + weighed, sink->capacity}, &levels[1], weighed};
    sink_byte(&out.sink, CODE_END);
    out.run -= traits & TRAIT_WEIGHED_BACKWARD ? count_left_out(self->traits, text) : 0;
    put_code(&out, CODE_END);

    out.level = &levels[2];
    out.run = traits & TRAIT_CAPITAL ? 0 : weighed;
    for (size_t i = 0; traits & TRAIT_CAPITAL && i < text.bytes; i++)
        if (levels[2].codes[text.data[i]])
            put_code(&out, levels[2].codes[text.data[i]]);
    put_code(&out, CODE_END);

    if (sink_fits(&out.sink, text.bytes)) {
        uint8_t *restrict last = out.sink.data + out.sink.bytes;
#pragma GCC unroll 4
        for (size_t i = 0; i < text.bytes; i++)
            last[i] = levels[3].codes[text.data[i]];
    }
    out.sink.bytes += text.bytes;
    sink_byte(&out.sink, CODE_END);
    *sink = out.sink;
    return true;
}

span gnu_collation_transform(const gnu_collation *self, span text, buffer *scratch)
{
    scratch->bytes = 0;
    buffer_append(scratch, text.data, text.bytes);
    buffer_append_byte(scratch, 0);
    for (size_t room = 8 * text.bytes + 8; buffer_reserve(scratch, room) && !scratch->failed;) {
        char *to = (char *)scratch->data + scratch->bytes;
        size_t bytes = strxfrm_l(to, (const char *)scratch->data, room, self->locale) + 1;
        if (bytes <= room)
            return (span){(const uint8_t *)to, bytes};
        room = bytes;
    }
    return (span){};
}

void gnu_collation_put(const gnu_collation *self, key_sink *sink, span text, buffer *scratch)
{
    if (text.bytes && put_plain(self, sink, text)) {
        sink_byte(sink, false);
        return;
    }
    text_reader in = reader_of(text);
    for (bool goes_on = true; goes_on;) {
        size_t left = reader_rest(&in).bytes;
        span stretch = gnu_take_stretch(&in);
        if (!stretch.bytes)
            sink_byte(sink, CODE_EMPTY);
        else if (self->reads_tables)
            put_elements(self, sink, stretch, scratch);
        else
            sink_span(sink, gnu_collation_transform(self, stretch, scratch));
        goes_on = stretch.bytes < left;
        sink_byte(sink, goes_on);
    }
}

/* Making the tables. */

static bool is_anchor_byte(unsigned byte)
{
    return byte == '\t' || byte == '\r' || (byte >= ' ' && byte <= '~');
}

static void add_anchor(gnu_level *level, uint64_t value)
{
    size_t at = anchors_below(level, value);
    if (at < level->anchor_count && level->anchors[at] == value)
        return;
    memmove(&level->anchors[at + 1], &level->anchors[at], (level->anchor_count++ - at) * sizeof value);
    level->anchors[at] = value;
}

static void make_level(gnu_collation *self, size_t number)
{
    gnu_level *level = &self->levels[number];
    span firsts[0x80] = {};
    for (unsigned byte = 0; byte < 0x80; byte++) {
        text_reader weights = gnu_weights_at(&self->tables, self->elements[byte], number);
        if (!is_anchor_byte(byte) || weights.at == weights.end)
            continue;
        firsts[byte] = gnu_weights_take_one(&weights);
        add_anchor(level, value_of_weight(firsts[byte]));
        if (weights.at < weights.end)
            self->traits[byte] |= TRAIT_NOT_PLAIN;
    }
    for (unsigned byte = 0; byte < 0x80; byte++)
        level->codes[byte] = firsts[byte].bytes ? code_of_weight(level, firsts[byte]) : 0;
    if ((number == 1 || number == 2) && !gnu_weights_counts_positions(&self->tables, number))
        level->common = level->codes['e'];
}

/* What put_plain takes for granted of a byte. */
static uint8_t find_traits(const gnu_collation *self, uint8_t byte)
{
    const gnu_weights *tables = &self->tables;
    const gnu_level *levels = self->levels;
    gnu_element element = self->elements[byte];
    if (tables->levels != GNU_LEVELS || !levels[1].common || !levels[2].common ||
        gnu_weights_counts_positions(tables, 0) || gnu_weights_may_contract(tables, byte))
        return TRAIT_NOT_PLAIN;
    bool is_weighed = levels[0].codes[byte], is_reversed = gnu_weights_is_backward(tables, element, 1);
    uint8_t third = levels[2].codes[byte];
    if (gnu_weights_is_backward(tables, element, 0) || gnu_weights_is_backward(tables, element, 2) ||
        gnu_weights_is_backward(tables, element, 3) ||
        levels[1].codes[byte] != (is_weighed ? levels[1].common : 0) || is_weighed != (third != 0) ||
        !levels[3].codes[byte] || !(is_weighed || is_reversed))
        return TRAIT_NOT_PLAIN;
    return (uint8_t)((is_weighed ? TRAIT_WEIGHED : 0) | (is_reversed ? TRAIT_BACKWARD : 0) |
                     (is_weighed && is_reversed ? TRAIT_WEIGHED_BACKWARD : 0) |
                     (third && third != levels[2].common ? TRAIT_CAPITAL : 0));
}

/* The tables are glibc's own affair, and so are its slips. A release that changes either fails this. */
static bool agrees_with_strcoll(const gnu_collation *self)
{
    static const char *const TEXTS[] = {"11a", "1-1a", "11-a", "11A", "1 1", "11",  "a1b",
                                        "a-b", "ab",   "Ab",   "áb",  "äB",  "chb", "я"};
    constexpr size_t ROOM_BYTES = 128;
    SCOPED_BUFFER scratch = {}, room = {};
    uint8_t *keys = buffer_reserve(&room, COUNT_OF(TEXTS) * ROOM_BYTES);
    for (size_t i = 0; keys && i < COUNT_OF(TEXTS); i++) {
        key_sink sink = {memset(keys + i * ROOM_BYTES, 0, ROOM_BYTES), 0, ROOM_BYTES};
        gnu_collation_put(self, &sink, span_of_text(TEXTS[i]), &scratch);
        for (size_t earlier = 0; earlier < i; earlier++) {
            int ours = memcmp(sink.data, keys + earlier * ROOM_BYTES, size_min(sink.bytes, sink.capacity));
            int theirs = strcoll_l(TEXTS[i], TEXTS[earlier], self->locale);
            if (!scratch.failed && ((ours < 0) != (theirs < 0) || (ours > 0) != (theirs > 0)))
                return false;
        }
    }
    return true;
}

void gnu_collation_distrust_tables(gnu_collation *self)
{
    self->reads_tables = false;
    memset(self->traits, TRAIT_NOT_PLAIN, sizeof self->traits);
}

void gnu_collation_open(gnu_collation *self, locale_t locale)
{
    *self = (gnu_collation){.locale = locale, .tables = gnu_weights_of(locale)};
    self->reads_tables = self->tables.levels && self->tables.levels <= GNU_LEVELS;
    if (self->reads_tables) {
        for (uint8_t byte = 1; byte < 0x80; byte++)
            self->elements[byte] = gnu_weights_take(&self->tables, &(text_reader){&byte, &byte + 1});
        for (size_t number = 0; number < self->tables.levels; number++)
            make_level(self, number);
        for (unsigned byte = 0; byte < 256; byte++)
            self->traits[byte] |= is_anchor_byte(byte) ? find_traits(self, (uint8_t)byte) : TRAIT_NOT_PLAIN;
        self->reads_tables = agrees_with_strcoll(self);
    }
    if (!self->reads_tables)
        gnu_collation_distrust_tables(self);
}
