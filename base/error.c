#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_word(error *err, status code, const char *text, ...)
{
    va_list values;
    va_start(values, text);
    vsnprintf(err->message, sizeof err->message, text, values);
    va_end(values);
    err->code = code;
    err->system_code = 0;
}

void error_word_system(error *err, int code, const char *text, ...)
{
    va_list values;
    va_start(values, text);
    vsnprintf(err->message, sizeof err->message, text, values);
    va_end(values);
    err->code = STATUS_SYSTEM;
    err->system_code = code;

    char reason[128];
    error_append(err, ": %s", strerror_r(code, reason, sizeof reason));
}

void error_prepend(error *err, const char *text, ...)
{
    char rest[ERROR_MESSAGE_BYTES];
    memcpy(rest, err->message, sizeof rest);

    va_list values;
    va_start(values, text);
    vsnprintf(err->message, sizeof err->message, text, values);
    va_end(values);
    error_append(err, "%s", rest);
}

void error_append(error *err, const char *text, ...)
{
    size_t used = strlen(err->message);
    va_list values;
    va_start(values, text);
    vsnprintf(err->message + used, sizeof err->message - used, text, values);
    va_end(values);
}
