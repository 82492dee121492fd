/* A source is a chain of up to three feeds: the stored bytes, then decompressed, then converted. Claims read
 * the last. Where the chain allows, they only note what to do, and leave the work to source_fill. */
#include "io/source.h"

#include "io/origin.h"
#include "io/transcoder.h"
#include "io/unpacker.h"

#include <stdlib.h>

struct source {
    origin origin;
    source_producer producer; /* The caller's, if there is one. */
    unpacker unpacker;
    transcoder *converter;
    lookahead stored;
    lookahead decompressed;
    lookahead converted;
    lookahead *last;
    bool eager;
    char name[];
};

struct source_reader {
    const source *claimed_from;
    uint8_t *data; /* With `offset` and `bytes`, a read by position that is still to do. */
    uint64_t offset;
    size_t bytes;
    member_batch batch;
};

static source *source_create(const char *name, const source_options *options)
{
    size_t name_bytes = strlen(name) + 1;
    source *self = calloc(1, sizeof *self + name_bytes);
    if (!self)
        return nullptr;
    memcpy(self->name, name, name_bytes);
    self->origin = (origin){.name = self->name, .stop = options->stop, .fd = -1, .size = SOURCE_SIZE_UNKNOWN};
    self->stored.from = (source_producer){.context = &self->origin, .read = origin_read};
    self->last = &self->stored;
    self->eager = options->eager;
    return self;
}

static bool is_positional(const source *self)
{
    return self->last == &self->stored && self->origin.size != SOURCE_SIZE_UNKNOWN;
}

/* Drops the peeked copy too: reading those bytes again is parallel, and copying them would not be. */
static void move_to(source *self, uint64_t position)
{
    lookahead_clear(&self->stored);
    self->stored.position = self->origin.offset = position;
    self->stored.ended = false;
}

static status add_decompression(source *self, const char *path, const source_options *options, error *err)
{
    bool is_compressed = codec_of_path(path, nullptr) != CODEC_NONE;
    if (!options->binary)
        TRY(unpacker_recognise(&self->stored, is_compressed, &is_compressed, err));
    if (is_compressed) {
        self->unpacker =
            (unpacker){.stored = &self->stored, .name = self->name, .window_bytes = options->memory_bytes};
        self->decompressed.from = (source_producer){.context = &self->unpacker, .read = unpacker_read};
        self->last = &self->decompressed;
    }
    return STATUS_OK;
}

static status add_conversion(source *self, const source_options *options, error *err)
{
    const char *encoding = nullptr;
    if (options->encoding || !options->binary)
        TRY(transcoder_choose(self->last, options->encoding, &encoding, err));
    if (encoding) {
        TRY(transcoder_create(encoding, &self->converter, err));
        self->converted.from = transcoder_decode(self->converter, self->last, self->name);
        self->last = &self->converted;
    }
    return STATUS_OK;
}

status source_open(const char *path, const source_options *options, source **opened, error *err)
{
    source *self = source_create(origin_name_of_path(path), options);
    if (!self)
        return error_no_memory(err);
    status result = origin_open(&self->origin, path, err);
    if (result == STATUS_OK)
        result = add_decompression(self, path, options, err);
    if (result == STATUS_OK)
        result = add_conversion(self, options, err);
    if (result != STATUS_OK) {
        source_destroy(self);
        return result;
    }
    if (is_positional(self))
        move_to(self, 0);
    *opened = self;
    return STATUS_OK;
}

status source_open_producer(const char *name, source_producer producer, const source_options *options,
                            source **opened, error *err)
{
    source *self = source_create(name, options);
    if (!self) {
        if (producer.destroy)
            producer.destroy(producer.context);
        return error_no_memory(err);
    }
    self->stored.from = self->producer = producer;
    *opened = self;
    return STATUS_OK;
}

status source_open_memory(const char *name, span contents, source **opened, error *err)
{
    source *self = source_create(name, &(source_options){});
    if (!self)
        return error_no_memory(err);
    self->origin.memory = contents.data;
    self->origin.size = self->origin.end = contents.bytes;
    *opened = self;
    return STATUS_OK;
}

void source_destroy(source *self)
{
    if (!self)
        return;
    if (self->producer.destroy)
        self->producer.destroy(self->producer.context);
    origin_close(&self->origin);
    unpacker_clear(&self->unpacker);
    transcoder_destroy(self->converter);
    lookahead_clear(&self->stored);
    lookahead_clear(&self->decompressed);
    lookahead_clear(&self->converted);
    free(self);
}

const char *source_name(const source *self)
{
    return self->name;
}

const char *source_encoding(const source *self)
{
    return self->converter ? transcoder_encoding(self->converter) : nullptr;
}

bool source_is_decoded(const source *self)
{
    return self->last != &self->stored;
}

bool source_can_reopen(const source *self)
{
    return self->origin.fd >= 0 && !self->origin.is_standard_input &&
           self->origin.size != SOURCE_SIZE_UNKNOWN;
}

uint64_t source_size(const source *self)
{
    return is_positional(self) ? self->origin.size : SOURCE_SIZE_UNKNOWN;
}

uint64_t source_position(const source *self)
{
    return self->last->position;
}

uint64_t source_stored_position(const source *self)
{
    return self->stored.position;
}

status source_peek(source *self, size_t bytes, span *ahead, error *err)
{
    TRY(lookahead_want(self->last, bytes, err));
    /* Even an empty view has its slack, and that holds no stale bytes for a memory checker to find. */
    uint8_t *end = buffer_reserve(&self->last->held, 0);
    if (!end)
        return error_no_memory(err);
    memset(end, 0, SLACK_BYTES);
    *ahead = lookahead_ahead(self->last);
    return STATUS_OK;
}

status source_skip(source *self, uint64_t bytes, error *err)
{
    lookahead *last = self->last;
    if (is_positional(self) && bytes > lookahead_ahead(last).bytes) {
        uint64_t step = size_min(bytes, self->origin.end - last->position);
        move_to(self, last->position + step);
        bytes -= step;
    }
    for (size_t step; bytes; bytes -= step) {
        lookahead_pace(last, bytes);
        TRY(lookahead_want(last, 1, err));
        step = size_min(bytes, lookahead_ahead(last).bytes);
        if (step == 0)
            return error_set(err, STATUS_BAD_INPUT, "%s is shorter than expected", self->name);
        lookahead_drop(last, step);
    }
    return STATUS_OK;
}

void source_narrow(source *self, uint64_t start, uint64_t end)
{
    self->origin.end = size_min(end, self->origin.size);
    move_to(self, size_min(start, self->origin.end));
}

status source_reader_create(source_reader **created, error *err)
{
    *created = calloc(1, sizeof **created);
    return *created ? STATUS_OK : error_no_memory(err);
}

void source_reader_destroy(source_reader *self)
{
    if (self)
        member_batch_clear(&self->batch);
    free(self);
}

size_t source_reader_bytes(size_t capacity)
{
    return sizeof(source_reader) + member_batch_bytes(capacity);
}

static status claim_stream(source *self, source_reader *reader, uint8_t *data, size_t capacity, size_t *bytes,
                           error *err)
{
    lookahead *last = self->last;
    size_t got;
    do {
        /* Setting members aside means waiting for whole ones, which an eager source must not do. */
        if (last == &self->decompressed && !self->eager && lookahead_ahead(last).bytes == 0) {
            size_t before = *bytes;
            lookahead_clear(last);
            TRY(unpacker_claim(&self->unpacker, &reader->batch, data, capacity, bytes, err));
            last->position += *bytes - before;
            break;
        }
        TRY(lookahead_read(last, data + *bytes, capacity - *bytes, &got, err));
        *bytes += got;
    } while (got && *bytes < capacity && !self->eager);
    return STATUS_OK;
}

status source_claim(source *self, source_reader *reader, uint8_t *data, size_t capacity, size_t *bytes,
                    error *err)
{
    *bytes = reader->bytes = reader->batch.packed.bytes = 0;
    reader->claimed_from = self;
    if (!is_positional(self))
        return claim_stream(self, reader, data, capacity, bytes, err);

    move_to(self, self->stored.position);
    reader->data = data;
    reader->offset = self->stored.position;
    *bytes = reader->bytes = origin_advance(&self->origin, capacity);
    self->stored.position += *bytes;
    return STATUS_OK;
}

status source_fill(source_reader *reader, error *err)
{
    size_t bytes = reader->bytes;
    reader->bytes = 0;
    if (bytes)
        return origin_read_at(&reader->claimed_from->origin, reader->offset, reader->data, bytes, err);
    if (reader->batch.packed.bytes)
        return member_batch_decode(&reader->batch, reader->claimed_from->name, err);
    return STATUS_OK;
}
