/* --by: keys, each a field and then words in any order. What the words imply for each other is settled once
 * the key has been read whole. */
#include "base/show.h"
#include "key/group.h"
#include "key/listed.h"
#include "key/naming.h"
#include "key/syntax.h"

constexpr size_t MOST_NAME_WORDS = 256;

typedef struct key_draft {
    key_spec spec;
    key_field field;
    bool has_direction, has_nulls;
    /* Where these stand, for faults. */
    const uint8_t *type_place, *text_option_place, *group_place, *rule_place, *label_place;
    /* Where the name ends, and then each clause. */
    const uint8_t *ends[1 + MOST_LONGER_NAMES];
    size_t end_count;
} key_draft;

static status parse_byte_range(key_syntax *self, key_draft *key)
{
    uint64_t offset, length;
    TRY(syntax_expect(self, '@'));
    TRY(syntax_whole_number(self, 0, &offset));
    TRY(syntax_expect(self, ':'));
    const uint8_t *place = syntax_place(self);
    if (ascii_is_digit(*place)) {
        TRY(syntax_whole_number(self, 1, &length));
    } else if (syntax_is_binary_type(syntax_word(self), &key->spec.binary)) {
        key->spec.type = TYPE_BINARY;
        key->spec.declared = true;
        length = key->spec.binary.bytes;
    } else {
        return syntax_fault(self, place, "expected a length, or a type such as u8, i32le, u64be or f64le");
    }
    key->field = (key_field){.kind = FIELD_BYTES, .offset = offset, .length = length};
    key->spec.fixed_bytes = true;
    return STATUS_OK;
}

static status parse_field(key_syntax *self, size_t name_bytes, key_draft *key)
{
    const uint8_t *place = syntax_place(self);
    buffer name = {};
    if (name_bytes) {
        buffer_append(&name, place, name_bytes);
        self->in.at += name_bytes;
        return syntax_keep(self, STATUS_OK, &name, &key->spec.name);
    }
    if (place[0] == '@' && ascii_is_digit(place[1])) {
        TRY(parse_byte_range(self, key));
        buffer_append(&name, place, reader_since(&self->in, place).bytes);
        return syntax_keep(self, STATUS_OK, &name, &key->spec.name);
    }
    TRY(syntax_keep(self, syntax_name(self, &name), &name, &key->spec.name));
    text_reader written = {place, self->in.at};
    span digits = reader_digits(&written);
    if (written.at < written.end) {
        span last = digits.bytes && reader_take(&written, '-') ? reader_digits(&written) : (span){};
        if (last.bytes && written.at == written.end) {
            key->field.number = digits_value(digits);
            key->field.last_number = digits_value(last);
        }
        return STATUS_OK;
    }
    key->field = (key_field){.kind = FIELD_NUMBER, .number = digits_value(digits)};
    key->field.needs_header = self->has_header && !key_field_is_position(&key->field);
    return STATUS_OK;
}

static status parse_locale(key_syntax *self, const uint8_t *place, key_spec *spec)
{
    SCOPED_BUFFER tag = {};
    if (syntax_take(self, '(')) {
        place = syntax_place(self);
        TRY(syntax_value(self, ")", &tag));
        TRY(syntax_expect(self, ')'));
    }
    return syntax_mark(self, place, unicode_find_locale(buffer_span(&tag), &spec->locale, self->err));
}

static status parse_type_or_rule(key_syntax *self, span word, key_draft *key)
{
    bool known;
    TRY(syntax_type(self, word, &key->spec, &known));
    if (known) {
        key->type_place = word.data;
        return STATUS_OK;
    }
    TRY(syntax_rule(self, word, &key->spec.rule, &known));
    if (known) {
        key->rule_place = word.data;
        return STATUS_OK;
    }
    if (!word.bytes)
        return syntax_fault(
            self, word.data,
            "this does not belong here; put a name that is not one plain word in double quotes");
    if (key->spec.rule.kind == RULE_EACH_VALUE)
        return syntax_fault(
            self, word.data,
            "unknown word %s; the rules are substring, range, step, all, count and date parts such as "
            "year, month-name or day-of-week",
            show_value(word).text);
    return syntax_fault(
        self, word.data,
        "unknown word %s; expected text, num, date, size, ip, duration, natural, list, asc, desc, none, "
        "nocase, locale, nulls or group; keys are separated by commas, and a name with spaces needs double "
        "quotes",
        show_value(word).text);
}

static status parse_word(key_syntax *self, key_draft *key)
{
    key_spec *spec = &key->spec;
    span word = syntax_word(self);
    if (ascii_is_word(word, "asc") || ascii_is_word(word, "desc") || ascii_is_word(word, "none")) {
        if (key->has_direction)
            return syntax_fault(self, word.data, "the key has a direction already");
        key->has_direction = true;
        spec->descending = ascii_is_word(word, "desc");
        spec->unordered = ascii_is_word(word, "none");
    } else if (ascii_is_word(word, "nulls")) {
        if (key->has_nulls)
            return syntax_fault(self, word.data, "the key has a place for nulls already");
        key->has_nulls = true;
        spec->nulls_first = syntax_take_word(self, "first");
        if (!spec->nulls_first && !syntax_take_word(self, "last"))
            return syntax_fault(self, syntax_place(self), "expected nulls first or nulls last");
    } else if (ascii_is_word(word, "nocase")) {
        key->text_option_place = word.data;
        spec->nocase = true;
    } else if (ascii_is_word(word, "locale")) {
        key->text_option_place = word.data;
        return spec->locale ? syntax_fault(self, word.data, "the key has a locale already")
                            : parse_locale(self, word.data, spec);
    } else if (ascii_is_word(word, "group")) {
        if (spec->rule.kind != RULE_UNGROUPED)
            return syntax_fault(self, word.data,
                                "the key has a group already; name the field again for another level");
        spec->rule.kind = RULE_EACH_VALUE;
        key->group_place = word.data;
    } else if (ascii_is_word(word, "as")) {
        key->label_place = word.data;
        return spec->rule.label ? syntax_fault(self, word.data, "the group has a name already")
                                : syntax_label(self, &spec->rule.label);
    } else {
        return parse_type_or_rule(self, word, key);
    }
    return STATUS_OK;
}

static key_type implied_type(const key_spec *spec)
{
    if (spec->rule.kind == RULE_DATE_PART)
        return TYPE_DATE;
    if (spec->rule.kind == RULE_STEP)
        return TYPE_NUMBER;
    return spec->nocase || spec->locale || spec->fixed_bytes || spec->rule.kind == RULE_SUBSTRING ? TYPE_TEXT
                                                                                                  : TYPE_OPEN;
}

static status check_words_agree(key_syntax *self, const key_list *list, const key_draft *key)
{
    const key_spec *spec = &key->spec;
    bool is_number =
        key_type_is_figure(spec->type) || spec->type == TYPE_BINARY || spec->type == TYPE_ADDRESS;
    if (key->text_option_place && (is_number || spec->type == TYPE_DATE))
        return syntax_fault(self, key->text_option_place, "this applies to text, not to numbers or dates");
    if (spec->locale && spec->type == TYPE_LIST)
        return syntax_fault(self, key->type_place, "a list cannot have a locale");
    if (spec->type == TYPE_BINARY && key->field.length != spec->binary.bytes)
        return syntax_fault(self, key->type_place,
                            "a binary type needs a fixed field of its size, as in @8:i64le");
    if (spec->rule.kind == RULE_STEP && !is_number)
        return syntax_fault(self, key->rule_place, "step needs a key of type num, size, duration or ip");
    if (spec->rule.kind == RULE_DATE_PART && spec->type != TYPE_DATE)
        return syntax_fault(self, key->rule_place, "%s needs a key of type date", spec->rule.part->word);
    if (spec->rule.label && spec->rule.kind == RULE_UNGROUPED)
        return syntax_fault(self, key->label_place, "as names the label of a group; add the word group");
    for (size_t i = 0; spec->rule.label && i < key_list_count(list); i++) {
        const char *taken = key_list_spec(list, i)->rule.label;
        if (taken && strcmp(taken, spec->rule.label) == 0)
            return syntax_fault(self, key->label_place, "another group has this name");
    }
    return STATUS_OK;
}

static status parse_key(key_syntax *self, size_t name_bytes, key_draft *key)
{
    const key_list *list = self->list;
    key_spec *spec = &key->spec;
    *key = (key_draft){.field.kind = FIELD_NAME};
    TRY(parse_field(self, name_bytes, key));
    for (;;) {
        const uint8_t *end = self->in.at;
        while (ascii_is_space(end[-1]))
            end--;
        if (key->end_count < COUNT_OF(key->ends))
            key->ends[key->end_count++] = end;
        if (strchr(",;", *syntax_place(self)))
            break;
        TRY(parse_word(self, key));
    }
    if (!spec->declared)
        spec->type = implied_type(spec);
    TRY(check_words_agree(self, list, key));
    if (spec->type == TYPE_LIST)
        TRY(listed_index(list, spec, self->err));
    if (spec->rule.kind == RULE_STEP)
        TRY(syntax_steps(self, key->rule_place, spec));

    /* The votes may yet settle how a bound is read, so it need only fit one way. */
    key_spec trial = *spec;
    trial.mark = spec->mark_declared ? spec->mark : MARK_POINT;
    trial.order = spec->order_declared ? spec->order : ORDER_DAY_FIRST;
    status result = group_check(list, &trial, self->err);
    if (result == STATUS_USAGE && !spec->mark_declared && !spec->order_declared) {
        trial.mark = MARK_COMMA;
        trial.order = ORDER_MONTH_FIRST;
        result = group_check(list, &trial, self->err);
    }
    return syntax_mark(self, key->rule_place, result);
}

status syntax_key(key_syntax *self, size_t name_bytes, key_spec *spec)
{
    key_draft key;
    status result = parse_key(self, name_bytes, &key);
    if (result != STATUS_OK)
        key_spec_free(&key.spec);
    *spec = key.spec;
    return result;
}

/* The end of the next word that could be part of an unquoted name, or null at the end of the key. */
static const uint8_t *pass_name_word(const uint8_t *at)
{
    while (ascii_is_space(*at))
        at++;
    const uint8_t *start = at;
    for (size_t depth = 0; *at && (depth || (!ascii_is_space(*at) && *at != ',' && *at != ';')); at++)
        depth += (size_t)(*at == '(') - (size_t)(*at == ')' && depth);
    return at > start ? at : nullptr;
}

/* A key that reads a list or names a label is meant as one, whatever is wrong with it. */
static bool may_be_longer_name(status result, const key_draft *key)
{
    return result == STATUS_USAGE && !key->spec.list_path && !key->spec.rule.label;
}

/* After a fault, takes more words into the name until the rest makes sense. */
static status parse_with_shortest_name(key_syntax *self, const uint8_t *start, key_draft *key)
{
    status result = parse_key(self, 0, key);
    if (!self->has_header || *start == '"' || key->field.kind == FIELD_BYTES)
        return result;
    const uint8_t *end = start;
    for (size_t words = 0; words < MOST_NAME_WORDS && may_be_longer_name(result, key); words++) {
        end = pass_name_word(end);
        if (!end)
            break;
        key_spec_free(&key->spec);
        self->in.at = start;
        result = parse_key(self, (size_t)(end - start), key);
        key->field.needs_header = true;
    }
    return result;
}

/* The name may also take in any clauses at its end, unless a rule or a label is left without its group. */
static void list_longer_names(const uint8_t *start, key_draft *key)
{
    key_field *field = &key->field;
    bool is_quoted = !field->needs_header && memchr(start, '"', (size_t)(key->ends[0] - start));
    for (size_t i = 1; !is_quoted && field->kind != FIELD_BYTES && i < key->end_count; i++) {
        const uint8_t *end = key->ends[i];
        bool needs_group =
            (key->rule_place && key->rule_place >= end) || (key->label_place && key->label_place >= end);
        if (end - start <= UINT16_MAX && !(needs_group && key->group_place && key->group_place < end))
            field->longer_bytes[field->longer_count++] = (uint16_t)(end - start);
    }
}

static status parse_keys(key_list *self, const char *text, bool has_header, error *err)
{
    key_syntax syntax = {(const uint8_t *)text, reader_of(span_of_text(text)), err, self, has_header};
    if (!syntax_take_word(&syntax, "order") || !syntax_take_word(&syntax, "by") ||
        (has_header && strchr(",;", *syntax_place(&syntax))))
        syntax.in.at = syntax.start;
    do {
        const uint8_t *start = syntax_place(&syntax);
        key_draft key;
        status result = parse_with_shortest_name(&syntax, start, &key);
        if (result != STATUS_OK) {
            key_spec_free(&key.spec);
            return result;
        }
        if (has_header) {
            key.field.by = text;
            key.field.written = (const char *)start;
            list_longer_names(start, &key);
        }
        TRY(key_list_append(self, &key.spec, key.field, err));
    } while (syntax_take(&syntax, ','));
    syntax_take(&syntax, ';');
    if (*syntax_place(&syntax))
        return syntax_fault(&syntax, syntax.in.at,
                            "nothing can follow the semicolon; keys are separated by commas");
    return STATUS_OK;
}

status key_list_parse(key_list *self, const char *text, error *err)
{
    return parse_keys(self, text, false, err);
}

status key_list_parse_for_header(key_list *self, const char *text, error *err)
{
    return parse_keys(self, text, true, err);
}
