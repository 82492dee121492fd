/* Cutting by a format's methods, and the methods for plain lines. */
#include "base/show.h"
#include "format/state.h"

static cut_probe probe_lines(const format *self, span stretch)
{
    return (cut_probe){.end = {behind_last(stretch.data, 0, stretch.bytes, self->dialect.terminator)}};
}

static size_t cut_lines(const format *, cutter *, const cut_probe *probe, span)
{
    return probe->end[0];
}

static size_t cut_first_line(const format *self, cutter *, span stretch)
{
    const uint8_t *last =
        stretch.bytes ? memchr(stretch.data, self->dialect.terminator, stretch.bytes) : nullptr;
    return last ? (size_t)(last - stretch.data) + 1 : 0;
}

const cutting_methods LINE_CUTTING = {.probe = probe_lines, .cut = cut_lines, .cut_first = cut_first_line};

cut_probe format_probe(const format *self, span stretch)
{
    const cutting_methods *cutting = self->methods->cutting;
    return cutting->probe ? cutting->probe(self, stretch) : (cut_probe){};
}

size_t format_cut(const format *self, cutter *position, const cut_probe *probe, span stretch)
{
    return self->methods->cutting->cut(self, position, probe, stretch);
}

size_t format_cut_first(const format *self, cutter *position, span stretch)
{
    return self->methods->cutting->cut_first(self, position, stretch);
}

size_t format_skip_to_line(const format *self, span stretch)
{
    /* Whether a byte is escaped can be told only from behind one that is no escape. */
    size_t skipped = 0;
    for (bool is_escape = self->dialect.escape; is_escape && skipped < stretch.bytes; skipped++)
        is_escape = stretch.data[skipped] == self->dialect.escape;
    size_t bytes =
        format_cut_first(self, &(cutter){}, (span){stretch.data + skipped, stretch.bytes - skipped});
    return bytes ? skipped + bytes : 0;
}

status format_refuse_long_record(const format *self, const cutter *position, error *err)
{
    shown limit = show_size(self->options.record_limit_bytes);
    const cutting_methods *cutting = self->methods->cutting;
    const char *open = cutting->left_open ? cutting->left_open(position) : nullptr;
    if (open)
        return error_set(err, STATUS_BAD_INPUT,
                         "%s is still open after %s, the limit for one record; close it, or raise --memory "
                         "if the field is that long",
                         open, limit.text);
    return error_set(err, STATUS_BAD_INPUT,
                     "a record is longer than the limit of %s (an eighth of --memory, and 1 GiB at most)",
                     limit.text);
}
