#include "analyzer/stats/step_merge.h"

#include <math.h>
#include <stdlib.h>

static int compare_numbers(const void *left, const void *right) {
    const HostStep *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static int compare_starts(const void *left, const void *right) {
    const HostStep *a = left, *b = right;
    return a->start_ps != b->start_ps ? (a->start_ps > b->start_ps ? 1 : -1) : compare_numbers(a, b);
}

static void sort_steps(HostSteps *host, int (*compare)(const void *, const void *)) {
    qsort(host->steps.items, host->steps.count, sizeof(HostStep), compare);
}

static int64_t end_of(const HostStep *step) { return step->start_ps + step->dur_ps; }

/* The hosts' steps are sorted by number. */
static bool all_have(const HostSteps *hosts, size_t host_count, const HostStep *step) {
    for (size_t i = 0; i < host_count; i++)
        if (!bsearch(step, hosts[i].steps.items, hosts[i].steps.count, sizeof *step, compare_numbers))
            return false;
    return true;
}

static bool numbers_line_up(HostSteps *hosts, size_t host_count) {
    for (HostSteps *host = hosts; host < hosts + host_count; host++) {
        sort_steps(host, compare_numbers);
        for (size_t i = 0; i < host->steps.count; i++)
            if (!host->steps.items[i].user_numbered ||
                (i && host->steps.items[i].number == host->steps.items[i - 1].number))
                return false;
    }
    for (size_t i = 0; i < hosts->steps.count; i++)
        if (all_have(hosts, host_count, &hosts->steps.items[i]))
            return true;
    return false;
}

/* Adds, for each step j of `later` that starts inside step i of `earlier`, their overlap to overlap[sign * (j - i)].
 * Steps that start together are counted only when `sign` is 1. */
static void add_overlaps(const HostSteps *earlier, const HostSteps *later, int64_t sign, double *overlap) {
    const HostStep *steps = later->steps.items;
    for (int64_t i = 0, first = 0, count = (int64_t)later->steps.count; i < (int64_t)earlier->steps.count; i++) {
        const HostStep *step = &earlier->steps.items[i];
        while (first < count && steps[first].start_ps < step->start_ps + (sign < 0))
            first++;
        for (int64_t j = first; j < count && steps[j].start_ps < end_of(step); j++)
            overlap[sign * (j - i)] += (double)(min_i64(end_of(step), end_of(&steps[j])) - steps[j].start_ps);
    }
}

/* The offset at which step i of `reference` overlaps step i + offset of `host` most; ties go to 0, 1, 2... and then
 * -1, -2... Both are sorted by start. */
static bool best_offset(const HostSteps *reference, const HostSteps *host, int64_t *offset, Error *err) {
    int64_t before = (int64_t)reference->steps.count, after = (int64_t)host->steps.count;
    double *memory = calloc((size_t)(before + after + 1), sizeof *memory);
    if (!memory)
        return error_memory(err);
    double *overlap = memory + before;
    add_overlaps(reference, host, 1, overlap);
    add_overlaps(host, reference, -1, overlap);
    *offset = 0;
    for (int64_t turn = 1; turn < before + after - 1; turn++) {
        int64_t candidate = turn < after ? turn : after - 1 - turn;
        if (overlap[candidate] > overlap[*offset])
            *offset = candidate;
    }
    free(memory);
    return true;
}

/* Numbers each step by its position on the host whose steps cover the shortest time. */
static bool number_by_overlap(HostSteps *hosts, size_t host_count, Error *err) {
    const HostSteps *reference = hosts;
    int64_t shortest_ps = INT64_MAX;
    for (HostSteps *host = hosts; host < hosts + host_count; host++) {
        Span covered = SPAN_NONE;
        sort_steps(host, compare_starts);
        for (size_t i = 0; i < host->steps.count; i++)
            covered = span_join(covered, (Span){host->steps.items[i].start_ps, end_of(&host->steps.items[i])});
        if (span_length(covered) < shortest_ps) {
            shortest_ps = span_length(covered);
            reference = host;
        }
    }
    for (HostSteps *host = hosts; host < hosts + host_count; host++) {
        int64_t offset = 0;
        if (host != reference && !best_offset(reference, host, &offset, err))
            return false;
        for (size_t i = 0; i < host->steps.count; i++)
            host->steps.items[i].number = (int64_t)i - offset;
    }
    return true;
}

/* The first host is narrowed against all the others, and they against it. */
static void keep_common_steps(HostSteps *hosts, size_t host_count) {
    for (size_t h = 0; h < host_count; h++) {
        size_t kept = 0;
        HostStep *steps = hosts[h].steps.items;
        for (size_t i = 0; i < hosts[h].steps.count; i++)
            if (h ? all_have(hosts, 1, &steps[i]) : all_have(hosts + 1, host_count - 1, &steps[i]))
                steps[kept++] = steps[i];
        hosts[h].steps.count = kept;
    }
}

static void summarize_times(const HostSteps *hosts, size_t host_count, StepSummary *summary) {
    double squares = 0;
    summary->min_ps = INT64_MAX;
    for (size_t i = 0; i < summary->count; i++) {
        int64_t dur_ps = 0;
        for (size_t h = 0; h < host_count; h++)
            dur_ps = max_i64(dur_ps, hosts[h].steps.items[i].dur_ps);
        /* Welford's update, which does not cancel when the steps are nearly equal. */
        double from_old_mean = (double)dur_ps - summary->mean_ps;
        summary->mean_ps += from_old_mean / (double)(i + 1);
        squares += from_old_mean * ((double)dur_ps - summary->mean_ps);
        summary->min_ps = min_i64(summary->min_ps, dur_ps);
        summary->max_ps = max_i64(summary->max_ps, dur_ps);
    }
    summary->deviation_ps = summary->count > 1 ? sqrt(squares / (double)(summary->count - 1)) : 0;
}

static void summarize_parts(HostSteps *hosts, size_t host_count, StepSummary *summary) {
    double total_ps = 0, part_ps[PART_COUNT] = {0};
    for (HostSteps *host = hosts; host < hosts + host_count; host++) {
        double host_ps = 0, input_ps = 0;
        for (const HostStep *step = host->steps.items; step < host->steps.items + summary->count; step++) {
            host_ps += (double)step->dur_ps;
            input_ps += (double)step->part_ps[PART_INPUT];
            for (int part = 0; part < PART_COUNT; part++)
                part_ps[part] += (double)step->part_ps[part];
        }
        host->input_pct = 100 * input_ps / fmax(host_ps, 1);
        total_ps += host_ps;
    }
    for (int part = 0; part < PART_COUNT; part++)
        summary->part_pct[part] = 100 * part_ps[part] / fmax(total_ps, 1);
}

bool step_merge(HostSteps *hosts, size_t host_count, StepSummary *summary, Error *err) {
    size_t most_steps = 0;
    *summary = (StepSummary){0};
    if (!host_count)
        return true;
    for (size_t i = 0; i < host_count; i++)
        most_steps = max_size(most_steps, hosts[i].steps.count);
    summary->is_by_number = numbers_line_up(hosts, host_count);
    if (!summary->is_by_number && !number_by_overlap(hosts, host_count, err))
        return false;
    keep_common_steps(hosts, host_count);
    summary->count = hosts->steps.count;
    summary->unmatched_count = most_steps - summary->count;
    summarize_times(hosts, host_count, summary);
    summarize_parts(hosts, host_count, summary);
    return true;
}
