/* Seeded csv, sound and damaged, through the cutter and each vector path, against a parser that reads a byte
 * at a time. */
#include "format_rig.h"

constexpr size_t MOST_COLUMNS = 300;
constexpr size_t KEY_COUNT = 3;

typedef struct table {
    bool has_escapes, is_padded;
    size_t columns;
    key_field keys[KEY_COUNT];
    buffer text, cells, ends;
    uint64_t lines;
} table;

static bool is_field_end(const uint8_t *at)
{
    return *at == ',' || *at == '\n' || (at[0] == '\r' && at[1] == '\n');
}

/* In a table that is not padded, whether the quote after a field's spaces encloses the rest of it. */
static bool encloses(const table *self, const uint8_t *quote)
{
    for (const uint8_t *at = quote + 1; *at && *at != '\n'; at++) {
        if (*at == '"' && at[-1] == ',')
            return false;
        if (*at == '"' && at[1] != '"')
            return is_field_end(at + 1);
        at += *at == '"' || (self->has_escapes && *at == '\\');
    }
    return false;
}

/* Moves one character to `value`, with its escape. */
static void naive_take(const table *self, size_t *at, buffer *value)
{
    const uint8_t *data = self->text.data;
    if (self->has_escapes && data[*at] == '\\') {
        ++*at;
        if (!strchr("\"\\,\r\n", data[*at]))
            buffer_append_byte(value, '\\');
    }
    buffer_append_byte(value, data[(*at)++]);
}

/* Reads one field into `value`, and says whether it is sound. */
static bool naive_field(const table *self, size_t *at, buffer *value)
{
    const uint8_t *data = self->text.data;
    size_t spaces = strspn((const char *)data + *at, " ");
    if (self->is_padded || (data[*at + spaces] == '"' && encloses(self, data + *at + spaces)))
        *at += spaces;
    bool quoted = data[*at] == '"';
    for (*at += quoted; quoted; naive_take(self, at, value)) {
        if (*at == self->text.bytes)
            return false;
        bool is_quote = data[*at] == '"';
        *at += is_quote;
        if (is_quote && data[*at] != '"')
            break;
    }
    while (quoted && self->is_padded && data[*at] == ' ')
        ++*at;
    size_t quoted_bytes = value->bytes;
    while (!is_field_end(data + *at))
        naive_take(self, at, value);
    *at += data[*at] == '\r';
    return !quoted || value->bytes == quoted_bytes;
}

static void naive_parse(table *self)
{
    span text = span_of_text(buffer_text(&self->text));
    buffer value = {}, cells[KEY_COUNT] = {{0}};
    for (size_t at = 0; at < text.bytes;) {
        size_t start = at;
        bool sound = true, ended = false;
        for (size_t column = 1; !ended && at < text.bytes; column++) {
            value.bytes = 0;
            sound &= naive_field(self, &at, &value) && (column <= self->columns || !value.bytes);
            for (size_t i = 0; i < KEY_COUNT; i++) {
                cells[i].bytes = column == 1 ? 0 : cells[i].bytes;
                if (self->keys[i].number == column)
                    buffer_append(&cells[i], value.data, value.bytes);
            }
            ended = at < text.bytes && text.data[at] == '\n';
            at += at < text.bytes;
        }
        if (ended)
            buffer_append(&self->ends, &at, sizeof at);
        bool blank = at - start == 1 || (at - start == 2 && text.data[start] == '\r');
        if (!sound)
            buffer_printf(&self->cells, "<%d>", (int)self->lines + 1);
        else if (!blank || self->columns == 1)
            buffer_printf(&self->cells, "[%s|%s|%s]", buffer_text(&cells[0]), buffer_text(&cells[1]),
                          buffer_text(&cells[2]));
        for (; start < at; start++)
            self->lines += text.data[start] == '\n';
    }
    buffer_free(&value);
    for (size_t i = 0; i < KEY_COUNT; i++)
        buffer_free(&cells[i]);
}

static void make_table(table *self, uint64_t seed, size_t bytes)
{
    static const char *const PLAIN[] = {"",   "a",    "bc",  "1234567", "a rather longer piece of text, ",
                                        "\n", "\"\"", "\r\n"};
    static const char *const DAMAGE[] = {"\"", "\"\"", ",",   "\n",   "\r",   ",\"", "\",",  "x",
                                         " ",  ", \"", "\\x", "\\\\", "\\\"", "\\,", "\\\nx"};
    self->has_escapes = seed % 7 >= 5 || seed % 7 == 3;
    self->is_padded = seed % 7 == 4 || seed % 7 == 3;
    self->columns = 1 + rig_random(&seed, rig_random(&seed, 4) ? 12 : MOST_COLUMNS);
    for (size_t i = 0; i < KEY_COUNT; i++)
        self->keys[i] = (key_field){.kind = FIELD_NUMBER,
                                    .name = "n",
                                    .number = i ? 1 + rig_random(&seed, self->columns) : self->columns};
    size_t damage = (size_t)1 << rig_random(&seed, 14), quoting = 1 + rig_random(&seed, 10);
    size_t choices = 5 + rig_random(&seed, 4);
    const char *line_end = rig_random(&seed, 2) ? "\n" : "\r\n";
    while (self->text.bytes < bytes) {
        for (size_t column = 1; column <= self->columns; column++) {
            bool quoted = !rig_random(&seed, quoting);
            for (size_t n = self->is_padded ? rig_random(&seed, 3) : 0; n; n--)
                buffer_append_byte(&self->text, ' ');
            buffer_append_text(&self->text, quoted ? "\"" : "");
            for (size_t n = rig_random(&seed, rig_random(&seed, 3000) ? 4 : 12000); n; n--)
                buffer_append_text(&self->text, PLAIN[rig_random(&seed, quoted ? choices : 4)]);
            buffer_append_text(&self->text, quoted ? "\"" : "");
            while (!rig_random(&seed, damage + 1))
                buffer_append_text(&self->text, DAMAGE[rig_random(&seed, COUNT_OF(DAMAGE))]);
            buffer_append_text(&self->text, column < self->columns ? "," : line_end);
        }
    }
    naive_parse(self);
}

static void open_table(rig *run, const table *from, vector_path path)
{
    char header[2 * MOST_COLUMNS + 4] = "";
    char *at = stpcpy(header, from->is_padded ? " \"h\"" : "h");
    for (size_t i = 1; i < from->columns; i++)
        at = stpcpy(at, ",h");
    *at = '\n';
    rig_run(run,
            OPTIONS(.kind = format_kind_named("csv"), .path = path, .fields = from->keys,
                    .field_count = KEY_COUNT, .header = HEADER_PRESENT,
                    .escape = from->has_escapes ? '\\' : 0),
            header, nullptr);
    assert_string_equal(buffer_text(&run->cells), header);
    run->cells.bytes = 0;
}

static void free_table(table *self)
{
    buffer_free(&self->text);
    buffer_free(&self->cells);
    buffer_free(&self->ends);
}

static void scanner_agrees(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        table sample = {};
        make_table(&sample, seed, seed % 10 ? 2000 : 150000);
        for (vector_path path = 0; path < VECTOR_PATH_COUNT && vector_is_supported(path); path++) {
            rig run = {};
            open_table(&run, &sample, path);
            assert_int_equal(rig_scan(&run, buffer_span(&sample.text), 0, seed % 3 ? 2000 : 3, false),
                             sample.lines);
            assert_string_equal(buffer_text(&run.cells), buffer_text(&sample.cells));
            rig_free(&run);
        }
        free_table(&sample);
    }
}

static void cutter_agrees(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 1000; round++) {
        table sample = {};
        rig run = {};
        make_table(&sample, round, 1000);
        open_table(&run, &sample, VECTOR_PORTABLE);
        const size_t *ends = BUFFER_ITEMS(&sample.ends, size_t), count = BUFFER_COUNT(&sample.ends, size_t);
        cutter position = {};
        for (size_t at = 0, next = 0; at < sample.text.bytes;) {
            size_t bytes = 1 + rig_random(&seed, (size_t)1 << round % 10), first = 0, last = 0;
            span stretch = {sample.text.data + at, size_min(bytes, sample.text.bytes - at)};
            for (; next < count && ends[next] <= at + stretch.bytes; next++) {
                last = ends[next] - at;
                first = first ? first : last;
            }
            cutter walked = position;
            assert_int_equal(format_cut_first(run.format, &walked, stretch), first);
            cut_probe probe = format_probe(run.format, stretch);
            assert_int_equal(format_cut(run.format, &position, &probe, stretch), last);
            assert_int_equal(walked.state, first ? 0 : position.state);
            at += stretch.bytes;
        }
        rig_free(&run);
        free_table(&sample);
    }
}

/* From any place, the line end found ends a record or is inside quotes; it is never an escaped one. */
static void escaped_line_ends_are_skipped(void **)
{
    rig run = {};
    open_table(&run,
               &(table){.has_escapes = true, .columns = 1, .keys = {NUMBERED(1), NUMBERED(1), NUMBERED(1)}},
               VECTOR_PORTABLE);
    const char *text = "a\\\\\\\nb\\\\\nc\n";
    for (size_t at = 0; at < 6; at++)
        assert_int_equal(at + format_skip_to_line(run.format, span_of_text(text + at)), 9);
    rig_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(scanner_agrees), cmocka_unit_test(cutter_agrees),
                                       cmocka_unit_test(escaped_line_ends_are_skipped)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
