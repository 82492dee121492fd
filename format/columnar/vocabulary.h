/* The values that the dictionaries of one column start with, so that categories keep their order, also those
 * that no row has.  */
#ifndef FORMAT_COLUMNAR_VOCABULARY_H
#define FORMAT_COLUMNAR_VOCABULARY_H

#include "format/columnar/builder.h"

#include <stdatomic.h>

struct vocabulary {
    atomic_size_t holders;
    key_memo indexes;
    buffer items;
    builder values;
};

/* The index of a value in a dictionary's builder, to which it is added if need be. */
size_t vocabulary_index(builder *dictionary, span payload);
/* Completes the buffers of a builder and of its children. */
void builder_finish(builder *self);

#endif
