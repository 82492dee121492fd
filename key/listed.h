/* The items of a list(...) key: read from a file within the memory that lists may take, and indexed. */
#ifndef KEY_LISTED_H
#define KEY_LISTED_H

#include "key/spec.h"

/* Appends the first field of each line of spec->list_path to spec->items. `spec` is not yet part of `list`.
 */
status listed_read_file(const key_list *list, key_spec *spec, error *err);
/* Turns spec->items into spec->places, once it is known whether case counts. */
status listed_index(const key_list *list, key_spec *spec, error *err);

#endif
