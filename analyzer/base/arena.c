#include "analyzer/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ArenaBlock {
    ArenaBlock *older;
    alignas(max_align_t) char data[];
};

#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_BYTES = 0 }; /* A block per allocation, so that AddressSanitizer sees every overrun. */
#else
enum { BLOCK_BYTES = 32 << 10 };
#endif

static char *add_block(Arena *arena, size_t size) {
    ArenaBlock *block = size < SIZE_MAX / 2 ? malloc(sizeof *block + size) : NULL;
    if (!block)
        return NULL;
    block->older = arena->blocks;
    arena->blocks = block;
    return block->data;
}

static char *take(Arena *arena, size_t size, size_t alignment) {
    if (size >= BLOCK_BYTES / 4 + 1 || BLOCK_BYTES == 0)
        return add_block(arena, size);
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    if (!arena->next || size + padding > arena->left) {
        char *fresh = add_block(arena, BLOCK_BYTES);
        if (!fresh)
            return NULL;
        arena->next = fresh;
        arena->left = BLOCK_BYTES;
        padding = 0;
    }
    char *result = arena->next + padding;
    arena->next = result + size;
    arena->left -= size + padding;
    return result;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    char *result = take(arena, bytes, alignof(max_align_t));
    return result ? memset(result, 0, bytes) : NULL;
}

char *arena_copy_n(Arena *arena, const void *data, size_t size) {
    char *result = take(arena, size + 1, 1);
    if (!result)
        return NULL;
    if (size)
        memcpy(result, data, size);
    result[size] = '\0';
    return result;
}

char *arena_copy(Arena *arena, const char *text) { return arena_copy_n(arena, text, strlen(text)); }

char *arena_vprintf(Arena *arena, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int size = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *result = size >= 0 ? take(arena, (size_t)size + 1, 1) : NULL;
    if (result)
        vsnprintf(result, (size_t)size + 1, format, args);
    return result;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *result = arena_vprintf(arena, format, args);
    va_end(args);
    return result;
}

void arena_free(Arena *arena) {
    for (ArenaBlock *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (Arena){0};
}
