/* Sorts a file through the library and pulls every record: pull FILE [numasort's options]. */
#include <numasort.h>

#include <stdio.h>
#include <string.h>

static const numasort_option *find_option(const char *word)
{
    const numasort_option *option = nullptr;
    for (size_t i = 0; (option = numasort_option_at(i)); i++) {
        size_t bytes = strcspn(word + 2, "=");
        if (word[1] == '-' ? strlen(option->name) == bytes && !strncmp(option->name, word + 2, bytes)
                           : option->letter == word[1])
            break;
    }
    return option;
}

int main(int argc, char **argv)
{
    numasort_job *job = numasort_create();
    if (!job || argc < 2)
        return 2;
    numasort_set(job, "input", argv[1]);
    for (int i = 2; i < argc; i++) {
        const numasort_option *option = find_option(argv[i]);
        const char *equals = strchr(argv[i], '=');
        const char *value = argv[i][1] != '-' && argv[i][2] ? argv[i] + 2 : equals ? equals + 1 : nullptr;
        if (option && option->value && !option->value_is_optional && !value)
            value = argv[++i];
        numasort_set(job, option ? option->name : argv[i], value);
    }
    const void *record = "";
    size_t bytes = 0, total_bytes = 0;
    numasort_status outcome = NUMASORT_OK;
    while (record && (outcome = numasort_pull(job, &record, &bytes)) == NUMASORT_OK)
        total_bytes += bytes;
    printf("%zu bytes\n", total_bytes);
    fputs(numasort_message(job), stderr);
    numasort_destroy(job);
    return outcome == NUMASORT_OK ? 0 : 2;
}
