#include "engine/job/infer.h"

#include "partition/sample.h"

typedef struct election {
    key_votes *sorted;
    key_votes *hashed; /* For the keys of --partition-by, or null. */
    size_t key_count;
    uint64_t left_rows;
    bool has_votes;
} election;

static bool wants_votes(const election *self)
{
    return self->left_rows &&
           (key_votes_want_more(self->sorted) || (self->hashed && key_votes_want_more(self->hashed)));
}

static bool take_vote(void *context, const row *record, const span *cells)
{
    (void)record;
    election *self = context;
    key_votes_add(self->sorted, cells);
    if (self->hashed)
        key_votes_add(self->hashed, cells + self->key_count);
    self->left_rows--;
    self->has_votes = true;
    return wants_votes(self);
}

static status hold_election(const inference *self, size_t *held_bytes, error *err)
{
    const plan *wanted = self->wanted;
    bool semicolons = format_delimiter(self->records) == ';';
    SCOPED(key_votes) *sorted = nullptr;
    SCOPED(key_votes) *hashed = nullptr;
    TRY(key_votes_create(wanted->keys, semicolons, &sorted, err));
    if (wanted->hashed_keys)
        TRY(key_votes_create(wanted->hashed_keys, semicolons, &hashed, err));
    election vote = {sorted, hashed, key_list_count(wanted->keys),
                     .left_rows = wanted->window_rows ? wanted->window_rows : UINT64_MAX};
    sample_result sampled = {};
    if (wants_votes(&vote))
        TRY(sample_inputs(self->inputs, self->records, self->first_input, plan_input_count(wanted),
                          (sample_visitor){&vote, take_vote, wanted->window_rows != 0}, &sampled, err));
    *held_bytes = sampled.held_bytes;
    /* With no good record in sight, the workers will find what is wrong with the input. */
    TRY(key_votes_settle(sorted, sampled.input_goes_on && vote.has_votes, err));
    return hashed ? key_votes_settle_hashed(hashed, err) : STATUS_OK;
}

status infer_keys(const inference *self, size_t *held_bytes, error *err)
{
    plan *wanted = self->wanted;
    for (size_t i = 0; wanted->keys_are_columns && i < format_column_count(self->records); i++)
        TRY(key_list_add_column(wanted->keys, i + 1, format_column_name(self->records, i), err));
    if (wanted->keys_are_columns && settings_has(wanted->given, OPTION_REVERSE))
        key_list_reverse(wanted->keys);

    if (wanted->reading.kind->is_columnar) {
        bool hashes = wanted->deal == DEAL_HASH;
        TRY(columnar_bind_keys(self->records, wanted->keys, 0, hashes, err));
        if (wanted->hashed_keys)
            TRY(columnar_bind_keys(self->records, wanted->hashed_keys, key_list_count(wanted->keys), true,
                                   err));
    }

    /* The first values are read even if the types are given, for what later values are checked against. */
    buffer *types = self->types;
    bool has_types = types && types->bytes;
    if (has_types)
        TRY(key_list_load_types(wanted->keys, buffer_text(types), err));
    TRY(hold_election(self, held_bytes, err));
    if (!types || has_types)
        return STATUS_OK;
    key_list_save_types(wanted->keys, types);
    return buffer_status(types, err);
}
