/* The program as GNU sort: its arguments, its checks of files, and its messages. Scripts and tests match
 * those messages, so they are worded as GNU sort words them. A function that meets an error reports it and
 * exits. */
#ifndef TOOLS_SORT_GNU_H
#define TOOLS_SORT_GNU_H

#include <stddef.h>
#include <stdint.h>

/* Under the name sort, or with --gnu. */
bool gnu_is_asked_for(int argc, char **argv);
int gnu_main(int argc, char **argv);

typedef struct gnu_setting {
    const char *name, *value;
} gnu_setting;

/* What the arguments ask for. All of it lasts as long as the process. */
typedef struct gnu_request {
    const char *program;   /* As it was called. */
    gnu_setting *settings; /* For numasort_set. */
    size_t setting_count;
    const char **inputs, **temp_directories;
    size_t input_count, temp_directory_count;
    const char *output, *input_list, *compressor, *random_source;
    uint64_t memory_bytes; /* If `has_memory`. */
    char check;            /* c, C or 0. */
    bool merges, debugs, ends_in_nul, has_memory, shuffles;
} gnu_request;

void gnu_read_arguments(int argc, char **argv, gnu_request *request);
[[noreturn]] void gnu_print_help(const char *program);
/* Points to --help. */
[[noreturn]] void gnu_fail_usage(const char *program, int exit_status);

/* Option values. */
uint64_t gnu_parse_buffer_size(const char *option, const char *text);
uint64_t gnu_parse_batch_size(const char *text);
uint64_t gnu_parse_threads(const char *text);
typedef struct gnu_word {
    const char *word;
    char letter;
} gnu_word;
/* The letter of the word that `text` abbreviates. `words` ends with a null word. */
char gnu_parse_word(const char *program, const char *option, const char *text, const gnu_word *words);

/* Files. */
void gnu_read_input_list(gnu_request *request);
void gnu_check_inputs(const gnu_request *request);
/* Returns true if the job can replace the file whole. If not, the file has become standard output. */
bool gnu_open_output(const char *path);
/* Drops what is left of the earlier contents of such a file. */
void gnu_trim_output(const char *path);
/* Whether the inputs are files that hold no more than this in all. */
bool gnu_inputs_fit(const gnu_request *request, uint64_t bytes);
/* A file that gives every job that opens it the same seed, from `source` or by chance if that is null. */
const char *gnu_keep_seed(const char *source);
/* The errno that making a file in it would give, or 0. */
int gnu_directory_fault(const char *path);

/* Text for a message: as a value, and as a shell would need a file name. The last two results are valid. */
const char *gnu_quote(const char *text);
const char *gnu_quote_name(const char *name, bool always);

#endif
