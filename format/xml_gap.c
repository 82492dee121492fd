#include "format/xml_gap.h"

#include "format/state.h"

static size_t bytes_through(span text, size_t from, const char *closer, bool *found)
{
    const uint8_t *at = memmem(text.data + from, text.bytes - from, closer, strlen(closer));
    *found = at != nullptr;
    return at ? (size_t)(at - text.data) + strlen(closer) : text.bytes;
}

void xml_gap_pass(xml_gap *self, span text)
{
    while (text.bytes) {
        bool is_lead = false, closed;
        size_t bytes = 1;
        if (self->in_cdata || (text.data[0] == '<' && span_starts_with(text, "<!["))) {
            bytes = bytes_through(text, 0, "]]>", &closed);
            self->in_cdata = !closed;
        } else if (text.data[0] != '<') {
            is_lead = text.data[0] <= ' ';
        } else {
            is_lead = span_starts_with(text, "<!--");
            bytes = is_lead ? bytes_through(text, 4, "-->", &closed) : bytes_through(text, 1, "?>", &closed);
        }
        text = (span){text.data + bytes, text.bytes - bytes};
        self->passed += bytes;
        if (!is_lead)
            self->lead = self->passed;
    }
}
