/* The first line is one of GNU sort's keys, in either form, and the others are lines for it. Each is
 * annotated as by --debug, and pairs must collate as strcoll has them. Set LC_ALL to try a locale. */
#include "fuzz.h"
#include "key/gnu_locale.h"
#include "key/spec.h"

static void encode(const gnu_order *order, span line, buffer *key)
{
    error err;
    SCOPED_BUFFER scratch = {};
    SCOPED_HEAP uint8_t *cell = copy_with_slack(line, '7');
    key_sink measured = {};
    REQUIRE(gnu_put(order, &measured, (span){cell, line.bytes}, &scratch, &err) == STATUS_OK);
    key->bytes = 0;
    key_sink sink = {buffer_reserve(key, measured.bytes + line.bytes), 0, measured.bytes + line.bytes};
    REQUIRE(sink.data && gnu_put(order, &sink, (span){cell, line.bytes}, &scratch, &err) == STATUS_OK);
    REQUIRE(sink.bytes == measured.bytes);
    key->bytes = sink.bytes;
}

static void require_collated(const gnu_order *order, span one, span other)
{
    SCOPED_BUFFER one_key = {}, other_key = {};
    encode(order, one, &one_key);
    encode(order, other, &other_key);
    SCOPED_HEAP char *one_text = strndup((const char *)one.data, one.bytes);
    SCOPED_HEAP char *other_text = strndup((const char *)other.data, other.bytes);
    REQUIRE(one_text && other_text);
    if (order->method || order->folds || order->ignores || strlen(one_text) < one.bytes ||
        strlen(other_text) < other.bytes)
        return;
    int ours = memcmp(one_key.data, other_key.data, size_min(one_key.bytes, other_key.bytes));
    int theirs = strcoll_l(one_text, other_text, order->locale->handle);
    REQUIRE((ours < 0) == (theirs < 0) && (ours > 0) == (theirs > 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    error err;
    span input = {data, bytes}, line = take_line(&input);
    SCOPED_HEAP char *key = strndup((const char *)line.data, line.bytes);
    key_list *keys = nullptr;
    REQUIRE(key && key_list_create(&keys, &err) == STATUS_OK);
    REQUIRE(gnu_keys_use_environment(keys, &err) == STATUS_OK);
    if (key_list_parse_gnu(keys, key, "", &err) == STATUS_OK) {
        SCOPED_BUFFER text = {};
        const gnu_usage usage = {.global_flags = "br", .delimiter = -1, .has_keys = true};
        gnu_keys_advise(keys, &usage, &text);
        for (span earlier = line; input.bytes; earlier = line) {
            line = take_line(&input);
            gnu_keys_annotate(keys, &usage, line, &line, &text);
            require_collated(&key_list_spec(keys, 0)->gnu, earlier, line);
        }
    }
    key_list_destroy(keys);
    return 0;
}
