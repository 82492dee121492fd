/* Runs expat over a document and turns it into frames. Expat only says where things are and what the keys
 * hold: every byte that goes out is copied from the input, which is held from the last frame's end on.
 * Handlers are few, and the one for text is set only inside a key, so little is spent beyond the parse. */
#include "base/show.h"
#include "format/xml_encoding.h"
#include "format/xml_gap.h"
#include "format/xml_keys.h"

#include <inttypes.h>

constexpr size_t FEED_BYTES = 64 * KIB;
constexpr size_t TEXT_PIECE_BYTES = 16 * KIB;

/* Places are offsets into the document. */
typedef struct xml_parse {
    const format *owner;
    source *document;
    source_reader *reader;
    xml_heap heap;
    XML_Parser expat;
    error failure; /* What a handler has met. */
    bool ended;
    bool has_doctype, has_external_entity;
    bool wants_tag; /* The default handler is being given a tag, to keep in `tag`. */
    xml_buffer tag;

    buffer steps; /* The record path, as spans. */
    size_t step_count;
    size_t depth, matched; /* The open elements, and how many of them follow the record path. */
    xml_entities entities;
    xml_keys keys;

    xml_buffer held;
    uint64_t held_from;
    uint64_t framed, lines; /* All before this place has gone into frames, and has so many line ends. */
    xml_gap gap;
    uint64_t record_tag;

    xml_frames frames;
    uint64_t last_scope, record_scope; /* The second is 0 until the open parent has a record. */
    bool has_records;
} xml_parse;

static span held_span(const xml_parse *self, uint64_t start, uint64_t end)
{
    return (span){self->held.data.data + (start - self->held_from), (size_t)(end - start)};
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
        .lines_before = self->lines + (scope ? count_lines(self, self->framed, self->record_tag) : 0),
        .ends_without_records = self->ended && !self->has_records,
    };
    store64_big(frame.scope, scope ? scope : ++self->last_scope);
    frame.scope[SCOPE_BYTES - 1] = scope != 0;

    TRY(xml_frames_begin(&self->frames, bytes, err));
    if (scope)
        TRY(xml_keys_write(&self->keys, &self->frames, err));
    TRY(xml_frames_end(&self->frames, frame, err));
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

static void pass_between_children(xml_parse *self, uint64_t end)
{
    if (self->gap.passed < end)
        xml_gap_pass(&self->gap, held_span(self, self->gap.passed, end));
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
    if (!self->failure.code)
        stop_unless_ok(self, xml_keys_add_text(&self->keys, (span){(const uint8_t *)text, (size_t)bytes},
                                               &self->failure));
}

static status meet_unread_entity(xml_parse *self, span name, error *err)
{
    if (self->keys.depth)
        return xml_keys_miss_entity(&self->keys, name, err);
    return self->depth == self->matched ? xml_entities_refuse(name, "records", err) : STATUS_OK;
}

static void on_unread_entity(void *context, const XML_Char *name, int is_parameter)
{
    xml_parse *self = context;
    if (!is_parameter && !self->failure.code)
        stop_unless_ok(self, meet_unread_entity(self, span_of_text(name), &self->failure));
}

/* Is given a tag on request, and whatever no other handler takes, such as a reference to an external entity.
 */
static void on_default(void *context, const XML_Char *data, int bytes)
{
    xml_parse *self = context;
    span text = {(const uint8_t *)data, (size_t)bytes};
    if (self->failure.code)
        return;
    if (self->wants_tag) {
        stop_unless_ok(self, xml_heap_append(&self->heap, &self->tag, text, &self->failure));
    } else if (span_starts_with(text, "&")) {
        span name = xml_entities_find_unread(&self->entities, text);
        if (name.bytes)
            stop_unless_ok(self, meet_unread_entity(self, name, &self->failure));
    }
}

/* Only the spelling of the current tag shows whether its attributes have lost an entity. */
static status check_tag(xml_parse *self, error *err)
{
    self->tag.data.bytes = 0;
    self->wants_tag = true;
    XML_SetDefaultHandlerExpand(self->expat, on_default);
    XML_DefaultCurrent(self->expat);
    XML_SetDefaultHandlerExpand(self->expat, self->has_external_entity ? on_default : nullptr);
    self->wants_tag = false;
    TRY(self->failure.code);
    return xml_keys_check_tag(&self->keys, buffer_span(&self->tag.data), &self->entities, err);
}

static status start_record(xml_parse *self, error *err)
{
    self->record_tag = (uint64_t)XML_GetCurrentByteIndex(self->expat);
    if (self->held.data.data[self->record_tag - self->held_from] != '<')
        return error_set(err, STATUS_BAD_INPUT,
                         "a record comes from an entity, so it cannot be moved; expand the entities first");
    pass_between_children(self, self->record_tag);
    TRY(write_text(self, self->gap.lead, err));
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
            self->gap = xml_gap_at(event_end(self));
        }
    }
    if (self->matched == self->step_count) {
        size_t wanted_count = self->keys.wanted_count;
        TRY(xml_keys_enter(&self->keys, name, attributes, err));
        if (self->keys.wanted_count > wanted_count)
            XML_SetCharacterDataHandler(self->expat, on_text);
        if (self->has_doctype && self->keys.taken.bytes)
            TRY(check_tag(self, err));
    }
    return STATUS_OK;
}

static void on_start(void *context, const XML_Char *name, const XML_Char **attributes)
{
    xml_parse *self = context;
    if (!self->failure.code)
        stop_unless_ok(self, start_element(self, name, attributes, &self->failure));
}

static void on_end(void *context, const XML_Char *)
{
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
    if (is_in_parent(self))
        self->gap = xml_gap_at(event_end(self));
}

static void on_doctype(void *context, const XML_Char *, const XML_Char *, const XML_Char *, int)
{
    xml_parse *self = context;
    self->has_doctype = true;
}

static void on_entity(void *context, const XML_Char *name, int is_parameter, const XML_Char *value, int bytes,
                      const XML_Char *, const XML_Char *, const XML_Char *, const XML_Char *)
{
    xml_parse *self = context;
    if (!value && !is_parameter) {
        self->has_external_entity = true;
        XML_SetDefaultHandlerExpand(self->expat, on_default);
    }
    span text = {(const uint8_t *)value, (size_t)bytes};
    if (!self->failure.code)
        stop_unless_ok(self, xml_entities_declare(&self->entities, span_of_text(name), text, is_parameter,
                                                  &self->failure));
}

/* An attribute's default value can lose an entity too. The event is at its opening quote. */
static void on_attribute_rule(void *context, const XML_Char *, const XML_Char *name, const XML_Char *,
                              const XML_Char *preset, int)
{
    xml_parse *self = context;
    if (!preset || self->failure.code || !xml_keys_may_want(&self->keys, name))
        return;
    span rest = held_span(self, (uint64_t)XML_GetCurrentByteIndex(self->expat),
                          self->held_from + self->held.data.bytes);
    span value = span_between(rest.data, find_byte(rest.data + 1, rest.data + rest.bytes, rest.data[0]));
    span unread = xml_entities_find_unread(&self->entities, value);
    if (unread.bytes)
        stop_unless_ok(self, xml_entities_refuse(unread, "part of a key", &self->failure));
}

static status refuse_document(xml_parse *self, error *err)
{
    enum XML_Error code = XML_GetErrorCode(self->expat);
    if (self->failure.code)
        *err = self->failure;
    else if (code == XML_ERROR_NO_MEMORY || self->heap.is_exhausted)
        (void)xml_heap_refuse(&self->heap, err);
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
    uint64_t held_end = self->held_from + self->held.data.bytes;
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
        uint64_t end = is_in_parent(self) ? self->gap.lead : (uint64_t)parsed;
        TRY(write_text(self, size_min(end, held_end - !self->has_records), err));
    }
    if (held_end - self->framed <= 2 * self->owner->options.record_limit_bytes + FEED_BYTES)
        return STATUS_OK;
    (void)format_refuse_long_record(self->owner, &(cutter){}, &self->failure);
    return refuse_document(self, err);
}

/* Expat copies what it is given, so that is little, unless a long token is unfinished: it reads such a token
 * again from its start each time. */
static bool parse_held(xml_parse *self, uint64_t start, bool is_last)
{
    uint64_t held_end = self->held_from + self->held.data.bytes;
    do {
        XML_Index parsed = XML_GetCurrentByteIndex(self->expat);
        size_t unfinished_bytes = parsed < 0 ? 0 : start - (uint64_t)parsed;
        uint64_t end = size_min(start + size_max(FEED_BYTES, unfinished_bytes), held_end);
        if (!xml_heap_parse(&self->heap, self->expat, held_span(self, start, end),
                            is_last && end == held_end))
            return false;
        start = end;
    } while (start < held_end);
    return true;
}

static status parse_more(xml_parse *self, error *err)
{
    size_t done = (size_t)(self->framed - self->held_from);
    if (done) {
        memmove(self->held.data.data, self->held.data.data + done, self->held.data.bytes - done);
        self->held.data.bytes -= done;
        self->held_from = self->framed;
    }
    /* Feeds grow with what is held, which may be one long token. */
    size_t least = self->held.data.bytes / 4, capacity = size_max(FEED_BYTES, least), fed = 0, got;
    uint8_t *feed;
    if (xml_heap_reserve(&self->heap, &self->held, capacity, &feed, &self->failure) != STATUS_OK)
        return refuse_document(self, err);
    do {
        TRY(source_claim(self->document, self->reader, feed + fed, capacity - fed, &got, err));
        if (got)
            TRY(source_fill(self->reader, err));
        fed += got;
    } while (got && fed < least && least > FEED_BYTES);
    self->held.data.bytes += fed;
    if (!parse_held(self, self->held_from + self->held.data.bytes - fed, !got))
        return refuse_document(self, err);
    self->ended = !got;
    return release_text(self, err);
}

static status read_frames(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    xml_parse *self = context;
    while (!(*got = xml_frames_read(&self->frames, data, capacity)) && !self->ended) {
        if (stop_is_set(self->owner->options.source.stop))
            return error_stopped(err);
        TRY(parse_more(self, err));
    }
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
    buffer_free(&self->tag.data);
    buffer_free(&self->held.data);
    xml_frames_free(&self->frames);
    xml_entities_free(&self->entities);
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
    TRY(xml_keys_init(&self->keys, self->owner, &self->heap, err));
    TRY(source_reader_create(&self->reader, err));
    /* Once the source has converted the bytes, what the document declares no longer holds. */
    bool is_converted = source_encoding(self->document) || self->owner->options.source.encoding;
    self->expat = xml_heap_create_parser(&self->heap, is_converted ? "UTF-8" : nullptr);
    if (!self->expat)
        return error_no_memory(err);
    XML_SetUserData(self->expat, self);
    XML_SetElementHandler(self->expat, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(self->expat, on_doctype);
    XML_SetAttlistDeclHandler(self->expat, on_attribute_rule);
    XML_SetSkippedEntityHandler(self->expat, on_unread_entity);
    XML_SetEntityDeclHandler(self->expat, on_entity);
    XML_SetUnknownEncodingHandler(self->expat, xml_describe_encoding, nullptr);
    return STATUS_OK;
}

status xml_open_frames(const format *owner, source **document, error *err)
{
    xml_parse *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->owner = owner;
    self->heap = (xml_heap){.limit_bytes = xml_parser_bytes(owner)};
    self->frames = (xml_frames){.heap = &self->heap};
    self->entities = (xml_entities){.heap = &self->heap};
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
