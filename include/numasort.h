/* libnumasort: sorts files, streams of records, and arrays, in parallel and within one memory limit.
 *
 * Create a job, set its options, start it in one of the ways below, and destroy it. A job runs once. Jobs are
 * independent, so several may run at once; one job belongs to one thread at a time, unless a call says
 * otherwise. The library never prints, exits or installs signal handlers, and it gives threads their CPU
 * binding back. */
#ifndef NUMASORT_H
#define NUMASORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NUMASORT_API __attribute__((visibility("default")))

typedef enum numasort_status {
    NUMASORT_OK,
    NUMASORT_DISORDER,   /* A check found a record out of order. */
    NUMASORT_BAD_OPTION, /* An option is wrong, or does not fit the input. */
    NUMASORT_BAD_INPUT,  /* The input is malformed, ambiguous or past a limit. */
    NUMASORT_SYSTEM,     /* A file could not be read or written. */
    NUMASORT_NO_MEMORY,
    NUMASORT_CLOSED_PIPE, /* The output's reader has gone. */
    NUMASORT_CANCELLED
} numasort_status;

/* As "1.2.3". */
NUMASORT_API const char *numasort_version(void);

/* ---- Jobs ---- */

typedef struct numasort_job numasort_job;

/* Null if memory is short. */
NUMASORT_API numasort_job *numasort_create(void);
/* Cancels what is still running, and removes all temp data. Accepts null. */
NUMASORT_API void numasort_destroy(numasort_job *job);

/* Sets an option of the numasort program by its long name, as in ("by", "city, amount desc") or
 * ("memory", "512M"). `value` is copied, and is null for an option that takes none. "input" adds an input
 * file. Values are checked when the job starts. After a failure here the job will not start, so it is enough
 * to check the call that starts it. The memory limit covers the job's own allocations. */
NUMASORT_API numasort_status numasort_set(numasort_job *job, const char *name, const char *value);

/* An option's last value, "" if it has none, or null if it is not set. It reads a "job" file, so set all
 * first. */
NUMASORT_API const char *numasort_get(numasort_job *job, const char *name);

/* How the job failed; NUMASORT_OK if it has not. */
NUMASORT_API numasort_status numasort_get_status(const numasort_job *job);
/* Why the job failed, worded for a user; "" if it has not. Valid until the job is destroyed. */
NUMASORT_API const char *numasort_message(const numasort_job *job);
/* Lines that a user should see although the job went on, such as how many records were rejected; or "". */
NUMASORT_API const char *numasort_notices(const numasort_job *job);
/* The text of "explain" or "preview"; or "". */
NUMASORT_API const char *numasort_report(const numasort_job *job);
/* The JSON that "stats" writes, whether or not that is set, once the job has ended well; else "". It is also
 * "" after "explain" or "preview", and where there was nothing to sort, as for -c or -m with "gnu". */
NUMASORT_API const char *numasort_stats(const numasort_job *job);

/* ---- Starting a job ---- */

/* Sorts the inputs, or standard input, to "output", or standard output. */
NUMASORT_API numasort_status numasort_run(numasort_job *job);

/* Hands over the next bytes of the input, in place of input files. They are not compressed. A chunk may end
 * anywhere, also within a record. The bytes are copied, and sorted in the background as they come, so a bad
 * record is reported by a later push or by a pull. */
NUMASORT_API numasort_status numasort_push_chunk(numasort_job *job, const void *chunk, size_t bytes);
/* The same for one or more whole records, a table's header first. A missing line end is added, so a call
 * always ends a record. */
NUMASORT_API numasort_status numasort_push(numasort_job *job, const void *records, size_t bytes);

typedef struct numasort_record {
    const void *data;
    size_t bytes;
} numasort_record;

/* Ends the pushing, if any, and gives the next records of the result in place of an output file: first a
 * table's header, then each record with its line end. They are valid until the next pull. `*count` is from 1
 * to `capacity`, and 0 only at the end or after a failure. */
NUMASORT_API numasort_status numasort_pull_batch(numasort_job *job, numasort_record *records, size_t capacity,
                                                 size_t *count);
/* The same for one record. At the end `*record` is null. */
NUMASORT_API numasort_status numasort_pull(numasort_job *job, const void **record, size_t *bytes);

/* Sorts an array in place, stably, by keys such as "@8:f64le desc" or by a key function. "unique", "top" and
 * "bottom" lower `*count`. After a failure or a cancel the array holds all its items, in some order. A result
 * that does not fit in the memory limit is made in scratch and then copied in; only a disk that dies during
 * that copy can lose items, and the message then says so. */
NUMASORT_API numasort_status numasort_sort_array(numasort_job *job, void *items, size_t *count,
                                                 size_t item_bytes);

struct ArrowArrayStream;

/* Sorts a table that comes through Arrow's C stream interface. It takes `input` over, also on failure, and
 * calls it from the job's own threads, one at a time. It returns once the keys have been found in the schema.
 * The result is then read batch by batch from `output`, which must be released before the job is destroyed;
 * its batches may outlive both. A later failure shows in that stream's get_next and get_last_error, and from
 * then on in numasort_get_status and numasort_message. */
NUMASORT_API numasort_status numasort_sort_stream(numasort_job *job, struct ArrowArrayStream *input,
                                                  struct ArrowArrayStream *output);

typedef struct numasort_digest {
    uint64_t records;
    uint64_t checksum_high, checksum_low; /* The 128-bit sum of the records' CRC-32. */
} numasort_digest;

/* Reads the job's inputs, then checks that `sorted_path` is in order under the types inferred from them. It
 * holds the same records if the two digests are equal. */
NUMASORT_API numasort_status numasort_verify(numasort_job *job, const char *sorted_path,
                                             numasort_digest *input, numasort_digest *sorted);

/* ---- Keys computed by the program ---- */

typedef struct numasort_key numasort_key;

/* Adds the parts of a record's key, most significant first, and returns 0; anything else makes it a bad
 * record. Several threads call it at once, and it may be called more than once for a record. A record
 * includes its line end, is not followed by a NUL, and may not be aligned: copy a struct out with memcpy. */
typedef int numasort_key_function(void *context, const void *record, size_t bytes, numasort_key *key);

/* Orders by the function's result, in place of "by". */
NUMASORT_API void numasort_set_key_function(numasort_job *job, numasort_key_function *function,
                                            void *context);
NUMASORT_API void numasort_key_add_integer(numasort_key *key, int64_t value, bool descending);
/* NaN comes last in both directions. */
NUMASORT_API void numasort_key_add_real(numasort_key *key, double value, bool descending);
/* Orders by bytes, the shorter first on a tie. */
NUMASORT_API void numasort_key_add_text(numasort_key *key, const void *text, size_t bytes, bool descending);

/* ---- Progress and cancelling ---- */

typedef enum numasort_phase {
    NUMASORT_STARTING,
    NUMASORT_READING,
    NUMASORT_SPILLING,
    NUMASORT_MERGING, /* Passes before the last, and the exchange between ranks. */
    NUMASORT_WRITING,
    NUMASORT_DONE
} numasort_phase;

typedef struct numasort_progress {
    numasort_phase phase;
    double fraction; /* An estimate from 0 to 1, or negative while the input's size is unknown. */
    uint64_t bytes_read, records_in, records_out, bytes_spilled;
} numasort_progress;

/* Any thread may call these two while the job runs. Cancelling is also safe in a signal handler. A job that
 * is blocked in writing to a pipe notices it when that write returns or is interrupted. */
NUMASORT_API numasort_progress numasort_get_progress(const numasort_job *job);
NUMASORT_API void numasort_cancel(numasort_job *job);

/* Called from one thread, every few megabytes and at the end. Returning false cancels the job. */
typedef bool numasort_progress_function(void *context, const numasort_progress *progress);
NUMASORT_API void numasort_on_progress(numasort_job *job, numasort_progress_function *function,
                                       void *context);

/* ---- For programs built around the library ---- */

/* Supplies the job's large blocks, in whole pages, for a NUMA node numbered densely from 0. Any thread may
 * call it. Released pages must stop being resident at once, or the memory limit cannot hold. */
typedef struct numasort_allocator {
    void *context;
    void *(*allocate)(void *context, size_t bytes, size_t alignment, unsigned node);
    void (*release)(void *context, void *data, size_t bytes, unsigned node);
} numasort_allocator;

NUMASORT_API void numasort_set_allocator(numasort_job *job, const numasort_allocator *allocator);
/* Makes the memory limit cover the whole process. */
NUMASORT_API void numasort_limit_process(numasort_job *job);

/* Carries bytes between processes that run one job together. Every rank makes the same calls in the same
 * order, from the thread that runs the job. The functions return false on failure. */
typedef struct numasort_transport {
    void *context;
    size_t rank, ranks;
    size_t host_rank, host_ranks; /* Among those on this host, which share its CPUs and memory. */
    /* Gives each rank what all ranks gave, in rank order. `sizes` has each one's, in bytes, below 2 GiB in
     * all. */
    bool (*gather)(void *context, const void *own, void *all, const size_t *sizes);
    /* Sends to one rank while receiving from another. Both sides know the sizes, each below 2 GiB. */
    bool (*exchange)(void *context, size_t to, const void *sent, size_t sent_bytes, size_t from,
                     void *received, size_t received_bytes);
} numasort_transport;

/* All ranks then get the same status and message from numasort_run. */
NUMASORT_API void numasort_set_transport(numasort_job *job, const numasort_transport *transport);

typedef struct numasort_option {
    const char *name;
    char letter;       /* Or 0. */
    const char *value; /* What to call its value, or null if it takes none. */
    bool value_is_optional;
    const char *section; /* With `help`, null for another name of the option before it. */
    const char *help;
} numasort_option;

/* The options that numasort_set takes, from 0; null behind the last. */
NUMASORT_API const numasort_option *numasort_option_at(size_t index);
/* Reads "512M", "1.5G" or "8GiB", in powers of 1,024. A bare number is bytes. */
NUMASORT_API bool numasort_parse_size(const char *text, uint64_t *bytes);

#ifdef __cplusplus
}
#endif

#endif
