#include "engine/checkpoint/keying.h"

#include "engine/checkpoint/manifest.h"

#define HASH_RULE "2"
#define ESCAPED_SPACE "%20"
#define PADDED_MARK ESCAPED_SPACE "padded"
#define HEADED_MARK ESCAPED_SPACE "headed"

static void add_escaped_line(buffer *text, const char *name, buffer *plain)
{
    SCOPED_BUFFER value = {};
    manifest_escape(&value, buffer_text(plain));
    manifest_add_line(text, name, buffer_span(&value));
    text->failed |= plain->failed || value.failed;
    plain->bytes = 0;
}

status keying_write(const plan *wanted, const format *records, entry_layout layout, bool hash_rule,
                    buffer *text, error *err)
{
    SCOPED_BUFFER plain = {};
    key_list_save_types(wanted->keys, &plain);
    add_escaped_line(text, "types", &plain);

    key_list_fingerprint(wanted->keys, &plain);
    if (wanted->hashed_keys)
        key_list_fingerprint(wanted->hashed_keys, &plain);
    buffer_append_text(&plain, format_is_padded(records) ? " padded" : "");
    buffer_append_text(&plain, format_is_headed(records) ? " headed" : "");
    add_escaped_line(text, "keys", &plain);

    const uint8_t flags[] = {layout.overlap_mask ? '1' : '0', ' ', layout.has_note ? '1' : '0'};
    manifest_add_line(text, "layout", (span){flags, sizeof flags});
    if (hash_rule)
        manifest_add_line(text, "hash", span_of_text(HASH_RULE));
    return buffer_status(text, err);
}

static bool cut_mark(span *text, const char *mark)
{
    size_t bytes = strlen(mark);
    bool is_there = text->bytes >= bytes && memcmp(text->data + text->bytes - bytes, mark, bytes) == 0;
    text->bytes -= is_there ? bytes : 0;
    return is_there;
}

/* A new version of the encoding gives other bytes in the same order. */
static span behind_version(span keys)
{
    size_t at = size_min(strlen("keys" ESCAPED_SPACE), keys.bytes);
    while (at < keys.bytes && keys.data[at] >= '0' && keys.data[at] <= '9')
        at++;
    return (span){keys.data + at, keys.bytes - at};
}

bool keying_take(span *rest, keying *taken)
{
    keying next = {};
    span after = *rest, keys, layout, rule;
    if (!manifest_take_line(&after, "types", &next.types) || !manifest_take_line(&after, "keys", &keys) ||
        !manifest_take_line(&after, "layout", &layout) || layout.bytes != 3)
        return false;
    next.layout = (entry_layout){layout.data[0] == '1' ? UINT32_MAX : 0, layout.data[2] == '1'};
    next.has_hash_rule = manifest_take_line(&after, "hash", &rule);
    next.lines = (span){rest->data, rest->bytes - after.bytes};
    next.order = behind_version(keys);
    next.is_headed = cut_mark(&next.order, HEADED_MARK);
    next.is_padded = cut_mark(&next.order, PADDED_MARK);
    *taken = next;
    *rest = after;
    return true;
}

keying keying_find_last(span rest)
{
    keying last = {};
    for (span value; keying_take(&rest, &last) || manifest_take_line(&rest, "batch", &value);) {
    }
    return last;
}

bool keying_reads_alike(const keying *stored, const format *records)
{
    return stored->is_padded == format_is_padded(records) && stored->is_headed == format_is_headed(records);
}
