/* Tells compressed data by its first bytes. */
#ifndef IO_CODEC_MAGIC_H
#define IO_CODEC_MAGIC_H

#include "io/codec.h"
#include "io/lookahead.h"

typedef enum member_role { MEMBER_NONE, MEMBER_DATA, MEMBER_SKIPPABLE, MEMBER_LEGACY } member_role;

typedef struct member_magic {
    codec kind;
    member_role role;
    bool is_sure; /* The fixed bits that follow the magic number are right too, so this is not text. */
} member_magic;

member_magic magic_find(span ahead);
/* Reads on for as long as what has come could still be a member's start, and no longer. */
status magic_await(lookahead *input, error *err);
/* Whether these bytes, if no more follow, are the beginning of a magic number of that codec. */
bool magic_is_cut(span ahead, codec kind);

#endif
