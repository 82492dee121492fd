#include "engine/job/infer.h"

#include "partition/sample.h"

typedef struct election {
    key_votes *votes[2]; /* For the keys, and for those of --partition-by. */
    size_t key_count;
    uint64_t left_rows;
    bool has_votes;
} election;

static bool wants_votes(const election *self)
{
    return self->left_rows &&
           (key_votes_want_more(self->votes[0]) || (self->votes[1] && key_votes_want_more(self->votes[1])));
}

static bool take_vote(void *context, const row *record, const span *cells)
{
    (void)record;
    election *self = context;
    key_votes_add(self->votes[0], cells);
    if (self->votes[1])
        key_votes_add(self->votes[1], cells + self->key_count);
    self->left_rows--;
    self->has_votes = true;
    return wants_votes(self);
}

static status hold_election(const inference *self, size_t *held_bytes, election *vote, error *err)
{
    const plan *wanted = self->wanted;
    bool semicolons = format_delimiter(self->records) == ';';
    TRY(key_votes_create(wanted->keys, semicolons, &vote->votes[0], err));
    if (wanted->hashed_keys)
        TRY(key_votes_create(wanted->hashed_keys, semicolons, &vote->votes[1], err));
    sample_result sampled = {};
    if (wants_votes(vote))
        TRY(sample_inputs(self->inputs, self->records, self->first_input, plan_input_count(wanted),
                          (sample_visitor){vote, take_vote, wanted->window_rows != 0}, &sampled, err));
    *held_bytes = sampled.held_bytes;
    /* With no good record in sight, the workers will find what is wrong with the input. */
    bool goes_on = sampled.input_goes_on && vote->has_votes;
    for (size_t i = 0; i < COUNT_OF(vote->votes) && vote->votes[i]; i++)
        TRY(key_votes_settle(vote->votes[i], goes_on, err));
    return STATUS_OK;
}

status infer_keys(const inference *self, size_t *held_bytes, error *err)
{
    plan *wanted = self->wanted;
    for (size_t i = 0; wanted->keys_are_columns && i < format_column_count(self->records); i++)
        TRY(key_list_add_column(wanted->keys, i + 1, format_column_name(self->records, i), err));
    if (wanted->keys_are_columns && settings_has(wanted->given, OPTION_REVERSE))
        key_list_reverse(wanted->keys);
    buffer *types = self->types;
    if (types && types->bytes)
        return key_list_load_types(wanted->keys, buffer_text(types), err);

    election vote = {.key_count = key_list_count(wanted->keys),
                     .left_rows = wanted->window_rows ? wanted->window_rows : UINT64_MAX};
    status result = hold_election(self, held_bytes, &vote, err);
    key_votes_destroy(vote.votes[0]);
    key_votes_destroy(vote.votes[1]);
    if (result != STATUS_OK || !types)
        return result;
    key_list_save_types(wanted->keys, types);
    return buffer_status(types, err);
}
