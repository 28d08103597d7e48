#include "analyzer/base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *kind_label(ErrorKind kind) {
    switch (kind) {
    case ERROR_TRUNCATED:
        return "truncated: ";
    case ERROR_MALFORMED:
        return "damaged: ";
    case ERROR_LIMIT:
        return "past a limit: ";
    default:
        return "";
    }
}

static void append(Error *err, const char *text) {
    size_t used = strlen(err->message);
    size_t size = strnlen(text, sizeof err->message - 1 - used);
    memcpy(err->message + used, text, size);
    err->message[used + size] = '\0';
}

void error_fill(Error *err, ErrorKind kind, int64_t offset, const char *format, ...) {
    int used = 0;
    err->kind = kind;
    err->offset = offset;
    if (offset >= 0)
        used = snprintf(err->message, sizeof err->message, "byte %" PRId64 ": %s", offset, kind_label(kind));
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + used, sizeof err->message - (size_t)used, format, args);
    va_end(args);
}

void error_fill_errno(Error *err, ErrorKind kind, const char *format, ...) {
    int code = errno;
    char reason[128];
    err->kind = code == ENOMEM ? ERROR_MEMORY : kind;
    err->offset = -1;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    append(err, ": ");
    append(err, strerror_r(code, reason, sizeof reason));
}

void error_add_context(Error *err, const char *format, ...) {
    Error inner = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message / 2, format, args);
    va_end(args);
    append(err, ": ");
    append(err, inner.message);
}
