/* arena.h: many allocations with one lifetime. A zeroed Arena is empty. Not thread-safe.
 * Every function returns NULL when memory runs out. */
#pragma once

#include <stdarg.h>

#include <stddef.h>

#include "analyzer/base/error.h"

typedef struct ArenaBlock ArenaBlock;
typedef struct {
    ArenaBlock *blocks;
    char *next;
    size_t left;
} Arena;

/* Zeroed and aligned for any type. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
#define arena_new(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

char *arena_copy(Arena *arena, const char *text);
/* Copies `size` bytes and ends them with a NUL. */
char *arena_copy_n(Arena *arena, const void *data, size_t size);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(Arena *arena, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

/* Frees everything; the arena can be used again. */
void arena_free(Arena *arena);
