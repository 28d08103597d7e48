#include "analyzer/base/map.h"

#include <stdlib.h>

bool map_reserve(Map *map, size_t count, Error *err) {
    size_t old_size = map->slots ? map->mask + 1 : 0, size = old_size ? old_size : 32;
    while (size / 2 < count)
        size *= 2;
    if (size == old_size)
        return true;
    Map grown = {.slots = calloc(size, sizeof(MapSlot)), .mask = size - 1, .count = map->count};
    if (!grown.slots)
        return error_memory(err);
    for (size_t i = 0; i < old_size; i++)
        if (map->slots[i].value_plus_one)
            *map_slot(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

bool map_put(Map *map, uint64_t key, uint32_t value, Error *err) {
    if ((!map->slots || map->count > map->mask / 2) && !map_reserve(map, map->count + 1, err))
        return false;
    MapSlot *slot = map_slot(map, key);
    map->count += !slot->value_plus_one;
    *slot = (MapSlot){key, value + 1};
    return true;
}

bool map_remove(Map *map, uint64_t key) {
    if (map_get(map, key) == MAP_MISSING)
        return false;
    /* A later slot moves into the gap if the search for its key passes there. */
    size_t gap = (size_t)(map_slot(map, key) - map->slots);
    for (size_t at = (gap + 1) & map->mask; map->slots[at].value_plus_one; at = (at + 1) & map->mask) {
        if (((at - hash_mix(0, map->slots[at].key)) & map->mask) >= ((at - gap) & map->mask)) {
            map->slots[gap] = map->slots[at];
            gap = at;
        }
    }
    map->slots[gap] = (MapSlot){0};
    map->count--;
    return true;
}

void map_free(Map *map) {
    free(map->slots);
    *map = (Map){0};
}
