/* Sorts lines with a report of progress, and gives up past a number of them: progress in.txt out.txt 1000000
 */
#include <inttypes.h>
#include <numasort.h>
#include <stdio.h>
#include <stdlib.h>

static bool watch(void *context, const numasort_progress *progress)
{
    const uint64_t *most_records = context;
    printf("%" PRIu64 " in, %" PRIu64 " out\n", progress->records_in, progress->records_out);
    return progress->records_in <= *most_records;
}

int main(int count, char **arguments)
{
    if (count != 4) {
        fputs("usage: progress INPUT OUTPUT MOST_RECORDS\n", stderr);
        return 2;
    }
    uint64_t most_records = strtoull(arguments[3], NULL, 10);

    numasort_job *job = numasort_create();
    if (!job)
        return 2;
    numasort_set(job, "input", arguments[1]);
    numasort_set(job, "output", arguments[2]);
    numasort_on_progress(job, watch, &most_records);

    numasort_status status = numasort_run(job);
    if (status == NUMASORT_CANCELLED)
        puts("cancelled, with the output untouched");
    else if (status != NUMASORT_OK)
        fprintf(stderr, "progress: %s\n", numasort_message(job));
    numasort_destroy(job);
    return status == NUMASORT_OK ? 0 : 2;
}
