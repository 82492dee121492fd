#include "engine/job/destination.h"

#include <unistd.h>

status destination_open(destination *self, const char *path, const output_options *options,
                        const ranks *peers, error *err)
{
    *self =
        (destination){.options = *options, .compression = path ? codec_of_path(path, nullptr) : CODEC_NONE};
    if (!ranks_is_first(peers))
        return STATUS_OK;
    return output_open(path, options, &self->target, err);
}

void destination_close(destination *self)
{
    output_destroy(self->target);
    /* The first rank has renamed or removed it by now, unless it was killed. */
    if (self->joined_path.bytes)
        unlink(buffer_text(&self->joined_path));
    buffer_free(&self->joined_path);
    packer_destroy(self->packing);
    *self = (destination){};
}

status destination_join(destination *self, ranks *peers, error *err)
{
    if (self->is_joined || !ranks_are_several(peers))
        return STATUS_OK;
    const char *path = "";
    if (ranks_is_first(peers))
        TRY(output_share(self->target, &path, err));
    self->is_joined = true;
    TRY(ranks_gather(peers, span_of_text(path), &self->joined_path, err));
    return ranks_is_first(peers)
               ? STATUS_OK
               : output_join(buffer_text(&self->joined_path), &self->options, &self->target, err);
}

status destination_pack(destination *self, span text, const char *encoding, buffer *room, span *packed,
                        error *err)
{
    *packed = text;
    if (!text.bytes || (self->compression == CODEC_NONE && !encoding))
        return STATUS_OK;
    if (!self->packing)
        TRY(packer_create(self->compression, encoding, &self->packing, err));
    room->bytes = 0;
    TRY(packer_pack(self->packing, text, room, err));
    *packed = buffer_span(room);
    return STATUS_OK;
}

static status append(destination *self, span stored, bool writes, error *err)
{
    self->offset += stored.bytes;
    return writes && stored.bytes ? output_write(self->target, self->offset - stored.bytes, stored, err)
                                  : STATUS_OK;
}

static status pack_and_append(destination *self, span text, const char *encoding, bool writes, error *err)
{
    buffer room = {};
    span packed = text;
    status result = destination_pack(self, text, encoding, &room, &packed, err);
    if (result == STATUS_OK)
        result = append(self, packed, writes, err);
    buffer_free(&room);
    return result;
}

status destination_write(destination *self, span text, const char *encoding, error *err)
{
    return pack_and_append(self, text, encoding, true, err);
}

status destination_write_common(destination *self, span text, const char *encoding, const ranks *peers,
                                error *err)
{
    return pack_and_append(self, text, encoding, ranks_is_first(peers), err);
}

static status end_compression(destination *self, error *err)
{
    if (!self->packing)
        TRY(packer_create(self->compression, nullptr, &self->packing, err));
    buffer ending = {};
    status result = packer_finish(self->packing, &ending, err);
    if (result == STATUS_OK)
        result = append(self, buffer_span(&ending), true, err);
    buffer_free(&ending);
    return result;
}

status destination_finish(destination *self, ranks *peers, error *err)
{
    if (self->is_finished)
        return STATUS_OK;
    self->is_finished = true;
    if (!ranks_is_first(peers) && self->target) {
        TRY(output_finish(self->target, err));
        output_destroy(self->target);
        self->target = nullptr;
    }
    TRY(ranks_trade(peers, 0, err));
    if (self->target && self->compression != CODEC_NONE)
        TRY(end_compression(self, err));
    packer_destroy(self->packing);
    self->packing = nullptr;
    return self->target ? output_finish(self->target, err) : STATUS_OK;
}
