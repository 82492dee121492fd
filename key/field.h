/* Where a key's value is found in a record. The format resolves it. */
#ifndef KEY_FIELD_H
#define KEY_FIELD_H

#include "base/bytes.h"

typedef enum field_kind {
    FIELD_NAME,   /* A column name, a dotted path, or `line` in the lines format. */
    FIELD_NUMBER, /* A column, counted from 1. */
    FIELD_BYTES,  /* @OFFSET:LENGTH of a fixed record. */
    FIELD_GNU,    /* The stretch of a line that GNU sort's -k names. */
} field_kind;

typedef struct gnu_position {
    size_t field;     /* From 1. As an end, 0 is the end of the line. */
    size_t character; /* From 1. As an end, 0 is the end of the field. */
    bool skips_blanks;
} gnu_position;

constexpr size_t MOST_LONGER_NAMES = 10;

typedef struct key_field {
    field_kind kind;
    bool is_operand;  /* It stands in --aggregate. */
    const char *name; /* As written, less its quotes. Set for every kind, for messages. */
    /* A name such as 4-5 also sets both numbers: in lines it spans those fields. */
    size_t number, last_number;
    size_t offset, length;
    gnu_position start, end;

    /* See key/naming.h. */
    const char *by, *written; /* The whole option, and this key's place in it. */
    bool needs_header;        /* The key is a mistake unless a column has one of its names. */
    uint8_t longer_count;
    uint16_t longer_bytes[MOST_LONGER_NAMES]; /* How much of `written` each longer name takes. */
} key_field;

/* Other numbers can only be names, or places in a JSON array. */
static inline bool key_field_is_position(const key_field *self)
{
    return self->kind == FIELD_NUMBER && self->number && self->number <= INT32_MAX;
}

#endif
