/* step_table.h: the table of steps that the overview and the input pipeline tool share. A TPU's has its own columns. */
#pragma once

#include "http/plugin/data_table.h"
#include "http/plugin/step_advice.h"

bool step_table_write(DataTable *table, const JobFigures *job, const Advice *advice, Arena *arena, Error *err);

/* The mean time that a TPU's cores were active in a step. Without `even_zero`, only those above 0 are added. */
void step_table_add_activity(PropertyList *properties, const JobFigures *job, bool even_zero);
