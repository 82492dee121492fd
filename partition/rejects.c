#include "partition/rejects.h"

#include "base/system.h"
#include "io/origin.h"
#include "io/packer.h"

#include <inttypes.h>

/* One of the two files. */
typedef struct reject_file {
    destination *where;
    packer *packing;
    bool only_counts; /* Ranks first find how much each will write. */
    uint64_t counted_bytes;
} reject_file;

typedef struct waiting {
    rejects_place place;
    size_t arrival;
    scratch_extent records, reasons;
} waiting;

struct rejects {
    rejects_options options;
    reject_file file, log;
    size_t reached_track, arrivals;
    buffer queue; /* Of waiting. */
    buffer first_reasons;
    size_t first_reason_count;
    pthread_mutex_t journal_lock;
    buffer journal; /* Of reject_piece. */
};

status rejected_add(rejected *self, span record, span ending, uint64_t line, const char *reason, bool logs,
                    error *err)
{
    buffer_append(&self->records, record.data, record.bytes);
    buffer_append(&self->records, ending.data, ending.bytes);
    if (self->count++ < NOTICED_REJECTS || logs) {
        buffer_append(&self->reasons, &line, sizeof line);
        buffer_append(&self->reasons, reason, strcspn(reason, "\n"));
        buffer_append_byte(&self->reasons, '\0');
    }
    return self->records.failed || self->reasons.failed ? error_no_memory(err) : STATUS_OK;
}

void rejected_free(rejected *self)
{
    buffer_free(&self->records);
    buffer_free(&self->reasons);
    self->count = 0;
}

static status open_file(reject_file *self, destination *where, const char *encoding, error *err)
{
    self->where = where;
    return where ? packer_create(destination_codec(where), encoding, &self->packing, err) : STATUS_OK;
}

status rejects_create(const rejects_options *options, rejects **created, error *err)
{
    rejects *self = *created = malloc(sizeof *self);
    if (!self)
        return error_no_memory(err);
    *self = (rejects){.options = *options, .journal_lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(open_file(&self->file, options->file, options->encoding, err));
    return open_file(&self->log, options->log, nullptr, err);
}

void rejects_destroy(rejects *self)
{
    if (!self)
        return;
    packer_destroy(self->file.packing);
    packer_destroy(self->log.packing);
    buffer_free(&self->queue);
    buffer_free(&self->first_reasons);
    buffer_free(&self->journal);
    pthread_mutex_destroy(&self->journal_lock);
    free(self);
}

/* A later try may ask for the log, so a checkpoint keeps every reason. */
bool rejects_are_logged(const rejects *self)
{
    return self->log.where || self->options.is_journaled;
}

status rejects_check_count(const rejects *self, uint64_t count, uint64_t most, error *err)
{
    if (count <= most)
        return STATUS_OK;
    error_word(err, STATUS_BAD_INPUT,
               "more than %" PRIu64 " bad record%s, which is all that --max-rejects allows", most,
               most == 1 ? "" : "s");
    if (self->first_reasons.bytes)
        error_append(err, ":\n%.*s", (int)self->first_reasons.bytes - 1,
                     (const char *)self->first_reasons.data);
    return STATUS_BAD_INPUT;
}

static status write_stored(reject_file *self, span stored, error *err)
{
    self->counted_bytes += stored.bytes;
    return self->only_counts ? STATUS_OK : destination_append(self->where, stored, err);
}

static status write_text(reject_file *self, span text, error *err)
{
    if (!self->where || !text.bytes)
        return STATUS_OK;
    SCOPED_BUFFER stored = {};
    TRY(packer_pack(self->packing, text, &stored, err));
    return write_stored(self, buffer_span(&stored), err);
}

status rejects_replay(rejects *self, span piece, bool is_reasons, error *err)
{
    for (span rest = piece;
         is_reasons && !self->log.only_counts && rest.bytes && self->first_reason_count < NOTICED_REJECTS;) {
        const uint8_t *end = memchr(rest.data, '\n', rest.bytes);
        size_t bytes = end ? (size_t)(end + 1 - rest.data) : rest.bytes;
        buffer_append(&self->first_reasons, rest.data, bytes);
        self->first_reason_count++;
        rest = (span){rest.data + bytes, rest.bytes - bytes};
    }
    return write_text(is_reasons ? &self->log : &self->file, piece, err);
}

static status add_piece(rejects *self, span piece, bool is_reasons, error *err)
{
    TRY(rejects_replay(self, piece, is_reasons, err));
    if (!self->options.is_journaled)
        return STATUS_OK;
    reject_piece added = {.is_reasons = is_reasons};
    TRY(scratch_append(self->options.temp, 0, &piece, 1, &added.extent, err));
    pthread_mutex_lock(&self->journal_lock);
    buffer_append(&self->journal, &added, sizeof added);
    pthread_mutex_unlock(&self->journal_lock);
    return buffer_status(&self->journal, err);
}

size_t rejects_piece_count(const rejects *self)
{
    return BUFFER_COUNT(&self->journal, reject_piece);
}

reject_piece rejects_piece(rejects *self, size_t index)
{
    pthread_mutex_lock(&self->journal_lock);
    reject_piece found = BUFFER_ITEMS(&self->journal, reject_piece)[index];
    pthread_mutex_unlock(&self->journal_lock);
    return found;
}

static status deliver(rejects *self, rejects_place place, span records, span reasons, error *err)
{
    SCOPED_BUFFER text = {};
    for (size_t at = 0; at < reasons.bytes;) {
        const char *reason = (const char *)reasons.data + at + sizeof(uint64_t);
        buffer_printf(&text, "%s, %s %" PRIu64 ": %s\n",
                      origin_name_of_path(self->options.paths[place.input]), self->options.place_word,
                      place.earlier_lines + load64(reasons.data + at) + 1, reason);
        at += sizeof(uint64_t) + strlen(reason) + 1;
    }
    TRY(buffer_status(&text, err));
    TRY(add_piece(self, records, false, err));
    return add_piece(self, buffer_span(&text), true, err);
}

status rejects_add(rejects *self, rejects_place place, const rejected *found, error *err)
{
    span records = buffer_span(&found->records), reasons = buffer_span(&found->reasons);
    if (place.track <= self->reached_track && !ranks_are_several(self->options.peers))
        return deliver(self, place, records, reasons, err);
    waiting added = {.place = place, .arrival = self->arrivals++};
    TRY(scratch_append(self->options.temp, 0, &records, 1, &added.records, err));
    TRY(scratch_append(self->options.temp, 0, &reasons, 1, &added.reasons, err));
    buffer_append(&self->queue, &added, sizeof added);
    return buffer_status(&self->queue, err);
}

static int compare_waiting(const void *left, const void *right)
{
    const waiting *a = left, *b = right;
    return a->place.track != b->place.track
               ? (a->place.track > b->place.track) - (a->place.track < b->place.track)
               : (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* Delivers what waits for the tracks up to that one, and tells how many those were. */
static status deliver_waiting(rejects *self, size_t track, const uint64_t *earlier_lines, size_t *done,
                              error *err)
{
    waiting *queue = BUFFER_ITEMS(&self->queue, waiting);
    size_t count = BUFFER_COUNT(&self->queue, waiting);
    if (count)
        qsort(queue, count, sizeof *queue, compare_waiting);
    SCOPED_BUFFER room = {};
    for (*done = 0; *done < count && queue[*done].place.track <= track; ++*done) {
        waiting next = queue[*done];
        uint8_t *records = buffer_reserve(&room, next.records.bytes + next.reasons.bytes);
        if (!records)
            return error_no_memory(err);
        TRY(scratch_read(self->options.temp, next.records, records, err));
        TRY(scratch_read(self->options.temp, next.reasons, records + next.records.bytes, err));
        next.place.earlier_lines += earlier_lines ? earlier_lines[next.place.input] : 0;
        TRY(deliver(self, next.place, (span){records, next.records.bytes},
                    (span){records + next.records.bytes, next.reasons.bytes}, err));
    }
    return STATUS_OK;
}

status rejects_reach(rejects *self, size_t track, error *err)
{
    self->reached_track = track;
    if (!self->queue.bytes || ranks_are_several(self->options.peers))
        return STATUS_OK;
    size_t done = 0;
    TRY(deliver_waiting(self, track, nullptr, &done, err));
    self->queue.bytes -= done * sizeof(waiting);
    memmove(self->queue.data, self->queue.data + done * sizeof(waiting), self->queue.bytes);
    return STATUS_OK;
}

/* The last rank writes what ends a compressed file. */
static status end_file(reject_file *self, const ranks *peers, error *err)
{
    if (!self->where || ranks_own(peers) + 1 < ranks_count(peers))
        return STATUS_OK;
    SCOPED_BUFFER stored = {};
    TRY(packer_finish(self->packing, &stored, err));
    return write_stored(self, buffer_span(&stored), err);
}

/* Moves this rank to its place in the file, behind what the file held already and what earlier ranks write.
 */
static status take_place(reject_file *self, ranks *peers, error *err)
{
    self->only_counts = false;
    if (!self->where)
        return STATUS_OK;
    rank_sums others;
    TRY(ranks_sum_others(peers, destination_claim(self->where, 0) + self->counted_bytes, &others, err));
    destination_claim(self->where, others.before);
    TRY(destinations_join(self->where, 1, peers, err));
    return destination_open(self->where, err);
}

status rejects_finish(rejects *self, const uint64_t *earlier_lines, error *err)
{
    ranks *peers = self->options.peers;
    size_t done = 0;
    if (ranks_are_several(peers)) {
        self->file.only_counts = self->log.only_counts = true;
        TRY(deliver_waiting(self, SIZE_MAX, earlier_lines, &done, err));
        TRY(take_place(&self->file, peers, err));
        TRY(take_place(&self->log, peers, err));
        TRY(deliver_waiting(self, SIZE_MAX, earlier_lines, &done, err));
    }
    TRY(end_file(&self->file, peers, err));
    return end_file(&self->log, peers, err);
}

status rejects_notice(rejects *self, buffer *notices, error *err)
{
    SCOPED_BUFFER all = {};
    TRY(buffer_status(&self->first_reasons, err));
    TRY(ranks_gather(self->options.peers, buffer_span(&self->first_reasons), &all, err));
    const char *line = buffer_text(&all);
    for (size_t i = 0; i < NOTICED_REJECTS && *line; i++, line += *line == '\n') {
        buffer_printf(notices, "  %.*s\n", (int)strcspn(line, "\n"), line);
        line += strcspn(line, "\n");
    }
    return buffer_status(notices, err);
}
