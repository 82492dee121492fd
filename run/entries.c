/* The loops that copy entries. */
#include "run/run.h"

ALWAYS_INLINE size_t copy_rows(vector_path path, entry_layout layout, const row *rows, size_t count,
                               uint8_t *to, size_t *room, run_position *size)
{
    (void)path;
    size_t left = *room, done = 0;
    uint64_t record_bytes = 0;
    for (; done < count; done++) {
        __builtin_prefetch(row_prefetch_record(rows, done, count)->key);
        row next = rows[done];
        size_t bytes = entry_bytes(layout, &next);
        if (bytes > left)
            break;
        entry_write(layout, &next, to);
        to += bytes;
        left -= bytes;
        record_bytes += next.record_bytes;
    }
    *room -= left;
    size->rows += done;
    size->record_bytes += record_bytes;
    return done;
}
VECTOR_VARIANTS(size_t, return, copy_rows,
                (entry_layout layout, const row *rows, size_t count, uint8_t *to, size_t *room,
                 run_position *size),
                layout, rows, count, to, room, size);

size_t entries_write(const run_context *context, const row *rows, size_t count, uint8_t *to, size_t *room,
                     run_position *size)
{
    return copy_rows_variants[context->path](context->layout, rows, count, to, room, size);
}

ALWAYS_INLINE size_t strip(vector_path path, entry_layout layout, span entries, uint8_t *to)
{
    (void)path;
    size_t bytes = 0;
    for (const uint8_t *at = entries.data; at < entries.data + entries.bytes;) {
        row next;
        at = entry_read(layout, at, &next);
        lanes_copy(to + bytes, next.record, next.record_bytes);
        bytes += next.record_bytes;
    }
    return bytes;
}
VECTOR_VARIANTS(size_t, return, strip, (entry_layout layout, span entries, uint8_t *to), layout, entries, to);

size_t entries_strip(const run_context *context, span entries, uint8_t *to)
{
    return strip_variants[context->path](context->layout, entries, to);
}

uint8_t *entries_unpack(const run_context *context, const uint64_t *items, size_t count, row *rows,
                        uint8_t *to)
{
    to = key_unpack_records(&context->packing, context->path, items, count,
                            (packed_spacing){true, ENTRY_HEADER_BYTES}, rows, to);
    key_unpack_keys(&context->packing, context->path, rows, count);
    for (size_t i = 0; i < count; i++)
        entry_write_header(context->layout, &rows[i], (uint8_t *)rows[i].key - ENTRY_HEADER_BYTES);
    return to;
}

ALWAYS_INLINE uint8_t *restore(vector_path, entry_layout layout, span text, bool has_headers, row *rows,
                               size_t count, uint8_t *to)
{
    for (size_t i = 0; i < count; i++) {
        row_prefetch_record(rows, i, count);
        const span rest = row_record(&rows[i]);
        uint32_t bytes = (uint32_t)(text.bytes + rest.bytes);
        if (has_headers)
            to = entry_write_header(layout, &(row){.key_bytes = bytes - 1, .record_bytes = bytes}, to);
        rows[i] = (row){to, to, bytes - 1, bytes};
        lanes_copy_joined(to, text, rest);
        to += bytes;
    }
    return to;
}
VECTOR_VARIANTS(uint8_t *, return, restore,
                (entry_layout layout, span text, bool has_headers, row *rows, size_t count, uint8_t *to),
                layout, text, has_headers, rows, count, to);

uint8_t *entries_restore(const run_context *context, size_t bin, bool has_headers, row *rows, size_t count,
                         uint8_t *to)
{
    return restore_variants[context->path](context->layout, bins_clipped_text(context->binning, bin),
                                           has_headers, rows, count, to);
}
