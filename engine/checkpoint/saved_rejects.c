#include "engine/checkpoint/saved_rejects.h"

#include "base/hash.h"
#include "base/scoped.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>

/* Each piece stands behind its length, a u64. This bit of it says that the piece is reasons. */
constexpr uint64_t IS_REASONS = (uint64_t)1 << 63;

status saved_rejects_copy(saved_rejects *self, rejects *from, scratch *temp, size_t end, error *err)
{
    SCOPED_BUFFER room = {};
    for (; self->copied_pieces < end; self->copied_pieces++) {
        reject_piece next = rejects_piece(from, self->copied_pieces);
        uint8_t *length = buffer_reserve(&room, sizeof(uint64_t) + next.extent.bytes);
        if (!length)
            return error_no_memory(err);
        store64(length, next.extent.bytes | (next.is_reasons ? IS_REASONS : 0));
        TRY(scratch_read(temp, next.extent, length + sizeof(uint64_t), err));
        scratch_release(temp, next.extent);
        self->checksum = hash_bytes((span){length + sizeof(uint64_t), next.extent.bytes}, self->checksum);
        TRY(growing_file_append(&self->file, (span){length, sizeof(uint64_t) + next.extent.bytes}, err));
    }
    return STATUS_OK;
}

/* `to` may be null. */
static status read_pieces(const saved_rejects *self, saved_rejects_end end, size_t most_piece_bytes,
                          rejects *to, uint64_t *checksum, error *err)
{
    const char *path = self->file.path.text;
    SCOPED_FD fd = system_open(path, O_RDONLY | O_NOFOLLOW, 0, nullptr);
    if (fd < 0)
        return error_system(err, errno, "cannot read %s", path);
    SCOPED_BUFFER piece = {};
    *checksum = self->checksum;
    for (uint64_t at = self->file.bytes, length = 0; at < end.bytes;
         at += sizeof length + (length & ~IS_REASONS)) {
        size_t got = 0;
        TRY(system_read_at(fd, path, &length, sizeof length, at, &got, err));
        uint64_t bytes = length & ~IS_REASONS;
        if (got < sizeof length || bytes > size_min(end.bytes - at, most_piece_bytes))
            break;
        if (!buffer_reserve(&piece, bytes))
            return error_no_memory(err);
        TRY(system_read_at(fd, path, piece.data, bytes, at + sizeof length, &got, err));
        *checksum = hash_bytes((span){piece.data, got}, *checksum);
        if (to)
            TRY(rejects_replay(to, (span){piece.data, got}, length & IS_REASONS, err));
    }
    return STATUS_OK;
}

status saved_rejects_replay(saved_rejects *self, saved_rejects_end end, size_t most_piece_bytes, rejects *to,
                            bool *is_whole, error *err)
{
    *is_whole = end.bytes <= self->file.bytes;
    if (*is_whole)
        return STATUS_OK;
    uint64_t checksum = 0;
    status result = read_pieces(self, end, most_piece_bytes, nullptr, &checksum, err);
    *is_whole = result == STATUS_OK && checksum == end.checksum;
    if (!*is_whole)
        return result == STATUS_NO_MEMORY ? result : STATUS_OK;
    TRY(read_pieces(self, end, most_piece_bytes, to, &checksum, err));
    if (checksum != end.checksum)
        return error_set(err, STATUS_SYSTEM, "%s could not be read a second time", self->file.path.text);
    self->file.bytes = end.bytes;
    self->checksum = end.checksum;
    return STATUS_OK;
}
