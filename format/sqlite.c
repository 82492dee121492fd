/* A table or query as a source of csv records, which the csv scanner then reads. Stepping is the one serial
 * part, so values go straight from SQLite's memory into text. */
#include "base/show.h"
#include "format/decimal.h"
#include "format/sqlite_temp.h"
#include "format/table.h"

#include <sqlite3.h>
#include <stdlib.h>

constexpr size_t BATCH_BYTES = 32 * KIB;
constexpr int STEPS_BETWEEN_POLLS = 100000;
constexpr int LOCK_WAIT_POLLS = 100;
/* The page cache, the sorter's memory and that of a few temporary tables. */
constexpr size_t CACHES_BYTES = 6 * MIB;

static const table_dialect CSV = {.delimiter = ',', .terminator = '\n', .quotes = true};

typedef struct query {
    const format *owner;
    buffer path;
    sqlite_temp *temp;
    sqlite3 *database;
    sqlite3_stmt *statement;
    int column_count;
    bool is_open, ended;
    buffer text;
    size_t text_taken;
} query;

/* SQLite holds a row's values, and another copy of them while it sorts. */
static size_t heap_limit_bytes(const format *owner)
{
    return CACHES_BYTES + 2 * owner->options.record_limit_bytes;
}

/* Tells the limit on SQLite's heap from a lack of memory. */
static status refuse_memory(const query *self, error *err)
{
    sqlite3_int64 latest, largest_request = 0;
    sqlite3_status64(SQLITE_STATUS_MALLOC_SIZE, &latest, &largest_request, false);
    size_t limit_bytes = heap_limit_bytes(self->owner);
    if (!self->owner->options.source.owns_process ||
        (size_t)(sqlite3_memory_highwater(false) + largest_request) < limit_bytes)
        return error_no_memory(err);
    return error_set(err, STATUS_BAD_INPUT,
                     "SQLite needs more than the limit of %s for a row or the query; select fewer or shorter "
                     "values, or raise --memory",
                     show_size(limit_bytes).text);
}

static status refuse_query(query *self, error *err)
{
    int code = sqlite3_errcode(self->database);
    if (code == SQLITE_NOMEM)
        return refuse_memory(self, err);
    if (stop_is_set(self->owner->options.source.stop))
        return error_stopped(err);
    TRY(sqlite_temp_status(self->temp, err));
    if (code == SQLITE_TOOBIG)
        return format_refuse_long_record(self->owner, &(cutter){}, err);
    if (code == SQLITE_AUTH)
        return error_set(err, STATUS_USAGE, "the database is read-only here, and --query must only read it");
    if (self->is_open && (code == SQLITE_READONLY || code == SQLITE_CANTOPEN))
        return error_set(
            err, STATUS_BAD_INPUT,
            "%s: to read a database in WAL mode, or one with a journal left over, SQLite must write in its "
            "directory; copy it, with any -wal or -journal file, to one that you may write in",
            sqlite3_errmsg(self->database));
    const char *message = sqlite3_errmsg(self->database);
    const char *sql = self->owner->options.sql_query;
    bool may_mean_text = sql && strchr(sql, '"') && span_starts_with(span_of_text(message), "no such column");
    return error_set(err, code == SQLITE_ERROR ? STATUS_USAGE : STATUS_BAD_INPUT, "%s%s", message,
                     may_mean_text ? "; double quotes make a name, and single quotes make text" : "");
}

static status name_database(query *self, status code, error *err)
{
    const char *path = buffer_text(&self->path);
    if (code == STATUS_USAGE || code == STATUS_BAD_INPUT)
        error_prepend(err, "%s: ", path + (*path == '.' ? strlen("./") : 0));
    return code;
}

/* Copies text that needs no quotes, which is most, in one pass. */
static void append_string(span value, buffer *text)
{
    static const bool NEEDS_QUOTES[256] = {['"'] = true, [','] = true, ['\n'] = true, ['\r'] = true};
    bool is_plain = value.bytes && value.bytes < text->capacity - text->bytes;
    if (is_plain) {
        uint8_t *to = text->data + text->bytes;
        for (size_t i = 0; i < value.bytes; i++) {
            to[i] = value.data[i];
            is_plain &= !NEEDS_QUOTES[value.data[i]];
        }
    }
    if (is_plain)
        text->bytes += value.bytes;
    else if (value.bytes)
        table_append_value(CSV, value, text);
    else
        buffer_append_text(text, "\"\"");
}

static status append_row(query *self, error *err)
{
    buffer *text = &self->text;
    size_t start = text->bytes;
    for (int column = 0; column < self->column_count; column++) {
        if (text->capacity - text->bytes < DECIMAL_BYTES && !buffer_reserve(text, BATCH_BYTES))
            return error_no_memory(err);
        sqlite3_value *value = sqlite3_column_value(self->statement, column);
        int type = sqlite3_value_type(value);
        uint8_t *to = text->data + text->bytes;
        if (type == SQLITE_INTEGER) {
            text->bytes += (size_t)(decimal_put_integer(to, sqlite3_value_int64(value)) - to);
        } else if (type == SQLITE_FLOAT) {
            text->bytes += (size_t)(decimal_put_real(to, sqlite3_value_double(value)) - to);
        } else if (type != SQLITE_NULL) {
            /* The size comes first, since a blob of zeros takes no memory until it is asked for. */
            span bytes = {.bytes = (size_t)sqlite3_value_bytes(value)};
            if (text->bytes - start + (type == SQLITE_TEXT ? 1 : 2) * bytes.bytes >
                self->owner->options.record_limit_bytes)
                return format_refuse_long_record(self->owner, &(cutter){}, err);
            bytes.data = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
            if (!bytes.data && (type == SQLITE_TEXT || bytes.bytes))
                return refuse_memory(self, err);
            (type == SQLITE_TEXT ? append_string : decimal_append_blob)(bytes, text);
        }
        if (text->bytes == text->capacity && !buffer_reserve(text, BATCH_BYTES))
            return error_no_memory(err);
        text->data[text->bytes++] = column + 1 < self->column_count ? ',' : '\n';
        if (text->bytes - start > self->owner->options.record_limit_bytes)
            return format_refuse_long_record(self->owner, &(cutter){}, err);
    }
    return text->failed ? error_no_memory(err) : STATUS_OK;
}

/* Gives back SQLite's memory, its locks and its temp files. */
static void close_database(query *self)
{
    sqlite3_finalize(self->statement);
    sqlite3_close(self->database);
    sqlite_temp_destroy(self->temp);
    self->statement = nullptr;
    self->database = nullptr;
    self->temp = nullptr;
}

static status read_rows(void *context, uint8_t *data, size_t capacity, size_t *got, error *err)
{
    query *self = context;
    if (self->text_taken == self->text.bytes)
        self->text_taken = self->text.bytes = 0;
    while (!self->ended && !self->text_taken && self->text.bytes < BATCH_BYTES) {
        int code = sqlite3_step(self->statement);
        self->ended = code != SQLITE_ROW;
        if (code != SQLITE_DONE)
            TRY(name_database(self, code == SQLITE_ROW ? append_row(self, err) : refuse_query(self, err),
                              err));
    }
    if (self->ended)
        close_database(self);
    *got = size_min(capacity, self->text.bytes - self->text_taken);
    memcpy(data, self->text.data + self->text_taken, *got);
    self->text_taken += *got;
    return STATUS_OK;
}

static void destroy_query(void *context)
{
    query *self = context;
    close_database(self);
    buffer_free(&self->path);
    buffer_free(&self->text);
    free(self);
}

static int on_progress(void *context)
{
    const query *self = context;
    return stop_is_set(self->owner->options.source.stop);
}

static int on_lock(void *context, int polls)
{
    if (polls >= LOCK_WAIT_POLLS || on_progress(context))
        return 0;
    sqlite3_sleep(STOP_POLL_MILLISECONDS);
    return 1;
}

/* Denies what SQLite counts as reading although it has effects: opening other files, and setting pragmas. */
static int authorize(void *, int action, const char *name, const char *argument, const char *, const char *)
{
    bool sets = action == SQLITE_PRAGMA && argument && sqlite3_stricmp(name, "table_info") != 0;
    return sets || action == SQLITE_ATTACH || action == SQLITE_DETACH ? SQLITE_DENY : SQLITE_OK;
}

static status prepare_statement(query *self, const char *sql, error *err)
{
    const char *rest;
    if (sqlite3_prepare_v2(self->database, sql, -1, &self->statement, &rest) != SQLITE_OK)
        return refuse_query(self, err);
    self->column_count = sqlite3_column_count(self->statement);
    if (!self->column_count || !sqlite3_stmt_readonly(self->statement))
        return error_set(err, STATUS_USAGE,
                         "the database is read-only here, and --query must only read rows");
    sqlite3_stmt *next = nullptr;
    int code = sqlite3_prepare_v2(self->database, rest, -1, &next, nullptr);
    bool has_more = code != SQLITE_OK || next;
    sqlite3_finalize(next);
    if (code == SQLITE_NOMEM)
        return error_no_memory(err);
    return has_more ? error_set(err, STATUS_USAGE, "--query takes one statement, but %s follows the first",
                                show_value(span_of_text(rest)).text)
                    : STATUS_OK;
}

static status start_query(query *self, error *err)
{
    const format_options *options = &self->owner->options;
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX;
    /* A row's values are all loaded before any can be measured. SQLite has no such limit for one connection.
     */
    if (options->source.owns_process)
        sqlite3_hard_heap_limit64((sqlite3_int64)heap_limit_bytes(self->owner));
    TRY(sqlite_temp_create(options->temp_directory, &self->temp, err));
    if (sqlite3_open_v2(buffer_text(&self->path), &self->database, flags, sqlite_temp_name(self->temp)) !=
        SQLITE_OK)
        return refuse_query(self, err);
    self->is_open = true;
    sqlite3_busy_handler(self->database, on_lock, self);
    sqlite3_progress_handler(self->database, STEPS_BETWEEN_POLLS, on_progress, self);
    sqlite3_db_config(self->database, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    /* Else a mistyped "name" is taken for text. A view read with --table may rely on that. */
    sqlite3_db_config(self->database, SQLITE_DBCONFIG_DQS_DML, !options->sql_query, nullptr);
    static const char BOUNDS[] =
        "PRAGMA cache_size = -1024; PRAGMA temp_store = FILE; PRAGMA mmap_size = 0; PRAGMA threads = 0";
    if (sqlite3_exec(self->database, BOUNDS, nullptr, nullptr, nullptr) != SQLITE_OK)
        return refuse_query(self, err);
    sqlite3_limit(self->database, SQLITE_LIMIT_LENGTH, (int)options->record_limit_bytes);
    sqlite3_set_authorizer(self->database, authorize, nullptr);
    if (options->sql_query)
        return prepare_statement(self, options->sql_query, err);
    char *sql = sqlite3_mprintf("SELECT * FROM \"%w\"", options->sql_table);
    status result = sql ? prepare_statement(self, sql, err) : error_no_memory(err);
    sqlite3_free(sql);
    return result;
}

static status agree_on_header(query *self, format *owner, error *err)
{
    for (int column = 0; column < self->column_count; column++) {
        const char *name = sqlite3_column_name(self->statement, column);
        if (!name)
            return error_no_memory(err);
        table_append_value(CSV, span_of_text(name), &self->text);
        buffer_append_byte(&self->text, column + 1 < self->column_count ? ',' : '\n');
    }
    TRY(buffer_status(&self->text, err));
    span header = buffer_span(&self->text);
    self->text.bytes = 0;
    if (!owner->settled) {
        owner->dialect = CSV;
        owner->keeps_blank_rows = self->column_count == 1;
        return table_set_columns(owner, header, (size_t)self->column_count, err);
    }
    if (span_equal(line_body(header, '\n'), buffer_span(&owner->header)))
        return STATUS_OK;
    return error_set(err, STATUS_BAD_INPUT,
                     "inputs must have the same columns, but this has %s and the first %s",
                     show_value(line_body(header, '\n')).text, show_value(buffer_span(&owner->header)).text);
}

static status open_query(query *self, format *owner, const char *path, error *err)
{
    /* With a directory in front, no name is taken for a URI or for ":memory:". */
    buffer_printf(&self->path, "%s%s", *path == '/' ? "" : "./", path);
    TRY(buffer_status(&self->path, err));
    TRY(start_query(self, err));
    return agree_on_header(self, owner, err);
}

static status open_sqlite(format *owner, size_t, const char *path, bool, format_input *input, error *err)
{
    if (input->source || strcmp(path, "-") == 0)
        return error_set(err, STATUS_USAGE,
                         "a database must be a named file, not standard input or a stream");
    uint64_t stored_bytes;
    TRY(source_probe(path, &stored_bytes, err));
    if (stored_bytes == SOURCE_SIZE_UNKNOWN)
        return error_set(err, STATUS_USAGE, "%s: a database must be a regular file", path);
    query *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    self->owner = owner;
    status result = open_query(self, owner, path, err);
    if (result != STATUS_OK) {
        result = name_database(self, result, err);
        destroy_query(self);
        return result;
    }
    TRY(source_open_producer(path, (source_producer){self, read_rows, destroy_query}, &owner->options.source,
                             &input->source, err));
    input->lines_above = 1;
    if (!owner->settled)
        format_settle(owner, input, false);
    return STATUS_OK;
}

static status prepare_sqlite(format *self, error *err)
{
    if (!self->options.sql_table == !self->options.sql_query)
        return error_set(err, STATUS_USAGE,
                         "a database needs either --table NAME or --query SQL, and not both");
    return table_prepare(self, err);
}

static size_t sqlite_parser_bytes(const format *self)
{
    /* A row is held by SQLite and as text. */
    return heap_limit_bytes(self) + self->options.record_limit_bytes;
}

static const reading_methods READING = {
    .prepare = prepare_sqlite,
    .open = open_sqlite,
    .cutting = &QUOTED_CUTTING,
    .scan = table_scan,
    .lines_before = scanner_count_lines,
    .unescapes = true,
    .split = table_split_fields,
    .parser_bytes = sqlite_parser_bytes,
};

const struct format_traits KIND_SQLITE = {
    .name = "sqlite",
    .title = "SQLite",
    .place_word = "line",
    .written_as = &KIND_CSV,
    .keyless = KEYLESS_AS_READ,
    .has_line_ends = true,
    .can_reject = true,
    .can_rekey = true,
    .uses = USES_SQL,
    .reading = &READING,
};
