#include "encoding.h"

#include "fuzz.h"
#include "key/reading.h"
#include "key/sense.h"

constexpr size_t MOST_VALUES = 8;
constexpr size_t MOST_KEYS = 8;

typedef struct sample {
    key_list *list;
    size_t count;
    uint8_t *texts[MOST_VALUES];
    span cells[MOST_VALUES][MOST_KEYS];
    error err;
} sample;

static void tell_labels(const sample *self, const key_style *style, const row *encoded, buffer *story)
{
    note_layout layout = key_note_layout(self->list, style);
    for (size_t level = 0; level < key_list_level_count(self->list); level++) {
        key_level about = key_list_level(self->list, level);
        if (about.label && about.kind != LEVEL_COUNT)
            key_label(self->list, &layout, level, encoded, story);
    }
}

static void tell_value(sample *self, key_encoder *encoder, const key_style *style, size_t index,
                       size_t room_bytes, buffer *story)
{
    for (bool done = false; !done;) {
        uint8_t *room = malloc(room_bytes + SLACK_BYTES);
        row encoded = {.record = self->texts[index], .record_bytes = 1};
        key_batch batch = {&encoded, self->cells[index], MOST_KEYS, 1, index, room, room + room_bytes, 0, 0};
        done = key_encode(encoder, &batch, &self->err) != STATUS_OK;
        if (done) {
            buffer_append_text(story, self->err.message);
        } else if (batch.done) {
            done = true;
            buffer_append(story, encoded.key, encoded.key_bytes);
            tell_labels(self, style, &encoded, story);
        } else {
            REQUIRE(batch.wanted_bytes > room_bytes);
            room_bytes = batch.wanted_bytes;
        }
        free(room);
    }
}

static buffer story_of(sample *self, const key_style *style, size_t room_bytes)
{
    buffer story = {};
    key_encoder *encoder;
    if (key_encoder_create(self->list, style, &encoder, &self->err) != STATUS_OK)
        return story;
    for (size_t i = 0; i < self->count; i++) {
        tell_value(self, encoder, style, i, room_bytes, &story);
        uint64_t hash;
        if (key_hash(encoder, self->cells[i], &hash, &self->err) == STATUS_OK)
            buffer_append(&story, &hash, sizeof hash);
    }
    key_encoder_destroy(encoder);
    return story;
}

static status settle(sample *self, const char *by)
{
    TRY(*by == '-' ? key_list_parse_gnu(self->list, by[1] ? by + 1 : nullptr, "", &self->err)
                   : key_list_parse(self->list, by, &self->err));
    if (key_list_count(self->list) > MOST_KEYS)
        return STATUS_USAGE;
    SCOPED(key_votes) *votes = nullptr;
    TRY(key_votes_create(self->list, false, &votes, &self->err));
    for (size_t i = 0; i < self->count; i++)
        key_votes_add(votes, self->cells[i]);
    return key_votes_settle(votes, false, &self->err);
}

/* The slack is changed between readings, since no key may depend on it. */
static void fill_slack(sample *self, uint8_t filler)
{
    for (size_t i = 0; i < self->count; i++)
        memset(self->texts[i] + self->cells[i][0].bytes, filler, SLACK_BYTES);
}

static void compare_paths(sample *self, bool unique)
{
    key_style style = {.unique = unique, .groups = true, .ties = true, .cache_bytes = 64 * KIB};
    buffer plain = story_of(self, &style, 0);
    for (; style.path < VECTOR_PATH_COUNT && vector_is_supported(style.path); style.path++) {
        fill_slack(self, (uint8_t)"7.:"[style.path]);
        buffer other = story_of(self, &style, 4 * KIB);
        REQUIRE(span_equal(buffer_span(&plain), buffer_span(&other)));
        buffer_free(&other);
    }
    for (size_t i = 0; i < key_list_count(self->list); i++)
        key_list_describe(self->list, i, &plain);
    buffer_free(&plain);
}

/* What the quick test calls text, no reader may take. */
static void require_no_reading_is_missed(span cell)
{
    if (!cell.bytes || sense_may_be_typed(cell))
        return;
    figure read;
    REQUIRE(figure_read_number(cell, MARK_OPEN, &read) == READING_FAILED);
    REQUIRE(figure_read_size(cell, MARK_OPEN, &read) == READING_FAILED);
    REQUIRE(date_read(cell, ORDER_OPEN, &(civil_time){}) == READING_FAILED);
    REQUIRE(!address_read(cell, &(ip_address){}));
}

void require_same_encoding(const char *by, span values, bool unique)
{
    sample self = {};
    for (; values.bytes && self.count < MOST_VALUES; self.count++) {
        span value = take_line(&values);
        self.texts[self.count] = copy_with_slack(value, 0);
        for (size_t key = 0; key < MOST_KEYS; key++)
            self.cells[self.count][key] = (span){self.texts[self.count], value.bytes};
    }
    REQUIRE(key_list_create(&self.list, &self.err) == STATUS_OK);
    if (settle(&self, by) == STATUS_OK)
        compare_paths(&self, unique);
    for (size_t i = 0; i < self.count; i++)
        require_no_reading_is_missed(self.cells[i][0]);
    key_list_destroy(self.list);
    for (size_t i = 0; i < self.count; i++)
        free(self.texts[i]);
}
