#include "http/plugin/trace_counters.h"

#include "analyzer/base/sort.h"
#include "http/plugin/trace_args.h"

static bool sample_before(const CounterSample *a, const CounterSample *b) {
    return a->series != b->series ? a->series < b->series : a->time_ps < b->time_ps;
}
DEFINE_SORT(sort_samples, CounterSample, sample_before)

static bool add_series(Counters *counters, uint64_t key, const char *value_name, Bytes label, Error *err) {
    CounterSeries series = {.label_offset = counters->labels.size, .label_size = label.size, .value_name = value_name};
    buffer_append(&counters->labels, label.data, label.size);
    return (!counters->labels.failed || error_memory(err)) &&
           map_put(&counters->series_by_label, key, (uint32_t)counters->series.count, err) &&
           array_push(&counters->series, series, err);
}

static bool add_sample(Counters *counters, CounterSample sample, Error *err) {
    CounterSeries *series = &counters->series.items[sample.series];
    if (series->has_kept && (uint64_t)sample.time_ps - (uint64_t)series->kept_ps < (uint64_t)counters->slot_ps)
        return true;
    series->has_kept = true;
    series->kept_ps = sample.time_ps;
    return array_push(&counters->samples, sample, err);
}

bool counters_add(Counters *counters, const View *view, const Event *event, Bytes label, Error *err) {
    uint64_t key = hash_bytes(label.data, label.size);
    uint32_t series = map_get(&counters->series_by_label, key);
    if (series == MAP_MISSING) {
        series = (uint32_t)counters->series.count;
        if (!add_series(counters, key, view_type(view, event)->value_name, label, err))
            return false;
    }
    return add_sample(counters, (CounterSample){series, event->start_ps, event_counter_value(event)}, err);
}

static void open_event(const Counters *counters, EventList *list, uint64_t pid, const CounterSeries *series) {
    Buffer *out = list->out;
    trace_json_separate(list);
    buffer_puts(out, "{\"pid\":");
    buffer_uint(out, pid);
    buffer_puts(out, ",\"name\":");
    buffer_append(out, counters->labels.data + series->label_offset, series->label_size);
    buffer_puts(out, ",\"ph\":\"C\"");
}

static void open_series(const Counters *counters, EventList *list, uint64_t pid, const CounterSeries *series) {
    Buffer *out = list->out;
    open_event(counters, list, pid, series);
    if (*series->value_name) {
        buffer_puts(out, ",\"event_stats\":");
        buffer_json_string(out, series->value_name);
    }
    buffer_puts(out, ",\"entries\":[");
}

bool counters_finish(Counters *counters, Error *err) {
    return sort_samples(counters->samples.items, counters->samples.count, err);
}

bool counters_write(const Counters *counters, EventList *list, uint64_t pid, Error *err) {
    const CounterSample *samples = counters->samples.items;
    size_t count = counters->samples.count;
    for (size_t i = 0; i < count; i++) {
        const CounterSeries *series = &counters->series.items[samples[i].series];
        if (i == 0 || samples[i - 1].series != samples[i].series)
            open_series(counters, list, pid, series);
        buffer_putc(list->out, '[');
        trace_json_time(list->out, samples[i].time_ps);
        buffer_putc(list->out, ',');
        trace_args_real(list->out, series->value_name, samples[i].value);
        buffer_puts(list->out, i + 1 < count && samples[i + 1].series == samples[i].series ? "]," : "]]}");
        if (!reply_flush(list->reply, err))
            return false;
    }
    return true;
}

bool counters_write_plain(const Counters *counters, EventList *list, uint64_t pid, Error *err) {
    Buffer *out = list->out;
    for (size_t i = 0; i < counters->samples.count; i++) {
        const CounterSample *sample = &counters->samples.items[i];
        const CounterSeries *series = &counters->series.items[sample->series];
        open_event(counters, list, pid, series);
        buffer_puts(out, ",\"ts\":");
        trace_json_time(out, sample->time_ps);
        buffer_puts(out, ",\"args\":{");
        buffer_json_string(out, *series->value_name ? series->value_name : "value");
        buffer_putc(out, ':');
        trace_args_real(out, series->value_name, sample->value);
        buffer_puts(out, "}}");
        if (!reply_flush(list->reply, err))
            return false;
    }
    return true;
}

void counters_free(Counters *counters) {
    map_free(&counters->series_by_label);
    buffer_free(&counters->labels);
    array_free(&counters->series);
    array_free(&counters->samples);
}
