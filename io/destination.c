#include "io/destination.h"

#include "base/scoped.h"
#include "io/packer.h"

status destination_name(destination *self, const char *path, const output_options *options, error *err)
{
    *self = (destination){.path = strdup(path), .options = options};
    return self->path ? STATUS_OK : error_no_memory(err);
}

void destination_adopt(destination *self, output *given)
{
    *self = (destination){.owned = given};
}

void destination_clear(destination *self)
{
    output_destroy(self->joined);
    /* The first rank has renamed or removed the file by now, unless it was killed. */
    if (self->joined_path && !self->owned)
        unlink(self->joined_path);
    output_destroy(self->owned);
    free(self->joined_path);
    free(self->path);
    *self = (destination){};
}

codec destination_codec(const destination *self)
{
    return self->path && !self->options->is_raw ? codec_of_path(self->path, nullptr) : CODEC_NONE;
}

static status create(destination *self, error *err)
{
    return self->owned ? STATUS_OK : output_open(self->path, self->options, &self->owned, err);
}

status destination_create(destination *self, const ranks *peers, error *err)
{
    return ranks_is_first(peers) ? create(self, err) : STATUS_OK;
}

status destination_keep_contents(destination *self, error *err)
{
    staged_file *staged = self->owned ? output_staged(self->owned) : nullptr;
    return staged ? staged_file_keep_contents(staged, &self->end, err) : STATUS_OK;
}

status destinations_join(destination *files, size_t count, ranks *peers, error *err)
{
    if (!ranks_are_several(peers))
        return STATUS_OK;
    SCOPED_BUFFER own = {};
    SCOPED_BUFFER paths = {};
    for (size_t i = 0; ranks_is_first(peers) && i < count; i++) {
        const char *path = "";
        TRY(create(&files[i], err));
        TRY(output_publish(files[i].owned, &path, err));
        buffer_append(&own, path, strlen(path) + 1);
    }
    TRY(buffer_status(&own, err));
    TRY(ranks_gather(peers, buffer_span(&own), &paths, err));
    const char *path = buffer_text(&paths);
    for (size_t i = 0; i < count; i++, path += strlen(path) + 1) {
        files[i].rank = ranks_own(peers);
        files[i].joined_path = strdup(path);
        if (!files[i].joined_path)
            return error_no_memory(err);
    }
    return STATUS_OK;
}

status destination_open(destination *self, error *err)
{
    if (!self->joined_path)
        return create(self, err);
    return self->joined ? STATUS_OK
                        : output_join(self->joined_path, self->rank, self->options, &self->joined, err);
}

output *destination_output(const destination *self)
{
    return self->joined_path ? self->joined : self->owned;
}

uint64_t destination_claim(destination *self, uint64_t bytes)
{
    self->end += bytes;
    return self->end - bytes;
}

void destination_claim_records(destination *self, uint64_t bytes)
{
    self->end += bytes;
    self->has_records |= bytes != 0;
}

status destination_append(destination *self, span stored, error *err)
{
    return output_write(destination_output(self), destination_claim(self, stored.bytes), stored, err);
}

status destination_close(destination *self, bool parks, error *err)
{
    if (!destination_output(self))
        return STATUS_OK;
    TRY(output_finish(destination_output(self), err));
    output_destroy(self->joined);
    self->joined = nullptr;
    return parks && !self->joined_path ? output_park(self->owned, err) : STATUS_OK;
}

static status close_one(void *files, size_t index, error *err)
{
    return destination_close((destination *)files + index, false, err);
}

static status finish_owned(void *files, size_t index, error *err)
{
    output *owned = ((destination *)files)[index].owned;
    return owned ? output_finish(owned, err) : STATUS_OK;
}

status destinations_finish(destination *files, size_t count, ranks *peers, spreader workers, error *err)
{
    TRY(spread(workers, count, close_one, files, err));
    TRY(ranks_trade(peers, 0, err));
    return spread(workers, count, finish_owned, files, err);
}

status destination_pack(codec compression, const char *encoding, span text, bool ends_file, buffer *stored,
                        error *err)
{
    SCOPED(packer) *packing = nullptr;
    TRY(packer_create(compression, encoding, &packing, err));
    if (text.bytes)
        TRY(packer_pack(packing, text, stored, err));
    return ends_file ? packer_finish(packing, stored, err) : STATUS_OK;
}
