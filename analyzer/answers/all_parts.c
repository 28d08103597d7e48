#include "analyzer/answers/all_parts.h"

#include "analyzer/answers/collectives.h"
#include "analyzer/answers/copies.h"
#include "analyzer/answers/idle_part.h"
#include "analyzer/store/memory_part.h"
#include "analyzer/store/op_costs_part.h"
#include "analyzer/store/op_sums_part.h"

static const PartKind *const kinds[] = {&collectives_part, &idle_part,    &idle_steps_part, &copies_part,
                                        &memory_part,      &op_sums_part, &op_costs_part};

static bool build_host(void *context, size_t host, Error *err) {
    const Run *run = *(const Run **)context;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Part *part = run_open_part(run, &run->hosts.items[host], kinds[i], err);
        if (!part && !cache_blames_trace(err))
            return false;
        part_close(part);
    }
    return true;
}

bool all_parts_build(const Run *run, Error *err) {
    return cache_for_each_host(run->cache, NULL, run->hosts.count, build_host, &run, err);
}
