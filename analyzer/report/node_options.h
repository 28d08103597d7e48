/* node_options.h: the figures of the views scope, op_types, graph and code, and tfprof's options for them. */
#pragma once

#include "analyzer/model/node_graph.h"
#include "analyzer/report/patterns.h"

typedef enum {
    MEASURE_TIME,
    MEASURE_HOST_TIME,
    MEASURE_DEVICE_TIME,
    MEASURE_REQUESTED,
    MEASURE_PEAK,
    MEASURE_RESIDUAL,
    MEASURE_OUTPUT,
    MEASURE_PARAMS,
    MEASURE_FLOPS,
    MEASURE_RUNS,
    MEASURE_NODES,
    MEASURE_COUNT,
} Measure;

/* None is negative. */
typedef struct {
    int64_t of[MEASURE_COUNT];
} Figures;

static inline void figures_add(Figures *sum, const Figures *added) {
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        sum->of[i] = count_add(sum->of[i], added->of[i]);
}

typedef struct {
    const char *word; /* tfprof's: in --order_by, in --select and after --min_. NULL if it has none. */
    const char *self_column, *total_column;
} MeasureNames;
extern const MeasureNames measure_names[MEASURE_COUNT];

/* After the bits of the measures. */
enum {
    SELECT_DEVICE = 1 << MEASURE_COUNT,
    SELECT_TYPE = SELECT_DEVICE << 1,
    SELECT_SHAPES = SELECT_TYPE << 1,
};

typedef struct {
    int64_t max_depth;
    int64_t step;  /* -1 for all. */
    Measure order; /* Largest first. With `by_name`, the one that shares and --top go by. */
    bool by_name;
    Figures least;
    uint32_t selected; /* A bit for each measure, and the SELECT_ ones. */
    Patterns account, start, trim, show, hide;
    bool displayed_only;
} NodeOptions;

/* Where options come from: a command line or a request. `get` gives NULL for one that is absent. */
typedef struct {
    const char *(*get)(const void *context, const char *name);
    const void *context;
} OptionSource;

/* The first of tfprof's options that is given, or NULL. */
const char *node_options_first(OptionSource source);
/* ERROR_USAGE if one is wrong. Free them even then. */
bool node_options_read(NodeOptions *options, OptionSource source, Error *err);
void node_options_free(NodeOptions *options);

/* Whether --show_name_regexes and --hide_name_regexes let a row be displayed. */
bool node_options_show(const NodeOptions *options, const char *name);
