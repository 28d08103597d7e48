/* overview_ops.h: the overview's first table: the ten longest device ops, and the job's totals as its properties. */
#pragma once

#include "http/plugin/data_table.h"
#include "http/plugin/step_figures.h"

/* Needs xprof_hosts, and the tables of framework_ops_rank. */
bool overview_ops_write(Gathered *gathered, const JobFigures *job, Arena *arena, DataTable *table, Error *err);
