/* One input as a series of bytes, whatever it is underneath: a file, a pipe, compressed or in another
 * encoding.
 *
 * Reading has two steps so that workers share one input. source_claim takes the next stretch and is called by
 * one thread at a time; source_fill then delivers it, in parallel. Whatever can wait for the second step
 * does: reading a file, and decompressing independent members. All other calls belong to the claiming thread.
 * Different sources may be used by different threads at once. */
#ifndef IO_SOURCE_H
#define IO_SOURCE_H

#include "base/buffer.h"
#include "base/scoped.h"
#include "base/stop.h"
#include "io/first_seen.h"
#include "io/glance.h"

#define SOURCE_SIZE_UNKNOWN UINT64_MAX

typedef struct source source;

typedef struct source_options {
    const char *encoding; /* Converted to UTF-8. If null, only a UTF-16 BOM asks for that. */
    bool any_bytes;       /* Archives and other binary data are not refused. */
    bool binary; /* Fixed records: any bytes, compression is told by extension only, and a BOM means nothing.
                  */
    bool raw;    /* Any bytes, which are never decompressed, and a BOM means nothing. */
    bool eager;  /* A claim on a stream returns what has arrived rather than wait for a full block. */
    /* The largest window that a decoder may have until source_limit_decoder is called; 8 MiB if 0. Its tables
     * and look-ahead take up to 1 MiB more. A member that needs more is refused. */
    size_t memory_bytes;
    bool owns_process; /* There is no host program, so limits may be set for the whole process. */
    first_seen *seen;  /* Holds each opening of a file to the first. May be null. */
    const stop_latch *stop;
    const glance *known; /* An earlier look at the path, or null. */
} source_options;

/* Makes bytes on demand. `got` is 0 only at the end. */
typedef struct source_producer {
    void *context;
    status (*read)(void *context, uint8_t *data, size_t capacity, size_t *got, error *err);
    void (*destroy)(void *context); /* May be null. */
} source_producer;

/* What a producer of whole records can do besides reading. Any may be null. */
typedef struct record_methods {
    /* Starts again, for those records, counted from 0. */
    void (*select)(void *context, uint64_t start, uint64_t end);
    /* A read in the two steps below. The first notes in `claim` what the second is to make, and tells how
     * large that may be. If that is 0, `read` is called instead. */
    status (*claim)(void *context, buffer *claim, size_t capacity, size_t *bytes, error *err);
    status (*fill)(void *context, buffer *claim, uint8_t *data, size_t *bytes, error *err);
} record_methods;

/* "-" is standard input. */
status source_open(const char *path, const source_options *options, source **opened, error *err);
/* Takes over the producer, also on failure. Its bytes are passed on as they are. */
status source_open_producer(const char *name, source_producer producer, const source_options *options,
                            source **opened, error *err);
/* The same, but each claim is one read. Every `data` that it is given has SLACK_BYTES behind it. */
status source_open_records(const char *name, source_producer producer, const record_methods *methods,
                           source **opened, error *err);
/* Reads, in parallel, memory that outlives the source. */
status source_open_memory(const char *name, span contents, source **opened, error *err);
void source_destroy(source *self);
DEFINE_SCOPED(source)

const char *source_name(const source *self);
/* The name that output_options needs to convert back, byte order included; null if nothing is converted. */
const char *source_encoding(const source *self);
/* Whether it is decompressed or converted, and so holds a decoder. */
bool source_is_decoded(const source *self);
/* The heap that its decoders and their look-ahead need, for the member under way and for any that we write in
 * that codec; 0 for plain input. What source_peek shows comes on top. */
size_t source_decoder_bytes(const source *self);
/* Bounds that heap from now on. A member that needs more is refused, with the cure. */
void source_limit_decoder(source *self, size_t bytes);
/* Whether opening the path again gives the same bytes: a named regular file, compressed or not. */
bool source_can_reopen(const source *self);
/* All its bytes, if that is known and claims are filled by position; else SOURCE_SIZE_UNKNOWN. */
uint64_t source_size(const source *self);
/* The bytes skipped or claimed so far. */
uint64_t source_position(const source *self);
/* The same before decoding, for progress against the size of the file. */
uint64_t source_stored_position(const source *self);

/* Shows at least `bytes` ahead without taking them, fewer only at the end. Valid until the next call, with
 * SLACK_BYTES behind. The copy is freed as claims pass it. */
status source_peek(source *self, size_t bytes, span *ahead, error *err);
/* Drops bytes, without reading them where the size is known. It is an error if there are fewer. */
status source_skip(source *self, uint64_t bytes, error *err);
/* Moves a source of known size, in either direction. */
void source_move(source *self, uint64_t position);
/* The same, and ends it at `end`. */
void source_narrow(source *self, uint64_t start, uint64_t end);

/* The same for a source of records, by their numbers. A stream of them stays as it is. */
void source_select_records(source *self, uint64_t start, uint64_t end);

/* One for each worker: what a claim remembers, and the worker's own decoders. */
typedef struct source_reader source_reader;

status source_reader_create(source_reader **created, error *err);
void source_reader_destroy(source_reader *self);
DEFINE_SCOPED(source_reader)
/* The most heap that one reader takes, for claims of this capacity on compressed input. */
size_t source_reader_bytes(size_t capacity);

/* Takes the next bytes, at most `capacity` (at least 1), into `data`. `bytes` is 0 only at the end. */
status source_claim(source *self, source_reader *reader, uint8_t *data, size_t capacity, size_t *bytes,
                    error *err);
/* Completes the reader's claim, and must follow each one. The source must still be open. If a file has
 * changed in any way but growing, this or a claim fails, at the latest the last of them. */
status source_fill(source_reader *reader, error *err);
/* What the claim came to, once it is filled. Only a source of records gives less than it claimed. */
size_t source_filled_bytes(const source_reader *reader);
/* Once the end is claimed and every claim is filled: whether the file has grown, and a record that lacks its
 * line end here goes on in the new part. Such a record was only half written, and is to be left out. */
bool source_cuts_last_record(const source *self);
/* Always fails. For a reader that has itself found that two reads of a file disagree. */
status source_refuse_rewritten(const source *self, error *err);

/* Checks that a path can be read, and gives its stored size or SOURCE_SIZE_UNKNOWN. It opens nothing: that
 * would wake a FIFO's writer. */
status source_probe(const char *path, uint64_t *stored_bytes, error *err);
/* What source_decoder_bytes would give, from the first header of a file, which it opens; 0 for standard
 * input. source_probe must have known the size. It allocates no window, and leaves damage for source_open to
 * report. */
status source_probe_decoder(const char *path, const glance *known, size_t *bytes, error *err);

#endif
