/* How functions fail: they return a status and word the reason, for the user, into an error value. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stddef.h>

typedef enum [[nodiscard]] status {
    STATUS_OK,
    STATUS_USAGE,      /* The options are wrong, or do not fit the input. */
    STATUS_BAD_RECORD, /* One record is malformed: --reject can set it aside. */
    STATUS_BAD_INPUT,  /* The input is damaged, ambiguous or past a limit: nothing softens it. */
    STATUS_DISORDER,   /* --check found a record out of order. */
    STATUS_SYSTEM,
    STATUS_NO_MEMORY,
    STATUS_CLOSED_PIPE, /* The output's reader has gone. */
    STATUS_STOPPED,     /* The stop latch was set. */
} status;

constexpr size_t ERROR_MESSAGE_BYTES = 2048;

typedef struct error {
    status code;
    int system_code; /* The errno behind STATUS_SYSTEM, else 0. */
    char message[ERROR_MESSAGE_BYTES];
} error;

#define PRINTF_LIKE(text, first) [[gnu::format(printf, text, first)]]

/* Returns from the calling function when `call` fails. For functions that hold nothing to release. */
#define TRY(call)               \
    do {                        \
        status tried = (call);  \
        if (tried != STATUS_OK) \
            return tried;       \
    } while (0)

PRINTF_LIKE(3, 4) [[gnu::cold]] void error_word(error *err, status code, const char *text, ...);
PRINTF_LIKE(3, 4) [[gnu::cold]] void error_word_system(error *err, int code, const char *text, ...);

/* These fill `err` and yield its status. They are macros so that static analysis sees the value. */
#define error_set(err, code, ...) (error_word(err, code, __VA_ARGS__), (status)(code))
#define error_no_memory(err) error_set(err, STATUS_NO_MEMORY, "out of memory")
#define error_stopped(err) error_set(err, STATUS_STOPPED, "cancelled")
/* Appends ": " and the text of the errno `code`. */
#define error_system(err, code, ...) (error_word_system(err, code, __VA_ARGS__), (status)STATUS_SYSTEM)

/* Adds context in front of, or a cure behind, a message that is already worded. */
PRINTF_LIKE(2, 3) void error_prepend(error *err, const char *text, ...);
PRINTF_LIKE(2, 3) void error_append(error *err, const char *text, ...);

#endif
