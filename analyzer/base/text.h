/* text.h: questions about C strings, and repairing bytes that should have been UTF-8. */
#pragma once

#include <string.h>
#include <strings.h>

#include "analyzer/base/arena.h"
#include "analyzer/base/util.h"

static inline bool text_equal(const char *a, const char *b) { return strcmp(a, b) == 0; }
static inline bool text_contains(const char *text, const char *part) { return strstr(text, part) != NULL; }
static inline bool text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
static inline bool text_starts_any_case(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}
bool text_ends(const char *text, const char *suffix);
/* What follows the last slash of a path or a scoped name; all of it if there is none. */
static inline const char *text_last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
static inline Bytes text_bytes(const char *text) { return (Bytes){(const uint8_t *)text, strlen(text)}; }
static inline bool text_is(Bytes bytes, const char *text) {
    return bytes.size == strlen(text) && (!bytes.size || memcmp(bytes.data, text, bytes.size) == 0);
}

/* Returns `result` if `bytes` are the string literal. The compiler makes a switch on the size of a run of these. */
#define RETURN_IF_TEXT(bytes, literal, result)                                                   \
    if ((bytes).size == sizeof(literal) - 1 && memcmp((bytes).data, literal, (bytes).size) == 0) \
    return result

/* Whether `test(text, item)` holds for any item of a list that ends with NULL. */
bool text_any(const char *text, bool (*test)(const char *, const char *), const char *const *list);
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The length of the valid UTF-8 character at `data`, or 0 if there is none. `size` is at least 1. */
size_t text_char_size(const uint8_t *data, size_t size);
/* Whether a valid character is one that terminals obey: below U+0020, or from U+007F to U+009F. */
static inline bool text_is_control(const uint8_t *data) {
    return data[0] < ' ' || data[0] == 0x7f || (data[0] == 0xc2 && data[1] < 0xa0);
}
/* Valid UTF-8 without a NUL. */
bool text_is_clean(Bytes bytes);
/* A C string in which U+FFFD replaces each NUL and each byte that is not UTF-8. NULL if memory runs out. */
char *text_clean_copy(Arena *arena, Bytes bytes);
