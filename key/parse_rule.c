/* The RULE after `group`. Everything that does not hang on an inferred type is checked here, before any input
 * is read. */
#include "key/address.h"
#include "key/figure.h"
#include "key/group.h"
#include "key/syntax.h"

static status parse_substring(key_syntax *self, group_rule *rule)
{
    TRY(syntax_whole_number(self, 0, &rule->from));
    TRY(syntax_expect(self, ','));
    return syntax_whole_number(self, rule->from + 1, &rule->to);
}

static unsigned take_comparison(key_syntax *self)
{
    unsigned accepts = syntax_take(self, '<') ? ACCEPTS_BELOW : syntax_take(self, '>') ? ACCEPTS_ABOVE : 0;
    return accepts | (syntax_take(self, '=') ? ACCEPTS_EQUAL : 0);
}

/* A colon between digits belongs to a time, if another colon is left to start the label. */
static status parse_bound(key_syntax *self, buffer *bound)
{
    const uint8_t *place = syntax_place(self);
    TRY(syntax_value(self, ":,)", bound));
    for (const uint8_t *at = self->in.at; *at == ':' && ascii_is_digit(at[-1]) && ascii_is_digit(at[1]);) {
        size_t bytes = 1 + strcspn((const char *)at + 1, ":,)'\"");
        if (at[bytes] != ':')
            break;
        buffer_append(bound, at, bytes);
        self->in.at = at += bytes;
    }
    TRY(buffer_status(bound, self->err));
    return bound->bytes ? STATUS_OK : syntax_fault(self, place, "a bound cannot be empty");
}

static status parse_case(key_syntax *self, range_case *added)
{
    if (syntax_take_word(self, "else")) {
        added->accepts = ACCEPTS_BELOW | ACCEPTS_EQUAL | ACCEPTS_ABOVE;
    } else {
        added->accepts = take_comparison(self);
        if (!added->accepts)
            return syntax_fault(self, syntax_place(self),
                                "expected < <= = >= > or else, as in range(<10:low, else:high)");
        TRY(parse_bound(self, &added->bound));
    }
    TRY(syntax_expect(self, ':'));
    return syntax_value(self, ",)", &added->label);
}

static status parse_range(key_syntax *self, group_rule *rule)
{
    do {
        buffer_append(&rule->cases, &(range_case){}, sizeof(range_case));
        TRY(buffer_status(&rule->cases, self->err));
        range_case *cases = BUFFER_ITEMS(&rule->cases, range_case), *added = &cases[rule->ranks++];
        if (added > cases && !added[-1].bound.bytes)
            return syntax_fault(self, syntax_place(self), "nothing can follow else");
        TRY(parse_case(self, added));
        while (!span_equal(buffer_span(&cases[added->rank].label), buffer_span(&added->label)))
            added->rank++;
    } while (syntax_take(self, ','));
    return STATUS_OK;
}

/* The start or stop of a step over addresses. */
static status parse_step_address(key_syntax *self, int64_t *bits)
{
    const uint8_t *place = syntax_place(self);
    self->in.at += strcspn((const char *)place, ",;)");
    uint32_t read;
    if (!address_is_plain_ipv4(ascii_trim(reader_since(&self->in, place)), false, &read))
        return syntax_fault(self, place, "expected an IPv4 address, as in step(10.0.0.0, 256, 10.1.0.0)");
    *bits = read;
    return STATUS_OK;
}

/* Raises the rule's scale if the number has more decimals. */
static status parse_step_number(key_syntax *self, key_spec *spec, bool is_edge, int64_t *scaled)
{
    if (spec->type == TYPE_ADDRESS) {
        uint64_t count = 0;
        if (is_edge)
            return parse_step_address(self, scaled);
        TRY(syntax_whole_number(self, 1, &count));
        *scaled = (int64_t)count;
        return STATUS_OK;
    }
    group_rule *rule = &spec->rule;
    const uint8_t *place = syntax_place(self);
    self->in.at += strcspn((const char *)place, ",;)");
    span text = reader_since(&self->in, place);
    figure read;
    value_reading reading = spec->type == TYPE_SIZE       ? figure_read_size(text, MARK_POINT, &read)
                            : spec->type == TYPE_DURATION ? figure_read_duration(text, &read)
                                                          : figure_read_number(text, MARK_POINT, &read);
    if (reading != READING_DONE || read.value.infinite)
        return syntax_fault(
            self, place, "expected a number, as in step(0, 10, 100); units need the type size or duration");
    int64_t decimals = number_decimals(&read.value), limit = (int64_t)NUMBER_POWERS[NUMBER_WORD_DIGITS];
    if (decimals > rule->scale && decimals <= NUMBER_WORD_DIGITS)
        rule->scale = (int)decimals;
    *scaled = number_floor(&read.value, rule->scale);
    if (decimals > rule->scale || *scaled >= limit || *scaled <= -limit)
        return syntax_fault(self, place, "the numbers of a step must fit in 18 digits, decimals included");
    return STATUS_OK;
}

static status parse_stretches(key_syntax *self, key_spec *spec, bool scale_is_final)
{
    group_rule *rule = &spec->rule;
    int64_t reached = 0;
    rule->ranks = 1;
    do {
        const uint8_t *place = syntax_place(self);
        step_stretch stretch = {.first_rank = rule->ranks};
        TRY(parse_step_number(self, spec, true, &stretch.start));
        TRY(syntax_expect(self, ','));
        const uint8_t *step_place = syntax_place(self);
        TRY(parse_step_number(self, spec, false, &stretch.step));
        TRY(syntax_expect(self, ','));
        const uint8_t *stop_place = syntax_place(self);
        TRY(parse_step_number(self, spec, true, &stretch.stop));
        if (!scale_is_final)
            continue;
        if (stretch.step <= 0)
            return syntax_fault(self, step_place, "a step must be more than 0");
        if (stretch.stop <= stretch.start)
            return syntax_fault(self, stop_place,
                                "the stop must be above the start, in step(START, STEP, STOP)");
        if (rule->stretches.bytes && stretch.start != reached)
            return syntax_fault(self, place, "a stretch must start where the one before it stops");
        reached = stretch.stop;
        rule->ranks += size_divide_up((size_t)(stretch.stop - stretch.start), (size_t)stretch.step);
        buffer_append(&rule->stretches, &stretch, sizeof stretch);
    } while (syntax_take(self, ';'));
    rule->ranks++;
    return buffer_status(&rule->stretches, self->err);
}

/* The text is read twice: the first time finds the scale. */
status syntax_steps(const key_syntax *self, const uint8_t *place, key_spec *spec)
{
    key_syntax first = *self;
    first.in.at = (const uint8_t *)strchr((const char *)place, '(') + 1;
    key_syntax second = first;
    TRY(parse_stretches(&first, spec, false));
    TRY(parse_stretches(&second, spec, true));
    spec->rule.rank_bytes = rank_width(spec->rule.ranks);
    return syntax_expect(&second, ')');
}

/* A step's numbers are in the key's type, which may yet follow, so syntax_steps comes back to them. */
static status skip_steps(key_syntax *self)
{
    self->in.at += strcspn((const char *)self->in.at, ")");
    return STATUS_OK;
}

static status parse_arguments(key_syntax *self, group_rule *rule)
{
    rule->interval = 1;
    if (rule->kind == RULE_ALL)
        return STATUS_OK;
    if (rule->kind != RULE_DATE_PART)
        TRY(syntax_expect(self, '('));
    else if (!syntax_take(self, '('))
        return STATUS_OK;
    TRY(rule->kind == RULE_SUBSTRING ? parse_substring(self, rule)
        : rule->kind == RULE_RANGE   ? parse_range(self, rule)
        : rule->kind == RULE_STEP    ? skip_steps(self)
                                     : syntax_whole_number(self, 1, &rule->interval));
    return syntax_expect(self, ')');
}

status syntax_rule(key_syntax *self, span word, group_rule *rule, bool *known)
{
    static const char *const WORDS[] = {[RULE_ALL] = "all",
                                        [RULE_COUNT] = "count",
                                        [RULE_SUBSTRING] = "substring",
                                        [RULE_RANGE] = "range",
                                        [RULE_STEP] = "step"};
    rule_kind kind = RULE_DATE_PART;
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (WORDS[i] && ascii_is_word(word, WORDS[i]))
            kind = (rule_kind)i;
    const date_part *part = group_find_date_part(word);
    *known = kind != RULE_DATE_PART || part;
    if (!*known)
        return STATUS_OK;
    if (rule->kind == RULE_UNGROUPED)
        return syntax_fault(self, word.data, "a rule needs the word group before it");
    if (rule->kind != RULE_EACH_VALUE)
        return syntax_fault(self, word.data,
                            "the key has a rule already; name the field again for another level");
    rule->kind = kind;
    rule->part = part;
    TRY(parse_arguments(self, rule));
    if (part) {
        size_t values = (size_t)part->last - (size_t)part->first + 1;
        rule->interval = size_min(rule->interval, values);
        rule->ranks = size_divide_up(values, rule->interval);
    }
    rule->rank_bytes = rank_width(rule->ranks);
    buffer_append(&rule->written, word.data, reader_since(&self->in, word.data).bytes);
    return STATUS_OK;
}
