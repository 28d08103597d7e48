/* index_calls.h: the calls of a PyTorch trace, from which the table `operators` is added up. */
#pragma once

#include "analyzer/model/trace.h"
#include "analyzer/store/index_db.h"

/* A row says what a type's events add to a call: one each to its count and its total if `is_whole`, and their self time
 * if `is_own`. A GPU's type has a row for each call that it was launched within. */
#define CALLS_SCHEMA                                                                                      \
    "CREATE TABLE type_calls(type_id INTEGER, name TEXT, kind TEXT, input_shapes TEXT, input_types TEXT," \
    "  on_device INTEGER, is_whole INTEGER, is_own INTEGER);"

bool index_write_calls(IndexDb *db, const Trace *trace, Error *err);
