#include "key/computed.h"

#include <math.h>

#define SIGN_BIT ((uint64_t)1 << 63)

static void add_word(computed_key *self, uint64_t word)
{
    if (self->bytes + sizeof word <= self->room_bytes)
        store64_big(self->room + self->bytes, word);
    self->bytes += sizeof word;
}

static void add_byte(computed_key *self, uint8_t byte)
{
    if (self->bytes < self->room_bytes)
        self->room[self->bytes] = byte;
    self->bytes++;
}

void computed_key_add_integer(computed_key *self, int64_t value, bool descending)
{
    add_word(self, (uint64_t)value ^ (descending ? ~SIGN_BIT : SIGN_BIT));
}

void computed_key_add_real(computed_key *self, double value, bool descending)
{
    double directed = (descending ? -value : value) + 0.0;
    uint64_t bits = load64(&directed);
    add_word(self, isnan(value) ? UINT64_MAX : bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
}

void computed_key_add_text(computed_key *self, span value, bool descending)
{
    /* Zero ends the text, so the two lowest bytes take two each. */
    uint8_t flip = descending ? 0xFF : 0;
    for (size_t i = 0; i < value.bytes; i++) {
        if (value.data[i] <= 1)
            add_byte(self, 1 ^ flip);
        add_byte(self, (uint8_t)(value.data[i] + (value.data[i] <= 1)) ^ flip);
    }
    add_byte(self, flip);
}

status key_compute(const key_function *function, size_t prefix_bytes, key_batch *batch, error *err)
{
    for (batch->done = 0; batch->done < batch->count; batch->done++) {
        row *next = &batch->rows[batch->done];
        computed_key key = {batch->room, (size_t)(batch->room_end - batch->room), prefix_bytes};
        int code = function->compute(function->context, next->record, next->record_bytes, &key);
        if (code)
            return error_set(err, STATUS_BAD_RECORD, "the key function returned %d", code);
        batch->wanted_bytes = key.bytes;
        if (key.bytes > key.room_bytes)
            break;
        next->key = batch->room;
        next->key_bytes = (uint32_t)key.bytes;
        batch->room += key.bytes;
    }
    return STATUS_OK;
}
