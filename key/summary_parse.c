/* --aggregate: calls, each FUNCTION[(FIELD [TYPE] [, SHARE])] [as NAME]. A field and its type are read as a
 * key of --by is. */
#include "base/show.h"
#include "key/naming.h"
#include "key/summary_plan.h"
#include "key/syntax.h"

constexpr size_t MOST_CALLS = KEY_LIMIT;

static const function_call FUNCTIONS[] = {
    {.kind = FUNCTION_COUNT, .word = "count"},
    {.kind = FUNCTION_DISTINCT, .word = "distinct"},
    {.kind = FUNCTION_SUM, .word = "sum"},
    {.kind = FUNCTION_MEAN, .word = "mean"},
    {.kind = FUNCTION_MIN, .word = "min"},
    {.kind = FUNCTION_MAX, .word = "max"},
    {.kind = FUNCTION_FIRST, .word = "first"},
    {.kind = FUNCTION_LAST, .word = "last"},
    {.kind = FUNCTION_QUANTILE, .word = "median", .share = {1, 2}},
    {.kind = FUNCTION_QUANTILE, .word = "quantile"},
};

bool summary_text_has_fields(const char *text)
{
    for (const char *bracket = text; (bracket = strchr(bracket, '(')); bracket++)
        if (bracket[1 + strspn(bracket + 1, " ")] != '*')
            return true;
    return false;
}

/* Up to a comma or the closing bracket. A name may hold an apostrophe, so that quotes only inside brackets.
 */
static span take_operand(key_syntax *syntax)
{
    const uint8_t *start = syntax_place(syntax);
    uint8_t quote = 0;
    for (size_t depth = 0; syntax->in.at < syntax->in.end; syntax->in.at++) {
        uint8_t byte = *syntax->in.at;
        if (quote)
            quote = byte == quote ? 0 : quote;
        else if (byte == '"' || (byte == '\'' && depth))
            quote = byte;
        else if (!depth && (byte == ',' || byte == ')'))
            break;
        else
            depth += (size_t)(byte == '(') - (size_t)(byte == ')');
    }
    return ascii_trim(reader_since(&syntax->in, start));
}

static status parse_share(key_syntax *syntax, proportion *share)
{
    static const char FAULT[] =
        "quantile takes a share from 0 to 1 after its field, as in quantile(ms, 0.99)";
    if (!syntax_take(syntax, ','))
        return syntax_fault(syntax, syntax_place(syntax), FAULT);
    const uint8_t *place = syntax_place(syntax);
    span whole = reader_digits(&syntax->in);
    span fraction = reader_take(&syntax->in, '.') ? reader_digits(&syntax->in) : (span){place, 0};
    if (fraction.bytes > NUMBER_WORD_DIGITS)
        return syntax_fault(syntax, place, "a share has 18 decimals at most");
    if ((!whole.bytes && !fraction.bytes) || digits_value(whole) > 1 ||
        (digits_value(whole) && digits_value(fraction)))
        return syntax_fault(syntax, place, FAULT);
    share->divisor = NUMBER_POWERS[fraction.bytes];
    share->value = digits_value(whole) * share->divisor + digits_value(fraction);
    return STATUS_OK;
}

static status add_operand(summary *self, function_call *call, bool has_header, error *err)
{
    for (const function_call *other = BUFFER_ITEMS(&self->calls, function_call); other < call; other++) {
        if (other->operand && function_use(other->kind) == function_use(call->kind) &&
            strcmp(other->operand, call->operand) == 0) {
            call->key = other->key;
            return STATUS_OK;
        }
    }
    call->key = key_list_count(self->keys);
    TRY((has_header ? key_list_parse_for_header : key_list_parse)(self->keys, call->operand, err));
    if (key_list_count(self->keys) == call->key + 1)
        return STATUS_OK;
    return error_set(err, STATUS_USAGE, "--aggregate: %s takes one field, not %s", call->word,
                     show_value(span_of_text(call->operand)).text);
}

static status parse_arguments(summary *self, key_syntax *syntax, function_call *call)
{
    bool has_brackets = syntax_take(syntax, '(');
    if (call->kind == FUNCTION_COUNT && (!has_brackets || syntax_take(syntax, '*'))) {
        call->kind = FUNCTION_ROWS;
        return has_brackets ? syntax_expect(syntax, ')') : STATUS_OK;
    }
    span operand = has_brackets ? take_operand(syntax) : (span){};
    if (!operand.bytes)
        return syntax_fault(syntax, syntax_place(syntax), "%s needs a field in brackets, as in %s(amount)",
                            call->word, call->word);
    if (call->kind == FUNCTION_QUANTILE && !call->share.divisor)
        TRY(parse_share(syntax, &call->share));
    TRY(syntax_expect(syntax, ')'));
    call->operand = strndup((const char *)operand.data, operand.bytes);
    return call->operand ? add_operand(self, call, syntax->has_header, syntax->err)
                         : error_no_memory(syntax->err);
}

static status parse_call(summary *self, key_syntax *syntax, size_t section)
{
    span word = syntax_word(syntax);
    const function_call *known = FUNCTIONS;
    while (known < FUNCTIONS + COUNT_OF(FUNCTIONS) && !ascii_is_word(word, known->word))
        known++;
    if (known == FUNCTIONS + COUNT_OF(FUNCTIONS))
        return syntax_fault(syntax, word.data,
                            "expected count, distinct, sum, mean, min, max, first, last, median or quantile");
    if (BUFFER_COUNT(&self->calls, function_call) == MOST_CALLS)
        return syntax_fault(syntax, word.data, "more than 1,024 functions; ask for fewer");
    buffer_append(&self->calls, known, sizeof *known);
    TRY(buffer_status(&self->calls, syntax->err));
    function_call *call =
        BUFFER_ITEMS(&self->calls, function_call) + BUFFER_COUNT(&self->calls, function_call) - 1;
    call->section = section;
    TRY(parse_arguments(self, syntax, call));
    return syntax_take_word(syntax, "as") ? syntax_label(syntax, &call->name) : STATUS_OK;
}

status summary_parse(summary *self, size_t section, const char *text, bool has_header, error *err)
{
    key_syntax syntax = {(const uint8_t *)text, reader_of(span_of_text(text)), err, self->keys, has_header};
    do
        TRY(parse_call(self, &syntax, section));
    while (syntax_take(&syntax, ','));
    if (*syntax_place(&syntax))
        return syntax_fault(&syntax, syntax.in.at, "expected a comma, or as NAME");
    return STATUS_OK;
}

static status bind_operand(const function_call *call, key_spec *spec, error *err)
{
    shown operand = show_value(span_of_text(call->operand));
    if (spec->descending || spec->unordered || spec->nulls_first || spec->rule.kind != RULE_UNGROUPED)
        return error_set(
            err, STATUS_USAGE,
            "--aggregate: %s takes a field and its type, but %s also has a direction, nulls or a group",
            call->word, operand.text);
    spec->is_operand = true;
    spec->only_tells_nulls = function_use(call->kind) == USE_NULLS;
    if (function_use(call->kind) != USE_SUMS)
        return STATUS_OK;
    spec->type = spec->type == TYPE_OPEN ? TYPE_NUMBER : spec->type;
    if (key_type_is_figure(spec->type))
        return STATUS_OK;
    return error_set(err, STATUS_USAGE, "--aggregate: %s needs the type num, size or duration, unlike %s",
                     call->word, operand.text);
}

status summary_bind(summary *self, error *err)
{
    const function_call *calls = BUFFER_ITEMS(&self->calls, function_call);
    for (size_t i = 0; i < BUFFER_COUNT(&self->calls, function_call); i++)
        if (calls[i].operand)
            TRY(bind_operand(&calls[i], key_list_spec(self->keys, calls[i].key), err));
    return STATUS_OK;
}
