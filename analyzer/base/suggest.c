#include "analyzer/base/suggest.h"

#include <stdio.h>

#include "analyzer/base/text.h"

enum { COMPARED_BYTES = 96, LISTED_NAMES = 24 };

static bool alike(char a, char b) { return strncasecmp(&a, &b, 1) == 0; }

/* Edits that turn one into the other, a swap of neighbours counting as one. */
static size_t edit_distance(const char *a, const char *b) {
    size_t a_size = strnlen(a, COMPARED_BYTES), b_size = strnlen(b, COMPARED_BYTES);
    uint8_t cost[COMPARED_BYTES + 1][COMPARED_BYTES + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            size_t best = max_size(i, j);
            if (i && j)
                best = min_size(min_size(cost[i - 1][j], cost[i][j - 1]) + 1,
                                cost[i - 1][j - 1] + (size_t)!alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = min_size(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_size][b_size];
}

void suggestion_offer(Suggestion *suggestion, const char *name) {
    size_t size = strlen(suggestion->word), allowed = max_size(1, (size + 1) / 3);
    size_t distance = edit_distance(suggestion->word, name);
    if (size >= 3 && (text_contains(name, suggestion->word) || text_starts(suggestion->word, name)))
        distance = min_size(distance, allowed);
    if (distance <= allowed && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
    size_t used = strlen(suggestion->list), room = sizeof suggestion->list - used;
    if (suggestion->listed == suggestion->offered++ && suggestion->listed < LISTED_NAMES && strlen(name) + 2 < room)
        snprintf(suggestion->list + used, room, "%s%s", suggestion->listed++ ? ", " : "", name);
}

void suggestion_fill(const Suggestion *suggestion, ErrorKind kind, const char *noun, Error *err) {
    char hint[256] = ".", more[48] = "";
    if (suggestion->nearest)
        snprintf(hint, sizeof hint, "; did you mean '%.200s'?", suggestion->nearest);
    if (suggestion->listed < suggestion->offered)
        snprintf(more, sizeof more, " and %zu more", suggestion->offered - suggestion->listed);
    error_fill(err, kind, -1, "unknown %s '%.200s'%s The %ss are: %s%s", noun, suggestion->word, hint, noun,
               suggestion->offered ? suggestion->list : "none", more);
}
