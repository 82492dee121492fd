/* The keys of fixed records as a few 64-bit words, which order as the encoded keys do. Records then need no
 * key beside them: a word is made again whenever it is wanted. */
#ifndef KEY_WORDS_H
#define KEY_WORDS_H

#include "key/spec.h"

constexpr size_t MOST_WORD_FIELDS = 16;

typedef struct word_field {
    binary_type type;
    size_t offset;
    size_t word;
    unsigned shift; /* The bits of the word that earlier fields take. */
    uint64_t flip, null_bits;
} word_field;

typedef struct key_words {
    size_t count; /* 0 if the keys cannot be had so. */
    size_t record_bytes;
    size_t field_count;
    word_field fields[MOST_WORD_FIELDS];
} key_words;

key_words key_words_find(const key_list *list, size_t record_bytes);
/* Makes one of the words of each record. It reads nothing past the last record. */
void key_words_make(const key_words *self, vector_path path, size_t word, const uint8_t *records,
                    size_t count, uint64_t *made);

#endif
