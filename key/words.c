#include "key/words.h"

#include "key/binary.h"

static bool add_field(key_words *self, const key_spec *spec, binary_type type, size_t offset)
{
    if (self->field_count == MOST_WORD_FIELDS)
        return false;
    const word_field *last = &self->fields[self->field_count - (self->field_count > 0)];
    unsigned shift = self->field_count ? last->shift + 8U * last->type.bytes : 64;
    if (shift + 8U * type.bytes > 64) {
        shift = 0;
        self->count++;
    }
    uint64_t all = UINT64_MAX << (64 - 8 * type.bytes);
    self->fields[self->field_count++] = (word_field){
        type, offset, self->count - 1, shift, spec->descending ? all : 0, spec->nulls_first ? 0 : all};
    return true;
}

static bool add_key(key_words *self, const key_spec *spec, const key_field *field)
{
    if (field->kind != FIELD_BYTES || spec->rule.kind != RULE_UNGROUPED || spec->unordered)
        return false;
    if (spec->type == TYPE_BINARY)
        return add_field(self, spec, spec->binary, field->offset);
    bool is_raw = spec->type == TYPE_TEXT && !spec->nocase && !spec->locale;
    for (size_t at = 0; is_raw && at < field->length; at += sizeof(uint64_t)) {
        binary_type bytes = {'u', (uint8_t)size_min(field->length - at, sizeof(uint64_t)), true};
        is_raw = add_field(self, spec, bytes, field->offset + at);
    }
    return is_raw;
}

key_words key_words_find(const key_list *list, size_t record_bytes)
{
    key_words self = {.record_bytes = record_bytes};
    for (size_t i = 0; i < key_list_count(list); i++)
        if (list->nulls.bytes || !add_key(&self, key_list_spec(list, i), &key_list_fields(list)[i]))
            return (key_words){};
    return self;
}

ALWAYS_INLINE void add_bits(word_field field, binary_type type, const uint8_t *records, size_t stride,
                            size_t count, uint64_t *made)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t stored = 0;
        memcpy(&stored, records + i * stride + field.offset, type.bytes);
        span cell = {(const uint8_t *)&stored, type.bytes};
        uint64_t bits = binary_is_nan(type, cell) ? field.null_bits : binary_ordered(type, cell) ^ field.flip;
        bits &= UINT64_MAX << (64 - 8 * type.bytes);
        made[i] = field.shift ? made[i] | bits >> field.shift : bits;
    }
}

ALWAYS_INLINE void add_bits_of_width(word_field field, uint8_t bytes, const uint8_t *records, size_t stride,
                                     size_t count, uint64_t *made)
{
    /* A sign bit is one more to flip. */
    field.flip ^= (uint64_t)(field.type.kind == 'i') << 63;
    if (field.type.kind == 'f')
        add_bits(field, (binary_type){'f', bytes, field.type.big_endian}, records, stride, count, made);
    else if (field.type.big_endian)
        add_bits(field, (binary_type){'u', bytes, true}, records, stride, count, made);
    else
        add_bits(field, (binary_type){'u', bytes, false}, records, stride, count, made);
}

ALWAYS_INLINE void make_words(vector_path path, const key_words *self, size_t word, const uint8_t *records,
                              size_t count, uint64_t *made)
{
    (void)path;
    for (const word_field *field = self->fields; field < self->fields + self->field_count; field++) {
        if (field->word != word)
            continue;
        if (field->type.bytes == sizeof(uint64_t))
            add_bits_of_width(*field, sizeof(uint64_t), records, self->record_bytes, count, made);
        else if (field->type.bytes == sizeof(uint32_t))
            add_bits_of_width(*field, sizeof(uint32_t), records, self->record_bytes, count, made);
        else
            add_bits_of_width(*field, field->type.bytes, records, self->record_bytes, count, made);
    }
}
VECTOR_VARIANTS(void, , make_words,
                (const key_words *self, size_t word, const uint8_t *records, size_t count, uint64_t *made),
                self, word, records, count, made);

void key_words_make(const key_words *self, vector_path path, size_t word, const uint8_t *records,
                    size_t count, uint64_t *made)
{
    make_words_variants[path](self, word, records, count, made);
}
