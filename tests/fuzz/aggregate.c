/* The first line is an --aggregate, and the others are values for all of its fields. Their states must fold
 * to the same columns from either end. */
#include "fuzz.h"
#include "key/state.h"

constexpr size_t MOST_VALUES = 8;
constexpr size_t MOST_FIELDS = 16;
constexpr size_t ROOM_BYTES = MIB;

static error err;

static bool settle(key_list *keys, summary *plan, const span *values, size_t count)
{
    SCOPED(key_votes) *votes = nullptr;
    if (summary_bind(plan, &err) != STATUS_OK || key_votes_create(keys, false, &votes, &err) != STATUS_OK)
        return false;
    for (size_t i = 0; i < count; i++)
        key_votes_add(votes, values + i * MOST_FIELDS);
    static const span NAMES[MOST_FIELDS];
    summary_options options = {.requests = &(summary_request){}, .request_count = 1, .field_names = NAMES};
    return key_votes_settle(votes, false, &err) == STATUS_OK &&
           summary_settle(plan, &options, &err) == STATUS_OK;
}

static void spell(const summary *plan, const row *rows, size_t count, bool backwards, buffer *spelt)
{
    state_shape shape = summary_shape(plan);
    SCOPED_BUFFER state = {}, spare = {}, texts = {};
    state_append_empty(&shape, &state);
    for (size_t i = 0; i < count; i++)
        state_absorb(&shape, &state, summary_state_of(plan, &rows[backwards ? count - 1 - i : i]), &spare);
    size_t columns = summary_column_count(plan, 0);
    SCOPED_HEAP summary_value *values = calloc(columns + 1, sizeof *values);
    REQUIRE(values);
    REQUIRE(summary_finish(plan, 0, &(summary_group){.state = buffer_span(&state)}, &texts, values, &err) ==
            STATUS_OK);
    for (size_t i = 0; i < columns; i++) {
        buffer_append(spelt, values[i].text.data, values[i].text.bytes);
        buffer_append_byte(spelt, '\n');
    }
}

static void fold_both_ways(const key_list *keys, const summary *plan, const span *cells, size_t count)
{
    static uint8_t room[ROOM_BYTES + SLACK_BYTES];
    SCOPED(key_encoder) *encoder = nullptr;
    REQUIRE(key_encoder_create(keys, &(key_style){.summary = plan}, &encoder, &err) == STATUS_OK);
    row rows[MOST_VALUES];
    for (size_t i = 0; i < count; i++)
        rows[i] = (row){.record = cells[i * MOST_FIELDS].data, .record_bytes = 1};
    key_batch batch = {rows, cells, MOST_FIELDS, count, .room = room, .room_end = room + ROOM_BYTES};
    (void)key_encode(encoder, &batch, &err);
    SCOPED_BUFFER forwards = {}, backwards = {};
    spell(plan, rows, batch.done, false, &forwards);
    spell(plan, rows, batch.done, true, &backwards);
    REQUIRE(span_equal(buffer_span(&forwards), buffer_span(&backwards)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    span input = {data, bytes}, line = take_line(&input), cells[MOST_VALUES * MOST_FIELDS];
    SCOPED_HEAP char *text = strndup((const char *)line.data, line.bytes);
    REQUIRE(text);
    /* list(@FILE) would open whatever path the fuzzer made up. */
    if (strchr(text, '@') && strcasestr(text, "list"))
        return 0;
    SCOPED_HEAP uint8_t *values = copy_with_slack(input, 0);
    input.data = values;
    size_t count = 0;
    for (; input.bytes && count < MOST_VALUES; count++) {
        span value = take_line(&input);
        for (size_t i = 0; i < MOST_FIELDS; i++)
            cells[count * MOST_FIELDS + i] = value;
    }
    key_list *keys = nullptr;
    summary *plan = nullptr;
    REQUIRE(key_list_create(&keys, &err) == STATUS_OK && summary_create(keys, &plan, &err) == STATUS_OK);
    if (summary_parse(plan, 0, text, false, &err) == STATUS_OK && key_list_count(keys) <= MOST_FIELDS &&
        settle(keys, plan, cells, count) && summary_folds_early(plan))
        fold_both_ways(keys, plan, cells, count);
    summary_destroy(plan);
    key_list_destroy(keys);
    return 0;
}
