/* What the programs that run a job have in common: arguments, memory, signals, progress and messages. */
#ifndef TOOLS_FRONT_FRONT_H
#define TOOLS_FRONT_FRONT_H

#include <numasort.h>

typedef struct front {
    const char *usage; /* The start of --help. */
    const char *examples;
    bool is_silent; /* Another process speaks for the job. */
    numasort_job *job;
    char **operands; /* The arguments that are not options. */
    size_t operand_count;
} front;

typedef enum front_request { FRONT_RUN, FRONT_DONE, FRONT_FAILED } front_request;

/* Before any thread starts: the signals that end a job will be taken by the watcher alone. */
void front_hold_signals(void);
/* Creates an empty job, and room for the operands. */
void front_create_job(front *self, int argc);
/* The same, and reads the options. FRONT_DONE after --help or --version. */
front_request front_open(front *self, int argc, char **argv);
void front_add_inputs(const front *self, size_t count);
/* From here on, signals cancel the job and progress is shown. */
void front_watch(const front *self);
bool front_is_signalled(void);
/* Reports the outcome, destroys the job and returns the exit status. After a signal it ends the process by
 * that. */
int front_close(front *self, numasort_status outcome);

/* Private to this folder. */
void front_print_help(const front *self);
void front_prepare_memory(numasort_job *job);
/* Returns the signal that cancelled the job, or 0. */
int front_stop_watching(void);
[[noreturn]] void front_die_by(int signal_number);
void front_show_progress(const numasort_progress *now, double seconds, bool as_bar);

#endif
