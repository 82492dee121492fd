/* Any value as bytes. An *item* is a number and then the value's *payload*: the number is 0 for a null, or
 * else 1 more than the payload's size, in groups of seven bits from the lowest. Checkpoints store these.
 *
 *   a number, a date and the like   its bytes as Arrow holds them; 0 or 1 for a boolean
 *   text and binary                 its bytes
 *   a list, a map or a struct       an item for each element or field
 *   a union                         the type's code, and an item
 *   a dictionary, or runs           the payload of the value itself
 *
 * So equal values have equal bytes, however they were held. A payload with no `data` is a null. */
#ifndef FORMAT_COLUMNAR_ITEMS_H
#define FORMAT_COLUMNAR_ITEMS_H

#include "format/columnar/types.h"

constexpr size_t ITEM_MOST_HEAD_BYTES = 10;

ALWAYS_INLINE size_t item_number(span payload)
{
    return payload.data ? payload.bytes + 1 : 0;
}

ALWAYS_INLINE uint8_t *item_put_head(uint8_t *to, size_t number)
{
    for (; UNLIKELY(number >= 0x80); number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

/* The payload of the item at `*at`, which it passes. */
ALWAYS_INLINE span item_take(const uint8_t **at)
{
    const uint8_t *from = *at;
    size_t number = *from++;
    if (UNLIKELY(number >= 0x80)) {
        number &= 0x7F;
        for (unsigned shift = 7; from[-1] >= 0x80; shift += 7)
            number |= (size_t)(*from++ & 0x7F) << shift;
    }
    size_t bytes = number - (number != 0);
    *at = from + bytes;
    return (span){number ? from : nullptr, bytes};
}

void item_append(buffer *to, span payload);

/* The payload of a struct's field. */
static inline span item_field(span whole, size_t index)
{
    span field = {};
    for (const uint8_t *at = whole.data; at && index + 1; index--)
        field = item_take(&at);
    return field;
}

/* From here on an index leaves out the array's own offset. */

/* The payload of a type that is not nested, where it lies in the array. */
span item_find(const column_type *type, const arrow_array *array, size_t index);
void item_encode(const column_type *type, const arrow_array *array, size_t index, buffer *to);
/* No less than those items take, and close to it. It is past any limit if a dictionary lacks a value that an
 * index names, so nothing may be encoded before it has been measured. */
uint64_t items_measure(const column_type *type, const arrow_array *array, size_t first, size_t count);

constexpr uint64_t ITEMS_DAMAGED_BYTES = (uint64_t)1 << 48;

#endif
