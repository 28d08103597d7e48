/* xspace_stats.h: the stats that analyses use, and how a stat's value is read in place. */
#pragma once

#include "analyzer/base/wire.h"
#include "analyzer/model/trace.h"

typedef enum {
    STAT_IGNORED,

    /* Their values are part of an event's type. */
    STAT_ROOT,
    STAT_ASYNC,
    STAT_GRAPH_TYPE,
    STAT_STEP_NAME,
    STAT_TF_OP,
    STAT_OLD_TF_OP,
    STAT_JAX_OP,
    STAT_HLO_OP,
    STAT_HLO_MODULE,
    STAT_HLO_CATEGORY,
    STAT_PROGRAM_ID,
    STAT_SYMBOL_ID,
    STAT_SOURCE,
    STAT_KERNEL_DETAILS,
    STAT_EQUATION,
    STAT_SHAPES,
    STAT_STAGE_ID,
    STAT_STAGE_NAME,
    STAT_STAGE_CATEGORY,
    STAT_IS_EAGER,
    STAT_IS_FUNCTION,
    STAT_FLOPS,
    STAT_MODEL_FLOPS,
    STAT_BYTES_ACCESSED,
    STAT_MEMORY_BREAKDOWN,
    STAT_DEDUPLICATED_NAME,
    STAT_SOURCE_STACK,
    STAT_DMA_STALL,
    STAT_TIME_SCALE,

    /* Only their presence is. */
    STAT_CORRELATION_ID,
    STAT_DEVICE_ID,
    STAT_COPY_DETAILS,
    STAT_GRAPH_RUN_ID,
    STAT_ALL_REDUCE_ID,
    STAT_ENERGY,
    STAT_OFFLOAD_ID,
    STAT_CONSUMER_ID,
    STAT_STEP_NUM,

    /* They belong to the one event. */
    STAT_CONSUMER_TYPE,
    STAT_CONSUMER_PID,
    STAT_PRODUCER_ID,
    STAT_PRODUCER_TYPE,
    STAT_ID,
    STAT_ITER_NUM,
    STAT_GROUP_ID,
    STAT_FLOW,
    STAT_SCOPE_RANGE_ID,
    STAT_RUN_ID,
    STAT_QUEUE_ID,
    STAT_CORE_TYPE,
    STAT_DEVICE_ORDINAL,
    STAT_REQUEST_ID,
    STAT_QUEUE_ADDRESS,
    STAT_DEVICE_OFFSET,
    STAT_DEVICE_DURATION,
    STAT_SELF_DURATION,
    STAT_COUNT,
} StatKind;

#define STAT_BIT(kind) ((uint64_t)1 << (kind))
#define STATS_OF_TYPE_VALUE (STAT_BIT(STAT_CORRELATION_ID) - STAT_BIT(STAT_ROOT))
#define STATS_OF_TYPE (STAT_BIT(STAT_CONSUMER_TYPE) - STAT_BIT(STAT_ROOT))

/* What a stat of this name means on a process of this kind. */
StatKind stat_kind(Bytes name, ProcessKind process);

/* The field numbers of XStat's value. */
typedef enum { FORM_NONE, FORM_DOUBLE = 2, FORM_UINT, FORM_INT, FORM_TEXT, FORM_BYTES, FORM_REFERENCE } StatForm;

typedef struct {
    uint64_t name_id;
    StatForm form;
    uint64_t bits; /* The number, the reference, or the size of the text. */
    const uint8_t *data;
} Stat;

/* Parses a whole XStat. False if it is damaged. */
bool stat_parse(Bytes bytes, Stat *stat);

static inline bool stat_is_integer(const Stat *stat) { return stat->form == FORM_INT || stat->form == FORM_UINT; }
/* Producers differ in which integer type they use for one stat. Any other form gives 0. */
static inline uint64_t stat_integer(const Stat *stat) { return stat_is_integer(stat) ? stat->bits : 0; }
/* A finite number of any form, else 0. */
double stat_number(const Stat *stat);

/* An event's stats by kind. Only those in `present` are set. */
typedef struct {
    uint64_t present;
    Stat by_kind[STAT_COUNT];
} StatSet;

static inline bool stats_have(const StatSet *stats, StatKind kind) { return stats->present & STAT_BIT(kind); }
static inline uint64_t stats_integer(const StatSet *stats, StatKind kind) {
    return stats_have(stats, kind) ? stat_integer(&stats->by_kind[kind]) : 0;
}
