#include "key/naming.h"

#include "key/syntax.h"

static key_syntax syntax_at(const key_field *field, const key_list *list, error *err)
{
    return (key_syntax){(const uint8_t *)field->by, reader_of(span_of_text(field->written)), err, list,
                        false};
}

status key_list_choose_name(key_list *self, size_t index, size_t which, bool reversed, error *err)
{
    key_field *field = &BUFFER_ITEMS(&self->fields, key_field)[index];
    /* The key is checked against those before it, as it was the first time. */
    key_list before = *self;
    before.specs.bytes = index * sizeof(key_spec);
    before.has_operands = field->is_operand;
    key_syntax syntax = syntax_at(field, &before, err);
    key_spec spec;
    TRY(syntax_key(&syntax, key_field_name(field, which).bytes, &spec));
    spec.descending ^= reversed && !spec.unordered && !field->is_operand;
    key_spec_free(key_list_spec(self, index));
    *key_list_spec(self, index) = spec;
    *field = (key_field){.kind = FIELD_NAME, .name = spec.name, .is_operand = field->is_operand};
    return STATUS_OK;
}

status key_field_check_name(const key_field *field, size_t name_bytes, error *err)
{
    key_syntax syntax = syntax_at(field, &(key_list){.has_operands = field->is_operand}, err);
    key_spec spec;
    TRY(syntax_key(&syntax, name_bytes, &spec));
    key_spec_free(&spec);
    return STATUS_OK;
}
