/* Sorts one file into another: sort_file orders.csv 'city, amount desc' sorted.csv */
#include <numasort.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    if (count != 4) {
        fputs("usage: sort_file INPUT KEYS OUTPUT\n", stderr);
        return 2;
    }
    numasort_job *job = numasort_create();
    if (!job)
        return 2;
    numasort_set(job, "input", arguments[1]);
    numasort_set(job, "by", arguments[2]);
    numasort_set(job, "output", arguments[3]);
    numasort_set(job, "memory", "512M");

    /* A failure to set an option shows here too. */
    numasort_status status = numasort_run(job);
    if (status != NUMASORT_OK)
        fprintf(stderr, "sort_file: %s\n", numasort_message(job));
    numasort_destroy(job);
    return status == NUMASORT_OK ? 0 : 2;
}
