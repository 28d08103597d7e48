#include "analyzer/report/node_options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/suggest.h"
#include "analyzer/base/text.h"

#define NAMES(word, column) \
    { word, "self_" column, "total_" column }
const MeasureNames measure_names[MEASURE_COUNT] = {
    [MEASURE_TIME] = NAMES("micros", "ps"),
    [MEASURE_HOST_TIME] = NAMES("cpu_micros", "host_ps"),
    [MEASURE_DEVICE_TIME] = NAMES("accelerator_micros", "device_ps"),
    [MEASURE_REQUESTED] = NAMES("bytes", "requested_bytes"),
    [MEASURE_PEAK] = NAMES("peak_bytes", "peak_bytes"),
    [MEASURE_RESIDUAL] = NAMES("residual_bytes", "residual_bytes"),
    [MEASURE_OUTPUT] = NAMES("output_bytes", "output_bytes"),
    [MEASURE_PARAMS] = NAMES("params", "params"),
    [MEASURE_FLOPS] = NAMES("float_ops", "flops"),
    [MEASURE_RUNS] = NAMES("occurrence", "occurrences"),
    [MEASURE_NODES] = NAMES(NULL, "nodes"),
};

/* By Measure. */
static const char *const minimums[] = {"min_micros",     "min_cpu_micros",     "min_accelerator_micros", "min_bytes",
                                       "min_peak_bytes", "min_residual_bytes", "min_output_bytes",       "min_params",
                                       "min_float_ops",  "min_occurrence"};
static const char *const lists[] = {"account_type_regexes", "start_name_regexes", "trim_name_regexes",
                                    "show_name_regexes", "hide_name_regexes"};
static const char *const others[] = {"max_depth", "step", "order_by", "select", "account_displayed_op_only"};

static const char *first_given(OptionSource source, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (source.get(source.context, names[i]))
            return names[i];
    return NULL;
}

const char *node_options_first(OptionSource source) {
    const char *name = first_given(source, others, COUNT_OF(others));
    name = name ? name : first_given(source, minimums, COUNT_OF(minimums));
    return name ? name : first_given(source, lists, COUNT_OF(lists));
}

static bool read_number(OptionSource source, const char *name, int least, int64_t *value, Error *err) {
    const char *text = source.get(source.context, name);
    if (!text)
        return true;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return (!errno && end != text && !*end && *value >= least) ||
           error_set(err, ERROR_USAGE, "--%s takes a whole number from %d on, not '%.100s'", name, least, text);
}

/* Sets `*found` to a measure, or to MEASURE_COUNT plus a position in `further`, which ends with NULL. */
static bool find_word(const char *word, const char *const *further, const char *noun, size_t *found, Error *err) {
    Suggestion suggestion = {.word = word};
    for (*found = 0; *found < MEASURE_COUNT || further[*found - MEASURE_COUNT]; ++*found) {
        const char *known = *found < MEASURE_COUNT ? measure_names[*found].word : further[*found - MEASURE_COUNT];
        if (known && text_equal(known, word))
            return true;
        if (known)
            suggestion_offer(&suggestion, known);
    }
    return suggestion_fail(&suggestion, ERROR_USAGE, noun, err);
}

static bool read_order(NodeOptions *options, const char *word, Error *err) {
    size_t found = MEASURE_TIME;
    if (word && !find_word(word, (const char *const[]){"name", NULL}, "order", &found, err))
        return false;
    options->by_name = found == MEASURE_COUNT;
    options->order = options->by_name ? MEASURE_TIME : (Measure)found;
    return true;
}

static bool read_selection(NodeOptions *options, const char *list, Error *err) {
    static const char *const further[] = {"device", "op_types", "input_shapes", NULL};
    options->selected = list ? 0 : 1U << options->order;
    while (list) {
        char word[64];
        size_t size = strcspn(list, ","), found;
        snprintf(word, sizeof word, "%.*s", (int)min_size(size, sizeof word), list);
        if (text_equal(word, "tensor_value"))
            return error_set(err, ERROR_USAGE, "--select cannot show tensor_value: checkpoints are not read");
        if (!find_word(word, further, "selection", &found, err))
            return false;
        options->selected |= 1U << found;
        list = list[size] ? list + size + 1 : NULL;
    }
    return true;
}

static bool read_switch(OptionSource source, const char *name, bool *value, Error *err) {
    static const char *const on[] = {"", "true", "True", "1", NULL}, *const off[] = {"false", "False", "0", NULL};
    const char *text = source.get(source.context, name);
    *value = text && text_any(text, text_equal, on);
    return !text || *value || text_any(text, text_equal, off) ||
           error_set(err, ERROR_USAGE, "--%s is true or false, not '%.100s'", name, text);
}

static Patterns *patterns_at(NodeOptions *options, size_t position) {
    return (Patterns *[]){&options->account, &options->start, &options->trim, &options->show, &options->hide}[position];
}

bool node_options_read(NodeOptions *options, OptionSource source, Error *err) {
    *options = (NodeOptions){.max_depth = INT64_MAX, .step = -1};
    bool ok = read_number(source, "max_depth", 0, &options->max_depth, err) &&
              read_number(source, "step", -1, &options->step, err) &&
              read_order(options, source.get(source.context, "order_by"), err) &&
              read_selection(options, source.get(source.context, "select"), err) &&
              read_switch(source, "account_displayed_op_only", &options->displayed_only, err);
    for (size_t i = 0; ok && i < COUNT_OF(minimums); i++) {
        int64_t *least = &options->least.of[i];
        ok = read_number(source, minimums[i], 0, least, err);
        *least = count_multiply(*least, i <= MEASURE_DEVICE_TIME ? 1000000 : 1);
    }
    for (size_t i = 0; ok && i < COUNT_OF(lists); i++) {
        const char *list = source.get(source.context, lists[i]);
        ok = !list || !*list || patterns_compile(patterns_at(options, i), lists[i], list, err);
    }
    return ok;
}

void node_options_free(NodeOptions *options) {
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        patterns_free(patterns_at(options, i));
}

bool node_options_show(const NodeOptions *options, const char *name) {
    return patterns_match(&options->show, name, true) && !patterns_match(&options->hide, name, false);
}
