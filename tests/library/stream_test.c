/* An Arrow stream that is made by hand, so that sanitizers see this path too. tests/arrow has every type. */
#include "module/arrow_abi.h"
#include "tests/library/support.h"

constexpr size_t BATCH_ROWS = 7000;
constexpr size_t BATCHES = 12;
constexpr size_t DIGITS = 6;

/* Each row has its key, and its position as text. */
typedef struct batch {
    uint64_t keys[BATCH_ROWS];
    int32_t offsets[BATCH_ROWS + 1];
    char text[BATCH_ROWS * DIGITS + 1];
    const void *buffers[6];
    struct ArrowArray columns[2], *children[2];
} batch;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = nullptr;
}

static int get_schema(struct ArrowArrayStream *, struct ArrowSchema *schema)
{
    static struct ArrowSchema key = {.format = "L", .name = "key"}, text = {.format = "u", .name = "text"};
    static struct ArrowSchema *children[] = {&key, &text};
    *schema = (struct ArrowSchema){
        .format = "+s", .n_children = 2, .children = children, .release = release_schema};
    return 0;
}

static void release_batch(struct ArrowArray *array)
{
    free(array->private_data);
    array->release = nullptr;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    size_t *position = stream->private_data;
    batch *made = *position < BATCHES * BATCH_ROWS ? calloc(1, sizeof *made) : nullptr;
    *array = (struct ArrowArray){};
    if (!made)
        return 0;
    for (size_t i = 0; i < BATCH_ROWS; i++, ++*position) {
        made->keys[i] = key_at(*position);
        made->offsets[i + 1] = (int32_t)((i + 1) * DIGITS);
        snprintf(made->text + i * DIGITS, DIGITS + 1, "%06zu", *position % 1000000);
    }
    memcpy(made->buffers, (const void *[]){nullptr, made->keys, nullptr, made->offsets, made->text, nullptr},
           sizeof made->buffers);
    for (size_t i = 0; i < 2; i++) {
        made->columns[i] = (struct ArrowArray){
            .length = BATCH_ROWS, .n_buffers = 2 + (int64_t)i, .buffers = made->buffers + 2 * i};
        made->children[i] = &made->columns[i];
    }
    *array = (struct ArrowArray){BATCH_ROWS,    0,   0, 1, 2, made->buffers, made->children, nullptr,
                                 release_batch, made};
    return 0;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = nullptr;
}

static void a_stream_is_sorted_stably(void **)
{
    numasort_job *job = JOB("by", "key", "threads", "3", "spill", "always", "row-group", "5000");
    struct ArrowArrayStream input = {get_schema, get_next, nullptr, release_stream, &(size_t){}}, sorted;
    assert_int_equal(numasort_sort_stream(job, &input, &sorted), NUMASORT_OK);
    assert_null(input.release);
    item *items = items_create(BATCHES * BATCH_ROWS);
    size_t count = 0;
    for (struct ArrowArray next; sorted.get_next(&sorted, &next) == 0 && next.release; next.release(&next)) {
        const uint64_t *keys = next.children[0]->buffers[1];
        const char *text = next.children[1]->buffers[2];
        for (size_t i = 0; i < (size_t)next.length && count < BATCHES * BATCH_ROWS; i++) {
            char digits[DIGITS + 1] = {};
            items[count++] =
                (item){keys[i], strtoull(memcpy(digits, text + i * DIGITS, DIGITS), nullptr, 10)};
        }
    }
    assert_int_equal(numasort_get_status(job), NUMASORT_OK);
    assert_true(numasort_get_progress(job).bytes_spilled > 0);
    assert_int_equal(count, BATCHES * BATCH_ROWS);
    assert_true(items_are_sorted(items, count));
    sorted.release(&sorted);
    numasort_destroy(job);
    free(items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stream_is_sorted_stably)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
