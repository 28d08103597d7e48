#include "analyzer/model/stored_groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/base/sort.h"

Group group_stored(int32_t id, const char *name, const int64_t *number) {
    Group group = {.name = name, .id = id, .number = id};
    const char *space = strrchr(name, ' '), *digits = space ? space + 1 : name;
    char *end;
    int64_t in_name = strtoll(digits, &end, 10);
    if (number || (*digits && !*end)) {
        group.number = number ? *number : in_name;
        group.user_numbered = number || group.number != id;
    }
    return group;
}

static bool group_before(const Group *a, const Group *b) {
    return a->id != b->id ? a->id < b->id : *a->name && !*b->name;
}
DEFINE_SORT(sort_groups, Group, group_before)

bool builder_merge_stored_groups(TraceBuilder *builder, Error *err) {
    if (!sort_groups(builder->groups.items, builder->groups.count, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < builder->groups.count; i++) {
        Group group = builder->groups.items[i];
        if (kept && builder->groups.items[kept - 1].id == group.id)
            continue;
        group.name = *group.name ? group.name : arena_printf(&builder->text, "%" PRId64, group.number);
        if (!group.name)
            return error_memory(err);
        builder->groups.items[kept++] = group;
    }
    builder->groups.count = kept;
    return true;
}
