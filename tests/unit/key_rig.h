/* Builds a settled key list from a few values, encodes them, and tells the result as text. */
#ifndef TESTS_UNIT_KEY_RIG_H
#define TESTS_UNIT_KEY_RIG_H

#include "key/key.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

constexpr size_t RIG_ROWS = 64;
constexpr size_t RIG_KEYS = 4;
constexpr size_t RIG_TEXT_BYTES = 2048;
constexpr size_t RIG_ROOM_BYTES = 16384;

/* Every key of a row reads the same cell. */
typedef struct key_rig {
    key_list *list;
    key_encoder *encoder;
    key_style style;
    error err;
    size_t count;
    span cells[RIG_ROWS][RIG_KEYS];
    row rows[RIG_ROWS];
    buffer told;
    char text[RIG_TEXT_BYTES + SLACK_BYTES];
    uint8_t room[RIG_ROOM_BYTES + SLACK_BYTES];
} key_rig;

static inline void rig_close(key_rig *self)
{
    key_encoder_destroy(self->encoder);
    key_list_destroy(self->list);
    buffer_free(&self->told);
}

/* `by` is a --by, or a dash and GNU sort's flags. `values` are separated by | or =. Those after a value ~
 * come too late to vote, and the ~ itself is a null. */
static inline status rig_open(key_rig *self, const char *by, const char *values, key_style style)
{
    *self = (key_rig){.style = style};
    memcpy(self->text, values, strlen(values) + 1);
    for (const char *at = self->text; at <= self->text + strlen(values); self->count++) {
        span cell = {(const uint8_t *)at, strcspn(at, "|=")};
        for (size_t key = 0; key < RIG_KEYS; key++)
            self->cells[self->count][key] = cell;
        self->rows[self->count] = (row){.record = cell.data, .record_bytes = (uint32_t)cell.bytes + 1};
        at += cell.bytes + 1;
    }
    TRY(key_list_create(&self->list, &self->err));
    TRY(*by == '-' ? key_list_parse_gnu(self->list, nullptr, by + 1, &self->err)
                   : key_list_parse(self->list, by, &self->err));
    SCOPED(key_votes) *votes = nullptr;
    TRY(key_votes_create(self->list, false, &votes, &self->err));
    for (size_t i = 0; i < self->count && !span_equal(self->cells[i][0], span_of_text("~")); i++)
        key_votes_add(votes, self->cells[i]);
    for (size_t i = 0; i < self->count; i++)
        for (size_t key = 0; key < RIG_KEYS && span_equal(self->cells[i][key], span_of_text("~")); key++)
            self->cells[i][key].bytes = 0;
    TRY(key_votes_settle(votes, false, &self->err));
    return key_encoder_create(self->list, &self->style, &self->encoder, &self->err);
}

/* Gives each row no room at first, and then only what it asks for. */
static inline status rig_encode(key_rig *self)
{
    uint8_t *room = self->room;
    for (size_t i = 0; i < self->count; i++) {
        key_batch batch = {&self->rows[i], self->cells[i], RIG_KEYS, 1, i, room, room, 0, 0};
        TRY(key_encode(self->encoder, &batch, &self->err));
        if (!batch.done) {
            batch.room_end = room + batch.wanted_bytes;
            TRY(key_encode(self->encoder, &batch, &self->err));
        }
        assert_int_equal(batch.done, 1);
        room = batch.room;
    }
    return STATUS_OK;
}

static inline int rig_compare(const row *a, const row *b)
{
    int order = memcmp(a->key, b->key, size_min(a->key_bytes, b->key_bytes));
    return order ? order : (a->key_bytes > b->key_bytes) - (a->key_bytes < b->key_bytes);
}

/* Each value is below the next where a | stands between them, and equal to it where an = does. */
static inline void assert_order_in_style(const char *by, const char *values, key_style style)
{
    for (style.path = 0; style.path < VECTOR_PATH_COUNT && vector_is_supported(style.path); style.path++) {
        key_rig rig;
        if (rig_open(&rig, by, values, style) != STATUS_OK || rig_encode(&rig) != STATUS_OK)
            fail_msg("%s: %s", by, rig.err.message);
        for (size_t i = 1; i < rig.count; i++) {
            int order = rig_compare(&rig.rows[i - 1], &rig.rows[i]);
            if (rig.cells[i][0].data[-1] == '=' ? order != 0 : order >= 0)
                fail_msg("%s: wrong order at %s", by, (const char *)rig.cells[i - 1][0].data);
        }
        rig_close(&rig);
    }
}

static inline void assert_order(const char *by, const char *values)
{
    assert_order_in_style(by, values, (key_style){.cache_bytes = MIB});
}

static inline void assert_refused(const char *by, const char *values, status code, const char *words)
{
    key_rig rig;
    status result = rig_open(&rig, by, values, (key_style){.groups = true});
    if (result == STATUS_OK)
        result = rig_encode(&rig);
    if (result != code || !strstr(rig.err.message, words))
        fail_msg("%s on %s: status %d, %s", by, values, result, rig.err.message);
    rig_close(&rig);
}

#endif
