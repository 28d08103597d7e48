/* duty.h: for how much of a trace TPU chips had work. A chip is on duty while any of its cores is. */
#pragma once

#include "analyzer/model/builder.h"

/* Each is added up over the chips. */
typedef struct {
    double span_ps; /* From the first op or program to the last. */
    double busy_ps;
    double surely_busy_ps; /* Without custom calls that report no FLOPs, which may only be waiting. */
} Duty;

bool duty_measure(const TraceBuilder *builder, Duty *duty, Error *err);
