/* A private directory, and the programs that run inside it. It goes at exit, and on INT, TERM, HUP or PIPE.
 */
#ifndef TOOLS_BENCH_WORKSPACE_H
#define TOOLS_BENCH_WORKSPACE_H

#include <stddef.h>
#include <stdint.h>

constexpr size_t COMMAND_MOST_WORDS = 24;
constexpr size_t SAID_BYTES = 160;

typedef struct command {
    char *words[COMMAND_MOST_WORDS + 1]; /* Owned. The first is an absolute path. */
    size_t count;
} command;

typedef struct outcome {
    bool succeeded;
    double seconds;
    double cpu_seconds;
    uint64_t peak_bytes;
    char said[SAID_BYTES]; /* The first line that it printed, as plain ASCII. */
} outcome;

/* Takes over `word`, which is from the heap. */
void command_take(command *self, char *word);
#define COMMAND_ADD(self, ...) command_add(self, (const char *const[]){__VA_ARGS__, nullptr})
void command_add(command *self, const char *const *words);

void workspace_create(const char *parent);
/* Runs the command with the workspace as its directory, and empties the command. */
outcome workspace_run(command *run);
/* Removes a file or a tree, if it is there. */
void workspace_remove(const char *name);
void workspace_make_directory(const char *name);
/* 0 if there is no such file. */
uint64_t workspace_file_bytes(const char *name);
/* Ends the program, by the same signal, if one has come. */
void workspace_heed_signals(void);

/* Cuts `text` at its first line end, and replaces what is not printable ASCII. */
void text_make_plain(char *text);

#endif
