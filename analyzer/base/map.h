/* map.h: a hash table from 64-bit keys to 32-bit indexes. A zeroed Map is empty. */
#pragma once

#include "analyzer/base/error.h"
#include "analyzer/base/hash.h"

#define MAP_MISSING UINT32_MAX

typedef struct {
    uint64_t key;
    uint32_t value_plus_one; /* 0 in a free slot. */
} MapSlot;

typedef struct {
    MapSlot *slots;
    size_t mask, count;
} Map;

static inline MapSlot *map_slot(const Map *map, uint64_t key) {
    size_t at = hash_mix(0, key) & map->mask;
    while (map->slots[at].value_plus_one && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

static inline uint32_t map_get(const Map *map, uint64_t key) {
    return map->slots ? map_slot(map, key)->value_plus_one - 1 : MAP_MISSING;
}

/* Makes room for `count` keys in all, which spares a large map its growing. */
bool map_reserve(Map *map, size_t count, Error *err);
/* Adds or replaces. `value` is not MAP_MISSING. */
bool map_put(Map *map, uint64_t key, uint32_t value, Error *err);
/* False if the key is not there. */
bool map_remove(Map *map, uint64_t key);
void map_free(Map *map);
