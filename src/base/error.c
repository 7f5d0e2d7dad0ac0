#include "base/error.h"

#include "base/secret.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Writes the formatted text, then ": " and `rest` if there is one. */
PRINTF_LIKE(3, 0)
static void compose(struct error *err, bool keeps_old, const char *format, va_list args)
{
    char text[sizeof err->message] = "";
    vsnprintf(text, sizeof text, format, args);
    size_t used = strlen(text);
    if (keeps_old && snprintf(text + used, sizeof text - used, ": %s", err->message) < 0)
        text[used] = '\0';
    secret_strip(text);
    memcpy(err->message, text, sizeof text);
}

__attribute__((noinline)) void error_format(struct error *err, enum error_kind kind,
                                            const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, false, format, args);
    va_end(args);
    err->kind = kind;
    err->code = 0;
    err->hint[0] = '\0';
}

void error_format_errno(struct error *err, int number, const char *format, ...)
{
    char reason[128];
    va_list args;
    va_start(args, format);
    snprintf(err->message, sizeof err->message, "%s", strerror_r(number, reason, sizeof reason));
    compose(err, true, format, args);
    va_end(args);
    err->kind = ERROR_SYSTEM;
    err->code = (unsigned)number;
    err->hint[0] = '\0';
}

void error_prefix(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, true, format, args);
    va_end(args);
}

void error_advise(struct error *err, const char *format, ...)
{
    char text[sizeof err->hint] = "";
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    memcpy(err->hint, text, sizeof text);
}
