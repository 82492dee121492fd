/* What the fuzz targets share. An input is a few bytes that choose options, and then the text to read. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

static inline void require(bool holds, const char *claim)
{
    if (holds)
        return;
    fprintf(stderr, "not so: %s\n", claim);
    abort();
}

#define REQUIRE(claim) require(claim, #claim)

/* Takes one byte off the input, as a number below `choices`. */
static inline size_t take_choice(span *input, size_t choices)
{
    if (!input->bytes)
        return 0;
    input->bytes--;
    return *input->data++ % choices;
}

/* Takes a line off the input, and returns it without its LF. */
static inline span take_line(span *input)
{
    const uint8_t *end = memchr(input->data, '\n', input->bytes);
    span line = {input->data, end ? (size_t)(end - input->data) : input->bytes};
    size_t taken = line.bytes + (end != nullptr);
    *input = (span){input->data + taken, input->bytes - taken};
    return line;
}

/* A copy with exactly the slack that readers may touch, so that the sanitizer sees one byte more. */
static inline uint8_t *copy_with_slack(span text, uint8_t filler)
{
    uint8_t *copy = malloc(text.bytes + SLACK_BYTES);
    REQUIRE(copy);
    if (text.bytes)
        memcpy(copy, text.data, text.bytes);
    memset(copy + text.bytes, filler, SLACK_BYTES);
    return copy;
}

#endif
