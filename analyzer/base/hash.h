/* hash.h: 64-bit hashes for tables and checksums, the same on every machine. Not for secrets. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

uint64_t hash_bytes(const void *data, size_t size);

/* Folds `value` into `hash`. With either one fixed, different inputs give different results. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    uint64_t mixed = (hash * 0x9e3779b97f4a7c15U + value + 1) * 0xd6e8feb86659fd93U;
    return mixed ^ (mixed >> 32);
}

static inline uint64_t hash_text(const char *text) { return hash_bytes(text, strlen(text)); }
static inline uint64_t hash_mix_text(uint64_t hash, const char *text) { return hash_mix(hash, hash_text(text)); }
