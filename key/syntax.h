/* The words, quotes and brackets of --by, and faults that point at their place. */
#ifndef KEY_SYNTAX_H
#define KEY_SYNTAX_H

#include "key/spec.h"

/* Every function skips the white space before what it reads. */
typedef struct key_syntax {
    const uint8_t *start;
    text_reader in;
    error *err;
    const key_list *list; /* The keys so far. */
    bool has_header;      /* One will settle the names: see key/naming.h. */
} key_syntax;

/* Adds the text, and a caret under `place`, to the message of a usage error. Returns `code`. */
status syntax_mark(const key_syntax *self, const uint8_t *place, status code);
#define syntax_fault(self, place, ...) \
    ((void)syntax_mark(self, place, error_set((self)->err, STATUS_USAGE, __VA_ARGS__)), (status)STATUS_USAGE)

/* Where the next thing starts. */
const uint8_t *syntax_place(key_syntax *self);
bool syntax_take(key_syntax *self, char sign);
status syntax_expect(key_syntax *self, char sign);
/* Letters, digits, hyphens and underscores; empty if there are none. */
span syntax_word(key_syntax *self);
bool syntax_take_word(key_syntax *self, const char *word);
status syntax_whole_number(key_syntax *self, uint64_t least, uint64_t *number);
/* Appends text in single or double quotes, or else what comes before one of `stops`, trimmed. */
status syntax_value(key_syntax *self, const char *stops, buffer *text);
/* Appends a name, any part of which may be in double quotes. */
status syntax_name(key_syntax *self, buffer *text);
/* Moves the text to a C string on the heap, unless `result` is a failure, and frees the buffer. */
status syntax_keep(key_syntax *self, status result, buffer *text, char **kept);

/* The NAME of `as NAME`, on the heap. */
status syntax_label(key_syntax *self, char **label);

/* Reads one key, whose name is the next `name_bytes`, or with 0 the next word. `spec` is the caller's to free
 * if that succeeds. */
status syntax_key(key_syntax *self, size_t name_bytes, key_spec *spec);

/* The parts of a key that have files of their own. Each starts after `word`, and sets `known` if it is
 * theirs. */
status syntax_type(key_syntax *self, span word, key_spec *spec, bool *known);
status syntax_rule(key_syntax *self, span word, group_rule *rule, bool *known);
bool syntax_is_binary_type(span word, binary_type *type);
/* Reads the numbers of a step rule, once the key's type is known. `place` is that of the word step. */
status syntax_steps(const key_syntax *self, const uint8_t *place, key_spec *spec);

#endif
