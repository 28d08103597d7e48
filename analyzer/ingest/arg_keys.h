/* arg_keys.h: the arguments that readers of Chrome's trace model look at. All others are only copied. */
#pragma once

#include "analyzer/base/util.h"

typedef enum {
    /* Traits: events that differ in one have different labels, so each must have few distinct values. */
    KEY_INPUT_DIMS,
    KEY_INPUT_TYPES,
    KEY_GRID,
    KEY_BLOCK,
    KEY_REGISTERS,
    KEY_SHARED_MEMORY,
    KEY_OCCUPANCY,
    KEY_DEVICE_TYPE,
    KEY_DEVICE_ID,
    KEY_NAME, /* These four are common words, and are traits only where arg_key_traits says. */
    KEY_OP,
    KEY_ANNOTATION,
    KEY_SOURCE,
    KEY_TF_OP,
    KEY_LEVEL_0,
    KEY_LONG_NAME,
    KEY_KERNEL_DETAILS,
    KEY_HLO_OP,
    KEY_HLO_MODULE,
    KEY_HLO_CATEGORY,
    KEY_PROGRAM_ID,
    KEY_STEP_NAME,
    KEY_STEP_NUM,
    KEY_IS_EAGER,
    KEY_TRAITS,

    KEY_CORRELATION = KEY_TRAITS,
    KEY_EXTERNAL_ID,
    KEY_GROUP_ID,
    KEY_DEVICE,
    KEY_STREAM,
    KEY_BYTES,
    KEY_TOTAL_ALLOCATED,
    KEY_LABELS,
    KEY_SORT_INDEX,
    KEY_COUNT,
    KEY_OTHER = KEY_COUNT,
} ArgKey;

ArgKey arg_key_find(Bytes name);

/* Of the bits of an event's keys, those that are traits. */
uint64_t arg_key_traits(uint64_t keys, Bytes category);
