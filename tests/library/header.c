/* Compiled as C11 and as C++17, with no extensions: the oldest languages that the public header serves. */
#include <numasort.h>

int main(void)
{
    numasort_job *job = numasort_create();
    int status = !job || numasort_get_progress(job).records_in != 0;
    numasort_destroy(job);
    return status;
}
