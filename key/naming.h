/* Keys whose names only a header can settle. `Item Desc` is either the column Item, descending, or a column
 * of that whole name, and `unit price` is a mistake unless a column is called so. Such a key is first read
 * with its shortest possible name, and its field lists the longer ones. */
#ifndef KEY_NAMING_H
#define KEY_NAMING_H

#include "key/key.h"

/* As key_list_parse, but a name may have spaces, brackets and keywords without quotes. `text` is borrowed for
 * the life of the list. */
status key_list_parse_for_header(key_list *self, const char *text, error *err);
/* Reads a key again with one of its field's longer names, from 1. The old name is freed. It keeps or loses
 * clauses, so the list may have fewer levels. `reversed`: key_list_reverse has been called. */
status key_list_choose_name(key_list *self, size_t index, size_t which, bool reversed, error *err);
/* Words what is wrong with the rest of a field's key if its name is only the first `name_bytes`, or with 0
 * its first word. STATUS_OK if nothing is. */
status key_field_check_name(const key_field *field, size_t name_bytes, error *err);

static inline size_t key_field_choices(const key_field *field)
{
    return 1 + field->longer_count;
}

static inline span key_field_name(const key_field *field, size_t which)
{
    return which ? (span){(const uint8_t *)field->written, field->longer_bytes[which - 1]}
                 : span_of_text(field->name);
}

#endif
