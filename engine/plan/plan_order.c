/* The keys that a job's options ask for. */
#include "engine/plan/plan.h"

#include "key/naming.h"

#include "base/system.h"
#include "key/gnu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>

/* A reader of --stats that has only doubles still gets it whole. */
constexpr unsigned DRAWN_SEED_BITS = 53;

status plan_read_gnu_flags(const settings *given, gnu_flags *flags, error *err)
{
    static const choice WORDS[] = {{"general-numeric", OPTION_GENERAL},
                                   {"human-numeric", OPTION_HUMAN},
                                   {"month", OPTION_MONTH},
                                   {"numeric", OPTION_NUMERIC},
                                   {"random", OPTION_RANDOM},
                                   {"version", OPTION_VERSION},
                                   {}};
    int named = OPTION_SORT;
    TRY(settings_choice(given, OPTION_SORT, WORDS, &named, err));
    *flags = (gnu_flags){};
    char *to = flags->text;
    option_id id;
    for (size_t position = 0; option_next_with_trait(TRAIT_ORDERS_LINES, &position, &id);)
        if (settings_has(given, id) || id == (option_id)named)
            *to++ = option_letter(id);
    *to = settings_has(given, OPTION_REVERSE) ? 'r' : '\0';
    return STATUS_OK;
}

/* Every format takes -r. */
static bool has_gnu_keys(const settings *given, const gnu_flags *flags)
{
    return (flags->text[0] && flags->text[0] != 'r') || settings_has(given, OPTION_KEY);
}

static status parse_keys(const plan *self, option_id id, key_list **keys, error *err)
{
    const settings *given = self->given;
    size_t room_bytes = self->limits.memory_bytes / KEY_LISTS_IN_MEMORY;
    size_t taken_bytes = self->keys ? key_list_bytes(self->keys) : 0;
    TRY(key_list_create(keys, err));
    key_list_limit_bytes(*keys, room_bytes - size_min(taken_bytes, room_bytes - 1));
    for (size_t i = 0; i < settings_count(given); i++) {
        const setting *next = settings_at(given, i);
        if (next->id == id)
            TRY((format_names_columns(&self->reading) ? key_list_parse_for_header
                                                      : key_list_parse)(*keys, next->value, err));
        if (next->id == OPTION_NULL)
            TRY(key_list_add_null(*keys, next->value, err));
    }
    return STATUS_OK;
}

static status read_seed(const plan *self, uint8_t *seed, error *err)
{
    const char *path = settings_value(self->given, OPTION_RANDOM_SOURCE);
    const stop_latch *stop = self->reading.source.stop;
    if (!path && settings_has(self->given, OPTION_CHECKPOINT))
        return error_set(err, STATUS_USAGE,
                         "-R with --checkpoint needs --random-source, to shuffle alike when it resumes");
    if (!path)
        return getrandom(seed, GNU_SEED_BYTES, 0) < 0 ? error_system(err, errno, "getrandom") : STATUS_OK;
    SCOPED_FD fd = system_open(path, O_RDONLY, 0, stop);
    if (fd < 0)
        return error_system(err, errno, "open failed: %s", path);
    for (size_t held = 0, got = 0; held < GNU_SEED_BYTES; held += got) {
        TRY(system_read_some(fd, path, seed + held, GNU_SEED_BYTES - held, &got, stop, err));
        if (!got)
            return error_set(err, STATUS_BAD_INPUT, "'%s': end of file", path);
    }
    return STATUS_OK;
}

/* The source may be a pipe, so it is left to a job that compares keys. */
static status seed_keys(plan *self, error *err)
{
    bool only_annotates = settings_has(self->given, OPTION_GNU_DEBUG) && self->check == CHECK_NONE &&
                          !settings_has(self->given, OPTION_GNU_COMPRESSOR);
    if (!gnu_keys_are_random(self->keys) || only_annotates)
        return STATUS_OK;
    uint8_t seed[GNU_SEED_BYTES];
    TRY(read_seed(self, seed, err));
    gnu_keys_seed(self->keys, seed);
    return STATUS_OK;
}

static status read_gnu_keys(plan *self, const gnu_flags *flags, error *err)
{
    const settings *given = self->given;
    if (settings_has(given, OPTION_GNU))
        TRY(gnu_keys_use_environment(self->keys, err));
    for (size_t i = 0; i < settings_count(given); i++)
        if (settings_at(given, i)->id == OPTION_KEY)
            TRY(key_list_parse_gnu(self->keys, settings_at(given, i)->value, flags->text, err));

    /* A note cannot follow a key that runs on into the line, so there the line is a key like any other. */
    bool has_note = self->count_name || settings_has(given, OPTION_WITH_TIES) ||
                    settings_have_anywhere(given, OPTION_RANK);
    if (!key_list_count(self->keys) && (has_gnu_keys(given, flags) || has_note))
        TRY(key_list_parse_gnu(self->keys, nullptr, flags->text, err));
    if (self->style.shuffles)
        return seed_keys(self, err);
    bool reverses = settings_has(given, OPTION_REVERSE);
    bool breaks_ties = self->style.tail == TAIL_RECORD || !key_list_count(self->keys) ||
                       (!settings_has(given, OPTION_STABLE) && self->unique == UNIQUE_NONE);
    /* Lines that a locale takes for equal keep their order, unless only identical ones are to be merged. */
    if (breaks_ties && gnu_keys_collate(self->keys)) {
        TRY(gnu_keys_add_last_resort(self->keys, reverses, err));
        breaks_ties = self->style.tail == TAIL_RECORD;
    }
    self->style.tail = !breaks_ties ? TAIL_NONE : reverses ? TAIL_LINE_REVERSED : TAIL_LINE;
    return seed_keys(self, err);
}

static status read_shuffle(plan *self, error *err)
{
    uint64_t seed = 0;
    if (!settings_value(self->given, OPTION_SHUFFLE) && getrandom(&seed, sizeof seed, 0) < 0)
        return error_system(err, errno, "getrandom");
    seed >>= 64 - DRAWN_SEED_BITS;
    TRY(settings_number(self->given, OPTION_SHUFFLE, 0, 0, INT64_MAX, &seed, err));
    key_list_shuffle(self->keys, seed);
    return STATUS_OK;
}

static status read_keys(plan *self, const gnu_flags *flags, error *err)
{
    const settings *given = self->given;
    keyless_order keyless = self->reading.kind->keyless;
    TRY(parse_keys(self, OPTION_BY, &self->keys, err));
    if (settings_has(given, OPTION_PARTITION_BY))
        TRY(parse_keys(self, OPTION_PARTITION_BY, &self->hashed_keys, err));
    if (self->function.compute)
        return STATUS_OK;

    if (self->style.shuffles)
        TRY(read_shuffle(self, err));
    bool has_keys = key_list_count(self->keys) != 0;
    self->reading.needs_no_key = !has_keys && !has_gnu_keys(given, flags) &&
                                 (self->style.shuffles || settings_have_anywhere(given, OPTION_AGGREGATE));
    if (self->reading.needs_no_key)
        return STATUS_OK;
    self->is_gnu = keyless == KEYLESS_GNU && !has_keys;
    if (self->is_gnu)
        return read_gnu_keys(self, flags, err);
    self->keys_are_columns = !has_keys && keyless == KEYLESS_COLUMNS;
    if (!has_keys && keyless == KEYLESS_WHOLE_RECORD) {
        char whole[32];
        snprintf(whole, sizeof whole, "@0:%zu", self->reading.fixed_bytes);
        TRY(key_list_parse(self->keys, whole, err));
    }
    if (settings_has(given, OPTION_REVERSE))
        key_list_reverse(self->keys);
    return STATUS_OK;
}

status plan_read_order(plan *self, error *err)
{
    gnu_flags flags;
    TRY(plan_read_gnu_flags(self->given, &flags, err));
    TRY(plan_read_format(self, has_gnu_keys(self->given, &flags), err));
    self->reading.source.raw = settings_has(self->given, OPTION_GNU);
    TRY(read_keys(self, &flags, err));
    TRY(plan_read_summary(self, err));

    const key_list *lists[] = {self->keys, self->hashed_keys};
    for (size_t i = 0; i < COUNT_OF(lists) && lists[i]; i++)
        buffer_append(&self->fields, key_list_fields(lists[i]), key_list_count(lists[i]) * sizeof(key_field));
    self->reading.fields = BUFFER_ITEMS(&self->fields, const key_field);
    self->reading.field_count = BUFFER_COUNT(&self->fields, key_field);
    return buffer_status(&self->fields, err);
}
