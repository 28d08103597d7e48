/* input_ops.h: the table of a job's input ops, with its input time by category. */
#pragma once

#include "http/plugin/data_table.h"
#include "http/plugin/step_figures.h"

/* For gather_open, along with xprof_hosts. */
extern const IndexTable xprof_input_ops;

/* Whether any op reads or prepares input. */
bool input_ops_exist(Gathered *gathered, bool *exist, Error *err);
bool input_ops_write(Gathered *gathered, const JobFigures *job, Arena *arena, DataTable *table, Error *err);
