#include "analyzer/model/op_name.h"

#include "analyzer/base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The length of the word at `text` that starts with one of `first` and goes on with `rest`. */
static size_t word_size(const char *text, const char *first, const char *rest) {
    return *text && strchr(first, *text) ? 1 + strspn(text + 1, rest) : 0;
}

static bool is_word(const char *text, const char *first, const char *rest) {
    return *text && !text[word_size(text, first, rest)];
}

static bool is_tensorflow(const char *name, const char *type) {
    return is_word(name, UPPER LOWER DIGITS ".", UPPER LOWER DIGITS "_./>-") &&
           is_word(type, UPPER "_", UPPER LOWER DIGITS "_");
}

/* The size of a JAX primitive's name, which may be followed by parameters in brackets; 0 if it is not one. */
static size_t primitive_size(const char *type) {
    size_t size = word_size(type, LOWER "_", LOWER DIGITS "_");
    return !type[size] || (type[size] == '[' && text_ends(type, "]")) ? size : 0;
}

/* With no type given, "a/b/conv_3" is of the type "conv". */
static char *type_from_name(Arena *arena, const char *name) {
    const char *last = text_last_part(name), *underscore = strrchr(last, '_');
    bool numbered = underscore && is_word(underscore + 1, DIGITS, DIGITS);
    return arena_copy_n(arena, last, numbered ? (size_t)(underscore - last) : strlen(last));
}

static void parse_plain(const char *full_name, ParsedOp *parsed) {
    static const char *const copies[] = {"MemcpyHToD", "MemcpyDToH", "MemcpyDToD", "MemcpyHToH"};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        if (text_starts_any_case(full_name, copies[i]))
            *parsed = (ParsedOp){OP_COPY, {full_name, copies[i]}, copies[i]};
}

bool op_name_parse(Arena *arena, const char *full_name, ParsedOp *parsed, Error *err) {
    const char *colon = strchr(full_name, ':');
    *parsed = (ParsedOp){OP_UNKNOWN, {full_name, ""}, full_name};
    if (!colon) {
        parse_plain(full_name, parsed);
        return true;
    }
    if (text_starts(full_name, "Iterator:")) {
        const char *label = arena_printf(arena, "Iterator::%s", strrchr(full_name, ':') + 1);
        *parsed = (ParsedOp){OP_DATASET, {full_name, "Dataset"}, label};
        return label || error_memory(err);
    }
    char *name = arena_copy_n(arena, full_name, (size_t)(colon - full_name));
    char *type = !name ? NULL : colon[1] ? arena_copy(arena, colon + 1) : type_from_name(arena, name);
    if (!type)
        return error_memory(err);
    size_t primitive = primitive_size(type);
    if (primitive) {
        type[primitive] = '\0';
        *parsed = (ParsedOp){is_tensorflow(name, colon + 1) ? OP_TENSORFLOW : OP_JAX, {name, type}, type};
    } else if (!colon[1] || is_tensorflow(name, type)) {
        *parsed = (ParsedOp){OP_TENSORFLOW, {name, type}, type};
    }
    return true;
}

bool op_name_of(Arena *arena, const EventType *type, const char *full_name, ParsedOp *parsed, Error *err) {
    *parsed = (ParsedOp){OP_UNKNOWN, {full_name, full_name}, full_name};
    return type->flags & TYPE_PLAIN_OP || op_name_parse(arena, full_name, parsed, err);
}
