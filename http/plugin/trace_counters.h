/* trace_counters.h: gathers the counter samples of one process, which its tracks mix, into one object per name. */
#pragma once

#include "analyzer/base/map.h"
#include "http/plugin/trace_json.h"

typedef struct {
    uint32_t series;
    int64_t time_ps;
    double value;
} CounterSample;

typedef struct {
    size_t label_offset, label_size; /* In Counters.labels. */
    const char *value_name;
    bool has_kept;
    int64_t kept_ps; /* Of the last sample that was kept. */
} CounterSeries;

/* Zeroed but for its first member, it is empty. */
typedef struct {
    int64_t slot_ps; /* A sample that follows the last kept one of its name by less is dropped. */
    Map series_by_label;
    Buffer labels;
    ARRAY(CounterSeries) series;
    ARRAY(CounterSample) samples;
} Counters;

/* `label` is the name as it will be written. */
bool counters_add(Counters *counters, const View *view, const Event *event, Bytes label, Error *err);
/* Orders the samples by series, then by time. None can be added afterwards. */
bool counters_finish(Counters *counters, Error *err);
bool counters_write(const Counters *counters, EventList *list, uint64_t pid, Error *err);
/* The same samples, as a Chrome counter event each. */
bool counters_write_plain(const Counters *counters, EventList *list, uint64_t pid, Error *err);
void counters_free(Counters *counters);
