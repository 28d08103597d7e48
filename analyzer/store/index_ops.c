#include "analyzer/store/index_ops.h"

#include "analyzer/base/map.h"
#include "analyzer/store/index_db.h"
#include "analyzer/store/index_details.h"

typedef struct {
    OpList *list;
    Map by_key;
} Listing;

uint64_t op_key(const char *program_id, const char *name) {
    return hash_mix(hash_bytes(program_id, strlen(program_id)), hash_bytes(name, strlen(name)));
}

static bool find_op(Listing *listing, sqlite3_stmt *row, uint32_t *place, Error *err) {
    OpList *list = listing->list;
    uint64_t key = op_key(row_text(row, 1), row_text(row, 2));
    *place = map_get(&listing->by_key, key);
    if (*place != MAP_MISSING)
        return true;
    *place = (uint32_t)list->ops.count;
    ListedOp op = {arena_copy(&list->text, row_text(row, 1)), arena_copy(&list->text, row_text(row, 2)),
                   arena_copy(&list->text, row_text(row, 3)), sqlite3_column_int(row, 4) > 0};
    return ((op.program_id && op.name && op.category) || error_memory(err)) && array_push(&list->ops, op, err) &&
           map_put(&listing->by_key, key, *place, err);
}

static bool take_type(void *context, sqlite3_stmt *row, Error *err) {
    Listing *listing = context;
    uint64_t id = (uint64_t)sqlite3_column_int64(row, 0);
    if (id >= listing->list->types.count)
        return error_set(err, ERROR_BAD_INDEX, "the index is damaged: an op has no name");
    OpType *type = &listing->list->types.items[id];
    type->has_breakdown = sqlite3_column_int(row, 5) > 0;
    type->time_scale = sqlite3_column_double(row, 6);
    type->work = op_work_read(row, 7);
    return find_op(listing, row, &type->op, err);
}

bool index_list_ops(Index *index, OpList *list, Error *err) {
    static const char types[] =
        "SELECT type_id, ifnull(program_id, 0), name, type, is_xla, has_breakdown, time_scale, " WORK_COLUMNS
        " FROM type_ops LEFT JOIN type_details USING (type_id) WHERE side = 'device'";
    const Trace *trace = index_trace(index, err);
    if (!trace || !array_resize(&list->types, trace->types.count, err))
        return false;
    for (size_t i = 0; i < list->types.count; i++)
        list->types.items[i] = (OpType){.op = NO_OP};
    Listing listing = {.list = list};
    bool ok = index_select(index, types, NULL, take_type, &listing, err);
    map_free(&listing.by_key);
    return ok;
}
