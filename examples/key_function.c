/* Keeps the three points nearest the origin: the key is a result that no member holds. */
#include <numasort.h>
#include <stdio.h>
#include <string.h>

typedef struct point {
    double x, y;
} point;

static int add_distance(void *context, const void *record, size_t bytes, numasort_key *key)
{
    (void)context, (void)bytes;
    point at;
    memcpy(&at, record, sizeof at); /* The record may not be aligned. */
    numasort_key_add_real(key, at.x * at.x + at.y * at.y, false);
    return 0;
}

int main(void)
{
    point points[] = {{3, 4}, {-1, 1}, {10, 0}, {0, -2}, {6, 6}};
    size_t count = sizeof points / sizeof *points;

    numasort_job *job = numasort_create();
    if (!job)
        return 2;
    numasort_set_key_function(job, add_distance, NULL);
    numasort_set(job, "top", "3");
    numasort_status status = numasort_sort_array(job, points, &count, sizeof *points);
    if (status != NUMASORT_OK)
        fprintf(stderr, "key_function: %s\n", numasort_message(job));
    numasort_destroy(job);

    for (size_t i = 0; status == NUMASORT_OK && i < count; i++)
        printf("%g %g\n", points[i].x, points[i].y);
    return status == NUMASORT_OK ? 0 : 2;
}
