#include "merge/ladder.h"

static row head_of(const slicer *self, const strand *own)
{
    row head;
    entry_read(self->options.context->layout, own->reading.now.at, &head);
    return head;
}

ALWAYS_INLINE int compare_head(vector_path path, const slicer *self, const strand *own, const row *other)
{
    row head = head_of(self, own);
    return order_compare(path, row_key(&head), row_key(other));
}
VECTOR_VARIANTS(int, return, compare_head, (const slicer *self, const strand *own, const row *other), self,
                own, other);

static void add_rung(slicer *self, strand *added)
{
    row head = head_of(self, added);
    size_t low = 0;
    for (size_t high = self->rungs; low < high;) {
        size_t middle = (low + high) / 2;
        int order = compare_head_variants[self->options.context->path](self, self->active[middle], &head);
        if (order ? order > 0 : self->active[middle] > added)
            low = middle + 1;
        else
            high = middle;
    }
    memmove(self->active + low + 1, self->active + low, (self->rungs++ - low) * sizeof *self->active);
    self->active[low] = added;
}

status ladder_gather(slicer *self, size_t *count, error *err)
{
    for (size_t i = self->rungs; i < self->active_count; i++) {
        strand *own = self->active[i];
        if (own->rows_left) {
            TRY(cursor_fill(&own->reading, err));
            add_rung(self, own);
        }
    }
    self->active_count = self->rungs;
    row *rows = self->options.kernel.rows;
    do {
        strand *lowest = self->active[--self->rungs];
        lowest->reading.now.at =
            entry_read(self->options.context->layout, lowest->reading.now.at, &rows[(*count)++]);
        lowest->rows_left--;
    } while (self->options.keeps_keys_whole && self->rungs &&
             !compare_head_variants[self->options.context->path](self, self->active[self->rungs - 1], rows));
    return STATUS_OK;
}
