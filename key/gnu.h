/* What a list of GNU sort's keys can do beyond other lists. */
#ifndef KEY_GNU_H
#define KEY_GNU_H

#include "key/key.h"

constexpr size_t GNU_SEED_BYTES = 16;

/* Before the first key: orders as the environment's locale does, and words faults as GNU sort does. */
status gnu_keys_use_environment(key_list *self, error *err);
/* Whether lines compare otherwise than by their bytes, so that no key_tail can be the last resort. */
bool gnu_keys_collate(const key_list *self);
/* Appends the whole line as the key that breaks ties. */
status gnu_keys_add_last_resort(key_list *self, bool descending, error *err);
/* Chooses the first release's -h and -V, which its checkpoints hold. Returns whether there are such keys. */
bool gnu_keys_use_first_orders(key_list *self, bool is_chosen);
bool gnu_keys_are_random(const key_list *self);
void gnu_keys_seed(key_list *self, const uint8_t seed[GNU_SEED_BYTES]);

/* For --debug. Both need gnu_keys_use_environment. */

typedef struct gnu_usage {
    const char *global_flags;
    int delimiter;    /* Negative if blanks separate fields. */
    bool has_keys;    /* Some -k was given. */
    bool breaks_ties; /* Neither -s nor -u was given. */
} gnu_usage;

/* Appends a line for each thing about the options that may surprise their user. */
void gnu_keys_advise(const key_list *self, const gnu_usage *usage, buffer *text);
/* Appends a line, which is given without its end, and below it a mark for each part that is compared. */
void gnu_keys_annotate(const key_list *self, const gnu_usage *usage, span line, const span *cells,
                       buffer *text);

/* Whether the only key is every byte of the line, as it stands. */
bool gnu_keys_are_whole_line(const key_list *self);

#endif
