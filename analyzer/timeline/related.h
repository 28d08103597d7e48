/* related.h: the events that one event is tied to. Only those that a timeline shows are given. */
#pragma once

#include "analyzer/timeline/scan.h"

enum { RELATED_MOST = 200 };

typedef struct {
    uint64_t count;      /* Of all of them. */
    ARRAY(Event) events; /* The first RELATED_MOST by id, in order of start. */
} LinkedEvents;

typedef struct {
    Event event;
    Event parent; /* The nearest that is shown. Its id is NO_EVENT if there is none. */
    /* The effects of an event on the host include the work on streams that the calls inside it launched. */
    LinkedEvents causes, effects;
} Related;

/* ERROR_NOT_FOUND if timelines show no such event. related_free is due even after a failure. */
bool related_find(const Trace *trace, uint64_t id, Related *related, Error *err);
void related_free(Related *related);
