/* Pushes CSV records in, and pulls out the best two of each team. */
#include <numasort.h>
#include <stdio.h>
#include <string.h>

static const char *const RECORDS[] = {"team,player,score", "red,ann,9",  "blue,bo,12",
                                      "red,cy,31",         "blue,di,40", "red,ed,17"};

int main(void)
{
    numasort_job *job = numasort_create();
    if (!job)
        return 2;
    numasort_set(job, "by", "team group, score desc");
    numasort_set(job, "top", "2");

    numasort_status status = NUMASORT_OK;
    for (size_t i = 0; status == NUMASORT_OK && i < sizeof RECORDS / sizeof *RECORDS; i++)
        status = numasort_push(job, RECORDS[i], strlen(RECORDS[i]));

    const void *record;
    size_t bytes;
    while ((status = numasort_pull(job, &record, &bytes)) == NUMASORT_OK && record)
        fwrite(record, 1, bytes, stdout);

    if (status != NUMASORT_OK)
        fprintf(stderr, "push_pull: %s\n", numasort_message(job));
    numasort_destroy(job);
    return status == NUMASORT_OK ? 0 : 2;
}
