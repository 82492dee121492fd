#include "run/queue.h"

static run_standing *standings_of(run_queue *self)
{
    return BUFFER_ITEMS(&self->standings, run_standing);
}

static status note_track(run_queue *self, size_t track, bool has_ended, error *err)
{
    for (; self->known_tracks <= track; self->known_tracks++)
        buffer_append(&self->open_tracks, &self->known_tracks, sizeof(size_t));
    size_t *open = BUFFER_ITEMS(&self->open_tracks, size_t);
    for (size_t i = 0; has_ended && i < BUFFER_COUNT(&self->open_tracks, size_t); i++) {
        if (open[i] == track) {
            self->open_tracks.bytes -= sizeof *open;
            open[i] = open[BUFFER_COUNT(&self->open_tracks, size_t)];
        }
    }
    return buffer_status(&self->open_tracks, err);
}

status run_queue_add(run_queue *self, size_t track, run_list *added, bool ends_track, error *err)
{
    TRY(note_track(self, track, ends_track, err));
    size_t count = run_list_count(added), held = run_queue_count(self), place = held;
    if (!count)
        return STATUS_OK;
    if (!buffer_reserve(&self->standings, count * sizeof(run_standing)))
        return error_no_memory(err);
    run_standing *standings = standings_of(self);
    while (place && standings[place - 1].first_track > track)
        place--;
    TRY(run_list_insert(&self->runs, place, added, err));
    memmove(standings + place + count, standings + place, (held - place) * sizeof *standings);
    self->standings.bytes += count * sizeof *standings;
    for (size_t i = place; i < place + count; i++) {
        const run *next = run_queue_runs(self)[i];
        standings[i] = (run_standing){.first_track = track, .last_track = track};
        self->added_bytes += next->memory_bytes + next->disk_bytes;
        self->added_record_bytes += next->size.record_bytes;
        self->largest_entry_bytes = size_max(self->largest_entry_bytes, next->largest_entry_bytes);
    }
    return STATUS_OK;
}

void run_queue_mark_last(run_queue *self, void *mark)
{
    if (!run_queue_count(self)) {
        free(mark);
        return;
    }
    run_standing *last = &standings_of(self)[run_queue_count(self) - 1];
    free(last->mark);
    last->mark = mark;
}

void *run_queue_save(run_queue *self, size_t count)
{
    if (!count)
        return nullptr;
    for (size_t i = 0; i < count; i++)
        standings_of(self)[i].is_saved = true;
    void *mark = standings_of(self)[count - 1].mark;
    standings_of(self)[count - 1].mark = nullptr;
    return mark;
}

void run_queue_forget_bounds(run_queue *self)
{
    for (size_t i = 0; i < run_queue_count(self); i++) {
        run_standing *own = &standings_of(self)[i];
        *own = (run_standing){.level = own->level, .mark = own->mark};
    }
}

bool run_queue_adjoins(const run_queue *self, size_t index)
{
    const run_standing *later = run_queue_standing(self, index), *earlier = later - 1;
    if (earlier->is_saved != later->is_saved)
        return false;
    const size_t *open = BUFFER_ITEMS(&self->open_tracks, size_t);
    for (size_t i = 0;
         earlier->last_track != later->first_track && i < BUFFER_COUNT(&self->open_tracks, size_t); i++)
        if (open[i] >= earlier->last_track && open[i] < later->first_track)
            return false;
    return true;
}

void run_queue_make_busy(run_queue *self, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        standings_of(self)[i].is_busy = true;
}

size_t run_queue_find(const run_queue *self, const run *held)
{
    size_t index = 0;
    while (run_queue_runs(self)[index] != held)
        index++;
    return index;
}

void run_queue_replace(run_queue *self, size_t first, size_t count, run *merged)
{
    run_standing *standings = standings_of(self) + first, joined = standings[count - 1];
    size_t later = run_queue_count(self) - first - count, kept = merged != nullptr;
    joined.first_track = standings->first_track;
    joined.is_busy = false;
    for (size_t i = 0; i < count; i++) {
        joined.level = (unsigned)size_max(joined.level, standings[i].level + 1);
        if (i + kept < count)
            free(standings[i].mark);
    }
    *standings = joined;
    memmove(standings + kept, standings + count, later * sizeof *standings);
    self->standings.bytes = (first + kept + later) * sizeof *standings;
    run_list_replace(&self->runs, first, count, merged);
}

void run_queue_clear(run_queue *self)
{
    for (size_t i = 0; i < run_queue_count(self); i++)
        free(standings_of(self)[i].mark);
    self->standings.bytes = 0;
    run_list_clear(&self->runs);
}

void run_queue_destroy_run(run_queue *self, size_t index)
{
    run_destroy(run_list_runs(&self->runs)[index]);
    run_list_runs(&self->runs)[index] = nullptr;
}

void run_queue_free(run_queue *self)
{
    run_queue_clear(self);
    buffer_free(&self->standings);
    buffer_free(&self->open_tracks);
}
