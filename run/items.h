/* Sorts the kernel's items. Private to this folder. */
#ifndef RUN_ITEMS_H
#define RUN_ITEMS_H

#include "run/sort.h"

/* So many may be read behind the last item. */
constexpr size_t ITEMS_SLACK = 32;

/* The kernel's `item_room`. */
size_t items_room_bytes(size_t capacity);
/* Sorts some of the kernel's items in place. They are below 2^`bits` and ITEM_LIMIT, and already in the order
 * of their lowest `index_bits`. */
void items_sort(const sorter *kernel, uint64_t *items, size_t count, unsigned index_bits, unsigned bits);

#endif
