/* Turns stretches of output into their stored form: another encoding, then compressed. Each stretch stands
 * alone, so workers pack in parallel and the results are joined in order. One packer serves one thread. */
#ifndef IO_PACKER_H
#define IO_PACKER_H

#include "base/buffer.h"
#include "base/scoped.h"
#include "io/codec.h"

typedef struct packer packer;

/* `encoding` is a name from source_encoding, or null. */
status packer_create(codec kind, const char *encoding, packer **created, error *err);
void packer_destroy(packer *self);
DEFINE_SCOPED(packer)
/* The most heap that one packer takes, apart from `packed`. */
size_t packer_bytes(codec kind, const char *encoding);
/* Appends the stored form of `plain`, which ends on a whole character. */
status packer_pack(packer *self, span plain, buffer *packed, error *err);
/* Appends what ends a stored file, and makes one of an empty output. */
status packer_finish(packer *self, buffer *packed, error *err);

#endif
