/* A checkpoint's manifest: as raw text, and as one batch line whose checksum is made valid. A batch that is
 * accepted must survive being written and read again. */
#include "engine/checkpoint/manifest.h"

#include "fuzz.h"

static bool rewrite(span text, buffer *written)
{
    span value;
    manifest_batch batch = {};
    bool accepted = manifest_take_line(&text, "batch", &value) && manifest_parse_batch(value, &batch);
    if (accepted)
        manifest_add_batch(written, &batch);
    manifest_batch_free(&batch);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    buffer raw = {}, line = {}, once = {}, twice = {};
    span input = {data, bytes};
    rewrite(input, &raw);
    manifest_add_line(&line, "batch", take_line(&input));
    if (rewrite(buffer_span(&line), &once))
        REQUIRE(rewrite(buffer_span(&once), &twice) && span_equal(buffer_span(&once), buffer_span(&twice)));
    buffer_free(&raw);
    buffer_free(&line);
    buffer_free(&once);
    buffer_free(&twice);
    return 0;
}
