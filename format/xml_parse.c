/* Runs expat over a document and turns it into frames. Expat only says where things are and what the keys
 * hold: every byte that goes out is copied from the input, which is held from the last frame's end on.
 * Handlers are few, and the one for text is set only inside a key, so little is spent beyond the parse. */
#include "base/show.h"
#include "format/xml_keys.h"

#include <errno.h>
#include <expat.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>

enum { FEED_BYTES = 64 * 1024, TEXT_PIECE_BYTES = 16 * 1024 };

/* Places are offsets into the document. */
typedef struct xml_parse {
    const format *owner;
    source *document;
    source_reader *reader;
    XML_Parser expat;
    error failure; /* What a handler has met. */
    bool ended;

    buffer steps; /* The record path, as spans. */
    size_t step_count;
    size_t depth, matched; /* The open elements, and how many of them follow the record path. */
    size_t nested_entity_count;
    xml_keys keys;

    buffer held;
    uint64_t held_from;
    uint64_t framed, lines; /* All before this place has gone into frames, and has so many line ends. */
    uint64_t lead;          /* From here to `passed` there is only white space and comments. */
    uint64_t passed;
    bool in_cdata;
    uint64_t record_tag;

    buffer frames;
    size_t frames_taken;
    uint64_t last_scope, record_scope; /* The second is 0 until the open parent has a record. */
    bool has_records;
} xml_parse;

static span held_span(const xml_parse *self, uint64_t start, uint64_t end)
{
    return (span){self->held.data + (start - self->held_from), (size_t)(end - start)};
}

static uint64_t count_lines(const xml_parse *self, uint64_t start, uint64_t end)
{
    return count_byte(self->owner->options.path, held_span(self, start, end), '\n');
}

/* Frames the bytes up to `end`: a record if it has a `scope`, else text, which gets a new one. */
static status write_frame(xml_parse *self, uint64_t end, uint64_t scope, error *err)
{
    span bytes = held_span(self, self->framed, end);
    if (bytes.bytes > self->owner->options.record_limit_bytes)
        return format_refuse_long_record(self->owner, &(cutter){}, err);
    xml_frame frame = {
        .record_bytes = (uint32_t)bytes.bytes,
        .lines_before = self->lines + (scope ? count_lines(self, self->framed, self->record_tag) : 0),
        .ends_without_records = self->ended && !self->has_records,
    };
    store64_big(frame.scope, scope ? scope : ++self->last_scope);
    frame.scope[SCOPE_BYTES - 1] = scope != 0;

    size_t start = self->frames.bytes;
    uint8_t *to = buffer_reserve(&self->frames, sizeof frame + bytes.bytes);
    if (!to)
        return error_no_memory(err);
    memcpy(to + sizeof frame, bytes.data, bytes.bytes);
    self->frames.bytes += sizeof frame + bytes.bytes;
    if (scope)
        TRY(xml_keys_write(&self->keys, &self->frames, err));
    frame.frame_bytes = (uint32_t)(self->frames.bytes - start);
    memcpy(self->frames.data + start, &frame, sizeof frame);
    self->lines += count_lines(self, self->framed, end);
    self->framed = end;
    return STATUS_OK;
}

static status write_text(xml_parse *self, uint64_t end, error *err)
{
    size_t piece = size_clamp(self->owner->options.record_limit_bytes / 2, 1, TEXT_PIECE_BYTES);
    while (self->framed < end)
        TRY(write_frame(self, self->framed + size_min(end - self->framed, piece), 0, err));
    return STATUS_OK;
}

static size_t bytes_through(span text, size_t from, const char *closer, bool *found)
{
    const uint8_t *at = memmem(text.data + from, text.bytes - from, closer, strlen(closer));
    *found = at != nullptr;
    return at ? (size_t)(at - text.data) + strlen(closer) : text.bytes;
}

/* Goes over what stands between the children of a records' parent, which expat has found to be well formed.
 */
static void pass_between_children(xml_parse *self, uint64_t end)
{
    while (self->passed < end) {
        span text = held_span(self, self->passed, end);
        bool is_lead = false, closed;
        size_t bytes = 1;
        if (self->in_cdata || (text.data[0] == '<' && span_starts_with(text, "<!["))) {
            bytes = bytes_through(text, 0, "]]>", &closed);
            self->in_cdata = !closed;
        } else if (text.data[0] != '<') {
            is_lead = text.data[0] <= ' ';
        } else {
            is_lead = span_starts_with(text, "<!--");
            bytes = is_lead ? bytes_through(text, 4, "-->", &closed) : bytes_through(text, 1, "?>", &closed);
        }
        self->passed += bytes;
        if (!is_lead)
            self->lead = self->passed;
    }
}

static bool is_in_parent(const xml_parse *self)
{
    return self->depth == self->matched && self->depth + 1 == self->step_count;
}

static uint64_t event_end(const xml_parse *self)
{
    return (uint64_t)(XML_GetCurrentByteIndex(self->expat) + XML_GetCurrentByteCount(self->expat));
}

static void stop_unless_ok(xml_parse *self, status result)
{
    if (result != STATUS_OK)
        XML_StopParser(self->expat, XML_FALSE);
}

static void on_text(void *context, const XML_Char *text, int bytes)
{
    xml_parse *self = context;
    buffer_append(&self->keys.text, text, (size_t)bytes);
    if (self->keys.text.bytes > self->owner->options.record_limit_bytes && !self->failure.code)
        stop_unless_ok(self, format_refuse_long_record(self->owner, &(cutter){}, &self->failure));
}

static status start_record(xml_parse *self, error *err)
{
    self->record_tag = (uint64_t)XML_GetCurrentByteIndex(self->expat);
    if (self->held.data[self->record_tag - self->held_from] != '<')
        return error_set(err, STATUS_BAD_INPUT,
                         "a record comes from an entity, so it cannot be moved; expand the entities first");
    pass_between_children(self, self->record_tag);
    TRY(write_text(self, self->lead, err));
    if (!self->record_scope)
        self->record_scope = ++self->last_scope;
    self->has_records = true;
    return STATUS_OK;
}

static status start_element(xml_parse *self, const char *name, const char **attributes, error *err)
{
    if (self->depth == NESTING_LIMIT)
        return error_set(err, STATUS_BAD_INPUT, "the XML is nested deeper than the limit of 1,000 levels");
    if (self->depth++ == self->matched && self->matched < self->step_count) {
        span step = BUFFER_ITEMS(&self->steps, span)[self->matched];
        self->matched += (step.bytes == 1 && step.data[0] == '*') || span_equal(step, span_of_text(name));
        if (self->matched == self->step_count) {
            TRY(start_record(self, err));
        } else if (is_in_parent(self)) {
            self->record_scope = 0;
            self->lead = self->passed = event_end(self);
        }
    }
    if (self->matched == self->step_count) {
        size_t wanted_count = self->keys.wanted_count;
        xml_keys_enter(&self->keys, name, attributes);
        if (self->keys.wanted_count > wanted_count)
            XML_SetCharacterDataHandler(self->expat, on_text);
    }
    return STATUS_OK;
}

static void on_start(void *context, const XML_Char *name, const XML_Char **attributes)
{
    xml_parse *self = context;
    if (!self->failure.code)
        stop_unless_ok(self, start_element(self, name, attributes, &self->failure));
}

static void on_end(void *context, const XML_Char *name)
{
    (void)name;
    xml_parse *self = context;
    if (self->failure.code)
        return;
    if (self->keys.depth) {
        size_t wanted_count = self->keys.wanted_count;
        xml_keys_leave(&self->keys);
        if (wanted_count && !self->keys.wanted_count)
            XML_SetCharacterDataHandler(self->expat, nullptr);
        if (!self->keys.depth)
            stop_unless_ok(self, write_frame(self, event_end(self), self->record_scope, &self->failure));
    }
    self->matched = size_min(self->matched, --self->depth);
    if (is_in_parent(self)) {
        self->lead = self->passed = event_end(self);
        self->in_cdata = false;
    }
}

/* Expat bounds how much entities may expand, but not how deep, and it recurses. */
static void on_entity(void *context, const XML_Char *name, int is_parameter, const XML_Char *value, int bytes,
                      const XML_Char *base, const XML_Char *system, const XML_Char *public,
                      const XML_Char *notation)
{
    (void)name, (void)is_parameter, (void)base, (void)system, (void)public, (void)notation;
    xml_parse *self = context;
    if (value && memchr(value, '&', (size_t)bytes) && ++self->nested_entity_count > NESTING_LIMIT)
        stop_unless_ok(self, error_set(&self->failure, STATUS_BAD_INPUT,
                                       "more than the limit of 1,000 entities refer to other entities"));
}

/* The character that `bytes` spell, -2 if they only begin one, or -1: as expat wants it. */
static int decode_character(iconv_t decoder, const char *text, size_t bytes)
{
    char spelling[2];
    memcpy(spelling, text, bytes);
    uint32_t code = 0;
    char *from = spelling, *to = (char *)&code;
    size_t room = sizeof code;
    bool failed = iconv(decoder, &from, &bytes, &to, &room) == (size_t)-1;
    int reason = errno;
    iconv(decoder, nullptr, nullptr, &to, &room);
    return failed ? (reason == EINVAL ? -2 : -1) : (int)code;
}

static int decode_pair(void *decoder, const char *text)
{
    int code = decode_character(decoder, text, 2);
    return code < 0 ? -1 : code;
}

static void close_decoder(void *decoder)
{
    iconv_close(decoder);
}

static int on_unknown_encoding(void *context, const XML_Char *name, XML_Encoding *encoding)
{
    (void)context;
    iconv_t decoder = iconv_open("UTF-32LE", name);
    if ((intptr_t)decoder == -1)
        return XML_STATUS_ERROR;
    for (int byte = 0; byte < 256; byte++)
        encoding->map[byte] = decode_character(decoder, &(char){(char)byte}, 1);
    encoding->data = decoder;
    encoding->convert = decode_pair;
    encoding->release = close_decoder;
    return XML_STATUS_OK;
}

static status refuse_document(xml_parse *self, error *err)
{
    enum XML_Error code = XML_GetErrorCode(self->expat);
    if (self->failure.code)
        *err = self->failure;
    else if (code == XML_ERROR_NO_MEMORY)
        return error_no_memory(err);
    else
        error_word(err, STATUS_BAD_INPUT, "malformed XML at column %" PRIu64 ": %s%s",
                   (uint64_t)XML_GetCurrentColumnNumber(self->expat) + 1, XML_ErrorString(code),
                   code == XML_ERROR_UNKNOWN_ENCODING ? "; name it with --encoding" : "");
    if (err->code != STATUS_NO_MEMORY)
        error_prepend(err, "%s, line %" PRIu64 ": ", source_name(self->document),
                      (uint64_t)XML_GetCurrentLineNumber(self->expat));
    return err->code;
}

/* Frames the text that can no longer become part of a record. */
static status release_text(xml_parse *self, error *err)
{
    uint64_t held_end = self->held_from + self->held.bytes;
    if (self->ended && !self->has_records && self->owner->options.xml_record)
        return error_set(
            err, STATUS_USAGE, "%s: no element has the path %s; --record starts with the root's name",
            source_name(self->document), show_value(span_of_text(self->owner->options.xml_record)).text);
    if (self->ended)
        return write_text(self, held_end, err);
    XML_Index parsed = XML_GetCurrentByteIndex(self->expat);
    if (!self->keys.depth && parsed > 0) {
        if (is_in_parent(self))
            pass_between_children(self, (uint64_t)parsed);
        /* Until there is a record a byte is held back, so that a last frame can say that there was none. */
        uint64_t end = is_in_parent(self) ? self->lead : (uint64_t)parsed;
        TRY(write_text(self, size_min(end, held_end - !self->has_records), err));
    }
    if (held_end - self->framed <= 2 * self->owner->options.record_limit_bytes + FEED_BYTES)
        return STATUS_OK;
    (void)format_refuse_long_record(self->owner, &(cutter){}, &self->failure);
    return refuse_document(self, err);
}

static status parse_more(xml_parse *self, error *err)
{
    size_t done = (size_t)(self->framed - self->held_from);
    if (done) {
        memmove(self->held.data, self->held.data + done, self->held.bytes - done);
        self->held.bytes -= done;
        self->held_from = self->framed;
    }
    /* Expat reads an unfinished token again from its start, so feeds grow with what is held. */
    size_t least = self->held.bytes / 4, capacity = size_max(FEED_BYTES, least), fed = 0, got;
    uint8_t *feed = buffer_reserve(&self->held, capacity);
    if (!feed)
        return error_no_memory(err);
    do {
        TRY(source_claim(self->document, self->reader, feed + fed, capacity - fed, &got, err));
        if (got)
            TRY(source_fill(self->reader, err));
        fed += got;
    } while (got && fed < least && least > FEED_BYTES);
    self->held.bytes += fed;
    if (XML_Parse(self->expat, (const char *)feed, (int)fed, !got) != XML_STATUS_OK)
        return refuse_document(self, err);
    self->ended = !got;
    return release_text(self, err);
}

static status read_frames(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    xml_parse *self = context;
    while (self->frames_taken == self->frames.bytes && !self->ended) {
        if (stop_is_set(self->owner->options.source.stop))
            return error_stopped(err);
        self->frames_taken = self->frames.bytes = 0;
        TRY(parse_more(self, err));
    }
    *got = size_min(capacity, self->frames.bytes - self->frames_taken);
    if (*got)
        memcpy(data, self->frames.data + self->frames_taken, *got);
    self->frames_taken += *got;
    return STATUS_OK;
}

static void destroy_parse(void *context)
{
    xml_parse *self = context;
    XML_ParserFree(self->expat);
    source_reader_destroy(self->reader);
    source_destroy(self->document);
    xml_keys_free(&self->keys);
    buffer_free(&self->steps);
    buffer_free(&self->held);
    buffer_free(&self->frames);
    free(self);
}

static status start_parse(xml_parse *self, error *err)
{
    span path = span_of_text(xml_record_path(self->owner));
    for (const uint8_t *at = path.data, *end = at + path.bytes; at < end; self->step_count++) {
        span step = span_between(at, find_byte(at, end, '/'));
        buffer_append(&self->steps, &step, sizeof step);
        at += step.bytes + 1;
    }
    TRY(buffer_status(&self->steps, err));
    TRY(xml_keys_init(&self->keys, self->owner, err));
    TRY(source_reader_create(&self->reader, err));
    /* Once the source has converted the bytes, what the document declares no longer holds. */
    bool is_converted = source_encoding(self->document) || self->owner->options.source.encoding;
    self->expat = XML_ParserCreate(is_converted ? "UTF-8" : nullptr);
    if (!self->expat)
        return error_no_memory(err);
    XML_SetUserData(self->expat, self);
    XML_SetElementHandler(self->expat, on_start, on_end);
    XML_SetEntityDeclHandler(self->expat, on_entity);
    XML_SetUnknownEncodingHandler(self->expat, on_unknown_encoding, nullptr);
    return STATUS_OK;
}

status xml_open_frames(const format *owner, source **document, error *err)
{
    xml_parse *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->owner = owner;
    self->document = *document;
    *document = nullptr;
    status result = start_parse(self, err);
    if (result != STATUS_OK) {
        destroy_parse(self);
        return result;
    }
    return source_open_producer(
        source_name(self->document), (source_producer){self, read_frames, destroy_parse},
        &(source_options){.eager = owner->options.source.eager, .stop = owner->options.source.stop}, document,
        err);
}
