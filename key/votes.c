/* Inference. Each key counts its own first values, so the result does not depend on how the rows arrive. */
#include "base/show.h"
#include "key/group.h"

#include <stdlib.h>

enum { VOTING_VALUES = 1000, SAVED_KEY_BYTES = 4 };

typedef struct tally {
    unsigned values, numbers, dates;
    unsigned points, commas, days_first, months_first; /* Values that can be read in that way alone. */
} tally;

struct key_votes {
    key_list *list;
    bool semicolons;
    size_t open_keys;
    tally tallies[];
};

static bool takes_votes(const key_spec *spec)
{
    return spec->type == TYPE_OPEN || (spec->type == TYPE_NUMBER && !spec->mark_declared) ||
           (spec->type == TYPE_DATE && !spec->order_declared && !spec->pattern);
}

status key_votes_create(key_list *list, bool semicolons, key_votes **created, error *err)
{
    key_votes *self = calloc(1, sizeof *self + key_list_count(list) * sizeof(tally));
    if (!self)
        return error_no_memory(err);
    self->list = list;
    self->semicolons = semicolons;
    for (size_t i = 0; i < key_list_count(list); i++)
        self->open_keys += takes_votes(key_list_spec(list, i));
    *created = self;
    return STATUS_OK;
}

void key_votes_destroy(key_votes *self)
{
    free(self);
}

static void count_value(tally *self, span cell)
{
    decimal number;
    bool point = number_read(cell, MARK_POINT, &number) == READING_DONE;
    bool comma = number_read(cell, MARK_COMMA, &number) == READING_DONE;
    self->values++;
    self->numbers += point || comma;
    self->points += point && !comma;
    self->commas += comma && !point;
    if (point || comma)
        return;

    civil_time time;
    bool month_first = date_read(cell, ORDER_MONTH_FIRST, &time) == READING_DONE;
    bool day_first = date_read(cell, ORDER_DAY_FIRST, &time) == READING_DONE;
    self->dates += (day_first || month_first) && !time.like_version;
    self->days_first += day_first && !month_first;
    self->months_first += month_first && !day_first;
}

void key_votes_add(key_votes *self, const span *cells)
{
    for (size_t i = 0; i < key_list_count(self->list); i++) {
        tally *counted = &self->tallies[i];
        if (counted->values == VOTING_VALUES || !takes_votes(key_list_spec(self->list, i)) ||
            key_list_is_null(self->list, cells[i]) || value_is_null_word(cells[i]))
            continue;
        count_value(counted, cells[i]);
        self->open_keys -= counted->values == VOTING_VALUES;
    }
}

bool key_votes_want_more(const key_votes *self)
{
    return self->open_keys > 0;
}

static void settle_key(key_spec *spec, const tally *counted, bool semicolons)
{
    if (spec->type == TYPE_OPEN) {
        spec->voted = true;
        spec->type = 2 * counted->numbers > counted->values ? TYPE_NUMBER
                     : 2 * counted->dates > counted->values ? TYPE_DATE
                                                            : TYPE_TEXT;
    }
    if (spec->type == TYPE_NUMBER && counted->points + counted->commas)
        spec->mark = counted->commas > counted->points ? MARK_COMMA : MARK_POINT;
    else if (spec->type == TYPE_NUMBER)
        spec->mark = semicolons ? MARK_DOUBTFUL : MARK_OPEN;
    else if (spec->type == TYPE_DATE && counted->days_first != counted->months_first)
        spec->order = counted->days_first > counted->months_first ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
}

status key_votes_settle(key_votes *self, bool input_goes_on, error *err)
{
    for (size_t i = 0; i < key_list_count(self->list); i++) {
        key_spec *spec = key_list_spec(self->list, i);
        if (!takes_votes(spec))
            continue;
        if (spec->type == TYPE_OPEN && input_goes_on && !self->tallies[i].values)
            return error_set(
                err, STATUS_USAGE,
                "column %s holds only nulls at the start of the input, so its type is not known; "
                "add text, num or date after its name in --by",
                show_value(span_of_text(spec->name)).text);
        settle_key(spec, &self->tallies[i], self->semicolons);
        TRY(group_check(self->list, spec, err));
    }
    return STATUS_OK;
}

/* A saved key is three letters, each at its enumerator's place here, and a full stop. */
static const char TYPE_LETTERS[] = "?tndalbg", MARK_LETTERS[] = "-?pc", ORDER_LETTERS[] = "-dmM";

void key_list_save_types(const key_list *self, buffer *text)
{
    for (size_t i = 0; i < key_list_count(self); i++) {
        const key_spec *spec = key_list_spec(self, i);
        buffer_printf(text, "%c%c%c.", TYPE_LETTERS[spec->type], MARK_LETTERS[spec->mark],
                      ORDER_LETTERS[spec->order]);
    }
}

static bool load_key(key_spec *spec, const char *saved)
{
    const char *type = strchr(TYPE_LETTERS, saved[0]), *mark = strchr(MARK_LETTERS, saved[1]),
               *order = strchr(ORDER_LETTERS, saved[2]);
    if (!type || !mark || !order || saved[3] != '.')
        return false;
    key_type loaded = (key_type)(type - TYPE_LETTERS);
    if (spec->type == TYPE_OPEN ? loaded > TYPE_DATE : loaded != spec->type)
        return false;
    if (takes_votes(spec)) {
        spec->voted |= spec->type != loaded;
        spec->type = loaded;
        spec->mark = (decimal_mark)(mark - MARK_LETTERS);
        spec->order = (day_order)(order - ORDER_LETTERS);
    }
    return true;
}

status key_list_load_types(key_list *self, const char *text, error *err)
{
    bool fits = strlen(text) == key_list_count(self) * SAVED_KEY_BYTES;
    for (size_t i = 0; fits && i < key_list_count(self); i++)
        fits = load_key(key_list_spec(self, i), text + i * SAVED_KEY_BYTES);
    if (!fits)
        return error_set(err, STATUS_BAD_INPUT, "the saved types %s do not fit the keys",
                         show_value(span_of_text(text)).text);
    return STATUS_OK;
}

bool key_value_is_typed(span value)
{
    tally counted = {};
    if (value.bytes)
        count_value(&counted, value);
    return counted.numbers || counted.dates;
}
