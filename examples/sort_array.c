/* Sorts an array of structs by two of their members. */
#include <numasort.h>
#include <stdio.h>

typedef struct reading {
    uint32_t sensor;
    float value;
} reading;

int main(void)
{
    reading readings[] = {{7, 1.5F}, {2, -4}, {7, 20}, {2, 0.25F}};
    size_t count = sizeof readings / sizeof *readings;

    char keys[64];
    snprintf(keys, sizeof keys, "@%zu:u32le, @%zu:f32le desc", offsetof(reading, sensor),
             offsetof(reading, value));

    numasort_job *job = numasort_create();
    if (!job)
        return 2;
    numasort_set(job, "by", keys);
    numasort_status status = numasort_sort_array(job, readings, &count, sizeof *readings);
    if (status != NUMASORT_OK)
        fprintf(stderr, "sort_array: %s\n", numasort_message(job));
    numasort_destroy(job);

    for (size_t i = 0; status == NUMASORT_OK && i < count; i++)
        printf("%u %g\n", readings[i].sensor, readings[i].value);
    return status == NUMASORT_OK ? 0 : 2;
}
