#include "engine/ranks/share.h"

#include "base/hash.h"

static status agree_on_inputs(const share_options *self, uint64_t *all_bytes, error *err)
{
    size_t count = plan_input_count(self->wanted);
    for (size_t i = 0; i < count; i++) {
        if (self->stored_bytes[i] == SOURCE_SIZE_UNKNOWN)
            return error_set(err, STATUS_USAGE,
                             "ranks read files on a shared file system, not a pipe such as %s",
                             plan_paths(self->wanted)[i]);
        *all_bytes += self->stored_bytes[i];
    }
    uint64_t own = hash_bytes((span){(const uint8_t *)self->stored_bytes, count * sizeof(uint64_t)}, 0) / 2;
    TRY(ranks_trade(self->peers, own, err));
    return self->peers->numbers[0] == own ? STATUS_OK
                                          : error_set(err, STATUS_BAD_INPUT,
                                                      "the ranks see different inputs; put them on a shared "
                                                      "file system, and let nothing write to them");
}

static status agree_on_keys(const share_options *self, error *err)
{
    SCOPED_BUFFER text = {};
    key_list_fingerprint(self->wanted->keys, &text);
    key_list_save_types(self->wanted->keys, &text);
    TRY(buffer_status(&text, err));
    uint64_t own = hash_bytes(buffer_span(&text), 0) / 2;
    TRY(ranks_trade(self->peers, own, err));
    return self->peers->numbers[0] == own
               ? STATUS_OK
               : error_set(
                     err, STATUS_USAGE,
                     "the ranks would order keys differently; give them the same numasort, ICU and locale");
}

/* Moves an offset in one input to a record's start, or for an input that cannot be divided, to its nearer
 * end. */
static status align_offset(const share_options *self, size_t input, uint64_t *offset, error *err)
{
    /* -m checks each input's order, which takes one reader. */
    bool is_whole = self->wanted->check != CHECK_NONE;
    if (!is_whole)
        TRY(boundary_find(&self->boundaries, input, offset, &is_whole, err));
    if (is_whole)
        *offset = *offset < self->stored_bytes[input] / 2 ? 0 : self->stored_bytes[input];
    return STATUS_OK;
}

/* Offsets here count through all inputs, as they are stored. */
static status find_start(const share_options *self, uint64_t all_bytes, uint64_t *start, error *err)
{
    size_t rank = ranks_own(self->peers), count = ranks_count(self->peers), input = 0;
    uint64_t nominal = all_bytes / count * rank + all_bytes % count * rank / count;
    for (*start = 0; input < plan_input_count(self->wanted) && *start + self->stored_bytes[input] <= nominal;
         input++)
        *start += self->stored_bytes[input];
    uint64_t offset = input >= self->boundaries.first_input ? nominal - *start : 0;
    if (offset)
        TRY(align_offset(self, input, &offset, err));
    *start += offset;
    return STATUS_OK;
}

status share_take(const share_options *self, uint64_t *share_bytes, error *err)
{
    ranks *peers = self->peers;
    size_t rank = ranks_own(peers);
    uint64_t all_bytes = 0, start = 0;
    TRY(agree_on_inputs(self, &all_bytes, err));
    TRY(agree_on_keys(self, err));
    TRY(find_start(self, all_bytes, &start, err));
    TRY(ranks_trade(peers, start, err));
    /* Starts can be out of order only around a record past the limit, which an earlier rank will refuse. */
    for (size_t i = 0; i < rank; i++)
        start = size_max(start, peers->numbers[i]);
    uint64_t end = rank + 1 < ranks_count(peers) ? size_max(start, peers->numbers[rank + 1]) : all_bytes;
    *share_bytes = end - start;

    uint64_t input_start = 0;
    for (size_t i = 0; i < plan_input_count(self->wanted); input_start += self->stored_bytes[i++]) {
        uint64_t bytes = self->stored_bytes[i];
        uint64_t from = size_clamp(start, input_start, input_start + bytes) - input_start;
        uint64_t to = size_clamp(end, input_start, input_start + bytes) - input_start;
        feed_set_stretch(self->boundaries.inputs, i,
                         from == to ? (input_stretch){}
                                    : (input_stretch){from, to == bytes ? UINT64_MAX : to});
    }
    return STATUS_OK;
}
