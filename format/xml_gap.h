/* What stands between two children of the records' parent. The white space and comments at its end lead the
 * next record, and move with it. */
#ifndef FORMAT_XML_GAP_H
#define FORMAT_XML_GAP_H

#include "base/bytes.h"

/* Places are offsets into the document. */
typedef struct xml_gap {
    uint64_t lead; /* From here to `passed` there is only white space and comments. */
    uint64_t passed;
    bool in_cdata;
} xml_gap;

static inline xml_gap xml_gap_at(uint64_t start)
{
    return (xml_gap){.lead = start, .passed = start};
}

/* Goes over the bytes at `passed`, which expat has found to be well formed. */
void xml_gap_pass(xml_gap *self, span text);

#endif
