/* Sorts standard input by the keys given. It pushes chunks that end anywhere, and pulls records in batches.
 */
#include <numasort.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    numasort_job *job = argc == 2 ? numasort_create() : NULL;
    if (!job)
        return 2;
    numasort_status status = numasort_set(job, "by", argv[1]);

    static char chunk[1 << 16];
    for (size_t bytes; status == NUMASORT_OK && (bytes = fread(chunk, 1, sizeof chunk, stdin));)
        status = numasort_push_chunk(job, chunk, bytes);
    if (ferror(stdin)) {
        perror("filter");
        numasort_destroy(job);
        return 2;
    }

    numasort_record batch[256];
    size_t count;
    while ((status = numasort_pull_batch(job, batch, sizeof batch / sizeof *batch, &count)) == NUMASORT_OK &&
           count)
        for (size_t i = 0; i < count; i++)
            fwrite(batch[i].data, 1, batch[i].bytes, stdout);

    if (status != NUMASORT_OK)
        fprintf(stderr, "filter: %s\n", numasort_message(job));
    numasort_destroy(job);
    return status == NUMASORT_OK ? 0 : 2;
}
