/* suggest.h: the error for a name that does not exist, with the nearest one that does. */
#pragma once

#include "analyzer/base/error.h"

/* Start with {.word = WORD}, offer every name, then call suggestion_fail. Borrows the names. */
typedef struct {
    const char *word;
    const char *nearest;
    size_t distance;
    size_t offered, listed;
    char list[512];
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *name);
void suggestion_fill(const Suggestion *suggestion, ErrorKind kind, const char *noun, Error *err);
/* Yields false: "unknown view 'opz'; did you mean 'ops'? The views are: summary, ops". */
#define suggestion_fail(suggestion, kind, noun, err) (suggestion_fill(suggestion, kind, noun, err), error_false())
