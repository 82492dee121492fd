/* A source is a chain of up to three stages: the stored bytes, then decompressed, then converted. Claims read
 * the last. Where the chain allows, they only note what to do, and leave the work to source_fill. */
#include "io/source.h"

#include "io/codec_magic.h"
#include "io/foreign.h"
#include "io/origin.h"
#include "io/transcoder.h"
#include "io/unpacker.h"

constexpr size_t DEFAULT_WINDOW_BYTES = 8 * MIB;
/* What decoding takes beside the window. */
constexpr size_t BESIDE_WINDOW_BYTES = MIB;
constexpr size_t CONVERSION_ROOM_BYTES = 64 * KIB;
/* Counted for all compressed input, since its header cannot show whether a BOM follows. */
constexpr size_t CONVERSION_BYTES = TRANSCODER_BYTES + CONVERSION_ROOM_BYTES;

/* Enough for any header that tells a decoder's needs, unless a frame to be skipped comes first. */
constexpr size_t PROBED_BYTES = 4 * KIB;

struct source {
    origin origin;
    source_producer producer;      /* The caller's, if there is one. */
    const record_methods *records; /* Or null. */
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
    source *claimed_from;
    uint8_t *data; /* With `offset` and `bytes`, a read by position that is still to do. */
    uint64_t offset;
    size_t bytes;
    member_batch batch;
    buffer records;
    size_t filled_bytes;
};

static source *source_create(const char *name, const source_options *options)
{
    size_t name_bytes = strlen(name) + 1;
    source *self = calloc(1, sizeof *self + name_bytes);
    if (!self)
        return nullptr;
    memcpy(self->name, name, name_bytes);
    self->origin = origin_make(self->name, options->stop);
    self->stored = lookahead_of((source_producer){.context = &self->origin, .read = origin_read});
    self->last = &self->stored;
    self->eager = options->eager;
    return self;
}

static bool is_positional(const source *self)
{
    return self->last == &self->stored && self->origin.size != SOURCE_SIZE_UNKNOWN;
}

/* Drops the peeked copy too: reading those bytes again is parallel, and copying them would not be. */
void source_move(source *self, uint64_t position)
{
    origin_narrow(&self->origin, position, self->origin.end);
    lookahead_restart(&self->stored, self->origin.offset);
}

static status add_decompression(source *self, const char *path, const source_options *options, error *err)
{
    codec named = codec_of_path(path, nullptr);
    bool is_compressed = !options->raw && named != CODEC_NONE;
    if (!options->raw && !options->binary)
        TRY(unpacker_recognise(&self->stored, named, &is_compressed, err));
    if (!is_compressed)
        return STATUS_OK;
    self->decompressed = lookahead_of((source_producer){.context = &self->unpacker, .read = unpacker_read});
    self->last = &self->decompressed;
    size_t window_bytes = options->memory_bytes ? options->memory_bytes : DEFAULT_WINDOW_BYTES;
    return unpacker_start(&self->unpacker, &self->stored, self->name,
                          window_bytes + BESIDE_WINDOW_BYTES - CONVERSION_BYTES, err);
}

static status add_conversion(source *self, const char *encoding, error *err)
{
    TRY(transcoder_create(encoding, &self->converter, err));
    TRY(lookahead_confine(self->last, CONVERSION_ROOM_BYTES, err));
    source_producer decoded;
    TRY(transcoder_decode(self->converter, self->last, self->name, &decoded, err));
    self->converted = lookahead_of(decoded);
    self->last = &self->converted;
    return STATUS_OK;
}

static status refuse_foreign(source *self, const source_options *options, bool is_converted, error *err)
{
    if (options->raw || options->binary)
        return STATUS_OK;
    foreign_input about = {self->name, source_is_decoded(self), is_converted, self->eager};
    if (!options->any_bytes)
        TRY(foreign_refuse(self->last, about, err));
    if (about.is_decompressed || is_converted || codec_of_path(self->name, nullptr) == CODEC_NONE)
        return STATUS_OK;
    return foreign_refuse_misnamed(self->last, self->name, err);
}

status source_open(const char *path, const source_options *options, source **opened, error *err)
{
    SCOPED(source) *self = source_create(origin_name_of_path(path), options);
    if (!self)
        return error_no_memory(err);
    TRY(origin_open(&self->origin, path, options->known, options->seen, err));
    TRY(add_decompression(self, path, options, err));
    const char *encoding = nullptr;
    if (options->encoding || (!options->binary && !options->raw))
        TRY(transcoder_choose(self->last, options->encoding, &encoding, err));
    TRY(refuse_foreign(self, options, encoding != nullptr, err));
    if (encoding)
        TRY(add_conversion(self, encoding, err));
    if (is_positional(self))
        source_move(self, 0);
    *opened = self;
    self = nullptr;
    return STATUS_OK;
}

status source_probe(const char *path, uint64_t *stored_bytes, error *err)
{
    return origin_probe(path, nullptr, stored_bytes, err);
}

status source_probe_decoder(const char *path, const glance *known, size_t *bytes, error *err)
{
    *bytes = 0;
    if (strcmp(path, "-") == 0)
        return STATUS_OK;
    const source_options options = {};
    SCOPED(source) *self = source_create(path, &options);
    if (!self)
        return error_no_memory(err);
    uint8_t start[PROBED_BYTES];
    span shown = {start, 0};
    TRY(origin_read_start(path, known, start, sizeof start, &shown.bytes, err));
    if (magic_find(shown).role == MEMBER_SKIPPABLE)
        TRY(origin_open(&self->origin, path, known, nullptr, err));
    else
        self->origin = origin_of_memory(self->name, shown);
    TRY(add_decompression(self, path, &options, err));
    if (source_is_decoded(self)) {
        status result = unpacker_probe(&self->unpacker, err);
        *bytes = source_decoder_bytes(self);
        return result == STATUS_BAD_INPUT ? STATUS_OK : result;
    }
    const char *encoding;
    TRY(transcoder_choose(self->last, nullptr, &encoding, err));
    *bytes = encoding ? CONVERSION_BYTES : 0;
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
    self->producer = producer;
    self->stored = lookahead_of(producer);
    *opened = self;
    return STATUS_OK;
}

status source_open_records(const char *name, source_producer producer, const record_methods *methods,
                           source **opened, error *err)
{
    TRY(source_open_producer(name, producer, &(source_options){.eager = true}, opened, err));
    (*opened)->records = methods;
    return STATUS_OK;
}

status source_open_memory(const char *name, span contents, source **opened, error *err)
{
    source *self = source_create(name, &(source_options){});
    if (!self)
        return error_no_memory(err);
    self->origin = origin_of_memory(self->name, contents);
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

size_t source_decoder_bytes(const source *self)
{
    return source_is_decoded(self) ? self->unpacker.wanted_bytes + CONVERSION_BYTES : 0;
}

void source_limit_decoder(source *self, size_t bytes)
{
    unpacker_limit(&self->unpacker, bytes - size_min(bytes, CONVERSION_BYTES));
}

bool source_can_reopen(const source *self)
{
    if (self->records)
        return self->records->select != nullptr;
    return (self->origin.fd >= 0 || self->origin.copy) && !self->origin.is_standard_input &&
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
    return lookahead_peek(self->last, bytes, ahead, err);
}

status source_skip(source *self, uint64_t bytes, error *err)
{
    lookahead *last = self->last;
    if (is_positional(self) && bytes > lookahead_ahead(last).bytes) {
        uint64_t step = size_min(bytes, self->origin.end - last->position);
        source_move(self, last->position + step);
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
    origin_narrow(&self->origin, start, end);
    lookahead_restart(&self->stored, self->origin.offset);
}

void source_select_records(source *self, uint64_t start, uint64_t end)
{
    if (!self->records->select)
        return;
    lookahead_clear(&self->stored);
    self->stored = lookahead_of(self->producer);
    self->records->select(self->producer.context, start, end);
}

status source_reader_create(source_reader **created, error *err)
{
    *created = calloc(1, sizeof **created);
    return *created ? STATUS_OK : error_no_memory(err);
}

void source_reader_destroy(source_reader *self)
{
    if (!self)
        return;
    member_batch_free(&self->batch);
    buffer_free(&self->records);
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
            TRY(unpacker_claim(&self->unpacker, &reader->batch, data, capacity, bytes, err));
            lookahead_restart(last, last->position + *bytes - before);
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
    *bytes = reader->bytes = 0;
    member_batch_empty(&reader->batch);
    reader->claimed_from = self;
    reader->data = data;
    if (self->records && self->records->claim && !lookahead_ahead(&self->stored).bytes) {
        TRY(self->records->claim(self->producer.context, &reader->records, capacity, bytes, err));
        lookahead_restart(&self->stored, self->stored.position + *bytes);
    }
    if (!is_positional(self)) {
        TRY(*bytes ? STATUS_OK : claim_stream(self, reader, data, capacity, bytes, err));
        reader->filled_bytes = *bytes;
        return STATUS_OK;
    }

    source_move(self, self->stored.position);
    reader->offset = self->stored.position;
    TRY(origin_advance(&self->origin, capacity, bytes, err));
    reader->bytes = reader->filled_bytes = *bytes;
    lookahead_restart(&self->stored, self->origin.offset);
    return STATUS_OK;
}

status source_fill(source_reader *reader, error *err)
{
    size_t bytes = reader->bytes;
    reader->bytes = 0;
    if (bytes)
        return origin_read_at(&reader->claimed_from->origin, reader->offset, reader->data, bytes, err);
    if (!member_batch_is_empty(&reader->batch))
        return member_batch_decode(&reader->batch, reader->claimed_from->name, err);
    const source *from = reader->claimed_from;
    return reader->records.bytes ? from->records->fill(from->producer.context, &reader->records, reader->data,
                                                       &reader->filled_bytes, err)
                                 : STATUS_OK;
}

size_t source_filled_bytes(const source_reader *reader)
{
    return reader->filled_bytes;
}

status source_refuse_rewritten(const source *self, error *err)
{
    return watch_refuse_rewritten(&self->origin.changes, err);
}

bool source_cuts_last_record(const source *self)
{
    const watch *changes = &self->origin.changes;
    uint8_t next = changes->first_new_byte;
    return changes->has_grown && self->origin.end == self->origin.size &&
           (source_is_decoded(self) || (next != '\n' && next != '\r' && next != '\0'));
}
