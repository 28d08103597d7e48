/* ops.h: time in ops, per type, and how much of each processor's time that leaves idle. */
#pragma once

#include "analyzer/model/builder.h"

/* A type's totals as the tables have them. */
typedef struct {
    int64_t count, total_ps, self_ps, min_ps, max_ps;
    int64_t op_total_ps, op_self_ps; /* On the ops' own clock, and with only ops as children. */
    bool capped;                     /* The sums may have passed 64 bits, and stand at INT64_MAX. */
} TypeTotals;

TypeTotals type_totals(const KeyTotals *sums);

typedef struct {
    bool counted;    /* The process is one that runs ops. */
    int64_t span_ps; /* Of a host, added up over its threads. Never less than op_ps. */
    int64_t op_ps, busy_ps;
} Activity;

/* Fills `activity`, by process, which is zeroed. `gpu_busy_ps` is by process too. */
void ops_measure_activity(const TraceBuilder *builder, const Totals *totals, const int64_t *gpu_busy_ps,
                          Activity *activity);
