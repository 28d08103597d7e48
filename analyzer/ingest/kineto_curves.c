/* A counter for each device's allocated memory, from the "[memory]" events of all threads. */
#include "analyzer/ingest/kineto.h"

/* Old files give only each block's size, so their curves start at 0 whatever was allocated before. */
static bool find_counter(Pile *pile, const PileEvent *event, Map *counters, uint32_t *counter, Error *err) {
    uint64_t key = (uint64_t)event->label << 1 | (event->flags & EVENT_HAS_KEY);
    if ((*counter = map_get(counters, key)) != MAP_MISSING)
        return true;
    const Label *label = &pile->labels.items[event->label];
    bool on_host = pile_number(label_trait(label, KEY_DEVICE_TYPE), 0) == 0;
    const char *name = arena_printf(&pile->text, "%s%s memory%s", on_host ? "CPU" : "GPU ",
                                    on_host ? "" : label_trait(label, KEY_DEVICE_ID),
                                    event->flags & EVENT_HAS_KEY ? "" : ", change since the start");
    return (name || error_memory(err)) &&
           pile_label(pile, text_bytes(name), text_bytes("bytes"), 0, NULL, counter, err) &&
           map_put(counters, key, *counter, err);
}

static bool gather(Kineto *kineto, PileEvents *samples, uint32_t *process, Error *err) {
    Pile *pile = kineto->pile;
    Map counters = {0};
    bool ok = true;
    for (size_t i = 0; i < pile->threads.count; i++) {
        const PileThread *thread = &pile->threads.items[i];
        for (size_t row = 0; ok && thread->lane == LANE_THREAD && row < thread->events.count; row++) {
            const PileEvent *event = &thread->events.items[row];
            if (kineto->roles.items[event->label] != ROLE_MEMORY || event->flags & EVENT_BAD_TIME ||
                !(event->flags & EVENT_HAS_OTHER_KEY))
                continue;
            PileEvent sample = *event;
            *process = samples->count ? *process : thread->process;
            ok = find_counter(pile, event, &counters, &sample.label, err) && array_push(samples, sample, err);
        }
    }
    map_free(&counters);
    return ok && pile_sort(samples, err);
}

static bool set_values(const Pile *pile, PileEvents *samples, Error *err) {
    ARRAY(double) levels = {0};
    if (!array_resize(&levels, pile->labels.count, err))
        return false;
    memset(levels.items, 0, levels.count * sizeof *levels.items);
    for (size_t row = 0; row < samples->count; row++) {
        PileEvent *sample = &samples->items[row];
        double *level = &levels.items[sample->label];
        *level =
            sample->flags & EVENT_HAS_KEY ? (double)(int64_t)sample->key : *level + (double)(int64_t)sample->other_key;
        *sample =
            (PileEvent){.start_ps = sample->start_ps, .label = sample->label, .step = NO_STEP, .phase = PHASE_SAMPLE};
        memcpy(&sample->key, level, sizeof *level);
    }
    array_free(&levels);
    return true;
}

bool kineto_add_memory_curves(Kineto *kineto, Error *err) {
    Pile *pile = kineto->pile;
    PileEvents samples = {0};
    uint32_t process = 0, index = 0;
    bool ok = gather(kineto, &samples, &process, err);
    if (ok && samples.count) {
        ok = set_values(pile, &samples, err) && pile_thread(pile, text_bytes(pile->processes.items[process].pid),
                                                            text_bytes(""), LANE_COUNTERS, &index, err);
        PileEvents *events = &pile->threads.items[index].events;
        ok = ok && array_append(events, samples.items, samples.count, err) && pile_sort(events, err);
    }
    array_free(&samples);
    return ok;
}
